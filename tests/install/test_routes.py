"""Each package of the executable that the other tests use. tests/slow builds it anew from a git URL."""

import shutil
import sys
from pathlib import Path

from install.routes import as_user, assert_traces_lammps, pip_install
from support.harness import KYMO, ROOT, run


def test_the_executable_alone():
    as_user(Path(shutil.copy(KYMO, "kymo")).resolve(), "install", "--prefix", "prefix")
    Path("kymo").unlink()
    assert_traces_lammps("prefix/bin/kymo")


def test_the_tarball():
    run(
        "make",
        "-C",
        ROOT,
        "--assume-old=build",
        "dist",
        f"KYMO={KYMO}",
        f"DIST={Path('dist').resolve()}",
        env={"GZIP": "-1"},
    )
    [tarball] = Path("dist").glob("*.tar.gz")
    as_user("tar", "-xf", tarball, "--one-top-level=unpacked", "--strip-components=1")
    shutil.rmtree("dist")
    assert_traces_lammps("unpacked/bin/kymo")


def test_the_wheel():
    assert_traces_lammps(pip_install("--no-deps", *(ROOT / "target/wheel").glob("*.whl")))


def test_the_package_needs_nothing_that_only_the_type_checker_brings():
    run(sys.executable, "-c", "import sys; sys.modules['typing_extensions'] = None; from kymotrace import *")

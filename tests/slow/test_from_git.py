"""Builds the last commit as a user would, which takes minutes each time."""

import os
import shutil
from pathlib import Path

import pytest

from install.routes import as_user, assert_traces_lammps, pip_install
from support.harness import ROOT, run

# Other people's crates are downloaded and compiled only once.
CARGO = {
    "CARGO_HOME": os.environ.get("CARGO_HOME", Path.home() / ".cargo"),
    "CARGO_TARGET_DIR": ROOT / "target/from-git",
}
BUILDING = {"env": CARGO, "timeout": 3600}


@pytest.fixture
def url(monkeypatch):
    monkeypatch.setenv("HOME", os.path.expanduser(f"~{Path.cwd().owner()}"))
    # Cargo takes a checkout of a git URL for unchanged, even if it is of another commit.
    for built in list(CARGO["CARGO_TARGET_DIR"].rglob(".fingerprint/kymo-*")):
        shutil.rmtree(built)
    run("git", "clone", ROOT, "clone")
    return Path("clone").resolve().as_uri()


def test_cargo_install_with_hdf5_from_a_directory(url, monkeypatch):
    monkeypatch.setenv("HDF5_DIR", run("pkg-config", "--libs-only-L", "hdf5").stdout.strip().removeprefix("-L"))
    run("cargo", "install", "--locked", "--git", url, "kymo", "--root", "cargo", **BUILDING)
    shutil.rmtree("clone")
    as_user("cargo/bin/kymo", "install", "--prefix", "prefix")
    assert_traces_lammps("cargo/bin/kymo")
    assert os.environ["HDF5_DIR"] in run("readelf", "-d", "prefix/lib/kymo/libkymo-hdf5.so").stdout


def test_pip_install(url):
    kymo = pip_install(f"git+{url}", **BUILDING)
    shutil.rmtree("clone")
    assert_traces_lammps(kymo)
    assert "venv" in as_user("venv/bin/python", "-c", "import kymotrace; print(kymotrace.__file__)")


def test_a_missing_hdf5_is_explained(url):
    command = ["cargo", "install", "--locked", "--git", url, "kymo", "--root", "cargo"]
    done = run(*command, status=101, env=CARGO | {"HDF5_DIR": Path.cwd()}, timeout=3600)
    assert "set HDF5_DIR to the full path" in done.stderr

import os
from pathlib import Path

import pytest

from support.harness import KYMO, build, mpirun, record, run

pytest.register_assert_rewrite("mpi.traces")
HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def own_directory(tmp_path, tmp_path_factory, monkeypatch):
    """Every test works in an empty directory, and has a cache and stored measurements of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")))
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session")
def script_program(tmp_path_factory):
    return build(HERE / "reading/script.c", output=tmp_path_factory.mktemp("script") / "script")


@pytest.fixture
def script(script_program):
    """Records a script into `trace`. It is a string of words, or a list of them."""

    def perform(words, **options):
        return record(script_program, *(words.split() if isinstance(words, str) else words), **options)

    return perform


@pytest.fixture(scope="session")
def hybrid(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hybrid")
    source = HERE / "exports/hybrid.c"
    program = build(source, "-fopenmp", compiler="mpicc.openmpi", output=directory / "hybrid")
    flags = ["-o", directory / "trace", "--sample=no"]
    run(*mpirun(3), KYMO, "run", *flags, "--", program, env={"OMP_WAIT_POLICY": "passive"})
    return directory / "trace"

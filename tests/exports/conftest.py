from pathlib import Path

import pytest

from reading.conftest import script, script_program  # noqa: F401
from support.harness import KYMO, build, mpirun, run


@pytest.fixture(scope="session")
def hybrid(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hybrid")
    source = Path(__file__).with_name("hybrid.c")
    program = build(source, "-fopenmp", compiler="mpicc.openmpi", output=directory / "hybrid")
    flags = ["-o", directory / "trace", "--sample=no"]
    run(*mpirun(3), KYMO, "run", *flags, "--", program, env={"OMP_WAIT_POLICY": "passive"})
    return directory / "trace"

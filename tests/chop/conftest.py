from pathlib import Path

import pytest

from support.harness import KYMO, build, kymo, mpirun, run

pytest.register_assert_rewrite("chop.helpers")


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """steps.c on three ranks, with the same trace as `trace.prv` beside it."""
    trace = tmp_path_factory.mktemp("steps") / "trace"
    program = build(Path(__file__).with_name("steps.c"), compiler="mpicc.openmpi", output=trace.with_name("steps"))
    run(*mpirun(3), KYMO, "run", "-o", trace, "--", program)
    kymo("convert", trace, "--to", "prv", "-o", trace.with_suffix(".prv"))
    return trace

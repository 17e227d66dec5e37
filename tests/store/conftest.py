from pathlib import Path

import pytest

from support.harness import build, record


@pytest.fixture(scope="session")
def steps_program(tmp_path_factory):
    return build(Path(__file__).with_name("steps.c"), output=tmp_path_factory.mktemp("steps") / "steps")


@pytest.fixture
def steps(steps_program):
    def perform(trace, seed=0, slower=0):
        record(steps_program, trace=trace, env={"SEED": seed, "SLOWER": slower})
        return trace

    return perform

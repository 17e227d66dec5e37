"""The replay is shared out by time. However that is done, the result is that of one core."""

from pathlib import Path

import pytest

from harness.large_job import Job
from support.harness import KYMO, build, kymo, mpirun, report, run

POLITE = {"OMP_WAIT_POLICY": "passive", "OMPI_MCA_mpi_yield_when_idle": 1}
ALL = {"late_sender", "late_receiver", "collective", "openmp_barrier", "openmp_serial"}


# With messages alone a doubt never ends, so the replay is done again in one piece.
@pytest.mark.parametrize(("ways", "kinds"), [(1, 3), (4, 3), (6, 5)])
def test_more_cores_and_ranks_give_the_same_diagnosis(ways, kinds):
    program = build(Path(__file__).with_name("jumble.c"), "-fopenmp", compiler="mpicc.openmpi")
    run(*mpirun(3), KYMO, "run", "-o", "trace", "--sample=no", "--", program, ways, ways, env=POLITE)
    alone = kymo("report", "trace", "--json", env={"RAYON_NUM_THREADS": 1}).stdout
    assert len({wait["kind"] for wait in report()["waits"]} & ALL) == kinds
    for cores in [2, 3, 4]:
        assert kymo("report", "trace", "--json", env={"RAYON_NUM_THREADS": cores}).stdout == alone
    for ranks in [2, 5]:
        assert run(*mpirun(ranks, "mpich"), KYMO, "report", "trace", "--json", "--mpi").stdout == alone


def test_many_cores_never_wait_for_each_other_over_a_paraver_trace():
    kymo("convert", Job(ranks=24, steps=40).write(Path("trace")), "--to", "prv", "-o", "run.prv")
    assert len({kymo("report", "run.prv", env={"RAYON_NUM_THREADS": 1 + turn % 12}).stdout for turn in range(60)}) == 1

"""MPI's tool interface."""

from pathlib import Path

import pytest

from exports.readers import export, perfetto
from support.harness import build, dump, info, kymo, mpirun, report

from .helpers import HERE, calls, trace

QUEUE = "pml_ob1_unexpected_msgq_length"


def record(flags, family, **settings):
    program = build(HERE / "mpit.c", compiler=f"mpicc.{family}", link=None)
    assert trace(flags, program, launcher=mpirun(2, family), env=settings) == "4 1\n"
    assert info()["nothing_seen"] == []
    return [process["facts"] for process in info()["process_list"]]


def test_open_mpi_has_counters_and_settings(show):
    # With this choice, Open MPI also lists the variables that crash it.
    first, second = record("--mpit", "openmpi", OMPI_MCA_pml="ob1", OMPI_MCA_btl_vader_eager_limit=5000)
    assert (first["mpit.btl_vader_eager_limit"], first["mpit.pml"]) == ("5000", "ob1")
    assert not any(key.startswith("mpit") for key in second)
    assert "control variables of MPI" in kymo("info", "trace").stdout
    assert calls("MPI_Send", "MPI_Recv", "MPI_Finalize") == {"MPI_Send": 6, "MPI_Recv": 6, "MPI_Finalize": 2}

    values = [event["args"]["value"] for event in dump() if (event["name"], event["process"]) == (QUEUE, 1)]
    assert (max(values), values[-1]) == (5, 0)
    assert [counter["max"] for counter in report()["counters"] if counter["name"] == QUEUE] == [5]
    assert QUEUE in kymo("report", "trace").stdout and QUEUE in show("trace").inner_text("#counters")
    tracks, events = perfetto(export("trace", "perfetto"))
    assert max(event.double_counter_value for track, *_, event in events if tracks[track].name == QUEUE) == 5


@pytest.mark.parametrize("flags, sends", [("", {"MPI_Send": 6}), ("--mpi=no", {})])
def test_mpich_has_settings(flags, sends):
    first, _ = record(f"--mpit {flags}", "mpich", MPIR_CVAR_BCAST_MIN_PROCS=13)
    assert first["mpit.MPIR_CVAR_BCAST_MIN_PROCS"] == "13" and calls("MPI_Send") == sends


def test_open_mpi_keeps_the_settings_that_it_makes_for_itself():
    Path("alone.c").write_text("#include <mpi.h>\nint main(void) { return MPI_Init(0, 0) || MPI_Finalize(); }")
    trace("--mpit", build("alone.c", compiler="mpicc.openmpi", link=None), env={"OMPI_MCA_ess_singleton_isolated": 1})
    assert "mpit.pml" in info()["process_list"][0]["facts"]

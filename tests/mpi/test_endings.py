"""Jobs that do not reach `MPI_Finalize`, or have not yet."""

import subprocess

from mpi.traces import calls, compile_for, launch
from process.helpers import wait_until
from support.database import databases
from support.harness import KYMO, TIMEOUT, dump, environment, info, kymo, mpirun


def test_an_aborted_job_keeps_its_status_and_its_events(family):
    launch(family, 2, compile_for(family, "aborted"), status=7)
    assert info()["messages"] == 1
    [begin, end] = [event for event in dump() if event["name"] == "MPI_Abort"]
    assert (begin["process"], begin["phase"], "repaired" in end) == (1, "B", True)
    assert info()["process_list"][1]["ending"] != "clean"
    assert "rank 1 was in MPI_Abort" in [thread["text"] for thread in info()["open_regions"]]


def waiting_ranks():
    """What `info` says of each rank that is in a call that blocks. The trace may not exist yet."""
    if kymo("info", "trace", status=None).returncode != 0:
        return []
    return [thread["text"] for thread in info()["open_regions"] if thread["regions"] in (["MPI_Recv"], ["MPI_Wait"])]


def has_clock_reading_in_last_call(database):
    """Only what is in the database counts, and a rank that hangs writes nothing there itself."""
    waiting = [call for call in calls(database, "MPI_Recv") if call.end is None]
    return any(clock["ticks"] > call.begin for call in waiting for clock in database.bodies("clock"))


def test_a_hung_job_shows_who_waits_for_whom_and_still_reads_the_clock(family):
    command = [*mpirun(3, family), KYMO, "run", "-o", "trace", "--", compile_for(family, "hung")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment()) as job:
        wait_until(lambda: len(waiting_ranks()) == 2 and any(map(has_clock_reading_in_last_call, databases())))
        assert waiting_ranks() == ["rank 1 is in MPI_Recv from rank 0", "rank 2 is in MPI_Wait with rank 1"]
        assert not info()["complete"]
        job.stdin.close()
        assert job.wait(TIMEOUT) == 0
    summary = info()
    assert (summary["complete"], summary["messages"], summary["open_regions"]) == (True, 2, [])

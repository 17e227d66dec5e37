"""Ranks, the time window, exclusions, and the recorder's own sizes and times."""

from pathlib import Path

import pytest

from measurements.helpers import build
from process import helpers as process
from support import harness
from support.database import databases, members
from support.harness import KYMO, calls, dump, info, kymo, mpirun, record, run

MS = 1_000_000


def mpi_steps(**options):
    return build("steps", "-DWITH_MPI", compiler="mpicc.mpich", **options)


def has_no_warning():
    return "warning" not in kymo("info", "trace").stdout


def test_excluded_names_go_whole_and_their_time_stays_with_the_caller():
    record(build("wishes", "-lm"), env={"KYMO_EXCLUDE": "size, inn?r *"})
    assert [(event["name"], event["phase"]) for event in dump()] == [("outer", phase) for phase in "BiiiE"]
    assert dump()[1]["args"] == {"size": 1}


def test_excluded_mpi_calls_leave_no_message_unmatched():
    run(*mpirun(2, "mpich"), KYMO, "run", "-o", "trace", "--exclude", "MPI_Send", "MPI_Fin*", "--", mpi_steps(), 0)
    assert calls()["MPI_Recv"] == 1 and not {"MPI_Send", "MPI_Finalize"} & calls().keys()
    assert (info()["complete"], info()["unmatched_messages"]) == (True, 0)


def test_a_linked_program_says_that_it_lacks_the_probe():
    done = run(*mpirun(2, "mpich"), mpi_steps(), 0, env=process.OUTPUT | {"KYMO_MPI": "1"})
    assert "`mpi` is only recorded if `kymo run` starts the program" in done.stderr


@pytest.mark.parametrize("inside", [True, False], ids=["inside mpirun", "around it"])
def test_ranks_that_sit_out_are_not_missing(inside):
    launcher, ours = mpirun(3, "mpich"), [KYMO, "run", "-o", "trace", "--ranks", "1-", "--"]
    assert run(*(launcher + ours if inside else ours + launcher), mpi_steps(), 0).stderr == ""
    assert sorted(database.rank for database in databases()) == [1, 2]
    assert members(databases()[0].bodies("measurement")[0]["ranks"]) == [1, 2]
    assert (info()["complete"], info()["processes"], calls()["MPI_Recv"]) == (True, 2, 1)
    assert has_no_warning()


def test_the_first_rank_that_records_names_the_trace():
    program = build("steps")
    said = [kymo("run", "--ranks", "1,2", program, 0, env=process.slurm_task(rank, 3)).stderr for rank in range(3)]
    assert ["the trace is in" in text for text in said] == [False, True, False]


def test_ranks_that_the_job_lacks_are_said_once():
    program = build("steps")
    said = [record(program, 0, env=process.slurm_task(rank, 2) | {"KYMO_RANKS": "5"}).stderr for rank in range(2)]
    assert "`ranks = 5` selects none of the job's 2" in said[0] and said[1] == ""
    assert not Path("trace").exists()


@pytest.mark.parametrize(("start", "end"), [(200, 400), (0, 200), (200, None)])
def test_a_window_keeps_its_events_and_cuts_regions_at_its_edges(start, end):
    window = f"{start}ms..{f'{end}ms' if end else ''}"
    done = record(build("steps"), 500 * MS, env={"KYMO_TIME_WINDOW": window})
    steps = [[int(ns) / MS for ns in line.split()] for line in done.stdout.splitlines()]
    end = end or float("inf")
    surely = {number for number, (before, after) in enumerate(steps) if start <= before and after < end}
    perhaps = {number for number, (before, after) in enumerate(steps) if start <= after and before < end}
    assert surely <= set(process.numbered().get("number", [])) <= perhaps
    assert calls().get("step", 0) <= len(perhaps) + 2
    if steps[0][1] < start:
        first = [(event["name"], event["phase"], round(event["time_ns"] / MS)) for event in dump()[:2]]
        assert first == [("all", "B", start), ("loop", "B", start)]
    if surely:
        # Only a step that the end of the window has interrupted can move it.
        assert dump()[-1]["name"] == "all" and dump()[-1]["time_ns"] / MS <= max(end, steps[max(perhaps)][1]) + 1
    assert has_no_warning()


def test_a_window_that_the_program_does_not_reach_is_said():
    assert "before `time_window = 1..2h` began" in kymo("run", "-o", "trace", "--time-window", "1..2h", "true").stderr


def test_messages_pair_up_across_a_window():
    run(*mpirun(2, "mpich"), KYMO, "run", "-o", "trace", "--time-window", "0.4..0.8", mpi_steps(), 1000 * MS)
    assert (info()["complete"], info()["unmatched_messages"]) == (True, 0)
    assert "MPI_Finalize" not in calls()


def test_a_small_ring_loses_nothing():
    with process.started(process.build("waits"), 20_000, env=process.OUTPUT | {"KYMO_RING_SIZE": "64KiB"}) as program:
        [rings] = Path("trace").glob("*.ring")
        assert 64 << 10 < rings.stat().st_size < 256 << 10
        process.finish(program)
    assert process.numbered() == {"step": process.up_to(40_000)}


@pytest.mark.parametrize(("interval", "ticks"), [("1ms", True), ("1h", False)])
def test_the_flush_interval_is_the_flushers_timer(interval, ticks):
    Path("rings").mkdir()
    record(build("steps"), 1200 * MS, env={"KYMO_FLUSH_INTERVAL": interval, "KYMO_RING_DIRECTORY": "rings"})
    chunks = len(databases()[0].bodies("chunk"))
    assert chunks > 2 if ticks else chunks == 1


def test_a_flush_succeeds_where_nothing_is_to_be_recorded():
    Path("flush.c").write_text(
        '#include <kymo.h>\nint main(void) { kymo_instant(kymo_intern("a")); return kymo_flush(); }'
    )
    program, second = harness.build("flush.c"), process.slurm_task(1, 2)
    assert (
        kymo("run", "--ranks", 0, program, env=second).stderr
        == record(program, env=second | {"KYMO_RANKS": 0}).stderr
        == ""
    )


def test_a_shell_that_is_the_one_task_of_a_step_may_start_a_job():
    kymo("run", "-o", "trace", "--ranks", 1, "--", *mpirun(2), build("steps"), 0, env=process.slurm_task(0, 1))
    assert {event["process"] for event in dump()} == {1}

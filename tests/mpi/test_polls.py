"""Runs of polls that find nothing are folded."""

from collections import Counter

from mpi.traces import assert_shown, compile_for, counts, launch
from support.harness import dump, info, regions

EVERY_WAY = ["MPI_Test", "MPI_Comm_rank", "MPI_Iprobe", "MPI_Improbe", "MPI_Testany", "MPI_Testsome"]


def poll(family, between, status=0):
    done = launch(family, 1, compile_for(family, "polls", link="shared"), between, status=status)
    if status == 0:
        assert_shown([(0, 0, 1, 10)])
        assert not any("repaired" in event for event in dump())
    return done.stdout


def test_a_million_polls_make_a_small_trace(family):
    poll(family, "nothing")
    assert counts()["MPI_Test"] == 1_000_001
    assert info()["events"] < 5000


def test_polls_of_several_kinds_and_queries_are_folded_together(family):
    poll(family, "others")
    assert [counts()[name] for name in EVERY_WAY] == [20_001] * 2 + [20_000] * 4
    assert info()["events"] < 20_000


def test_work_between_polls_is_not_theirs():
    poll("mpich", "work")
    assert counts()["MPI_Test"] == 10_001
    assert regions()["loop"]["exclusive_ns"] >= 0.99 * 10_000 * 10_000
    assert info()["events"] < 2000


def test_polls_stay_in_the_regions_that_they_were_made_in():
    poll("mpich", "regions")
    stack, found = [], Counter()
    for event in dump():
        if event["phase"] == "E":
            stack.pop()
            continue
        if event["name"] == "MPI_Test":
            found[tuple(stack)] += event.get("args", {}).get("calls", 1)
        stack.append(event["name"])
    assert found == {("loop",): 2000, ("loop", "step"): 1000, (): 1}


def test_a_signal_handler_may_record_among_polls():
    ticks = int(poll("mpich", "signals"))
    assert [counts()[name] for name in EVERY_WAY] == [100_001] * 2 + [100_000] * 4
    assert sum(event["name"] == "tick" for event in dump()) == ticks > 0


def test_the_end_of_a_thread_or_of_the_process_ends_a_run():
    poll("mpich", "threads")
    assert counts()["MPI_Iprobe"] == 30_000
    poll("mpich", "exit", status=None)
    assert counts()["MPI_Test"] == 10_000


def test_a_rank_that_dies_while_it_polls_shows_that(family):
    poll(family, "death", status=None)
    assert [thread["text"] for thread in info()["open_regions"]] == ["rank 0 was in MPI_Test with rank 0, inside loop"]


def test_a_rank_that_has_stopped_polling_does_not():
    poll("mpich", "later death", status=None)
    assert [thread["regions"] for thread in info()["open_regions"]] == [["loop"]]
    assert regions()["loop"]["exclusive_ns"] >= 1.9e9

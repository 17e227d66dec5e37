"""Traces whose every time is known, so that the figures must be exact."""

import json
import random
from pathlib import Path

import pytest

from diagnosis.helpers import path, waits
from page.traces import ring
from paraver.traces import write
from support.harness import kymo, report

OUTSIDE = "(no region)"


def test_a_late_sender():
    found = report(write([[("Send", 600, 610)], [("Recv", 100, 620)]], [(0, 600, 610, 1, 100, 620, 8)], end=1000))
    assert waits(found) == {("late_sender", 0, OUTSIDE): 500}
    assert found["findings"][0]["text"].startswith("Ranks wait 25% of the run in MPI_Recv for rank 0")


def test_a_receive_that_is_posted_early_waits_only_in_its_wait():
    ranks = [[("Send", 600, 610)], [("Irecv", 10, 20), ("Wait", 450, 620)]]
    assert waits(report(write(ranks, [(0, 600, 610, 1, 20, 620, 8)]))) == {("late_sender", 0, OUTSIDE): 150}


def test_a_wait_for_several_goes_to_the_last():
    ranks = [[("Irecv", 1, 2), ("Irecv", 3, 4), ("Waitall", 100, 720)], [("Send", 700, 710)], [("Send", 400, 410)]]
    messages = [(1, 700, 710, 0, 2, 720, 8), (2, 400, 410, 0, 4, 720, 8)]
    assert waits(report(write(ranks, messages))) == {("late_sender", 1, OUTSIDE): 600}


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([("Send", 100, 720)], 600),
        ([("Isend", 100, 110), ("Wait", 300, 720)], 400),
        ([("Send", 100, 110), ("Comm_dup", 300, 720)], 0),
    ],
)
def test_a_late_receiver(calls, expected):
    trace = write([calls, [("Recv", 700, 730)]], [(0, 100, calls[0][2], 1, 700, 730, 100000)])
    assert waits(report(trace)) == ({("late_receiver", 1, OUTSIDE): expected} if expected else {})


def test_those_who_leave_a_reduction_early_have_not_waited():
    ranks = [[("Reduce", 100, 810, 50100003, 1)], [("Reduce", 200, 210)], [("Reduce", 800, 805)]]
    assert waits(report(write(ranks))) == {("collective", 2, OUTSIDE): 700}


def test_a_collective_that_does_not_block():
    ranks = [[("Iallreduce", 100, 110), ("Wait", 200, 620)], [("Iallreduce", 600, 610), ("Wait", 611, 620)]]
    assert waits(report(write(ranks))) == {("collective", 1, OUTSIDE): 400}


def test_the_start_of_mpi_is_no_wait():
    assert waits(report(write([[("Init", 0, 610)], [("Init", 600, 610)]]))) == {}


def test_the_critical_path_changes_ranks_at_each_wait():
    ranks = [[("Barrier", 400, 410), ("Barrier", 500, 910)], [("Barrier", 100, 410), ("Barrier", 900, 910)]]
    found = report(write(ranks))
    assert path(found) == {OUTSIDE: 400 + 490 + 90, "MPI_Barrier": 20} and path(found, "ranks") == {0: 500, 1: 500}
    assert sum(part["share"] for part in found["critical_path"]["regions"]) == pytest.approx(1)


def test_blame_passes_through_a_rank_that_waited_itself():
    found = report(ring("run.prv", ranks=6, steps=5, slow=3))
    # Rank 4 waits for 3, and then comes last to the collective.
    [finding] = found["findings"]
    assert (finding["rank"], finding["region"]) == (3, "assemble")
    assert finding["lost_ns"] == pytest.approx(5 * 5 * 500_000, rel=0.05)
    assert path(found)["assemble"] == 5 * 800_000


def test_a_balanced_ring_has_no_finding():
    assert report(ring("run.prv", ranks=6, steps=50, noise=0.05))["findings"] == []


def test_a_report_can_be_narrowed():
    trace = ring("run.prv", ranks=6, steps=5, slow=3)
    found = report(trace, "--ranks", "4", "--from", "1ms", "--to", "3ms")
    assert waits(found) == {("late_sender", 3, "assemble"): 2 * 490_000, ("late_receiver", 5, "MPI_Send"): 2 * 10_000}
    assert [place["rank"] for place in found["placement"]] == [4]
    assert {row["name"]: row["calls"] for row in found["regions"]}["assemble"] == 2
    assert report(trace, "--region", "step", "--instance", "2")["duration_ns"] == 1_000_000


def test_regions_over_the_ranks_and_the_call_tree():
    trace = ring("run.prv", ranks=5, steps=2, slow=3)
    [row] = (row for row in report(trace)["regions"] if row["name"] == "assemble")
    assert row["over_ranks"]["exclusive"] == {"min_ns": 600_000, "mean_ns": 800_000, "max_ns": 1_600_000, "max_rank": 3}
    text = kymo("report", trace, "--call-tree").stdout
    assert ["600", "us", "800", "us", "1.60", "ms", "3", "assemble"] in [line.split() for line in text.splitlines()]
    tree = text.partition("call tree\n")[2].splitlines()
    assert tree[0].endswith(" step") and tree[1].index("assemble") == tree[0].index("step") + 2


@pytest.mark.parametrize("seed", range(12))
def test_any_run_keeps_its_books(seed):
    """Barriers at random times: the waits are the time before each last arrival, and the path spans the run."""
    chance, ranks, now, waited = random.Random(seed), [[] for _ in range(2 + seed % 4)], 0, 0
    for _ in range(40):
        entries = [now + chance.randint(1, 1000) for _ in ranks]
        now = max(entries) + chance.randint(1, 20)
        waited += sum(max(entries) - entry for entry in entries)
        for calls, entry in zip(ranks, entries, strict=True):
            calls.append(("Barrier", entry, now))
    found = report(write(ranks, end=now + 5))
    assert sum(waits(found).values()) == waited
    assert found["critical_path"]["length_ns"] == sum(path(found).values()) == now + 5


@pytest.mark.parametrize("seed", range(12))
def test_constructs_in_any_disorder(seed):
    names = [("mpi", f"MPI_{call}") for call in ("Init", "Finalize", "Test", "Wait", "Irecv")] + [("", "work")] * 2
    names += [("openmp", f"omp {construct}") for construct in ("fork-join", "parallel", "barrier", "task")] * 3
    chance, events = random.Random(seed), []
    for process, thread in [(1, 1), (1, 2), (1, 3), (2, 1)]:
        now, stack = chance.randrange(20), []
        for _ in range(300):
            now, begins = now + chance.randrange(4), not stack or chance.random() < 0.45
            stack += [chance.choice(names)] * begins
            category, name = stack[-1] if begins else stack.pop()
            events.append({"name": name, "cat": category, "ph": "EB"[begins], "ts": now, "pid": process, "tid": thread})
    Path("in.json").write_text(json.dumps(events))
    found = report("in.json")
    assert sum(waits(found).values()) <= 4 * found["duration_ns"]
    assert 0 < found["critical_path"]["length_ns"] <= found["duration_ns"]

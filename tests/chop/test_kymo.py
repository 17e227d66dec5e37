"""Cuts of kymo's own traces."""

import random
import shutil
from itertools import chain
from pathlib import Path

import pytest

from chop.helpers import broadcasts, chop, clipped, intervals, messages_within
from support.database import databases
from support.harness import dump, info, kymo, regions
from support.paraver import Paraver


def as_paraver(trace):
    kymo("convert", trace, "--to", "prv", "-o", "converted.prv")
    return Paraver("converted.prv")


def until_exit(trace):
    exits = {(thread, call.entry): call.exit for thread, calls in trace.calls().items() for call in calls}
    return [one._replace(physical_send=exits[one.sender, one.logical_send]) for one in trace.messages]


def test_the_default_is_from_the_first_resume_to_the_last_pause(recorded):
    events = dump(recorded, "--all")
    start = min(event["time_ns"] for event in events if event["name"] == "kymo:resume")
    end = max(event["time_ns"] for event in events if event["name"] == "kymo:pause")
    chop(recorded)
    summary = info("cut")
    assert (summary["duration_ns"], summary["complete"], summary["warnings"]) == (end - start, True, [])
    assert (summary["messages"], summary["unmatched_messages"]) == (info(recorded)["messages"], 0)
    assert intervals(dump("cut")) == clipped(intervals(events), start, end)
    for database in databases("cut"):
        assert {"key": "cut", "text": f"from {start} ns to {end} ns"} in database.bodies("fact")


def test_any_range_keeps_regions_clipped_and_partners_together(recorded):
    spans, whole = intervals(dump(recorded)), as_paraver(recorded)
    # In the model a send lasts as long as its call, also in MPI_Sendrecv.
    whole.messages = until_exit(whole)
    edges = sorted({time + step for *_, begin, end in spans for time in (begin, end) for step in (0, 1)})[:-1]
    chance = random.Random(1)
    for _ in range(12):
        start, end = sorted(chance.sample(edges, 2))
        chop(recorded, "--from", start, "--to", end)
        assert intervals(dump("cut")) == clipped(spans, start, end)
        summary, cut = info("cut"), as_paraver("cut")
        assert (summary["duration_ns"], summary["unmatched_messages"], summary["complete"]) == (end - start, 0, True)
        assert sorted(until_exit(cut)) == messages_within(whole, start, end)
        assert len({tuple(sizes) for sizes in broadcasts(cut)} - {()}) <= 1
        kymo("pop", "cut")


def test_a_region_or_one_instance_of_it(recorded):
    steps = [[span for span in intervals(dump(recorded)) if (span[0], span[2]) == (rank, "step")] for rank in range(3)]
    for flags, chosen in [((), [*chain(*steps)]), (("--instance", 3), [own[2] for own in steps])]:
        chop(recorded, "--region", "step", *flags)
        length = max(span[4] for span in chosen) - min(span[3] for span in chosen)
        assert info("cut")["duration_ns"] == length
    assert all(3 in sizes for sizes in broadcasts(as_paraver("cut")))


def test_a_name_that_ends_in_prv_gets_a_paraver_trace(recorded):
    chop(recorded, "--region", "step", out="cut.prv")
    chop(recorded, "--region", "step")
    assert Paraver("cut.prv").messages == as_paraver("cut").messages != []


def test_some_ranks_are_a_whole_job(recorded):
    said = chop(recorded, "--ranks", "2,0", "--region", "all").stderr
    assert "ranks 0,2 are numbered anew" in said
    summary, cut = info("cut"), as_paraver("cut")
    assert (summary["processes"], summary["unmatched_messages"], summary["warnings"]) == (2, 0, [])
    between = [one for one in as_paraver(recorded).messages if {one.sender[0], one.receiver[0]} == {1, 3}]
    assert sorted((one.sender[0], one.size) for one in cut.messages) == sorted(
        (min(one.sender[0], 2), one.size) for one in between
    )
    assert sorted(members for members in cut.communicators.values() if len(members) > 1) == [[1, 2], [2, 1]]
    assert broadcasts(cut) == [[1, 2, 3, 4, 5, 6]] * 2
    assert regions("cut")["step"]["calls"] == 12


@pytest.mark.parametrize("time", ["0.0015s", "1.5ms", "1500 US", "1500000", "1.5e6ns", "0.000025min"])
def test_units(recorded, time):
    chop(recorded, "--to", time)
    assert info("cut")["duration_ns"] == 1_500_000


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ("--from 1,5s", 2, "1.5s or 200ms"),
        ("--from 1.5", 2, "for seconds add"),
        ("--from=-1s", 2, "a number from 0"),
        ("--from 2s --to 1s", 2, "earlier than"),
        ("--ranks 2-1", 2, "0,2-5"),
        ("--instance 1", 2, "--region"),
        ("--from 100h", 1, "would be empty"),
        ("--roi --to 1", 1, "the region of interest goes from"),
        ("--ranks 1-4294967295", 1, "from 0 to 2"),
        ("--region nothing", 1, 'no region "nothing"'),
        ("--region step --instance 7", 1, "the last is 6"),
    ],
)
def test_refusals_name_their_cause(recorded, flags, status, cause):
    assert cause in chop(recorded, *flags.split(), status=status).stderr
    assert not Path("cut").exists()


def test_only_an_earlier_cut_is_replaced(recorded):
    def contents(directory):
        return {path.name: path.read_bytes() for path in Path(directory).iterdir()}

    shutil.copytree(recorded, "trace")
    assert "never changed" in chop("trace", out="trace", status=1).stderr
    assert "recorded trace" in chop(recorded, out="trace", status=1).stderr
    assert contents("trace") == contents(recorded)
    chop("trace")
    assert "never changed" in chop("cut", "--from", "1", status=1).stderr
    chop("trace", "--ranks", "1")
    assert len(contents("cut")) == info("cut")["processes"] == 1
    kymo("remove", "cut")
    assert not Path("cut").exists()

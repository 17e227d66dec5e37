"""Cuts of Chrome JSON and DASF files."""

import json
import random
from pathlib import Path

import pytest

from chop.helpers import chop, clipped, intervals
from support.harness import dump, kymo, regions


def write(events):
    Path("trace.json").write_text(json.dumps([{"pid": 7, "tid": 1} | event for event in events]))


def nest(chance, start, end, depth=0):
    """Regions of both forms, which often start or end together."""
    times = sorted(chance.choices(range(start, end + 1), k=4)) if depth else [start, end]
    for begin, finish in zip(times[::2], times[1::2], strict=True):
        name, is_whole = f"depth {depth}", chance.random() < 0.5
        yield {"name": name, "ts": begin} | ({"ph": "X", "dur": finish - begin} if is_whole else {"ph": "B"})
        yield from nest(chance, begin, finish, depth + 1) if depth < 3 else ()
        yield from [] if is_whole else [{"name": name, "ph": "E", "ts": finish}]


@pytest.mark.parametrize(("kind", "name"), [("chrome", "trace.json.gz"), ("dasf", "trace.msgpack")])
def test_regions_are_clipped_and_times_start_at_zero(kind, name):
    chance = random.Random(2)
    write(nest(chance, 500, 530))
    kymo("convert", "trace.json", "--to", kind, "-o", name)
    lasting = [span for span in intervals(dump(name)) if span[3] < span[4]]
    for _ in range(10):
        start, end = (1000 * time for time in sorted(chance.sample(range(31), 2)))
        chop(name, "--from", start, "--to", end, out=f"cut-{name}")
        events = dump(f"cut-{name}")
        assert [span for span in intervals(events) if span[3] < span[4]] == clipped(
            lasting, 500_000 + start, 500_000 + end
        )
        assert [event["args"] for event in events if event["name"] == "kymo_cut"] == [
            {"cut": f"from {start} ns to {end} ns"}
        ]


def test_one_instance_has_nothing_of_its_neighbours():
    steps = [{"name": "step", "ph": "X", "ts": 10 * number, "dur": 10, "args": {"n": number}} for number in range(3)]
    write(steps)
    chop("trace.json", "--region", "step", "--instance", 2, out="cut.json")
    assert [event["args"] for event in dump("cut.json") if event["name"] == "step"] == [{"n": 1}]


def test_regions_that_span_the_cut_keep_their_order():
    write(
        [
            {"name": "outer", "ph": "X", "ts": 0, "dur": 100},
            {"name": "inner", "ph": "B", "ts": 10, "args": {"why": "kept"}},
            {"name": "inner", "ph": "E", "ts": 90},
        ]
    )
    chop("trace.json", "--from", "20us", "--to", "30us", out="cut.json")
    assert {name: row["exclusive_ns"] for name, row in regions("cut.json").items()} == {"outer": 0, "inner": 10_000}
    assert [event["args"] for event in dump("cut.json") if "why" in event.get("args", {})] == [{"why": "kept"}]


def test_no_marks_and_no_overwriting():
    write([{"name": "step", "ph": "X", "ts": 0, "dur": 10}])
    assert "no region of interest" in chop("trace.json", out="cut.json", status=1).stderr
    assert "never changed" in chop("trace.json", "--to", "1us", out="trace.json", status=1).stderr
    assert [path.name for path in Path().iterdir()] == ["trace.json"]

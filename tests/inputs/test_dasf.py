"""DASF's file as input and as output."""

import gzip
import json
import random
from pathlib import Path

import msgpack

from support import dasf
from support.harness import dump, info, kymo, regions


def record(phase, name, timestamp, width=8, **more):
    body = msgpack.packb({"name": name, "timestamp": timestamp, "phase": phase} | more)
    return len(body).to_bytes(width) + body


def script(width=8):
    return [
        record("X", "task", 5.0, width, duration=2, process_id="host", thread_id="worker", args={"blob": b"\x00\xff"}),
        record("X", "task", 6.0, width, duration=2.0, process_id="host", thread_id="worker"),
        record("B", "main", 1, width),
        record("I", "usage", 2.5, width, process_id="host", thread_id=None),
        record("E", "main", 9.25, width),
    ]


def save(records, name="trace.msgpack"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(b"".join(records))
    return name


def test_ids_of_any_type_and_overlapping_tasks():
    lines = [(line["phase"], line["time_ns"], line["pid"], line["tid"]) for line in dump(save(script()))]
    assert lines == [
        *[("B", 1_000_000_000, 0, 0), ("E", 9_250_000_000, 0, 0)],
        *[("X", 5_000_000_000, "host", "worker"), ("X", 6_000_000_000, "host", "worker")],
        ("i", 2_500_000_000, "host", None),
    ]
    assert dump("trace.msgpack")[2]["args"] == {"blob": "00ff"}
    assert regions("trace.msgpack")["task"]["inclusive_ns"] == 4_000_000_000
    assert "DASF" in kymo("info", "trace.msgpack").stdout


def test_any_prefix_width_name_or_compression():
    expected = dump(save(script()))
    for width in [1, 2, 4]:
        assert dump(save(script(width), "events.db")) == expected
    assert dump(save([gzip.compress(b"".join(script()))], "trace.msgpack.gz")) == expected


def test_a_directory_is_one_run():
    save(script()[:2], "run/first.msgpack")
    save(script()[2:], "run/second.msgpack")
    assert dump("run") == dump(save(script()))


def test_a_cut_record_hides_nothing_after_it():
    first, second, *rest = script()
    facts = info(save([first, second[:30], *rest, first[:50]]))
    assert (facts["events"], facts["complete"]) == (4, False)
    assert f"30 bytes from byte {len(first)} are no record, the first of 2 faults" in facts["warnings"][0]


def test_a_recursion_stays_one_where_the_file_has_ends():
    phases = [record(phase, "walk", time) for time, phase in enumerate("BBEE")]
    assert regions(save(phases))["walk"]["calls"] == 2
    assert info("trace.msgpack")["warnings"] == []
    assert regions(save(phases[:2]))["walk"]["calls"] == 1
    assert "took 1 that repeat" in info("trace.msgpack")["warnings"][0]


def test_every_phase_survives_the_way_through_dasfs_file():
    common = {"pid": 3, "tid": "io", "args": {"value": 2, "deep": {"list": [True, None, "é"]}}}
    events = [
        common | {"name": f"event {phase}", "ph": phase, "ts": 1000 * time, "dur": 1.5, "id": time, "s": "p"}
        for time, phase in enumerate("BXEibnestfCNODMR")
    ]
    Path("all.json").write_text(json.dumps(events))
    kymo("convert", "all.json", "--to", "dasf", "-o", "out.msgpack")
    assert dump("out.msgpack") == dump("all.json")
    assert len({line["phase"] for line in dump("out.msgpack")}) == 16
    assert sorted(record["phase"] for record in dasf.read("out.msgpack")) == [*"BE", *"I" * 13, "X"]


def test_regions_that_end_together_nest_whatever_the_rounding():
    draw, records = random.Random(1).random, []
    for second in range(200):
        start, middle, end = sorted(1000 + second + draw() for _ in range(3))
        records += [
            record("X", name, time, duration=end - time) for name, time in [("outer", start), ("inner", middle)]
        ]
    found = regions(save(records))
    assert found["outer"]["exclusive_ns"] == found["outer"]["inclusive_ns"] - found["inner"]["inclusive_ns"]


def test_a_repair_stays_marked_and_an_absurd_time_costs_one_record():
    kymo("convert", save([record("B", "open", 1.0), record("I", "far", 5e9)]), "--to", "dasf", "-o", "out.msgpack")
    assert not info("trace.msgpack")["complete"]
    assert [line.get("args") for line in dump("out.msgpack")] == [None, {"repaired": "unended"}]

"""Chrome JSON as input."""

import gzip
import json
import random
from pathlib import Path

import h5py
import pandas
import pytest

from support.harness import KYMO, dump, info, kymo, regions, run
from support.paraver import Paraver, labels, load_with_pypop


def event(phase, name, ts, **more):
    return {"name": name, "ph": phase, "ts": ts, "pid": 7, "tid": 70} | more


EVENTS = [
    event("B", "solve", 10, cat="numerics", args={"cells": 400, "mesh": {"levels": [1, 2.5, None]}}),
    event("X", "step", 11.5, dur=2.25, args={"method": "=CG", "ok": True, "tolerance": 0.125}),
    event("i", "tick", 12, s="g"),
    event("C", "residual", 13, args={"value": 0.5}),
    event("b", "fetch", 14, id="0x1f", cat="io"),
    event("e", "fetch", 15, id="0x1f", cat="io", tid="pool"),
    event("N", "mesh", 16, id="first"),
    {"ph": "E", "ts": 20, "pid": 7, "tid": 70, "args": {"iterations": 3}},
    event("M", "thread_name", 0, args={"name": "driver"}),
    event("M", "process_name", 0, tid=0, args={"name": "simulation"}),
]
ARRAY = json.dumps(EVENTS, indent=1)


def save(content, name="trace.json"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def test_every_event_keeps_its_own_time_and_ids():
    save(ARRAY)
    common = {"process": 0, "thread": 0, "pid": 7, "tid": 70}
    expected = [
        {"name": "solve", "phase": "B", "time_ns": 10000, "category": "numerics", "args": EVENTS[0]["args"]},
        {"name": "thread_name", "phase": "M", "time_ns": 10000, "args": {"name": "driver"}},
        {"name": "process_name", "phase": "M", "time_ns": 10000, "args": {"name": "simulation"}},
        {"name": "step", "phase": "X", "time_ns": 11500, "duration_ns": 2250, "args": EVENTS[1]["args"]},
        {"name": "tick", "phase": "i", "time_ns": 12000, "scope": "g"},
        {"name": "residual", "phase": "C", "time_ns": 13000, "args": {"value": 0.5}},
        {"name": "fetch", "phase": "b", "time_ns": 14000, "category": "io", "id": 31},
        {"name": "mesh", "phase": "N", "time_ns": 16000, "id": "first"},
        {"name": "solve", "phase": "E", "time_ns": 20000, "category": "numerics", "args": {"iterations": 3}},
        {"name": "fetch", "phase": "e", "time_ns": 15000, "category": "io", "id": 31, "thread": 1, "tid": "pool"},
    ]
    assert dump("trace.json") == [common | line for line in expected]
    facts = info("trace.json")
    assert [facts[key] for key in ["processes", "threads", "events", "complete", "duration_ns"]] == [
        1,
        2,
        10,
        True,
        10000,
    ]
    assert facts["process_list"][0]["name"] == "simulation"
    assert regions("trace.json")["solve"]["exclusive_ns"] == 7750


FORMS = {
    "object": json.dumps({"meta": {"a": [1]}, "traceEvents": EVENTS, "displayTimeUnit": "ns"}),
    "no closing bracket": ARRAY[:-1],
    "a comma and no bracket": ARRAY[:-1] + ",\n",
    "a comma before the bracket": ARRAY[:-1] + ",]",
    "an empty last event": ARRAY[:-1] + ",{}]",
    "an object that is not closed": '{"traceEvents":' + ARRAY[:-1],
    "CRLF and blank lines": "\r\n\r\n" + ARRAY.replace("\n", "\r\n") + "\r\n",
    "a byte order mark": ARRAY.encode("utf-8-sig"),
    "UTF-16": ARRAY.encode("utf-16"),
    "times as strings and with exponents": ARRAY.replace('"ts": 10', '"ts": "10"').replace("11.5", "1.15e1"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same(form):
    assert dump(save(FORMS[form], "no extension")) == dump(save(ARRAY))
    assert info("no extension")["complete"]


def test_a_compressed_file():
    assert dump(save(gzip.compress(ARRAY.encode()), "trace.json.gz")) == dump(save(ARRAY))


def test_a_cut_inside_an_event_is_said():
    facts = info(save(ARRAY[: ARRAY.index("tick")]))
    assert (facts["events"], facts["complete"]) == (2, False)
    assert "cut off in line" in facts["warnings"][0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"ph":"i","ts":1},\n {"ph": oops}]', "expected value at line 2 column 9"),
        ('[{"ph":"i","ts":1,}]', "trailing comma at line 1 column 19"),
        ('[\n{"ph":"X","ts":1,"dur":-5}]', '"dur" is negative at line 2'),
        ('[{"ph":"i","ts":"1,5"}]', "not a time in microseconds at line 1"),
        ('[{"ph":"i","ts":1e25}]', "past the limit"),
        ('[{"ph":"B","name":"a"}]', 'has no "ts" at line 1'),
        ('[{"name":"a","ts":1}]', 'has no "ph" at line 1'),
        ("[1, 2]", "expected a trace event at line 1"),
        ('{"name": "package"}', "not a trace"),
        ('[{"ph":"i","ts":1},]\n[{"ph":"i","ts":2}]', "trailing comma at line 1 column 20"),
        ('[{"ph":"X","ts":1,"dur":1e20}]', "past the limit"),
        ("[] []", "trailing characters at line 1 column 4"),
        ('[{"ph":"i","ts":1,"args":' + "[" * 10000, "recursion limit"),
        ('[{"ph":"i","ts":1,"name":"' + "a" * (17 << 20), "past the limit of 16 MiB"),
    ],
    ids=lambda text: text[:30],
)
def test_a_fault_is_named_with_its_place(content, cause):
    [line] = kymo("info", save(content), status=1).stderr.splitlines()
    assert line.startswith("kymo: trace.json: ") and cause in line


def test_nanoseconds_since_1970_stay_exact():
    save('[{"ph":"X","name":"a","ts":1719853884975790.123,"dur":0.001}, {"ph":"i","ts":-0.002}]')
    assert [(line["time_ns"], line.get("duration_ns")) for line in dump("trace.json")] == [
        (-2, None),
        (1719853884975790123, 1),
    ]


def test_what_kymo_has_no_place_for_is_counted():
    save(json.dumps([event("P", "sample", 1), event("C", "memory", 2, args={"heap": 5, "stack": 6})]))
    assert [(line["name"], line["args"]) for line in dump("trace.json")] == [
        ("memory.heap", {"value": 5}),
        ("memory.stack", {"value": 6}),
    ]
    assert info("trace.json")["warnings"] == [
        "trace.json: left out 1 of the events, whose phase 'P' kymo does not have"
    ]


def test_the_order_in_the_file_does_not_matter():
    draw = random.Random(4)
    events = [
        event("X", f"task {draw.randrange(5)}", start, dur=draw.randrange(40), tid=draw.randrange(3), args={"n": start})
        for start in range(2000)
    ]
    ordered = dump(save(json.dumps(events)))
    draw.shuffle(events)
    assert dump(save(json.dumps(events))) == ordered
    assert sorted(line["args"]["n"] for line in ordered) == list(range(2000))


def test_kymos_own_export_reads_back():
    kymo("convert", save(ARRAY), "--to", "chrome", "-o", "again.json")

    def essence(path):
        kept = ["name", "phase", "time_ns", "thread", "duration_ns", "scope", "id", "args"]
        return [[line.get(key) for key in kept] for line in dump(path) if line["phase"] != "M"]

    assert essence("again.json") == essence("trace.json")
    assert {"driver", "simulation", "pool"} == {
        line["args"]["name"] for line in dump("again.json") if line["phase"] == "M"
    }


def test_arguments_ids_and_names_reach_the_tables():
    kymo("convert", save(ARRAY), "--to", "hdf5", "-o", "out.h5")
    with h5py.File("out.h5") as file:
        tables = {name: pandas.DataFrame(file[name][:]) for name in file}
        assert file.attrs["origin_ns"] == 10000
    names, texts = tables["names"].name.str.decode("utf-8"), tables["texts"].text.str.decode("utf-8")

    def described(row):
        owner = names[tables[row.table.decode()].name[row.row]]
        value = texts[row.text] if row.text >= 0 else row.real if row.type == b"float" else row.integer
        return owner, texts[row.key], row.type.decode(), value

    assert sorted(map(described, tables["argument"].itertuples())) == [
        ("process_name", "name", "text", "simulation"),
        ("solve", "cells", "integer", 400),
        ("solve", "iterations", "integer", 3),
        ("solve", "mesh", "json", '{"levels":[1,2.5,null]}'),
        ("step", "method", "text", "=CG"),
        ("step", "ok", "boolean", 1),
        ("step", "tolerance", "float", 0.125),
        ("thread_name", "name", "text", "driver"),
    ]
    instants = tables["instant"].set_index("phase")
    assert (instants.scope[b"i"], instants.id[b"b"], names[instants.id_name[b"N"]]) == (b"g", 31, "first")
    assert tables["thread"][["pid", "tid", "process_name", "thread_name"]].values.tolist() == [
        [b"7", b"70", b"simulation", b"driver"],
        [b"7", b"pool", b"simulation", b""],
    ]


def test_paraver_gets_phases_ids_and_integers():
    kymo("convert", save(ARRAY), "--to", "prv", "-o", "out.prv")
    Paraver("out.prv").check_rules()
    _, types, values = labels("out.pcf")
    shown = {(types[kind], values.get((kind, value), value)) for *_, kind, value in load_with_pypop("out.prv")["event"]}
    assert shown >= {
        *[("Instant", "tick"), ("AsyncBegin", "fetch"), ("Id of the event before", 31), ("ObjectCreated", "mesh")],
        *[("Argument cells", 400), ("Argument ok", 1), ("Argument iterations", 3), ("residual (x 1e1)", 5)],
    }


def test_an_empty_trace_converts():
    assert (info(save("[]"))["processes"], regions("trace.json")) == (0, {})
    for kind in ["hdf5", "csv", "chrome", "dasf", "prv"]:
        kymo("convert", "trace.json", "--to", kind, "-o", f"out.{kind}")
    assert Paraver("out.prv").times == []
    assert json.loads(Path("out.chrome").read_text())["traceEvents"] == []


def test_a_large_file_is_streamed():
    line = json.dumps(event("X", "step", 0, dur=1, args={"text": "x" * 300})).replace('"ts": 0', '"ts": %d') + ",\n"
    with open("large.json", "w") as file:
        file.write("[")
        file.writelines(line % (2 * (300000 - step)) for step in range(300000))
    done = run("time", "-f", "%M", KYMO, "report", "large.json", "--json")
    assert json.loads(done.stdout)["regions"][0]["calls"] == 300000
    assert int(done.stderr) << 10 < Path("large.json").stat().st_size / 3


def test_regions_that_start_or_end_together_nest():
    inner = [event("B", "begun", 0), event("E", "begun", 90), event("X", "last", 90.0004, dur=9.9996)]
    found = regions(save(json.dumps([*inner, event("X", "outer", 0, dur=100)])))
    assert {name: region["exclusive_ns"] for name, region in found.items()} == {
        "outer": 0,
        "begun": 90000,
        "last": 10000,
    }

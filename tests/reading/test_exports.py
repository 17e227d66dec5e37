import gzip
import json
import math
from pathlib import Path

import h5py
import pandas
import pytest

from support.harness import KYMO, dump, info, kymo, regions, run
from support.paraver import Paraver, labels


def convert(kind, output):
    return kymo("convert", "trace", "--to", kind, "-o", output)


def columns(text):
    """Names of columns; those with a star are 64 bits wide."""
    return [(name.rstrip("*"), "<i8" if name.endswith("*") else "<i4") for name in text.split()]


def test_hdf5_has_the_fixed_tables_and_attributes(script):
    script("begin a begin b end b end a thread instant mark")
    convert("HDF5", "out.h5")
    with h5py.File("out.h5") as file:
        assert file["state"].dtype.descr == columns("task thread cpu time* endtime* state appl")
        assert file["event"].dtype.descr == columns("task thread cpu time* event value* appl")
        assert file["region"].dtype.descr == columns("task thread name depth time* endtime*")
        assert file["comm"].dtype.descr == columns(
            "send_task send_thread send_cpu recv_task recv_thread recv_cpu "
            "logical_send* physical_send* logical_recv* physical_recv* size* tag appl"
        )
        assert len(pandas.DataFrame(file["comm"][:])) == 0
        times = [event["time_ns"] for event in dump()]
        assert file["region"][:].tolist() == [(1, 1, 1, 1, times[1], times[2]), (1, 1, 0, 0, times[0], times[3])]
        assert file["instant"][:].tolist() == [(1, 2, 2, times[4], b"i", b"t", 0, -1)]
        attributes = dict(file.attrs)
    assert attributes.pop("captured").count(":") == 1
    assert {name: value.tolist() for name, value in attributes.items()} == {
        "ns_elapsed": info()["duration_ns"],
        "origin_ns": 0,
        "nodes": 1,
        "procs_per_node": [2],
        "num_appl": 1,
        "commsize": 1,
        "rank_threads": [[2, 1]],
    }


def test_outputs_of_many_blocks_are_whole_and_in_order(script):
    script("loop 40000 thread loop 10000")
    convert("prv", "out.prv")
    convert("hdf5", "out.h5")
    paraver = Paraver("out.prv")
    paraver.check_rules()
    with h5py.File("out.h5") as file:
        assert sorted(row[:-1] for row in file["event"][:].tolist()) == sorted(paraver.events())
        region = pandas.DataFrame(file["region"][:])
    lengths = (region.endtime - region.time).groupby(region.name).agg(["count", "sum"]).values.tolist()
    assert lengths == [[50000, regions()[name]["inclusive_ns"]] for name in ["outer", "inner"]]


def test_counters_are_scaled_only_for_paraver(script):
    values = {
        "whole": [3, -7],
        "halves": [0.5, 2.25],
        "tiny": [1e-3, 2.5e-12],
        "huge": [1e30],
        "odd": [math.nan, math.inf],
    }
    script([word for name, own in values.items() for value in own for word in ["counter", name, value]])
    convert("prv", "out.prv")
    types = labels("out.pcf")[1]
    scaled = [(types[kind], value) for *_, kind, value in Paraver("out.prv").events() if kind >= 100000000]
    assert scaled == [
        *[("whole", 3), ("whole", -7), ("halves (x 1e2)", 50), ("halves (x 1e2)", 225)],
        *[("tiny (x 1e13)", 10**10), ("tiny (x 1e13)", 25), ("huge (x 1e-13)", pytest.approx(10**17))],
    ]
    exact = pytest.approx([value for own in values.values() for value in own], rel=0, abs=0, nan_ok=True)
    convert("hdf5", "out.h5")
    convert("csv", "out")
    with h5py.File("out.h5") as file:
        assert file["counter"]["value"].tolist() == exact
    assert pandas.read_csv("out/counter.csv", converters={"value": float}).value.tolist() == exact
    assert [float(event["args"]["value"]) for event in dump()] == exact


def test_overlapping_regions_get_tracks_of_their_own(script):
    script("complete a 0 100 complete b 50 100 complete c 60 100 complete d 155 1")
    convert("chrome", "out.json")
    events = json.loads(Path("out.json").read_text())["traceEvents"]
    slices = [(event["name"], event["tid"], event["ts"], event["dur"]) for event in events if event["ph"] == "X"]
    assert slices == [("a", 0, 0, 0.1), ("b", 1, 0.05, 0.1), ("c", 2, 0.06, 0.1), ("d", 0, 0.155, 0.001)]
    convert("prv", "out.prv")
    paraver, values = Paraver("out.prv"), labels("out.pcf")[2]
    paraver.check_rules()
    lanes = [(time, kind, values[kind, value]) for *_, time, kind, value in paraver.events() if kind >= 10**9]
    assert lanes == [(50, 10**9, "b"), (60, 10**9 + 1, "c"), (150, 10**9, "End"), (160, 10**9 + 1, "End")]


def test_a_pause_is_a_state_of_every_thread(script):
    script("instant first thread instant second pause resume instant third")
    convert("prv", "out.prv")
    paraver = Paraver("out.prv")
    paraver.check_rules()
    assert [[state.state for state in paraver.states if state.thread == thread] for thread in (1, 2)] == [
        [1, 14, 1],
        [2, 1, 14, 1],
    ]
    assert [value for *_, kind, value in paraver.events() if kind == 40000012] == [0, 0, 1, 1]
    assert "THREAD 1.1.2" in Path("out.row").read_text().split("\n")


def test_the_outputs_name_decides_on_extension_and_compression(script):
    script("loop 10")
    for output in ["trace", "packed.prv.gz"]:
        convert("prv", output)
    assert gzip.decompress(Path("packed.prv.gz").read_bytes()) == Path("trace.prv").read_bytes()
    assert Path("packed.pcf").read_text() == Path("trace.pcf").read_text()


def test_memory_does_not_follow_the_events(script):
    script("loop 2000000")
    for kind, output in [("hdf5", "out.h5"), ("prv", "out.prv")]:
        peak_kib = run("time", "-f", "%M", KYMO, "convert", "trace", "--to", kind, "-o", output).stderr
        assert int(peak_kib) < 64 << 10 < Path(output).stat().st_size >> 11
        Path(output).unlink()

"""`kymotrace.load`."""

import json
import math
import os
import pickle
import shutil
from pathlib import Path

import h5py
import kymotrace
import pytest

from python.scripts import execute, script
from support.harness import ROOT, info, kymo, record

TEXTS = ["NA", "", "nan", "007", "1e3", "True", "=1+1", " -x", "'", "''a", 'a,"b"', "a\nb", "\r", "\t", " ", "#", "步"]


@pytest.mark.parametrize("texts", [TEXTS, ["007", "1e3"]], ids=["awkward", "all like numbers"])
def test_texts_come_back_exactly(texts):
    execute(f"""
        name_thread("007")
        for text in {texts!r}:
            with region(text, **{{text: text}}):
                pass
    """)
    trace = kymotrace.load("trace")
    assert list(trace.region.name) == texts
    arguments = trace.argument[trace.argument.table == "region"]
    assert list(arguments.key) == list(arguments.text) == list(arguments.value) == texts
    assert list(trace.thread.thread_name) == ["007"]


def test_numbers_come_back_exactly():
    reals = [0.1 + 0.2, 5e-324, 1.7976931348623157e308, 123456.78901234567, math.inf, -math.inf, math.nan, -0.0, 3.0]
    values = {"integer": 2**63 - 1, "negative": -(2**63), "real": 1 / 3, "truth": True, "nested": [{"a": None}]}
    execute(f"""
        from math import inf, nan
        for real in {reals!r}:
            counter("c", real)
        event("b", "request", id=2**64 - 1, args={values!r})
    """)
    trace = kymotrace.load(Path("trace"))
    assert repr(trace.counter.value.tolist()) == repr(reals)
    assert trace.instant[["name", "phase", "id"]].values.tolist() == [["request", "b", 2**64 - 1]]
    assert repr(dict(zip(trace.argument.key, trace.argument.value, strict=True))) == repr(values)


def test_the_tables_are_those_of_hdf5_also_when_empty():
    sample = ROOT / "tests/samples/v1/mpi"
    kymo("convert", sample, "--to", "hdf5", "-o", "trace.h5")
    trace = kymotrace.load(sample)
    assert trace.info == info(sample)
    with h5py.File("trace.h5") as file:
        assert set(trace) == set(file)
        for name, table in trace.items():
            rows = file[name][:]
            for column in rows.dtype.names:
                stored = rows[column]
                if stored.dtype.kind in "OS":
                    assert table[column].tolist() == [text.decode() for text in stored]
                elif column not in ("name", "id_name", "region", "key", "text"):
                    assert table[column].dtype.kind in {"i": "iu", "f": "f"}[stored.dtype.kind]
                    assert table[column].tolist() == stored.tolist()
    assert len(trace.comm) > 0
    assert pickle.loads(pickle.dumps(trace)).comm.equals(trace["comm"])


def test_other_formats():
    with kymotrace.FileDatabase("dasf.msgpack") as database:
        database.record(kymotrace.CompleteEvent("task", 1.0, 0.25))
    Path("chrome.json").write_text(
        json.dumps([{"name": "task", "ph": "X", "ts": 1, "dur": 250_000, "pid": 1, "tid": 1}])
    )
    for path in "dasf.msgpack", "chrome.json":
        regions = kymotrace.load(path).region
        assert (list(regions.name), list(regions.endtime - regions.time)) == (["task"], [250_000_000])


def test_the_newest_run_is_taken_unless_one_is_named():
    execute("instant('old')")
    execute("instant('new')")
    with pytest.warns(kymotrace.TraceWarning, match="newest"):
        newest = kymotrace.load("trace")
    assert list(newest.instant.name) == ["new"]
    assert list(kymotrace.load("trace", run=newest.info["other_runs"][0]["id"]).instant.name) == ["old"]


def test_an_incomplete_trace_warns_at_the_call():
    record(*script("import os; begin('solve'); os._exit(0)"))
    with pytest.warns(kymotrace.TraceWarning) as caught:
        assert not kymotrace.load("trace").info["complete"]
    assert caught[0].filename == __file__


def test_a_path_is_never_taken_for_a_flag():
    execute("instant('i')")
    assert len(kymotrace.load(shutil.move("trace", os.fsdecode(b"--run \xff"))).instant) == 1


def test_a_failure_has_kymos_message():
    with pytest.raises(kymotrace.ReadError) as caught:
        kymotrace.load("missing")
    assert "missing" in str(caught.value)
    assert str(caught.value) in kymo("info", "missing", status=1).stderr

"""`kymo store`, with TheBundle's classes and h5py as the other readers and writers."""

import gzip
import json
import math
import platform
import shutil
import statistics
from dataclasses import astuple
from pathlib import Path

import h5py
import pytest
from bundle.perf_report.extractor import CProfileExtractor, ProfileExtractor
from bundle.perf_report.storage import CProfileStorage, ProfileStorage

from samples import SAMPLES
from store.profiles import add, listed, prof, real_prof, shown, written, zones
from support.harness import dump, kymo, regions


def records(profile):
    return sorted(map(astuple, profile.records))


@pytest.mark.parametrize("module", ["cProfile", "profile"])
def test_thebundle_reads_a_prof_as_it_would_have_stored_it(module):
    path = real_prof("run.prof", module)
    add(path, "--machine", "m1", "--meta", "cores=2", "--meta", "debug=false", "--meta", "gcc=12.10")
    theirs = CProfileStorage("store.h5")
    assert (theirs.list_versions(), theirs.list_platforms("1.0")) == (["1.0"], ["here"])
    (profile,) = theirs.load_profiles("1.0", "here")
    expected = CProfileExtractor.extract(path)
    assert (profile.name, profile.total_calls) == ("run", expected.total_calls)
    assert records(profile) == records(expected)
    meta = theirs.load_meta("1.0", "here")
    assert meta.pop("timestamp") == pytest.approx(path.stat().st_mtime, abs=600)
    names = {"machine_id": "m1", "platform_id": "here", "bundle_version": "1.0"}
    assert meta == names | {"cores": 2, "debug": False, "gcc": "12.10"}


@pytest.mark.parametrize("storage", [CProfileStorage, ProfileStorage])
def test_a_dataset_is_the_one_that_thebundle_writes(storage):
    path = prof("in/run.prof", a=1.0, b=2.0) if storage is CProfileStorage else zones("in/run.csv", a=1000, b=3000)
    storage.from_directory(Path("in"), "theirs.h5", "m1", "1.0", "here")
    add("in")
    with h5py.File("store.h5") as ours, h5py.File("theirs.h5") as theirs:
        own, other = (file["1.0/here/profiles/run"] for file in (ours, theirs))
        assert (own.dtype, own.chunks, own[:].tobytes()) == (other.dtype, None, other[:].tobytes())
        assert dict(other.attrs).items() <= dict(own.attrs).items()
        assert str(path) in own.attrs.values()


def test_what_thebundle_wrote_is_read_and_extended():
    theirs, first = ProfileStorage("store.h5"), ProfileExtractor.extract(zones("first.csv", a=1000, b=3000))
    theirs.save([first], "m1", "release/2", "here", {"flags": ["-O2"], "debug": True})
    before = theirs.load_meta("release/2", "here")
    assert [tuple(row.values())[:-1] for row in shown()["profiles"][0]["rows"]] == list(map(astuple, first.records))
    assert shown()["meta"] == before
    add(zones("second.csv", c=5), version="release/2")
    add("second.csv", version="3")
    assert listed() == {("release/2", "here"): ["first", "second"], ("3", "here"): ["second"]}
    assert records(theirs.load_profiles("release/2", "here")[0]) == records(first)
    assert theirs.load_meta("release/2", "here") == before
    theirs.save([first], "m1", "4", "here")
    assert list(listed())[-1] == ("4", "here")


def test_a_trace_is_stored_as_its_report_has_it(steps):
    add(steps("trace"))
    (profile,) = ProfileStorage("store.h5").load_profiles("1.0", "here")
    report, solve = regions(), profile.records[0]
    assert {row.name: (row.counts, row.total_ns) for row in profile.records} == {
        name: (region["calls"], region["inclusive_ns"]) for name, region in report.items()
    }
    calls = [event["duration_ns"] for event in dump() if event["name"] == "solve"]
    assert (solve.min_ns, solve.mean_ns, solve.max_ns) == (min(calls), sum(calls) // len(calls), max(calls))
    assert solve.std_ns == pytest.approx(statistics.stdev(calls))
    assert shown()["profiles"][0]["rows"][0]["exclusive_ns"] == report["solve"]["exclusive_ns"]


def test_what_a_run_without_a_timeline_does_not_know_is_not_zero():
    add(SAMPLES / "v1/profile")
    row = ProfileStorage("store.h5").load_profiles("1.0", "here")[0].records[0]
    assert row.counts > 0 and (row.min_ns, row.max_ns) == (-1, -1) and math.isnan(row.std_ns)
    assert shown()["profiles"][0]["rows"][0]["min_ns"] is None


def test_the_platform_and_the_machine_are_detected():
    kymo("store", "add", "store.h5", prof("run.prof", a=1.0), "--version", "1")
    entry = shown()
    assert entry["platform"] == f"linux-{platform.machine()}"
    assert (entry["meta"]["machine_id"], entry["meta"]["release"]) == (platform.node(), platform.release())
    add(SAMPLES / "v1/clean", version="2")
    assert shown()["meta"]["machine_id"] == "node" and "release" not in shown()["meta"]


def test_a_taken_name_needs_replace():
    add(prof("run.prof", old=1.0), prof("other.prof", kept=1.0))
    before = Path("store.h5").read_bytes()
    assert "--replace" in add(prof("new.prof", a=1.0), prof("run.prof", new=1.0), status=1).stderr
    assert Path("store.h5").read_bytes() == before
    add("run.prof", "--replace")
    assert [(one["name"], one["rows"][0]["function"]) for one in shown()["profiles"]] == [
        ("other", "kept"),
        ("run", "new"),
    ]


def test_a_directory_is_searched_and_namesakes_stay_apart(steps):
    for path in ("all/a/run.prof", "all/b/run.prof", "all/b/UPPER.PROF", "all/.hidden/run.prof"):
        prof(path, a=1.0)
    written("all/notes.txt", "nothing")
    steps("all/trace")
    said = add("all").stderr
    assert listed() == {("1.0", "here"): ["UPPER", "a_run", "b_run", "trace"]}
    assert "notes.txt" in said and "TheBundle can't read" in said


def test_mixing_kinds_draws_a_warning():
    assert "TheBundle" not in add(prof("one.prof", a=1.0)).stderr
    assert "TheBundle" not in add(zones("two.csv", a=5), platform="there").stderr
    assert "TheBundle can't read" in add("two.csv").stderr


def test_every_run_of_a_trace_directory_can_be_taken(steps):
    for seed in range(3):
        steps("trace", seed)
    assert "holds 3 runs" in add("trace").stderr
    add("trace", "--all-runs", version="2")
    assert listed() == {("1.0", "here"): ["trace"], ("2", "here"): ["trace-1", "trace-2", "trace-3"]}


def test_long_names_and_large_counts_are_kept_whole():
    names = ["ü" * 3000 + last for last in "ab"]
    add(zones("größe.csv", calls=2**40, **dict.fromkeys(names, 2**50)), version="é" * 300, platform="平台")
    (profile,) = ProfileStorage("store.h5").load_profiles("é" * 300, "平台")
    assert (profile.name, profile.total_calls) == ("größe", 2**41)
    assert [(row.name, row.counts) for row in profile.records] == [(name, 2**40) for name in names]
    assert [row["name"] for row in shown()["profiles"][0]["rows"]] == names


def test_a_slash_reaches_no_other_group():
    add(prof("run.prof", a=1.0), version="1.0")
    for version in ("1.0/here", "/1.0", "../1.0", ".."):
        add("run.prof", version=version, platform="profiles/x")
    with h5py.File("store.h5") as file:
        assert set(file) == {"1.0", "1.0_here", "_1.0", ".._1.0", ".."}
        assert (list(file["1.0"]), list(file["1.0/here/profiles"])) == (["here"], ["run"])
    assert "would share its group" in add("run.prof", version="1.0_here", status=1).stderr
    for name in ("", "."):
        assert "can't be the name" in add("run.prof", version=name, status=1).stderr
    assert "can't be the name" in add("run.prof", "--name", "/1.0/x", status=1).stderr


def test_a_region_has_a_history():
    for version, seconds in [("1.10", 3.0), ("1.2", 1.0), ("1.9", 2.0)]:
        add(prof("run.prof", solve=seconds, other=1.0), version=version)
    history = json.loads(kymo("store", "show", "store.h5", "--region", "solve", "--json").stdout)["history"]
    assert [(step["version"], step["inclusive_ns"], step["change"]) for step in history] == [
        ("1.2", 10**9, None),
        ("1.9", 2 * 10**9, 1.0),
        ("1.10", 3 * 10**9, 0.5),
    ]
    assert "+50" in kymo("store", "show", "store.h5", "--region", "solve").stdout.splitlines()[-1]
    assert "no profile has" in kymo("store", "show", "store.h5", "--region", "sol", status=1).stderr


def test_listings_are_for_people_too():
    add(zones("run.csv", **{"so\x1b[2Jlve": 4000}), "--machine", "m1")
    assert kymo("store", "list", "store.h5").stdout.splitlines()[1].split()[:3] == ["1.0", "here", "m1"]
    text = kymo("store", "show", "store.h5").stdout
    assert "run, from run.csv: 4 calls" in text and "lve" in text and "\x1b" not in text
    assert "only 1.0" in kymo("store", "show", "store.h5", "--version", "2", status=1).stderr


def test_the_sample_store_reads_whole_and_can_be_extended():
    written("store.h5", gzip.decompress((SAMPLES / "v1/store.h5.gz").read_bytes()))
    assert listed() == {("1.0", "here"): ["clean", "zones"], ("release/2", "there"): ["run"]}
    trace, capture = shown("--version", "1.0")["profiles"]
    assert {row["name"]: row["exclusive_ns"] for row in trace["rows"]} == {
        name: region["exclusive_ns"] for name, region in regions(SAMPLES / "v1/clean").items()
    }
    assert [(row["name"], row["counts"]) for row in capture["rows"]] == [("ü" * 200, 2**40)]
    assert [(row["function"], row["total_time"]) for row in shown()["profiles"][0]["rows"]] == [("solve", 1.5)]
    add(shutil.copytree(SAMPLES / "v1/clean", "again"))
    assert listed()["1.0", "here"] == ["again", "clean", "zones"]

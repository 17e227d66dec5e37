"""What the other commands make of samples."""

import csv
import json
import shutil
from pathlib import Path

import h5py
import pytest

from classify.helpers import sample
from support.harness import ROOT, dump, info, kymo
from support.paraver import Paraver

INLINED = """app 5/6 1.000004: 1 cycles:
\t    12a0 =blend+0x4
  mix.h:3 (inlined)
\t    12a0 main+0x4 (/opt/app)
  main.c:9 (discriminator 2)
"""


@pytest.fixture(autouse=True)
def script(own_directory):
    Path("script.txt").write_text(
        sample("walk", "walk", "main", weight=6, ids="5/6", time="1.000003")
        + sample(("[unknown]", "/lib/libm.so"), "a;b", weight=2, ids="3/3", command="pool 1", time="1.000001")
        + sample("walk", "main", ids="5/5", event="faults", time="1.000002")
        + INLINED
        + sample("walk", "walk", "main", weight=1, ids="5/6", time="1.000002")
    )


def test_info():
    facts = info("script.txt")
    keys = ["format", "processes", "threads", "events", "complete", "origin_ns", "duration_ns"]
    assert [facts[key] for key in keys] == ["perf_script", 2, 3, 5, True, 1_000_001_000, 3000]
    assert facts["sampled_events"] == [
        {"name": "cycles", "samples": 4, "weight": 10},
        {"name": "faults", "samples": 1, "weight": 10},
    ]
    assert "cycles: 4 samples of weight 10" in kymo("info", "script.txt").stdout


def test_report():
    def counts(*flags):
        report = json.loads(kymo("report", "script.txt", "--json", *flags).stdout)
        return [(row["name"], row["self"], row["total"]) for row in report["samples"]]

    assert counts() == [("walk", 2, 2), ("[unknown]", 1, 1), ("=blend", 1, 1), ("main", 0, 3), ("a;b", 0, 1)]
    assert counts("--event", "faults") == [("walk", 1, 1), ("main", 0, 1)]
    assert kymo("report", "script.txt").stdout.splitlines()[5].split() == ["70.0%", "70.0%", "2", "2", "walk"]
    assert "\n'=blend,1,1,1,1\n" in kymo("report", "script.txt", "--csv").stdout


def test_folded():
    kymo("convert", "script.txt", "--to", "folded", "-o", "out")
    assert Path("out").read_text() == "app;main;=blend 1\napp;main;walk;walk 7\npool 1;a:b;[libm.so] 2\n"
    kymo("convert", "script.txt", "--to", "folded", "--event", "faults", "-o", "out")
    assert Path("out").read_text() == "app;main;walk 10\n"
    assert "never changed" in kymo("convert", "script.txt", "--to", "folded", "-o", "script.txt", status=1).stderr
    refusal = kymo("convert", ROOT / "tests/samples/v1/clean", "--to", "folded", "-o", "none", status=1)
    assert "it has no samples" in refusal.stderr and not Path("none").exists()


def test_samples_are_instants_in_time_order():
    events = dump("script.txt")
    assert [(event["tid"], event["time_ns"] - 10**9, event["name"]) for event in events] == [
        (3, 1000, "[unknown]"),
        (5, 2000, "walk"),
        (6, 2000, "walk"),
        (6, 3000, "walk"),
        (6, 4000, "=blend"),
    ]
    place = {"module": "/opt/app", "file": "mix.h", "line": 3}
    assert events[-1]["args"] == {"event": "cycles", "weight": 1, "command": "app", "stack": "main;=blend"} | place


@pytest.mark.parametrize("kind", ["chrome", "dasf"])
def test_exports_that_read_back(kind):
    kymo("convert", "script.txt", "--to", kind, "-o", "out")
    ours, theirs = ([(e["name"], e["args"]) for e in dump(path) if e["phase"] == "i"] for path in ["script.txt", "out"])
    assert ours == theirs


def test_tables_and_paraver():
    kymo("convert", "script.txt", "--to", "hdf5", "-o", "out.h5")
    with h5py.File("out.h5") as file:
        assert sorted(file["sample"]["time"]) == [0, 1000, 1000, 2000, 3000]
    kymo("convert", "script.txt", "--to", "csv", "-o", "out")
    with open("out/thread.csv", newline="") as file:
        threads = [(row["tid"], row["thread_name"]) for row in csv.DictReader(file)]
    assert threads == [("3", "pool 1"), ("5", "app"), ("6", "app")]
    assert "but not its stack" in kymo("convert", "script.txt", "--to", "prv", "-o", "out.prv").stderr
    Paraver("out.prv").check_rules()
    assert Path("out.prv").read_text().count(":90000001:") == 5


@pytest.mark.parametrize(
    "command",
    ["pop", "histogram", "chop -o x", "report --call-paths", "convert --to tau -o x", "convert --to merged -o x"],
)
def test_what_needs_regions_says_so(command):
    assert "it has only samples" in kymo(*command.split(), "script.txt", status=1).stderr


def test_classify_says_which_run_it_takes():
    for run in ["inside", "inside_profile"]:
        shutil.copytree(ROOT / "tests/samples/v1" / run, "both", dirs_exist_ok=True)
    assert "holds 2 runs" in kymo("classify", "both").stderr
    older = info(ROOT / "tests/samples/v1/inside")["run"]["id"]
    assert kymo("classify", "both", "--run", older).stdout == kymo("classify", ROOT / "tests/samples/v1/inside").stdout

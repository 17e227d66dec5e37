"""Real `perf script` texts, against what `perf report` and perf-class said of them."""

import json
from collections import Counter

import pytest

from support.harness import ROOT, dump, info, kymo

DATA = ROOT.parent / "shared/data/perf-script"
EXPECTED = {name: case for name, case in json.loads((DATA / "expected.json").read_text()).items() if name != "_how"}


def classified(name, *flags):
    result = json.loads(kymo("classify", name, "--json", *flags, cwd=DATA).stdout)
    return [{row["name"]: row["weight"] for row in result[key]} for key in ["classes", "unmatched"]]


@pytest.mark.parametrize(("name", "event"), [(name, event) for name in EXPECTED for event in EXPECTED[name]["true"]])
def test_the_true_values(name, event):
    true, facts = EXPECTED[name]["true"][event], info(DATA / name)
    assert facts["complete"] and len(facts["sampled_events"]) == len(EXPECTED[name]["true"])
    assert {"name": event, "samples": true["samples"], "weight": true["weight"]} in facts["sampled_events"]
    assert classified(name, "--map", "demo.map", "--event", event) == [true["classes"], true["unmatched"]]
    functions = json.loads(kymo("report", DATA / name, "--json", "--event", event).stdout)["samples"]
    for key in {"self", "total"} & set(true):
        assert {row["name"]: row[key] for row in functions if row[key]} == true[key]
    samples = [line["args"] for line in dump(DATA / name)]
    assert Counter(sample["command"] for sample in samples if sample["event"] == event) == true["comms"]


@pytest.mark.parametrize(("name", "case"), [(name, case) for name in EXPECTED for case in EXPECTED[name]["perf_class"]])
def test_what_perf_class_printed(name, case):
    done = kymo("classify", name, *case["args"].split(), cwd=DATA)
    rows = done.stdout.splitlines()
    if case.get("right") is False:
        true = max(EXPECTED[name]["true"].values(), key=lambda event: event["samples"])
        weights = case.get("true_classes") or true["classes"] | true["unmatched"]
        assert sorted(rows) == sorted(f"{symbol.strip('_')};{weight}" for symbol, weight in weights.items())
        return
    # Ties have no order, and "events" are its distinct stacks but kymo's samples.
    theirs = case["stdout"].splitlines()
    assert sorted(rows) == sorted(theirs)
    assert [row.rpartition(";")[2] for row in rows] == [row.rpartition(";")[2] for row in theirs]
    assert done.stderr.split(" in ")[0] == case["stderr"].split(" in ")[0]

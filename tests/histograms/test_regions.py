"""`kymo report --openmp`."""

import csv
import json

import pytest

from histograms.files import TRACE, write
from support.harness import kymo


def report(trace=TRACE):
    return json.loads(kymo("report", trace, "--openmp", "--json").stdout)


def test_states_are_clipped_and_an_inner_region_is_part_of_the_outer():
    first, second = report()["regions"]
    assert first == {
        "Rank": 2,
        "Region Start": 100,
        "Region End": 500,
        "Region Length": 400,
        "Load Balance": pytest.approx(0.8),
        "Parallel Efficiency": pytest.approx(0.7),
        "Average Computation Time": 280,
        "Maximum Computation Time": 360,
        "Computation Delay Time": 80,
        "Region Total Computation": 560,
        "Region Delay Time": 120,
        "Region Function Fingerprint": "solve:leaf",
        "Region Location Fingerprint": "12 (heat.c)",
    }
    assert (second["Parallel Efficiency"], second["Region Function Fingerprint"]) == (0.5, "=smooth")


def test_the_summary():
    result = report()
    losses = [(own["Region Functions"], own["Total Parallel Inefficiency Contribution"]) for own in result["summary"]]
    assert losses == [("=smooth", 50 / 2000), ("solve:leaf", 120 / 2000)]
    (both,) = result["summary_by_location"]
    assert (both["Instances"], both["Average Computation Time"], both["Maximum Computation Time"]) == (2, 165, 360)
    assert both["Average Load Balance"] == pytest.approx(1 - 130 / 500)


def test_the_table_and_csv():
    assert "70.0%      80.0%" in kymo("report", TRACE, "--openmp").stdout
    rows = list(csv.DictReader(kymo("report", TRACE, "--openmp", "--csv").stdout.splitlines()))
    assert [list(row) for row in rows] == [list(row) for row in report()["regions"]]
    assert rows[1]["Region Function Fingerprint"] == "'=smooth"


def test_regions_that_touch_are_told_apart_across_batches():
    # With so many threads a batch has few regions. Only the first one runs.
    events = [f"2:1:1:1:1:{10 * own}:60000001:0:60000001:3:60000018:{own + 1}" for own in range(300)]
    events.append("2:1:1:1:1:3000:60000001:0:60000001:3")
    trace = write(["1:1:1:1:1:0:3000:1", *events, "2:1:1:1:2:3005:60000001:3"], tasks="1(512:1)", end=3010)
    result = report(trace)
    seen = [(own["Region Function Fingerprint"], own["Parallel Efficiency"]) for own in result["regions"]]
    assert seen == [(str(own + 1), 1) for own in range(300)]
    unpaired, foreign = result["warnings"]
    assert "2 parallel regions whose start or end" in unpaired and "1 parallel region that another thread" in foreign
    assert "and 100 more" in kymo("report", trace, "--openmp").stdout


def test_no_regions_and_one_of_no_length():
    assert "no OpenMP parallel region" in kymo("report", write(["1:1:1:1:1:0:9:1"]), "--openmp", "--csv").stderr
    (region,) = report(write(["2:1:1:1:1:5:60000001:3:60000001:0"]))["regions"]
    assert (region["Region Length"], region["Load Balance"]) == (0, None)


def test_a_part_of_the_trace_keeps_the_files_own_states():
    narrowed = json.loads(kymo("report", TRACE, "--openmp", "--json", "--from", 1).stdout)
    assert [own["Load Balance"] for own in narrowed["regions"]] == [own["Load Balance"] for own in report()["regions"]]

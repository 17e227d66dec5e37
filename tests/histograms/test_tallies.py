"""`kymo histogram` without a configuration."""

import csv

import pytest

from histograms.files import TRACE, histogram, write
from support.harness import ROOT, kymo, regions


def cells(*flags, thread="THREAD 1.1.1", **options):
    rows = histogram(*flags, **options)["rows"]
    return {row["name"]: (row["time_ns"], row["count"]) for row in rows if row["thread_name"] == thread}


def test_by_state_a_gap_is_idle():
    assert cells() == {"Running": (600, 3), "Group Communication": (400, 2)}
    assert cells(thread="THREAD 1.2.2") == {"Idle": (640, 2), "Running": (360, 1)}
    assert sum(total["time_ns"] for total in histogram()["totals"]) == 3000


def test_by_mpi_call():
    assert cells("--by", "MPI") == {"MPI_Allreduce": (300, 1), "MPI_Barrier": (100, 1)}
    assert cells("--by=mpi", "--only=mpi_barrier", thread="THREAD 1.2.1") == {"MPI_Barrier": (50, 1)}


def test_folded_polls_count_as_their_calls():
    trace = write(["2:1:1:1:1:10:50000003:39", "2:1:1:1:1:30:90000006:500:50000003:0"])
    assert cells("--by=mpi", trace=trace) == {"MPI_Test": (20, 500)}


@pytest.mark.parametrize("kind", ["1000", "phase"])
def test_a_value_holds_until_the_next(kind):
    assert cells("--by", kind) == {"7": (700, 1), "-3": (300, 1)}
    assert cells("--by", kind, "--only", "-3") == {"-3": (300, 1)}


def test_nested_values_have_their_own_time_and_their_whole_length():
    trace = write([f"2:1:1:1:1:{time}:60000019:{value}" for time, value in [(0, 1), (10, 2), (40, 0), (100, 0)]])
    assert cells("--by=region", trace=trace) == {"1": (70, 1), "2": (30, 1)}
    assert cells("--by=region", "--bursts", trace=trace) == {"20 ns to 50 ns": (30, 1), "100 ns to 200 ns": (100, 1)}


def test_bursts_are_those_of_useful_time():
    def bins(*flags):
        return [(own["from_ns"], own["to_ns"], own["count"]) for own in histogram("--bursts", *flags)["totals"]]

    assert bins() == [(50, 100, 2), (100, 200, 2), (200, 500, 4)]
    assert bins("--bin-width=0.2us") == [(0, 200, 4), (200, 400, 3), (400, 600, 1)]
    assert bins("--only=5") == [(200, 500, 1)]


def test_a_kymo_trace_gives_its_report_s_calls_and_the_same_as_its_prv():
    sample = ROOT / "tests/samples/v1/mpi"
    result, report = histogram("--by=mpi", trace=sample), regions(sample)
    calls = {name: (own["inclusive_ns"], own["calls"]) for name, own in report.items() if name.startswith("MPI_")}
    assert calls and {own["name"]: (own["time_ns"], own["count"]) for own in result["totals"]} == calls
    kymo("convert", sample, "--to", "prv", "-o", "copy.prv")
    assert histogram("--by=mpi", trace="copy.prv") == result
    assert histogram(trace="copy.prv") == histogram(trace=sample)


def test_the_table_and_csv():
    lines = [line.split() for line in kymo("histogram", TRACE).stdout.splitlines()]
    assert lines[2][-2:] == ["THREAD", "1.1.1"]
    assert lines[3] == ["60.0%", "600", "ns", "3", "200", "ns", "Running"]
    rows = list(csv.DictReader(kymo("histogram", TRACE, "--by=60000018", "--csv").stdout.splitlines()))
    assert [(row["task"], row["thread"], row["name"], row["time_ns"]) for row in rows] == [
        ("2", "1", "solve", "200"),
        ("2", "1", "'=smooth", "100"),
        ("2", "2", "solve", "360"),
    ]


def test_what_is_not_there_is_named():
    assert "event type 77" in kymo("histogram", TRACE, "--by=77").stderr
    assert "Runing" in kymo("histogram", TRACE, "--only=Runing").stderr
    assert "1000 (Phase)" in kymo("histogram", TRACE, "--by=phaze", status=1).stderr
    kymo("histogram", TRACE, "--bursts", "--bin-width=0", status=2)


def test_too_many_values_are_refused():
    trace = write(
        [
            "2:1:1:1:1:0" + "".join(f":1000:{value}" for value in range(start, start + 100))
            for start in range(0, 100_100, 100)
        ]
    )
    assert "limit of 100000 columns" in kymo("histogram", trace, "--by=1000", status=1).stderr

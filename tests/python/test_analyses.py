"""The functions that stand in for PyPOP's."""

import gzip
import hashlib
import json
import math
import shutil
from pathlib import Path

import kymotrace
import pandas
import pytest

from histograms.files import SERIAL, TRACE, write
from support.harness import ROOT, kymo

RANGE = {"least": -1, "most": 1}


@pytest.fixture
def trace():
    """Its name looks like a flag."""
    shutil.copy(TRACE.with_suffix(".pcf"), "--json $x.pcf")
    return shutil.copy(TRACE, "--json $x.prv")


def test_load_gives_a_prv_s_own_rows(trace):
    loaded = kymotrace.load(trace)
    assert (len(loaded.state), loaded.state.endtime.max()) == (13, 1000)
    assert loaded.event.query("event == 1000").value.tolist() == [7, -3]
    assert "=smooth" in set(loaded.region["name"])


def test_a_series_is_sorted_and_scaled(trace):
    table = kymotrace.pop([trace, Path(write(["1:1:1:1:1:0:2000:1"], end=2000))])
    assert list(table.index) == ["run.prv", trace]
    assert table[["Hybrid Layout", "Total Threads", "Speedup"]].values.tolist() == [["1x1", 1, 1], ["2x1", 3, 2]]
    assert table["Parallel Efficiency"].tolist() == pytest.approx([1, 1610 / 3000])
    assert table["IPC Scaling"].isna().all()
    assert "Thread Level Efficiency" in table and "Thread Level Efficiency" not in kymotrace.pop("run.prv")


def test_tables_by_pypop_s_names(trace):
    additive = kymotrace.pop(trace, additive=True).iloc[0]
    losses = kymotrace.pop(trace, metrics="MPI_OpenMP_Ineff_Metrics").iloc[0]
    assert additive["MPI Load balance"] == pytest.approx(1 - 125 / 1000)
    assert (losses["MPI Load Balance Inefficiency"], losses["Speedup"]) == pytest.approx((125 / 1000, 1))
    assert kymotrace.pop(trace, metrics="MPI_Metrics")["MPI Load Balance"].item() == pytest.approx(1 - 25 / 1000)
    with pytest.raises(kymotrace.InvalidError, match="Judit_Hybrid_Metrics"):
        kymotrace.pop(trace, metrics="Judit")


def test_thread_statistics(trace):
    with pytest.warns(kymotrace.TraceWarning, match="region of interest") as caught:
        table = kymotrace.thread_statistics(trace, roi=True)
    assert caught[0].filename == __file__
    assert table["Total Useful Computation"].to_dict() == {(1, 1): 600, (2, 1): 650, (2, 2): 360}
    assert table.loc[(2, 1), "Total Non-MPI Runtime"] == 850
    assert table.loc[(1, 1), "Frequency"] == 1250 / 600 and math.isnan(table.loc[(2, 1), "IPC"])


def test_histograms(trace):
    assert kymotrace.histogram(trace).loc[(2, 2, "Idle"), "time_ns"] == 640
    assert kymotrace.histogram(trace, by=1000, only=-3)["count"].tolist() == [1]
    assert kymotrace.histogram(trace, bursts=True, bin_width="1us")["count"].tolist() == [3, 4, 1]
    with pytest.raises(kymotrace.InvalidError, match="at least 1ns"):
        kymotrace.histogram(trace, bursts=True, bin_width=0)
    with pytest.raises(kymotrace.ReadError, match="@most@"):
        kymotrace.histogram(trace, SERIAL, {"least": 0})


@pytest.mark.parametrize("by_thread", [False, True])
def test_a_configuration_gives_the_table_of_paramedir_s_file(trace, by_thread):
    text = kymo("histogram", TRACE, "--cfg", SERIAL, "--set=least=-1", "--set=most=1").stdout
    Path("saved").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    table = kymotrace.histogram(trace, SERIAL, RANGE, by_thread=by_thread)
    pandas.testing.assert_frame_equal(table.round(2), kymotrace.read_histogram("saved", by_thread=by_thread))
    assert table.loc["1", (2, 1) if by_thread else "THREAD 1.2.1"] == 350
    assert table.columns.names == (["rank", "thread"] if by_thread else [None])


def test_bins_are_indexed_by_their_lower_edges():
    Path("saved").write_text(
        "\t[-1,500.00..0.00)\t[0.00..1,500.00]\t\nTHREAD 1.10.2\t1.50\t2.00\t\n\nAvg/Max\t-nan\t1\t\n"
    )
    assert kymotrace.read_histogram("saved", by_thread=True).to_dict() == {(10, 2): {-1500.0: 1.5, 0.0: 2.0}}
    assert math.isnan(kymotrace.read_histogram("saved")["Avg/Max"].iloc[0])


@pytest.mark.parametrize(
    "text", ["Title;;\n;;\n;Idle;Running\nTHREAD 1.2.1;1;2\n", '"","Idle","Running"\n"THREAD 1.2.1","1","2"']
)
def test_a_histogram_as_a_spreadsheet_saves_it(text):
    Path("saved").write_text(text)
    assert kymotrace.read_histogram("saved", by_thread=True).to_dict() == {(2, 1): {"Idle": 1, "Running": 2}}


def test_a_renamed_thread_is_not_dropped_silently():
    Path("saved").write_text("\ta\nTHREAD 1.1.1\t1\nworker\t2\nTotal\t3\n")
    with pytest.warns(kymotrace.TraceWarning, match="line 3 is not named THREAD a.r.t; left out 1"):
        kymotrace.read_histogram("saved", by_thread=True)


@pytest.mark.parametrize(
    ("text", "named"), [("", "no line"), ("\ta\tb\n\nx\t1\n", "line 3 has 1 values"), ("\ta\nx\t1,5\n", "line 2")]
)
def test_a_bad_histogram_is_named(text, named):
    Path("saved").write_text(text)
    with pytest.raises(kymotrace.ReadError, match=named):
        kymotrace.read_histogram("saved")


def test_openmp(trace):
    report = json.loads(kymo("report", TRACE, "--openmp", "--json").stdout)
    regions, summary = kymotrace.openmp_regions(trace), kymotrace.openmp_summary(trace)
    assert (regions.to_dict("records"), summary.to_dict("records")) == (report["regions"], report["summary"])
    assert (list(regions.index), list(summary.index)) == ([(2, 0), (2, 1)], ["=smooth", "solve:leaf"])
    assert kymotrace.openmp_summary(trace, by_location=True).loc["12 (heat.c)", "Instances"] == 2
    with pytest.warns(kymotrace.TraceWarning, match="no OpenMP"):
        assert list(kymotrace.openmp_regions(write(["1:1:1:1:1:0:9:1"]))) == list(regions)


@pytest.mark.filterwarnings("error")
def test_chop_idealise_and_remove(trace):
    cut = kymotrace.chop(trace, start=100, end="0.5us", ranks=[1])
    assert cut == Path("--json $x.chop.prv").resolve()
    assert (kymotrace.header(cut)["ns_elapsed"], kymotrace.header(cut)["commsize"]) == (400, 1)
    assert kymotrace.idealise(trace, "-ideal.prv") == kymotrace.header("-ideal.prv")["ns_elapsed"] == 850
    assert kymotrace.idealise(trace, latency="1us") == 2850
    for path in cut, "-ideal.prv", trace:
        kymotrace.remove(path)
    assert [path for path in Path().iterdir() if path.is_file()] == []
    kymotrace.remove(trace, missing_ok=True)
    with pytest.raises(kymotrace.ReadError):
        kymotrace.remove(trace)


def test_headers_sizes_and_digests(trace):
    Path("b.prv.gz").write_bytes(gzip.compress(TRACE.read_bytes()))
    assert kymotrace.header("b.prv.gz") == {
        "captured": "01/02/2026 at 10:00",
        "ns_elapsed": 1000,
        "nodes": 1,
        "procs_per_node": [3],
        "num_appl": 1,
        "commsize": 2,
        "rank_threads": [(1, 1), (2, 1)],
    }
    alone = ROOT / "tests/samples/v1/clean"
    assert kymotrace.sort_by_size(["b.prv.gz", write([]), trace, alone]) == [alone, "run.prv", trace, "b.prv.gz"]
    assert kymotrace.md5(trace) == hashlib.md5(TRACE.read_bytes()).hexdigest()
    with pytest.raises(kymotrace.ReadError, match="run.prv"):
        kymotrace.header(write([], tasks="2(1:1)"))

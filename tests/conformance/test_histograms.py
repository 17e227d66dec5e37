"""Histograms are paramedir's, and OpenMP's regions are PyPOP's."""

import json
import math
from collections import Counter

import kymotrace
import pytest

from support.harness import ROOT, kymo

DATA = ROOT.parent / "shared/data/paraver"
EXPECTED = json.loads((DATA / "expected.json").read_text())
FREQUENCIES = ["--set=histlo=1000", "--set=histhi=3000", "--set=binwidth=500"]


@pytest.mark.parametrize("name", ["hybrid", "omp4"])
def test_openmp_regions(name):
    report = json.loads(kymo("report", DATA / f"{name}.prv.gz", "--openmp", "--json").stdout)
    # PyPOP cuts each thread's part of a mean to an integer.
    slack = max(EXPECTED[name]["header"]["threads_per_rank"])

    def near(column, value):
        if isinstance(value, str):
            return value
        is_mean = column == "Average Computation Time" or "Delay" in column
        return pytest.approx(value, rel=0, abs=slack if is_mean else 1e-7)

    for table in ("regions", "summary"):
        expected = [{key: near(key, value) for key, value in row.items()} for row in EXPECTED[name][f"openmp_{table}"]]
        assert report[table] == expected
        assert list(report[table][0]) == list(expected[0])


@pytest.mark.parametrize("expected", sorted(DATA.glob("histograms/*.txt")), ids=lambda path: path.stem)
def test_paramedir_s_files(expected):
    name, configuration = expected.stem.split(".")
    settings = FREQUENCIES if configuration == "clock_frequency" else []
    done = kymo("histogram", DATA / f"{name}.prv.gz", "--cfg", DATA / f"cfgs/{configuration}.cfg", *settings)
    assert done.stdout == expected.read_text()


def test_every_configuration_runs():
    for path in set(DATA.glob("cfgs/*.cfg")) - {DATA / "cfgs/dimemas_ideal.cfg"}:
        done = kymo("histogram", DATA / "hybrid.prv.gz", "--cfg", path, *FREQUENCIES, "--json")
        assert len(json.loads(done.stdout)["rows"]) == 4, path


@pytest.mark.parametrize("name", ["epoch_2proc", "hybrid", "ring_roi"])
def test_time_by_state_and_in_bursts_is_the_useful_time(name):
    for flags in ["--only", "running"], ["--bursts"]:
        useful = Counter()
        for row in json.loads(kymo("histogram", DATA / f"{name}.prv.gz", *flags, "--json").stdout)["rows"]:
            useful[row["thread_name"]] += row["time_ns"]
        assert list(useful.values()) == EXPECTED[name]["per_thread"]["useful_ns"]


@pytest.mark.filterwarnings("ignore::kymotrace.TraceWarning")
@pytest.mark.parametrize("names", [["epoch_1proc", "epoch_2proc"], ["hybrid"]], ids=["epoch", "hybrid"])
def test_python_has_pypop_s_tables(names):
    for metrics in EXPECTED[names[0]]["metrics"]:
        table = kymotrace.pop([DATA / f"{name}.prv.gz" for name in names], metrics=metrics)
        for name, row in zip(names, table.iloc[:, 4:].to_dict("records"), strict=True):
            expected = {
                key: math.nan if value is None else value for key, value in EXPECTED[name]["metrics"][metrics].items()
            }
            assert list(row) == list(expected)
            assert row == pytest.approx(expected, rel=0.03 if name == "hybrid" else 1e-9, nan_ok=True)


def test_python_reads_paramedir_s_files():
    table = kymotrace.read_histogram(DATA / "histograms/epoch_2proc.clock_frequency.txt", by_thread=True)
    assert (list(table.index), list(table)) == ([1000, 1500, 2000, 2500], [(1, 1), (2, 1)])
    assert table.loc[1500, (2, 1)] == 15055.48

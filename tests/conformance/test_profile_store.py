"""Inputs and stores with what TheBundle made of them."""

import json
import shutil

import pytest
from bundle.perf_report.storage import CProfileStorage, ProfileStorage

from store.profiles import add, compare, listed, rows_of, shown
from support.harness import ROOT

DATA = ROOT.parent / "shared/data/profile-store"
EXPECTED = json.loads((DATA / "expected.json").read_text())


def figures(rows):
    return [[value for key, value in row.items() if key != "exclusive_ns"] for row in rows]


@pytest.mark.parametrize("name", ["v1/fib.prof", "v2/fib.prof", "v1/zones.csv", "v2/zones.csv"])
def test_rows_are_thebundles(name):
    assert figures(rows_of(DATA / name)) == EXPECTED[name]["rows"]


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("variants/")])
def test_exports_that_thebundle_fails_on(name):
    rows = rows_of(DATA / name)
    for column in ("counts", "total_ns"):
        assert {row["name"]: row[column] for row in rows} == EXPECTED[name][column]


@pytest.mark.parametrize(
    ("name", "storage", "file", "slower"),
    [("cprofile.h5", CProfileStorage, "fib.prof", "fib (app.py)"), ("tracy.h5", ProfileStorage, "zones.csv", "solve")],
)
def test_a_store_is_read_compared_and_extended(name, storage, file, slower):
    shutil.copyfile(DATA / name, "store.h5")
    for (pair, expected), source in zip(EXPECTED[name].items(), ["v1", "v2"], strict=True):
        version, platform = pair.split("/")
        entry = shown("--version", version, "--platform", platform)
        assert entry["meta"] == expected["meta"]
        assert {one["name"]: figures(one["rows"]) for one in entry["profiles"]} == dict.fromkeys(
            expected["profiles"], EXPECTED[f"{source}/{file}"]["rows"]
        )
    first = compare("store.h5:1.0", "store.h5:release/2.0", "--fail-over", "5%", status=1)["regions"][0]
    assert (first["name"], first["fails"]) == (slower, True)
    add(DATA / "v1" / file, "--name", "again", version="release/2.0", platform="linux-x86_64")
    assert listed()["release/2.0", "linux-x86_64"] == ["again", file.split(".")[0]]
    totals = [one.total_calls for one in storage("store.h5").load_profiles("release/2.0", "linux-x86_64")]
    assert totals == [EXPECTED[f"v1/{file}"]["total_calls"]] * 2

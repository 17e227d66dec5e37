"""Files that DASF wrote, against what DASF's own reader finds in them."""

import json
from collections import Counter

import pytest

from support.harness import ROOT, dump, info, kymo, regions

DATA = ROOT.parent / "shared/data/dasf"
EXPECTED = json.loads((DATA / "expected.json").read_text())
each_file = pytest.mark.parametrize("name", [name for name in EXPECTED if name.endswith(".msgpack")])


@each_file
def test_counts_and_times(name):
    expected, facts, lines, profile = EXPECTED[name], info(DATA / name), dump(DATA / name), regions(DATA / name)
    assert facts["events"] == len(lines) == expected["records"]
    for key in ["processes", "threads", "complete"]:
        assert facts[key] == expected[key]
    assert Counter(line["name"] for line in lines if line["phase"] == "i") == expected["instants"]
    inclusive = {name: region["inclusive_ns"] for name, region in profile.items()}
    if "intended_inclusive_ns" in expected:
        # DASF wrote these ends as begins, and its reader takes them so.
        assert inclusive == expected["intended_inclusive_ns"]
        assert "phase B" in facts["warnings"][0]
    else:
        assert inclusive == expected["inclusive_ns"]
        assert {name: region["calls"] for name, region in profile.items()} == expected["calls"]
        assert Counter(line["phase"].upper() for line in lines) == expected["phases"]
        assert facts["begins_without_end"] == expected["open_begins"]


@each_file
def test_every_export_takes_it(name):
    for kind, output in [("hdf5", "x.h5"), ("prv", "x.prv"), ("csv", "x"), ("chrome", "x.json"), ("dasf", "x.msgpack")]:
        kymo("convert", DATA / name, "--to", kind, "-o", output)
    assert dump("x.msgpack") == dump(DATA / name)
    assert regions("x.json") == regions(DATA / name)

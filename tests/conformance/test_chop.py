"""`kymo chop` against the cut that PyPOP and paramedir made, and on other traces of Extrae's."""

import gzip
import json
from pathlib import Path

import pytest

from support.harness import ROOT, info, kymo
from support.paraver import labels

DATA = ROOT.parent / "shared/data/paraver"


def content(path):
    """The header's lines, the cutter's offsets, and every state, event and message."""
    header, *lines = gzip.decompress(Path(path).read_bytes()).decode().splitlines()
    rows = []
    for fields in (line.split(":") for line in lines if line[0] in "123"):
        pairs = zip(fields[6::2], fields[7::2], strict=True) if fields[0] == "2" else [fields[6:]]
        rows += [(*fields[:6], *pair) for pair in pairs]
    offsets = [line.split(":")[-3:] for line in lines if ":CUTTER:ORIGINAL:" in line]
    return header.split(")", 1)[1], [line for line in lines if line[0] == "c"], offsets, sorted(rows)


def test_the_region_of_interest_is_the_cutters():
    expected = json.loads((DATA / "expected.json").read_text())["ring_roi"]["roi"]
    kymo("chop", DATA / "ring_roi.prv.gz", "-o", "cut.prv.gz")
    ours = content("cut.prv.gz")
    assert ours == content(DATA / "ring_roi.chop.prv.gz")
    counts = [sum(row[0] == kind for row in ours[3]) for kind in "123"]
    assert counts == [expected[key] for key in ("state_rows", "event_rows", "messages")]
    assert info("cut.prv.gz")["duration_ns"] == expected["duration_ns"]
    assert labels("cut.pcf") == labels(DATA / "ring_roi.chop.pcf")
    assert Path("cut.row").read_text().split() == (DATA / "ring_roi.chop.row").read_text().split()


def test_without_marks_only_roi_takes_init_to_finalize():
    trace = DATA / "collectives.prv.gz"
    assert "no region of interest" in kymo("chop", trace, "-o", "cut.prv", status=1).stderr
    kymo("chop", trace, "--roi", "-o", "cut.prv")
    cut, whole = info("cut.prv"), info(trace)
    assert cut["duration_ns"] < whole["duration_ns"]
    assert cut["messages"] == whole["messages"]


@pytest.mark.parametrize("name", ["collectives", "ring_nonblocking", "hybrid", "epoch_4proc"])
def test_every_part_replays(name):
    trace = DATA / f"{name}.prv.gz"
    length = info(trace)["duration_ns"]
    for part, ranks in [(5, []), (7, ["--ranks", "1"]), (8, []), (9, ["--ranks", "0-1"])]:
        kymo("chop", trace, "--from", length * part // 10, "--to", length * (part + 1) // 10, *ranks, "-o", "cut.prv")
        (run,) = json.loads(kymo("pop", "cut.prv", "--json").stdout)["runs"]
        assert 0 < run["runtime_ns"] <= length // 10 + 1

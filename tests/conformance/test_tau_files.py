"""The readers that check kymo's profiles read TAU's own too, and find the same shape in both."""

import gzip
import json
from pathlib import Path

import pytest

from exports.readers import SUMS, cubex, export, reported
from support import tau
from support.harness import ROOT, kymo

DATA = ROOT.parent / "shared/data"
EXPECTED = json.loads((DATA / "tau/expected.json").read_text())


def assert_adds_up(thread):
    flat = {name: row for name, row in thread.timers.items() if "=>" not in name}
    assert next(iter(flat)) == tau.ROOT
    assert abs(sum(exclusive for _, _, exclusive, _ in flat.values()) - flat[tau.ROOT][3]) <= 1
    assert sum(calls - children for calls, children, _, _ in flat.values()) == 1


def test_files_for_each_thread():
    theirs = tau.files(DATA / "tau/cpi-mpi")
    for (node, _), thread in theirs.items():
        flat = {name: row for name, row in thread.timers.items() if "=>" not in name}
        assert flat == EXPECTED["cpi-mpi"]["files"][f"profile.{node}.0.0"]["flat"]
    kymo("convert", ROOT / "tests/samples/v1/mpi", "--to", "tau", "-o", "out")
    ours = tau.files("out")
    assert set(ours[0, 0].metadata) >= {"Metric Name", "Hostname", "Command Line", "Starting Timestamp", "pid"}
    for thread in [*theirs.values(), *ours.values()]:
        assert_adds_up(thread)


def test_the_merged_file():
    theirs = tau.merged(gzip.decompress((DATA / "tau/merged/tauprofile.xml.gz").read_bytes()))
    assert theirs[1, 0].timers[tau.ROOT] == [1, 243, 1519, 17050695]
    kymo("convert", ROOT / "tests/samples/v1/mpi", "--to", "merged", "-o", "out.xml")
    for thread in tau.merged(Path("out.xml").read_bytes()).values():
        assert_adds_up(thread)


def test_the_reader_of_cube_files_takes_the_example():
    assert sum(sum(calls) for calls, _ in cubex(DATA / "tau/minimal.cubex").values()) > 0


@pytest.mark.parametrize("kind", ["perfetto", "otf2", "parquet", "sqlite", "cubex"])
@pytest.mark.parametrize("name", ["hybrid", "collectives", "ring_nonblocking"])
def test_exports_of_extrae_traces(name, kind):
    trace = DATA / f"paraver/{name}.prv.gz"
    assert SUMS[kind](export(trace, kind)) == reported(trace)

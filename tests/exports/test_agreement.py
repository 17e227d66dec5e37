"""Every export has the calls and times of the report."""

from pathlib import Path

import pytest

from exports.readers import SUMS, export, reported
from support.harness import ROOT, kymo, regions

each_format = pytest.mark.parametrize("kind", SUMS)
BINARY = ["perfetto", "otf2", "parquet", "sqlite", "cubex"]


@each_format
def test_a_hybrid_run(hybrid, kind):
    expected = reported(hybrid)
    assert regions(hybrid)["work"]["calls"] == 3 * 3 * 2 * 3 and regions(hybrid)["MPI_Test"]["calls"] > 1
    assert SUMS[kind](export(hybrid, kind)) == expected


def test_a_hybrid_run_read_back_from_paraver(hybrid):
    """The fork and join of a parallel region has Extrae's name there."""
    found, expected = regions(export(hybrid, "prv", "out.prv")), reported(hybrid)
    [fork] = expected.keys() - found.keys()
    found[fork] = found.pop("Parallel (OMP): REGION (open)")
    assert {name: [row["calls"], row["inclusive_ns"], row["exclusive_ns"]] for name, row in found.items()} == expected


@pytest.mark.parametrize("kind", BINARY)
def test_a_paraver_trace_as_input(hybrid, kind):
    trace = export(hybrid, "prv", "in.prv")
    assert SUMS[kind](export(trace, kind)) == reported(trace)


@pytest.mark.parametrize("kind", BINARY)
def test_a_killed_run(script, kind):
    script("begin main loop 3 end other begin last kill", status=None)
    assert SUMS[kind](export("trace", kind)) == reported("trace")


@pytest.mark.parametrize("kind", BINARY)
def test_a_trace_without_events(kind):
    Path("empty.json").write_text('{"traceEvents": []}')
    assert SUMS[kind](export("empty.json", kind)) == {}


@pytest.mark.parametrize("kind", BINARY)
def test_names_stay_text(script, kind):
    names = ["<a>&amp;\"'", "'); DROP TABLE timer; --", "größe %s %n", "long" * 200]
    script([word for name in names for word in ("begin", name, "end", name)])
    assert set(SUMS[kind](export("trace", kind))) == set(names)


@pytest.mark.parametrize("kind", ["sqlite", "cubex"])
def test_a_run_that_kept_only_a_profile(kind):
    trace = ROOT / "tests/samples/v1/profile"
    assert SUMS[kind](export(trace, kind)) == reported(trace)


@pytest.mark.parametrize(
    ("setting", "kind"), [("KYMO_TRACE", "otf2"), ("KYMO_PROFILE", "sqlite"), ("KYMO_PROFILE", "cubex")]
)
def test_the_measurement_names_the_format(script, setting, kind):
    script("loop 2", env={setting: kind})
    kymo("convert", "trace", "-o", "out")
    assert SUMS[kind](Path("out")) == reported("trace")

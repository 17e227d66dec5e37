from pathlib import Path

import h5py
import pytest
from pyarrow import parquet

from exports.readers import export, hdf5_table
from support.harness import ROOT, kymo

SAMPLES = ROOT / "tests/samples/v1"


def assert_like_hdf5(trace):
    directory, single = export(trace, "parquet"), export(trace, "hdf5", "out.h5")
    with h5py.File(single) as file:
        assert sorted(file) == sorted(path.name for path in directory.iterdir())
    for table in directory.iterdir():
        found, expected = parquet.read_table(table).to_pandas(), hdf5_table(single, table.name)
        if "row" in found and "row" not in expected:
            assert found.pop("row").tolist() == list(range(len(expected)))
        assert list(found) == list(expected)
        rows = [list(map(str, frame.itertuples(index=False, name=None))) for frame in (found, expected)]
        assert sorted(rows[0]) == sorted(rows[1]) if table.name in ("comm", "sample") else rows[0] == rows[1]


@pytest.mark.parametrize("sample", ["arguments", "inside", "killed"])
def test_the_tables_are_those_of_hdf5(sample):
    assert_like_hdf5(SAMPLES / sample)


@pytest.mark.parametrize("through_paraver", [False, True])
def test_each_process_has_files_of_its_own(hybrid, through_paraver):
    assert_like_hdf5(export(hybrid, "prv", "in.prv") if through_paraver else hybrid)
    for table, column in [("region", "task"), ("state", "task"), ("event", "task"), ("comm", "send_task")]:
        tasks = [set(parquet.read_table(part)[column].to_pylist()) for part in sorted(Path("out", table).iterdir())]
        assert tasks == [{1}, {2}, {3}]
    assert parquet.read_metadata("out/thread/all.parquet").metadata[b"commsize"] == b"3"


def test_a_long_table_has_several_row_groups(script):
    script("loop 200000")
    [part] = (export("trace", "parquet") / "region").iterdir()
    table = parquet.read_table(part).to_pandas()
    assert parquet.read_metadata(part).num_row_groups > 1
    assert table.depth.tolist() == [1, 0] * 200000 and table.endtime.is_monotonic_increasing


def test_the_files_of_a_larger_run_are_not_mixed_in(hybrid):
    before = {path: path.read_bytes() for path in export(hybrid, "parquet").rglob("*.parquet")}
    assert "of another run" in kymo("convert", SAMPLES / "clean", "--to", "parquet", "-o", "out", status=1).stderr
    assert {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()} == before

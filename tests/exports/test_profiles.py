"""TAU's SQLite database and Cube's profile."""

import json
from pathlib import Path

import pytest
from pycubexr import CubexParser

from exports.readers import cubex, export, query
from support import tau
from support.harness import kymo

PATHS = """WITH RECURSIVE chain(id, path) AS (
        SELECT id, name FROM timer WHERE parent IS NULL
        UNION ALL SELECT timer.id, path || ' => ' || name FROM timer JOIN chain ON parent = chain.id)
    SELECT node_rank, thread_rank, path, value FROM timer_value JOIN chain ON chain.id = timer
    JOIN thread ON thread.id = thread JOIN metric ON metric.id = metric WHERE metric.name = 'Number of Calls'"""


def test_the_database_has_the_call_paths_and_messages_of_the_text_files(hybrid):
    threads, database = tau.files(export(hybrid, "tau", "text")), export(hybrid, "sqlite")
    expected = [(*place, name, row[0]) for place, thread in threads.items() for name, row in thread.timers.items()]
    assert sorted(query(database, PATHS)) == sorted(expected)
    sizes = query(database, "SELECT sample_count, maximum_value, minimum_value FROM counter_value ORDER BY thread")
    assert sizes == [(3, 8, 8), (3, 8, 8), (5, 20, 8)]
    assert query(database, "PRAGMA integrity_check") == [("ok",)] and query(database, "PRAGMA foreign_key_check") == []


def test_each_run_is_one_trial(script):
    Path("out").mkdir()
    for rounds in (1, 2):
        script(f"loop {rounds}", trace=f"trace{rounds}")
    for trace in ("trace1", "trace2", "trace1"):
        export(trace, "sqlite")
    assert len(query("out/tauprofile.db", "SELECT * FROM trial")) == 2
    assert sorted(calls for *_, path, calls in query("out/tauprofile.db", PATHS) if path == "outer") == [1, 2]


def test_a_database_that_does_not_fit_is_left_alone(script):
    script("loop 1")
    query("other.db", "CREATE TABLE metadata (other)")
    before = Path("other.db").read_bytes()
    assert kymo("convert", "trace", "--to", "sqlite", "-o", "other.db", status=1).stderr.startswith("kymo: other.db: ")
    assert Path("other.db").read_bytes() == before


def test_cube_has_the_call_paths_of_the_report_for_each_thread(hybrid):
    found = cubex(export(hybrid, "cubex"))
    rows = json.loads(kymo("report", hybrid, "--json").stdout)["call_paths"]
    assert {path: (sum(calls), sum(seconds) * 1e9) for path, (calls, seconds) in found.items()} == {
        tuple(row["path"]): pytest.approx((row["calls"], row["exclusive_ns"])) for row in rows
    }
    assert found["step",][0] == [3, 0] * 3 and found["MPI_Send",][0] == [0, 0, 0, 0, 2, 0]
    with CubexParser("out") as file:
        assert [location.rank for location in file.get_locations()] == ["0", "1"] * 3

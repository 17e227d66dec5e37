"""Real runs on one machine, whose databases are rewritten as if each rank's node had a wrong clock."""

import csv
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.database import databases, frame
from support.harness import KYMO, build, info, kymo, mpirun, run

RANKS = 3
MICROSECOND, SECOND, HOUR = 10**3, 10**9, 3600 * 10**9
# What converting ticks adds to the error, now that the nodes no longer pool their readings.
READING_ERROR = 20 * MICROSECOND


@dataclass(frozen=True)
class Skew:
    offset: int = 0
    drift_ppm: int = 0


SKEWS = {
    "microseconds": [Skew(), Skew(300 * MICROSECOND), Skew(-40 * MICROSECOND)],
    "hours": [Skew(HOUR), Skew(-5 * HOUR), Skew(7 * SECOND)],
    "drifts": [Skew(), Skew(2 * SECOND, 30_000), Skew(-HOUR, -500)],
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Gives the trace of a kind of traffic in skewed.c, which is recorded once."""
    folder = tmp_path_factory.mktemp("clocks")
    program = build(Path(__file__).with_name("skewed.c"), compiler="mpicc.openmpi", output=folder / "skewed")

    def trace(kind):
        path = folder / kind
        if not path.exists():
            run(*mpirun(RANKS), KYMO, "run", "-o", path, "--", program, kind)
        return path

    return trace


def skew(source, skews, nodes=range(RANKS)):
    """Writes `trace`, in which rank r is on `nodes[r]`, and node n has the clock `skews[n]`."""
    shutil.rmtree("trace", ignore_errors=True)
    Path("trace").mkdir()
    ranks = [database for database in databases(source) if database.rank is not None]
    start = min(database.header["origin"]["monotonic_ns"] for database in ranks)
    for database in ranks:
        node = nodes[database.rank]

        def changed(value, clock=skews[node]):
            if not isinstance(value, dict):
                return value
            if "monotonic_ns" not in value:
                return {key: changed(inner) for key, inner in value.items()}
            gained = (value["monotonic_ns"] - start) * clock.drift_ppm // 10**6
            monotonic_ns, wall_ns = value["monotonic_ns"] + gained, value["wall_ns"] + gained + clock.offset
            return value | {"monotonic_ns": monotonic_ns, "wall_ns": wall_ns}

        elsewhere = {
            "host": f"node{node}",
            "clock_domain": f"boot{node} 0",
            "owner": database.header["owner"] | {"boot_id": f"boot{node}"},
        }
        bodies = [(one.kind, changed(one.body) | (elsewhere if one.kind == "kymo" else {})) for one in database.records]
        Path("trace", database.path.name).write_bytes(b"".join(frame(*body) for body in bodies))


def tables(trace):
    """The rows of `comm`, and for each region's name and task the times of its calls."""
    shutil.rmtree("tables", ignore_errors=True)
    kymo("convert", trace, "--to", "csv", "-o", "tables")
    rows = {}
    for name in ["comm", "region", "names"]:
        with open(f"tables/{name}.csv", newline="") as table:
            rows[name] = list(csv.DictReader(table))
    calls = defaultdict(list)
    for row in rows["region"]:
        calls[rows["names"][int(row["name"])]["name"], int(row["task"])].append((int(row["time"]), int(row["endtime"])))
    return [{column: int(value) for column, value in row.items()} for row in rows["comm"]], calls


def spread(calls, truth, names):
    """By how much the errors of these calls' starts differ."""
    keys = [key for key in truth if key[0] in names]
    errors = [found[0] - true[0] for key in keys for found, true in zip(calls[key], truth[key], strict=True)]
    return max(errors) - min(errors)


def assert_in_order(messages, count):
    assert len(messages) == count
    assert all(0 <= row["logical_send"] <= row["physical_recv"] for row in messages)


@pytest.mark.parametrize("skews", SKEWS)
def test_no_message_arrives_before_it_is_sent(recorded, skews):
    true_messages, truth = tables(recorded("exchange"))
    skew(recorded("exchange"), SKEWS[skews])
    messages, calls = tables("trace")
    assert_in_order(messages, len(true_messages))
    # No method can do better than the time that messages take, which on a busy machine is long.
    slowest = max(row["physical_recv"] - row["logical_send"] for row in true_messages)
    assert spread(calls, truth, ["MPI_Send"]) <= 2 * slowest + READING_ERROR

    summary = info()
    alignment = summary["alignment"]
    assert (alignment["violations"], summary["unmatched_messages"]) == (0, 0)
    assert 0 <= alignment["error_ns"] <= 4 * slowest + READING_ERROR
    assert summary["duration_ns"] < 2 * info(recorded("exchange"))["duration_ns"]
    assert [node["host"] for node in alignment["nodes"]] == ["node0", "node1", "node2"]
    for node, clock in zip(alignment["nodes"], SKEWS[skews], strict=True):
        drifted = abs(clock.drift_ppm) * summary["duration_ns"] // 10**6
        missed = node["offset_ns"] + clock.offset - SKEWS[skews][0].offset
        # The offset is that of the node's start, which is long before its first message.
        assert abs(missed) <= 50 * slowest + drifted + READING_ERROR


@pytest.mark.parametrize("skews", SKEWS)
def test_nobody_leaves_a_collective_before_all_have_entered(recorded, skews):
    skew(recorded("meet"), SKEWS[skews])
    _, calls = tables("trace")
    for name in ["MPI_Barrier", "MPI_Allreduce"]:
        meetings = list(zip(*(calls[name, task] for task in range(1, RANKS + 1)), strict=True))
        assert len(meetings) == 30
        assert all(max(call[0] for call in meeting) <= min(call[1] for call in meeting) for meeting in meetings)


@pytest.mark.parametrize("kind", ["run_ahead", "meet_unseen", "exchange"])
def test_clocks_that_agree_are_left_alone(recorded, kind):
    skew(recorded(kind), [Skew()] * RANKS)
    nodes = info()["alignment"]["nodes"]
    assert len(nodes) == RANKS
    assert all(abs(node["offset_ns"]) < READING_ERROR for node in nodes)


def test_one_way_traffic_is_put_in_order_but_leaves_the_error_open(recorded):
    skew(recorded("pass_on"), [Skew(), Skew(-HOUR, 900), Skew(-2 * HOUR)])
    assert_in_order(tables("trace")[0], 120)
    assert info()["alignment"]["error_ns"] is None


def test_nodes_that_never_talk_keep_their_wall_clocks(recorded):
    skew(recorded("keep_quiet"), SKEWS["hours"])
    alignment = info()["alignment"]
    assert [node["offset_ns"] for node in alignment["nodes"]] == [0] * RANKS
    assert (alignment["error_ns"], alignment["violations"]) == (None, 0)


def test_the_processes_of_a_node_move_together(recorded):
    _, truth = tables(recorded("exchange"))
    skew(recorded("exchange"), [Skew(), Skew(-HOUR, 700)], nodes=[0, 1, 1])
    _, calls = tables("trace")

    def order(calls):
        return [task for _, task in sorted((call[0], task) for task in [2, 3] for call in calls["MPI_Send", task])]

    assert order(calls) == order(truth)
    assert len(info()["alignment"]["nodes"]) == 2


def test_the_callers_own_times_follow(recorded):
    # The rewriting leaves alone what `kymo_now` gave, so there is no drift here.
    skew(recorded("exchange"), SKEWS["hours"])
    _, calls = tables("trace")
    _, truth = tables(recorded("exchange"))
    for task in range(1, RANKS + 1):
        [outer], [own] = calls["outer", task], calls["own times", task]
        [true_outer], [true_own] = truth["outer", task], truth["own times", task]
        for end in [0, 1]:
            assert abs((own[end] - outer[end]) - (true_own[end] - true_outer[end])) < READING_ERROR


def test_durations_shrink_with_a_clock_that_ran_fast(recorded):
    skew(recorded("exchange"), [Skew(), Skew(HOUR, 30_000)], nodes=[0, 1, 1])
    _, calls = tables("trace")
    _, truth = tables(recorded("exchange"))
    ratios = {}
    for name in ["outer", "own times"]:
        [(start, end)], [(true_start, true_end)] = calls[name, 2], truth[name, 2]
        ratios[name] = (end - start) / (true_end - true_start)
    # `outer` was stretched and then corrected; the caller's own duration was only corrected.
    assert ratios["own times"] == pytest.approx(ratios["outer"] / 1.03, rel=2e-3)


def test_one_node_needs_no_alignment(recorded):
    assert info(recorded("exchange")).get("alignment") is None

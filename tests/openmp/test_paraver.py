"""OpenMP in Paraver's terms, as PyPOP reads it. Sleeps only ever take longer, so times are checked from below."""

import csv
import json
from collections import Counter, defaultdict

import pytest

from openmp.programs import PASSIVE, both_compilers, compiled, place, trace
from support.harness import KYMO, ROOT, dump, kymo, mpirun, run
from support.paraver import Paraver, labels

RUNNING, SYNCHRONIZATION, FORK_JOIN = 1, 5, 7
REGION, FUNCTION = 60000001, 60000018
ROUNDS, UNIT_NS = 3, 20_000_000

REGIONS = """
import sys
from pypop.prv import PRV
print(PRV(sys.argv[1], ignore_cache=True).profile_openmp_regions(no_progress=True).to_json(orient="records"))
"""


def converted():
    kymo("convert", "trace", "--to", "prv", "-o", "out.prv")
    return Paraver("out.prv")


def spans(prv, wanted):
    """By task and thread, the times from each value of an event type to its 0."""
    found, begins = defaultdict(list), defaultdict(list)
    for task, thread, _, time, kind, value in prv.events():
        if kind == wanted and value:
            begins[task, thread].append(time)
        elif kind == wanted:
            found[task, thread].append((begins[task, thread].pop(), time))
    assert not any(begins.values())
    return found


def states(prv, task, thread, *wanted):
    own = [state for state in prv.states if (state.task, state.thread) == (task, thread)]
    return [(state.time, state.endtime) for state in own if not wanted or state.state in wanted]


@both_compilers
def test_constructs_have_extraes_numbers(compiler):
    trace(compiled("constructs.c", compiler))
    prv = converted()
    counts = Counter((kind, value) for *_, kind, value in prv.events())
    expected = {
        (REGION, 3): 12,
        (60000002, 4): 12,
        (60000002, 5): 12,
        (60000002, 6): 4,
        (60000005, 1): 72,
        (60000006, 3): 84,
        (60000006, 6): 84,
        (60000006, 5): 36,
        (60000006, 0): 84,
        (60000022, 1): 24,
    }
    assert expected.items() <= counts.items()
    assert set(spans(prv, REGION)) == {(1, 1)}
    assert [len(own) for own in spans(prv, FUNCTION).values()] == [12] * 3
    assert sum(map(len, spans(prv, 60000023).values())) == sum(map(len, spans(prv, 60000024).values())) == 36
    assert {state.state for state in prv.states if state.thread > 1} <= {RUNNING, SYNCHRONIZATION, FORK_JOIN}
    values = labels("out.pcf")[2]
    assert all(pair in values for pair in counts if 60000000 < pair[0] < 70000000)


def test_only_the_outermost_region_is_marked_and_a_programs_own_thread_is_never_idle():
    trace(compiled("nested.c", "gcc"))
    prv = converted()
    regions = spans(prv, REGION)
    assert len(regions[1, 1]) == 4
    from_the_start = {state.thread for state in prv.states if state.time == 0}
    assert len(from_the_start) == 2
    assert all((1, thread) in regions for thread in from_the_start)


@both_compilers
def test_a_hybrid_trace_in_pypop(compiler):
    flags = run("mpicc.openmpi", "--showme").stdout.split()[1:]
    program = compiled("imbalance.c", compiler, "-DHYBRID", *flags)
    run(*mpirun(2), "--bind-to", "none", KYMO, "run", "-o", "trace", "--", program, env=PASSIVE)
    prv = converted()
    assert prv.threads == [2, 2]
    regions, functions = spans(prv, REGION), spans(prv, FUNCTION)
    table = json.loads(run(ROOT / "target/venv-pypop/bin/python", "-c", REGIONS, "out.prv").stdout)
    assert [row["Rank"] for row in table] == [1] * ROUNDS + [2] * ROUNDS
    where = place("imbalance.c", "uneven")
    for task in (1, 2):
        assert states(prv, task, 2) == states(prv, task, 2, RUNNING) == functions[task, 2]
        rows = [row for row in table if row["Rank"] == task]
        for row, region, *work in zip(rows, regions[task, 1], functions[task, 1], functions[task, 2], strict=True):
            short, long = (end - start for start, end in work)
            assert short >= UNIT_NS
            assert long >= 3 * UNIT_NS
            assert (work[0][1], region[1]) in states(prv, task, 1, FORK_JOIN)
            assert (row["Region Start"], row["Region End"]) == region
            assert row["Region Total Computation"] == short + long
            assert row["Maximum Computation Time"] == max(short, long)
            assert row["Region Function Fingerprint"] == f"omp parallel main {where}"
            assert row["Region Location Fingerprint"] == f"{where[:-1].split(':')[1]} (imbalance.c, imbalance)"


@both_compilers
def test_waiting_for_the_slowest_thread_is_not_useful(compiler):
    trace(compiled("imbalance.c", compiler))
    times = defaultdict(list)
    for event in dump():
        times[event["name"].split()[1], event["thread"]].append(event["time_ns"])
    lengths = {key: [end - start for start, end in zip(own[::2], own[1::2], strict=True)] for key, own in times.items()}
    whole, short, long = (lengths[key] for key in sorted(lengths))
    assert min(short) >= UNIT_NS
    assert min(long) >= 3 * UNIT_NS

    [found] = json.loads(kymo("pop", "trace", "--json").stdout)["runs"]
    serial = found["runtime_ns"] - sum(whole)
    useful = [thread["useful_ns"] for thread in found["per_thread"]]
    assert useful == [serial + sum(short), sum(long)]
    assert found["parallel_efficiency"] == pytest.approx(sum(useful) / 2 / found["runtime_ns"])
    in_regions = (sum(short) + sum(long)) / 2
    assert found["openmp_region_efficiency"] == pytest.approx((in_regions + serial) / found["runtime_ns"])

    rows = csv.DictReader(kymo("report", "trace", "--openmp", "--csv").stdout.splitlines())
    balances = [1 - abs(one - other) / 2 / length for length, one, other in zip(whole, short, long, strict=True)]
    assert [float(row["Load Balance"]) for row in rows] == pytest.approx(balances)

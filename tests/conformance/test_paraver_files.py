"""Traces that Extrae wrote give the answers of PyPOP, paramedir and Dimemas."""

import gzip
import json

import h5py
import pytest

from support.harness import ROOT, info, kymo

DATA = ROOT.parent / "shared/data/paraver"
EXPECTED = json.loads((DATA / "expected.json").read_text())
EPOCH = [name for name in EXPECTED if name.startswith("epoch")]
KEYS = {
    "Global Efficiency": "global_efficiency",
    "Parallel Efficiency": "parallel_efficiency",
    "Hybrid Parallel Efficiency": "parallel_efficiency",
    "Process Level Efficiency": "process_efficiency",
    "MPI Parallel Efficiency": "process_efficiency",
    "MPI Load Balance": "load_balance",
    "MPI Load balance": "load_balance",
    "MPI Communication Efficiency": "communication_efficiency",
    "MPI Transfer Efficiency": "transfer_efficiency",
    "MPI Serialisation Efficiency": "serialisation_efficiency",
    "Thread Level Efficiency": "thread_efficiency",
    "OpenMP Parallel Efficiency": "thread_efficiency",
    "OpenMP Region Efficiency": "openmp_region_efficiency",
    "Serial Region Efficiency": "serial_region_efficiency",
    "OpenMP Communication Efficiency": "openmp_communication_efficiency",
    "OpenMP Load Balance": "openmp_load_balance",
    "Hybrid Communication Efficiency": "hybrid_communication_efficiency",
    "Hybrid Load Balance": "hybrid_load_balance",
    "Computation Scaling": "computation_scaling",
    "Computational Scaling": "computation_scaling",
    "Instruction Scaling": "instruction_scaling",
    "IPC Scaling": "ipc_scaling",
    "Frequency Scaling": "frequency_scaling",
    "Speedup": "speedup",
    "Runtime": "runtime_ns",
}


def trace(name):
    return DATA / f"{name}.prv.gz"


def having(key):
    return pytest.mark.parametrize("name", [name for name, values in EXPECTED.items() if key in values])


def pop(*arguments):
    return json.loads(kymo("pop", *arguments, "--json").stdout)["runs"]


def assert_figures(run, expected):
    for key, values in expected.get("per_thread", {}).items():
        assert [thread[key] for thread in run["per_thread"]] == values, key
    for key, value in expected.get("pop", {}).items():
        assert run[key] == (value if key.endswith("_ns") else pytest.approx(value, abs=1e-9)), key


@having("state_rows")
def test_the_tables_are_the_file_s_own(name):
    expected = EXPECTED[name]
    kymo("convert", trace(name), "--to", "hdf5", "-o", "out.h5")
    with h5py.File("out.h5") as file:
        for table in ("state", "event"):
            rows = file[table][:]
            assert len(rows) == expected[f"{table}_rows"]
            for column, total in expected[f"{table}_sums"].items():
                values = rows[column].astype("uint64").tolist()
                # PyPOP takes a file's values through floats once one of them is past 2^63.
                rounded = [int(float(value)) for value in values] if max(values) >> 63 else values
                assert sum(rounded) == int(total), (table, column)
        assert (len(file["comm"]), file["comm"]["size"].sum()) == (expected["messages"], expected["message_bytes"])
        header = dict(expected["header"])
        assert file.attrs["rank_threads"][:, 0].tolist() == header.pop("threads_per_rank")
        assert file.attrs["procs_per_node"].tolist() == header.pop("procs_per_node")
        del header["communicators"]
        assert {key: file.attrs[key] for key in header} == header
    summary = info(trace(name))
    assert (summary["complete"], summary["warnings"], summary["unmatched_messages"]) == (True, [], 0)
    assert (summary["events"], summary["messages"]) == (expected["event_rows"], expected["messages"])


@pytest.mark.parametrize("name", ["collectives", "hybrid", "epoch_2proc", "ring_roi.chop"])
def test_a_copy_has_the_same_lines(name):
    kymo("convert", trace(name), "--to", "prv", "-o", "copy.prv")
    with gzip.open(trace(name), "rt") as original, open("copy.prv") as copy:
        assert sorted(copy) == sorted(original)


@having("per_thread")
def test_the_threads_times_and_the_efficiencies(name):
    (run,) = pop(trace(name))
    assert_figures(run, EXPECTED[name])


@having("replay")
def test_replays_on_finite_networks(name):
    for network in EXPECTED[name]["replay"]:
        flags = [f"--latency={network['latency_ns']}", f"--bandwidth={network['bandwidth_mib_s']}"]
        replayed = kymo("idealise", trace(name), *flags, "--links", network["links"], "--json")
        assert json.loads(replayed.stdout)["runtime_ns"] == network["runtime_ns"], network


@pytest.mark.parametrize("name", ["epoch_2proc", "collectives", "ring_nonblocking"])
def test_an_idealised_trace_keeps_the_useful_time_and_transfers_perfectly(name):
    template = ["--config", DATA / "cfgs/dimemas_ideal.cfg", f"--set=COLLECTIVES_PATH={DATA}/cfgs/ideal.collectives"]
    kymo("idealise", trace(name), *template, "-o", "ideal.prv")
    summary, expected = info("ideal.prv"), EXPECTED[name]
    assert summary["duration_ns"] == expected["pop"]["ideal_runtime_ns"]
    assert (summary["events"], summary["messages"]) == (expected["event_rows"], expected["messages"])
    assert pop("ideal.prv")[0]["transfer_efficiency"] == pytest.approx(1, abs=1e-3)


def test_the_region_of_interest():
    expected = EXPECTED["ring_roi"]["roi"]
    (run,) = pop(trace("ring_roi"), "--roi")
    assert run["roi"] == {key: expected[key] for key in ("begin_ns", "end_ns")}
    assert_figures(run, expected)


def test_disabled_time_is_in_a_replay_but_in_neither_runtime_of_the_metrics():
    expected = EXPECTED["ring_roi"]["uncut"]
    replayed = json.loads(kymo("idealise", trace("ring_roi"), "--json").stdout)
    assert replayed["runtime_ns"] == expected["ideal_runtime_with_disabled_time_ns"]
    (run,) = pop(trace("ring_roi"))
    assert run["runtime_ns"] == expected["runtime_ns"]
    assert 0.9 < run["transfer_efficiency"] <= 1


@pytest.mark.parametrize("names", [EPOCH, ["hybrid"], ["omp4"]], ids=["epoch", "hybrid", "omp4"])
def test_pypop_s_tables(names):
    runs = {flag: pop(*map(trace, reversed(names)), *flag) for flag in [(), ("--additive",)]}
    for place, name in enumerate(names):
        expected = EXPECTED[name]
        for table, values in expected["metrics"].items():
            run = runs[() if "Multiplicative" in table or "Judit" in table else ("--additive",)][place]
            for label, value in values.items():
                # Dimemas also replays OpenMP.
                is_rough = name == "hybrid" and ("Transfer" in label or "Serialisation" in label)
                near = value and pytest.approx(value, rel=0.03 if is_rough else 1e-9)
                assert run[KEYS[label]] == near, (name, table, label)
        if "ideal_runtime_ns" in expected:
            ideal = expected.get("ideal_runtime_master_threads_ns", expected["ideal_runtime_ns"])
            assert (run["runtime_ns"], run["ideal_runtime_ns"]) == (expected["runtime_ns"], ideal)

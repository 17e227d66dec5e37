"""Real programs with planted faults. A fault's cost is worked out from how long its sleeps really took."""

import os
import re
from pathlib import Path

import pytest

from diagnosis.helpers import path
from support.harness import KYMO, build, kymo, mpirun, record, report, run

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def faults(tmp_path_factory):
    output = tmp_path_factory.mktemp("faults") / "faults"
    return build(HERE / "faults.c", "-fopenmp", compiler="mpicc.openmpi", output=output)


def plant(program, ranks, *fault):
    command = [*mpirun(ranks), "--bind-to", "none", KYMO, "run", "-o", "trace", "--sample=no", "--", program, *fault]
    run(*command, env={"OMP_WAIT_POLICY": "passive", "OMPI_MCA_mpi_yield_when_idle": 1})
    found = report()
    assert len(found["findings"]) <= 5
    return found


def region(found, name):
    return next(row for row in found["regions"] if row["name"] == name)


def assert_first(found, kind, rank, name, cost):
    first = found["findings"][0]
    assert (first["kind"], first["rank"], first["region"]) == (kind, rank, name)
    assert first["lost_ns"] == pytest.approx(cost, rel=0.1)
    return first["text"]


def test_one_slow_rank(faults):
    found = plant(faults, 3, "slow")
    spread = region(found, "assemble")["over_ranks"]["exclusive"]
    text = assert_first(found, "collective", 2, "assemble", 3 * (spread["max_ns"] - spread["mean_ns"]))
    assert re.fullmatch(
        r"Ranks wait \d+% of the run in MPI_Allreduce for rank 2, which spends \d\.\d times the mean in assemble\.",
        text,
    )
    assert path(found)["assemble"] == pytest.approx(spread["max_ns"], rel=0.01)
    assert kymo("report", "trace").stdout.startswith(f"1. {text}\n")


@pytest.mark.parametrize("way", ["waited", "probed", "polled"])
def test_a_chain_of_late_senders(faults, way):
    found = plant(faults, 4, "chain", way)
    text = assert_first(found, "late_sender", 0, "prepare", 3 * region(found, "prepare")["inclusive_ns"])
    assert "for rank 0, which alone works in prepare" in text


def test_a_late_receiver(faults):
    found = plant(faults, 2, "unready")
    assert "in MPI_Send" in assert_first(found, "late_receiver", 1, "unpack", region(found, "unpack")["inclusive_ns"])


def test_a_serial_section_of_mpi(faults):
    found = plant(faults, 3, "serial")
    assert "in MPI_Bcast" in assert_first(found, "collective", 0, "read", 2 * region(found, "read")["inclusive_ns"])


def test_a_serial_section_of_openmp(faults):
    found = plant(faults, 1, "lonely")
    assert_first(found, "openmp_serial", 0, "checkpoint", 2 * region(found, "checkpoint")["inclusive_ns"])


@pytest.mark.parametrize("runtime", ["", "libomp.so.5"])
def test_an_uneven_loop(faults, runtime, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", runtime)
    found = plant(faults, 1, "uneven")
    assert_first(found, "openmp_barrier", 0, "row", 3 * path(found)["row"] - region(found, "row")["inclusive_ns"])
    assert path(found)["row"] >= 3 * 450e6


def test_a_balanced_program_has_no_finding(faults):
    found = plant(faults, 2, "balanced")
    assert found["findings"] == [] and found["verdict"]["trusted"]
    assert kymo("report", "trace").stdout.startswith("The trace can be trusted")
    assert [(place["rank"], place["thread"]) for place in found["placement"]] == [(0, 0), (0, 1), (1, 0), (1, 1)]


def test_threads_on_one_core():
    core = min(os.sched_getaffinity(0))
    record("taskset", "-c", core, build(HERE / "spins.c"))
    found = report()
    [finding] = found["findings"]
    assert finding["kind"] == "shared_core" and f"2 threads of process 0 share core {core} on " in finding["text"]
    assert finding["lost_ns"] == pytest.approx(region(found, "spin")["inclusive_ns"] - 600e6, rel=0.3)
    assert [(place["node"], place["cores"], place["shared"]) for place in found["placement"]] == [
        (os.uname().nodename, str(core), True)
    ] * 2
    kymo("chop", "trace", "--from", "1ms", "-o", "cut")
    assert report("cut")["placement"] == found["placement"]

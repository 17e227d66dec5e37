"""A job of 4,096 ranks on 64 nodes is read with few descriptors and little memory."""

import json
from pathlib import Path

import h5py
import pytest
from pyarrow import parquet

from harness.large_job import Job
from support.harness import KYMO, run

JOB = Job(ranks=4096, steps=10, slow=2500)
MESSAGES = JOB.ranks * JOB.steps


@pytest.fixture(scope="module")
def confined(tmp_path_factory):
    trace = JOB.write(tmp_path_factory.mktemp("many") / "trace")

    def command(name, *flags):
        done = run("prlimit", "--nofile=256", "time", "-f", "%M", "-o", "peak", KYMO, name, trace, *flags)
        assert int(Path("peak").read_text()) < 1 << 20
        return done.stdout

    return command


def test_info_counts_everything(confined):
    facts = json.loads(confined("info", "--json"))
    assert [facts[key] for key in ("processes", "events", "messages")] == [JOB.ranks, JOB.events, MESSAGES]
    assert facts["verdict"]["trusted"] and len(facts["alignment"]["nodes"]) == 64


def test_report_finds_the_one_slow_rank(confined):
    finding = json.loads(confined("report", "--json"))["findings"][0]
    assert (finding["rank"], finding["region"]) == (JOB.slow, "relax")


def test_pop_measures_its_imbalance(confined):
    [metrics] = json.loads(confined("pop", "--json"))["runs"]
    assert (metrics["ranks"], metrics["load_balance"]) == (JOB.ranks, pytest.approx(0.5, abs=0.01))


def files(pattern):
    return len(list(Path("out").glob(pattern)))


def occurrences(text, path="out"):
    return Path(path).read_bytes().count(text)


# For each format, something that it has once for each rank or once for each step of one.
COUNTS = {
    "hdf5": lambda: len(h5py.File("out")["comm"]) / JOB.steps,
    "prv": lambda: occurrences(b"\n3:", "out.prv") / JOB.steps,
    "csv": lambda: (occurrences(b"\n", "out/comm.csv") - 1) / JOB.steps,
    "parquet": lambda: files("region/*") * len(parquet.read_table("out/comm/task-0004096.parquet")) / JOB.steps,
    "chrome": lambda: occurrences(b'"ph":"s"') / JOB.steps,
    "perfetto": lambda: occurrences(b"MPI_Finalize"),
    "otf2": lambda: files("traces/*.evt"),
    "dasf": lambda: occurrences(b"MPI_Finalize") / 2,
    "tau": lambda: files("profile.*"),
    "merged": lambda: occurrences(b"<profile thread"),
    "sqlite": lambda: int(run("sqlite3", "out", "SELECT count(*) FROM thread").stdout),
    "cubex": lambda: occurrences(b"</location>"),
}


@pytest.mark.parametrize("kind", COUNTS)
def test_each_format_gets_every_rank(confined, kind):
    confined("convert", "--to", kind, "-o", "out")
    assert COUNTS[kind]() == JOB.ranks

import sys
from pathlib import Path

import pytest

from harness.large_job import LATENCY_NS, WORK_NS, Job
from support.harness import ROOT, kymo, run


def test_the_example_sums_each_ranks_time_in_mpi():
    job = Job(ranks=8, steps=50, slow=3)
    kymo("convert", job.write(Path("trace")), "--to", "parquet", "-o", "tables")
    rows = [line.split(",") for line in run(sys.executable, ROOT / "examples/waiting.py", "tables").stdout.split()[1:]]
    least = 2 * LATENCY_NS * (job.steps + 1)
    expected = {rank: (least + job.steps * WORK_NS * (rank != job.slow)) / 1e9 for rank in range(job.ranks)}
    assert {int(rank): float(seconds) for rank, seconds in rows} == pytest.approx(expected)

"""HPC Challenge, which polls, cancels receives and makes many communicators."""

import re
from pathlib import Path

from mpi.traces import counts, launch
from support.harness import info

# One small problem for each benchmark, on a grid of one by two. Each line's first words are read, and the rest is not.
SETTINGS = "- - HPL.out 8 1 100 1 20 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 100 0 20"


def test_hpc_challenge_gives_its_usual_results():
    Path("hpccinf.txt").write_text("\n".join(SETTINGS.split()) + "\n")
    launch("openmpi", 2, "hpcc")
    results = dict(re.findall(r"^(\w+)=(.*)$", Path("hpccoutf.txt").read_text(), re.MULTILINE))
    checks = ["Success", "HPL_N", "PTRANS_residual", "MPIRandomAccess_Errors", "MPIRandomAccess_LCG_Errors"]
    assert [results[check] for check in checks] == ["1", "100", "0", "0", "0"]
    summary, calls = info(), counts()
    assert (summary["processes"], summary["complete"], summary["lost_events"]) == (2, True, 0)
    assert summary["messages"] > 1000 and calls["MPI_Cancel"] > 0
    assert summary["unmatched_messages"] == 0

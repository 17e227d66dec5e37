import re

import pytest

from mpi.traces import compile_for, launch
from process.helpers import slurm_task
from support.harness import ROOT, info, kymo, report

SAMPLES = ROOT / "tests/samples/v1"


def verdict(trace="trace"):
    """Every command gives the same."""
    found = info(trace)["verdict"]
    assert report(trace)["verdict"] == found
    for command in ("info", "report"):
        text = kymo(command, trace).stdout
        assert all(sentence in text for sentence in found["sentences"])
    return found


def test_a_whole_trace_is_trusted(script):
    script("timed a")
    found = verdict()
    assert found["trusted"] and found["overhead"] < 0.01 and found["clock_error_ns"] == 0 and found["advice"] is None


def test_a_killed_run_and_missing_ranks(script):
    script("timed a kill", env=slurm_task(1, 3), status=None)
    found = verdict()
    assert (found["trusted"], found["complete"], found["missing_ranks"]) == (False, False, [0, 2])
    assert "It lacks ranks 0, 2 of 3." in found["sentences"]


def test_unmatched_messages():
    first, *_ = sorted((SAMPLES / "mpi").iterdir())
    assert verdict(first)["unmatched_messages"] == info(first)["unmatched_messages"] > 0


def test_the_advice_leaves_out_what_costs(script):
    script("loop 500000 timed a", env={"KYMO_RING_SIZE": "32M"})
    found = verdict()
    assert found["overhead"] > 0.05 and not found["trusted"]
    script(
        "loop 500000 timed a", trace="less", env={"KYMO_EXCLUDE": re.search("--exclude='(.*?)'", found["advice"])[1]}
    )
    assert info("less")["events"] < 0.51 * info()["events"]


def test_a_narrowed_report_has_the_verdict_of_the_whole(script):
    script("timed a timed b kill", status=None)
    assert report("trace", "--to", "1ms")["verdict"] == verdict()


@pytest.mark.parametrize("apart", [[], ["apart"]])
def test_ranks_that_pause_for_different_collectives_get_a_warning(apart):
    launch("openmpi", 2, compile_for("openmpi", "inner_regions", link="shared"), *apart)
    for command in ["report", "pop"]:
        assert ("paused at different times" in kymo(command, "trace").stderr) == bool(apart)

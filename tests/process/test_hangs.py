"""What a trace says of a job that hung and was killed, also past its size budget."""

import json
import os
import time
from signal import SIGKILL

import pytest

from process.helpers import KYMO_RUN, build, finish, started
from support.harness import info, kymo, record, regions

WAIT_NS = 300_000_000


@pytest.mark.parametrize("max_size", ["none", "5kB"])
def test_the_place_of_the_hang_is_known(max_size):
    with started(*KYMO_RUN, build("stuck", "-lm"), env={"KYMO_MAX_SIZE": max_size}) as job:
        pid = int(job.stdout.readline())
        time.sleep(WAIT_NS / 1e9)
        os.kill(pid, SIGKILL)
        assert finish(job).returncode == -SIGKILL
    facts = info()
    assert [thread["regions"] for thread in facts["open_regions"]] == [["solve", "stuck"]]
    assert (facts["threads"], facts["lost_events"]) == (51, 0)
    assert facts["duration_ns"] > WAIT_NS
    assert max_size != "none" or regions()["stuck"]["inclusive_ns"] > WAIT_NS
    assert not any("may be missing" in warning for warning in facts["warnings"])


def test_complete_regions_and_short_threads_add_up_past_the_budget():
    record(build("stuck", "-lm"), "end", env={"KYMO_MAX_SIZE": "5kB"})
    report = json.loads(kymo("report", "trace", "--json").stdout)
    assert regions()["whole"]["exclusive_ns"] == pytest.approx(10_000 * 200, rel=0.01)
    assert regions()["work"]["inclusive_ns"] < report["thread_time_ns"] < 2 * report["duration_ns"]

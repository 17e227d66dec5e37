"""`max_size` and `on_full = drop`: less is kept, and nothing is lost silently."""

from signal import SIGKILL

import pytest

from process.helpers import build, contents, files, only_line, slurm_task, summary
from support.harness import calls, dump, info, kymo, record, regions


def size():
    return sum(map(len, contents().values()))


@pytest.mark.parametrize("limit", [10_000, 500_000])
def test_past_the_size_budget_the_profile_stays_exact(limit):
    done = kymo("run", "-o", "trace", "--max-size", limit, "--", build("nests"), 500_000, status=7)
    assert (done.stdout, files()) == ("0\n", [".kymo"])
    assert size() <= limit
    assert calls() == {"all": 1, "outer": 500_000, "inner": 500_000}
    found = regions()
    assert sum(region["exclusive_ns"] for region in found.values()) == pytest.approx(found["all"]["inclusive_ns"], 1e-3)
    assert info()["complete"]
    assert 0 < info()["timeline_missing_from_ns"] < info()["duration_ns"]
    assert info()["events"] + info()["omitted_events"] == 2_000_002


def test_a_budget_that_is_not_reached_changes_nothing():
    record(build("nests"), 1000, env={"KYMO_MAX_SIZE": "1MB"}, status=7)
    assert summary() == (True, 1, 4002, 0)
    assert info()["timeline_missing_from_ns"] is None


def test_the_budget_holds_for_many_threads():
    record(build("live_threads"), 7000, env={"KYMO_MAX_SIZE": "1MB", "KYMO_RING_SIZE": "64KiB"})
    assert size() <= 1_000_000
    assert calls() == {"work": 256 * 7000}


def test_the_ranks_of_a_job_share_the_budget():
    program = build("nests")
    for rank in range(4):
        record(program, 100_000, env=slurm_task(rank, 4) | {"KYMO_MAX_SIZE": "1MB"}, status=7)
    assert size() <= 1_000_000
    assert calls()["inner"] == 400_000


def test_a_kill_past_the_budget_keeps_the_last_profile():
    kymo("run", "-o", "trace", "--max-size", "5kB", "--", build("dies"), "kill", status=-SIGKILL)
    assert files() == [".kymo"]
    assert size() <= 5000
    assert calls()["outer"] == 1
    assert not info()["complete"]


def test_dropped_events_are_counted_and_the_nesting_stays_right():
    kymo("run", "-o", "trace", "--on-full", "drop", "--", build("outruns_flusher"))
    complete, _, kept, lost = summary()
    assert complete and lost > 0 and kept + lost == 200_008
    open_regions = []
    for event in dump():
        if event["phase"] == "B":
            open_regions.append(event["name"])
            assert event["name"] != "after" or open_regions == ["all", "after"]
        elif event["phase"] == "E":
            assert open_regions.pop() == event["name"]
    assert open_regions == []
    assert (calls()["all"], calls()["ends in the gap"], calls()["after"]) == (1, 1, 1)


def test_a_linked_program_warns_of_a_bad_setting_and_records_with_the_default():
    done = record(build("counts"), 10, env={"KYMO_ON_FULL": "panic"}, status=7)
    assert 'KYMO_ON_FULL: "panic" is not `wait` or `drop`' in only_line(done)
    assert summary() == (True, 1, 10, 0)


def test_what_a_kill_takes_from_the_totals_is_counted():
    program = build("dies")
    kymo("run", "-o", "whole", "--", program, "kill", status=-SIGKILL)
    kymo("run", "-o", "trace", "--max-size", "5kB", "--", program, "kill", status=-SIGKILL)
    assert sum(info()[key] for key in ["events", "omitted_events", "lost_events"]) >= info("whole")["events"]
    assert "covers the whole run" not in kymo("info", "trace").stdout

"""Threads, signal handlers and clocks."""

from pathlib import Path

import pytest

from process.helpers import OUTPUT, RINGFUL, build, mounted, numbered, summary, told, up_to
from support.database import databases
from support.harness import dump, info, record, regions, run

KIB_PER_MIB = 1024


def memory_limit(live_threads):
    return (8 + 1.25 * live_threads) * KIB_PER_MIB


def test_10000_short_threads_reuse_rings_and_keep_their_identities():
    peak = int(record(build("short_threads"), 10000).stdout)
    assert peak <= memory_limit(4)
    events = dump()
    assert sorted(value for event in events for value in event["args"].values()) == up_to(10000)
    assert len({event["thread"] for event in events}) == info()["threads"] == 10000


def test_256_live_threads_stay_within_the_memory_limit():
    peak = int(record(build("live_threads")).stdout)
    assert peak <= memory_limit(256)
    assert summary() == (True, 1, 256 * 140000, 0)
    assert info()["threads"] == 256


def test_a_few_events_leave_the_process_single_threaded():
    # Only rings that readers can't see would call for a flusher, and on tmpfs they can.
    Path("trace").mkdir()
    with mounted("-t tmpfs none trace") as within:
        run(*within, build("stays_single_threaded"), env=OUTPUT)


def test_one_cpu_is_enough_and_the_flusher_stays_on_it():
    record(build("pinned_to_one_cpu"))
    assert summary() == (True, 1, 4 * RINGFUL, 0)


def test_the_smallest_stack_is_enough():
    record(build("small_stack"))
    assert summary() == (True, 1, RINGFUL, 0)


def test_cancellation_does_not_strike_inside_the_recorder():
    record(build("cancels_thread"))
    assert numbered() == {"step": up_to(RINGFUL + 1)}


def test_bad_nesting_is_repaired_and_named_but_not_remarked_on_by_the_program():
    assert record(build("nests_badly")).stderr == ""
    found = regions()
    assert all(0 <= region["exclusive_ns"] <= region["inclusive_ns"] for region in found.values())
    begun = ["crossed first", "crossed second", "catches", "jumped out of", "ended elsewhere", "never ended"]
    assert {name: region["calls"] for name, region in found.items() if region["calls"]} == dict.fromkeys(begun, 1)
    for name in ["never begun", "crossed second", "jumped out of", "ended elsewhere", "never ended"]:
        assert name in told()


@pytest.mark.parametrize("link", ["shared", "static"])
@pytest.mark.parametrize("stack", [[], ["on its own stack"]])
def test_a_signal_handler_may_record_in_the_middle_of_a_record(stack, link):
    steps, handled = map(int, record(build("records_in_signal_handler", link=link), *stack).stdout.split())
    assert numbered() == {"step": up_to(steps), "handler": up_to(handled)}
    assert summary() == (True, 1, steps + handled, 0)


def test_a_signal_handler_may_jump_out_of_a_record():
    record(build("jumps_out_of_signal_handler"))
    assert numbered() == {"handler": up_to(200), "after": up_to(RINGFUL)}


@pytest.mark.parametrize("link", ["shared", "static"])
def test_a_signal_handler_may_start_the_recorder_and_fill_a_ring(link):
    record(build("first_event_in_signal_handler", link=link))
    assert summary() == (True, 1, RINGFUL, 0)


@pytest.fixture
def without_cycle_counter():
    Path("source").write_text("hpet\n")
    with mounted("--bind source /sys/devices/system/clocksource/clocksource0/current_clocksource") as within:
        yield within


def assert_sleep_is_timed(done):
    inside, around = map(int, done.stdout.split())
    # Readings of the two clocks are paired to within a microsecond or so.
    assert inside - 20_000 <= regions()["sleep"]["inclusive_ns"] <= around + 20_000


def test_durations_agree_with_the_monotonic_clock():
    assert_sleep_is_timed(record(build("sleeps")))


def test_without_a_trusted_cycle_counter_the_monotonic_clock_is_used(without_cycle_counter):
    done = run(*without_cycle_counter, build("sleeps"), env=OUTPUT)
    assert (done.stderr, databases()[0].header["clock"]) == ("", "monotonic")
    assert_sleep_is_timed(done)


def test_the_fallback_clock_is_safe_in_signal_handlers_too(without_cycle_counter):
    done = run(*without_cycle_counter, build("records_in_signal_handler"), env=OUTPUT)
    steps, handled = map(int, done.stdout.split())
    assert numbered() == {"step": up_to(steps), "handler": up_to(handled)}


@pytest.mark.parametrize("clock", ["wall", "ticks"])
def test_time_never_runs_backwards(clock, without_cycle_counter):
    run(*without_cycle_counter, build("steps_clock"), clock, env=OUTPUT)
    times = [event["time_ns"] for event in dump()]
    assert len(times) == RINGFUL + 2
    assert times == sorted(times)
    assert 20e6 <= regions()["across"]["inclusive_ns"] <= info()["duration_ns"] < 3000e9

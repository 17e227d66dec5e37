"""Bad input, full rings, size budgets, signals and kills, for events with arguments and of any phase."""

from pathlib import Path
from signal import SIGKILL

import pytest

from events.helpers import every_linking, named, outline, play
from support.harness import calls, dump, info, regions

INVALID = "2"
WORDS_IN_MESSAGE = {
    "event is a null pointer": ["null event"],
    "event's size": ["size"],
    "event's name": ["no name", "unknown name"],
    "phase is unknown": ["phase", "wide phase"],
    "scope is unknown": ["scope"],
    "flags is unknown": ["flags"],
    "time is negative": ["time"],
    "duration is negative": ["duration"],
    "NaN": ["value"],
    "process or thread": ["process", "thread"],
    "arguments are a null pointer, or their count": ["null arguments", "count"],
    "type is unknown": ["type"],
    "argument's key": ["key", "key after a long text"],
    "text is null, or its length": ["null text", "length"],
    "one MessagePack value": ["empty value", "cut value", "two values", "reserved value"],
    "name is a null pointer": ["null thread name", "null process name"],
}
# As in floods.c.
ROUNDS = 10_000
CALLS = {"all": 1} | dict.fromkeys(["outer", "long", "whole", "kernel", "copy"], ROUNDS)


@every_linking
def test_bad_input_gives_a_status_and_a_message_and_records_nothing(linking):
    done = play("bad_input", linking=linking)
    results = {mistake: result for mistake, *result in (line.split("|") for line in done.stdout.splitlines())}
    expected = {mistake: words for words, mistakes in WORDS_IN_MESSAGE.items() for mistake in mistakes}
    assert results.keys() == expected.keys()
    for mistake, (status, message) in results.items():
        assert status == INVALID and expected[mistake] in message, mistake
    assert (done.stderr, outline(dump())) == ("", ["R a"])


@every_linking
def test_an_event_that_is_too_large_is_counted_and_other_regions_still_nest(linking):
    assert "32 KiB" in play("too_large", linking=linking).stdout
    assert (info()["lost_events"], info()["ends_without_begin"]) == (3, 0)
    events = dump()
    largest = ["B largest", "E largest"] * 100
    assert outline(events) == ["B solve", "i solve", "B inner", "E inner", *largest, "E solve"]
    assert [event["repaired"] for event in events if "repaired" in event] == ["lost_begin", "lost"]
    assert {len(event["args"]["filler"]) for event in events if "args" in event} == {4093 * 8}


@every_linking
def test_an_excluded_event_that_is_too_large_leaves_no_gap(linking):
    play("too_large", linking=linking, env={"KYMO_EXCLUDE": "solve"})
    assert (info()["lost_events"], calls()) == (1, {"inner": 1, "largest": 100})


def test_dropped_events_are_counted_and_regions_with_arguments_still_nest():
    play("outruns_flusher", env={"KYMO_ON_FULL": "drop"})
    assert info()["lost_events"] > 0
    assert info()["events"] + info()["lost_events"] == 60_010
    events = [event for event in dump() if event["name"] not in ("flood", "mark")]
    assert [(line, event.get("repaired")) for line, event in zip(outline(events), events, strict=True)] == [
        ("B all", None),
        ("B ends in the gap", None),
        ("E ends in the gap", "lost"),
        ("i all", "lost_begin"),
        ("i begins in the gap", "lost_begin"),
        ("B after", None),
        ("E after", None),
        ("E all", None),
    ]


@pytest.mark.parametrize("limit", [None, 10_000, 400_000])
def test_the_profile_is_the_same_past_the_size_budget(limit):
    play("floods", env={"KYMO_MAX_SIZE": limit})
    assert calls() == CALLS
    assert info()["events"] + info()["omitted_events"] == 9 * ROUNDS + 2
    if limit:
        assert info()["omitted_events"] > 0
        assert sum(path.stat().st_size for path in Path("trace").iterdir()) <= limit
    found = regions()
    own_time = sum(found[name]["exclusive_ns"] for name in ("all", "outer", "long", "whole"))
    assert own_time == pytest.approx(found["all"]["inclusive_ns"], 1e-3)
    assert found["copy"]["inclusive_ns"] == 20 * ROUNDS
    # Past the budget each given time is rounded to a tick.
    assert found["kernel"]["inclusive_ns"] == pytest.approx(80 * ROUNDS, 0.05)
    assert found["kernel"]["exclusive_ns"] == pytest.approx(60 * ROUNDS, 0.05)


@every_linking
def test_a_kill_loses_no_event_and_no_argument(linking):
    play("floods", "die", linking=linking, status=-SIGKILL)
    assert (info()["complete"], info()["events"], info()["lost_events"]) == (False, 9 * ROUNDS + 1, 0)
    assert calls() == CALLS
    events = dump()
    assert [event["args"]["round"] for event in named(events, "outer")] == [half // 2 for half in range(2 * ROUNDS)]
    assert [event["id"] for event in named(events, "flow")] == list(range(ROUNDS))
    lengths = [len(event["args"]["filler"]) for event in named(events, "long") if event["phase"] == "B"]
    assert lengths == [8 if number % 100 else 500 for number in range(ROUNDS)]


@every_linking
def test_a_signal_handler_and_the_thread_that_it_interrupts_tear_nothing(linking):
    steps, handled = map(int, play("records_in_signal_handler", linking=linking).stdout.split())
    events = dump()
    for name, count in (("step", steps), ("handler", handled)):
        found = [(event["args"]["number"], event["args"].get("filler", "")) for event in named(events, name)]
        assert found == [(number, "x" * (0 if number % 2 else 72 if number % 64 else 3000)) for number in range(count)]

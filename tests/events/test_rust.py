"""Rust programs that depend on the recorder's crate."""

import re
from pathlib import Path

import pytest

from events.helpers import KYMO_RUN, named, outline
from support.harness import ROOT, RUST_PROGRAMS, dump, info, record, regions


@pytest.mark.parametrize("launcher", [[], KYMO_RUN], ids=["alone", "deferring"])
def test_the_example_records_each_file_on_a_named_thread(launcher):
    Path("a.txt").write_text("To be or not to be")
    Path("b.txt").write_text("let it be")
    assert record(*launcher, RUST_PROGRAMS / "word_count", "a.txt", "b.txt").stdout == "be 3\n"
    assert {name: region["calls"] for name, region in regions().items()} == {
        "main": 1,
        "read": 2,
        "count": 2,
        "merge": 2,
    }
    events = dump()
    labels = {event["thread"]: event["args"]["name"] for event in named(events, "thread_name")}
    begins = [event for event in named(events, "count") if event["phase"] == "B"]
    assert {labels[event["thread"]]: event["args"]["bytes"] for event in begins} == {"a.txt": 18, "b.txt": 9}
    source = (ROOT / begins[0]["file"]).read_text().splitlines()
    assert 'scope!("count"' in source[begins[0]["line"] - 1]
    assert (info()["processes"], info()["complete"]) == (1, True)


def test_a_rust_program_defers_to_a_loaded_recorder():
    """The trace looks the same whichever recorder wrote it, so the loader is asked."""
    program = RUST_PROGRAMS / "script"
    done = record(*KYMO_RUN, "env", "LD_DEBUG=bindings", program)
    assert re.search(rf"binding file {re.escape(str(program))} .*libkymo\.so.*`kymo_interface_v1'", done.stderr)
    assert [path.suffix for path in Path("trace").iterdir()] == [".kymo"]


@pytest.mark.parametrize("launcher", [[], KYMO_RUN], ids=["alone", "deferring"])
def test_guards_end_their_regions_and_bad_input_is_an_error(launcher):
    assert record(*launcher, RUST_PROGRAMS / "guest").stdout.splitlines() == [
        "Invalid: the counter's value is NaN",
        "Invalid: a packed argument is not exactly one MessagePack value",
        "TooLarge: the event and its arguments take more than 32 KiB",
    ]
    events = dump()
    regions_inside = ["B doomed", "E doomed", "i too large", "B invalid", "E invalid"]
    assert outline(events) == ["B all", *regions_inside, "X transfer", "E all", "C load"]
    assert events[1]["args"] == {"size": float(2**64)}
    assert (events[-1]["tid"], events[-1]["args"]) == ("gpu", {"value": 0.5, "nested": [1, None]})
    assert info()["lost_events"] == 2

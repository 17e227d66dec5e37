"""What a profiler stores, what it refuses, and a caller's own database."""

import os
from pathlib import Path

import pytest

from profilers.helpers import DATABASE, READ, build, by_dasf, driven, numbered
from support import dasf
from support.harness import PREFIX, run

ARGUMENTS = {"integer": -7, "real": 0.25, "boolean": True, "text": "größe", "packed": [1, None]}


@pytest.mark.parametrize("link", ["shared", "static"])
def test_every_phase_comes_back_and_dasf_can_read_it(link):
    run(build("every_phase", link=link))
    records = {record["name"]: record for record in dasf.read(DATABASE)}
    assert [record["phase"] for record in records.values()] == [*"XBE", *"I" * 15, "X"]
    assert [records[phase]["args"] for phase in "XBEi"] == [ARGUMENTS] * 4
    assert records["C"]["args"] == {"kymo.phase": "C", "kymo.id": 2**64 - 11, "kymo.value": 2.5} | ARGUMENTS
    assert (records["b"]["process_id"], records["b"]["thread_id"], records["b"]["scope"]) == ("host", -4, "p")
    assert records["X"]["duration"] == 1.500000001


@pytest.mark.parametrize("link", ["shared", "static", "both"])
def test_an_event_gets_the_monotonic_clock_the_pid_and_the_thread(link):
    preload = {"LD_PRELOAD": PREFIX / "lib/libkymo.so.0"} if link == "both" else {}
    done = run(build("every_phase", link=link.replace("both", "static")), env=preload)
    pid, thread, before, after = map(float, done.stdout.split())
    for record in dasf.read(DATABASE)[16:]:
        assert (record["process_id"], record["thread_id"]) == (pid, thread) and pid != thread
        assert before - 1e-5 <= record["timestamp"] + record.get("duration", 0) <= after + 1e-5


def test_a_profiler_leaves_nothing_but_its_file():
    run(build("every_phase"))
    assert sorted(os.listdir()) == [DATABASE.name, "every_phase"]


def test_packed_records_are_copied_untouched():
    records = [dasf.instant("a", 3, thread_id=None, process_id="host"), dasf.instant("b", 0.1 + 0.2, args={"k": b"\0"})]
    Path("source.msgpack").write_bytes(b"".join(dasf.frame(record, 4) for record in records * 3))
    run(build("copies"))
    assert DATABASE.read_bytes() == b"".join(map(dasf.frame, records * 3))


def test_bad_input_is_refused_alone():
    assert run(build("bad_input")).stderr == ""
    assert numbered() == {"good": [0, 1, 2]}
    assert sorted(os.listdir()) == ["bad_input", DATABASE.name]


def test_a_database_of_the_callers_is_closed_once_and_not_by_a_child():
    assert run(build("own_database")).stdout == "first closed\nexiting\nsecond closed\n"


@pytest.mark.parametrize(
    ("content", "events", "cause"),
    [
        (by_dasf(0, 1)[:-3], 1, "the record at byte 91 is cut off"),
        (by_dasf(0)[:50] + by_dasf(1, 2), 2, "the 50 bytes from byte 0 are not a record"),
        (by_dasf(0) + dasf.frame(dasf.instant("a", "noon")) + by_dasf(1), 2, "time is not a number"),
        (b"[]", 0, "not a DASF file"),
    ],
    ids=["cut", "cut and appended to", "bad time", "foreign"],
)
def test_reading_gives_all_that_is_whole_and_then_the_fault(content, events, cause):
    DATABASE.write_bytes(content)
    with driven() as ask:
        answer = ask(f"open {DATABASE}", "read", status=READ)
        assert answer.events == events and cause in answer.message
    assert DATABASE.read_bytes() == content


@pytest.mark.parametrize("name", ["every_phase", "bad_input", "own_database"])
def test_valgrind_finds_no_error(name):
    run("valgrind", "--quiet", "--error-exitcode=9", build(name))

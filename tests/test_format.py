"""The format is what docs/format.md says: old traces stay readable, and later ones may add to it."""

import json
import re
import shutil
import tomllib
from pathlib import Path

import msgpack
import pytest

from samples import SAMPLES, copy, extended_event, rewrite
from support.database import Database, databases, members
from support.harness import KYMO, ROOT, build, calls, dump, info, kymo, mpirun, record, regions, report, run

V1 = SAMPLES / "v1"
PHASES = {"begin": "B", "end": "E", "instant": "i", "counter": "C", "complete": "X"}
ROUNDS = ["B step", "C residual", "E step"] * 3
MAIN_THREAD = ["B solve", *ROUNDS, "X transfer", "i größe \\xff", "B step", "E step", "E solve"]
WORKER = ["B task", "E task"] * 2


def about(nanoseconds):
    """Leaves the reader its choice among the clock readings."""
    return pytest.approx(nanoseconds, abs=100)


def outline(events, thread):
    return [f"{event['phase']} {event['name']}" for event in events if event["thread"] == thread]


def check_facts(trace, **expected):
    facts = info(trace)
    assert {key: facts[key] for key in expected} == expected


def test_the_sample_of_a_clean_run_reads_whole():
    check_facts(V1 / "clean", processes=1, threads=2, events=19, lost_events=0, complete=True, warnings=[])
    check_facts(V1 / "clean", duration_ns=about(8_367_575), escaped_names=1)
    events = dump(V1 / "clean")
    assert (outline(events, 0), outline(events, 1)) == (MAIN_THREAD, WORKER)
    assert [event["args"]["value"] for event in events if event["phase"] == "C"] == [0.1, 0.1 - 1, 0.1 - 2]
    profile = {name: (sums["calls"], sums["inclusive_ns"]) for name, sums in regions(V1 / "clean").items()}
    assert profile == {
        "solve": (1, about(7_693_425)),
        "step": (4, about(343)),
        "task": (2, about(673)),
        "transfer": (1, 250),
    }


@pytest.mark.parametrize("sample", ["inside", "inside_profile"])
def test_the_samples_from_inside_a_process_read_whole(sample):
    check_facts(V1 / sample, complete=True, warnings=[], lost_samples=0)
    found = json.loads(kymo("report", V1 / sample, "--json").stdout)
    by_name = {region["name"]: region for region in found["regions"]}
    assert (by_name["tiny"]["calls"], by_name["tiny"]["throttled"]) == (6, True)
    assert by_name["work"]["metrics"]["task-clock"]["inclusive"] > 30_000_000
    assert (found["samples"][0]["name"], found["sample_regions"][0]["region"]) == ("work", "work")
    assert [(file["path"], file["bytes_written"]) for file in found["files"]] == [("/dev/null", 5)]
    (leak,) = found["memory"]["leaks"]
    assert (leak["bytes"], leak["stack"][0]["function"], leak["stack"][0]["line"]) == (1234, "main", 22)
    assert found["memory"]["peak_resident_bytes"] > 0
    assert sample != "inside" or {"heap bytes", "resident bytes"} <= {event["name"] for event in dump(V1 / sample)}


@pytest.mark.parametrize("packed", [True, False])
def test_the_sample_of_a_killed_process_reads_with_what_only_its_ring_holds(packed):
    (database,) = copy("killed")
    assert database.threads[1][-1].kind == "resume"
    trace = V1 / "killed" if packed else "trace"
    check_facts(trace, processes=1, threads=2, events=17, lost_events=0, complete=False, duration_ns=about(15_208_183))
    assert [open["regions"] for open in info(trace)["open_regions"]] == [["solve", "step"]]
    events = dump(trace)
    assert (outline(events, 0), outline(events, 1)) == (MAIN_THREAD, WORKER)
    repairs = [(event["name"], event["repaired"]) for event in events if "repaired" in event]
    assert repairs == [("step", "interrupted"), ("solve", "interrupted")]


INPUTS = {"cells": -5_000_000_000, "tolerance": 0.1, "restart": True, "method": "Gauß–Seidel"}
KERNEL = {"time_ns": 1000, "duration_ns": 250}


@pytest.mark.parametrize("fresh", [False, True])
def test_both_readers_find_the_arguments_and_general_events_of_the_sample(fresh):
    trace = "trace" if fresh else V1 / "arguments"
    if fresh:
        record(build(SAMPLES / "with_arguments.c"))
    (database,) = databases(trace)
    assert database.locations == {"solve": ("solver.c", 12)}
    assert [(event.kind, event.name, event.fields) for event in database.events] == [
        ("general", "thread_name", {"phase": "M", "scope": "t", "args": {"name": "driver"}}),
        ("begin", "solve", {"args": INPUTS}),
        ("general", "epoch", {"phase": "i", "scope": "g"}),
        ("general", "residual", {"phase": "C", "scope": "t", "value": 0.25}),
        ("general", "mesh", {"phase": "N", "scope": "t", "id": 7}),
        ("general", "kernel", {"phase": "X", "scope": "t", "process": "gpu", "thread": -3} | KERNEL),
        ("end", "solve", {"args": {"shape": [3, None]}}),
    ]
    expected = [
        {"phase": "M", "name": "thread_name", "args": {"name": "driver"}},
        {"phase": "B", "name": "solve", "args": INPUTS, "file": "solver.c", "line": 12},
        {"phase": "i", "name": "epoch", "scope": "g"},
        {"phase": "C", "name": "residual", "args": {"value": 0.25}},
        {"phase": "N", "name": "mesh", "id": 7},
        {"phase": "E", "name": "solve", "args": {"shape": [3, None]}},
        {"phase": "X", "name": "kernel", "pid": "gpu", "tid": -3} | KERNEL,
    ]
    assert [{key: line[key] for key in keys} for line, keys in zip(dump(trace), expected, strict=True)] == expected


def messages_in_dump(trace, key):
    found = [(event["process"], message) for event in dump(trace) for message in event.get("args", {}).get(key, [])]
    return [(rank, message["peer"], message["tag"], message["bytes"]) for rank, message in found]


def messages_in_databases(trace, kind):
    def describe(database, message):
        peer = members(database.communicators[message["communicator"]]["members"])[message["peer"]]
        return database.rank, peer, message["tag"], message["bytes"]

    return [describe(one, event.fields) for one in databases(trace) for event in one.events if event.kind == kind]


def check_exchange(trace):
    check_facts(trace, processes=2, lost_events=0, complete=True, messages=3, unmatched_messages=0, warnings=[])
    for messages in (messages_in_dump, messages_in_databases):
        assert messages(trace, "sent") == [(0, 1, 11, 4), (0, 1, 13, 12), (1, 0, 12, 8)]
        assert messages(trace, "received") == [(0, 1, 12, 8), (1, 0, 11, 4), (1, 0, 13, 12)]


def test_the_sample_of_two_ranks_reads_whole():
    check_exchange(V1 / "mpi")
    check_facts(V1 / "mpi", threads=2, events=30, duration_ns=about(334_786_371))
    calls = {name.removeprefix("MPI_"): sums["calls"] for name, sums in regions(V1 / "mpi").items()}
    assert calls == {
        "Init": 2,
        "Comm_split": 2,
        "Send": 3,
        "Recv": 2,
        "Irecv": 1,
        "Wait": 1,
        "Allreduce": 2,
        "Finalize": 2,
    }


def check_agreement(trace, tolerance_ns):
    """The readers choose differently among the clock readings, so their times differ by a reading's error."""
    found, dumped = databases(trace), dump(trace)
    zero = min(database.header["origin"]["monotonic_ns"] for database in found)
    expected = []
    for process, database in enumerate(found):
        offset = database.header["origin"]["monotonic_ns"] - zero
        for thread, events in sorted(database.threads.items()):
            for event in (event for event in events if event.kind in PHASES):
                time = offset + event.fields.get("start_ns", database.nanoseconds(event.ticks))
                expected.append(((process, thread - 1, PHASES[event.kind], event.name), time, event.fields))
    assert len(dumped) == len(expected) == info(trace)["events"]
    # A complete event is dumped at its start, which may come before the event in front of it in the database.
    dumped.sort(key=lambda line: line["phase"] == "X")
    expected.sort(key=lambda event: event[0][2] == "X")
    for line, (identity, time, fields) in zip(dumped, expected, strict=True):
        assert (line["process"], line["thread"], line["phase"], line["name"]) == identity
        assert (line.get("args", {}).get("value"), line.get("duration_ns")) == (
            fields.get("value"),
            fields.get("duration_ns"),
        )
        assert abs(line["time_ns"] - time) <= tolerance_ns


@pytest.mark.parametrize(("sample", "measurement"), [("openmp", "default"), ("profile", "profile")])
def test_the_samples_of_threads_keep_their_measurement_and_the_names_of_their_places(sample, measurement):
    check_facts(V1 / sample, threads=2, complete=True, warnings=[], profile_only=sample == "profile")
    facts = info(V1 / sample)
    assert (facts["measurement"]["name"], facts["events"] + facts["omitted_events"]) == (measurement, 30)
    assert {name: sums["calls"] for name, sums in regions(V1 / sample).items()} == {
        "omp fork-join main (threads.c:8)": 3,
        "omp parallel main (threads.c:8)": 6,
        "row": 6,
    }


def test_the_sample_of_the_short_form_keeps_its_numbers():
    found = [event["args"] for event in dump(V1 / "openmp") if (event["name"], event["phase"]) == ("row", "B")]
    assert found == [{"step": -1, "share": 0}, {"step": 0, "share": 0.25}, {"step": 1, "share": 0.5}] * 2


@pytest.mark.parametrize("sample", ["clean", "mpi"])
def test_a_reader_written_from_the_document_agrees_on_the_samples(sample):
    check_agreement(V1 / sample, tolerance_ns=100)


@pytest.mark.parametrize("program", ["every_event.c", "many_chunks.c"])
def test_a_reader_written_from_the_document_agrees_on_a_fresh_recording(program):
    record(build(SAMPLES / program))
    check_agreement("trace", tolerance_ns=100_000)


def test_a_reader_written_from_the_document_agrees_on_fresh_messages():
    program = build(SAMPLES / "exchange.c", compiler="mpicc.openmpi", link=None)
    run(*mpirun(2), KYMO, "run", "-o", "trace", "--", program)
    check_exchange("trace")
    check_agreement("trace", tolerance_ns=100_000)


def test_msgpack_walks_a_database_and_the_document_names_all_that_it_finds():
    record(build(SAMPLES / "every_event.c"))
    documented = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", (ROOT / "docs/format.md").read_text()))))
    for path in [*Path("trace").iterdir(), *V1.glob("*/*.kymo")]:
        with path.open("rb") as file:
            records = list(msgpack.Unpacker(file))
        kinds = [kind for _, _, kind, _ in records if kind not in ("symbol", "memory")]
        assert kinds[:2] + kinds[-1:] == ["kymo", "kymo", "folded" if path.parent.name == "recovered" else "end"]
        assert {word for _, _, kind, body in records for word in (kind, *body)} <= documented


def with_unknown_records(kind, body):
    return [(kind, body), ("added_later", {"thread": 1, "events": b"\xff", "nested": [{"deep": [1.5, None]}]})]


def with_unknown_keys(kind, body):
    extend = {key: value | {"added_later": True} for key, value in body.items() if isinstance(value, dict)}
    return [(kind, {"added_later": [{"deep": b"\0"}, -1]} | body | extend)]


def with_unknown_events(kind, body):
    if kind == "chunk":
        unknown = extended_event(50) + extended_event(255, 1, 2**64 - 1, 3)
        body = body | {"events": unknown + body["events"] + unknown, "kinds": body["kinds"] | 1 << 50 | 1 << 255 % 64}
    return [(kind, body)]


@pytest.mark.parametrize("sample", ["clean", "mpi"])
@pytest.mark.parametrize("change", [with_unknown_records, with_unknown_keys, with_unknown_events])
def test_what_a_later_version_adds_is_skipped(sample, change):
    for database in copy(sample):
        rewrite(database, change)
        assert Database(database.path).events == database.events
    assert kymo("dump", "trace").stderr == ""
    assert (info(), dump()) == (info(V1 / sample), dump(V1 / sample))


def test_fields_that_a_later_version_adds_to_an_event_are_skipped():
    database, _ = copy("mpi")
    send = next(number for number, text in database.names.items() if text == "MPI_Send")
    # A call that sends 64 bytes to rank 1 with tag 7, and holds a counter of 2.0.
    call = {11: [send, 1, 2, 14], 12: [64, 1, 2, 14], 3: [send, 0x40]}

    def dump_with(*more):
        events = b"".join(extended_event(kind, *fields, *more) for kind, fields in call.items()) + b"\1\0"
        change = {"events": events, "kinds": sum(1 << kind for kind in call), "count": 3}
        rewrite(database, lambda kind, body: [(kind, body | change if kind == "chunk" else body)])
        return dump()

    plain = dump_with()
    assert plain[0]["args"] == {"peer": 1, "sent": [{"peer": 1, "tag": 7, "bytes": 64}]}
    assert plain[1]["args"] == {"value": 2}
    assert dump_with(5, 2**64 - 1) == plain


@pytest.mark.parametrize("sample", ["killed_profile", "recovered"])
def test_the_samples_of_what_a_kill_leaves_read_whole(sample):
    assert calls(V1 / sample) == {"solve": 1, "step": 4, "task": 2, "transfer": 1}
    assert [open["regions"] for open in info(V1 / sample)["open_regions"]] == [["solve", "step"]]
    assert sample != "recovered" or [place["cores"] for place in report(V1 / sample)["placement"]] == ["0-1"] * 2


@pytest.mark.parametrize("sample", ["rare", "rare_profile"])
def test_the_samples_of_rare_events_read_whole(sample):
    check_facts(V1 / sample, complete=True, lost_events=2, bad_names=2, messages=2, unmatched_messages=0)
    found = regions(V1 / sample)
    assert (found["MPI_Iprobe"]["calls"], found["MPI_Sendrecv_replace"]["calls"], found["MPI_Put"]["bytes_out"]) == (
        100,
        2,
        12,
    )
    assert [list(pair.values()) for pair in report(V1 / sample)["comm_matrix"]] == [[0, 1, 2, 20], [1, 0, 1, 8]]


def test_the_sample_of_a_cut_reads_whole():
    check_facts(V1 / "cut", complete=True, events=14, messages=1, unmatched_messages=0, duration_ns=75_123)
    assert calls(V1 / "cut") == {"MPI_Recv": 2, "MPI_Send": 3, "MPI_Wait": 1, "MPI_Irecv": 1}


def test_the_sample_of_a_stored_measurement_is_still_selected_and_whole():
    shutil.copytree(V1 / "measurements", ".kymo")
    found = json.loads(kymo("measurement", "show", "--json").stdout)
    stored = tomllib.loads((V1 / "measurements/mine.toml").read_text())
    assert {key: found[key] for key in stored} == stored

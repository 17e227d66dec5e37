"""Damage costs only what it hits and is reported; what can't be read at all is refused in one line."""

import gzip
import json
import shutil
import struct
from pathlib import Path

import pytest

from samples import SAMPLES, copy, extended_event, rewrite
from support.database import Database, databases, frame, unpack
from support.harness import KYMO, build, dump, info, kymo, record, run

READING = [["info"], ["info", "--json"], ["report"], ["dump"], ["convert", "--to", "chrome", "-o", "out.json"]]
NUMBERS = list(range(6 * 400))


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    directory = tmp_path_factory.mktemp("recording")
    record(build(SAMPLES / "many_chunks.c", output=directory / "many_chunks"), trace=directory / "trace")
    return directory / "trace"


@pytest.fixture
def database(recording):
    shutil.copytree(recording, "trace")
    return databases()[0]


def chunks(database):
    """The chunks with counters, each with their values."""
    found = [record for record in database.records if record.kind == "chunk"]
    values = [[fields["value"] for _, kind, fields in unpack(chunk.body, {}) if kind == "counter"] for chunk in found]
    return [(chunk, numbers) for chunk, numbers in zip(found, values, strict=True) if numbers]


def numbers(trace="trace"):
    return [event["args"]["value"] for event in dump(trace) if event["phase"] == "C"]


def flip(path, byte, bit=0):
    data = bytearray(path.read_bytes())
    data[byte] ^= 1 << bit
    path.write_bytes(data)


def check_reported(path, words):
    """Every command names the file and the damage, and goes on."""
    facts = info()
    assert not facts["complete"]
    assert any(str(path) in warning and words in warning for warning in facts["warnings"]), facts["warnings"]
    assert words in kymo("info", "trace").stdout
    assert words in kymo("report", "trace").stderr
    return facts


def check_damage_reported(database, record):
    return check_reported(database.path, f"{record.end - record.start} bytes from byte {record.start} are damaged")


def check_refused(trace, named, cause, commands=READING):
    for name, *flags in commands:
        done = kymo(name, trace, *flags, status=1)
        assert done.stdout == ""
        (line,) = done.stderr.splitlines()
        assert line.startswith(f"kymo: {named}: ") and cause in line
        assert not Path("out.json").exists()


PLACES = {"marker": 0, "long length": 2, "short length": 5, "checksum": 8, "kind": 13, "key": 20, "events": -100}


@pytest.mark.parametrize("place", PLACES)
def test_a_flipped_bit_costs_one_chunk(database, place):
    chunk, held = chunks(database)[2]
    flip(database.path, range(chunk.start, chunk.end)[PLACES[place]])
    assert numbers() == [number for number in NUMBERS if number not in held]
    facts = check_damage_reported(database, chunk)
    assert facts["events"] == len(database.events) - chunk.body["count"]
    # If the chunk can't say how many events it held, the words that it stood for are an upper bound.
    most = chunk.body["to"] - chunk.body["from"] if place in ("kind", "key") else chunk.body["count"]
    assert chunk.body["count"] <= facts["lost_events"] <= most
    assert (facts["ends_without_begin"], facts["begins_without_end"]) == (0, 0)


@pytest.mark.parametrize("place", ["long length", "short length", "events"])
def test_a_flipped_bit_in_the_last_chunk_is_not_taken_for_a_cut(database, place):
    chunk, held = chunks(database)[-1]
    database.path.write_bytes(database.path.read_bytes()[: chunk.end])
    flip(database.path, range(chunk.start, chunk.end)[PLACES[place]])
    assert numbers() == NUMBERS[: -len(held)]
    assert check_damage_reported(database, chunk)["lost_events"] == chunk.body["count"]


def test_a_block_of_zeros_costs_the_chunks_that_it_touches(database):
    (first, some), (second, more) = chunks(database)[2:4]
    with database.path.open("r+b") as file:
        file.seek(first.end - 100)
        file.write(bytes(second.start + 100 - file.tell()))
    assert numbers() == [number for number in NUMBERS if number not in some + more]
    assert check_reported(database.path, "are damaged")["lost_events"] >= first.body["count"] + second.body["count"]


@pytest.mark.parametrize("byte", [0, 4, 24, 200])
@pytest.mark.parametrize("which", [0, 1])
def test_a_flipped_bit_in_either_header_costs_nothing(database, which, byte):
    events, header = dump(), database.records[which]
    flip(database.path, header.start + byte, bit=1)
    assert dump() == events
    assert check_damage_reported(database, header)["lost_events"] == 0


def test_a_flipped_bit_in_a_name_costs_only_its_text(database):
    events = dump()
    name = next(record for record in database.records if record.body.get("text") == "region 7")
    flip(database.path, name.end - 1)
    assert dump() == [event | {"name": "(unknown name)"} if event["name"] == "region 7" else event for event in events]
    assert check_damage_reported(database, name)["lost_events"] == 0


@pytest.mark.parametrize("kind", ["thread", "clock", "rank", "communicator", "end"])
def test_a_flipped_bit_in_any_other_record_costs_no_event(kind):
    _, database = copy("mpi")
    record = next(record for record in database.records if record.kind == kind)
    events = [(event["process"], event["name"]) for event in dump()]
    flip(database.path, record.end - 1)
    assert [(event["process"], event["name"]) for event in dump()] == events
    assert check_damage_reported(database, record)["missing_ranks"] == []


def test_a_flipped_bit_in_a_ring_file_leaves_the_database():
    (database,) = copy("killed")
    flip(database.path.with_suffix(".ring"), 200)
    facts = check_reported(database.path.with_suffix(".ring"), "its header is damaged")
    assert facts["events"] == sum(chunk["count"] for chunk in database.bodies("chunk"))


def test_a_cut_ring_file_is_not_taken_for_a_whole_one():
    (database,) = copy("killed")
    ring = database.path.with_suffix(".ring")
    ring.write_bytes(ring.read_bytes()[:100_000])
    assert check_reported(ring, "it is cut off")["events"] == sum(chunk["count"] for chunk in database.bodies("chunk"))


@pytest.mark.parametrize("kept", [0, 1, 6, 11, 200, -1])
def test_a_cut_file_reads_up_to_the_cut(database, kept):
    chunk, held = chunks(database)[3]
    database.path.write_bytes(database.path.read_bytes()[: range(chunk.start, chunk.end)[kept]])
    assert numbers() == NUMBERS[: int(held[0])]
    facts = info()
    assert not facts["complete"]
    assert [open["regions"][0] for open in facts["open_regions"]] == ["all"]
    assert any("may be missing" in warning for warning in facts["warnings"])
    assert not any("damaged" in warning for warning in facts["warnings"])


def test_a_cut_after_any_record_reads():
    (database,) = copy("clean")
    data = database.path.read_bytes()
    for last in database.records:
        database.path.write_bytes(data[: last.end + 5])
        facts, cut = info(), Database(database.path)
        assert (facts["events"], facts["complete"]) == (sum(one["count"] for one in cut.bodies("chunk")), cut.has_ended)


@pytest.mark.parametrize("rank", [0, 1])
@pytest.mark.parametrize("left", [None, b"", b"\x94\xce\0\0"], ids=["missing", "empty", "cut"])
def test_a_rank_without_a_database_is_named(rank, left):
    path = copy("mpi")[rank].path
    path.unlink() if left is None else path.write_bytes(left)
    facts = info()
    assert (facts["processes"], facts["missing_ranks"], facts["complete"]) == (1, [rank], False)
    assert (facts["messages"], facts["unmatched_messages"]) == (0, 3)
    assert {event["process"] for event in dump()} == {1 - rank}
    for name, *flags in READING:
        done = kymo(name, "trace", *flags)
        assert f"missing: rank {rank} of 2" in done.stdout + done.stderr
        assert left is None or str(path) in done.stdout + done.stderr


def test_a_missing_trace_is_refused():
    check_refused("nowhere", "nowhere", "No such file or directory")


def test_a_directory_without_a_database_is_refused():
    Path("trace").mkdir()
    Path("trace/notes.txt").write_text("not a database")
    check_refused("trace", "trace", "not a kymo trace")


HEADER = Database(next((SAMPLES / "v1/clean").iterdir())).header
UNREADABLE = {
    "empty": (b"", "it is empty"),
    "text": (b"time,name\n1,solve\n", "not a kymo trace"),
    "zeros": (bytes(2 << 20), "not a kymo trace"),
    "other msgpack": (b"\x82\xa7version\x01\xa4kind\xa4kymo", "not a kymo trace"),
    "cut header": (frame("kymo", HEADER)[:-1], "header is cut off or damaged"),
    "newer": (frame("kymo", HEADER | {"version": 2}) * 2, "version 2, from a newer kymo"),
    "newer and unlike": (frame("kymo", {"host": 5, "version": 7}), "version 7, from a newer kymo"),
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_an_unreadable_file_is_refused_with_its_cause(case):
    content, cause = UNREADABLE[case]
    Path("trace").mkdir()
    Path("trace/a.kymo").write_bytes(content)
    check_refused("trace/a.kymo", "trace/a.kymo", cause)
    check_refused("trace", "trace/a.kymo", cause, commands=[["info"]])


def test_one_rank_from_a_newer_kymo_refuses_the_run():
    _, database = copy("mpi")
    rewrite(database, lambda kind, body: [(kind, body | {"version": 2} if kind == "kymo" else body)])
    check_refused("trace", database.path, "newer kymo")


def within_bounds(command, *flags, status=0):
    """Runs a command that fails if it takes 128 MiB, or the processor for longer than any honest reading could."""
    bounds = ["prlimit", f"--data={128 << 20}", "--cpu=20"]
    return run(*bounds, KYMO, command, "trace", *flags, status=status, env={"RAYON_NUM_THREADS": 2})


def nested(depth):
    return [nested(depth - 1)] if depth else 0


DAMAGED_RECORDS = {
    "stated length": lambda: (b"\x94\xce\xff\xff\xff\xff\xce\0\0\0\0", "are damaged"),
    "real length": lambda: (frame("note", {"text": "x" * (64 << 20)}), "are damaged"),
    "header": lambda: (frame("kymo", HEADER | {"command": [""] * (8 << 20)}), "past the limit of 1 MiB"),
    "nesting": lambda: (frame("note", {"text": "x", "added_later": nested(31)}), "can't be read"),
    "name length": lambda: (frame("name", {"id": 90, "text": "x" * (4 << 20) + "x"}), "past the limit of 4 MiB"),
    "name id": lambda: (frame("name", {"id": 2**24, "text": "x"}), "past the limit of 24 bits"),
}


@pytest.mark.parametrize("limit", DAMAGED_RECORDS)
def test_a_record_past_a_limit_is_reported_and_the_rest_reads(limit):
    (database,) = copy("clean")
    record, cause = DAMAGED_RECORDS[limit]()
    data, place = database.path.read_bytes(), database.records[1].end
    database.path.write_bytes(data[:place] + record + data[place:])
    facts = json.loads(within_bounds("info", "--json").stdout)
    database.path.unlink()
    (warning,) = facts["warnings"]
    assert str(database.path) in warning and cause in warning
    assert (facts["events"], facts["complete"]) == (19, False)


def add_chunk(database, events, count=0):
    """Appends a chunk of a thread of its own."""
    ticks = database.header["started"]["ticks"]
    body = {"thread": 9, "from": 0, "to": len(events), "first_ticks": ticks, "last_ticks": ticks, "count": count}
    with database.path.open("ab") as file:
        file.write(frame("chunk", body | {"kinds": 2**64 - 1, "events": events}))


def test_what_is_just_within_the_limits_reads():
    (database,) = copy("clean")
    text = "x" * (4 << 20)
    with database.path.open("ab") as file:
        file.write(frame("name", {"id": 90, "text": text, "added_later": nested(30)}))
    add_chunk(database, extended_event(255, *[2**64 - 1] * 4096) + b"\2\0" + bytes([90]), count=1)
    done = within_bounds("dump")
    assert (json.loads(done.stdout.splitlines()[-1])["name"] == text, done.stderr) == (True, "")


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        (extended_event(256), "kind is out of range"),
        (extended_event(200, *[0] * 4097), "too many fields"),
        (b"\3\0\x40" + b"\xff" * 9 + b"\1", "too many fields"),
        (b"\0\0" + b"\x80" * 10 + b"\0", "longer than 64 bits"),
    ],
    ids=["kind", "fields", "stated fields", "varint"],
)
def test_an_event_past_a_limit_is_refused(events, cause):
    (database,) = copy("clean")
    add_chunk(database, events)
    (line,) = within_bounds("info", status=1).stderr.splitlines()
    assert str(database.path) in line and cause in line


@pytest.mark.parametrize(
    ("changed", "change"),
    [
        ("kymo", {"launched_as": {"rank": 0, "size": 2**22 + 1}}),
        ("rank", {"size": 2**32 - 1}),
        ("rank", {"rank": 2**22}),
        ("communicator", {"members": [[0, 1, 2**22 + 1]]}),
        ("communicator", {"remote": [[0, 1, 2**32 - 1]] * 1000}),
    ],
)
def test_too_many_ranks_are_refused(changed, change):
    for database in copy("mpi"):
        rewrite(database, lambda kind, body: [(kind, body | change if kind == changed else body)])
    (line,) = within_bounds("info", status=1).stderr.splitlines()
    assert line.startswith("kymo: trace/") and f"limit of {2**22} ranks" in line


def test_begins_past_the_greatest_depth_close_the_innermost():
    (database,) = copy("clean")
    begins = 2**20 + 5
    add_chunk(database, b"\0\0\1" * begins + b"\1\0" * begins, count=2 * begins)
    facts = json.loads(within_bounds("info", "--json").stdout)
    assert (facts["begins_without_end"], facts["ends_without_begin"]) == (5, 5)


def test_the_largest_ids_and_counts_in_events_take_neither_time_nor_memory():
    (database,) = copy("clean")
    most = 2**64 - 1
    add_chunk(database, b"\0\0\xff\xff\xff\xff\x0f" + extended_event(8, 3, most, most) * 100, count=1)
    profile = json.loads(within_bounds("report", "--json").stdout)["regions"]
    assert [region["calls"] for region in profile if region["name"] == "(unknown name)"] == [1]


@pytest.mark.parametrize(
    ("word", "value", "cause"),
    [(1, 2, "newer kymo"), (2, 2**20 + 1, "out of range"), (4, 2**28, "out of range"), (4, 2**63, "out of range")],
)
def test_a_ring_file_past_a_limit_is_reported_and_the_database_reads(word, value, cause):
    (database,) = copy("killed")
    with database.path.with_suffix(".ring").open("r+b") as ring:
        ring.seek(8 * word)
        ring.write(struct.pack("<Q", value))
    facts = json.loads(within_bounds("info", "--json").stdout)
    assert any(".ring" in warning and cause in warning for warning in facts["warnings"])
    assert facts["events"] == sum(chunk["count"] for chunk in database.bodies("chunk"))


def compress(path):
    packed = path.with_name(f"{path.name}.gz")
    packed.write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    return packed


def test_a_compressed_database_reads_as_it_is(database):
    events, facts = dump(), info()
    packed = compress(database.path)
    assert (dump(), info()) == (dump(packed), info(packed)) == (events, facts)


def test_some_ranks_may_be_compressed():
    first, _ = copy("mpi")
    compress(first.path)
    assert (dump(), info()) == (dump(SAMPLES / "v1/mpi"), info(SAMPLES / "v1/mpi"))


def test_a_compressed_ring_file_is_found_beside_a_plain_database():
    (database,) = copy("killed")
    compress(database.path.with_suffix(".ring"))
    assert dump() == dump(SAMPLES / "v1/killed")


def test_a_cut_compressed_database_reads_up_to_the_cut(database):
    packed = compress(database.path)
    packed.write_bytes(packed.read_bytes()[: packed.stat().st_size * 3 // 4])
    found = numbers()
    assert 0 < len(found) < len(NUMBERS) and found == NUMBERS[: len(found)]
    assert not info()["complete"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "it is empty"), (b"plain text, and no gzip", "gzip"), (gzip.compress(b"text"), "not a kymo trace")],
    ids=["empty", "not compressed", "foreign"],
)
def test_a_compressed_file_that_holds_no_database_is_refused(content, cause):
    Path("a.kymo.gz").write_bytes(content)
    check_refused("a.kymo.gz", "a.kymo.gz", cause)

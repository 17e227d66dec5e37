"""A reader of kymo databases, written from docs/format.md on Python's msgpack. It shares no code with kymo.

It is strict: damage raises ValueError, and only a cut at the end is accepted. It does not look into ring files.
"""

import bisect
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgpack

PREFIX = struct.Struct(">BBIBI")
OPS = ("begin", "end", "instant")
EXTENDED = {
    2: ("end", ["name"]),
    3: ("counter", ["name", "value"]),
    4: ("complete", ["name", "start_ns", "duration_ns"]),
    5: ("pause", []),
    6: ("resume", []),
    7: ("stall", ["ticks"]),
    8: ("lost", ["total", "ends", "begins"]),
    9: ("bad_name", []),
    10: ("thread_end", []),
    11: ("begin", ["name", "communicator", "peer", "tag"]),
    12: ("sent", ["bytes", "communicator", "peer", "tag"]),
    13: ("received", ["bytes", "communicator", "peer", "tag", "posted_before", "order"]),
    14: ("collective", ["communicator", "sent", "received", "root"]),
    15: ("sent_paused", ["communicator", "peer", "tag"]),
    16: ("received_paused", ["communicator", "peer", "tag", "posted", "order"]),
    17: ("begin", ["name"]),
    18: ("general", ["name", "code"]),
}
# The fields of these kinds go on past the named ones, and end with arguments.
OPEN_ENDED = (2, 17, 18)
ENVELOPE = ("communicator", "peer", "tag")
COUNTED = ("begin", "end", "instant", "counter", "complete", "general")


@dataclass(frozen=True)
class Record:
    kind: str
    body: dict
    # Where its frame starts and ends in the file.
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Event:
    ticks: int
    # One of OPS or of the kinds in EXTENDED. A begin with a peer is a "begin" that has fields.
    kind: str
    name: str | None
    # By their names in EXTENDED. What a short "sent" or "received" leaves out is filled in. Arguments are "args".
    # In place of its code, a "general" has "phase", "scope", and those of the fields in `general_fields` that it has.
    fields: dict


def frame(kind, body) -> bytes:
    """A record in its frame, for tests that make or change a database."""
    content = msgpack.packb(kind) + msgpack.packb(body)
    return PREFIX.pack(0x94, 0xCE, len(content), 0xCE, zlib.crc32(content)) + content


def read_records(data: bytes) -> list[Record]:
    unpacker = msgpack.Unpacker(max_buffer_size=len(data) + 1)
    unpacker.feed(data)
    records, start = [], 0
    for length, checksum, kind, body in unpacker:
        content = data[start + PREFIX.size : unpacker.tell()]
        if (len(content), zlib.crc32(content)) != (length, checksum):
            raise ValueError(f"the record at byte {start} is damaged")
        records.append(Record(kind, body, start, unpacker.tell()))
        start = unpacker.tell()
    return records


def varint(stream: Iterator[int]) -> int:
    value = 0
    for shift, byte in zip(range(0, 64, 7), stream, strict=False):
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError("a chunk holds a number without an end")


def signed(number: int) -> int:
    return (number >> 1) ^ -(number & 1)


def real(number: int) -> float:
    return struct.unpack(">d", number.to_bytes(8, "little"))[0]


def field_value(field: str, number: int):
    return {"peer": signed, "tag": signed, "value": real}.get(field, int)(number)


def general_fields(code: int, rest: Iterator[int], names: dict) -> dict:
    """What a general event's code says, and the fields that it calls for."""
    fields = {"phase": chr(code & 0x7F), "scope": "tpg"[code >> 7 & 3]}
    track = [None, signed, names.get]
    readers = {
        "id": code >> 9 & 1 and int,
        "time_ns": code >> 10 & 1 and int,
        "process": track[code >> 11 & 3],
        "thread": track[code >> 13 & 3],
        "duration_ns": fields["phase"] == "X" and int,
        "value": fields["phase"] == "C" and real,
    }
    return fields | {field: read(next(rest)) for field, read in readers.items() if read}


def arguments(rest: Iterator[int], names: dict) -> dict:
    found = {}
    for tag in rest:
        value = next(rest)
        if tag & 7 in (3, 4):
            value = b"".join(next(rest).to_bytes(8, "little") for _ in range(0, value, 8))[:value]
        found[names[tag >> 3]] = (signed, real, bool, bytes.decode, msgpack.unpackb)[tag & 7](value)
    return found


def expanded(form: int, stream: Iterator[int], shapes: dict) -> tuple[int, list[int]]:
    """The kind and the fields that an event in the short form stands for."""

    def number(length):
        return int.from_bytes(bytes(next(stream) for _ in range(length)), "little")

    slot, lengths = next(stream), next(stream)
    if form == 1:
        shapes[slot] = number(8)
    shape, first, second = shapes[slot], number(lengths & 15), number(lengths >> 4)
    kind, leading = [(17, []), (2, []), (18, [ord("i")])][shape & 3]
    pairs = [shape >> 20 & 0x1FFFFF, first, *([shape >> 41, second] if shape >> 41 else [])]
    return kind, [shape >> 2 & 0x3FFFF, *leading, *pairs]


def unpack(chunk: dict, texts: dict) -> Iterator[tuple[int, str, dict]]:
    """The ticks, kind and fields of a chunk's events, as they are stored."""
    stream, ticks, begun, shapes = iter(chunk["events"]), chunk["first_ticks"], [], {}
    for low in stream:
        head = low | next(stream) << 8
        ticks += (head >> 3) + (varint(stream) << 13 if head & 4 else 0)
        if head & 3 == 3:
            number = varint(stream)
            if number < 2:
                number, numbers = expanded(number, stream, shapes)
            else:
                numbers = [varint(stream) for _ in range(varint(stream))]
            if number not in EXTENDED:
                continue
            kind, names = EXTENDED[number]
            fields = {field: field_value(field, value) for field, value in zip(names, numbers, strict=False)}
            rest = iter(numbers[len(names) :])
            if kind == "general":
                fields |= general_fields(fields.pop("code"), rest, texts)
            if number in OPEN_ENDED and (args := arguments(rest, texts)):
                fields["args"] = args
        else:
            kind = OPS[head & 3]
            fields = {"name": begun.pop() if kind == "end" else varint(stream)}
        if kind == "begin":
            begun.append(fields["name"])
        yield ticks, kind, fields


def members(runs) -> list[int]:
    """The world ranks of a communicator's `members` or `remote`."""
    return [first + stride * step for first, stride, count in runs for step in range(count)]


class Database:
    def __init__(self, path):
        self.path = Path(path)
        data = self.path.read_bytes()
        self.records = read_records(data)
        if not self.records or self.records[0].kind != "kymo" or self.records[0].body["version"] != 1:
            raise ValueError(f"{path} is not a database of version 1")
        self.header = self.records[0].body
        self.is_cut = self.records[-1].end < len(data)
        self.has_ended = bool(self.bodies("end"))
        self.names = {name["id"]: name["text"] for name in self.bodies("name")}
        firsts_last = reversed(self.bodies("location"))
        self.locations = {self.names[place["name"]]: (place["file"], place["line"]) for place in firsts_last}
        self.communicators = {communicator["id"]: communicator for communicator in self.bodies("communicator")}
        self.rank = next((body["rank"] for body in self.bodies("rank")), None)
        losses = sorted(self.bodies("loss"), key=lambda loss: loss["total"])
        self.lost_events = sum({loss["thread"]: loss["total"] for loss in losses}.values())

    def bodies(self, kind: str) -> list[dict]:
        return [record.body for record in self.records if record.kind == kind]

    @cached_property
    def threads(self) -> dict[int, list[Event]]:
        """Each thread's events, by its id. Nesting is as it was recorded, not repaired."""
        threads, positions, envelopes = {}, {}, {}
        for chunk in self.bodies("chunk"):
            thread = chunk["thread"]
            if chunk["from"] != positions.get(thread, 0):
                raise ValueError(f"the chunks of thread {thread} leave a gap or overlap at word {chunk['from']}")
            positions[thread] = chunk["to"]
            events = list(self._events(chunk, envelopes.setdefault(thread, [])))
            if sum(event.kind in COUNTED for event in events) != chunk["count"]:
                raise ValueError(f"a chunk of thread {thread} misstates its count")
            threads.setdefault(thread, []).extend(events)
        return threads

    @property
    def events(self) -> list[Event]:
        """The events of all threads, one thread after another."""
        return [event for _, events in sorted(self.threads.items()) for event in events]

    def _events(self, chunk: dict, envelopes: list[dict]) -> Iterator[Event]:
        for ticks, kind, fields in unpack(chunk, self.names):
            name = self.names.get(fields.pop("name", None))
            if kind == "begin":
                envelopes.append(fields)
            elif kind == "end" and envelopes:
                envelopes.pop()
            elif kind in ("sent", "received") and len(fields) == 1:
                fields |= {field: envelopes[-1][field] for field in ENVELOPE}
            if kind == "received":
                fields = {"posted_before": 0, "order": 0} | fields
            yield Event(ticks, kind, name, fields)

    @cached_property
    def _readings(self) -> list[tuple[int, int]]:
        pairs = [self.header["origin"], self.header["started"], *self.bodies("clock"), *self.bodies("end")]
        return sorted({pair["ticks"]: pair["monotonic_ns"] for pair in pairs}.items())

    def nanoseconds(self, ticks: int) -> int:
        """The time of `ticks` on the clock of `kymo_now`."""
        readings = self._readings
        after = bisect.bisect(readings, (ticks,))
        (from_ticks, from_ns), (to_ticks, to_ns) = (
            readings[after - 1 : after + 1] if 0 < after < len(readings) else (readings[0], readings[-1])
        )
        monotonic_ns = from_ns + (ticks - from_ticks) * (to_ns - from_ns) // (to_ticks - from_ticks)
        return monotonic_ns - self.header["origin"]["monotonic_ns"]


def databases(trace="trace") -> list[Database]:
    """Every database of a trace directory: ranks in their order, then other processes as they started."""
    found = [Database(path) for path in Path(trace).glob("*.kymo")]
    return sorted(found, key=lambda one: (one.rank is None, one.rank, one.header["started"]["monotonic_ns"]))

"""Writes the trace of a job that is too large to run: a ring of ranks that compute, exchange halos and reduce."""

import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgpack

NAMES = {
    "step": "",
    "relax": "",
    "MPI_Init": "mpi",
    "MPI_Sendrecv": "mpi",
    "MPI_Allreduce": "mpi",
    "MPI_Finalize": "mpi",
}
BEGIN, END, EXTENDED = 0, 1, 3
BEGIN_WITH_PEER, SENT, RECEIVED, COLLECTIVE = 11, 12, 13, 14
WORLD = 1
RANKS_PER_NODE = 64
WORK_NS = 1_000_000
LATENCY_NS = 5_000
EPOCH_NS = 1_700_000_000 * 10**9


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _event(op: int, elapsed_ns: int, *numbers: int) -> bytes:
    rest = [elapsed_ns >> 13] if elapsed_ns >> 13 else []
    head = struct.pack("<H", op | 4 * len(rest) | (elapsed_ns & 0x1FFF) << 3)
    return head + b"".join(map(_varint, [*rest, *numbers]))


def _extended(kind: int, *fields: int) -> bytes:
    return _event(EXTENDED, 0, kind, len(fields), *fields)


def _id(name: str) -> int:
    return list(NAMES).index(name) + 1


def _region(name: str, length_ns: int, details: bytes = b"") -> bytes:
    return _event(BEGIN, 0, _id(name)) + details + _event(END, length_ns)


def _frame(kind: str, body: dict[str, Any]) -> bytes:
    content: bytes = msgpack.packb(kind) + msgpack.packb(body)
    return struct.pack(">BBIBI", 0x94, 0xCE, len(content), 0xCE, zlib.crc32(content)) + content


@dataclass(frozen=True)
class Job:
    """Its rank `slow` relaxes for twice as long as the others."""

    ranks: int
    steps: int
    slow: int = 1

    @property
    def events(self) -> int:
        return self.ranks * (4 + 8 * self.steps)

    def write(self, directory: Path) -> Path:
        directory.mkdir()
        for rank in range(self.ranks):
            (directory / f"job-node{rank // RANKS_PER_NODE}-{rank}-0.kymo").write_bytes(self._database(rank))
        return directory

    def _step(self, rank: int) -> bytes:
        left, right = (rank - 1) % self.ranks, (rank + 1) % self.ranks
        work = WORK_NS * (2 if rank == self.slow else 1)
        exchange = LATENCY_NS + (WORK_NS if left == self.slow else 0)
        reduction = 2 * WORK_NS + 2 * LATENCY_NS - work - exchange
        return b"".join(
            [
                _event(BEGIN, 0, _id("step")),
                _region("relax", work),
                _extended(BEGIN_WITH_PEER, _id("MPI_Sendrecv"), WORLD, 2 * right, 0),
                _extended(SENT, 256),
                _extended(RECEIVED, 256, WORLD, 2 * left, 0, 0, 0),
                _event(END, exchange),
                _region("MPI_Allreduce", reduction, _extended(COLLECTIVE, WORLD, 8, 8, 0)),
                _event(END, 0),
            ]
        )

    def _database(self, rank: int) -> bytes:
        node, place = rank // RANKS_PER_NODE, {"rank": rank, "size": self.ranks}
        end = 2 * LATENCY_NS + self.steps * (2 * WORK_NS + 2 * LATENCY_NS)
        # Each node's wall clock is off by up to half a millisecond.
        wall_ns = EPOCH_NS + node * 7919 % 500 * 1000
        first, last = ({"ticks": time, "monotonic_ns": time, "wall_ns": wall_ns + time} for time in (0, end))
        owner = {"boot_id": f"boot{node}", "pid_namespace": 1, "pid": 1000 + rank, "start_time": 1}
        header = {"version": 1, "run": "job", "job": "job", "launched_as": place, "host": f"node{node}", "owner": owner}
        clock = {"clock": "monotonic", "clock_domain": f"boot{node} 0", "origin": first, "started": first}
        events = _region("MPI_Init", LATENCY_NS) + self._step(rank) * self.steps + _region("MPI_Finalize", LATENCY_NS)
        count, kinds = self.events // self.ranks, sum(1 << kind for kind in range(BEGIN_WITH_PEER, COLLECTIVE + 1))
        chunk = {"thread": 1, "from": 0, "to": count, "first_ticks": 0, "last_ticks": end, "count": count}
        records: list[tuple[str, dict[str, Any]]] = [
            ("kymo", header | clock | {"command": ["ring"]}),
            *(("name", {"id": _id(text), "text": text, "category": kind}) for text, kind in NAMES.items()),
            ("thread", {"id": 1, "tid": 1000 + rank}),
            ("rank", place),
            ("communicator", {"id": WORLD, "key": 1, "members": [[0, 1, self.ranks]]}),
            ("chunk", chunk | {"kinds": kinds, "events": events}),
            ("end", last),
        ]
        return b"".join(_frame(*record) for record in records)

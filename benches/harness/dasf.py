"""Reading a DASF file, against Python's `msgpack` merely unpacking its records."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import msgpack

from .commands import Failure, measure
from .settings import Settings, scratch
from .table import Row, at_most, millions

RECORDS = 1_000_000
PREFIX_BYTES = 8
WORKERS = 8
KINDS = ["add", "matmul", "getitem", "store"]


def dasf(settings: Settings) -> Iterator[Row]:
    tasks = min(RECORDS, settings.events) // 2
    ours, theirs = [], []
    with scratch() as directory:
        path = directory / "traces.msgpack"
        _write(path, tasks)
        for _ in range(settings.repeats):
            outcome = measure([settings.kymo, "info", "--json", path])
            if (events := json.loads(outcome.stdout)["events"]) != 2 * tasks:
                raise Failure(f"kymo info finds {events} of {2 * tasks} records")
            ours.append(outcome.wall_ns / 1e9)
            theirs.append(_seconds_to_unpack(path))
        megabytes = path.stat().st_size / 1e6
    note = f"{median(ours):.2f} s against {median(theirs):.2f} s; {megabytes:.0f} MB"
    what = f"`kymo info`, a DASF file of {millions(2 * tasks)} records"
    yield at_most(what, median(ours) / median(theirs), 1, "times Python's `msgpack`", note)


def _write(path: Path, tasks: int) -> None:
    with path.open("wb") as file:
        for task in range(tasks):
            for record in _records_of(task):
                body = msgpack.packb(record)
                file.write(len(body).to_bytes(PREFIX_BYTES, "big") + body)


def _records_of(task: int) -> Iterator[dict[str, Any]]:
    """The two that DASF's Dask plugin writes when a task ends."""
    kind, timestamp = KINDS[task % len(KINDS)], 5000 + task / 1000
    key = f"('{kind}-00000001', {task}, 0)"
    worker = {"process_id": "node1", "thread_id": f"worker-node1-{task % WORKERS}"}
    result = {"state": "memory", "size": 8192, "shape": [32, 32], "dtype": "float64", "type": "<class 'numpy.ndarray'>"}
    graph = {"dependencies": [], "dependents": [f"('store-00000001', {task})"]}
    compute = {"name": "Compute", "timestamp": timestamp, "duration": 0.002 + task % 11 / 1000, "phase": "X"}
    yield compute | worker | {"args": {"key": key, "name": kind} | result | graph}
    memory = {"name": "Managed Memory", "timestamp": timestamp, "phase": "I", "scope": "g"}
    yield memory | worker | {"args": {"key": key, "state": "memory", "size": 8192 * task, "tasks": task}}


def _seconds_to_unpack(path: Path) -> float:
    """Neither Python's start nor reading the file counts, while both do for kymo."""
    data, offset, unpack = memoryview(path.read_bytes()), 0, msgpack.unpackb
    start, size = time.perf_counter(), len(data)
    while offset < size:
        body = offset + PREFIX_BYTES
        offset = body + int.from_bytes(data[offset:body], "big")
        unpack(data[body:offset])
    return time.perf_counter() - start

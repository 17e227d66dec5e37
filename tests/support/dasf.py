"""Reads and writes DASF's file without kymo. Reading is as strict as DASF's own, and uses the same library."""

from pathlib import Path

import ormsgpack

# Each phase's keys, in the order in which DASF writes them.
KEYS = {
    "I": ["name", "timestamp", "phase", "scope", "process_id", "thread_id", "args"],
    "X": ["name", "timestamp", "duration", "phase", "process_id", "thread_id", "args"],
    "B": ["name", "timestamp", "phase", "process_id", "thread_id", "args"],
    "E": ["name", "timestamp", "phase", "process_id", "thread_id", "args"],
}


def read(path, prefix_bytes=8):
    """Every record as a dict. Raises ValueError for a cut, or for anything that DASF would not have written."""
    data, records, offset = Path(path).read_bytes(), [], 0
    while offset < len(data):
        start = offset + prefix_bytes
        end = start + int.from_bytes(data[offset:start], "big")
        if end > len(data):
            raise ValueError(f"{path}: the record at byte {offset} is cut")
        # With no options, ormsgpack refuses keys that are not text, extension types and invalid UTF-8.
        record = ormsgpack.unpackb(data[start:end])
        if not isinstance(record, dict) or list(record) != KEYS.get(record.get("phase")):
            raise ValueError(f"{path}: the record at byte {offset} does not have DASF's keys: {record!r}")
        records.append(record)
        offset = end
    return records


def instant(name, timestamp=1.5, **keys):
    """A record with DASF's defaults."""
    return dict(zip(KEYS["I"], [name, timestamp, "I", "g", 0, 0, {}], strict=True)) | keys


def frame(record, prefix_bytes=8):
    body = ormsgpack.packb(record)
    return len(body).to_bytes(prefix_bytes, "big") + body

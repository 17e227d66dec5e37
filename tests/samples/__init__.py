"""Real traces of each format version, the programs that made them, and ways to change a copy."""

import gzip
import shutil
from pathlib import Path

from support.database import databases, frame

SAMPLES = Path(__file__).resolve().parent


def copy(sample):
    """Unpacks a sample of version 1 into the directory "trace", and returns its databases."""
    shutil.copytree(SAMPLES / "v1" / sample, "trace")
    for packed in Path("trace").glob("*.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
        packed.unlink()
    return databases()


def rewrite(database, change):
    """Replaces each record by the (kind, body) pairs that `change(kind, body)` gives."""
    records = [changed for record in database.records for changed in change(record.kind, record.body)]
    database.path.write_bytes(b"".join(frame(*record) for record in records))


def extended_event(kind, *fields):
    """A packed event that comes 0 ticks after the one before it."""
    packed = bytearray(b"\3\0")
    for number in (kind, len(fields), *fields):
        while number >= 0x80:
            packed.append(number & 0x7F | 0x80)
            number >>= 7
        packed.append(number)
    return bytes(packed)

"""Turns any Python value into one that MessagePack holds and DASF's reader accepts."""

import datetime
import enum
import math
import numbers
import os
import reprlib
from collections.abc import Mapping, Sequence
from collections.abc import Set as AbstractSet
from typing import Any

import msgpack

AS_THEY_ARE = frozenset({str, float, bool, bytes, type(None)})
# Well below what kymo's readers accept. It also ends cycles.
_MAX_DEPTH = 64
# No more elements than this fit into an event of the default recorder.
_MAX_RECORDED_ELEMENTS = 1 << 15

_brief = reprlib.Repr()
_brief.maxlevel = 3
_brief.maxother = _brief.maxlong = 200


class _Unfit(Exception):
    pass


class _Allowance:
    """The elements that one value may still have, at all its levels together."""

    def __init__(self, elements: int) -> None:
        self.elements = elements


def pack(value: object) -> bytes:
    packed: bytes = msgpack.packb(value, unicode_errors="backslashreplace")
    return packed


def as_argument(value: object) -> bool | int | float | str | bytes:
    """One of the recorder's types, of which `bytes` stands for MessagePack."""
    plain = simplify(value, _MAX_RECORDED_ELEMENTS)
    if isinstance(plain, str):
        return plain.encode(errors="backslashreplace").decode()
    if isinstance(plain, float) or (isinstance(plain, int) and plain < 1 << 63):
        return plain
    return pack(plain)


def simplify(value: object, max_elements: int) -> object:
    """Never fails: what has no plain form becomes a text that describes it."""
    try:
        return _plain(value, _MAX_DEPTH, _Allowance(max_elements))
    except Exception:  # noqa: BLE001 (the value runs code of its own)
        return _describe(value)


def simplify_key(key: object) -> str:
    if type(key) is str:
        return key
    plain = simplify(key, _MAX_RECORDED_ELEMENTS)
    return plain if isinstance(plain, str) else repr(tuple(plain) if isinstance(plain, list) else plain)


def _describe(value: object) -> str:
    try:
        return _brief.repr(value)
    except Exception:  # noqa: BLE001 (the value runs code of its own)
        return f"<{type(value).__name__}>"


def _plain(value: Any, depth: int, allowance: _Allowance) -> object:
    kind = type(value)
    if kind in AS_THEY_ARE:
        return value
    if kind is int:
        return value if -(1 << 63) <= value < 1 << 64 else str(value)
    if kind not in (dict, list, tuple):
        value = _built_in(value, allowance.elements)
        if not isinstance(value, (dict, list)):
            return _plain(value, depth, allowance)
    allowance.elements -= len(value)
    if depth == 0 or allowance.elements < 0:
        raise _Unfit
    if isinstance(value, dict):
        return {simplify_key(key): _plain(item, depth - 1, allowance) for key, item in value.items()}
    return [_plain(item, depth - 1, allowance) for item in value]


def _built_in(value: Any, max_elements: int) -> object:
    """Converts the outermost level only."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, os.PathLike) or type(value).__module__ == "uuid":
        return str(value)
    if hasattr(value, "tolist") and not isinstance(value, type):
        return _array_or_scalar(value, max_elements)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if hasattr(type(value), "__dataclass_fields__"):
        import dataclasses  # It is slow to load, and has been loaded by now.

        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, (Mapping, Sequence, AbstractSet)) and len(value) <= max_elements:
        return dict(value) if isinstance(value, Mapping) else list(value)
    return _describe(value)


def _array_or_scalar(value: Any, max_elements: int) -> object:
    """For NumPy and its likes, without importing them."""
    shape = tuple(getattr(value, "shape", ()))
    if math.prod(shape) > max_elements:
        return f"<{type(value).__name__} of shape {shape}>"
    listed = value.tolist()
    # Python has no type for a long double, so NumPy gives it back.
    return float(value) if type(listed) is type(value) else listed

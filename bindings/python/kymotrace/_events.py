"""DASF's events, and their records in a database."""

from dataclasses import dataclass, field
from typing import Any, Final

import msgpack

from ._values import AS_THEY_ARE, pack, simplify, simplify_key


class EventPhases:
    """The letters of the Trace Event format."""

    COMPLETE: Final = "X"
    DURATION_BEGIN: Final = "B"
    DURATION_END: Final = "E"
    INSTANT: Final = "I"
    ASYNC_BEGIN: Final = "b"
    ASYNC_INSTANT: Final = "n"
    ASYNC_END: Final = "e"
    FLOW_BEGIN: Final = "s"
    FLOW_STEP: Final = "t"
    FLOW_END: Final = "f"
    COUNTER: Final = "C"
    OBJECT_CREATED: Final = "N"
    OBJECT_SNAPSHOT: Final = "O"
    OBJECT_DESTROYED: Final = "D"
    METADATA: Final = "M"
    MARK: Final = "R"


class InstantEventScope:
    """What an instant concerns."""

    GLOBAL: Final = "g"
    PROCESS: Final = "p"
    THREAD: Final = "t"


# DASF's own callers pass host names and None.
Identity = int | str | None


@dataclass
class InstantEvent:
    """A moment. Times are seconds, here and in the other events."""

    name: str
    timestamp: float
    phase: str = EventPhases.INSTANT
    scope: str = InstantEventScope.GLOBAL
    process_id: Identity = 0
    thread_id: Identity = 0
    args: dict[str, Any] = field(default_factory=dict)


@dataclass
class CompleteEvent:
    """A whole region, which starts at `timestamp`."""

    name: str
    timestamp: float
    duration: float
    phase: str = EventPhases.COMPLETE
    process_id: Identity = 0
    thread_id: Identity = 0
    args: dict[str, Any] = field(default_factory=dict)


@dataclass
class DurationBeginEvent:
    """The begin of a region."""

    name: str
    timestamp: float
    phase: str = EventPhases.DURATION_BEGIN
    process_id: Identity = 0
    thread_id: Identity = 0
    args: dict[str, Any] = field(default_factory=dict)


@dataclass
class DurationEndEvent:
    """The end of a region. Its phase is `E`, where DASF's default is `B`."""

    name: str
    timestamp: float
    phase: str = EventPhases.DURATION_END
    process_id: Identity = 0
    thread_id: Identity = 0
    args: dict[str, Any] = field(default_factory=dict)


EventTypes = CompleteEvent | InstantEvent | DurationBeginEvent | DurationEndEvent

event_classes: dict[str, type[EventTypes]] = {
    kind.phase: kind for kind in (CompleteEvent, InstantEvent, DurationBeginEvent, DurationEndEvent)
}


# A million floats still fit into a record.
_MAX_ELEMENTS = 1 << 20


def to_record(event: EventTypes) -> bytes:
    record = {key: getattr(event, key) for key in event.__dataclass_fields__}
    for key, value in record.items():
        if isinstance(value, dict):
            # One by one, so that an argument that must be replaced leaves the others as they are.
            record[key] = {simplify_key(name): simplify(item, _MAX_ELEMENTS) for name, item in value.items()}
        elif type(value) not in AS_THEY_ARE:
            record[key] = simplify(value, _MAX_ELEMENTS)
    return pack(record)


def from_record(body: bytes) -> EventTypes:
    record = msgpack.unpackb(body)
    return event_classes[record["phase"]](**record)

"""Records what a Python program does, on one timeline with its native code, and reads traces into pandas."""

from ._databases import EventDatabase, FileDatabase
from ._errors import Error, InvalidError, LockTimeout, ReadError, TraceWarning, WriteError
from ._events import (
    CompleteEvent,
    DurationBeginEvent,
    DurationEndEvent,
    EventPhases,
    EventTypes,
    InstantEvent,
    InstantEventScope,
    event_classes,
)
from ._native import (
    Region,
    begin,
    complete,
    counter,
    end,
    event,
    flush,
    instant,
    name_process,
    name_thread,
    now,
    pause,
    region,
    resume,
)
from ._profiler import EventProfiler
from ._tables import Trace, load

__all__ = [
    "CompleteEvent",
    "DurationBeginEvent",
    "DurationEndEvent",
    "Error",
    "EventDatabase",
    "EventPhases",
    "EventProfiler",
    "EventTypes",
    "FileDatabase",
    "InstantEvent",
    "InstantEventScope",
    "InvalidError",
    "LockTimeout",
    "ReadError",
    "Region",
    "Trace",
    "TraceWarning",
    "WriteError",
    "begin",
    "complete",
    "counter",
    "end",
    "event",
    "event_classes",
    "flush",
    "instant",
    "load",
    "name_process",
    "name_thread",
    "now",
    "pause",
    "region",
    "resume",
]

"""Records what a Python program does, on one timeline with its native code, and reads traces into pandas."""

import importlib
from typing import TYPE_CHECKING

from . import _workers  # noqa: F401
from ._errors import Error, InvalidError, LockTimeout, ReadError, TraceWarning, WriteError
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

if TYPE_CHECKING:
    from ._databases import EventDatabase, FileDatabase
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
    from ._profiler import EventProfiler
    from ._tables import Trace, load
else:

    def __getattr__(name):
        """Imports those on first use, since every rank of a job would wait for them."""
        for module in ("._events", "._databases", "._profiler", "._tables") if name in __all__ else ():
            if name in (defined := vars(importlib.import_module(module, __name__))):
                return globals().setdefault(name, defined[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__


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

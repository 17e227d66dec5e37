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
    from ._files import chop, header, idealise, md5, remove, sort_by_size
    from ._histograms import histogram, openmp_regions, openmp_summary, read_histogram
    from ._pop import pop, thread_statistics
    from ._profiler import EventProfiler
    from ._profiles import CProfileData, CProfileExtractor, CProfileRecord, ProfileData, ProfileExtractor, ProfileRecord
    from ._store import CProfileStorage, ProfileStorage
    from ._tables import Trace, load
else:

    def __getattr__(name):
        """Imports those on first use, since every rank of a job would wait for them."""
        modules = ("events", "databases", "profiler", "tables", "files", "histograms", "pop", "profiles", "store")
        for module in modules if name in __all__ else ():
            if name in (defined := vars(importlib.import_module(f"._{module}", __name__))):
                return globals().setdefault(name, defined[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__


__all__ = [
    "CProfileData",
    "CProfileExtractor",
    "CProfileRecord",
    "CProfileStorage",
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
    "ProfileData",
    "ProfileExtractor",
    "ProfileRecord",
    "ProfileStorage",
    "ReadError",
    "Region",
    "Trace",
    "TraceWarning",
    "WriteError",
    "begin",
    "chop",
    "complete",
    "counter",
    "end",
    "event",
    "event_classes",
    "flush",
    "header",
    "histogram",
    "idealise",
    "instant",
    "load",
    "md5",
    "name_process",
    "name_thread",
    "now",
    "openmp_regions",
    "openmp_summary",
    "pause",
    "pop",
    "read_histogram",
    "region",
    "remove",
    "resume",
    "sort_by_size",
    "thread_statistics",
]

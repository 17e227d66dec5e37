"""Recording kymo traces, and checking that they hold everything."""

import json
from pathlib import Path

from . import build
from .commands import Failure, run
from .loop import Loop, run_loop
from .settings import Settings, scratch


def record(settings: Settings, trace: Path, events: int, threads: int = 1) -> Loop:
    loop = run_loop([build.kymo_loop(settings.prefix)], events, threads, {"KYMO_OUTPUT": trace})
    check(settings, trace, events=loop.events)
    return loop


def record_and_discard(settings: Settings, events: int, threads: int = 1) -> Loop:
    with scratch() as directory:
        return record(settings, directory / "trace", events, threads)


def check(settings: Settings, trace: Path, events: int = 0, messages: int = 0) -> int:
    """Fail unless the trace is whole. Returns its number of events, which may include the recorder's own."""
    info = json.loads(run([settings.kymo, "info", "--json", trace]))
    expected = {"complete": True, "lost_events": 0, "messages": messages, "unmatched_messages": 0}
    for key, value in expected.items():
        if info[key] != value:
            raise Failure(f"kymo info gives {key} = {info[key]}, not {value}")
    if info["events"] < events:
        raise Failure(f"the trace holds {info['events']} of {events} events")
    return int(info["events"])


def size_in_bytes(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())

"""What tracing adds to the latency of a small MPI message."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import build, traces
from .commands import Command, Failure, run
from .peers import eztrace
from .settings import Settings, scratch
from .table import Row, at_most, failed, millions

OPEN_MPI = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_btl": "self,vader"}
# A round trip takes as long as dozens of events, so their number is scaled down.
EVENTS_PER_TRIP = 100


@dataclass(frozen=True)
class Timing:
    message_ns: float
    messages: int


@dataclass(frozen=True)
class Traced:
    untraced: Timing
    timing: Timing
    trace_bytes: int

    @property
    def ratio(self) -> float:
        return self.timing.message_ns / self.untraced.message_ns


def pingpong(settings: Settings) -> Iterator[Row]:
    program = build.program("pingpong", "pingpong.c", compiler="mpicc.openmpi")
    trips = settings.events // EVENTS_PER_TRIP
    ours, theirs = [], []
    peer_failure = None
    for _ in range(settings.repeats):
        untraced = _time([program, trips])
        ours.append(_with_kymo(settings, program, trips, untraced))
        if peer_failure is None:
            try:
                theirs.append(_with_eztrace(program, trips, untraced))
            except Failure as failure:
                peer_failure = failure

    yield at_most("8-byte MPI ping-pong", _ratio(ours), 1.3, "times untraced", _describe(ours))
    what = "The same under EZTrace"
    if peer_failure is None:
        yield Row(what, f"{_ratio(theirs):.2f} times untraced", note=_describe(theirs))
    else:
        yield failed(what, peer_failure)


def _time(command: Command) -> Timing:
    for line in run(["mpirun.openmpi", "-np", 2, *command], OPEN_MPI).splitlines():
        if line.startswith("{"):
            return Timing(**json.loads(line))
    raise Failure("the ping-pong printed no timing")


def _with_kymo(settings: Settings, program: Path, trips: int, untraced: Timing) -> Traced:
    with scratch() as directory:
        timing = _time([settings.kymo, "run", "-o", directory / "trace", "--", program, trips])
        traces.check(settings, directory / "trace", messages=timing.messages)
        return Traced(untraced, timing, traces.size_in_bytes(directory))


def _with_eztrace(program: Path, trips: int, untraced: Timing) -> Traced:
    with scratch() as directory:
        timing = _time(["eztrace", "-t", "openmpi", "-o", directory, program, trips])
        if (found := eztrace.count_records(directory, "^MPI_(SEND|RECV) ")) != 2 * timing.messages:
            raise Failure(f"the trace holds {found} of {2 * timing.messages} sends and receives")
        return Traced(untraced, timing, traces.size_in_bytes(directory))


def _ratio(runs: Sequence[Traced]) -> float:
    return median(traced.ratio for traced in runs)


def _describe(runs: Sequence[Traced]) -> str:
    ratios = [traced.ratio for traced in runs]
    return (
        f"{min(ratios):.2f} to {max(ratios):.2f}; {median(traced.timing.message_ns for traced in runs):.0f} ns "
        f"a message, {median(traced.untraced.message_ns for traced in runs):.0f} ns untraced; "
        f"{median(traced.trace_bytes / traced.timing.messages for traced in runs):.1f} bytes a message on disk; "
        f"{millions(runs[0].timing.messages)} messages"
    )

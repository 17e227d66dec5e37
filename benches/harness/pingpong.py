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
LIBRARIES = {"openmpi": "Open MPI", "mpich": "MPICH"}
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
    trips = settings.events // EVENTS_PER_TRIP
    for family, library in LIBRARIES.items():
        program = build.program(f"pingpong_{family}", "pingpong.c", compiler=f"mpicc.{family}")
        runs = [_with_kymo(settings, family, program, trips) for _ in range(settings.repeats)]
        yield at_most(f"8-byte MPI ping-pong, {library}", _ratio(runs), 1.3, "times untraced", _describe(runs))
        yield at_most("Its size on disk", _size(runs), 32, "bytes a message")
        if family == "openmpi":
            yield _under_eztrace(settings, program, trips)


def _time(family: str, command: Command) -> Timing:
    for line in run([f"mpirun.{family}", "-np", 2, *command], OPEN_MPI).splitlines():
        if line.startswith("{"):
            return Timing(**json.loads(line))
    raise Failure("the ping-pong printed no timing")


def _with_kymo(settings: Settings, family: str, program: Path, trips: int) -> Traced:
    untraced = _time(family, [program, trips])
    with scratch() as directory:
        timing = _time(family, [settings.kymo, "run", "-o", directory / "trace", "--", program, trips])
        traces.check(settings, directory / "trace", messages=timing.messages)
        return Traced(untraced, timing, traces.size_in_bytes(directory))


def _under_eztrace(settings: Settings, program: Path, trips: int) -> Row:
    what = "The same under EZTrace"
    try:
        runs = [_with_eztrace(program, trips) for _ in range(settings.repeats)]
    except Failure as failure:
        return failed(what, failure)
    return Row(what, f"{_ratio(runs):.2f} times untraced", note=f"{_describe(runs)}; {_size(runs):.1f} bytes each")


def _with_eztrace(program: Path, trips: int) -> Traced:
    untraced = _time("openmpi", [program, trips])
    with scratch() as directory:
        timing = _time("openmpi", ["eztrace", "-t", "openmpi", "-o", directory, program, trips])
        if (found := eztrace.count_records(directory, "^MPI_(SEND|RECV) ")) != 2 * timing.messages:
            raise Failure(f"the trace holds {found} of {2 * timing.messages} sends and receives")
        return Traced(untraced, timing, traces.size_in_bytes(directory))


def _ratio(runs: Sequence[Traced]) -> float:
    return median(traced.ratio for traced in runs)


def _size(runs: Sequence[Traced]) -> float:
    return median(traced.trace_bytes / traced.timing.messages for traced in runs)


def _describe(runs: Sequence[Traced]) -> str:
    ratios = [traced.ratio for traced in runs]
    return (
        f"{min(ratios):.2f} to {max(ratios):.2f}; {median(traced.timing.message_ns for traced in runs):.0f} ns "
        f"a message, {median(traced.untraced.message_ns for traced in runs):.0f} ns untraced; "
        f"{millions(runs[0].timing.messages)} messages"
    )

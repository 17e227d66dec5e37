"""What tracing adds to an empty parallel region."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import build, traces
from .commands import Command, run
from .settings import Settings, scratch
from .table import Row, at_most, millions

RUNTIMES = {"gcc": "GCC's runtime", "clang": "LLVM's runtime"}
# A region takes as long as dozens of events, so their number is scaled down.
EVENTS_PER_REGION = 100


@dataclass(frozen=True)
class Timing:
    region_ns: float
    regions: int
    threads: int


@dataclass(frozen=True)
class Pair:
    untraced: Timing
    traced: Timing
    trace_bytes: int


def openmp(settings: Settings) -> Iterator[Row]:
    for compiler, runtime in RUNTIMES.items():
        program = build.program(f"parallel_region_{compiler}", "parallel_region.c", ["-g", "-fopenmp"], compiler)
        pairs = [_measure(settings, program) for _ in range(settings.repeats)]
        ratios = [pair.traced.region_ns / pair.untraced.region_ns for pair in pairs]
        note = (
            f"{min(ratios):.2f} to {max(ratios):.2f}; {median(pair.traced.region_ns for pair in pairs):.0f} ns "
            f"a region, {median(pair.untraced.region_ns for pair in pairs):.0f} ns untraced; "
            f"{median(pair.trace_bytes / pair.traced.regions for pair in pairs):.1f} bytes a region on disk; "
            f"{millions(pairs[0].traced.regions)} regions of {pairs[0].traced.threads} threads"
        )
        yield at_most(f"Empty parallel region, {runtime}", median(ratios), 1.3, "times untraced", note)


def _time(command: Command) -> Timing:
    return Timing(**json.loads(run(command)))


def _measure(settings: Settings, program: Path) -> Pair:
    command: Command = [program, settings.events // EVENTS_PER_REGION]
    untraced = _time(command)
    with scratch() as directory:
        traced = _time([settings.kymo, "run", "-o", directory / "trace", "--", *command])
        # A begin and an end for each thread, and for the region as a whole.
        traces.check(settings, directory / "trace", events=traced.regions * 2 * (traced.threads + 1))
        return Pair(untraced, traced, traces.size_in_bytes(directory))

"""What a `with` block of kymotrace costs. This Python must have the wheel and benches/requirements.txt."""

import json
import platform
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from . import traces
from .commands import run
from .settings import PROGRAMS, Settings, scratch
from .table import Row, at_most, millions, verdict

# VizTracer keeps a dictionary for each block, so their number is scaled down.
EVENTS_PER_BLOCK = 100


@dataclass(frozen=True)
class Timing:
    empty_ns: float
    kymo_ns: float
    viztracer_ns: float


def python(settings: Settings) -> Iterator[Row]:
    blocks = settings.events // EVENTS_PER_BLOCK
    runs = [_time(settings, blocks) for _ in range(settings.repeats)]
    note = (
        f"{median(timing.kymo_ns for timing in runs):.0f} ns a block, "
        f"{median(timing.empty_ns for timing in runs):.0f} ns for nullcontext(); "
        f"{millions(blocks)} blocks, Python {platform.python_version()}"
    )
    ratio = median(timing.kymo_ns / timing.empty_ns for timing in runs)
    yield at_most("Python `with` block", ratio, 3, "times nullcontext()", note)

    ratio = median(timing.viztracer_ns / timing.kymo_ns for timing in runs)
    note = f"{median(timing.viztracer_ns for timing in runs):.0f} ns a block"
    yield Row("The same with VizTracer's `log_event`", f"{ratio:.2f} times kymo", "above 1", verdict(ratio > 1), note)


def _time(settings: Settings, blocks: int) -> Timing:
    with scratch() as directory:
        printed = run([sys.executable, PROGRAMS / "with_block.py", blocks], {"KYMO_OUTPUT": directory / "trace"})
        traces.check(settings, directory / "trace", events=2 * blocks)
        return Timing(**json.loads(printed))

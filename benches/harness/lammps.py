"""What tracing adds to a real program: LAMMPS's melt example on two ranks."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from .commands import Command, Failure, run
from .pingpong import OPEN_MPI
from .settings import Settings, scratch
from .table import Row, at_most

EXAMPLE = Path("/usr/share/lammps/examples/melt/in.melt")
# The default number of events gives 2,500 steps, which take a few seconds.
EVENTS_PER_STEP = 20_000


def lammps(settings: Settings) -> Iterator[Row]:
    steps = max(settings.events // EVENTS_PER_STEP, 1)
    pairs = [_both(settings, steps) for _ in range(settings.repeats)]
    ratios = [traced / untraced for untraced, traced in pairs]
    note = f"{min(ratios):.3f} to {max(ratios):.3f}; {steps} steps in {median(one for one, _ in pairs):.2f} s untraced"
    yield at_most("LAMMPS on two ranks", median(ratios), 1.02, "times untraced", note)


def _both(settings: Settings, steps: int) -> tuple[float, float]:
    """The seconds without kymo, and with it."""
    with scratch() as directory:
        script, trace = directory / "in.melt", directory / "trace"
        script.write_text(re.sub(r"^run\s+\d+", f"run {steps}", EXAMPLE.read_text(), flags=re.MULTILINE))
        seconds = _loop_seconds([], script), _loop_seconds([settings.kymo, "run", "-o", trace, "--"], script)
        info = json.loads(run([settings.kymo, "info", "--json", trace]))
    if not info["complete"] or not info["messages"] or info["lost_events"] or info["unmatched_messages"]:
        raise Failure("the trace of LAMMPS is not whole")
    return seconds


def _loop_seconds(tracer: Command, script: Path) -> float:
    """As LAMMPS reports them, which leaves out the launcher's start."""
    output = run(["mpirun.openmpi", "-np", 2, *tracer, "lmp", "-log", "none", "-in", script], OPEN_MPI)
    if found := re.search(r"^Loop time of (\S+)", output, re.MULTILINE):
        return float(found[1])
    raise Failure("LAMMPS printed no loop time")

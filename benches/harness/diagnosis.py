"""The whole analysis of `kymo report` against a plain profile of the same trace, and the size of its page."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from . import build
from .commands import Command, Failure, measure, run
from .pingpong import OPEN_MPI
from .settings import Settings, scratch
from .table import Row, at_most, millions

# Each with its events in one round of two ranks.
PROGRAMS = {"solver": ("a solver", 96), "pingpong": ("nothing but messages", 8)}


def diagnosis(settings: Settings) -> Iterator[Row]:
    events = 2 * settings.events
    for name, (what, events_per_round) in PROGRAMS.items():
        program = build.program(f"{name}_linked", f"{name}.c", build.linking(settings.prefix), "mpicc.openmpi")
        with scratch() as directory:
            trace, rounds = directory / "trace", events // events_per_round
            # Placing samples in their regions is a reading of its own, which the plain profile would not make.
            record: Command = [settings.kymo, "run", "--sample=no", "-o", trace, "--", program, rounds]
            run(["mpirun.openmpi", "-np", 2, *record], OPEN_MPI)
            yield from _analysis(settings, trace, f"{millions(events)} events of {what}")
            if name == "solver":
                page = directory / "page.html"
                outcome = measure([settings.kymo, "report", trace, "--html", page])
                note = f"{outcome.wall_ns / 1e9:.1f} s, {outcome.peak_mib:.0f} MiB"
                yield at_most("Its page", page.stat().st_size / 1e6, 10, "MB", note)


def _analysis(settings: Settings, trace: Path, what: str) -> Iterator[Row]:
    report: Command = [settings.kymo, "report", trace]
    pairs = [(measure([*report, "--csv"]), measure(report)) for _ in range(settings.repeats)]
    if "The critical path takes" not in pairs[0][1].stdout:
        raise Failure("the report has no critical path")
    ratios = [whole.wall_ns / plain.wall_ns for plain, whole in pairs]
    plain_s, whole_s = (median(outcome.wall_ns for outcome in side) / 1e9 for side in zip(*pairs, strict=True))
    note = f"{min(ratios):.2f} to {max(ratios):.2f}; {whole_s:.2f} s against {plain_s:.2f} s"
    yield at_most(f"The whole analysis, {what}", median(ratios), 3, "times a profile", note)
    yield at_most("Its peak memory", median(whole.peak_mib for _, whole in pairs), 256, "MiB")

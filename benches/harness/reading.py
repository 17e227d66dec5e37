"""What reading a trace costs, relative to the loop that recorded it."""

from collections.abc import Iterator, Sequence
from statistics import median

from . import traces
from .commands import Failure, Outcome, measure
from .loop import Loop
from .settings import Settings, scratch
from .table import Row, at_most, millions

# Each with its targets: times the loop, and MiB.
FORMATS = dict.fromkeys(["hdf5", "prv"], (10, 128)) | dict.fromkeys(
    ["perfetto", "otf2", "parquet", "tau", "merged", "sqlite", "cubex"], (15, 256)
)

Run = tuple[Loop, Outcome]


def report(settings: Settings) -> Iterator[Row]:
    for events in settings.sizes:
        runs = [_report_once(settings, events) for _ in range(settings.repeats)]
        yield _time_row(f"`kymo report`, {millions(events)} events", runs, 2)


def convert(settings: Settings) -> Iterator[Row]:
    for to, (times, mib) in FORMATS.items():
        for events in settings.sizes:
            runs = [_convert_once(settings, events, to) for _ in range(settings.repeats)]
            yield _time_row(f"`kymo convert --to {to}`, {millions(events)} events", runs, times)
            yield at_most("Its peak memory", _peak_mib(runs), mib, "MiB")


def _report_once(settings: Settings, events: int) -> Run:
    with scratch() as directory:
        loop = traces.record(settings, directory / "trace", events)
        outcome = measure([settings.kymo, "report", directory / "trace"])
    if "outer" not in outcome.stdout or "inner" not in outcome.stdout:
        raise Failure("the report lacks the loop's regions")
    return loop, outcome


def _convert_once(settings: Settings, events: int, to: str) -> Run:
    with scratch() as directory:
        output = directory / f"x.{to}"
        loop = traces.record(settings, directory / "trace", events)
        outcome = measure([settings.kymo, "convert", directory / "trace", "--to", to, "-o", output])
        if not any(path.is_file() and path.stat().st_size for path in [output, *output.rglob("*")]):
            raise Failure(f"kymo convert --to {to} wrote nothing")
    return loop, outcome


def _peak_mib(runs: Sequence[Run]) -> float:
    return median(outcome.peak_mib for _, outcome in runs)


def _time_row(what: str, runs: Sequence[Run], limit: float) -> Row:
    ratios = [outcome.wall_ns / loop.threads[0].wall_ns for loop, outcome in runs]
    seconds = median(outcome.wall_ns for _, outcome in runs) / 1e9
    note = f"{min(ratios):.2f} to {max(ratios):.2f}; {seconds:.3f} s, {_peak_mib(runs):.0f} MiB"
    return at_most(what, median(ratios), limit, "times the loop", note)

"""What recording costs the program: time, disk and memory."""

from collections.abc import Iterator, Sequence
from statistics import median

from . import build, traces
from .commands import Failure
from .loop import Cost, describe, median_reads, run_loop
from .settings import Settings, scratch
from .table import Row, at_most, millions

# Few enough that each thread fills a 1 MiB ring in the short run too.
MANY_THREADS = 32
# The round before the pause, and the recorder's own marks.
MAX_EVENTS_WHEN_PAUSED = 100


def record(settings: Settings) -> Iterator[Row]:
    single, double, sizes = [], [], []
    for _ in range(settings.repeats):
        with scratch() as directory:
            loop = traces.record(settings, directory / "trace", settings.events)
            single.append(loop)
            sizes.append(traces.size_in_bytes(directory) / loop.events)
        double.append(traces.record_and_discard(settings, settings.events, threads=2))
    yield _cost_row("Begin or end, in the calling thread", [loop.wall_cost() for loop in single], 1.2)
    yield _cost_row("The same in CPU time, slower of two threads", [loop.slowest_cpu_cost() for loop in double], 1.2)
    yield _cost_row("The same with the flusher's CPU", [loop.process_cpu_cost() for loop in single], 1.6)
    yield at_most("Size on disk of a begin or end", median(sizes), 3, "bytes")


def paused(settings: Settings) -> Iterator[Row]:
    program = build.kymo_loop(settings.prefix, paused=True)
    costs = []
    for _ in range(settings.repeats):
        with scratch() as directory:
            trace = directory / "trace"
            costs.append(run_loop([program], settings.events, environment={"KYMO_OUTPUT": trace}).wall_cost())
            if (events := traces.check(settings, trace)) > MAX_EVENTS_WHEN_PAUSED:
                raise Failure(f"a paused program recorded {events} events")
    yield _cost_row("Begin or end while paused", costs, 0.25)


def memory(settings: Settings) -> Iterator[Row]:
    twin = build.loop("untraced_loop", "untraced.c")
    for threads in (1, MANY_THREADS):
        for events in settings.sizes:
            added = [
                traces.record_and_discard(settings, events, threads).process.peak_mib
                - run_loop([twin], events, threads).process.peak_mib
                for _ in range(settings.repeats)
            ]
            what = f"Memory added, {threads} thread{'s' if threads > 1 else ''}, {millions(events)} events"
            yield at_most(what, median(added), 8 + 1.25 * threads, "MiB")


def _cost_row(what: str, costs: Sequence[Cost], limit: float) -> Row:
    return at_most(what, median_reads(costs), limit, "counter reads", describe(costs))

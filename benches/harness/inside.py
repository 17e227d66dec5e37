"""What it costs to look inside a program: samples, instrumented functions and the heap."""

import json
import re
from collections.abc import Iterator
from statistics import median

from . import build, traces
from .commands import Command, Failure, run
from .loop import Cost, describe, median_reads, run_loop
from .peers import uftrace
from .settings import Settings, scratch
from .table import Row, at_most, millions, verdict

# The default number of events gives about two seconds of work, and five million allocations.
EVENTS_PER_ROUND = 600
EVENTS_PER_ALLOCATION = 10


def sampling(settings: Settings) -> Iterator[Row]:
    command: Command = [build.program("computes", "computes.c", ["-g"]), settings.events // EVENTS_PER_ROUND]

    def added(measurement: str) -> float:
        with scratch() as directory:
            alone = float(run(command))
            sampled = float(run([settings.kymo, "run", "-m", measurement, "-o", directory / "trace", "--", *command]))
            if not json.loads(run([settings.kymo, "info", "--json", directory / "trace"]))["sampled_events"]:
                raise Failure("no sample was taken")
        return 100 * (sampled / alone - 1)

    for measurement, what in [("default", "Default sampling"), ("sample", "The same with stacks of 10 frames")]:
        percents = [added(measurement) for _ in range(settings.repeats)]
        note = f"{min(percents):.2f} to {max(percents):.2f}"
        if measurement == "default":
            yield at_most(what, median(percents), 1, "% more time", note)
        else:
            yield Row(what, f"{median(percents):.2f} % more time", note=note)


def functions(settings: Settings) -> Iterator[Row]:
    def cost(throttle: bool) -> Cost:
        with scratch() as directory:
            flags: Command = ["-m", "instrument", f"--throttle={throttle}", "-o", directory / "trace"]
            loop = run_loop([settings.kymo, "run", *flags, "--", uftrace.program()], settings.events)
            if not throttle:
                traces.check(settings, directory / "trace", events=loop.events)
        return loop.wall_cost()

    for throttle, what, limit in [
        (False, "Entry or exit of an instrumented function", 1.5),
        (True, "The same, throttled", 0.4),
    ]:
        costs = [cost(throttle) for _ in range(settings.repeats)]
        yield at_most(what, median_reads(costs), limit, "counter reads", describe(costs))


def heap(settings: Settings) -> Iterator[Row]:
    allocations = settings.events // EVENTS_PER_ALLOCATION
    command: Command = [build.program("allocates", "allocates.cpp", ["-g"], "g++"), allocations]

    def each_ns(tracker: Command) -> float:
        if found := re.search(r"^ns (\S+)", run([*tracker, *command]), re.MULTILINE):
            return float(found[1])
        raise Failure("the program printed no time")

    def all_three() -> tuple[float, float, float]:
        with scratch() as directory:
            flags: Command = ["-m", "manual", "--memory-alloc", "--heap-usage", "-o", directory / "trace"]
            own = each_ns([settings.kymo, "run", *flags, "--"])
            seen = json.loads(run([settings.kymo, "report", "--json", directory / "trace"]))["memory"]["allocations"]
            if seen < allocations // 2 * 2:
                raise Failure(f"the trace has {seen} of {allocations} allocations")
            return each_ns([]), own, each_ns(["heaptrack", "-o", directory / "heaptrack"])

    alone, own, peer = map(median, zip(*(all_three() for _ in range(settings.repeats)), strict=True))
    note = f"{own:.0f} ns an allocation against {peer:.0f} ns, and {alone:.0f} ns untraced; {millions(allocations)} of them"
    yield Row("Heap tracking with stacks", f"{own / peer:.2f} times heaptrack", "below 1", verdict(own < peer), note)

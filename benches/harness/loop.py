"""One run of a recording loop, as `programs/driver.c` reports it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from .commands import Command, Environment, Failure, Outcome, measure


@dataclass(frozen=True)
class Cost:
    """The cost of one event."""

    ns: float
    counter_ns: float

    @property
    def reads(self) -> float:
        return self.ns / self.counter_ns


@dataclass(frozen=True)
class Thread:
    timed_events: int
    all_events: int
    wall_ns: int
    cpu_ns: int
    counter_cpu_ns: int

    def cost(self, total_ns: float) -> Cost:
        # CPU time, because a baseline that was preempted would flatter the tracer.
        return Cost(total_ns / self.timed_events, self.counter_cpu_ns / self.timed_events)


@dataclass(frozen=True)
class Loop:
    threads: list[Thread]
    process: Outcome

    @property
    def events(self) -> int:
        return sum(thread.all_events for thread in self.threads)

    def expect(self, recorded: int) -> None:
        if recorded != self.events:
            raise Failure(f"the trace holds {recorded} of {self.events} events")

    def wall_cost(self) -> Cost:
        (thread,) = self.threads
        return thread.cost(thread.wall_ns)

    def slowest_cpu_cost(self) -> Cost:
        return max((thread.cost(thread.cpu_ns) for thread in self.threads), key=lambda cost: cost.reads)

    def process_cpu_cost(self) -> Cost:
        """All CPU time from start to exit, but for the baseline's."""
        (thread,) = self.threads
        return thread.cost(self.process.cpu_ns - thread.counter_cpu_ns)


def run_loop(command: Command, events: int, threads: int = 1, environment: Environment | None = None) -> Loop:
    outcome = measure([*command, events, threads], environment)
    timings = [Thread(**json.loads(line)) for line in outcome.stdout.splitlines() if line.startswith("{")]
    if len(timings) != threads:
        raise Failure(f"the loop timed {len(timings)} of {threads} threads")
    return Loop(timings, outcome)


def median_reads(costs: Sequence[Cost]) -> float:
    return median(cost.reads for cost in costs)


def describe(costs: Sequence[Cost]) -> str:
    reads = [cost.reads for cost in costs]
    return (
        f"{min(reads):.2f} to {max(reads):.2f}; {median(cost.ns for cost in costs):.1f} ns an event, "
        f"{median(cost.counter_ns for cost in costs):.1f} ns a read"
    )

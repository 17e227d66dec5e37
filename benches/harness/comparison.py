"""kymo against other tracers, on the same loop."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from . import traces
from .commands import Failure
from .loop import Cost, Loop, describe, median_reads
from .peers import eztrace, lttng, tracy, uftrace
from .settings import Settings
from .table import Row, failed, millions, verdict

# These peers' readers take far longer to count a trace than the loop takes to write it.
SLOW_READER_EVENTS = 5_000_000


@dataclass
class Tracer:
    name: str
    events: int
    record: Callable[[int], Loop]
    costs: list[Cost] = field(default_factory=list)
    failure: Failure | None = None

    def sample(self) -> None:
        if self.failure is None:
            try:
                self.costs.append(self.record(self.events).wall_cost())
            except Failure as failure:
                self.failure = failure

    def row(self, target: str = "", result: str = "") -> Row:
        if self.failure is not None:
            return failed(self.name, self.failure)
        note = f"{describe(self.costs)}; {millions(self.events)} events"
        return Row(self.name, f"{median_reads(self.costs):.2f} counter reads", target, result, note)


def peers(settings: Settings) -> Iterator[Row]:
    few = min(settings.events, SLOW_READER_EVENTS)
    kymo = Tracer("kymo, in turns with its peers", settings.events, partial(traces.record_and_discard, settings))
    others = [
        Tracer("Tracy, C interface", settings.events, partial(tracy.record, "tracy.c")),
        Tracer("Tracy, inlined C++", settings.events, partial(tracy.record, "tracy_inline.cpp")),
        Tracer("EZTrace", few, eztrace.record),
        Tracer("uftrace", few, uftrace.record),
        Tracer("LTTng-UST", few, lttng.record),
    ]
    for _ in range(settings.repeats):
        for tracer in (kymo, *others):
            tracer.sample()

    yield kymo.row()
    for peer in others:
        if kymo.failure is None and peer.failure is None:
            yield peer.row("above kymo", verdict(median_reads(kymo.costs) < median_reads(peer.costs)))
        else:
            yield peer.row()

"""Reads Paraver traces: with PyPOP, and line by line for the rules that paramedir and Dimemas rely on."""

import gzip
import json
import re
from collections import defaultdict, namedtuple
from itertools import pairwise
from pathlib import Path

from support.harness import ROOT, run

State = namedtuple("State", "task thread cpu time endtime state")
Line = namedtuple("Line", "task thread cpu time pairs")
Message = namedtuple("Message", "sender logical_send physical_send receiver logical_recv physical_recv size tag")
Call = namedtuple("Call", "kind value entry exit state details")

MPI_TYPES = (50000001, 50000002, 50000003)
HEADER = re.compile(r"#Paraver \([^:]*:[^:]*\):(\d+)_ns:(\d+)\(([\d,]+)\):1:(\d+)\(([\d:,]+)\),(\d+)")

PYPOP = """
import json, sys
from pypop.prv import PRV
trace = PRV(sys.argv[1], ignore_cache=True)
rows = lambda table, columns: table.reset_index()[columns.split()].values.tolist()
json.dump({
    "state": rows(trace.state, "task thread cpu time endtime state"),
    "event": rows(trace.event, "task thread cpu time event value"),
    "types": trace.event_names,
    "values": trace.event_vals,
    "ranks": trace.metadata.num_processes,
}, sys.stdout)
"""


def load_with_pypop(path):
    return json.loads(run(ROOT / "target/venv-pypop/bin/python", "-c", PYPOP, path).stdout)


class Paraver:
    def __init__(self, path):
        path = Path(path)
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
            header, *lines = file.read().removesuffix("\n").split("\n")
        length, nodes, cpus, tasks, threads, communicators = HEADER.fullmatch(header).groups()
        self.length = int(length)
        self.cpus = [int(count) for count in cpus.split(",")]
        self.threads = [int(task.split(":")[0]) for task in threads.split(",")]
        assert (len(self.cpus), len(self.threads)) == (int(nodes), int(tasks))
        self.communicators = {}
        for line in lines[: int(communicators)]:
            _, number, size, *members = map(int, line.removeprefix("c:").split(":"))
            assert size == len(members)
            self.communicators[number] = members
        self.states, self.lines, self.messages, self.times = [], [], [], []
        for line in lines[int(communicators) :]:
            self._add(*map(int, line.split(":")))

    def _add(self, kind, cpu, _application, task, thread, time, *rest):
        assert 0 <= cpu <= sum(self.cpus)
        assert 1 <= thread <= self.threads[task - 1]
        if kind == 1:
            self.states.append(State(task, thread, cpu, time, *rest))
        elif kind == 2:
            self.lines.append(Line(task, thread, cpu, time, list(zip(rest[::2], rest[1::2], strict=True))))
        else:
            physical_send, _, _, to_task, to_thread, *receipt = rest
            self.messages.append(Message((task, thread), time, physical_send, (to_task, to_thread), *receipt))
        self.times.append(rest[0] if kind == 3 else time)

    def events(self):
        """Rows as PyPOP has them."""
        return [(*line[:4], *pair) for line in self.lines for pair in line.pairs]

    def calls(self):
        """The MPI calls of each (task, thread)."""
        states = {(state.task, state.thread, state.time): state.state for state in self.states}
        calls = defaultdict(list)
        for task, thread, _, time, pairs in self.lines:
            for kind, value in (pair for pair in pairs if pair[0] in MPI_TYPES):
                own = calls[task, thread]
                if value:
                    own.append(Call(kind, value, time, None, states.get((task, thread, time)), dict(pairs)))
                else:
                    assert (own[-1].kind, own[-1].exit) == (kind, None)
                    own[-1] = own[-1]._replace(exit=time)
        return calls

    def check_rules(self):
        assert self.times == sorted(self.times)
        assert max(self.times + [state.endtime for state in self.states]) <= self.length
        states = defaultdict(list)
        for state in self.states:
            assert state.time < state.endtime
            states[state.task, state.thread].append(state)
        for own in states.values():
            assert own[0].time == 0
            assert all(earlier.endtime == later.time for earlier, later in pairwise(own))
        last_events = {line.task: line.pairs for line in self.lines if line.thread == 1}
        assert all(pairs == [(40000001, 0)] for pairs in last_events.values())
        assert all(value in self.communicators for *_, kind, value in self.events() if kind == 50100004)
        edges = {thread: {time for call in own for time in call[2:4]} for thread, own in self.calls().items()}
        for message in self.messages:
            assert {message.logical_send, message.physical_send} <= edges[message.sender]
            assert {message.logical_recv, message.physical_recv} <= edges[message.receiver]
            assert message.logical_send <= message.physical_recv


def labels(pcf):
    """The `.pcf`'s labels: by state, by event type, and by type and value."""
    states, types, values, block, open_types = {}, {}, {}, None, []
    for line in filter(str.strip, Path(pcf).read_text().split("\n")):
        if not line[0].isdigit():
            block = line.split()[0]
            open_types = [] if block == "EVENT_TYPE" else open_types
        elif block == "EVENT_TYPE":
            _, kind, label = line.strip().split(maxsplit=2)
            types[int(kind)] = label
            open_types.append(int(kind))
        elif block in ("STATES", "VALUES"):
            number, label = line.strip().split(maxsplit=1)
            if block == "STATES":
                states[int(number)] = label
            else:
                values.update({(kind, int(number)): label for kind in open_types})
    return states, types, values

"""Writes small Paraver traces, and reads what kymo makes of them."""

import csv
import json
from pathlib import Path

from support.harness import kymo

CALLS = {
    "Send": (50000001, 1, 4),
    "Recv": (50000001, 2, 3),
    "Isend": (50000001, 3, 10),
    "Irecv": (50000001, 4, 11),
    "Wait": (50000001, 5, 8),
    "Waitall": (50000001, 6, 8),
    "Barrier": (50000002, 8, 13),
    "Reduce": (50000002, 9, 13),
    "Allreduce": (50000002, 10, 13),
    "Iallreduce": (50000002, 155, 13),
    "Neighbor_allgather": (50000002, 174, 13),
    "Win_fence": (50000004, 68, 15),
    "Comm_dup": (50000003, 22, 15),
    "Init": (50000003, 31, 15),
    "Finalize": (50000003, 32, 15),
    "Start": (50000003, 123, 15),
}


def write(ranks, messages=(), end=1000, path="run.prv"):
    """Each rank is its calls, as (name, entry, exit, more pairs...), and computes between them.

    A message is (sender, logical send, physical send, receiver, logical receive, physical receive, bytes).
    """
    records = []
    for task, calls in enumerate(ranks, 1):
        own, time = f"{task}:1:{task}:1", 0
        for name, entry, leave, *more in calls:
            kind, value, state = CALLS[name]
            details = [50100004, 1, *more] if kind == 50000002 else more
            records += [(time, f"1:{own}:{time}:{entry}:1")] * (time < entry)
            records += [(entry, f"1:{own}:{entry}:{leave}:{state}")] * (entry < leave)
            records.append((entry, ":".join(map(str, [2, own, entry, kind, value, *details]))))
            records.append((leave, f"2:{own}:{leave}:{kind}:0"))
            time = leave
        records += [(time, f"1:{own}:{time}:{end}:1")] * (time < end) + [(end, f"2:{own}:{end}:40000001:0")]
    for sender, sent, left, receiver, posted, arrived, size in messages:
        ends = [f"{rank + 1}:1:{rank + 1}:1" for rank in (sender, receiver)]
        records.append((left, f"3:{ends[0]}:{sent}:{left}:{ends[1]}:{posted}:{arrived}:{size}:5"))
    count = len(ranks)
    header = f"#Paraver (01/02/2026 at 10:00):{end}_ns:1({count}):1:{count}({','.join(['1:1'] * count)}),1"
    world = ":".join(map(str, ["c", 1, 1, count, *range(1, count + 1)]))
    lines = [line for _, line in sorted(records, key=lambda record: record[0])]
    Path(path).write_text("\n".join([header, world, *lines, ""]))
    return path


def tables(trace, *names):
    kymo("convert", trace, "--to", "csv", "-o", "tables")
    read = [list(csv.reader(Path(f"tables/{name}.csv").read_text().splitlines()))[1:] for name in names]
    return [[[int(cell) if cell.lstrip("-").isdigit() else cell for cell in row] for row in rows] for rows in read]


def pop(*arguments):
    return json.loads(kymo("pop", *arguments, "--json").stdout)["runs"]


def replayed(trace, *flags):
    return json.loads(kymo("idealise", trace, "--json", *flags).stdout)["runtime_ns"]

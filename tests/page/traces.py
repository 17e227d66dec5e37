"""Traces whose every time is known."""

import json
import random
from pathlib import Path

HOSTILE = "</script><img src=x onerror=alert(1)>"
STEP_NS = 1_000_000
LABELS = """EVENT_TYPE
0 50000001 MPI Point-to-point
VALUES
0 Outside MPI
1 MPI_Send
2 MPI_Recv

EVENT_TYPE
0 50000002 MPI Collective Comm
VALUES
0 Outside MPI
10 MPI_Allreduce

EVENT_TYPE
0 60000019 User function
VALUES
0 End
1 step
2 {work}
3 pack
"""


def phases(path="phases.json"):
    """One second of `main`, with `read` for 100 ms, two `solve` of 300 ms around a `kernel`, and `write` for 200 ms."""
    regions = [("main", 0, 1000), ("read", 0, 100), ("solve", 100, 300), ("solve", 400, 300), ("write", 800, 200)]
    regions += [("kernel", 150, 125), ("kernel", 450, 125)]
    events = [{"name": name, "ph": "X", "ts": 1000 * start, "dur": 1000 * length} for name, start, length in regions]
    events += [{"name": "residual", "ph": "C", "ts": 250_000 * at, "args": {"value": 64 >> at}} for at in range(4)]
    events += [{"name": "checkpoint", "ph": "i", "ts": 750_000}]
    Path(path).write_text(json.dumps([event | {"pid": 1, "tid": 1} for event in events]))
    return path


def ring(path, ranks, steps, slow=None, work="assemble", step_ns=STEP_NS, noise=0):
    """As Extrae records it: each rank works, sends 1,000 bytes to the next, and joins an MPI_Allreduce.

    Work takes 30% of a step, and on the `slow` rank 80%. `noise` shortens it by up to that part, at random.
    """
    chance, unit = random.Random(1), step_ns // 100
    threads, members = ",".join(["1:1"] * ranks), ":".join(str(rank + 1) for rank in range(ranks))
    header = f"#Paraver (01/02/2026 at 10:00):{steps * step_ns}_ns:1({ranks}):1:{ranks}({threads}),1"
    places = [f"{rank + 1}:1:{rank + 1}:1" for rank in range(ranks)]
    with Path(path).open("w") as file:
        print(header, f"c:1:1:{ranks}:{members}", sep="\n", file=file)
        for start in range(0, steps * step_ns, step_ns):
            shares = [(80 if rank == slow else 30) * (1 - noise * chance.random()) for rank in range(ranks)]
            packs = [start + int(share * unit) for share in shares]
            receipts = [max(packs[rank], packs[rank - 1]) + 3 * unit for rank in range(ranks)]
            met, end = max(receipts) + 2 * unit, start + step_ns
            for rank, (at, pack, received) in enumerate(zip(places, packs, receipts, strict=True)):
                send, sent, joined, peer = pack + unit, pack + 2 * unit, received + unit, (rank + 1) % ranks
                file.write(
                    f"1:{at}:{start}:{send}:1\n1:{at}:{send}:{sent}:4\n1:{at}:{sent}:{received}:3\n"
                    f"1:{at}:{received}:{joined}:1\n1:{at}:{joined}:{met}:13\n1:{at}:{met}:{end}:1\n"
                    f"2:{at}:{start}:60000019:1:60000019:2\n2:{at}:{pack}:60000019:0:60000019:3\n"
                    f"2:{at}:{send}:60000019:0:50000001:1\n2:{at}:{sent}:50000001:0:50000001:2\n"
                    f"2:{at}:{received}:50000001:0\n2:{at}:{joined}:50000002:10:50100004:1\n"
                    f"2:{at}:{met}:50000002:0\n2:{at}:{end}:60000019:0\n"
                    f"3:{at}:{send}:{sent}:{places[peer]}:{packs[peer] + 2 * unit}:{receipts[peer]}:1000:7\n"
                )
    Path(path).with_suffix(".pcf").write_text(LABELS.format(work=work))
    return path

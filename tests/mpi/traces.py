"""Traces the programs of this folder, and reads their messages both from the databases and through `kymo`."""

import csv
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from support.database import databases, members
from support.harness import KYMO, build, dump, info, kymo, mpirun, regions, run

HERE = Path(__file__).parent
ANY, NO_PEER = -1, -2
# Every program makes these as it starts.
ROUTINE = ("MPI_Comm_rank", "MPI_Comm_size")


@dataclass
class Call:
    name: str
    # The communicator, peer and tag of its begin, if that has them.
    envelope: dict
    begin: int
    end: int | None = None
    details: list = field(default_factory=list)


def compile_for(family, name, *flags, link=None, **options):
    return build(HERE / f"{name}.c", *flags, compiler=f"mpicc.{family}", link=link, **options)


def launch(family, ranks, *command, flags=(), **options):
    return run(*mpirun(ranks, family), KYMO, "run", "-o", "trace", *flags, "--", *command, **options)


def trace(family, name, ranks=2, link=None):
    """Builds and traces a program, and returns its ranks' databases."""
    launch(family, ranks, compile_for(family, name, link=link))
    found = rank_databases()
    assert [database.bodies("rank") for database in found] == [[{"rank": rank, "size": ranks}] for rank in range(ranks)]
    return found


def rank_databases():
    return [database for database in databases() if database.rank is not None]


def calls(database, *names):
    """A rank's MPI calls other than the routine ones, or those with these names."""
    found = []
    for event in database.events:
        if event.kind == "begin":
            found.append(Call(event.name, event.fields, event.ticks))
        elif event.kind == "end" and event.name.startswith("MPI_"):
            assert (found[-1].name, found[-1].end) == (event.name, None)
            found[-1].end = event.ticks
        elif event.kind in ("sent", "received", "collective"):
            assert found[-1].end is None
            found[-1].details.append(event)
    wanted = names or {call.name for call in found if call.name.startswith("MPI_")}.difference(ROUTINE)
    return [call for call in found if call.name in wanted]


def counts():
    """How often each function was called, on all ranks together."""
    return {name: region["calls"] for name, region in regions().items()}


def outcomes(rank):
    """Those of a rank's calls that `kymo dump` shows with bytes, each as its name and what it shows of them."""
    found = []
    for event in dump():
        details = event.get("args", {}) if event["process"] == rank else {}
        keys = ["bytes_sent", "bytes_received", "root", "peer"] if "bytes_sent" in details else ["sent", "received"]
        if outcome := {key: details[key] for key in keys if key in details}:
            found.append((event["name"], outcome))
    return found


def message(side, peer, tag, size):
    return {side: [{"peer": peer, "tag": tag, "bytes": size}]}


def moved(sent, received, **more):
    return {"bytes_sent": sent, "bytes_received": received} | more


def collectives(database):
    """Name, bytes sent, bytes received and whether it was the root, for each of a rank's collectives."""
    return [
        (call.name, detail.fields["sent"], detail.fields["received"], detail.fields["root"])
        for call in calls(database)
        for detail in call.details
        if detail.kind == "collective"
    ]


def channels(ranks):
    """For each communicator key, sender, receiver and tag: the sizes sent and those received, in MPI's order.

    A message whose place is only kept has the size None.
    """
    found = defaultdict(lambda: {"sent": [], "received": []})
    for database in ranks:
        begin = None
        for event in database.events:
            begin = event.ticks if event.kind == "begin" else begin
            side, fields = event.kind.removesuffix("_paused"), event.fields
            if side in ("sent", "received"):
                communicator = database.communicators[fields["communicator"]]
                peer = members(communicator.get("remote", communicator["members"]))[fields["peer"]]
                if side == "sent":
                    ends, place = (database.rank, peer), (event.ticks, 0)
                else:
                    posted = fields["posted"] if "posted" in fields else begin - fields["posted_before"]
                    ends, place = (peer, database.rank), (posted, fields["order"])
                found[communicator["key"], *ends, fields["tag"]][side].append((place, fields.get("bytes")))
    return {
        channel: [[size for _, size in sorted(sides[side], key=lambda one: one[0])] for side in ("sent", "received")]
        for channel, sides in found.items()
    }


def converted_messages():
    """The rows of `comm.csv`."""
    kymo("convert", "trace", "--to", "csv", "-o", "tables")
    with open("tables/comm.csv", newline="") as table:
        return [{column: int(value) for column, value in row.items()} for row in csv.DictReader(table)]


def assert_shown(expected):
    """`kymo` shows exactly these messages, each as sender, receiver, tag and bytes."""
    rows = converted_messages()
    shown = [(row["send_task"] - 1, row["recv_task"] - 1, row["tag"], row["size"]) for row in rows]
    assert sorted(shown) == sorted(expected)
    assert all(row["logical_send"] <= row["physical_recv"] >= row["logical_recv"] for row in rows)


def assert_messages(ranks, expected):
    """Both ends recorded exactly these messages, in orders that agree, and `kymo` pairs them all."""
    recorded = []
    for (_, sender, receiver, tag), (sent, received) in channels(ranks).items():
        assert sent == received
        recorded += [(sender, receiver, tag, size) for size in sent]
    assert sorted(recorded) == sorted(expected)

    assert_shown(expected)
    summary = info()
    assert (summary["messages"], summary["unmatched_messages"]) == (len(expected), 0)
    assert (summary["processes"], summary["lost_events"], summary["complete"]) == (len(ranks), 0, True)

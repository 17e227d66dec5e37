#!/usr/bin/env python3
"""Measure a kymo install against its speed targets and print one Markdown table.

The exit status is 1 when something could not be measured. A missed target is a result, not a failure.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import (
    classify,
    compare,
    comparison,
    dasf,
    diagnosis,
    inside,
    lammps,
    languages,
    models,
    openmp,
    paraver,
    pingpong,
    python,
    reading,
    recording,
    scale,
    store,
    table,
)
from harness.commands import Failure
from harness.settings import Settings

GROUPS: dict[str, Callable[[Settings], Iterator[table.Row]]] = {
    "record": recording.record,
    "peers": comparison.peers,
    "languages": languages.languages,
    "python": python.python,
    "paused": recording.paused,
    "memory": recording.memory,
    "pingpong": pingpong.pingpong,
    "lammps": lammps.lammps,
    "openmp": openmp.openmp,
    "models": models.models,
    "sampling": inside.sampling,
    "functions": inside.functions,
    "heap": inside.heap,
    "report": reading.report,
    "diagnosis": diagnosis.diagnosis,
    "convert": reading.convert,
    "mpi": scale.shared,
    "ranks": scale.large_jobs,
    "dasf": dasf.dasf,
    "paraver": paraver.paraver,
    "classify": classify.classify,
    "store": store.store,
    "compare": compare.compare,
}
MIN_EVENTS = 10_000


def parse_arguments() -> tuple[Settings, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, required=True, metavar="DIR", help="a kymo install")
    parser.add_argument("--only", default=",".join(GROUPS), metavar="NAME,...", help="default: %(default)s")
    parser.add_argument("--events", type=int, default=50_000_000, metavar="N", help="default: %(default)s")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="default: %(default)s")
    arguments = parser.parse_args()
    groups = arguments.only.split(",")
    if unknown := [name for name in groups if name not in GROUPS]:
        parser.error(f"no group {unknown[0]!r}: choose from {', '.join(GROUPS)}")
    if arguments.events < MIN_EVENTS or arguments.repeats < 1:
        parser.error(f"--events must be at least {MIN_EVENTS}, and --repeats at least 1")
    return Settings(arguments.prefix.resolve(), arguments.events, arguments.repeats), groups


def main() -> int:
    settings, groups = parse_arguments()
    rows: list[table.Row] = []
    for name in groups:
        print(f"measuring {name}", file=sys.stderr)
        try:
            rows.extend(GROUPS[name](settings))
        except Failure as failure:
            rows.append(table.failed(name, failure))
    print(table.render(rows, settings))
    return int(any(row.verdict == table.FAILED for row in rows))


if __name__ == "__main__":
    sys.exit(main())

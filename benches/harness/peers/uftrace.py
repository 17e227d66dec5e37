"""uftrace, which records the entries and exits of functions."""

import re
from functools import cache
from pathlib import Path

from .. import build
from ..commands import run
from ..loop import Loop, run_loop
from ..settings import scratch

# Only the loop's functions, in buffers large enough to be handed over seldom.
OPTIONS = ("--no-libcall", "--no-event", "--buffer=4M")


def record(events: int) -> Loop:
    with scratch() as directory:
        trace = directory / "trace"
        loop = run_loop(["uftrace", "record", *OPTIONS, "--data", trace, program()], events)
        report = run(["uftrace", "report", "--no-pager", "--output-fields=call", "--data", trace])
    loop.expect(2 * sum(map(int, re.findall(r"(\d+) +(?:outer|inner)$", report, re.MULTILINE))))
    return loop


@cache
def program() -> Path:
    return build.loop("function_loop", "functions.c")

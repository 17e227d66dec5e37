"""Times BLOCKS empty `with` blocks of each kind, and prints the nanoseconds that one takes."""

import json
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import kymotrace
from viztracer import VizTracer


def time_blocks(make: Callable[[str], AbstractContextManager[object]], blocks: int) -> float:
    start = time.perf_counter_ns()
    for _ in range(blocks):
        with make("work"):
            pass
    return (time.perf_counter_ns() - start) / blocks


def time_empty_blocks(blocks: int) -> float:
    start = time.perf_counter_ns()
    for _ in range(blocks):
        with nullcontext():
            pass
    return (time.perf_counter_ns() - start) / blocks


def time_viztracer(blocks: int) -> float:
    # At its best: never started, since it would then hook every call. `log_event` stores its events all the same.
    tracer = VizTracer(tracer_entries=blocks, verbose=0)
    block_ns = time_blocks(tracer.log_event, blocks)
    if (stored := tracer.parse()) != blocks:
        sys.exit(f"VizTracer holds {stored} of {blocks} events")
    return block_ns


if __name__ == "__main__":
    blocks = int(sys.argv[1])
    timing = {"empty_ns": time_empty_blocks(blocks), "kymo_ns": time_blocks(kymotrace.region, blocks)}
    print(json.dumps(timing | {"viztracer_ns": time_viztracer(blocks)}))

"""OpenCL, on PoCL."""

from collections import defaultdict
from pathlib import Path

import pytest

from exports.readers import export, perfetto
from support.harness import build, dump, info, kymo

from .helpers import HERE, calls, check_shown, moved, trace

COMMANDS = {"cl write": 1, "cl kernel add_one": 40, "cl copy": 1, "cl read": 2, "cl map": 1, "cl unmap": 1}
ENQUEUED = {"WriteBuffer": 1, "NDRangeKernel": 40, "CopyBuffer": 1, "ReadBuffer": 2, "ReadBufferRect": 1}
ENQUEUED = {f"clEnqueue{name}": count for name, count in (ENQUEUED | {"MapBuffer": 1, "UnmapMemObject": 1}).items()}
# The two clocks of the host agree to well within this.
SLACK_NS = 20_000


@pytest.fixture
def record(tmp_path_factory):
    def record(flags, *arguments):
        # So that the kernel is compiled once.
        cache = {"POCL_CACHE_DIR": tmp_path_factory.getbasetemp() / "pocl"}
        output = trace(flags, build(HERE / "opencl.c", "-lOpenCL", link=None), *arguments, env=cache)
        assert output == "cells 40 40\nrefused -30\nplain 0 0 -7\n"

    return record


def test_calls_commands_and_bytes(record, show):
    record("--opencl")
    assert calls("cl ", "clEnqueue") == COMMANDS | ENQUEUED and info()["warnings"] == []
    assert calls("clGet", "clRe") == {
        "clGetPlatformIDs": 1,
        "clGetDeviceIDs": 1,
        "clGetCommandQueueInfo": 2,
        "clGetEventProfilingInfo": 3,
    }
    assert moved() == {
        "clEnqueueWriteBuffer": (4096, 0),
        "clEnqueueReadBuffer": (0, 2048),
        "clEnqueueReadBufferRect": (0, 64),
    }
    sizes = [(event["name"], event["args"]["bytes"]) for event in dump() if "bytes" in event.get("args", {})]
    assert sizes == [("cl write", 4096), ("cl copy", 4096), ("cl read", 2048), ("cl read", 64), ("cl map", 8)]
    check_shown(COMMANDS | ENQUEUED, show)
    # A queue is none of the program's threads.
    assert '"threads":1,' in kymo("pop", "trace", "--json").stdout.replace(" ", "")

    tracks, events = perfetto(export("trace", "perfetto"))
    flows = defaultdict(list)
    for track, time, _, event in events:
        for flow in [*event.flow_ids, *event.terminating_flow_ids]:
            flows[flow].append((time, tracks[track].thread.thread_name[:14]))
    [refused] = [flow for flow, ends in flows.items() if len(ends) == 1]
    del flows[refused]
    queues = [queue for _, (_, queue) in flows.values()]
    assert (queues.count("OpenCL queue 1"), queues.count("OpenCL queue 2"), len(queues)) == (41, 5, 46)
    assert all(called <= started + SLACK_NS for (called, _), (started, _) in flows.values())


def test_commands_lie_between_the_calls_that_start_and_await_them(record):
    record("--opencl")
    events = dump()
    [copy] = [event for event in events if event["name"] == "cl copy"]
    assert copy["duration_ns"] == int(Path("copy_ns").read_text())

    def time_of(name, phase):
        return next(event["time_ns"] for event in events if (event["name"], event["phase"]) == (name, phase))

    kernels = [event for event in events if event["name"] == "cl kernel add_one"]
    assert time_of("clEnqueueWriteBuffer", "B") < kernels[0]["time_ns"]
    assert kernels[-1]["time_ns"] + kernels[-1]["duration_ns"] < time_of("clFinish", "E") + SLACK_NS
    read = next(event for event in events if event["name"] == "cl read")
    assert time_of("clEnqueueReadBuffer", "B") - SLACK_NS < read["time_ns"]
    assert read["time_ns"] + read["duration_ns"] < time_of("clEnqueueReadBuffer", "E") + SLACK_NS


def test_a_profile_has_the_commands_and_an_unfinished_one_is_noted(record):
    record("--opencl --trace none --exclude cl?map", "unfinished")
    assert calls("cl ") == {name: count for name, count in COMMANDS.items() if name != "cl map"}
    assert [warning[-14:] for warning in info()["warnings"]] == ["are missing: 1"]


def test_commands_are_recorded_without_their_calls(record):
    record("--opencl --exclude clEnq*")
    assert calls("cl ", "clEnqueue") == COMMANDS and {event["phase"] for event in dump()} == {"B", "E", "X"}

import os
import sys
from pathlib import Path

import pytest

from support.harness import dump, info, kymo, record, report

from .helpers import JEMALLOC, measure, program


def values(name):
    return [event["args"]["value"] for event in dump() if event["name"] == name]


@pytest.mark.parametrize("flags, env", [("", {}), ("--trace none", {}), ("", {"LD_PRELOAD": JEMALLOC})])
def test_allocations_and_leaks_come_out_exactly(flags, env):
    done = measure(f"--memory-alloc {flags}", program("blocks.cpp", "-Wno-use-after-free"), env=env)
    assert (done.stdout, done.stderr) == ("refused\n", "")
    memory, sites = report()["memory"], {}
    for site in memory["sites"]:
        count, size = sites.get(site["function"], (0, 0))
        sites[site["function"]] = count + site["allocations"], size + site["allocated_bytes"]
    assert [sites[name] for name in ["leak", "leak_new", "churn", "spike"]] == [
        (7, 700),
        (1, 40),
        (1000, 8000),
        (1, 5e7),
    ]
    lines = {site["line"]: site["allocated_bytes"] for site in memory["sites"] if site["function"] == "every_way"}
    assert [lines[line] for line in range(30, 38)] == [16, 64, 16, 16, 16, 96, 256, 8]

    assert (memory["leaked_blocks"], memory["leaked_bytes"]) == (9, 752) and memory["kept_blocks"] > 0
    stacks = [[frame["function"] for frame in leak["stack"]] for leak in memory["leaks"]]
    assert [stack[stack.index("main") - 1] for stack in stacks] == ["leak", "leak_new", "leak_text"]
    first = memory["leaks"][0]["stack"][0]
    assert (first["function"], Path(first["file"]).name, first["line"]) == ("leak", "blocks.cpp", 19)
    assert 50_000_000 < memory["peak_heap_bytes"] < 50_100_000
    assert "Leaked: 752 B in 9 blocks" in kymo("report", "trace").stdout


def test_the_heap_is_known_over_time_and_at_each_begin_and_end():
    measure("--heap-usage", program("grows.c", link="shared"))
    events = dump()
    at_edges = {event["time_ns"] for event in events if event["phase"] == "E"}
    levels = [event["args"]["value"] for event in events if event["phase"] == "C" and event["time_ns"] in at_edges]
    assert levels == [2e7, 4e7, 6e7] and len(values("heap bytes")) > 6
    memory = report()["memory"]
    assert (memory["peak_heap_bytes"], memory["sites"], memory["leaked_blocks"]) == (6e7, [], 0)


def test_resident_memory_and_load_need_no_event_and_no_probe():
    script = "import time; data = b'x' * 80_000_000; time.sleep(0.3); del data; time.sleep(0.3)"
    loads = [os.getloadavg()[0]]
    measure("--track-memory-footprint --system-load", sys.executable, "-c", script)
    loads.append(os.getloadavg()[0])
    resident = values("resident bytes")
    assert max(resident) > 8e7 > resident[-1] and max(resident) <= report()["memory"]["peak_resident_bytes"] < 2e8
    # The kernel renews it every five seconds.
    assert min(loads) - 2 < values("system load")[-1] < max(loads) + 2

    record(program("grows.c", link="shared"), trace="linked", env={"KYMO_TRACK_MEMORY_FOOTPRINT": "on"})
    assert report("linked")["memory"]["peak_resident_bytes"] > 6e7


def test_a_killed_program_has_figures_but_no_leaks():
    measure("--memory-alloc --flush-interval 20ms", program("grows.c", link="shared"), 9, status=-9)
    memory = report()["memory"]
    assert memory["kept_bytes"] >= 2e7 and (memory["leaks"], memory["processes"][0]["complete"]) == ([], False)


def test_a_linked_program_says_that_it_lacks_the_probe():
    done = record(program("grows.c", link="shared"), env={"KYMO_MEMORY_ALLOC": "on"})
    assert "`memory_alloc` is only recorded if `kymo run`" in done.stderr and report()["memory"] is None
    assert info()["process_list"][0]["facts"]["not_recorded"] == "memory_alloc"

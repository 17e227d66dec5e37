"""`FileDatabase.get_traces` gives what DASF's own gave, for files that DASF wrote."""

import json
import shutil
from collections import Counter
from contextlib import nullcontext

import pytest
from kymotrace import FileDatabase

from support.harness import ROOT

DATA = ROOT.parent / "shared/data/dasf"
EXPECTED = {name: facts for name, facts in json.loads((DATA / "expected.json").read_text()).items() if name != "_how"}


def durations(events):
    """The name and the nanoseconds of each region, and the number of begins that have no end."""
    regions, begins = [], {}
    for event in events:
        stack = begins.setdefault((event.process_id, event.thread_id), [])
        if event.phase == "B":
            stack.append(event.timestamp)
        elif event.phase in "EX":
            seconds = event.duration if event.phase == "X" else event.timestamp - stack.pop()
            regions.append((event.name, round(seconds * 1e9)))
    return regions, sum(map(len, begins.values()))


@pytest.mark.parametrize("name", EXPECTED)
def test_get_traces(name):
    expected, events = EXPECTED[name], []
    database = FileDatabase(shutil.copy(DATA / name, "."), default_byte_size=expected["prefix_bytes"])
    with pytest.raises(ValueError, match=name) if expected["dasf_reader_error"] else nullcontext():
        events.extend(database.get_traces())
    regions, open_begins = durations(events)
    found = {
        "records": len(events),
        "phases": Counter(event.phase for event in events),
        "processes": len({event.process_id for event in events}),
        "threads": len({(event.process_id, event.thread_id) for event in events}),
        "calls": Counter(region for region, _ in regions),
        "inclusive_ns": sum((Counter({region: ns}) for region, ns in regions), Counter()),
        "instants": Counter(event.name for event in events if event.phase == "I"),
        "open_begins": open_begins,
    }
    assert found == {key: expected[key] for key in found}


@pytest.mark.parametrize("name", [name for name, facts in EXPECTED.items() if facts["complete"]])
def test_recording_the_events_again_gives_the_same_bytes(name):
    width = EXPECTED[name]["prefix_bytes"]
    with FileDatabase("copy", default_byte_size=width) as copy:
        for event in FileDatabase(shutil.copy(DATA / name, "."), default_byte_size=width).get_traces():
            copy.record(event)
    assert copy.database_file.read_bytes() == (DATA / name).read_bytes()

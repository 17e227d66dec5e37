import gzip
import json
from collections import defaultdict
from pathlib import Path

from exports.readers import annotations, export, perfetto, sum_perfetto
from support.harness import ROOT, info

SAMPLE = ROOT / "tests/samples/v1/arguments"


def from_chrome(*events):
    Path("in.json").write_text(json.dumps([{"pid": 1, "tid": 1} | event for event in events]))
    return perfetto(export("in.json", "perfetto"))


def test_each_thread_is_a_track_of_its_rank(hybrid):
    tracks, _ = perfetto(export(hybrid, "perfetto"))
    ranks = {track.process.pid: track.process.process_name for track in tracks.values() if track.HasField("process")}
    threads = [track.thread for track in tracks.values() if track.HasField("thread")]
    assert [ranks[thread.pid][:6] for thread in threads] == [f"rank {rank}" for rank in (0, 0, 1, 1, 2, 2)]
    assert len({thread.tid for thread in threads}) == 6


def test_each_message_is_a_flow_from_its_sender(hybrid):
    tracks, events = perfetto(export(hybrid, "perfetto"))
    flows = defaultdict(list)
    for track, time, name, event in events:
        for flow in [*event.flow_ids, *event.terminating_flow_ids]:
            flows[flow].append((name, tracks[track].thread.pid - 1, time, annotations(event)))
    assert len(flows) == info(hybrid)["messages"] == 11
    for (first, sender, sent, send), (last, receiver, arrived, receive) in flows.values():
        assert (first, last, send["peer"], receive["peer"]) == ("send", "receive", receiver, sender) and sent <= arrived


def test_arguments_counters_and_scopes():
    tracks, events = perfetto(export(SAMPLE, "perfetto"))
    named = {name: (tracks[track], event) for track, _, name, event in events}
    inputs = {"cells": -5000000000, "tolerance": 0.1, "restart": True, "method": "Gauß–Seidel"}
    assert annotations(named["solve"][1]) == inputs and named["solve"][0].thread.thread_name == "driver"
    assert {"shape": [3, "null"]} in [annotations(event) for *_, event in events]
    assert named["epoch"][0].name == "global instants"
    counters = [
        (tracks[at], event.double_counter_value) for at, *_, event in events if event.type == event.TYPE_COUNTER
    ]
    assert [(track.name, track.HasField("counter"), value) for track, value in counters] == [("residual", True, 0.25)]


def test_slices_that_cross_get_tracks_of_their_own():
    _, events = from_chrome(*({"name": "copy", "ph": "X", "ts": start, "dur": 10} for start in range(3)))
    assert len({track for track, *_ in events}) == 3
    assert sum_perfetto(Path("out"))["copy"][:2] == [3, 30000]


def test_async_operations_and_flows_keep_their_ids():
    _, events = from_chrome(*({"name": "job", "ph": phase, "ts": time, "id": 7} for time, phase in enumerate("besf")))
    begin, end, start, finish = (event for *_, event in events)
    assert [(chr(event.legacy_event.phase), event.legacy_event.unscoped_id) for event in (begin, end)] == [
        ("b", 7),
        ("e", 7),
    ]
    assert len(start.flow_ids) == 1 and start.flow_ids == finish.terminating_flow_ids


def test_it_can_be_compressed():
    assert gzip.decompress(export(SAMPLE, "perfetto", "out.gz").read_bytes()) == export(SAMPLE, "perfetto").read_bytes()

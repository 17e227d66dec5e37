"""Opens each export with a reader that is not kymo's, and sums its regions as `kymo report` does."""

import json
import re
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import h5py
import pandas
import pytest
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as protos
from pycubexr import CubexParser

from support import dasf, tau
from support.harness import kymo, regions, run


def export(trace, kind, output="out", *flags):
    kymo("convert", trace, "--to", kind, "-o", output, *flags)
    return Path(output)


def reported(trace):
    keys = "calls", "inclusive_ns", "exclusive_ns"
    return {name: pytest.approx([row[key] for key in keys], abs=0.01) for name, row in regions(trace).items()}


def new_sums():
    """By name: calls, inclusive and exclusive nanoseconds."""
    return defaultdict(lambda: [0, 0, 0])


def sum_steps(steps):
    """A step is a track, a time, a name or None for an end, and the calls that it adds."""
    sums, stacks = new_sums(), defaultdict(list)
    for track, time, begun, calls in steps:
        stack = stacks[track]
        if begun is not None:
            stack.append((begun, time))
            sums[begun][0] += calls
            continue
        name, start = stack.pop()
        assert time >= start
        sums[name][0] += calls
        sums[name][1] += 0 if name in dict(stack) else time - start
        sums[name][2] += time - start
        if stack:
            sums[stack[-1][0]][2] -= time - start
    assert not any(stacks.values())
    return sums


def sum_phases(events, keys, unit_ns):
    def step(event):
        phase, process, thread, time = (event[key] for key in keys)
        name, calls = (event["name"], 1) if phase == "B" else (None, event.get("args", {}).get("calls", 1) - 1)
        return (process, thread), round(time * unit_ns), name, calls

    return sum_steps(step(event) for event in events if event[keys[0]] in "BE")


def perfetto(path):
    """The tracks by uuid, and each event with its track, time and name. It keeps to the rules of sequences."""
    tracks, events, defaults, names = {}, [], {}, {}
    for packet in protos.Trace.FromString(path.read_bytes()).packet:
        size, sequence = packet.ByteSize(), packet.trusted_packet_sequence_id
        packet.DiscardUnknownFields()
        assert packet.ByteSize() == size
        if packet.sequence_flags & packet.SEQ_INCREMENTAL_STATE_CLEARED:
            defaults[sequence], names[sequence] = packet.trace_packet_defaults.track_event_defaults.track_uuid, {}
        for name in packet.interned_data.event_names:
            names[sequence][name.iid] = name.name
        if packet.HasField("track_descriptor"):
            assert packet.track_descriptor.parent_uuid in (0, *tracks)
            tracks[packet.track_descriptor.uuid] = packet.track_descriptor
        if packet.HasField("track_event"):
            event = packet.track_event
            track = event.track_uuid or defaults[sequence]
            assert track in tracks and packet.sequence_flags & packet.SEQ_NEEDS_INCREMENTAL_STATE
            events.append((track, packet.timestamp, names[sequence][event.name_iid] if event.name_iid else None, event))
    return tracks, events


def annotated(annotation):
    if annotation.dict_entries:
        return {entry.name: annotated(entry) for entry in annotation.dict_entries}
    return [*map(annotated, annotation.array_values)] or getattr(annotation, annotation.WhichOneof("value"))


def annotations(event):
    return {annotation.name: annotated(annotation) for annotation in event.debug_annotations}


def sum_perfetto(path):
    return sum_steps(
        (track, time, name, annotations(event).get("calls", 1) - 1 if name is None else 1)
        for track, time, name, event in perfetto(path)[1]
        if event.type in (event.TYPE_SLICE_BEGIN, event.TYPE_SLICE_END)
    )


def otf2_print(path, *flags):
    done = run("otf2-print", "-Werror", *flags, path / "traces.otf2" if path.is_dir() else path)
    assert done.stderr == "" and "INVALID" not in done.stdout
    return done.stdout


def otf2(path):
    """Each event as its kind, location, time and the rest of its line."""
    found = re.findall(r"^([A-Z_0-9]+) +(\d+) +(\d+) *(.*)$", otf2_print(path), re.MULTILINE)
    return [(kind, int(location), int(time), rest) for kind, location, time, rest in found]


def sum_otf2(path):
    def steps():
        folded = defaultdict(int)
        for kind, location, time, rest in otf2(path):
            if kind == "ENTER":
                yield location, time, re.fullmatch(r'Region: "(.*)" <\d+>', rest)[1], 1
            elif kind == "LEAVE":
                yield location, time, None, folded.pop(location, 0)
            elif rest.startswith('Parameter: "calls"'):
                folded[location] = int(rest.split()[-1]) - 1

    return sum_steps(steps())


def sum_tables(table):
    region, names = table("region"), table("names")["name"].tolist()
    texts, arguments = table("texts")["text"].tolist(), table("argument").query("table == 'region'")
    calls = {row.row: row.integer for row in arguments.itertuples() if texts[row.key] == "calls"}
    for row in table("event").query("event == 90000006").itertuples() if not calls else []:
        own = region.query(f"task == {row.task} and thread == {row.thread} and time <= {row.time} <= endtime")
        calls[own.depth.idxmax()] = row.value

    def steps():
        # Regions come as they end, so backwards each comes before those inside it.
        for track, rows in region.groupby(["task", "thread"]):
            waiting = []
            for row in rows[::-1].itertuples():
                while len(waiting) > row.depth:
                    yield track, -waiting.pop(), None, 0
                yield track, -row.endtime, names[row.name], calls.get(row.Index, 1)
                waiting.append(row.time)
            yield from ((track, -time, None, 0) for time in reversed(waiting))

    return sum_steps(steps())


def hdf5_table(path, name):
    with h5py.File(path) as file:
        table = pandas.DataFrame(file[name][:])
    return table.map(lambda cell: cell.decode() if isinstance(cell, bytes) else cell)


def sum_flat_timers(threads):
    sums = new_sums()
    for name, (calls, _, exclusive, inclusive) in (row for thread in threads.values() for row in thread.timers.items()):
        if name != tau.ROOT and " => " not in name:
            sums[name] = [
                sum(pair) for pair in zip(sums[name], [calls, inclusive * 1000, exclusive * 1000], strict=True)
            ]
    return sums


def query(path, sql, *values):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql, values).fetchall()


def sum_sqlite(path):
    sums, columns = new_sums(), {"Number of Calls": (0, 1), "Inclusive TIME": (1, 1000), "Exclusive TIME": (2, 1000)}
    sql = """SELECT timer.name, metric.name, sum(value) FROM timer_value JOIN timer ON timer.id = timer
        JOIN metric ON metric.id = metric WHERE parent IS NULL AND timer.name != ? GROUP BY 1, 2"""
    for name, metric, value in query(path, sql, tau.ROOT):
        column, factor = columns[metric]
        sums[name][column] = value * factor
    return sums


def cubex(path):
    """By call path below the program: its calls and exclusive seconds, each for every location."""
    with CubexParser(path) as file:
        values = [file.get_metric_values(file.get_metric_by_name(name)) for name in ("visits", "time")]

        def walk(node, above):
            for child in node.get_children():
                own = (*above, file.get_region(child).name)
                yield own, [list(metric.cnode_values(child)) for metric in values]
                yield from walk(child, own)

        [root] = file.get_root_cnodes()
        return dict(walk(root, ()))


def sum_cubex(path):
    sums = new_sums()
    for call_path, (calls, seconds) in cubex(path).items():
        sums[call_path[-1]][0] += sum(calls)
        sums[call_path[-1]][2] += sum(seconds) * 1e9
        for name in set(call_path):
            sums[name][1] += sum(seconds) * 1e9
    return sums


SUMS = {
    "chrome": lambda path: sum_phases(json.loads(path.read_text())["traceEvents"], ["ph", "pid", "tid", "ts"], 1e3),
    "dasf": lambda path: sum_phases(dasf.read(path), ["phase", "process_id", "thread_id", "timestamp"], 1e9),
    "perfetto": sum_perfetto,
    "otf2": sum_otf2,
    "hdf5": lambda path: sum_tables(lambda name: hdf5_table(path, name)),
    "csv": lambda path: sum_tables(lambda name: pandas.read_csv(path / f"{name}.csv")),
    "parquet": lambda path: sum_tables(lambda name: pandas.read_parquet(path / name, engine="pyarrow")),
    "tau": lambda path: sum_flat_timers(tau.files(path)),
    "merged": lambda path: sum_flat_timers(tau.merged(path.read_bytes())),
    "sqlite": sum_sqlite,
    "cubex": sum_cubex,
}

import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from exports.readers import export, otf2, otf2_print
from mpi.traces import compile_for, launch
from paraver import traces
from process.helpers import slurm_task
from samples import SAMPLES
from support.harness import KYMO, info, kymo, run


def numbers(text):
    """The fields of a line that are numbers, or else references."""
    return {key: int(a or b) for key, a, b in re.findall(r'(\w+): (?:(\d+)|"[^"]*" <(\d+)>)', text)}


def in_calls(events):
    """Each event that is no region's, with the region that it is in."""
    stacks = defaultdict(list)
    for kind, location, time, rest in events:
        if kind == "ENTER":
            stacks[location].append(rest.split('"')[1])
        elif kind == "LEAVE":
            stacks[location].pop()
        else:
            yield kind, location, time, rest, stacks[location][-1] if stacks[location] else None


def messages(events):
    """Pairs them as a viewer does: on each channel, the sends with the receives in the order of their posting."""
    sends, receives, posted = defaultdict(list), defaultdict(list), {}
    for place, (kind, location, time, rest, call) in enumerate(in_calls(events)):
        fields = numbers(rest)
        if kind == "MPI_IRECV_REQUEST":
            posted[location, fields["Request"]] = place
        elif kind in ("MPI_SEND", "MPI_RECV", "MPI_IRECV"):
            peer = int(re.search(r'\("[^"]*" <(\d+)>\)', rest)[1])
            ends, table = ((location, peer), sends) if kind == "MPI_SEND" else ((peer, location), receives)
            order = posted.pop((location, fields["Request"])) if kind == "MPI_IRECV" else place
            table[*ends, fields["Communicator"], fields["Tag"]].append((order, time, call, fields["Length"]))
    assert not posted and sends.keys() == receives.keys()
    for channel, sent in sends.items():
        for (_, left, *send), (_, arrived, *receive) in zip(sent, sorted(receives[channel]), strict=True):
            assert left <= arrived and send[1] == receive[1]
            yield *channel[:2], send[0], receive[0], send[1]


@pytest.mark.parametrize("through_paraver", [False, True])
def test_messages_pair_up_inside_their_calls(hybrid, through_paraver):
    trace = export(hybrid, "prv", "in.prv") if through_paraver else hybrid
    found = Counter(messages(otf2(export(trace, "otf2"))))
    ring = {(rank, (rank + 1) % 3, "MPI_Sendrecv", "MPI_Sendrecv", 8): 3 for rank in range(3)}
    assert found == ring | {(2, 0, "MPI_Send", "MPI_Wait", 12): 1, (2, 0, "MPI_Send", "MPI_Test", 20): 1}
    assert found.total() == info(hybrid)["messages"]


def test_collectives_have_their_roots_and_sizes(hybrid):
    events = list(in_calls(otf2(export(hybrid, "otf2"))))
    for rank in range(3):
        own = [(kind, rest, call) for kind, at, _, rest, call in events if at == rank and "COLLECTIVE" in kind]
        assert [kind for kind, _, _ in own] == ["MPI_COLLECTIVE_BEGIN", "MPI_COLLECTIVE_END"] * 7
        ends = [(re.search(r"Operation: (\w+).*Root: (\w+)", rest).groups(), call) for _, rest, call in own[1::2]]
        steps = [[(("BCAST", str(turn)), "MPI_Bcast"), (("ALLREDUCE", "NONE"), "MPI_Allreduce")] for turn in range(3)]
        across = ("BCAST", ["THIS_GROUP", "SELF", "1"][rank]), "MPI_Bcast"
        assert ends == [*steps[0], *steps[1], *steps[2], across]
        first = numbers(own[1][1])
        assert (first["Sent"], first["Received"]) == ((16, 0) if rank == 2 else (0, 16))


def test_the_definitions_count_the_events_of_each_thread(hybrid):
    archive = export(hybrid, "otf2")
    declared = re.findall(r"^LOCATION +(\d+) .*# Events: (\d+)", otf2_print(archive, "-G"), re.MULTILINE)
    counted = Counter(location for _, location, _, _ in otf2(archive))
    assert {int(location): int(count) for location, count in declared} == counted
    assert sorted(counted) == sorted(thread << 32 | rank for rank in range(3) for thread in range(2))
    assert re.search(r'"MPI_Bcast".*Role: COLL_ONE2ALL, Paradigm: "?MPI', otf2_print(archive, "-G"))


def test_counters_instants_and_pauses(script):
    script("counter residual 0.25 instant mark pause resume")
    events = [(kind, rest) for kind, _, _, rest in otf2(export("trace", "otf2"))]
    assert [kind for kind, _ in events] == ["METRIC", "PARAMETER_STRING", "MEASUREMENT_ON_OFF", "MEASUREMENT_ON_OFF"]
    for (_, rest), part in zip(events, ['"residual" <0>; DOUBLE; 0.25', 'Value: "mark"', "OFF", "ON"], strict=True):
        assert part in rest


def test_overlapping_regions_get_locations_of_their_own_with_few_open_files():
    slices = [{"name": "copy", "ph": "X", "pid": 1, "tid": 1, "ts": start, "dur": 1000} for start in range(100)]
    Path("in.json").write_text(json.dumps(slices))
    run("prlimit", "--nofile=32", KYMO, "convert", "in.json", "--to", "otf2", "-o", "out")
    events = otf2(Path("out"))
    assert len({location for _, location, _, _ in events}) == 100
    assert [time for kind, _, time, _ in events if kind == "LEAVE"] == [(1000 + start) * 1000 for start in range(100)]


def test_a_missing_rank_keeps_its_place(script):
    script("loop 1", env=slurm_task(2, 4))
    assert re.findall(
        r'^LOCATION_GROUP +\d+ +Name: "(.*?)"', otf2_print(export("trace", "otf2"), "-G"), re.MULTILINE
    ) == [f"rank {rank}" for rank in range(4)]
    assert {location for _, location, _, _ in otf2(Path("out"))} == {2}


def test_calls_that_touch_keep_their_own_messages():
    ranks = [
        [("Send", 10, 20), ("Send", 20, 20), ("Isend", 20, 30)],
        [("Irecv", 5, 6), ("Recv", 6, 40), ("Recv", 40, 50), ("Wait", 50, 50)],
    ]
    trace = traces.write(ranks, [(0, 10, 20, 1, 5, 50, 1), (0, 20, 20, 1, 6, 40, 2), (0, 21, 30, 1, 40, 49, 3)])
    found = [
        (kind, call) for kind, at, _, _, call in in_calls(otf2(export(trace, "otf2"))) if at == 1 and "MPI" in kind
    ]
    assert found[:3] == [("MPI_IRECV_REQUEST", "MPI_Irecv"), ("MPI_RECV", "MPI_Recv"), ("MPI_RECV", "MPI_Recv")]


def test_an_anchor_file_may_be_named_and_is_replaced(script):
    for rounds in (2, 1):
        script(f"loop {rounds}", trace=f"trace{rounds}")
        assert len(otf2(export(f"trace{rounds}", "otf2", "run.1.otf2"))) == 4 * rounds
    assert sorted(path.name for path in Path().glob("*run*")) == ["run.1", "run.1.def", "run.1.otf2"]
    assert not list(Path().glob(".kymo-*"))


def test_many_chunks(script):
    script("loop 100000")
    assert otf2_print(export("trace", "otf2")).count("\nLEAVE") == 200000


def test_without_the_library_all_else_works(script):
    script("loop 1")
    for name in ("libotf2.so.10", "libopen-trace-format2.so.10"):
        Path(name).write_text("not a library")
    hidden = {"env": {"LD_LIBRARY_PATH": Path.cwd()}}
    said = kymo("convert", "trace", "--to", "otf2", "-o", "out", status=1, **hidden).stderr
    assert "install OTF2 3" in said and not Path("out").exists()
    assert "no   OTF2" in kymo("doctor", **hidden).stdout
    kymo("convert", "trace", "--to", "perfetto", "-o", "out", **hidden)


def test_a_collective_with_a_region_inside_keeps_its_root():
    launch("openmpi", 2, compile_for("openmpi", "inner_regions", link="shared"))
    ends = [(at, rest) for kind, at, _, rest in otf2(export("trace", "otf2")) if kind == "MPI_COLLECTIVE_END"]
    roots = [(at, re.search(r"Root: (\w+)", rest)[1]) for at, rest in ends if "REDUCE" in rest]
    assert sorted(roots) == [(0, "0"), (0, "1"), (1, "0"), (1, "1")]


def test_a_metric_counts_since_its_last_reading():
    assert "Mode: ACCUMULATED_LAST" in otf2_print(export(SAMPLES / "v1/inside", "otf2"), "-G")

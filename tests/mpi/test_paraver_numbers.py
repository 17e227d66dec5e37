"""The Paraver events of one-sided calls, MPI-IO, folded polls and call sites."""

from collections import defaultdict
from pathlib import Path

from support.harness import KYMO, build, kymo, mpirun, run
from support.paraver import Paraver, labels

SOURCE = Path(__file__).with_name("paraver_numbers.c")
POINT_TO_POINT, ONE_SIDED, MPI_IO = 50000001, 50000004, 50000005
INPUT_OUTPUT, OTHERS, MEMORY_TRANSFER = 12, 15, 17


def test_calls_have_their_type_state_sizes_and_caller():
    program = build(SOURCE, compiler="mpicc.mpich", link=None)
    run(*mpirun(2, "mpich"), KYMO, "run", "-o", "trace", "--callsite", "--", program)
    kymo("convert", "trace", "--to", "prv", "-o", "out.prv")
    prv, (_, types, values) = Paraver("out.prv"), labels("out.pcf")
    states = {state.time: state.state for state in prv.states if state.task == 1}
    events = defaultdict(dict)
    for task, _, _, time, kind, value in prv.events():
        assert kind in types
        if task == 1:
            events[time][kind] = value
    calls = defaultdict(list)
    for time, pairs in events.items():
        for kind in (kind for kind in (ONE_SIDED, MPI_IO) if pairs.get(kind)):
            calls[values[kind, pairs[kind]]].append(pairs | {"kind": kind, "state": states[time]})

    def has(name, wanted):
        return bool(calls[name]) and all(wanted.items() <= call.items() for call in calls[name])

    assert has("MPI_Put", {ONE_SIDED: 65, "state": MEMORY_TRANSFER, 90000007: 8, 90000008: 0, 90000009: 2})
    assert has("MPI_Accumulate", {ONE_SIDED: calls["MPI_Accumulate"][0][ONE_SIDED], "state": MEMORY_TRANSFER})
    assert has("MPI_Win_lock_all", {"kind": ONE_SIDED, "state": OTHERS})
    assert has("MPI_File_write_at", {MPI_IO: 149, "state": INPUT_OUTPUT, 50000110: 16})
    assert has("MPI_File_sync", {"kind": MPI_IO, "state": INPUT_OUTPUT})

    lines = [number for number, line in enumerate(SOURCE.read_text().split("\n"), 1) if "MPI_Accumulate" in line]
    callers = [[values[kind, call[kind]] for kind in (70000001, 80000001)] for call in calls["MPI_Accumulate"]]
    assert callers == [["main", f"{line} (paraver_numbers.c, paraver_numbers)"] for line in lines]

    polls = sum(pairs.get(POINT_TO_POINT) == 62 for pairs in events.values())
    folded = [pairs[90000006] for pairs in events.values() if 90000006 in pairs]
    assert folded
    assert polls - len(folded) + sum(folded) == 50

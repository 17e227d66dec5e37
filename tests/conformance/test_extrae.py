"""kymo's Paraver output against Extrae's own, for the same MPI calls."""

from pathlib import Path

import pytest

from support.harness import KYMO, ROOT, build, kymo, mpirun, run
from support.paraver import MPI_TYPES, Paraver, labels

DATA = ROOT.parent / "shared/data/paraver"
SENT, RECEIVED, ROOT_MARK, COMMUNICATOR = range(50100001, 50100005)


@pytest.fixture(scope="module", params=["openmpi", "mpich"])
def stem(request, tmp_path_factory):
    stem = tmp_path_factory.mktemp("extrae") / "calls"
    program = build(
        Path(__file__).with_name("extrae_calls.c"), link=None, compiler=f"mpicc.{request.param}", output=stem
    )
    run(*mpirun(4, request.param), KYMO, "run", "-o", stem.with_name("trace"), "--", program)
    kymo("convert", stem.with_name("trace"), "--to", "prv", "-o", stem)
    return stem


@pytest.fixture(scope="module")
def ours(stem):
    trace = Paraver(stem.with_suffix(".prv"))
    trace.check_rules()
    return trace


@pytest.fixture(scope="module", params=["collectives", "ring_nonblocking", "ring_roi"])
def theirs(request):
    return Paraver(DATA / f"{request.param}.prv.gz")


def all_calls(trace):
    return [call for calls in trace.calls().values() for call in calls]


def test_calls_have_the_same_types_values_and_states(ours, theirs):
    def kinds(trace):
        return {(call.kind, call.value, call.state) for call in all_calls(trace)}

    assert set() < kinds(theirs) <= kinds(ours)


def test_message_times_lie_at_the_same_edges_of_the_same_calls(ours, theirs):
    def placements(trace):
        edges = {
            (thread, getattr(call, edge)): (call.value, edge)
            for thread, calls in trace.calls().items()
            for call in calls
            for edge in ("entry", "exit")
        }
        return {
            (
                *(edges[message.sender, time] for time in (message.logical_send, message.physical_send)),
                *(edges[message.receiver, time] for time in (message.logical_recv, message.physical_recv)),
            )
            for message in trace.messages
        }

    assert set() < placements(theirs) <= placements(ours)


def test_collectives_have_the_same_sizes_roots_and_communicators(ours):
    def entries(trace):
        details = [(call.value, call.details) for call in all_calls(trace) if call.kind == 50000002]
        return {
            (value, line[SENT], line[RECEIVED], line.get(ROOT_MARK), tuple(trace.communicators[line[COMMUNICATOR]]))
            for value, line in details
        }

    assert entries(ours) == entries(Paraver(DATA / "collectives.prv.gz"))


@pytest.mark.parametrize("name", ["collectives", "ring_nonblocking", "ring_roi", "hybrid", "epoch_4proc"])
def test_numbers_have_the_same_labels(stem, name):
    (states, types, values), (their_states, their_types, their_values) = map(
        labels, [stem.with_suffix(".pcf"), DATA / f"{name}.pcf"]
    )
    assert states.items() <= their_states.items()
    assert all(types[kind] == their_types[kind] for kind in their_types.keys() & MPI_TYPES)
    shared = [key for key in values.keys() & their_values.keys() if key[0] in MPI_TYPES]
    assert len(shared) > 5
    assert {key: values[key] for key in shared} == {key: their_values[key] for key in shared}

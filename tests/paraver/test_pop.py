"""`kymo pop`."""

import csv
import math
from pathlib import Path

import pytest

from support.harness import KYMO, build, dump, info, kymo, mpirun, run

from .traces import pop, write

HYBRID = """#Paraver (x):100_ns:1(2):1:1(2:1),0
1:1:1:1:1:0:70:1
2:1:1:1:1:0:42000050:0:42000059:0
2:1:1:1:1:20:60000001:3:60000018:1
1:2:1:1:2:20:50:1
2:2:1:1:2:20:60000018:1
2:2:1:1:2:50:60000018:0
1:1:1:1:1:70:90:13
2:1:1:1:1:70:50000002:8:42000050:700:42000059:140
1:1:1:1:1:90:100:1
2:1:1:1:1:90:50000002:0:42000050:5000:42000059:5000
2:1:1:1:1:100:60000018:0:60000001:0:42000050:100:42000059:20
"""


def unequal(path="run.prv"):
    """The ranks compute 200 and 600, and then 200 each."""
    return write([[("Allreduce", 200, 800)], [("Allreduce", 600, 800)]], path=path)


def test_the_efficiencies_multiply_or_their_losses_add_up():
    keys = ["parallel_efficiency", "load_balance", "communication_efficiency", "serialisation_efficiency"]
    for flags, expected in [([], [0.6, 0.75, 0.8, 1, 0.8]), (["--additive"], [0.6, 0.8, 0.8, 1, 0.8])]:
        (found,) = pop(unequal(), *flags)
        assert [found[key] for key in [*keys, "transfer_efficiency"]] == pytest.approx(expected)
    assert (found["ranks"], found["runtime_ns"], found["ideal_runtime_ns"], found["ipc_scaling"]) == (
        2,
        1000,
        800,
        None,
    )


def test_a_series_is_sorted_by_size_and_judged_against_its_smallest_run():
    traces = [unequal("=two.prv"), write([[("Barrier", 900, 1500)]], end=1500, path="one.prv")]
    assert [(own["ranks"], own["speedup"], own["computation_scaling"]) for own in pop(*traces)] == [
        (1, 1, 1),
        (2, 1.5, 0.75),
    ]
    rows = list(csv.DictReader(kymo("pop", *traces, "--csv").stdout.splitlines()))
    assert [(row["trace"], row["ipc_scaling"]) for row in rows] == [("one.prv", ""), ("'=two.prv", "")]
    table = kymo("pop", *traces).stdout
    assert "Global efficiency 60.0% 45.0%" in " ".join(table.split())
    assert "\x1b" not in table
    assert "\x1b[31m      45.0%\x1b[0m" in kymo("pop", *traces, "--color=always").stdout


def test_mpi_inside_a_parallel_region_is_not_time_outside_mpi():
    Path("run.prv").write_text(HYBRID)
    (found,) = pop("run.prv")
    first = found["per_thread"][0]
    assert (first["serial_useful_ns"], first["openmp_runtime_ns"], first["useful_instructions"]) == (20, 60, 800)
    assert (found["parallel_efficiency"], found["process_efficiency"]) == (0.55, 0.8)
    parts = ["process_efficiency", "openmp_region_efficiency", "serial_region_efficiency"]
    assert math.prod(found[key] for key in parts) == pytest.approx(0.55)
    assert sum(1 - pop("run.prv", "--additive")[0][key] for key in parts) == pytest.approx(0.45)


def test_without_markers_the_region_of_interest_is_between_init_and_finalize():
    trace = write([[("Init", 400, 500), ("Barrier", entry, 800), ("Finalize", 900, 950)] for entry in (600, 800)])
    assert "--roi leaves it out" in kymo("pop", trace).stderr
    (found,) = pop(trace, "--roi")
    assert (found["roi"], found["warnings"]) == ({"begin_ns": 500, "end_ns": 900}, [])
    assert (found["runtime_ns"], found["ideal_runtime_ns"], found["load_balance"]) == (400, 400, 0.75)
    assert "the whole trace counts" in kymo("pop", unequal(), "--roi").stderr


def test_a_job_that_never_finalises_is_judged_from_init_to_its_end():
    (found,) = pop(write([[("Init", 400, 500), ("Barrier", entry, 800)] for entry in (600, 800)]), "--roi")
    assert (found["roi"], found["ideal_runtime_ns"]) == ({"begin_ns": 500, "end_ns": 1000}, 500)


def test_a_region_that_is_never_switched_off_ends_at_finalize():
    trace = write([[("Barrier", 500, 600), ("Finalize", 700, 990)]])
    with open(trace, "a") as file:
        file.write("2:1:1:1:1:10:40000012:0\n2:1:1:1:1:200:40000012:1\n")
    (found,) = pop(trace, "--roi")
    assert (found["roi"], found["ideal_runtime_ns"]) == ({"begin_ns": 200, "end_ns": 700}, 400)


def test_a_process_beside_the_ranks_is_not_judged_but_a_rank_without_calls_is():
    ranks = [[("Isend", 100, 500)], [("Isend", 300, 500)]]
    assert pop(write([*ranks, []]))[0]["ranks"] == 3
    Path("run.prv").write_text(Path("run.prv").read_text().replace("c:1:1:3:1:2:3", "c:1:1:2:1:2"))
    (found,) = pop("run.prv")
    assert found.pop("warnings") == ["left out: 1 process beside the ranks"]
    assert found | {"warnings": []} == pop(write(ranks))[0]


@pytest.mark.parametrize("call", ["Neighbor_allgather", "Win_fence", "Comm_dup", "Waitall", "Recv"])
def test_waiting_that_the_replay_leaves_out_is_named(call):
    def warnings(entry):
        start, message = [("Send", 10, 20), ("Recv", 10, 20)], (0, 10, 20, 1, 10, 20, 8)
        ranks = [[first, ("Iallreduce", 30, 30), (call, entry, 800)] for first in start]
        return pop(write(ranks, [message]))[0]["warnings"]

    assert f"waits for nobody in MPI_{call}, where the ranks spend 60% of their time" in warnings(200)[0]
    assert warnings(790) == []


def test_a_replay_that_is_longer_than_the_run_is_not_trusted():
    (found,) = pop(write([[("Allreduce", 100, 110)], [("Allreduce", 900, 910)]]))
    assert "longer than the run (1.79 us for 1.00 us)" in found["warnings"][0]


def test_threads_outside_openmp_get_a_warning():
    Path("run.prv").write_text("#Paraver (x):100_ns:1(2):1:1(2:1),0\n1:1:1:1:1:0:100:1\n1:2:1:1:2:0:100:1\n")
    assert "outside OpenMP" in kymo("pop", "run.prv").stderr


def test_ranks_without_any_mpi_are_not_called_perfect():
    assert "no MPI call was seen" in kymo("pop", write([[], []]), status=1).stderr


def test_a_known_imbalance_is_found_in_a_recorded_run_as_in_its_prv():
    program = build(Path(__file__).with_name("unequal.c"), compiler="mpicc.openmpi")
    output = run(*mpirun(2), KYMO, "run", "-o", "trace", "--", program).stdout
    worked = [int(line.split()[1]) for line in sorted(output.splitlines())]
    (found,) = pop("trace", "--roi")
    useful = [thread["useful_ns"] for thread in found["per_thread"]]
    # A loaded machine adds to the time between the calls, but takes nothing from it.
    assert all(0.999 * own <= total for own, total in zip(worked, useful, strict=True))
    assert found["load_balance"] == pytest.approx(sum(useful) / 2 / max(useful))
    assert found["load_balance"] < 0.9
    assert "left out: 2 processes beside the ranks" in found["warnings"]

    kymo("convert", "trace", "--to", "prv", "-o", "run.prv")
    for flags in ([], ["--roi"]):
        own, converted = (pop(trace, *flags)[0] | {"trace": None} for trace in ("trace", "run.prv"))
        assert own == converted

    ideal = pop("trace")[0]["ideal_runtime_ns"]
    for output in ("ideal", "ideal.prv"):
        kymo("idealise", "trace", "-o", output)
        summary = info(output)
        assert (summary["duration_ns"], summary["messages"], summary["unmatched_messages"]) == (ideal, 10, 0)
    assert info("ideal")["format"] == "kymo"
    before, after = ([one["time_ns"] for one in dump(trace) if one["name"] == "child"] for trace in ("trace", "ideal"))
    assert after[1] - after[0] == before[1] - before[0] > 0
    assert after[0] < before[0]

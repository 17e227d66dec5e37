"""How the probe finds MPI, and how it gets on with what else is there."""

from mpi.traces import HERE, assert_messages, calls, compile_for, launch, rank_databases
from support.database import databases
from support.harness import KYMO, PREFIX, ROOT, build, kymo, mpirun, regions, run

SENDER = ["MPI_Init", "MPI_Send", "MPI_Barrier", "MPI_Finalize"]
SHARED = ["-shared", "-fPIC"]


def assert_one_message():
    ranks = rank_databases()
    assert [call.name for call in calls(ranks[0])] == SENDER
    assert_messages(ranks, [(0, 1, 3, 10)])


def test_the_probe_needs_no_mpi_to_load():
    assert "MPI" not in run("nm", "-D", "--undefined-only", PREFIX / "lib/kymo/libkymo-mpi.so").stdout.upper()


def test_mpi_may_be_loaded_late_and_in_local_scope(family):
    plugin = compile_for(family, "one_message", *SHARED, "-Dmain=run", output="plugin.so")
    launch(family, 2, build(HERE / "loaded_late.c", link=None), plugin)
    assert_one_message()


def test_another_tool_still_sees_each_call_and_its_own_are_not_counted(family):
    tool = compile_for(family, "other_tool", *SHARED, output="libtool.so")
    assert launch(family, 2, compile_for(family, "one_message", tool)).stdout == "the other tool saw tag 3\n"
    assert_one_message()


def test_an_unknown_abi_is_only_timed():
    library = build(HERE / "unknown_abi.c", *SHARED, "-DLIBRARY", link=None, output="libserial.so")
    kymo("run", "-o", "trace", "--", build(HERE / "unknown_abi.c", library, link=None))
    [database] = databases()
    assert [(call.name, call.envelope, call.details) for call in calls(database)] == [
        ("MPI_Init", {}, []),
        ("MPI_Recv", {}, []),
    ]


def test_only_some_ranks_may_be_traced(family):
    program = compile_for(family, "communicators")
    run(*mpirun(1, family), KYMO, "run", "-o", "trace", "--", program, ":", "-np", 2, program)
    [database] = rank_databases()
    assert (database.rank, calls(database)[-1].name) == (0, "MPI_Finalize")


def test_the_example_gives_the_same_result_on_any_number_of_ranks(family):
    program = build(ROOT / "examples/heat.c", compiler=f"mpicc.{family}")
    alone = run(*mpirun(1, family), program, 20, env={"KYMO_OUTPUT": "alone"})
    assert kymo("run", "-o", "trace", "--", *mpirun(3, family), program, 20).stdout == alone.stdout
    assert_messages(rank_databases(), [(*ends, 0, 8192) for ends in [(0, 1), (1, 0), (1, 2), (2, 1)]] * 20)
    counts = {name: region["calls"] for name, region in regions().items()}
    assert (counts["solve"], counts["relax"], counts["MPI_Waitall"], counts["MPI_Allreduce"]) == (3, 60, 60, 6)

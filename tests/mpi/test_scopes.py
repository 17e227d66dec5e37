"""Processes with no MPI, or with more than one: each caller gets what it would get without kymo."""

import pytest

from mpi.traces import HERE, assert_messages, calls, compile_for, launch, rank_databases
from support.harness import build, kymo

SHARED = ["-shared", "-fPIC"]
KEEP = "-Wl,--no-as-needed"
SERIAL = [("MPI_Init", 0), ("MPI_Bcast", 0), ("MPI_Finalize", 0)]
REAL = [("MPI_Init", 0), ("MPI_Send", 1), ("MPI_Barrier", 1), ("MPI_Finalize", 0)]


def serial_library(output, *flags):
    return build(HERE / "serial_plugin.c", *SHARED, KEEP, *flags, link=None, output=output)


def serial_plugin(layout):
    if layout == "own stubs":
        return serial_library("serial.so", "-DSTUBS", "-DUSER")
    stubs = serial_library("libstubs.so", "-DSTUBS")
    if layout == "linked stubs":
        return serial_library("serial.so", "-DUSER", stubs)
    return serial_library("serial.so", serial_library("libuser.so", "-DUSER"), stubs)


def real_plugin(family):
    return compile_for(family, "one_message", *SHARED, "-Dmain=run", output="real.so")


def assert_runs(family, command, expected):
    """`expected` has the first rank's calls, each with the number of its details."""
    launch(family, 2, *command)
    ranks = rank_databases()
    assert [(call.name, len(call.details)) for call in calls(ranks[0])] == expected
    assert_messages(ranks, [(0, 1, 3, 10)])


@pytest.mark.parametrize("layout", ["own stubs", "linked stubs", "a sibling's stubs"])
@pytest.mark.parametrize("order", [1, -1], ids=["serial first", "real first"])
def test_serial_stubs_and_a_real_mpi_each_keep_their_callers(family, layout, order):
    plugins = [serial_plugin(layout), real_plugin(family)][::order]
    first, second = [SERIAL, REAL][::order]
    assert_runs(family, [build(HERE / "plugin_host.c", link=None), *plugins], first + second)


def test_a_plugin_may_take_the_place_of_one_with_another_mpi(family):
    host = build(HERE / "plugin_host.c", "-DIN_TURN", link=None)
    assert_runs(family, [host, serial_plugin("linked stubs"), real_plugin(family)], SERIAL + REAL)


def test_a_program_that_can_do_without_mpi_finds_none():
    done = kymo("run", "-o", "trace", "--", build(HERE / "optional.c", link=None))
    assert (done.stdout, done.stderr) == ("serial\n", "")


def test_a_program_that_can_do_without_mpi_is_traced_if_a_library_brings_it(family):
    library = compile_for(family, "one_message", *SHARED, "-Dmain=run", output="libsolver.so")
    assert launch(family, 1, build(HERE / "optional.c", KEEP, library, link=None)).stdout == "parallel\n"
    assert [call.name for call in calls(*rank_databases())] == ["MPI_Init", "MPI_Finalize"]

"""Which functions are wrapped, and what those beyond messages and plain collectives record."""

import re
from collections import Counter
from pathlib import Path

from mpi.traces import (
    HERE,
    assert_messages,
    assert_shown,
    collectives,
    compile_for,
    counts,
    launch,
    message,
    moved,
    outcomes,
    rank_databases,
    trace,
)
from support.harness import PREFIX, dump, info, run

# Those that docs/mpi.md lists as not wrapped, predefined callbacks, and MPICH's extensions.
UNWRAPPED = re.compile(
    r"mpi_(wtime|wtick|sizeof|f_sync_reg|(initialized|finalized)$|\w+_(c2f|f2c|f082c|fn|f90_*$)|delete_error)",
    re.IGNORECASE,
)


def functions(library):
    listing = run("nm", "-D", "--defined-only", library).stdout
    return set(re.findall(r" [TW] (mpi_\w+)", listing, re.IGNORECASE))


def test_the_probe_exports_all_that_the_libraries_do(family):
    Path("empty.f90").write_text("end\n")
    run(f"mpif90.{family}", "-Wl,--no-as-needed", "empty.f90", "-o", "empty")
    libraries = re.findall(r"=> (\S*/libmpi\S*)", run("ldd", "empty").stdout)
    theirs = set().union(*map(functions, libraries))
    # Open MPI's Fortran routines have further names, for its own use.
    public = {name for name in theirs if not re.fullmatch(r"MPI_[A-Z][a-z_0-9]+_f(08)?", name)}
    probe = PREFIX / "lib/kymo/libkymo-mpi.so"
    missing = public - functions(probe)
    assert len(functions(probe)) == len(run("nm", "-D", "--defined-only", probe).stdout.splitlines())
    assert len(public) > 2000
    assert {name for name in missing if not UNWRAPPED.match(name)} == set()


def test_neighbourhood_collectives_count_only_real_neighbours(family):
    sizes = [[share[1:3] for share in collectives(database)] for database in trace(family, "neighbours", 3)]
    assert sizes == [
        [(8, 8), (10, 1), (4, 12), (24, 24), (5, 10)],
        [(8, 16), (11, 11), (8, 4), (24, 24), (5, 5)],
        [(8, 8), (1, 10), (12, 8), (24, 24), (5, 5)],
    ]


def test_windows_and_files_have_their_bytes(family):
    trace(family, "moving", 1)
    windows = {"Accumulate": (4, 0), "Get_accumulate": (0, 8), "Compare_and_swap": (8, 4)}
    windows |= {"Rput": (12, 0), "Rget": (0, 16), "Rget_accumulate": (20, 20)}
    files = {"write_at_all": (32, 0), "iwrite_at": (28, 0), "read_all": (0, 24), "iread": (0, 8)}
    files |= {"read_at_all_begin": (0, 12)}
    assert outcomes(0) == [
        *((f"MPI_{name}", moved(*sizes, peer=0)) for name, sizes in windows.items()),
        *((f"MPI_File_{name}", moved(*sizes)) for name, sizes in files.items()),
    ]


def test_what_mpi_4_added():
    ranks = trace("mpich", "mpi4")
    assert outcomes(1) == [
        ("MPI_Send_c", message("sent", 0, 1, 10)),
        ("MPI_Wait", message("received", 0, 1, 10)),
        ("MPI_Allgatherv_c", moved(8, 12, root=False)),
        ("MPI_Isendrecv", message("sent", 0, 2, 20)),
        ("MPI_Wait", message("received", 0, 2, 20)),
        *[("MPI_Start", moved(12, 0, root=True))] * 2,
        ("MPI_Startall", message("sent", 0, 3, 30)),
        ("MPI_Waitall", message("received", 0, 3, 30)),
    ]
    assert_messages(ranks, [(rank, 1 - rank, tag, 10 * tag) for rank in (0, 1) for tag in (1, 2, 3)])


def test_a_session_is_enough_to_be_a_rank():
    launch("mpich", 2, compile_for("mpich", "mpi4"), "session")
    assert_messages(rank_databases(), [(0, 1, 1, 10), (1, 0, 1, 10)])


def test_early_calls_count_only_in_a_process_that_starts_mpi(family):
    program = compile_for(family, "early")
    launch(family, 1, "sh", "-c", f"{program} && {program} start")
    assert info()["processes"] == len(rank_databases()) == 1
    assert counts() == {
        "MPI_Initialized": 4,
        "MPI_Get_version": 1,
        "MPI_Init": 1,
        "MPI_Finalize": 1,
        "MPI_Finalized": 1,
    }


def test_pcontrol_pauses_and_resumes(family):
    trace(family, "chosen")
    assert [counts()[f"MPI_{name}"] for name in ("Send", "Recv", "Pcontrol", "Finalize")] == [4, 6, 8, 2]
    assert_shown([(0, 1, 0, size) for size in (10, 11, 12, 30, 31, 32)])


def test_messages_pair_up_around_calls_that_are_left_out(family):
    launch(family, 2, compile_for(family, "chosen"), flags=["--exclude", "MPI_Ssend,MPI_Comm_*"])
    assert sorted(counts()) == ["MPI_Finalize", "MPI_Init_thread", "MPI_Pcontrol", "MPI_Recv", "MPI_Send"]
    assert_shown([(0, 1, 0, size) for size in (10, 12, 30, 32)])
    assert info()["unmatched_messages"] == 0


def test_callsite_keeps_calls_apart_by_their_line(family):
    launch(family, 2, compile_for(family, "chosen"), flags=["--callsite"])
    callers = [event["caller"] for event in dump() if (event["name"], event["phase"]) == ("MPI_Send", "B")]
    lines = [number for number, line in enumerate((HERE / "chosen.c").open(), 1) if "MPI_Send" in line]
    assert Counter((one["function"], Path(one["file"]).name, one["line"]) for one in callers) == {
        ("main", "chosen.c", line): 2 for line in lines
    }
    assert_shown([(0, 1, 0, size) for size in (10, 11, 12, 30, 31, 32)])

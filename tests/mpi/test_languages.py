"""One program in each language, with a known number of calls and bytes."""

import sys
from pathlib import Path

import pytest

from mpi.traces import HERE, collectives, compile_for, counts, launch, message, moved, outcomes, rank_databases
from support.harness import build, dump, info, kymo, run

# Of both ranks together.
CALLS = (
    dict.fromkeys(["Recv", "Waitany", "Waitsome", "Mprobe", "Mrecv", "Recv_init", "Start", "Wait", "Request_free"], 1)
    | dict.fromkeys(["Comm_split", "Comm_set_name", "Type_contiguous", "Type_commit", "Isend", "Waitall"], 2)
    | dict.fromkeys(["Sendrecv", "Bcast", "Allgather", "Alltoallw", "Win_create", "Put", "Get", "Fetch_and_op"], 2)
    | dict.fromkeys(["Win_free", "File_open", "File_write", "File_read_at", "File_close", "Finalize"], 2)
    | {"Iprobe": 2000, "Send": 7, "Irecv": 4, "Win_fence": 4}
)
# mpi4py makes other calls in place of these, or more of them.
FRAME = dict.fromkeys(["Init", "Comm_rank", "Comm_size", "Comm_free"], 2)


def expected_outcomes(rank):
    peer = 1 - rank
    receivers = ["Recv", "Waitany", "Waitsome", "Mrecv", "Wait"]
    five = [
        (name, message("received", 0, tag, 12 * tag)) if rank else ("Send", message("sent", 1, tag, 12 * tag))
        for tag, name in enumerate(receivers, 1)
    ]
    return [
        *five,
        ("Isend", message("sent", peer, 6, 24)),
        ("Waitall", message("received", peer, 6, 24)),
        ("Sendrecv", message("sent", peer, 7, 28) | message("received", peer, 7, 28)),
        ("Bcast", moved(24 * rank, 24 * peer, root=rank == 1)),
        ("Allgather", moved(8, 16, root=False)),
        ("Alltoallw", moved(16, [24, 8][rank], root=False)),
        ("Put", moved(12, 0, peer=peer)),
        ("Get", moved(0, 8, peer=peer)),
        ("Fetch_and_op", moved(0, 4, peer=peer)),
        ("File_write", moved(36, 0)),
        ("File_read_at", moved(0, 20)),
    ]


def short(name):
    """Where a library has large-count forms, mpi4py uses those."""
    return name.removeprefix("MPI_").removesuffix("_c")


def assert_known():
    """Checks the bytes, and returns the counts."""
    for rank in (0, 1):
        found = [(short(name), outcome) for name, outcome in outcomes(rank)]
        assert found == expected_outcomes(rank)
    summary = info()
    assert (summary["processes"], summary["messages"], summary["unmatched_messages"]) == (2, 9, 0)
    return {short(name): calls for name, calls in counts().items()}


def fortran(family, binding, entry, *flags):
    # mpif.h declares no interfaces, so a buffer's shape differs from call to call.
    options = [f"-D{binding}", f'-DENTRY="{entry}"', "-fallow-argument-mismatch", "-w", *flags]
    run(f"mpif90.{family}", *options, HERE / "known.F90", "-o", "known")
    return "./known"


def test_c(family):
    launch(family, 2, compile_for(family, "known"))
    assert assert_known() == CALLS | FRAME
    libraries = [database.bodies("fact") for database in rank_databases()]
    for facts in libraries:
        [library] = [fact["text"] for fact in facts if fact["key"] == "mpi_library"]
        assert library.startswith({"openmpi": "Open MPI v", "mpich": "MPICH Version: "}[family])

    kymo("convert", "trace", "--to", "dasf", "-o", "dasf")
    kymo("convert", "trace", "--to", "chrome", "-o", "chrome.json")
    for output in ("dasf", "chrome.json"):
        ends = [(event["name"], event.get("args", {})) for event in dump(output) if event["phase"] == "E"]
        assert ends.count(("MPI_File_write", moved(36, 0))) == 2
        assert ends.count(("MPI_Put", moved(12, 0, peer=1))) == 1
        assert sum(arguments.get("calls", 1) for name, arguments in ends if name == "MPI_Iprobe") == 2000


@pytest.mark.parametrize("binding", ["HEADER", "MODULE", "F08"])
def test_fortran(family, binding):
    launch(family, 2, fortran(family, binding, "main"))
    assert assert_known() == CALLS | FRAME


def test_fortran_that_is_loaded_late(family):
    plugin = fortran(family, "MODULE", "run", "-shared", "-fPIC")
    launch(family, 2, build(HERE / "loaded_late.c", link=None), plugin)
    assert assert_known() == CALLS | FRAME


def test_mpi4py(family):
    """The wheel finds out by itself which MPI it has, and which of MPI 4's functions."""
    library = {"openmpi": "libmpi.so.40", "mpich": "libmpich.so.12"}[family]
    # It knows MPICH only by the name that it has outside Debian.
    Path("libmpi.so.12").symlink_to(run("cc", "-print-file-name=libmpich.so.12").stdout.strip())
    launch(family, 2, sys.executable, HERE / "known.py", env={"MPI4PY_LIBMPI": library, "LD_LIBRARY_PATH": Path.cwd()})
    assert assert_known().items() >= CALLS.items()


def test_a_process_without_mpi_does_not_find_the_probe():
    search = "import ctypes; print([hasattr(ctypes.CDLL(None), name) for name in ('MPI_Init', 'mpi_init_', 'puts')])"
    assert kymo("run", "-o", "trace", "--", sys.executable, "-c", search).stdout == "[False, False, True]\n"


def test_every_fortran_spelling_counts_once(family):
    launch(family, 1, compile_for(family, "spellings", {"openmpi": "-lmpi_mpifh", "mpich": "-lmpichfort"}[family]))
    assert collectives(*rank_databases()) == [("MPI_Allreduce", size, size, 0) for size in (4, 8, 12, 16)]
    assert counts()["MPI_Allreduce"] == 4


def test_a_namesake_of_a_fortran_routine_is_left_alone(family):
    library = compile_for(family, "namesakes", "-DLIBRARY", "-shared", "-fPIC", output="libnamesakes.so")
    assert launch(family, 1, compile_for(family, "namesakes", library)).stderr == ""
    assert counts() == {f"MPI_{name}": 1 for name in ["Init_thread", "Comm_rank", "Comm_size", "Allreduce", "Finalize"]}

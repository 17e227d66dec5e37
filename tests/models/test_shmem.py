"""OpenSHMEM, on Open MPI's."""

import re

import pytest

from support.harness import PREFIX, build, dump, info, kymo, report, run

from .helpers import HERE, calls, check_shown, moved, trace

RANKS = 3
LAUNCHER = ["oshrun", "--oversubscribe", "-np", RANKS]
# With any other one-sided component, Open MPI 4.1 crashes in shmem_finalize.
SETTINGS = {"OMPI_MCA_osc": "ucx", "UCX_TLS": "sm,self", "UCX_LOG_LEVEL": "error"}
# For one rank: calls, bytes out and bytes in.
WITH_PEER = {
    "shmem_long_put": (5, 400, 0),
    "shmem_putmem_nbi": (1, 100, 0),
    "shmem_iput32": (1, 12, 0),
    "shmem_double_p": (1, 8, 0),
    "shmem_ctx_float_p": (1, 4, 0),
    "shmem_long_get": (1, 0, 32),
    "shmem_double_g": (1, 0, 8),
    "shmem_long_atomic_inc": (1, 0, 0),
    "shmem_long_atomic_fetch_add": (1, 8, 8),
    "shmem_long_atomic_compare_swap": (1, 16, 8),
    "shmem_double_atomic_swap": (1, 8, 8),
}
ONCE = ["init", "malloc", "quiet", "set_lock", "clear_lock", "broadcast64", "free", "finalize"]
EXPECTED = WITH_PEER | {
    **{f"shmem_{name}": (1, 0, 0) for name in ONCE},
    "shmem_barrier_all": (2, 0, 0),
    "shmem_long_test": (1000, 0, 0),
    "shmem_long_sum_to_all": (1, 8, 8),
    "shmem_fcollect32": (1, 8, 8 * RANKS),
    "shmem_alltoall64": (1, 16 * RANKS, 16 * RANKS),
}


def record(flags):
    program = build(HERE / "shmem.c", compiler="oshcc", link=None)
    assert trace(flags, program, launcher=LAUNCHER, env=SETTINGS) == "1 2.5 11 2.5 6 1\n"


def check_sums():
    assert calls("shmem") == {name: RANKS * count for name, (count, *_) in EXPECTED.items()}
    sums = {name: (RANKS * out, RANKS * back) for name, (_, out, back) in EXPECTED.items() if out or back}
    assert moved() == sums | {"shmem_broadcast64": (48, 48 * (RANKS - 1))}
    matrix = {(pair["from"], pair["to"]): (pair["messages"], pair["bytes"]) for pair in report()["comm_matrix"]}
    neighbours = [(rank, (rank + 1) % RANKS) for rank in range(RANKS)]
    assert matrix == dict.fromkeys(neighbours, (13, 556)) | {(to, rank): (5, 64) for rank, to in neighbours}
    assert (info()["ranks"], info()["unmatched_messages"], info()["nothing_seen"]) == (RANKS, 0, [])


def test_every_call_has_its_peer_and_its_bytes(show):
    record("--shmem")
    check_sums()
    begins = [event for event in dump() if event["name"] in WITH_PEER and event["phase"] == "B"]
    assert {(event["args"]["peer"] - event["process"]) % RANKS for event in begins} == {1}
    page = check_shown({name: RANKS * count for name, (count, *_) in WITH_PEER.items()}, show)
    assert page.locator("#matrix canvas").count() == 1
    assert "serialisation and transfer efficiency don't hold" in kymo("pop", "trace").stderr


def test_a_profile_without_mpi_has_the_same_sums_and_knows_call_sites():
    record("--shmem --mpi=no --trace none --callsite")
    check_sums()
    lines = (HERE / "shmem.c").read_text().split("\n")
    sites = [site for site in report()["sites"] if site["name"] == "shmem_long_get"]
    assert ["shmem_long_get(" in lines[site["line"] - 1] for site in sites] == [True]


def test_all_of_the_librarys_transfers_are_wrapped():
    def exports(library):
        return {line.split()[-1] for line in run("nm", "-D", "--defined-only", library).stdout.splitlines()}

    library = run("oshcc", "--showme:libdirs").stdout.split()[0] + "/liboshmem.so"
    moves = re.compile(
        r"shmem_(?!info|addr|api).*(put|get|_[pg]$|atomic|swap|add|inc|fetch|_set$|to_all|collect|cast|barrier|wait)"
    )
    missing = {name for name in exports(library) - exports(PREFIX / "lib/kymo/libkymo-shmem.so") if moves.match(name)}
    wide = {f"shmem_{context}longdouble_{way}" for context in ("", "ctx_") for way in "pg"}
    assert missing == wide


@pytest.mark.parametrize("attribute", ["shmem", "opencl", "openacc", "mpit", "openmp=opari"])
def test_a_runtime_that_the_program_lacks_is_only_noted(attribute):
    asks = "import ctypes; print(hasattr(ctypes.CDLL(None), 'shmem_init'))"
    assert trace(f"--{attribute}", "python3", "-c", asks) == "False\n"
    name = attribute.split("=")[0]
    assert (info()["nothing_seen"], info()["events"]) == ([name], 0)
    assert f"{name} was on, but nothing of it was seen" in kymo("info", "trace").stdout
    maps = kymo("run", "-o", "maps", f"--{attribute}", "--", "cat", "/proc/self/maps").stdout
    assert not re.search("libkymo-(opencl|openacc|nvtx|opari)", maps)

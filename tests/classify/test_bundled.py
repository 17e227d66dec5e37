"""The maps that kymo carries, against the symbols of the real libraries."""

import json
import re
from pathlib import Path

import pytest

from classify.helpers import KERNEL, sample
from support.harness import kymo, run

MAPS = ["mpi", "openmp", "blas", "io", "kernel"]


def symbols(library, pattern):
    listing = run("nm", "-D", "--defined-only", run("cc", f"-print-file-name={library}").stdout.strip()).stdout
    names = {name for name in re.findall(r" [TWi] (\w+)", listing) if re.match(pattern, name)}
    assert names
    return names


def classes(stacks, *maps):
    Path("script.txt").write_text("".join(sample(*stack) for stack in stacks))
    result = json.loads(kymo("classify", "script.txt", "--json", "--map", *maps or MAPS).stdout)
    return {row["name"] for row in result["classes"] + result["unmatched"]}


@pytest.mark.parametrize(
    ("library", "pattern", "name"),
    [
        ("libmpi.so.40", r"P?MPI_", "mpi"),
        ("libmpich.so.12", r"P?MPI_", "mpi"),
        ("libmpi_mpifh.so.40", r"p?mpi_\w+_$", "mpi"),
        ("libmpichfort.so.12", r"p?mpi_\w+_$", "mpi"),
        ("libgomp.so.1", r"GOMP_", "openmp"),
        ("libomp.so.5", r"__kmp", "openmp"),
        ("libblas.so.3", r"(?!xerbla|lsame|.cabs1)[a-z0-9]+_$|cblas_[sdczi](?!cabs1)", "blas"),
    ],
)
def test_a_library_is_known_by_its_names_alone(library, pattern, name):
    found = classes([[symbol] for symbol in symbols(library, pattern)])
    assert found <= set(re.findall(r" : (.*)", kymo("classify", "--print-map", name).stdout))


def test_nothing_of_the_c_library_but_its_io_is_claimed():
    names = symbols("libc.so.6", "") | symbols("libm.so.6", "")
    assert classes([[name] for name in names], "mpi", "openmp", "blas", "kernel") == names


@pytest.mark.parametrize(
    ("stack", "expected"),
    [
        (["opal_progress", "ompi_coll_base_allreduce_intra_ring", "PMPI_Allreduce", "main"], "MPI collective"),
        (["MPIDI_progress_test", "mpi_waitall_f08_"], "MPI wait"),
        (["MPI_Isend_c"], "MPI point-to-point"),
        ([("[unknown]", "/usr/lib/openmpi3/mca_btl_vader.so")], "MPI other"),
        (["main._omp_fn.0", ("GOMP_parallel", "/lib/libgomp.so.1.0.0"), "main"], "main._omp_fn.0"),
        (["task", "gomp_barrier_handle_tasks", "gomp_team_barrier_wait_end"], "task"),
        ([("[unknown]", "/lib/libgomp.so.1.0.0"), "main._omp_fn.0"], "OpenMP runtime"),
        (["dgemm_kernel_HASWELL", "dgetrf_"], "BLAS level 3"),
        (["dlaswp_", "dgetrf_"], "LAPACK"),
        ([("vfs_write", KERNEL), "write"], "I/O in the kernel"),
        (["__GI___libc_write", "main"], "I/O calls"),
        (["write_mesh", "main"], "write_mesh"),
        ([("clear_page_erms", KERNEL), ("handle_mm_fault", KERNEL), "main"], "Kernel page faults"),
        ([("x64_sys_call", KERNEL), "main"], "Kernel other"),
        (["schedule", "main"], "schedule"),
    ],
)
def test_stack(stack, expected):
    assert classes([stack]) == {expected}

"""Each construct is recorded once for each thread that meets it, on both runtimes."""

import re
import signal
from collections import Counter

import pytest

from openmp.programs import CPP, PASSIVE, both_compilers, by_construct, compiled, place, trace
from support.harness import PREFIX, calls, dump, info, kymo, run

ROUNDS = 4
EACH = 3 * ROUNDS
CONSTRUCTS = {
    "fork-join": 3 * ROUNDS,
    "parallel": 3 * EACH,
    "loop": EACH,
    "sections": EACH,
    "single": ROUNDS,
    "barrier": 6 * EACH,
    "ordered-wait": 6 * ROUNDS,
    "ordered": 6 * ROUNDS,
    "critical-wait": 2 * EACH,
    "critical": 2 * EACH,
    "lock": 3 * EACH,
    "unlock": 3 * EACH,
    "task-create": 3 * EACH,
    "task": 3 * EACH,
    "taskwait": EACH,
    "taskgroup": EACH,
}
# They start, end and wait for nothing that is recorded.
NOT_WRAPPED = re.compile(
    r"GOMP_(.*_next|PLUGIN_.*|offload_.*|target.*|teams.*|doacross_.*|atomic_.*|.*reduction_.*|cancel.*|alloc|free"
    r"|error|warning|scope_start|taskgroup_start|taskyield)|omp_(init|destroy)_.*"
)


@both_compilers
def test_known_counts_names_and_threads(compiler):
    trace(compiled("constructs.c", compiler))
    assert by_construct() == CONSTRUCTS
    sharing = f"share_work {place('constructs.c', 'sharing')}"
    expected = {
        f"omp parallel {sharing}": EACH,
        f"omp fork-join {sharing}": ROUNDS,
        f"omp barrier share_work {place('constructs.c', 'barrier')}": EACH,
        f"omp critical exclude {place('constructs.c', 'critical')}": EACH,
        f"omp lock exclude {place('constructs.c', 'lock')}": EACH,
        f"omp task spawn {place('constructs.c', 'task')}": EACH,
    }
    assert expected.items() <= calls().items()
    events = dump()
    begins = Counter(event["thread"] for event in events if event["name"] == f"omp parallel {sharing}")
    assert list(begins.values()) == [2 * ROUNDS] * 3
    assert info()["threads"] == 3
    assert kymo("report", "trace").stderr == ""
    assert {"gcc": "GNU libgomp", "clang": "LLVM OMP"}[compiler] in kymo("info", "trace", "--json").stdout


def test_gccs_code_on_llvms_runtime_is_recorded_once():
    trace(compiled("constructs.c", "gcc", "-l:libomp.so.5"))
    # That runtime reports GCC's sections as a loop.
    expected = Counter(by_construct())
    expected.update(loop=expected.pop("sections", 0))
    assert expected == {name: count for name, count in CONSTRUCTS.items() if name != "sections"} | {"loop": 2 * EACH}
    assert "LLVM OMP" in kymo("info", "trace", "--json").stdout


@both_compilers
def test_tasks_keep_their_data(compiler):
    assert trace(compiled("task_data.cpp", CPP[compiler])) == "6065\n"
    assert by_construct()["task"] == 8
    assert all(name.split()[2].startswith("physics::spawn") for name in calls())


@pytest.mark.parametrize("build", [["gcc"], ["clang"], ["gcc", "-l:libomp.so.5"]], ids=" ".join)
def test_task_loops_have_their_own_places(build):
    trace(compiled("task_loops.c", *build))
    outside, inside = (f"main {place('task_loops.c', comment)}" for comment in ("outside", "inside"))
    expected = {
        f"omp taskloop {outside}": 1,
        f"omp task {outside}": 3,
        f"omp taskloop {inside}": 2,
        f"omp task {inside}": 8,
    }
    assert expected.items() <= calls().items()


def test_a_malloc_that_uses_openmp():
    assert trace(compiled("own_malloc.c", "gcc")) == "counted\n"
    found = by_construct()
    assert found["parallel"] == 2
    assert found["critical"] == found["critical-wait"] > 0


def test_fortran():
    assert trace(compiled("solver.f90", "gfortran")) == "110\n"
    assert by_construct() == {"fork-join": 2, "parallel": 6, "loop": 6, "lock": 20, "unlock": 20}
    assert calls()["omp parallel solver::step (solver.f90:9)"] == 6


@both_compilers
def test_nested_and_changing_teams(compiler):
    trace(compiled("nested.c", compiler))
    outer, inner = f"outer {place('nested.c', 'outer')}", f"inner {place('nested.c', 'inner')}"
    expected = {
        f"omp fork-join {outer}": 4,
        f"omp parallel {outer}": 8,
        f"omp fork-join {inner}": 8,
        f"omp parallel {inner}": 24,
        f"omp task descend {place('nested.c', 'task')}": 200,
    }
    assert expected.items() <= calls().items()
    assert kymo("report", "trace").stderr == ""


def test_regions_of_old_gcc():
    assert trace(compiled("old_gcc.c", "gcc")) == "3045\n"
    assert by_construct() == {"fork-join": 2, "parallel": 5, "loop": 2}


@both_compilers
def test_a_region_is_recorded_if_it_begins_outside_a_pause(compiler):
    trace(compiled("paused.c", compiler, link="shared"))
    assert by_construct() == {"fork-join": 2, "parallel": 4, "barrier": 4}


@both_compilers
@pytest.mark.parametrize(
    ("patterns", "missing"),
    [
        ("omp critical*,omp task", {"critical", "critical-wait", "task", "task-create"}),
        ("omp parallel", {"parallel", "fork-join"}),
    ],
)
def test_constructs_can_be_left_out(compiler, patterns, missing):
    trace(compiled("constructs.c", compiler), flags=["--exclude", patterns])
    assert by_construct() == {name: count for name, count in CONSTRUCTS.items() if name not in missing}


def exports(library):
    lines = run("nm", "-D", "--defined-only", library).stdout.splitlines()
    return {line.split()[2].split("@")[0] for line in lines if line.split()[1] == "T"}


def test_the_table_has_what_libgomp_exports():
    theirs = exports(run("gcc", "-print-file-name=libgomp.so").stdout.strip())
    wanted = {name for name in theirs if re.match("GOMP_|omp_.*lock", name) and not NOT_WRAPPED.fullmatch(name)}
    for_llvm = {"ompt_start_tool", "__kmpc_fork_call", "__kmpc_taskloop", "__kmpc_taskloop_5"}
    assert exports(PREFIX / "lib/kymo/libkymo-openmp.so") == wanted | for_llvm


@both_compilers
def test_forks_exit_handlers_and_cancelled_loops(compiler):
    assert trace(compiled("lives.c", compiler, "-O0"), env={"OMP_CANCELLATION": "true"}) == "1\n"
    assert calls()[f"omp parallel alone {place('lives.c', 'alone')}"] == 4
    assert calls()[f"omp parallel main {place('lives.c', 'cancelling')}"] == 2
    assert (by_construct()["loop"], by_construct()["single"], info()["processes"]) == (2, 1, 2)


def test_a_killed_program_has_its_names_stored():
    program = compiled("lives.c", "gcc")
    kymo("run", "-o", "trace", "--", program, "killed", status=-signal.SIGKILL, env=PASSIVE)
    program.unlink()
    assert calls()[f"omp parallel main {place('lives.c', 'cancelling')}"] == 2


def test_a_profile_without_a_timeline():
    trace(compiled("constructs.c", "gcc"), flags=["--trace=none"])
    assert by_construct() == CONSTRUCTS

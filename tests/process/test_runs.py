"""Ranks agree on their run, and runs stay apart."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from process.helpers import KYMO_RUN, OUTPUT, build, contents, files, numbered, run_traced, slurm_task, summary, up_to
from support.database import databases
from support.harness import KYMO, info, kymo, mpirun, record, run

FAMILIES = pytest.mark.parametrize("family", ["openmpi", "mpich"])
FORMS = {
    "inside": lambda launcher: [*launcher, KYMO, "run", "--"],
    "around": lambda launcher: [KYMO, "run", "--", *launcher],
    "linked": lambda launcher: launcher,
}


@pytest.mark.parametrize("start", [record, run_traced])
def test_a_second_run_destroys_nothing_and_is_not_mixed_with_the_first(start):
    program = build("counts")
    start(program, 10, status=7)
    first = contents()
    start(program, 20, status=7)
    assert first.items() < contents().items()
    assert numbered() == {"step": up_to(20)}
    assert numbered("trace", "--run", databases()[0].header["run"]) == {"step": up_to(10)}
    assert "newest" in kymo("report", "trace").stderr


@FAMILIES
@pytest.mark.parametrize("form", FORMS)
def test_ranks_agree_on_a_new_directory_for_each_job(family, form):
    program = build("ranks", compiler=f"mpicc.{family}")
    for _ in range(2):
        run(*FORMS[form](mpirun(2, family)), program)
    traces = list(Path().glob("kymo-*"))
    assert len(traces) == 2
    for trace in traces:
        assert files(trace) == [".kymo", ".kymo"]
        assert (info(trace)["complete"], sorted(numbered(trace)["rank"])) == (True, [0, 1])


@FAMILIES
@pytest.mark.parametrize("form", FORMS)
def test_two_jobs_in_one_directory_stay_apart(family, form):
    program = build("ranks", compiler=f"mpicc.{family}")
    for ranks in (3, 2):
        run(*FORMS[form](mpirun(ranks, family)), "sh", "-c", f"{program}; true", env=OUTPUT)
    assert files() == [".kymo"] * 5
    assert summary()[:2] == (True, 2)
    assert sorted(numbered()["rank"]) == [0, 1]


def test_a_key_that_recurs_starts_a_new_run():
    program = build("counts")
    for events in (10, 20):
        for rank in range(2):
            record(program, events, env=slurm_task(rank, 2), status=7)
    assert summary() == (True, 2, 40, 0)


@pytest.mark.parametrize("start", [[], [KYMO, "run", "--"]], ids=["linked", "kymo run"])
def test_many_ranks_create_the_directory_at_once(start):
    program = build("counts")

    def task(rank):
        return run(*start, program, 10, env=slurm_task(rank, 48) | {"KYMO_OUTPUT": "a/b/trace"}, status=7).stderr

    with ThreadPoolExecutor(48) as pool:
        assert set(pool.map(task, range(48))) == {""}
    assert summary("a/b/trace") == (True, 48, 480, 0)
    assert files("a/b/trace") == [".kymo"] * 48


def test_containers_may_have_the_same_pid():
    contained = f"unshare -Urpf --mount-proc {build('counts')} 10"
    run_traced("sh", "-c", f"{contained}; {contained}", status=7)
    assert [database.header["owner"]["pid"] for database in databases()] == [1, 1]
    assert summary() == (True, 2, 20, 0)


def test_a_ranks_file_operations_do_not_grow_with_the_job():
    program = build("dies")

    def operations(rank):
        strace = ["strace", "-f", "-qq", "-y", "-o", "calls", "-e", "%file,getdents64"]
        # A chance sample has its symbols stored, which takes a few more.
        variables = slurm_task(rank, 40) | {"KYMO_SAMPLE": "no"}
        run(*strace, *KYMO_RUN, "sh", "-c", f"{program} _exit; {program} exec", env=variables, status=3)
        return [line for line in Path("calls").read_text().splitlines() if "/trace" in line and "resumed>" not in line]

    operations(0)
    early = operations(1)
    for rank in range(2, 39):
        record(program, "exec", env=slurm_task(rank, 40), status=3)
    assert len(operations(39)) == len(early)
    assert not any("getdents" in line for line in early)
    # Each `kymo run` has folded the rings of its own descendants, and no others.
    assert files().count(".ring") == 37


@pytest.mark.parametrize("start", [[], KYMO_RUN], ids=["linked", "kymo run"])
def test_the_commands_of_a_ranks_script_are_one_run(start):
    script = ["sh", "-c", '"$0" 10; "$0" 10; "$0" 10; true', build("counts")]
    for rank in range(2):
        run(*start, *script, env=slurm_task(rank, 2) | OUTPUT)
    assert summary() == (True, 2, 60, 0)
    assert (info()["other_processes"], info()["other_runs"]) == (4, [])

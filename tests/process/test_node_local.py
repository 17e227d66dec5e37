"""A trace on a network file system has its rings in /dev/shm. Here ramfs plays that part, as kymo does not know it."""

from contextlib import contextmanager
from pathlib import Path
from signal import SIGKILL

import pytest

from process.helpers import (
    KYMO_RUN,
    OUTPUT,
    RINGFUL,
    build,
    finish,
    mounted,
    numbered,
    only_line,
    started,
    summary,
    told,
    up_to,
    wait_until,
)
from support.harness import KYMO, run

TRACE = "network/trace"
REMOTE = {"KYMO_OUTPUT": TRACE}


@contextmanager
def node(shared_memory):
    Path("network").mkdir()
    with mounted("-t ramfs none network", f"-t tmpfs -o size={shared_memory} none /dev/shm") as within:
        yield within


@pytest.fixture
def within():
    with node("16m") as within:
        yield within


def rings(within):
    return run(*within, "ls", "/dev/shm").stdout.split()


def leave_rings(within):
    run(*within, build("dies"), "kill", env=REMOTE, status=-SIGKILL)
    assert len(rings(within)) == 1


def test_rings_are_there_only_while_the_process_runs(within):
    with started(*within, build("waits"), 10, env=REMOTE) as program:
        assert len(rings(within)) == 1
        assert numbered(TRACE, within=within) == {"step": up_to(10)}
        assert finish(program).stderr == ""
    assert rings(within) == []
    assert summary(TRACE, within) == (True, 1, 24, 0)


def test_kymo_run_folds_them_after_a_kill(within):
    run(*within, KYMO, "run", "--", build("dies"), "kill", env=REMOTE, status=-SIGKILL)
    assert rings(within) == []
    assert numbered(TRACE, within=within) == {"step": up_to(RINGFUL)}


def test_recover_folds_them(within):
    leave_rings(within)
    run(*within, KYMO, "recover", TRACE)
    assert rings(within) == []
    assert numbered(TRACE, within=within) == {"step": up_to(RINGFUL)}


def test_remove_deletes_them(within):
    leave_rings(within)
    run(*within, KYMO, "remove", TRACE)
    assert rings(within) == []


def test_the_next_recording_on_the_node_sends_them_to_their_trace(within):
    leave_rings(within)
    run(*within, build("counts"), 1, env={"KYMO_OUTPUT": "network/next"}, status=7)
    assert rings(within) == []
    assert numbered(TRACE, within=within) == {"step": up_to(RINGFUL)}


def test_a_move_that_was_killed_does_not_keep_them_there_for_ever(within):
    leave_rings(within)
    run(*within, "sh", "-c", f'for file in {TRACE}/*.kymo; do touch -d yesterday "${{file%.kymo}}.moving"; done')
    run(*within, build("counts"), 1, env={"KYMO_OUTPUT": "network/next"}, status=7)
    assert rings(within) == []
    assert numbered(TRACE, within=within) == {"step": up_to(RINGFUL)}


def test_an_idle_process_is_flushed_for_other_nodes_to_read(within):
    elsewhere = [*within, "unshare", "-m", "sh", "-c", 'mount -t tmpfs none /dev/shm && exec "$@"', "-"]
    with started(*within, build("waits"), 10, env=REMOTE):
        wait_until(lambda: numbered(TRACE, within=elsewhere) == {"step": up_to(10)})
        assert "stuck, inside solve" in told(TRACE, elsewhere)


def test_a_wiped_node_is_reported(within):
    leave_rings(within)
    run(*within, "rm", f"/dev/shm/{rings(within)[0]}")
    values = numbered(TRACE, within=within)["step"]
    assert values == up_to(len(values))
    assert "may be missing" in told(TRACE, within)


@pytest.mark.parametrize("full", [False, True], ids=["too small for a ring", "full"])
def test_without_room_in_shared_memory_recording_goes_on(full):
    with node("64k") as within:
        if full:
            run(*within, "fallocate", "--length=65536", "/dev/shm/ballast")
        done = run(*within, build("counts"), 2 * RINGFUL, env=REMOTE, status=7)
        assert done.stdout == "result\n"
        assert "/dev/shm" in only_line(done)
        assert summary(TRACE, within) == (True, 1, 2 * RINGFUL, 0)
        assert rings(within) == ["ballast"] * full


def test_the_user_may_choose_where_rings_go():
    Path("rings").mkdir()
    with started(*KYMO_RUN, build("waits"), 10, env=OUTPUT | {"KYMO_RING_DIRECTORY": "rings"}) as program:
        assert len(list(Path("rings").iterdir())) == 1
        finish(program)
    assert list(Path("rings").iterdir()) == []

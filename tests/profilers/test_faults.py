"""Kills, cut records, full disks, and unusual ends."""

import gzip
import os
import random
import re
import sys
from pathlib import Path
from signal import SIGKILL

import pytest

from process.helpers import failing, mounted, started, up_to
from profilers.helpers import DATABASE, QUEUES, WRITE, build, by_dasf, driven, numbered, script
from samples import SAMPLES
from support.harness import TIMEOUT, run

OPEN = f"open {DATABASE}"
NO_LOCKS = "--inject=flock:error=ENOSYS"


def killed_at(call, when=1):
    return failing(call, "signal=KILL", when)


def accepted(name):
    return int.from_bytes(Path(name).read_bytes(), sys.byteorder)


def test_seeded_kills_lose_and_repeat_nothing():
    chance, names = random.Random(4), [f"writer{index}" for index in range(24)]
    for name in names:
        Path(name).write_bytes(bytes(8))
        with started(build("appends"), name, 10000, chance.choice([1, 20, 700, 5000]), env={}) as writer:
            writer.stdin.close()
            enough = chance.randrange(1, 3000)
            while accepted(name) < enough and writer.poll() is None:
                os.sched_yield()
            writer.kill()
            writer.wait(TIMEOUT)
    script(OPEN)
    found = numbered()
    for name in names:
        # The kill may come between an event and the note that it was accepted.
        assert found[name] in (up_to(accepted(name)), up_to(accepted(name) + 1))
    assert not QUEUES.exists()


@pytest.mark.parametrize("locks", [[], [NO_LOCKS]], ids=["locks", "no locks"])
def test_a_kill_at_any_system_call_of_a_fold_loses_and_repeats_nothing(locks):
    """The first process dies after a write, before it has noted that. The second dies while it folds that in."""

    def fold(*strace):
        DATABASE.unlink(missing_ok=True)
        script(OPEN, "record a 0 300", "commit", within=[*killed_at("fdatasync"), *locks], status=-SIGKILL)
        assert 0 < len(numbered()["a"]) < 300
        Path("folder").write_text(f"{OPEN}\nclose\n")
        with Path("folder").open() as commands:
            done = run(*strace, *locks, build("driver"), stdin=commands, status=None)
        script(OPEN, within=failing("flock", "error=ENOSYS") if locks else [])
        assert numbered() == {"a": up_to(300)}
        assert not QUEUES.exists()
        return done.returncode

    for call in ["/^rename", "madvise", "/^unlink", "fdatasync", "getdents64", *([] if locks else ["flock"])]:
        kills = 0
        while fold(*killed_at(call, kills + 1)) == -SIGKILL:
            kills += 1
        assert kills > 0, call


def test_a_kill_after_a_short_write():
    commands = [OPEN, "record a 0 100", "limit 5000", "commit"]
    script(*commands, within=killed_at("ftruncate"), status=-SIGKILL)
    assert DATABASE.stat().st_size == 5000
    script(OPEN, "record b 0 1")
    assert numbered() == {"a": up_to(100), "b": [0]}


def test_a_commit_folds_in_a_process_that_died_after_the_open():
    with driven() as ask:
        ask(OPEN)
        script(OPEN, "record a 0 3", "kill", status=-SIGKILL)
        assert ask("commit", "read").events == 3


def test_an_exec_leaves_the_queue_to_the_new_image():
    script(OPEN, "record a 0 3", "exec", OPEN, "record a 3 4")
    assert numbered() == {"a": up_to(4)}


def test_a_queue_from_another_container_is_folded_in_only_once_its_owner_is_dead():
    with started("unshare", "-Urpf", "--mount-proc", build("driver"), env={}) as owner:
        print(OPEN, "record a 0 3", sep="\n", file=owner.stdin, flush=True)
        assert [owner.stdout.readline(), owner.stdout.readline()] == ["0 0 \n"] * 2
        script(OPEN)
        assert numbered() == {}
        [inner] = Path(f"/proc/{owner.pid}/task/{owner.pid}/children").read_text().split()
        os.kill(int(inner), SIGKILL)
        owner.wait(TIMEOUT)
    script(OPEN)
    assert numbered() == {"a": up_to(3)}


@pytest.mark.parametrize("size", [0, 10, 64, 500])
def test_a_damaged_queue_gives_its_whole_records(size):
    script(OPEN, "record a 0 10", "kill", status=-SIGKILL)
    [queue] = QUEUES.iterdir()
    os.truncate(queue, size)
    script(OPEN, "record b 0 1")
    found = numbered()
    assert found.pop("b") == [0] and list(found) == ["a"] * (size == 500)
    assert not QUEUES.exists()


@pytest.mark.parametrize("whole", [0, 1, 200])
@pytest.mark.parametrize("kept", [3, 8, 12, 60, 90])
def test_a_cut_tail_is_removed_before_appending(whole, kept):
    DATABASE.write_bytes(by_dasf(*range(whole)) + by_dasf(0)[:kept])
    script(OPEN, "record a 0 2")
    assert {"dasf": []} | numbered() == {"dasf": up_to(whole), "a": [0, 1]}


def test_a_commit_reads_only_the_ends_of_the_file():
    DATABASE.write_bytes(by_dasf(*range(100)) * 300)
    strace = ["strace", "-f", "-qq", "-o", "calls", "-e", "read,pread64", "-P", DATABASE.resolve()]
    script(OPEN, "record a 0 1", "commit", within=strace)
    assert 0 < sum(map(int, re.findall(r"= (\d+)$", Path("calls").read_text(), re.MULTILINE))) <= 8192


def test_a_full_disk_tears_nothing_and_keeps_the_queue():
    os.mkdir("disk")

    def on_disk():
        DATABASE.write_bytes(run(*within, "cat", "disk" / DATABASE, text=False).stdout)
        return numbered()

    with mounted("-t tmpfs -o size=128k none disk") as within, driven(*within, stderr="can't keep a queue") as ask:
        ask(f"open disk/{DATABASE}", "record a 0 10", "commit")
        run(*within, "sh", "-c", "cat /dev/zero > disk/ballast", status=1)
        assert "No space left" in ask("record a 10 400", "commit", status=WRITE).message
        assert on_disk() == {"a": up_to(10)}
        run(*within, "rm", "disk/ballast")
        ask("close")
        assert on_disk() == {"a": up_to(400)}


@pytest.mark.parametrize("threshold", [10, 5000])
def test_a_file_size_limit_raises_no_signal(threshold):
    with driven(stderr="File too large") as ask:
        answer = ask("limit 3000", f"{OPEN} commit_threshold={threshold}", "record a 0 100", "commit", status=WRITE)
        assert "File too large" in answer.message
        assert len(numbered().get("a", [])) < 100
        ask("limit 1000000", "close")
    assert numbered() == {"a": up_to(100)}


def test_a_failed_sync_is_taken_back_and_tried_again():
    with driven(*failing("fdatasync", "error=EIO", 1)) as ask:
        assert "Input/output error" in ask(OPEN, "record a 0 3", "commit", status=WRITE).message
        assert numbered() == {}
    assert numbered() == {"a": up_to(3)}


def test_a_threshold_commits_even_if_no_thread_can_be_made():
    with driven(*failing("/^clone", "error=EAGAIN")) as ask:
        ask(f"{OPEN} commit_threshold=2", "record a 0 3")
        assert numbered() == {"a": up_to(2)}


@pytest.mark.parametrize("ending", ["return", "atexit", "pthread_exit", "closefrom"])
def test_a_profiler_is_closed_at_exit(ending):
    done = run(build("ends"), ending)
    assert numbered() == {"step": up_to(int(done.stdout))}
    assert done.stderr == "" and not QUEUES.exists()


def test_a_signal_handler_can_exit_in_the_middle_of_a_record():
    for _ in range(10):
        count = int(run(build("ends"), "handler").stdout)
        script(OPEN)
        assert numbered()["step"] in (up_to(count), up_to(count + 1))
        DATABASE.unlink()


def test_the_sample_of_a_queue_is_taken_over():
    QUEUES.mkdir()
    (QUEUES / "0.0.1.1.1.1-0.left").write_bytes(gzip.decompress((SAMPLES / "v1/queue.gz").read_bytes()))
    script(OPEN, "close")
    assert numbered() == {"a": up_to(3)} and not QUEUES.exists()

"""Many processes and threads on one file, and DASF's lock."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from process.helpers import failing, started, up_to, wait_until
from profilers.helpers import DATABASE, LOCK_TIMEOUT, QUEUES, build, by_dasf, driven, locked, numbered, script
from support import dasf
from support.harness import TIMEOUT, run


@pytest.mark.parametrize("error", [None, "ENOSYS", "ENOLCK"])
def test_eight_processes_lose_and_tear_nothing(error):
    within = [*failing("flock", f"error={error}"), "--seccomp-bpf", "--trace=flock"] if error else []
    thresholds = dict(zip("abcdefgh", [1, 2, 7, 50, 333, 1000, 2999, 5000], strict=True))
    with ExitStack() as stack:
        writers = []
        for name, threshold in thresholds.items():
            Path(name).write_bytes(bytes(8))
            writers.append(stack.enter_context(started(*within, build("appends"), name, 3000, threshold, env={})))
        for writer in writers:
            writer.stdin.close()
        for number in range(50):
            with locked() as file:
                file.write(by_dasf(number))
        assert [(writer.wait(TIMEOUT), writer.stderr.read()) for writer in writers] == [(0, "")] * 8
    assert numbered() == dict.fromkeys(thresholds, up_to(3000)) | {"dasf": up_to(50)}
    assert not QUEUES.exists()


@pytest.mark.parametrize("call", ["commit", "read"])
def test_a_timeout_names_the_file_and_keeps_the_queue(call):
    with driven() as ask:
        with locked():
            ask(f"open {DATABASE} commit_threshold=2 lock_timeout=0.05", "record a 0 5")
            assert str(DATABASE.resolve()) in ask(call, status=LOCK_TIMEOUT).message
            assert numbered() == {}
        ask("commit")
        assert numbered() == {"a": up_to(5)}


def test_recording_does_not_wait_for_the_lock():
    with driven() as ask:
        with locked():
            ask(f"open {DATABASE} commit_threshold=10 lock_timeout=inf flush=0", "record a 0 30000")
            assert numbered() == {}
        wait_until(lambda: DATABASE.stat().st_size > 0)
        assert ask("read").events == 30000
    assert numbered() == {"a": up_to(30000)}


def test_a_close_that_times_out_leaves_the_queue_to_the_next_open():
    with driven() as ask:
        with locked():
            ask(f"open {DATABASE} lock_timeout=0", "record a 0 3", "close", status=LOCK_TIMEOUT)
        assert ask(f"open {DATABASE}", "read").events == 3
    assert not QUEUES.exists()


def test_a_timeout_at_exit_is_told_on_stderr():
    with locked():
        [line] = script(f"open {DATABASE} lock_timeout=0", "record a 0 3").stderr.splitlines()
    assert line.startswith("kymo: ") and f"{DATABASE} stayed locked" in line
    script(f"open {DATABASE}")
    assert numbered() == {"a": up_to(3)}


def test_a_record_that_is_being_written_is_no_fault_to_a_reader():
    with driven() as ask, locked() as file:
        file.write(by_dasf(0, 1)[:-9])
        assert ask(f"open {DATABASE}", "read").events == 1


@pytest.mark.parametrize("within", [[], failing("flock", "error=ENOLCK")], ids=["locks", "no locks"])
def test_a_living_process_keeps_its_queue(within):
    with driven(*within) as ask:
        ask(f"open {DATABASE}", "record a 0 3")
        script(f"open {DATABASE}", "record b 0 1")
        assert numbered() == {"b": [0]}
    assert numbered() == {"b": [0], "a": up_to(3)}


def test_threads_share_a_profiler_until_one_closes_it():
    accepted = dict(line.split() for line in run(build("threads")).stdout.splitlines())
    assert numbered() == {name: up_to(int(accepted[name])) for name in "abcd"}


@pytest.mark.parametrize("call", ["fork", "_Fork"])
def test_a_child_neither_repeats_its_parent_nor_waits_for_it(call):
    by_thread = up_to(int(run(build("forks"), call).stdout))
    expected = {"parent": up_to(5), "thread": by_thread, "child": up_to(100), "exiting child": up_to(20)}
    assert {"thread": []} | numbered() == expected
    assert len({record["process_id"] for record in dasf.read(DATABASE)}) == 22
    assert not QUEUES.exists()

"""DASF's options, and several profilers in one process."""

import os
from pathlib import Path
from signal import SIGKILL

import pytest

from process.helpers import up_to, wait_until
from profilers.helpers import DATABASE, QUEUES, READ, TOO_LARGE, WRITE, by_dasf, driven, numbered, script


@pytest.mark.parametrize(("option", "threshold"), [("", 5000), ("commit_threshold=3", 3)])
def test_the_threshold_commits_just_what_reached_it(option, threshold):
    with driven() as ask:
        ask(f"open {DATABASE} {option}", f"record a 0 {threshold - 1}")
        assert "No such file" in ask("read", status=READ).message
        ask(f"record a {threshold - 1} {threshold + 1}")
        wait_until(DATABASE.exists)
        assert ask("read").events == threshold
        assert ask("commit", "read").events == threshold + 1
    assert numbered() == {"a": up_to(threshold + 1)}


@pytest.mark.parametrize("threshold", [0, 1])
def test_every_record_can_be_committed_at_once(threshold):
    with driven() as ask:
        assert ask(f"open {DATABASE} commit_threshold={threshold} flush=0", "record a 0 500", "read").events == 500


def test_runs_accumulate_unless_the_old_file_is_removed():
    DATABASE.write_bytes(by_dasf(0))
    script(f"open {DATABASE}", "record a 0 2", "commit", "record a 2 4", "kill", status=-SIGKILL)
    assert numbered() == {"dasf": [0], "a": [0, 1]}
    with driven() as ask:
        ask(f"open {DATABASE} remove_old_output_file=1")
        assert not DATABASE.exists()
        ask(f"open {DATABASE} remove_old_output_file=1", "record b 0 1")
    assert numbered() == {"b": [0]}
    assert not QUEUES.exists()


@pytest.mark.parametrize("ending", [["close"], [], ["kill"]], ids=["close", "exit", "kill"])
@pytest.mark.parametrize("commits", [0, 1])
def test_commit_on_close(commits, ending):
    opening = f"open {DATABASE} commit_threshold=3 commit_on_close={commits}"
    script(opening, "record a 0 5", "read", *ending, status=-SIGKILL if "kill" in ending else 0)
    if "kill" in ending:
        script(f"open {DATABASE}")
    assert numbered() == {"a": up_to(5 if commits else 3)}
    assert not QUEUES.exists()


def test_a_commit_of_nothing_creates_the_file():
    with driven() as ask:
        assert ask(f"open {DATABASE}", "commit", "read").events == 0
        assert DATABASE.read_bytes() == b""


@pytest.mark.parametrize("width", [1, 2, 4, 16])
def test_default_byte_size(width):
    with driven() as ask:
        assert ask(f"open {DATABASE} default_byte_size={width}", "record a 0 3", "commit", "read").events == 3
        assert ask("record a 3 6", "commit", "read").events == 6
    assert numbered(prefix_bytes=width) == {"a": up_to(6)}


def test_a_record_that_outgrows_its_prefix_is_refused_alone():
    with driven() as ask:
        answer = ask(f"open {DATABASE} default_byte_size=1", "record a 0 1", "record a 9 10 300", status=TOO_LARGE)
        assert "prefix" in answer.message
        ask("record a 1 2")
    assert numbered(prefix_bytes=1) == {"a": [0, 1]}


@pytest.mark.parametrize(("content", "cause"), [(by_dasf(0), "its lengths have 8 bytes"), (b"results", "not a DASF")])
def test_another_kind_of_file_is_not_appended_to(content, cause):
    DATABASE.write_bytes(content)
    with driven() as ask:
        assert cause in ask(f"open {DATABASE} default_byte_size=4", "record a 0 1", "close", status=WRITE).message
    assert DATABASE.read_bytes() == content


@pytest.mark.parametrize("flush", [0, 1])
def test_flush_syncs_and_a_threshold_does_so_on_another_thread(flush):
    strace = ["strace", "-f", "-qq", "-o", "calls", "-e", "execve,fdatasync,fsync"]
    with driven(*strace) as ask:
        ask(f"open {DATABASE} commit_threshold=2 flush={flush}", "record a 0 2")
        wait_until(DATABASE.exists)
        ask("close")
    main, *syncing = [line.split()[0] for line in Path("calls").read_text().splitlines() if "resumed" not in line]
    assert len(syncing) == flush and main not in syncing


def test_several_profilers_keep_their_own_events_and_options():
    with driven() as ask:
        ask(f"open {DATABASE}", "record a 0 2", "open other default_byte_size=2", "record b 0 3")
        ask(f"open {DATABASE}", "record c 0 4")
        assert ask("commit", "read").events == 4
        ask("close", "use 0", "record a 2 3")
    assert numbered() == {"c": up_to(4), "a": up_to(3)}
    assert numbered("other", 2) == {"b": up_to(3)}


def test_the_directory_is_not_created_and_the_path_outlasts_a_chdir():
    with driven() as ask:
        answer = ask(f"open later/{DATABASE}", "record a 0 2", "commit", status=WRITE)
        assert f"later/{DATABASE}: No such file" in answer.message
        os.mkdir("later")
        ask("chdir later", "commit")
    assert numbered("later" / DATABASE) == {"a": [0, 1]}


def test_records_of_megabytes():
    with driven() as ask:
        ask(f"open {DATABASE} flush=0", "record a 0 2", "record a 2 4 3000000", "commit")
        ask(f"open {DATABASE} flush=0", "record a 4 6", "commit")
    assert numbered() == {"a": up_to(6)}

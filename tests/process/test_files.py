"""File systems that fail: the program never notices, and the trace says what it lacks."""

import shutil
from pathlib import Path
from signal import SIGXFSZ

import pytest

from process.helpers import (
    KYMO_RUN,
    OUTPUT,
    RINGFUL,
    build,
    failing,
    files,
    finish,
    mounted,
    numbered,
    only_line,
    started,
    summary,
    told,
    up_to,
)
from support.harness import KYMO, record, run

STARTS = pytest.mark.parametrize("start", [[], KYMO_RUN], ids=["linked", "kymo run"])
FLUSH_FAILED = "1\n"


def assert_accounts_for(events, cause, within=()):
    _, _, kept, lost = summary(within=within)
    assert kept > 0 and lost > 0 and kept + lost == events
    assert cause in told(within=within)


def small_disk(size):
    Path("trace").mkdir()
    return mounted(f"-t tmpfs -o size={size} none trace")


@STARTS
@pytest.mark.parametrize("size", ["1500k", "300k"], ids=["room for a ring", "no room for a ring"])
def test_a_full_disk(size, start):
    with small_disk(size) as within:
        done = run(*within, *start, build("nests"), 500_000, env=OUTPUT, status=7)
        assert done.stdout == FLUSH_FAILED
        assert "No space left on device" in only_line(done)
        assert_accounts_for(2_000_002, "No space left on device", within)


def test_a_full_disk_leaves_the_start_of_the_trace_whole():
    with small_disk("1200k") as within:
        run(*within, build("counts"), 4 * RINGFUL, env=OUTPUT, status=7)
        assert_accounts_for(4 * RINGFUL, "No space left on device", within)
        values = numbered(within=within)["step"]
        assert values == up_to(len(values))


def test_a_full_disk_releases_every_waiting_thread():
    with small_disk("8m") as within:
        assert "No space left on device" in only_line(run(*within, build("live_threads"), env=OUTPUT))
        assert_accounts_for(256 * 140000, "No space left on device", within)


@STARTS
def test_a_disk_that_is_full_from_the_start(start):
    with small_disk("4k") as within:
        run(*within, "fallocate", "--length=4096", "trace/ballast")
        done = run(*within, *start, build("counts"), RINGFUL, env=OUTPUT, status=7)
        assert done.stdout == "result\n"
        assert "No space left on device" in only_line(done)


def test_kymo_run_says_once_for_all_processes_that_the_disk_is_full():
    with small_disk("4k") as within:
        run(*within, "fallocate", "--length=4096", "trace/ballast")
        done = run(*within, *KYMO_RUN, "sh", "-c", '"$0" 10; "$0" 10; "$0" 10', build("counts"), status=7)
        assert done.stdout == "result\n" * 3
        assert "No space left on device" in only_line(done)
        assert run(*within, "ls", "trace").stdout == "ballast\n"


def test_a_quota():
    # strace counts each thread's calls, and only the flusher gets as far as nine.
    done = run(*failing("write", "error=EDQUOT", when="9"), build("nests"), 500_000, env=OUTPUT, status=7)
    assert done.stdout == FLUSH_FAILED
    assert "Disk quota exceeded" in only_line(done)
    assert_accounts_for(2_000_002, "Disk quota exceeded")


def test_an_error_that_shows_only_at_fsync():
    done = run(*failing("fdatasync", "error=EIO"), build("nests"), 10, env=OUTPUT, status=7)
    assert done.stdout == FLUSH_FAILED
    assert "Input/output error" in only_line(done)
    assert "Input/output error" in told()


def test_a_file_system_that_reserves_no_blocks_and_has_no_locks():
    done = run(*failing("fallocate,flock", "error=EOPNOTSUPP"), *KYMO_RUN, build("dies"), "kill", status=-9)
    assert (done.stderr, files()) == ("", [".kymo"])
    assert numbered() == {"step": up_to(RINGFUL)}


@STARTS
@pytest.mark.parametrize("limit", [100_000, 1_500_000])
def test_a_file_size_limit(limit, start):
    done = run("prlimit", f"--fsize={limit}", *start, build("nests"), 500_000, env=OUTPUT, status=7)
    assert done.stdout == FLUSH_FAILED
    assert "File too large" in only_line(done)
    assert_accounts_for(2_000_002, "File too large")


@STARTS
def test_a_file_size_limit_of_nothing(start):
    done = run("prlimit", "--fsize=0", *start, build("counts"), RINGFUL, env=OUTPUT, status=7)
    assert done.stdout == "result\n"
    assert "File too large" in only_line(done)


def test_the_programs_own_write_past_the_limit_still_raises_its_signal():
    assert record(build("writes_past_own_limit"), status=-SIGXFSZ).stdout == "survived\n"
    assert numbered() == {"step": up_to(1000)}


@STARTS
def test_a_read_only_directory(start):
    with small_disk("1m,ro") as within:
        done = run(*within, *start, build("nests"), RINGFUL, env=OUTPUT, status=7)
    assert done.stdout == FLUSH_FAILED
    assert "Read-only file system" in only_line(done)


@STARTS
def test_a_directory_that_vanishes(start):
    with started(*start, build("waits"), RINGFUL) as program:
        shutil.rmtree("trace")
        done = finish(program)
    assert (done.returncode, done.stdout) == (7, "result\n")
    assert "No such file or directory" in only_line(done)


def test_a_directory_that_is_moved_keeps_its_trace():
    with started(build("waits"), RINGFUL) as program:
        Path("trace").rename("moved")
        assert finish(program).returncode == 7
    assert numbered("moved") == {"step": up_to(2 * RINGFUL)}


@pytest.mark.parametrize("limit", [4, 20])
def test_few_descriptors(limit):
    done = run("prlimit", f"--nofile={limit}", build("counts"), RINGFUL, env=OUTPUT, status=7)
    assert done.stdout == "result\n"
    if limit == 20:
        assert (done.stderr, summary()) == ("", (True, 1, RINGFUL, 0))
    else:
        assert "Too many open files" in only_line(done)


def test_a_message_to_a_closed_pipe_does_not_kill():
    script = 'mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; exec "$0" 10 2>&4'
    assert record("sh", "-c", script, build("counts"), trace="/dev/null/trace", status=7).stdout == "result\n"


def test_errno_is_kept_also_when_writes_fail():
    program = build("keeps_errno")
    record(program)
    run("prlimit", "--fsize=5000", program, env=OUTPUT)
    record(program, trace="/dev/null/trace")


def test_reading_and_converting_need_no_locks():
    record(build("counts"), 10, status=7)
    run(*failing("flock", "error=ENOLCK"), KYMO, "convert", "trace", "--to", "hdf5", "-o", "trace.h5")
    assert Path("trace.h5").read_bytes().startswith(b"\x89HDF")

"""`kymo recover` and `kymo remove`."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from signal import SIGKILL

import pytest

from process.helpers import (
    OUTPUT,
    build,
    contents,
    failing,
    files,
    finish,
    numbered,
    only_line,
    started,
    summary,
    up_to,
)
from support.database import Database
from support.harness import KYMO, kymo, record, run

EVERYTHING = dict.fromkeys("abc", up_to(25000))
IN_CONTAINER = ["unshare", "-Urpf", "--mount-proc"]


@pytest.fixture
def recovered():
    """Leaves a killed program's trace, and gives what an undisturbed recovery makes of it."""
    record(build("killed_with_full_rings"), status=-SIGKILL)
    shutil.copytree("trace", "undisturbed")
    kymo("recover", "undisturbed")
    assert (files(), files("undisturbed")) == ([".kymo", ".ring"], [".kymo"])
    return contents("undisturbed")


def test_recovery_makes_the_database_whole_and_may_be_repeated(recovered):
    assert numbered() == numbered("undisturbed") == EVERYTHING
    assert summary() == summary("undisturbed") == (False, 1, 75000, 0)
    assert kymo("recover", "undisturbed").stdout == ""
    assert contents("undisturbed") == recovered


def test_recovery_may_be_cut_off_in_and_between_any_records(recovered):
    start = next(Path("trace").glob("*.kymo")).stat().st_size
    added = [one for one in Database(next(Path("undisturbed").iterdir())).records if one.start >= start]
    assert len(added) > 9
    for limit in [size for one in added for size in (one.start, one.start + 5, one.end - 1)]:
        assert "File too large" in run("prlimit", f"--fsize={limit}", KYMO, "recover", "trace", status=1).stderr
        assert summary() == (False, 1, 75000, 0)
    kymo("recover", "trace")
    assert contents() == recovered


@pytest.mark.parametrize("call", ["pwrite64", "fdatasync", "/^unlink"])
def test_recovery_may_be_killed(call, recovered):
    run(*failing(call, "signal=KILL"), KYMO, "recover", "trace", status=-SIGKILL)
    assert numbered() == EVERYTHING
    kymo("recover", "trace")
    assert contents() == recovered


def test_rings_stay_until_the_database_is_durable(recovered):
    done = run(*failing("fdatasync", "error=EIO"), KYMO, "recover", "trace", status=1)
    assert "Input/output error" in done.stderr
    assert files() == [".kymo", ".ring"]


@pytest.mark.parametrize("locks", [[], failing("flock", "error=ENOSYS")], ids=["locks", "no locks"])
def test_several_may_recover_at_once(locks, recovered):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: run(*locks, KYMO, "recover", "trace"), range(6)))
    assert contents() == recovered


def test_a_ring_file_that_cant_be_read_is_named_and_kept(recovered):
    ring = next(Path("trace").glob("*.ring"))
    ring.write_bytes(b"x" * 8 + ring.read_bytes()[8:])
    assert ring.name in kymo("recover", "trace", status=1).stderr
    assert ring.exists()


def test_a_live_process_is_neither_recovered_nor_removed():
    with started(build("waits"), 10) as program:
        assert f"left alone, as process {program.pid} on" in kymo("recover", "trace").stderr
        assert "is still running; nothing was removed" in only_line(kymo("remove", "trace", status=1))
        assert files() == [".kymo", ".ring"]
        finish(program)
    assert summary() == (True, 1, 24, 0)


def test_a_profile_in_another_container_lives_by_its_totals():
    run(*IN_CONTAINER, build("dies"), "_exit", env=OUTPUT, status=3)
    [database] = Path("trace").glob("*.kymo")
    os.utime(database, (0, 0))
    database.with_suffix(".totals").touch()
    assert "wrote within the last minute" in only_line(kymo("remove", "trace", status=1))


def test_a_process_in_another_container_may_be_live_until_it_has_long_been_silent():
    run(*IN_CONTAINER, build("dies"), "_exit", env=OUTPUT, status=3)
    before = contents()
    assert "can't be seen from here" in kymo("recover", "trace").stderr
    assert "wrote within the last minute" in only_line(kymo("remove", "trace", status=1))
    assert contents() == before
    for path in Path("trace").iterdir():
        os.utime(path, (0, 0))
    kymo("remove", "trace")
    assert not Path("trace").exists()


def test_a_process_in_another_container_that_has_ended_is_not_live():
    run(*IN_CONTAINER, build("counts"), 1, env=OUTPUT, status=7)
    assert "left alone" not in kymo("recover", "trace").stderr
    kymo("remove", "trace")
    assert not Path("trace").exists()


def test_remove_deletes_only_kymos_own_files(recovered):
    others = {"notes.txt": b"mine", "plan.kymo": b"mine", "wedding.ring": b"mine", "empty.kymo": b""}
    for name, content in others.items():
        Path("trace", name).write_bytes(content)
    # What a full disk leaves of a database.
    Path("trace/0123456789-node-77-0.kymo").touch()
    assert "the directory stays" in only_line(kymo("remove", "trace"))
    assert contents() == others


@pytest.mark.parametrize("command", ["recover", "remove"])
def test_what_is_not_a_trace_is_refused(command):
    Path("empty").mkdir()
    Path("file").write_text("mine")
    for path in ["empty", "file"]:
        assert only_line(kymo(command, path, status=1)) == f"kymo: {path}: it is not a kymo trace\n"
        assert Path(path).exists()
    assert "missing: No such file" in only_line(kymo(command, "missing", status=1))

"""A failed conversion leaves no partial output and never damages an existing file."""

import os
import pty
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.harness import KYMO, TIMEOUT, environment, kymo, run

OUTPUTS = {"hdf5": "out.h5", "prv": "out.prv", "chrome": "out.json", "csv": "out", "dasf": "out.msgpack"}
OUTPUTS |= {"perfetto": "out.pftrace", "otf2": "out", "parquet": "out", "sqlite": "out.db", "cubex": "out.cubex"}
each_format = pytest.mark.parametrize(("kind", "output"), OUTPUTS.items())


def record_much(script):
    """Its profile is large too."""
    script(["loop", "20000", *(word for n in range(2000) for word in ("begin", f"r{n}", "end", f"r{n}"))])


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def start(*arguments, **options):
    return subprocess.Popen([KYMO, *arguments], env=environment(), **options)


@each_format
@pytest.mark.parametrize("exists", [False, True])
def test_a_file_size_limit(script, kind, output, exists):
    script("loop 1", trace="small")
    record_much(script)
    if exists:
        kymo("convert", "small", "--to", kind, "-o", output)
    before = contents()

    def limit():
        # Paraver's scratch file must still fit.
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << (20 if kind == "prv" else 16),) * 2)

    [line] = kymo("convert", "trace", "--to", kind, "-o", output, status=1, preexec_fn=limit).stderr.splitlines()
    assert line.startswith("kymo: out") and ("disk I/O error" if kind == "sqlite" else "too large") in line
    assert contents() == before


@each_format
def test_a_full_disk(script, kind, output):
    record_much(script)
    Path("disk").mkdir()
    commands = 'mount -t tmpfs -o size=64k none disk && ! "$0" convert trace --to "$1" -o "disk/$2" && ls -A disk'
    done = run("unshare", "-Urm", "sh", "-c", commands, KYMO, kind, output)
    [line] = done.stderr.splitlines()
    assert line.startswith("kymo: disk/out") and ("is full" if kind == "sqlite" else "No space left") in line
    assert done.stdout == ""


@each_format
def test_a_missing_directory(script, kind, output):
    script("loop 1")
    [line] = kymo("convert", "trace", "--to", kind, "-o", f"absent/{output}", status=1).stderr.splitlines()
    assert line.startswith(f"kymo: absent/{output}: ")


def test_neither_the_trace_nor_a_special_file_is_replaced(script):
    script("loop 1")
    os.mkfifo("pipe")
    before = contents()
    [database] = Path("trace").iterdir()
    for output, cause in [
        (database, "part of the trace"),
        ("pipe", "not a regular file"),
        ("trace", "not a regular file"),
    ]:
        assert cause in kymo("convert", "trace", "--to", "hdf5", "-o", output, status=1).stderr
    assert contents() == before


def test_an_interruption(script):
    script("loop 5000000")
    Path("out").mkdir()
    with start("convert", "trace", "--to", "chrome", "-o", "out/out.json.gz") as conversion:
        while not os.listdir("out") and conversion.poll() is None:
            time.sleep(0.001)
        conversion.terminate()
        assert conversion.wait(TIMEOUT) == -signal.SIGTERM
    assert os.listdir("out") == []


def test_a_closed_pipe_ends_a_dump_quietly(script):
    script("loop 100000")
    with start("dump", "trace", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as dump:
        assert b"outer" in dump.stdout.readline()
        dump.stdout.close()
        assert (dump.stderr.read(), dump.wait(TIMEOUT)) == (b"", -signal.SIGPIPE)


def test_wrong_usage():
    for arguments in [
        ["info"],
        ["report", "x", "--json", "--csv"],
        ["convert", "x", "--to", "pdf", "-o", "y"],
        ["what"],
    ]:
        assert kymo(*arguments, status=2).stdout == ""


@pytest.mark.parametrize("on_terminal", [True, False])
def test_long_work_shows_progress_on_a_terminal_only(script, on_terminal, monkeypatch):
    script("loop 300000")
    monkeypatch.setenv("TERM", "xterm")
    screen, stderr = pty.openpty() if on_terminal else os.pipe()
    with start("dump", "trace", stdout=subprocess.PIPE, stderr=stderr) as dump:
        # The dump can't get far while nobody takes its output, which makes it long work on any machine.
        dump.stdout.readline()
        time.sleep(0.5)
        dump.stdout.read()
    os.write(stderr, b"$")
    shown = b""
    while not shown.endswith(b"$"):
        shown += os.read(screen, 1 << 16)
    assert b"reading" in shown and b"%" in shown if on_terminal else shown == b"$"

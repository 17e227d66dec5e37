"""Builds and drives the programs in programs/, and reads their numbered events."""

import json
import os
import re
import shlex
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from support import harness
from support.harness import KYMO, TIMEOUT, environment, kymo, run

PROGRAMS = Path(__file__).parent / "programs"
# As in common.h.
RINGFUL = 50000
KYMO_RUN = [KYMO, "run", "-o", "trace", "--"]
OUTPUT = {"KYMO_OUTPUT": "trace"}


def build(name, *flags, **options):
    return harness.build(PROGRAMS / f"{name}.c", *flags, **options)


def numbered(trace="trace", *flags, within=()):
    """The values of each counter, by its name, in the order of the dump."""
    values = {}
    lines = run(*within, KYMO, "dump", trace, *flags).stdout.splitlines()
    for event in json.loads(f"[{','.join(lines)}]"):
        if event["phase"] == "C":
            values.setdefault(event["name"], []).extend(event["args"].values())
    return values


def up_to(count):
    return list(range(count))


def summary(trace="trace", within=()):
    """Whether the trace is complete, and how many processes, events and lost events it has."""
    found = json.loads(run(*within, KYMO, "info", trace, "--json").stdout)
    return found["complete"], found["processes"], found["events"], found["lost_events"]


def told(trace="trace", within=()):
    """What `kymo info` tells a person."""
    return run(*within, KYMO, "info", trace).stdout


def files(directory="trace"):
    """The extensions of a directory's files."""
    return sorted(path.suffix for path in Path(directory).iterdir())


def contents(directory="trace"):
    return {path.name: path.read_bytes() for path in Path(directory).iterdir()}


def only_line(done):
    """The one line that kymo may write to stderr."""
    assert re.fullmatch(r"kymo: .*\n", done.stderr), done.stderr
    return done.stderr


def run_traced(*command, **options):
    return kymo(*KYMO_RUN[1:], *command, **options)


def slurm_task(rank, size):
    return {"SLURM_JOB_ID": 1, "SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": size, "SLURM_PROCID": rank}


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def state(pid):
    """A process's state letter; X once it has gone."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    return "X"


@contextmanager
def started(*command, env=OUTPUT, **options):
    """A command that has said "ready", in a process group of its own."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    words = [str(word) for word in command]
    with subprocess.Popen(words, env=environment(**env), **pipes | {"process_group": 0} | options) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, 9)


def finish(process):
    """Lets a started program run to its end."""
    stdout, stderr = process.communicate(timeout=TIMEOUT)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


@contextmanager
def mounted(*mounts):
    """The words that run a command where these, each the arguments of one `mount`, hold. No other process sees them."""
    script = "".join(f"mount {shlex.join(mount.split())} && " for mount in mounts) + "echo ready && cat"
    with started("unshare", "-Urm", "sh", "-c", script) as holder:
        yield ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials", "--wd"]


def failing(call, error, when="1+"):
    """The words that run a command in which a system call fails."""
    return ["strace", "-f", "-qq", "-o", "/dev/null", f"--inject={call}:{error}:when={when}"]

"""Running other programs, and what they cost."""

import os
import resource
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | int | Path]
Environment = Mapping[str, str | int | Path]

TIMEOUT_S = 600
GRACE_S = 10


class Failure(Exception):
    """Something could not be measured. The message is the cause."""


@dataclass(frozen=True)
class Outcome:
    stdout: str
    wall_ns: int
    cpu_ns: float
    peak_mib: float


@dataclass(frozen=True)
class Process:
    name: str
    child: subprocess.Popen[str]

    def finish(self) -> str:
        """Wait for a successful end and return the standard output."""
        try:
            stdout, stderr = self.child.communicate(timeout=TIMEOUT_S)
        except subprocess.TimeoutExpired:
            raise Failure(f"{self.name} did not end in {TIMEOUT_S} s") from None
        if self.child.returncode != 0:
            raise Failure(f"{self.name} ended with status {self.child.returncode}: {stderr.strip()[-400:]}")
        return stdout


@contextmanager
def started(command: Command, environment: Environment | None = None) -> Iterator[Process]:
    """A program that runs in the background, and is ended on leaving if it still does."""
    # A measurement left selected in the caller's shell would change what is measured.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("KYMO_")}
    try:
        child = subprocess.Popen(
            [str(word) for word in command],
            env=inherited | {name: str(value) for name, value in (environment or {}).items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            process_group=0,
        )
    except OSError as error:
        raise Failure(f"cannot start {command[0]}: {error.strerror}") from None
    with child:
        try:
            yield Process(Path(str(command[0])).name, child)
        finally:
            if child.poll() is None:
                _end_group(child)


def _end_group(child: subprocess.Popen[str]) -> None:
    """The whole group, because most commands here are wrappers around another."""
    os.killpg(child.pid, signal.SIGTERM)
    try:
        child.wait(GRACE_S)
    except subprocess.TimeoutExpired:
        os.killpg(child.pid, signal.SIGKILL)


def run(command: Command, environment: Environment | None = None) -> str:
    with started(command, environment) as process:
        return process.finish()


def measure(command: Command, environment: Environment | None = None) -> Outcome:
    # A child inherits its parent's peak memory, so the parent must be something smaller than Python.
    with tempfile.NamedTemporaryFile("r") as peak_kib:
        cpu, wall = _children_cpu_ns(), time.monotonic_ns()
        with started(["time", "--format=%M", "--output", peak_kib.name, *command], environment) as timer:
            stdout = Process(Path(str(command[0])).name, timer.child).finish()
        return Outcome(stdout, time.monotonic_ns() - wall, _children_cpu_ns() - cpu, int(peak_kib.read()) / 1024)


def _children_cpu_ns() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1e9

"""Builds and drives the programs in programs/, and reads their numbered events."""

import fcntl
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from process.helpers import finish, started
from support import dasf, harness

PROGRAMS = Path(__file__).parent / "programs"
DATABASE = Path("db.msgpack")
QUEUES = Path(".db.msgpack.queue")
# As in kymo.h.
WRITE, TOO_LARGE, HANDLE, LOCK_TIMEOUT, READ = 1, 3, 4, 5, 6


class Answer(NamedTuple):
    status: int
    events: int
    message: str


def build(name, **options):
    """Builds a program once in a test."""
    program = Path(name).resolve()
    return program if program.exists() else harness.build(PROGRAMS / f"{name}.c", **options)


def ask(process, *commands, status=0):
    """Has the driver obey commands. The last must give `status`, and the others 0."""
    for index, command in enumerate(commands, 1):
        print(command, file=process.stdin, flush=True)
        code, events, message = process.stdout.readline().rstrip("\n").split(" ", 2)
        answer = Answer(int(code), int(events), message)
        assert answer.status == (status if index == len(commands) else 0), (command, answer)
    return answer


@contextmanager
def driven(*within, stderr=""):
    """Gives `ask` for a running driver, which must then exit cleanly, with `stderr` somewhere in its stderr."""
    with started(*within, build("driver"), env={}) as process:
        yield partial(ask, process)
        done = finish(process)
        assert done.returncode == 0 and (stderr in done.stderr if stderr else not done.stderr), done


def script(*commands, within=(), status=0):
    """Runs the driver to its end or its death."""
    lines = "".join(f"{command}\n" for command in commands)
    return harness.run(*within, build("driver"), stdin=None, input=lines, status=status)


def numbered(path=DATABASE, prefix_bytes=8):
    """The numbers of the events of each name, in the order of the file, which DASF must be able to read."""
    numbers = {}
    for record in dasf.read(path, prefix_bytes):
        numbers.setdefault(record["name"], []).append(record["args"]["number"])
    return numbers


def by_dasf(*numbers):
    """The bytes of numbered events as DASF writes them."""
    return b"".join(dasf.frame(dasf.instant("dasf", args={"number": number})) for number in numbers)


@contextmanager
def locked():
    """The database, open for appending under DASF's lock."""
    with DATABASE.open("ab", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file

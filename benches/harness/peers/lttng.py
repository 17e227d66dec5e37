"""LTTng-UST, with a session daemon of its own."""

import os
import pwd
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from .. import build
from ..commands import Command, Failure, run, started
from ..loop import Loop, run_loop

# A full buffer blocks, as kymo's does; by default LTTng would discard events.
CHANNEL = ("--subbuf-size=4M", "--num-subbuf=8", "--blocking-timeout=inf")
# A member of the "tracing" group would be sent to the system's daemon, so name a group that does not exist.
CLIENT = ("lttng", "--no-sessiond", "--group=kymo-bench")
START_TIMEOUT_S = 10


def record(events: int) -> Loop:
    with _private_home() as (home, inside), _daemon(inside):
        program = shutil.copy(_program(), home)
        os.chmod(program, 0o755)
        lttng = [*inside, *CLIENT]
        run([*lttng, "create", "kymo-bench", "--output", home / "trace"])
        try:
            run([*lttng, "enable-channel", "--userspace", *CHANNEL, "loop"])
            run([*lttng, "enable-event", "--userspace", "--channel=loop", "bench:*"])
            run([*lttng, "start"])
            loop = run_loop([*inside, "LTTNG_UST_ALLOW_BLOCKING=1", program], events)
        finally:
            run([*lttng, "destroy"])
        totals = run(["babeltrace2", home / "trace", "--component=sink.utils.counter", "--params=step=+0"])
    found = re.search(r"(\d+) Event message", totals)
    loop.expect(int(found[1]) if found else 0)
    return loop


@contextmanager
def _private_home() -> Iterator[tuple[Path, Command]]:
    """A home for LTTng, and the words that run a command in it."""
    # Not under target/: socket paths must be short, and another user must be able to reach them.
    with tempfile.TemporaryDirectory(prefix="kymo-lttng-") as home:
        user: list[str] = []
        if os.geteuid() == 0:
            # For root, LTTng ignores LTTNG_HOME and uses the system's daemon.
            nobody = pwd.getpwnam("nobody")
            os.chown(home, nobody.pw_uid, nobody.pw_gid)
            user = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
        yield Path(home), [*user, "env", f"--chdir={home}", f"HOME={home}", f"LTTNG_HOME={home}"]


@contextmanager
def _daemon(inside: Command) -> Iterator[None]:
    with started([*inside, "lttng-sessiond", "--no-kernel"]) as daemon:
        deadline = time.monotonic() + START_TIMEOUT_S
        while not _answers(inside):
            if daemon.child.poll() is not None:
                daemon.finish()
            if time.monotonic() > deadline:
                raise Failure(f"lttng-sessiond did not start in {START_TIMEOUT_S} s")
            time.sleep(0.05)
        yield


def _answers(inside: Command) -> bool:
    try:
        run([*inside, *CLIENT, "list"])
    except Failure:
        return False
    return True


@cache
def _program() -> Path:
    return build.loop("lttng_loop", "lttng.c", ["-llttng-ust", "-ldl"])

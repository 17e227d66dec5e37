"""Tracy's client, which streams to a receiver over the loopback interface."""

import json
import socket
from functools import cache
from pathlib import Path

from .. import build
from ..commands import Command, run, started
from ..loop import Loop, run_loop
from ..settings import BENCHES, OUTPUT

MANIFEST = BENCHES / "tracy" / "Cargo.toml"


def record(source: str, events: int) -> Loop:
    program, port = _program(source), _free_port()
    with started([_receiver(), port]) as receiver:
        loop = run_loop([program], events, environment={"TRACY_PORT": port})
        loop.expect(int(receiver.finish()))
    return loop


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@cache
def _client() -> Command:
    """Build the client. Returns the compiler's arguments for using it."""
    target = OUTPUT / "tracy"
    package: Command = ["--locked", "--manifest-path", MANIFEST]
    run(["cargo", "build", "--release", *package, "--target-dir", target])
    crates = json.loads(run(["cargo", "metadata", "--format-version=1", *package]))["packages"]
    (manifest,) = (Path(crate["manifest_path"]) for crate in crates if crate["name"] == "tracy-client-sys")
    library = target / "release" / "libtracy_peer.a"
    return ["-DTRACY_ENABLE", "-DNDEBUG", "-isystem", manifest.parent / "tracy", library, "-lstdc++", "-lm", "-ldl"]


@cache
def _program(source: str) -> Path:
    return build.loop(f"{Path(source).stem}_loop", source, _client())


@cache
def _receiver() -> Path:
    return build.program("tracy_receiver", "tracy_receiver.cpp", _client())

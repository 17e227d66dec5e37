"""Compiling the programs in `programs/`."""

from functools import cache
from pathlib import Path

from .commands import Command, run
from .settings import OUTPUT, PROGRAMS

FLAGS = ("-O2", "-Wall", "-Wextra", "-Werror", "-pthread")


def program(name: str, source: str | Path, arguments: Command = (), compiler: str = "gcc") -> Path:
    OUTPUT.mkdir(parents=True, exist_ok=True)
    run([compiler, *FLAGS, "-I", PROGRAMS, "-o", OUTPUT / name, PROGRAMS / source, *arguments])
    return OUTPUT / name


def loop(name: str, source: str | Path, arguments: Command = ()) -> Path:
    """Link a tracer's loop with the driver that times it."""
    return program(name, source, [PROGRAMS / "driver.c", *arguments])


def linking(prefix: Path) -> list[str]:
    # An RPATH, unlike a RUNPATH, beats an LD_LIBRARY_PATH that names another install.
    return ["-I", f"{prefix}/include", f"{prefix}/lib/libkymo.so", f"-Wl,--disable-new-dtags,-rpath,{prefix}/lib"]


@cache
def kymo_loop(prefix: Path, paused: bool = False) -> Path:
    link = linking(prefix)
    return loop("kymo_paused", "kymo.c", ["-DPAUSED", *link]) if paused else loop("kymo_loop", "kymo.c", link)

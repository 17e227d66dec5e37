"""Every language records the events of script.c, and `kymo dump` gives the same for all."""

from pathlib import Path

import pytest

from languages.fortran import build_fortran
from support.harness import ROOT, RUST_PROGRAMS, build, dump, record

HERE = Path(__file__).parent
SOLVE = {"cells": -5_000_000_000, "tolerance": 0.125, "restart": True, "method": "Gauß–Seidel"}
OWN_THREAD = [
    {"phase": "M", "name": "process_name", "args": {"name": "simulation"}},
    {"phase": "M", "name": "thread_name", "args": {"name": "driver"}},
    {"phase": "B", "name": "solve", "args": SOLVE},
    {"phase": "B", "name": "Δt 步"},
    {"phase": "C", "name": "residual", "args": {"value": 0.5}},
    {"phase": "E", "name": "Δt 步"},
    {"phase": "E", "name": "solve"},
    {"phase": "i", "name": "converged", "scope": "t"},
    {"phase": "i", "name": "checkpoint", "scope": "p"},
    {"phase": "i", "name": "epoch", "scope": "g"},
    {"phase": "b", "name": "request", "id": 1},
    {"phase": "n", "name": "request", "id": 1},
    {"phase": "e", "name": "request", "id": 1},
    {"phase": "s", "name": "halo", "id": 2},
    {"phase": "t", "name": "halo", "id": 2},
    {"phase": "f", "name": "halo", "id": 2},
    {"phase": "N", "name": "mesh", "id": 3},
    {"phase": "O", "name": "mesh", "id": 3, "args": {"level": 4}},
    {"phase": "D", "name": "mesh", "id": 3},
    {"phase": "M", "name": "build", "args": {"debug": False}},
    {"phase": "R", "name": "ready"},
]
KERNEL = {"phase": "X", "name": "kernel", "time_ns": 1000, "duration_ns": 250, "pid": 5_000_000, "tid": 5_000_001}
EXPECTED = [event | {"process": 0, "thread": 0} for event in OWN_THREAD] + [KERNEL | {"process": 1, "thread": 0}]


def c():
    return [build(HERE / "script.c")]


def cpp():
    return [build(HERE / "script.cpp", "-std=c++11", compiler="c++")]


def fortran():
    return [build_fortran(HERE / "script.f90")]


def python():
    return [ROOT / "target/venv/bin/python", HERE / "script.py"]


def rust():
    return [RUST_PROGRAMS / "script"]


def comparable(event):
    """Without what may differ: its place in the source, and a time that the clock gave. `True` is not 1 here."""
    varying = {"file", "line"} if "pid" in event else {"file", "line", "time_ns"}
    kept = {key: value for key, value in event.items() if key not in varying}
    return kept | {"args": {key: (type(value), value) for key, value in event.get("args", {}).items()}}


@pytest.mark.parametrize("language", [c, cpp, fortran, python, rust])
def test_every_language_records_the_same_events(language):
    assert record(*language()).stderr == ""
    assert [comparable(event) for event in dump()] == [comparable(event) for event in EXPECTED]

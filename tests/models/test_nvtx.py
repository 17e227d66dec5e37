"""NVTX, with NVIDIA's own headers."""

import sysconfig

import pytest

from exports.readers import export, perfetto
from support.harness import build, dump, kymo, report

from .helpers import HERE, calls, check_shown, trace

EXPECTED = {"load": 1, "left open": 1, "step": 3, "blas:gemm": 3, "Gauß": 100}


def program():
    return build(HERE / "nvtx.c", "-isystem", f"{sysconfig.get_path('purelib')}/nvidia/nvtx/include", link=None)


def test_ranges_and_marks_are_recorded_unasked(show):
    trace("", program())
    assert calls() == EXPECTED
    assert any(path["path"][-2:] == ["step", "blas:gemm"] for path in report()["call_paths"])
    events = dump()
    assert [event["args"]["payload"] for event in events if "payload" in event.get("args", {})] == [0, -1, -2]
    assert [event["phase"] for event in events if event["name"] == "converged"] == ["i"] * 3
    check_shown(EXPECTED, show)
    assert "helper" in [track.thread.thread_name for track in perfetto(export("trace", "perfetto"))[0].values()]


@pytest.mark.parametrize(
    "flags, kept",
    [
        ("--nvtx=no", []),
        ("--exclude blas:*,l*", ["step", "Gauß"]),
        ("--trace none", EXPECTED),
        ("--time-window 1h..", []),
    ],
)
def test_the_measurement_chooses_among_them(flags, kept):
    kymo("run", "-o", "trace", *flags.split(), "--", program())
    assert calls() == {name: EXPECTED[name] for name in kept}


def test_another_tool_keeps_its_place():
    other = {"NVTX_INJECTION64_PATH": "/other.so"}
    assert kymo("run", "-o", "trace", "--", "printenv", *other, env=other).stdout == "/other.so\n"

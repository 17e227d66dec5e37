"""What `kymo cc` makes of a program's own timers."""

import pytest

from support.harness import kymo, run

from .helpers import HERE, calls, check_shown

pytestmark = pytest.mark.parametrize("compiler, source", [("gcc", "timers.c"), ("gfortran", "timers.f90")])


def build_and_run(flag, compiler, source):
    """Returns what the compiling says."""
    said = kymo("cc", flag, compiler, "-c", HERE / source).stderr
    kymo("cc", flag, compiler, "timers.o", "-o", "program")
    assert kymo("run", "-o", "trace", flag, "--", "./program").stdout == "relaxed\n"
    return said


def test_manual_keeps_them(compiler, source, show):
    assert build_and_run("--source-inst=manual", compiler, source) == ""
    assert calls() == {"solve": 1}
    check_shown({"solve": 1}, show)


@pytest.mark.parametrize("flag", ["--source-inst=never", "--baseline"])
def test_never_compiles_them_away(flag, compiler, source):
    assert build_and_run(flag, compiler, source) == ""
    assert calls() == {} and "libkymo" not in run("ldd", "program").stdout


def test_automatic_adds_the_hooks_and_says_so(compiler, source):
    assert "uses the compiler's hooks" in build_and_run("--source-inst=automatic", compiler, source)
    assert calls("solve", "relax") == {"solve": 1, "relax": 1}

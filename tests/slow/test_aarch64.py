"""The recorder for aarch64, under QEMU. Its traces are read by this machine's `kymo`."""

import pytest

from process.helpers import PROGRAMS, numbered, summary, up_to
from support.harness import PREFIX, ROOT, record, regions, run

LIBRARIES = ROOT / "target/aarch64/lib"


def emulated(source, *arguments, **options):
    linking = [LIBRARIES / "libkymo.so.0", f"-Wl,-rpath,{LIBRARIES}"]
    run("aarch64-linux-gnu-gcc", "-O2", "-pthread", f"-I{PREFIX}/include", source, *linking, "-o", "program")
    return record("qemu-aarch64", "./program", *arguments, **options)


def test_events_outlast_many_rings():
    done = emulated(PROGRAMS / "counts.c", 200_000, status=7)
    assert (done.stdout, done.stderr) == ("result\n", "")
    assert numbered() == {"step": up_to(200_000)}


@pytest.mark.parametrize(("ending", "status"), [([], 0), (["kill"], -9)])
def test_regions_of_two_threads_survive_any_end(ending, status):
    emulated(ROOT / "tests/reading/script.c", "loop", 1000, "thread", "loop", 500, *ending, status=status)
    assert summary() == (status == 0, 1, 6000, 0)
    assert regions()["inner"]["calls"] == 1500

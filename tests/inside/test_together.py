import shutil

import pytest

from support.harness import info, regions

from .helpers import JEMALLOC, measure, program, without_perf

EVERY_PROBE = (
    "-m sample --sampling-period 100 --flush-interval 2ms --ring-size 64KiB --compiler-inst --io --heap-usage "
    "--memory-alloc --track-memory-footprint --system-load --metrics TIME,page-faults"
)
HOOKS = ["-finstrument-functions", "-finstrument-functions-exclude-file-list=/usr/,burn.h"]


@pytest.mark.parametrize("variant", ["plain", "profile", "without_perf", "jemalloc"])
def test_a_program_that_does_everything_never_hangs(variant):
    """Two hundred runs in all."""
    plugins = [program("plugin.c", "-shared", "-fPIC", *HOOKS, f"-DNAME={name}", output=f"{name}.so") for name in "ab"]
    command = [program("everything.cpp", *HOOKS), *plugins]
    flags = EVERY_PROBE + " --trace none" * (variant == "profile")
    before = without_perf() if variant == "without_perf" else []
    env = {"LD_PRELOAD": JEMALLOC} if variant == "jemalloc" else {}
    # In one `kymo run`, so that the symbols are read once.
    loop = ["sh", "-ec", 'for run in $(seq 50); do "$@"; done', "sh"]
    assert measure(flags, *loop, *command, before=before, env=env).stderr == ""
    calls = {name: region["calls"] for name, region in regions().items()}
    assert [calls[name] for name in ["allocate_and_throw", "a", "b", "fopen"]] == [
        900,
        600,
        300,
        pytest.approx(900, abs=9),
    ]
    summary = info()
    assert summary["complete"] and summary["lost_events"] == summary["ends_without_begin"] == 0
    shutil.rmtree("trace")

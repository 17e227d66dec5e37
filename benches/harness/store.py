"""Adding a large `.prof` to a new store, against TheBundle."""

import marshal
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from .commands import Failure, measure, run
from .settings import Settings, scratch
from .table import Row, verdict

FUNCTIONS = 200_000
CALLERS = 3
# Its start and its imports are not counted, while all of kymo's time is.
THEBUNDLE = """
import pathlib, sys, time
from bundle.perf_report.storage import CProfileStorage
start = time.perf_counter()
CProfileStorage.from_directory(pathlib.Path(sys.argv[1]), sys.argv[2], "machine", "1", "platform")
print(time.perf_counter() - start)
"""
CALLS = """
import h5py, sys
print(h5py.File(sys.argv[1])["1/platform/profiles/large"]["call_count"].sum())
"""


def store(settings: Settings) -> Iterator[Row]:
    functions = min(FUNCTIONS, settings.events)
    ours, theirs = [], []
    with scratch() as directory:
        path = directory / "large.prof"
        _write(path, functions)
        for _ in range(settings.repeats):
            own, other = directory / "ours.h5", directory / "theirs.h5"
            ours.append(measure([settings.kymo, "store", "add", own, path, "--version=1", "--platform=platform"]))
            theirs.append(measure([sys.executable, "-c", THEBUNDLE, directory, other]))
            if run([sys.executable, "-c", CALLS, own]) != run([sys.executable, "-c", CALLS, other]):
                raise Failure("the two stores differ in their calls")
            own.unlink()
            other.unlink()
        megabytes = path.stat().st_size / 1e6
    own_s, other_s = median(one.wall_ns / 1e9 for one in ours), median(float(one.stdout) for one in theirs)
    yield Row(
        f"`kymo store add`, a `.prof` of {functions:,} functions",
        f"{other_s / own_s:.1f} times TheBundle",
        "above 1",
        verdict(other_s > own_s),
        f"{own_s:.2f} s in {ours[0].peak_mib:.0f} MiB against {other_s:.2f} s in {theirs[0].peak_mib:.0f} MiB; "
        f"{megabytes:.0f} MB",
    )


def _write(path: Path, functions: int) -> None:
    chance = random.Random(1)
    places = [(f"/site-packages/package/module{n // 40}.py", n % 40 * 9, f"function{n}") for n in range(functions)]

    def figures() -> tuple[int, int, float, float]:
        calls, seconds = chance.randrange(1, 10_000), chance.random()
        return calls, calls, seconds, seconds * (1 + chance.random())

    profile = {
        place: (*figures(), {caller: figures() for caller in chance.sample(places, CALLERS)}) for place in places
    }
    path.write_bytes(marshal.dumps(profile))

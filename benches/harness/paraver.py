"""Converting and judging a large Paraver trace, against PyPOP's loader."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from . import build
from .commands import Command, Failure, Outcome, measure, run
from .settings import BENCHES, Settings, scratch
from .table import Row, at_most, verdict

BYTES_PER_EVENT = 6
PYPOP = BENCHES.parent / "target/venv-pypop/bin/python"
# Neither Python's start nor the imports count, while all of kymo's time does.
LOADER = """
import sys, time
from pypop.prv import PRV
start = time.perf_counter()
PRV(sys.argv[1], ignore_cache=True)
print(time.perf_counter() - start)
"""


def paraver(settings: Settings) -> Iterator[Row]:
    size = BYTES_PER_EVENT * settings.events
    with scratch() as directory:
        trace = _generate(directory, size)
        usual = _measure_commands(settings, trace, settings.repeats)
        loader = measure([PYPOP, "-c", LOADER, trace])
        seconds, megabytes = float(loader.stdout.split()[-1]), trace.stat().st_size / 1e6
    with scratch() as directory:
        large = _measure_commands(settings, _generate(directory, 10 * size), 1)
    for what, (ours, peak) in usual.items():
        note = f"{ours:.2f} s against {seconds:.0f} s in {loader.peak_mib:.0f} MiB"
        speed = f"{seconds / ours:.0f} times PyPOP's loader"
        yield Row(
            f"{what}, a `.prv` of {megabytes:.0f} MB", speed, "at least 100", verdict(seconds >= 100 * ours), note
        )
        yield at_most("Its peak memory", peak, 128, "MiB")
        yield Row("At ten times the size", f"{large[what][0] / ours:.1f} times as long", note="One run")
        yield at_most("Its peak memory", large[what][1], 128, "MiB")


def _generate(directory: Path, size: int) -> Path:
    generator, trace = build.program("extrae", "extrae.c"), directory / "halo.prv"
    run(["sh", "-c", '"$0" "$1" > "$2" && sync "$2"', generator, size, trace])
    trace.with_suffix(".pcf").write_text("EVENT_TYPE\n0 50000001 MPI Point-to-point\nVALUES\n0 Outside MPI\n")
    return trace


def _measure_commands(settings: Settings, trace: Path, repeats: int) -> dict[str, tuple[float, float]]:
    """Each command's seconds and peak MiB."""
    output = trace.with_suffix(".h5")
    commands: dict[str, Command] = {
        "`kymo convert --to hdf5`": [settings.kymo, "convert", trace, "--to", "hdf5", "-o", output],
        "`kymo pop`": [settings.kymo, "pop", trace, "--json"],
    }

    def once(command: Command) -> Outcome:
        outcome = measure(command)
        output.unlink(missing_ok=True)
        if outcome.stdout and not json.loads(outcome.stdout)["runs"][0]["ideal_runtime_ns"]:
            raise Failure("the replay did not finish")
        return outcome

    runs = {what: [once(command) for _ in range(repeats)] for what, command in commands.items()}
    return {
        what: (median(one.wall_ns for one in own) / 1e9, median(one.peak_mib for one in own))
        for what, own in runs.items()
    }

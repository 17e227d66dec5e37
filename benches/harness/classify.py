"""Classifying a large `perf script` text, against perf-class."""

import os
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from .commands import Command, Failure, measure
from .settings import Settings, scratch
from .table import Row, at_most, verdict

BYTES_PER_EVENT = 4
FUNCTIONS = 3000
CALLEES = 4
PERF_CLASS = "from perf_class.perf_class import perfclass; perfclass()"
# Each with its module.
SHAPES = [
    ("solve_step_{}", "/opt/app/bin/solver"),
    ("mesh::Grid<double, {}>::relax", "/opt/app/lib/libmesh.so.2"),
    ("ompi_coll_part{}", "/usr/lib/x86_64-linux-gnu/libmpi.so.40.30.4"),
    ("vfs_helper{}", "[kernel.kallsyms]"),
]
RULES = [
    rule for tail in range(10, 20) for rule in [f"_{tail}$ : Solver", f", {tail}.> : Mesh", f"^ompi.*{tail}$ : MPI"]
]


def classify(settings: Settings) -> Iterator[Row]:
    size = BYTES_PER_EVENT * settings.events
    with scratch() as directory:
        arguments = _generate(directory, size)
        runs = [measure([settings.kymo, "classify", *arguments]) for _ in range(settings.repeats)]
        theirs = measure([sys.executable, "-c", PERF_CLASS, *arguments])
    if sorted(theirs.stdout.splitlines()) != sorted(runs[0].stdout.splitlines()):
        raise Failure("kymo and perf-class disagree")
    with scratch() as directory:
        large = measure([settings.kymo, "classify", *_generate(directory, 10 * size)])
    ours = median(one.wall_ns for one in runs)
    note = f"{ours / 1e9:.2f} s against {theirs.wall_ns / 1e9:.1f} s in {theirs.peak_mib:.0f} MiB, with the same rows"
    speed, met = f"{theirs.wall_ns / ours:.0f} times perf-class", theirs.wall_ns >= 30 * ours
    yield Row(f"`kymo classify`, {size / 1e6:.0f} MB of `perf script`", speed, "at least 30", verdict(met), note)
    yield at_most("Its peak memory", median(one.peak_mib for one in runs), 128, "MiB")
    yield Row("At ten times the size", f"{large.wall_ns / ours:.1f} times as long", note="One run")
    yield at_most("Its peak memory", large.peak_mib, 128, "MiB")


def _generate(directory: Path, size: int) -> Command:
    """Walks down a random call graph with cycles, so that new stacks never stop coming. Gives the arguments."""
    chance, script, rules = random.Random(1), directory / "script.txt", directory / "rules.map"
    rules.write_text("\n".join(RULES))
    lines = []
    for number in range(FUNCTIONS):
        name, module = chance.choice(SHAPES)
        address = (0xFFFFFFFF81000000 if module.startswith("[") else 0x1000) + 0x400 * number
        lines.append(f"\t{address:16x} {name.format(number)}+{chance.randrange(0x400):#x} ({module})\n")
    # The first callee takes most of a function's time.
    callees = [chance.choices(range(FUNCTIONS), k=CALLEES) for _ in lines]
    callees = [own[:1] * 12 + own for own in callees]
    with script.open("w") as file:
        written = samples = 0
        while written < size:
            stack, samples = [0], samples + 1
            for choice in chance.randbytes(chance.randrange(4, 24)):
                stack.append(callees[stack[-1]][choice % len(callees[0])])
            head = f"solver {4000 + samples % 8} {100 + samples / 4000:12.6f}: {chance.randrange(10**6):10} cycles: \n"
            written += file.write("".join([head, *(lines[function] for function in reversed(stack)), "\n"]))
        file.flush()
        os.fsync(file.fileno())
    return [script, "--map", rules, "--cycles"]

"""Two ranks of `--mpi` against one, and what a rank of a large job costs to read."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from . import build
from .commands import Command, Failure, Outcome, measure, run
from .diagnosis import PROGRAMS
from .large_job import Job
from .pingpong import OPEN_MPI
from .settings import Settings, scratch
from .table import Row, at_most, millions, verdict
from .traces import check, size_in_bytes

LEAST_GAIN = 1.7
# Each with the factor by which the trace is made smaller for it, as some write a hundred bytes an event.
SHARED = {
    "report --csv": 1,
    "report": 1,
    "convert --to tau": 1,
    "convert --to parquet": 4,
    "convert --to perfetto": 4,
    "convert --to prv": 4,
}
JOBS = [Job(ranks=4096, steps=300), Job(ranks=100_000, steps=12)]


def shared(settings: Settings) -> Iterator[Row]:
    program = build.program("solver_linked", "solver.c", build.linking(settings.prefix), "mpicc.openmpi")
    for smaller in sorted(set(SHARED.values())):
        with scratch() as directory:
            trace, events = directory / "trace", 2 * settings.events // smaller
            record: Command = [settings.kymo, "run", "-o", trace, "--", program, events // PROGRAMS["solver"][1]]
            run(["mpirun.openmpi", "-np", 2, *record], OPEN_MPI)
            for words in (words for words, own in SHARED.items() if own == smaller):
                pairs, limits = [], []
                for _ in range(settings.repeats):
                    pairs.append([_on_ranks(settings, words, trace, ranks) for ranks in (1, 2)])
                    limits.append(2 * pairs[-1][0].wall_ns / _twice_at_once(settings, words, trace))
                if any(one.stdout != two.stdout for one, two in pairs):
                    raise Failure(f"two ranks give another result for {words}")
                gains = [one.wall_ns / two.wall_ns for one, two in pairs]
                one_s, two_s = (median(pair[side].wall_ns for pair in pairs) / 1e9 for side in (0, 1))
                note = f"{min(gains):.2f} to {max(gains):.2f}; {two_s:.2f} s against {one_s:.2f} s"
                note += f"; two separate jobs gain {median(limits):.2f}"
                what, gain = f"`kymo {words} --mpi`, two ranks, {millions(events)} events", median(gains)
                yield Row(what, f"{gain:.2f} times one", f"at least {LEAST_GAIN}", verdict(gain >= LEAST_GAIN), note)


def _twice_at_once(settings: Settings, words: str, trace: Path) -> int:
    """The wall time of the whole work on each of two cores, which tells how much the machine lets a second core add."""
    with ThreadPoolExecutor() as pool:
        cores = sorted(os.sched_getaffinity(0))[:2]
        return max(own.wall_ns for own in pool.map(lambda core: _on_ranks(settings, words, trace, 1, core), cores))


def _on_ranks(settings: Settings, words: str, trace: Path, ranks: int, core: int | None = None) -> Outcome:
    with scratch() as directory:
        output: Command = ["-o", directory / "out"] if words.startswith("convert") else []
        command: Command = [settings.kymo, *words.split(), trace, *output, "--mpi"]
        # The messaging layer is named, or MPI would spend a quarter of a second looking for a network.
        launcher: Command = ["mpirun.openmpi", "-np", ranks, "--mca", "pml", "ob1"]
        binding: Command = ["--bind-to", "core"] if core is None else ["--bind-to", "none", "taskset", "-c", core]
        return measure([*launcher, *binding, *command], OPEN_MPI)


def large_jobs(settings: Settings) -> Iterator[Row]:
    for job in JOBS:
        with scratch() as directory:
            trace = job.write(directory / "trace")
            check(settings, trace, job.events, job.ranks * job.steps)
            size = f"{size_in_bytes(trace) / 1e6:.0f} MB"
            for words in ("info", "report", "pop"):
                outcome = measure(["prlimit", "--nofile=256", settings.kymo, words, trace])
                what = f"`kymo {words}`, {job.ranks:,} ranks and {job.events / 1e6:.0f} million events"
                note = f"One run of {outcome.wall_ns / 1e9:.1f} s; {size}"
                if job is JOBS[0]:
                    yield at_most(what, outcome.peak_mib, 1024, "MiB", note)
                else:
                    yield Row(what, f"{outcome.peak_mib:.0f} MiB", note=note)

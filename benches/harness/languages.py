"""What an event costs from C++ and Fortran, by string, and with arguments."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from . import build, traces
from .loop import Cost, describe, median_reads, run_loop
from .settings import OUTPUT, Settings, scratch
from .table import Row, at_most

SOURCES = {"C": "languages.c", "C++": "languages.cpp", "Fortran": "languages.F90"}
INTERNED = {"C++": "`KYMO_SCOPE`", "Fortran": "Fortran, with an interned name"}
# The macro that selects a loop, the languages that have it, its row, and its limit in counter reads.
DEARER = [
    ("BY_STRING", list(SOURCES), "by string", 3),
    ("WITH_ARGUMENTS", list(SOURCES), "with two numeric arguments", 2),
    ("WITH_KEPT_ARGUMENTS", ["Fortran"], "the same in an array that is made once", 2),
]


def languages(settings: Settings) -> Iterator[Row]:
    plain = build.kymo_loop(settings.prefix)
    for language, what in INTERNED.items():
        program = _build(settings.prefix, language, "INTERNED")
        # In turns, so that both meet the same state of the machine.
        pairs = [(_cost(settings, program), _cost(settings, plain)) for _ in range(settings.repeats)]
        ratio = median(own.reads / of_c.reads for own, of_c in pairs)
        yield at_most(what, ratio, 1.05, "times C", f"Counter reads: {describe([own for own, _ in pairs])}")
    for macro, having, what, limit in DEARER:
        for language in having:
            program = _build(settings.prefix, language, macro)
            costs = [_cost(settings, program) for _ in range(settings.repeats)]
            yield at_most(f"{language}, {what}", median_reads(costs), limit, "counter reads", describe(costs))


def _build(prefix: Path, language: str, macro: str) -> Path:
    flags: list[str | Path] = [f"-D{macro}"]
    if language == "C++":
        flags += ["-lstdc++"]
    if language == "Fortran":
        module = build.program("kymo_module.o", prefix / "include/kymo.F90", ["-c", "-J", OUTPUT], "gfortran")
        loop = build.program("fortran_loop.o", SOURCES[language], ["-c", "-J", OUTPUT, *flags], "gfortran")
        return build.loop("language_loop", loop, [module, "-lgfortran", *build.linking(prefix)])
    return build.loop("language_loop", SOURCES[language], [*flags, *build.linking(prefix)])


def _cost(settings: Settings, program: Path) -> Cost:
    with scratch() as directory:
        loop = run_loop([program], settings.events, environment={"KYMO_OUTPUT": directory / "trace"})
        traces.check(settings, directory / "trace", events=loop.events)
        return loop.wall_cost()

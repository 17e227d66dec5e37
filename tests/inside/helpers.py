"""Builds the programs in this directory, and runs them under `kymo run`."""

from pathlib import Path

from support.harness import KYMO, build, kymo, report, run

HERE = Path(__file__).parent
JEMALLOC = "libjemalloc.so.2"


def program(name, *flags, compiler=None, link=None, output=None):
    compiler = compiler or ("g++" if name.endswith(".cpp") else "gcc")
    return build(HERE / name, *flags, compiler=compiler, link=link, output=output)


def measure(flags, *command, before=(), **options):
    """`flags` are those of `kymo run`, in one text."""
    return run(*before, KYMO, "run", "-o", "trace", *flags.split(), "--", *command, **options)


def shares(key="self", trace="trace"):
    """Each function's percentage of the samples."""
    found = report(trace)
    return {one["name"]: 100 * one[key] / found["sampled_event"]["samples"] for one in found["samples"]}


def stacks(trace="trace"):
    """The weight of each stack, which starts with the program's name."""
    kymo("convert", trace, "--to", "folded", "-o", "stacks.txt")
    return {
        stack: int(weight)
        for stack, weight in (line.rsplit(" ", 1) for line in Path("stacks.txt").read_text().splitlines())
    }


def without_perf():
    """The words that start a command for which `perf_event_open` fails, as in a container."""
    return [program("forbids_perf.c")]

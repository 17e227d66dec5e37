"""Builds and records the programs in this folder."""

from collections import Counter
from pathlib import Path

import pytest

from support.harness import build, calls, info, kymo, run

HERE = Path(__file__).parent
PASSIVE = {"OMP_WAIT_POLICY": "passive", "OMP_MAX_ACTIVE_LEVELS": 2}
CPP = {"gcc": "g++", "clang": "clang++"}

both_compilers = pytest.mark.parametrize("compiler", ["gcc", "clang"])


def compiled(source, compiler, *flags, link=None, **options):
    return build(HERE / source, "-fopenmp", *flags, compiler=compiler, link=link, **options)


def trace(*command, flags=(), env=None):
    """Records a command, which must print what it prints without kymo. Returns that."""
    env = PASSIVE | (env or {})
    done = kymo("run", "-o", "trace", *flags, "--", *command, env=env)
    assert (done.stdout, done.stderr) == (run(*command, env=env).stdout, "")
    summary = info()
    assert (summary["complete"], summary["lost_events"]) == (True, 0)
    return done.stdout


def by_construct():
    """The calls of each construct, wherever it is."""
    total = Counter()
    for name, count in calls().items():
        total[name.split()[1]] += count
    return dict(total)


def place(source, comment):
    """The line that ends with this comment, as a region's name has it."""
    lines = (HERE / source).read_text().split("\n")
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(f"// {comment}")]
    return f"({source}:{number})"

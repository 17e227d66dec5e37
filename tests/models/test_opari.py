"""OpenMP through OPARI2's rewriting."""

import os
import shutil
from pathlib import Path

import pytest

from support.harness import kymo, record, regions, run

from .helpers import HERE, calls, check_shown, trace

TEAM = {"OMP_WAIT_POLICY": "passive", "OMP_NUM_THREADS": 2}
BY_LINE = {
    11: {"fork-join": 3, "parallel": 6, "loop": 6},
    14: {"fork-join": 1, "parallel": 2},
    16: {"loop": 2, "barrier": 2},
    18: {"atomic": 4},
    21: {"single": 1, "barrier": 2},
    23: {"task-create": 1, "task": 1},
    25: {"taskwait": 1},
    27: {"critical-wait": 2, "critical": 2},
    29: {"barrier": 2},
    33: {"master": 1},
}


def named(source, by_line):
    return {f"omp {kind} ({source}:{line})": count for line, own in by_line.items() for kind, count in own.items()}


EXPECTED = named("opari.c", BY_LINE) | {"omp lock": 2, "omp unlock": 2}


def cc(*words, **options):
    return kymo("cc", "--openmp=opari", *words, **options)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_every_construct_has_the_line_of_its_directive(compiler, show):
    assert cc(compiler, "-fopenmp", "-O2", "-c", "-MMD", HERE / "opari.c").stderr == ""
    assert Path("opari.d").read_text().replace("\\\n", "").split() == ["opari.o:", f"{HERE}/opari.c", f"{HERE}/opari.h"]
    cc(compiler, "-fopenmp", "opari.o", "-o", "program")
    assert sorted(path.name for path in Path().iterdir()) == ["opari.d", "opari.o", "program"]
    assert trace("--openmp=opari", "./program", env=TEAM) == "144\n"
    assert calls() == EXPECTED
    assert regions()["omp task (opari.c:23)"]["file"] == f"{HERE}/opari.c"
    assert "(opari.c:11)" in kymo("report", "trace", "--openmp").stdout
    check_shown(EXPECTED, show)


def test_fortran_records_by_itself_and_only_once_beside_the_other_probe():
    assert cc("gfortran", "-fopenmp", HERE / "opari.f90", "-o", "program").stderr == ""
    assert record("./program", env=TEAM).stdout == "55\n"
    by_line = {8: {"fork-join": 1, "parallel": 2}, 9: {"loop": 2, "barrier": 2}}
    assert calls() == named("opari.f90", by_line) | {"omp lock": 1, "omp unlock": 1}
    trace("--openmp=ompt", "./program", env=TEAM)
    assert sum(calls("omp parallel").values()) == 2 and sum(calls("omp lock").values()) == 1


def test_kept_sources_are_reused_until_the_original_changes():
    for name in ["opari.c", "opari.h"]:
        shutil.copy(HERE / name, name)

    def built(flag):
        cc(flag, "gcc", "-fopenmp", "opari.c", "-o", "program")
        return record("./program", env=TEAM).stdout

    assert built("--keep-inst-files") == "144\n"
    [kept] = Path("kymo-inst").glob("*/opari.c")
    kept.write_text(kept.read_text().replace('"%d\\n"', '"edited %d\\n"'))
    assert built("--reuse-inst-files") == "edited 144\n"
    os.utime(kept, (0, 0))
    assert built("--reuse-inst-files") == "144\n"
    assert "conflicts with" in kymo("cc", "--keep-inst-files", "--source-inst=never", "gcc", status=2).stderr


def test_a_source_that_cant_be_rewritten_is_compiled_as_it_is():
    loop = "#pragma omp parallel for simd reduction(+ : sum)\nfor (int i = 0; i < 4; i++) sum += i;"
    Path("new.c").write_text(
        f"int main(void) {{\nint sum = 0;\n{loop}\n#pragma omp task default(none)\n;\nreturn sum;\n}}"
    )
    Path("bad.c").write_text("int main(void) { return missing; }")
    assert "bad.c:1" in cc("gcc", "-fopenmp", "bad.c", status=1).stderr
    cc("gcc", "-fopenmp", "new.c")
    record("./a.out", status=6)
    assert "needs opari2" in cc("/usr/bin/gcc", "-fopenmp", "new.c", env={"PATH": "/nowhere"}, status=1).stderr
    cc("gcc", "new.c")
    assert "POMP2" not in run("nm", "a.out").stdout

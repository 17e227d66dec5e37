"""Runs the `sh` blocks of each page, in their order, among the files that they speak of."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from harness.large_job import Job
from support.harness import PREFIX, ROOT, build, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These are what runs the tests, or have tests of their own.
BUILDING = re.compile(r"^(make|pip|cargo|spack|\.ci/run)\b.*$", re.MULTILINE)
ENVIRONMENT = {
    "PATH": f"{PREFIX}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
    "CPATH": PREFIX / "include",
    "LIBRARY_PATH": PREFIX / "lib",
    "LD_LIBRARY_PATH": PREFIX / "lib",
    "DIR": PREFIX,
    "OMPI_MCA_rmaps_base_oversubscribe": 1,
}
PARAVER = "kymo convert trace --to prv -o run.prv; gzip -k run.prv"
MELT = "sed 's/^run.*/run 10/' /usr/share/lammps/examples/melt/in.melt > in.melt"
SERIES = "for n in 1 2 4 8; do cp -r trace run_$n; cp -r trace run-$n; done"
SETUP = {
    "README": MELT,
    "chop": PARAVER,
    "classify": "kymo run -m sample -o trace -- ./solver 100; echo 'Work: main' > solver.map",
    "efficiency": f"{PARAVER}; {SERIES}",
    "functions": "cp examples/poisson.f90 solver.f90",
    "histogram": f"{PARAVER}; cp {ROOT}/tests/histograms/serial.cfg .; "
    "sed 's/@least@/@histlo@/; s/@most@/@histhi@/' serial.cfg > clock_frequency.cfg; "
    "kymo run -o trace -- mpirun -np 2 ./solver",
    "inputs": "kymo convert trace --to prv -o epoch.prv.gz; kymo convert trace --to dasf -o traces.msgpack; "
    "kymo convert trace --to chrome -o profile.json.gz",
    "languages": "cp examples/sort.cpp solver.cpp; cp examples/poisson.f90 solver.f90",
    "measurements": "cp solver job.sh",
    "migrating": f"{PARAVER}; {MELT}",
    "models": "cp serial solver",
    "openmp": "cp solver.c heat.c",
    "page": f"{SERIES}; cp -r trace before; cp -r trace after",
    "profiles": "cp solver app",
    "recording": MELT,
    "sampling": "cp serial solver",
    "store": "cp serial solver; for n in 1 2 3; do kymo run -o old/$n -- ./solver 300; done; "
    "kymo store add profiles.h5 old --version 1.4",
}


def commands(page):
    return BUILDING.sub("", "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("manual")
    source = shutil.copy(Path(__file__).with_name("solver.c"), directory)
    build(source, "-fopenmp", output=directory / "serial")
    build(source, "-fopenmp", "-DWITH_MPI", compiler="mpicc.openmpi", output=directory / "solver")
    Job(ranks=8, steps=900).write(directory / "trace")
    shutil.copytree(ROOT / "examples", directory / "examples")
    return directory


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page).strip()], ids=lambda page: page.stem)
def test_the_commands_succeed(page, files):
    shutil.copytree(files, ".", dirs_exist_ok=True)
    # Into a pipe, `perf record` would write its samples.
    script = f"exec > printed\n{SETUP.get(page.stem, '')}\n{commands(page)}"
    run("bash", "-exo", "pipefail", "-c", script, env=ENVIRONMENT)
    if page.stem == "tutorial":
        assert Path("printed").read_text().count("the area is 1.51") == 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, section in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if section:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert section in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(re.findall(r"docs/\w+\.md", PAGES[0].read_text()))

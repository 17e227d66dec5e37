"""`--mpi` gives what one process gives."""

import gzip
import re
import shutil
from pathlib import Path

import h5py
import pytest

from harness.large_job import Job
from process.helpers import slurm_task
from support.harness import KYMO, ROOT, build, kymo, mpirun, record, run

SAMPLES = ROOT / "tests/samples/v1"
FAMILIES = pytest.mark.parametrize("family", ["openmpi", "mpich"])


def shared(*arguments, ranks=3, family="mpich", **options):
    return run(*mpirun(ranks, family), KYMO, *arguments, "--mpi", **options)


def assert_same_report(trace, *flags, **launch):
    alone, together = kymo("report", trace, *flags), shared("report", trace, *flags, **launch)
    assert (together.stdout, together.stderr) == (alone.stdout, alone.stderr)


def assert_same_files(trace, kind):
    def written(command):
        Path("made").mkdir()
        command("convert", trace, "--to", kind, "-o", "made/out")
        files = {path: path.is_file() and path.read_bytes() for path in Path("made").rglob("*")}
        shutil.rmtree("made")
        return files

    assert written(shared) == written(kymo)


@pytest.fixture
def varied(script):
    """Four ranks with names of their own, a pause, a counter, bad events and a kill."""
    scripts = ["loop 30000", "begin a pause resume counter c 2 complete b 5 9 end a", "id 77 end x", "begin d kill"]
    for rank, words in enumerate(scripts):
        script(words, env=slurm_task(rank, 4), status=None)
    return "trace"


@FAMILIES
@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_the_report_is_the_same_on_any_number_of_ranks(hybrid, family, ranks):
    assert_same_report(hybrid, "--json", ranks=ranks, family=family)


@pytest.mark.parametrize("flags", ["--call-paths --comm-matrix", "--csv", "--ranks 1,2", "--region step --instance 2"])
def test_so_is_each_kind_of_report(hybrid, flags):
    assert_same_report(hybrid, *flags.split())


@pytest.mark.parametrize("sample", ["inside", "inside_profile", "mpi"])
def test_samples_metrics_and_totals_reach_the_first_rank(sample):
    assert_same_report(SAMPLES / sample, "--json")


def test_samples_keep_their_rows():
    for rank in range(3):
        run(KYMO, "run", "-o", "trace", "--", build(SAMPLES.with_name("inside.c"), "-O0"), env=slurm_task(rank, 3))
    assert_same_files("trace", "parquet")


def test_nodes_are_aligned_alike():
    trace = Job(ranks=200, steps=300).write(Path("trace"))
    assert_same_report(trace, "--json")


def test_an_untidy_trace_is_read_alike(varied):
    first = min(Path(varied).glob("*.kymo"), key=lambda path: -path.stat().st_size)
    Path(f"{first}.gz").write_bytes(gzip.compress(first.read_bytes()))
    first.unlink()
    assert_same_report(varied, "--json")
    for kind in ["csv", "chrome"]:
        assert_same_files(varied, kind)


@pytest.mark.parametrize("kind", ["prv", "csv", "parquet", "chrome", "perfetto", "dasf", "tau", "merged", "cubex"])
def test_converting_gives_the_same_bytes(hybrid, kind):
    assert_same_files(hybrid, kind)


@pytest.mark.parametrize("kind", ["csv", "parquet", "prv"])
def test_arguments_keep_their_rows(kind):
    program = build(ROOT / "tests/events/programs/arguments.c")
    for rank in range(3):
        record(program, env=slurm_task(rank, 3))
    assert_same_files("trace", kind)


def test_what_is_not_shared_is_said(hybrid):
    kymo("convert", hybrid, "--to", "prv", "-o", "other.prv")
    done = shared("report", "other.prv")
    assert done.stdout == kymo("report", "other.prv").stdout and "reads this one alone" in done.stderr
    for flags in [["convert", "--to", "hdf5", "-o", "out.h5"], ["report", "--html", "out.html"]]:
        assert shared(*flags, hybrid).stderr.count("the first rank does the rest") == 1
        assert Path(flags[-1]).stat().st_size > 0


@FAMILIES
def test_a_failure_of_all_ranks_is_said_once(family):
    done = shared("report", "absent", family=family, status=1)
    assert re.findall("kymo: .*", done.stderr) == ["kymo: absent: No such file or directory (os error 2)"]


@FAMILIES
def test_a_rank_that_fails_ends_the_job_with_its_message_and_leaves_no_file(hybrid, family):
    command = [KYMO, "convert", hybrid, "--to", "csv", "-o", "out", "--mpi"]
    done = run(*mpirun(2, family), *command, ":", "-np", 1, "env", "TMPDIR=/nowhere", *command, status=1)
    assert "kymo: rank 2 of --mpi: /nowhere: can't keep a temporary file" in done.stderr
    assert not Path("out").exists()


def test_ranks_that_see_different_traces_give_no_result(varied):
    shutil.copytree(varied, "elsewhere/trace", ignore=shutil.ignore_patterns("*.ring"))
    command = [KYMO, "report", "trace", "--mpi"]
    done = run(*mpirun(1, "mpich"), *command, ":", "-np", 1, "env", "--chdir=elsewhere", *command, status=1)
    assert done.stdout == "" and "sees another trace" in done.stderr


def test_a_rank_that_lacks_a_database_does_not_shift_the_others(script):
    for rank in range(6):
        script(f"begin r{rank} end r{rank}", env=slurm_task(rank, 6))
    hidden = min(Path("trace").iterdir()).name
    shutil.copytree("trace", "elsewhere/trace", ignore=shutil.ignore_patterns(hidden))
    command = [KYMO, "convert", "trace", "--to", "hdf5", "-o", "out.h5", "--mpi"]
    run(*mpirun(1, "mpich"), *command, ":", "-np", 1, "env", "--chdir=elsewhere", *command)
    with h5py.File("out.h5") as file:
        names = [file["names"][row]["name"].decode() for row in file["region"]["name"]]
    assert names == [f"r{rank}" for rank in range(6)]


def test_a_rank_that_cant_store_what_it_is_dealt_ends_the_job():
    command = [KYMO, "report", Job(ranks=4, steps=8000).write(Path("trace")), "--mpi"]
    done = run(*mpirun(4, "mpich"), *command, ":", "-np", 1, "env", "TMPDIR=/nowhere", *command, status=1)
    assert done.stdout == "" and "rank 4 of --mpi: /nowhere: can't keep a temporary file" in done.stderr


@pytest.mark.parametrize(
    ("library", "cause"),
    [("libmpich.so.12", "does not go with this launcher"), ("libm.so.6", "is neither"), ("absent.so", "can't load")],
)
def test_the_wrong_library_is_refused(hybrid, library, cause):
    done = run(*mpirun(2), KYMO, "report", hybrid, f"--mpi={library}", status=1)
    assert done.stdout == "" and cause in done.stderr and library in done.stderr

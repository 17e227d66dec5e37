import csv
import json
import os
import re
import shutil
from pathlib import Path

import h5py
import pytest

from support.harness import KYMO, PREFIX, info, kymo, mpirun, record, report, run

from .helpers import HERE, measure, program, shares, stacks, without_perf


@pytest.fixture(params=["as_it_is", "without_perf"])
def before(request):
    return without_perf() if request.param == "without_perf" else []


def test_three_functions_get_their_shares(before):
    measure("", program("shares.c"), before=before)
    found = shares()
    assert [found[name] for name in ["sixty", "thirty", "ten"]] == pytest.approx([60, 30, 10], abs=3)
    summary = info()
    assert (summary["processes"], summary["threads"], summary["complete"], summary["warnings"]) == (1, 1, True, [])
    assert summary["sampled_events"][0]["weight"] == pytest.approx(1.2e9, rel=0.15)
    assert not before or summary["process_list"][0]["facts"]["sampling"] == "CPU timers"
    top = report()["sample_places"][0]
    assert (top["function"], Path(top["file"]).name, top["line"]) == ("sixty", "shares.c", 3)
    assert "sixty (shares.c:3)" in kymo("report", "trace").stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test is that of an ordinary user")
def test_an_ordinary_user_is_sampled():
    # Without any capability, root has only an ordinary user's rights to perf events and locked memory.
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", "prlimit", "--memlock=0"]
    measure("", program("names.cpp"), before=powerless)
    assert shares()["physics::Grid<double>::relax"] > 80


def test_stacks_are_whole_without_frame_pointers(before):
    measure("--unwind-depth 64", program("frames.c", "-fomit-frame-pointer"), before=before)
    found = stacks()
    whole = r"frames;_start;.*;main;large;realigned;.*qsort.*;compare;.*;handler;inlined(;|$)"
    assert sum(weight for stack, weight in found.items() if re.match(whole, stack)) > 0.9 * sum(found.values())


def test_the_depth_the_period_and_the_resolution_are_kept_to():
    measure("--unwind-depth 2 --sampling-period 20000 --sample-resolution file", program("names.cpp"))
    assert max(stacks(), key=stacks().get) == "names;main;physics::Grid<double>::relax"
    assert 3 <= info()["sampled_events"][0]["samples"] <= 6
    top = report()["sample_places"][0]
    assert (top["function"], Path(top["file"]).name, top["line"]) == ("", "names.cpp", 0)


@pytest.mark.parametrize("flags", ["", "-m sample"])
def test_every_thread_and_child_is_sampled(before, flags):
    measure(flags, program("workers.c"), before=before)
    found = shares()
    assert all(22 < found[name] < 45 for name in ["posix_thread", "c11_thread", "child"])
    assert info()["processes"] == 2


def functions_by_region(trace="trace"):
    return {one["region"]: one["functions"][0]["function"] for one in report(trace)["sample_regions"]}


@pytest.mark.parametrize("ending", ["clean", "killed"])
@pytest.mark.parametrize("flags", ["", "--trace none", "--trace none --flush-interval 30ms -m sample"])
def test_samples_know_their_regions_and_keep_out_of_pauses(flags, ending):
    measure(flags, program("phases.c", link="shared"), ending, status=None)
    assert functions_by_region() == {"setup": "assemble", "solve": "factor", None: "tidy"}
    found = shares()
    assert "hidden" not in found and found["factor"] == pytest.approx(50, abs=8)


def test_only_the_time_window_is_sampled():
    measure("--time-window 1h..", program("names.cpp"))
    assert report()["samples"] == []


def test_tables_and_cuts_keep_the_samples():
    measure("-m sample", program("phases.c", link="shared"))
    kymo("convert", "trace", "--to", "hdf5", "-o", "out.h5")
    with h5py.File("out.h5") as file:
        sample, stack, frames, names = (file[table][:] for table in ["sample", "stack", "frames", "names"])
    assert len(sample) == info()["sampled_events"][0]["samples"] and set(sample["task"]) == set(sample["thread"]) == {1}
    in_solve = sample[sample["region"] == list(names["name"]).index(b"solve")]
    middle = in_solve[len(in_solve) // 2]["stack"]
    assert b"factor" in frames["function"][stack[stack["stack"] == middle]["frame"]]

    kymo("chop", "trace", "--region", "solve", "-o", "cut")
    Path("phases").unlink()
    assert functions_by_region("cut") == {"solve": "factor"}
    assert info("cut")["sampled_events"][0]["samples"] == len(in_solve)


def test_a_program_without_events_converts_and_is_classified():
    measure("-m sample", program("names.cpp"))
    Path("own.map").write_text("^physics : physics\n")
    assert json.loads(kymo("classify", "trace", "--map", "own.map", "--json").stdout)["classes"][0]["percent"] > 80
    kymo("convert", "trace", "--to", "csv", "-o", "tables")
    samples = info()["sampled_events"][0]["samples"]
    assert len(list(csv.DictReader(Path("tables/sample.csv").read_text().splitlines()))) == samples
    assert len(kymo("dump", "trace").stdout.splitlines()) == samples
    assert "no MPI or kymo call was seen" in kymo("pop", "trace", status=1).stderr


def test_a_busy_shell_is_sampled_but_is_no_process_of_the_trace():
    script = f"{program('names.cpp')}; {program('phases.c', link='shared')}"
    measure("", "sh", "-c", script)
    assert (info()["processes"], info()["threads"]) == (1, 1)
    assert {"physics::Grid<double>::relax", "factor"} <= shares().keys()


@pytest.mark.parametrize("flags", ["--flush-interval 2ms", "-m sample --sampling-period 200"])
def test_the_program_keeps_its_signals_and_its_sleep(before, flags):
    measure(flags, program("undisturbed.c"), before=before)
    assert shares("total")["work"] > 50


def test_threads_can_be_cancelled(before):
    measure("-m sample --sampling-period 100 --flush-interval 1ms", program("cancelled.c"), before=before)
    assert info()["complete"]


@pytest.mark.parametrize("flags", ["", "-m sample"])
def test_a_worker_with_blocked_signals_is_sampled_up_to_a_crash(before, flags):
    measure(flags, program("blocks_signals.c"), before=before, status=-9)
    assert shares()["worker"] > 80 and info()["sampled_events"][0]["weight"] > 1e8


def test_time_in_the_kernel_is_sampled_or_told():
    measure("", "dd", "if=/dev/urandom", "of=/dev/null", "bs=200", "count=500000")
    found = report()
    is_by_timer = info()["process_list"][0]["facts"]["sampling"] == "CPU timers"
    assert is_by_timer or (found["unsampled_kernel_ns"] > 0 and "were not sampled" in kymo("report", "trace").stdout)


def test_time_that_samples_miss_is_told():
    measure("--sampling-period 20000", program("short_threads.c"))
    assert "threads that use less than one period" in " ".join(info()["warnings"])


@pytest.mark.parametrize("flags", ["", "-m sample"])
def test_libraries_at_one_address_keep_their_own_names(flags):
    plugins = [
        program("plugin.c", "-shared", "-fPIC", f"-DNAME={name}", output=f"{name}.so") for name in ["one", "two"]
    ]
    measure(flags, program("loads.c"), *plugins)
    assert [shares()[name] for name in ["one", "two"]] == pytest.approx([50, 50], abs=12)


@pytest.mark.parametrize(
    "compiler, source, name",
    [
        (["g++", "-O2", "-no-pie"], "names.cpp", "physics::Grid<double>::relax"),
        (["gfortran", "-O1", "-g"], "names.f90", "physics::relax"),
        (["rustc", "-O"], "names.rs", "names::physics::relax"),
    ],
)
def test_names_are_those_of_the_source(compiler, source, name):
    run(*compiler, HERE / source, "-o", "names")
    measure("", "./names")
    assert report()["samples"][0]["name"] == name


def test_stored_names_outlive_the_program_and_a_rebuilt_one_is_noticed():
    built = program("names.cpp")
    measure("", built)
    preload = f"{PREFIX}/lib/kymo/libkymo-sampling.so"
    record(built, trace="unnamed", env={"LD_PRELOAD": preload, "KYMO_SAMPLE": "yes"})
    Path("kept").mkdir()
    shutil.copy(built, "kept")
    program("shares.c", output="names")
    assert shares()["physics::Grid<double>::relax"] > 80 and info()["warnings"] == []
    assert shares(trace="unnamed")["[unknown]"] > 80 and "has been rebuilt" in info("unnamed")["warnings"][0]
    assert report("unnamed", env={"KYMO_DEBUG_PATH": "kept"})["samples"][0]["name"].endswith("relax")


def test_symbols_may_be_in_a_separate_file():
    built = program("names.cpp")
    run("objcopy", "--only-keep-debug", built, "names.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=names.debug", built)
    measure("", built)
    top = report()["sample_places"][0]
    assert top["function"].endswith("relax") and top["line"] == 5


def test_lammps_has_the_top_function_that_perf_finds():
    lammps = ["lmp", "-log", "none", "-in", "/usr/share/lammps/examples/melt/in.melt"]
    if run("perf", "record", "-e", "cpu-clock:u", "-o", "perf.data", *lammps, status=None).returncode != 0:
        pytest.skip("perf can't sample here")
    table = run("perf", "report", "--stdio", "-q", "--sort", "symbol", "-i", "perf.data").stdout
    # On a busy machine, two ranks would mostly wait for each other.
    run(*mpirun(1), KYMO, "run", "-o", "trace", "--", *lammps)
    assert report()["samples"][0]["name"] == table.split()[2] == "LAMMPS_NS::PairLJCut::compute"
    assert info()["threads"] == 1

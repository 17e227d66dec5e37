"""Where a region's function and line come from, and what is shown without them."""

import json
import re
import shutil
from pathlib import Path

import pytest

from openmp.programs import PASSIVE, both_compilers, compiled, place, trace
from support.harness import PREFIX, calls, info, kymo, record, run

NAMED = f"omp parallel outer {place('nested.c', 'outer')}"
UNNAMED = r"omp parallel \(nested\+0x[0-9a-f]+\)"


def record_without_symbols(program):
    """Without `kymo run`, nobody stores them."""
    libraries = f"{PREFIX}/lib/libkymo.so.0:{PREFIX}/lib/kymo/libkymo-openmp.so"
    record(program, env=PASSIVE | {"LD_PRELOAD": libraries, "KYMO_OPENMP": "ompt"})


def count_matching(pattern):
    return sum(re.fullmatch(pattern, name) is not None for name in calls())


@pytest.mark.parametrize("flags", [["-no-pie"], ["-O0", "-gz"], ["-gdwarf-4", "-Wl,--build-id=none"]])
def test_stored_names_outlive_the_program(flags):
    program = compiled("nested.c", "gcc", *flags)
    trace(program)
    program.unlink()
    assert NAMED in calls()
    assert kymo("report", "trace").stderr == ""


def test_every_export_has_the_name():
    trace(compiled("nested.c", "gcc"))
    kymo("convert", "trace", "--to", "chrome", "-o", "out.json")
    kymo("convert", "trace", "--to", "csv", "-o", "out")
    kymo("convert", "trace", "--to", "prv", "-o", "out.prv")
    assert NAMED in {event["name"] for event in json.loads(Path("out.json").read_text())["traceEvents"]}
    assert NAMED in Path("out/names.csv").read_text()
    assert NAMED in Path("out.pcf").read_text()


def test_the_reader_finds_names_but_trusts_only_the_build_that_ran():
    program = compiled("nested.c", "gcc")
    record_without_symbols(program)
    assert NAMED in calls()

    Path("kept").mkdir()
    shutil.move(program, "kept")
    assert "it is not on this machine" in kymo("report", "trace").stderr
    compiled("nested.c", "gcc", "-O1")
    assert "it has been rebuilt since the run" in kymo("report", "trace").stderr
    assert count_matching(UNNAMED) == 3
    assert info()["complete"]

    assert NAMED in kymo("report", "trace", env={"KYMO_DEBUG_PATH": "/nowhere:kept"}).stdout


@pytest.mark.parametrize("link", ["debuglink", "build id"])
def test_separate_debugging_information(link):
    program = compiled("nested.c", "gcc")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    symbols = Path("nested.dbg" if link == "debuglink" else f"debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    symbols.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, symbols)
    run("objcopy", "--strip-all", *([f"--add-gnu-debuglink={symbols}"] if link == "debuglink" else []), program)
    trace(program)
    assert NAMED in kymo("report", "trace", env={"KYMO_DEBUG_PATH": "debug"}).stdout


@both_compilers
def test_without_debugging_information_there_is_function_and_address(compiler):
    trace(compiled("nested.c", compiler, "-g0"))
    assert count_matching(r"omp parallel main \(nested\+0x[0-9a-f]+\)") >= 1


def test_a_stripped_program_has_only_addresses():
    trace(compiled("nested.c", "gcc", "-s"))
    assert count_matching(UNNAMED) == 3

from pathlib import Path

import pytest

from support.harness import calls, info, kymo, record, regions, report, run

from .helpers import HERE, measure, program

HOOKS = "-finstrument-functions"
ALL_CALLS = {"main": 1, "loop": 2, "tiny": 200, "slow": 30, "fibonacci": 177}


def paths():
    return {" ".join(path["path"]): path["calls"] for path in report()["call_paths"]}


def is_paired():
    return (info()["ends_without_begin"], info()["begins_without_end"], info()["lost_events"]) == (0, 0, 0)


@pytest.mark.parametrize("flags", ["", "--trace none"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_every_call_is_counted(compiler, flags):
    measure(f"-m instrument {flags}", program("calls.c", HOOKS, compiler=compiler))
    assert calls() == ALL_CALLS and is_paired()
    tiny = regions()["tiny"]
    assert (Path(tiny["file"]).name, tiny["line"], report()["sites"]) == ("calls.c", 9, [])


def test_cc_adds_what_the_measurement_needs():
    kymo("cc", "-m", "instrument", "gfortran", "-c", HERE / "names.f90")
    kymo("cc", "--compiler-inst", "gfortran", "names.o", "-o", "names")
    record("./names")
    assert calls()["physics::relax"] == 2

    kymo("cc", "gcc", HERE / "phases.c", "-o", "phases")
    assert "__cyg_profile" not in run("nm", "phases").stdout and "libkymo.so" in run("ldd", "phases").stdout
    Path("words").write_text(f"-c {HERE}/calls.c -o calls.o")
    kymo("cc", "-m", "instrument", "gcc", "@words")
    assert "__cyg_profile" in run("nm", "calls.o").stdout
    kymo("cc", "-m", "instrument", "gcc", HERE / "burn.h", "-o", "burn.h.gch")
    assert kymo("cc", "gcc", "--version").stdout == run("gcc", "--version").stdout
    assert "can't run no-such-cc" in kymo("cc", "no-such-cc", status=127).stderr


def test_the_hooks_record_nothing_unless_they_are_asked_for():
    kymo("cc", "-m", "instrument", "gcc", HERE / "calls.c", "-o", "calls")
    measure("", "./calls")
    assert calls() == {}


def test_short_frequent_functions_are_throttled_in_all_threads():
    measure("-m instrument --throttle-num-calls 20 --throttle-per-call 10", program("calls.c", HOOKS), 100_000)
    found = calls()
    assert 21 <= found.pop("tiny") < 10_000 and found == {"main": 1, "loop": 2, "slow": 30, "fibonacci": 177}
    assert is_paired() and regions()["tiny"]["throttled"] and "throttled" not in regions()["slow"]
    assert "tiny [THROTTLED]" in kymo("report", "trace").stdout
    kymo("convert", "trace", "--to", "tau", "-o", "tau")
    assert '"tiny [THROTTLED]"' in Path("tau/profile.0.0.0").read_text()


@pytest.mark.parametrize("flags, count", [("", 100_001), ("--throttle no", 300_000)])
def test_the_default_limits_are_those_of_tau(flags, count):
    measure(f"-m instrument {flags}", program("calls.c", HOOKS), 150_000)
    assert calls()["tiny"] == count


@pytest.mark.parametrize("flags", [[], ["-D_FORTIFY_SOURCE=2"]])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_jumps_and_exceptions_leave_the_nesting_right(compiler, flags):
    measure("-m instrument", program("jumps.cpp", HOOKS, *flags, compiler=compiler))
    inside = {"main between": 6, "main between jumper": 3, "main between thrower": 3, "main after": 6}
    assert paths() == {"main": 1} | inside and is_paired()


def test_signal_handlers_and_children_are_counted_exactly():
    handled, steps = map(int, measure("-m instrument --throttle no", program("interrupted.c", HOOKS)).stdout.split())
    assert calls() == {"main": 1, "handler": handled, "step": steps, "in_child": 1} and is_paired()


def test_a_handler_may_jump_out_of_a_hook_and_the_program_may_exit_in_a_function():
    measure("-m instrument --metrics TIME,task-clock", program("times_out.c", HOOKS))
    found = regions()
    assert (found["handler"]["calls"], found["after"]["calls"], found["leave"]["calls"]) == (50, 100_001, 1)
    assert found["after"]["metrics"]["task-clock"]["exclusive"] > 0
    assert {one["name"] for one in info()["unpaired"]} <= {"tiny"}


def test_functions_that_are_easily_confused_get_names_of_their_own():
    flags = [HOOKS, "-finstrument-functions-exclude-file-list=burn.h"]
    library = program("plugin.c", "-shared", "-fPIC", *flags, "-DNAME=tiny", output="libplugin.so")
    measure("-m instrument", program("namesakes.cpp", *flags, "-fno-pie", "-no-pie", "-O0", library))
    lambdas = {f"{name}()::{{lambda()#1}}::operator() const" for name in ["first", "second"]}
    assert (
        calls().keys()
        == {"main", "first", "second", "cloned", "run", "tiny (plugin.c)", "tiny (namesakes.cpp)"} | lambdas
    )


def test_functions_at_one_address_keep_their_own_names():
    flags = ["-shared", "-fPIC", HOOKS, "-finstrument-functions-exclude-file-list=burn.h"]
    one, two = (program("plugin.c", *flags, f"-DNAME={name}", output=f"{name}.so") for name in ["one", "two"])
    measure("-m instrument", program("loads.c"), one, two, one)
    assert calls() == {"run": 3, "one": 2, "two": 1}


SELECTION = '# ours\nBEGIN_EXCLUDE_LIST\nvoid tiny(void) C\n"#bon#"\nEND_EXCLUDE_LIST\n'


@pytest.mark.parametrize(
    "text, kept",
    [
        (SELECTION, {"main", "loop", "slow"}),
        ("\ufeff" + SELECTION.replace("\n", "  \r\n\r\n  "), {"main", "loop", "slow"}),
        ("begin_include_list\rs?ow\rmain\rend_include_list", {"main", "slow"}),
        ("BEGIN_FILE_INCLUDE_LIST\ncall*.c\nEND_FILE_INCLUDE_LIST", ALL_CALLS.keys()),
        ("BEGIN_FILE_EXCLUDE_LIST\n*/inside/*\nEND_FILE_EXCLUDE_LIST", set()),
    ],
)
def test_a_select_file_chooses_functions_and_files(text, kept):
    Path("select.tau").write_bytes(text.encode())
    measure("-m instrument --select-file select.tau", program("calls.c", HOOKS))
    assert calls() == {name: ALL_CALLS[name] for name in kept}


def test_exclude_and_cc_know_functions_and_files_too():
    measure("-m instrument --exclude fib*,tiny", program("calls.c", HOOKS))
    assert calls().keys() == {"main", "loop", "slow"}
    Path("select.tau").write_text("BEGIN_FILE_EXCLUDE_LIST\ncalls.c\nEND_FILE_EXCLUDE_LIST")
    kymo("cc", "-m", "instrument", "--select-file", "select.tau", "gcc", "-c", HERE / "calls.c")
    assert "__cyg_profile" not in run("nm", "calls.o").stdout


@pytest.mark.parametrize(
    "text, cause",
    [
        ("\nsolve\n", 'line 2: "solve" is outside any list'),
        ("BEGIN_EXCLUDE_LIST\nsolve\n", "line 1: its END_EXCLUDE_LIST is missing"),
        ("BEGIN_EXCLUDE_LIST\nEND_INCLUDE_LIST\n", 'line 2: "END_INCLUDE_LIST" comes before END_EXCLUDE_LIST'),
    ],
)
def test_a_wrong_select_file_is_named_with_its_line(text, cause):
    Path("select.tau").write_text(text)
    assert f"select.tau: {cause}" in measure("-m instrument --select-file select.tau", "true", status=2).stderr

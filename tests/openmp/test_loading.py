"""Runtimes that come late, in local scope, several at once, or not at all."""

import shutil
import sys
from pathlib import Path

import pytest

from openmp.programs import HERE, both_compilers, by_construct, compiled, trace
from support.harness import build, calls, info, kymo, run

TWO_THREADS = {"OMP_NUM_THREADS": 2}
# Each argument is a library and its function. A third word may ask for the global scope, no call, or unloading.
HOST = """
import ctypes, _ctypes, sys
for path, function, *wishes in (argument.split(",") for argument in sys.argv[1:]):
    library = ctypes.CDLL(path, ctypes.RTLD_GLOBAL if "global" in wishes else ctypes.RTLD_LOCAL)
    if "uncalled" not in wishes:
        print(getattr(library, function)())
    if "unload" in wishes:
        _ctypes.dlclose(library._handle)
"""


def plugin(compiler, function, *flags):
    flags = ["-shared", "-fPIC", f"-DFUNCTION={function}", *flags]
    return f"{compiled('plugin.c', compiler, *flags, output=f'{function}.so')},{function}"


def load(*plugins, **options):
    return trace(sys.executable, "-S", "-c", HOST, *plugins, **options)


def remarks():
    return kymo("info", "trace").stdout + kymo("report", "trace").stderr


def teams():
    """The threads that worked in each function's region."""
    return {name.split()[2]: count for name, count in calls().items() if name.startswith("omp parallel ")}


@both_compilers
def test_a_runtime_in_local_scope(compiler):
    assert load(plugin(compiler, "team")) == "3\n"
    assert by_construct() == {"fork-join": 2, "parallel": 6, "lock": 6, "unlock": 6, "barrier": 6}


def plugin_with_own_libgomp(function):
    """As in Python's packages, the copy differs in its name alone."""
    original = Path(run("gcc", "-print-file-name=libgomp.so.1").stdout.strip())
    Path("libpmog.so.1").write_bytes(original.read_bytes().replace(b"libgomp.so.1\0", b"libpmog.so.1\0"))
    return plugin("gcc", function, "-DNOT_AT_START", "-Wl,--as-needed,-rpath,$ORIGIN", "libpmog.so.1")


@pytest.mark.parametrize("scope", ["local", "global"])
def test_each_library_gets_the_copy_of_libgomp_that_it_is_bound_to(scope):
    assert load(f"{plugin('gcc', 'usual')},{scope}", plugin_with_own_libgomp("own")) == "3\n3\n"
    assert teams() == {"usual": 6, "own": 3}


def test_a_library_keeps_its_copy_when_an_older_one_becomes_global():
    usual, own = plugin("gcc", "usual"), plugin_with_own_libgomp("own")
    assert load(usual, f"{own},uncalled", f"{usual},global", own) == "3\n" * 3
    assert teams() == {"usual": 9, "own": 3}


@pytest.mark.parametrize("scope", ["local", "global"])
def test_both_runtimes_in_one_process(scope):
    load(f"{plugin('gcc', 'gnu')},{scope}", plugin("clang", "llvm"))
    assert teams() == {"gnu": 6, "llvm": 6}


def test_a_library_of_llvms_keeps_its_runtime_in_a_program_that_started_with_libgomp():
    libgomp = run("gcc", "-print-file-name=libgomp.so.1").stdout.strip()
    assert load(plugin("gcc", "gnu"), plugin("clang", "llvm"), env={"LD_PRELOAD": libgomp}) == "3\n3\n"
    assert teams() == {"gnu": 6, "llvm": 6}


def test_a_library_at_the_address_of_an_unloaded_one_has_its_own_names():
    # Without kymo, libgomp must not be unloaded under its idle threads.
    keeper = plugin("gcc", "keeper")
    load(keeper, f"{plugin('gcc', 'first')},unload", f"{plugin('gcc', 'other')},unload")
    assert teams() == {"keeper": 6, "first": 6, "other": 6}


def test_a_process_without_openmp_records_nothing():
    assert trace("sh", "-c", f"{shutil.which('echo')} hello") == "hello\n"
    assert info()["events"] == 0


@pytest.mark.parametrize("variable", ["OMP_TOOL_LIBRARIES", "LD_PRELOAD"])
def test_another_tool_keeps_the_runtime(variable):
    tool = build(HERE / "other_tool.c", "-shared", "-fPIC", compiler="clang", link=None, output="tool.so")
    assert trace(compiled("constructs.c", "clang"), env={variable: tool}).startswith("the other tool runs\n")
    assert set(by_construct()) == {"lock", "unlock"}
    assert "its runtime has another tool" in remarks()


def test_a_runtime_that_starts_inside_its_only_region_is_named():
    assert trace(compiled("one_region.c", "clang"), env=TWO_THREADS) == "1\n"
    assert "LLVM OMP" in kymo("info", "trace").stdout


def test_disabled_tools_get_a_remark():
    trace(compiled("one_region.c", "clang"), env=TWO_THREADS | {"OMP_TOOL": "Disabled"})
    assert "since OMP_TOOL is disabled" in remarks()


def test_threadsanitizer_keeps_the_tool_that_it_needs():
    archer = Path(run("gcc", "-print-file-name=libomp.so.5").stdout.strip()).resolve().parent
    program = compiled("one_region.c", "gcc", "-fsanitize=thread", "-l:libomp.so.5")
    env = TWO_THREADS | {"LD_LIBRARY_PATH": archer, "TSAN_OPTIONS": "ignore_noninstrumented_modules=1"}
    # GCC's sanitizer can't cope with the widest randomisation of addresses.
    assert trace("setarch", "-R", program, env=env) == "1\n"
    assert "ThreadSanitizer needs" in remarks()

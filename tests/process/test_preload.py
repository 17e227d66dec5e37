"""Programs that know nothing of kymo, and programs that replace what it calls."""

import re
import sys
from pathlib import Path

import pytest

from process.helpers import RINGFUL, build, files, numbered, only_line, run_traced, summary, up_to
from support.harness import PREFIX, info, record, run

SCRIPT = "for i in $(seq 200); do /bin/echo $i; done | sort -rn | head -3; (echo sub; exit 4); echo $? >&2; exit 5"
PYTHON = """
import multiprocessing, subprocess, sys
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(abs, [-1, -2]), subprocess.run(["false"]).returncode)
sys.exit(5)
"""
GIT = "git init -qb main . && git add main.c && git -c user.name=a -c user.email=a@b commit -qm a && git ls-tree HEAD"
TOOLS = {
    "bash": ["bash", "-c", SCRIPT],
    "dash": ["dash", "-c", SCRIPT],
    "python3": [sys.executable, "-c", PYTHON],
    "git": ["sh", "-c", GIT],
    "make": ["make", "-k", "--no-print-directory"],
    "gcc": ["gcc", "-Wall", "main.c"],
    "unshare": ["unshare", "-U", "true"],
}
PRELOADED = ["libkymo.so.0", "kymo/libkymo-mpi.so", "kymo/libkymo-process.so"]


@pytest.mark.parametrize("tool", TOOLS)
def test_everyday_tools_behave_the_same(tool, monkeypatch, tmp_path):
    outcomes = []
    for start in (run, run_traced):
        directory = tmp_path / start.__name__
        directory.mkdir()
        monkeypatch.chdir(directory)
        Path("main.c").write_text("int main(void) { int unused; }\n")
        Path("Makefile").write_text("all: good bad\ngood:\n\techo $(shell echo made)\nbad:\n\texit 3\n")
        done = start(*TOOLS[tool], status=None, env={"GIT_CONFIG_GLOBAL": "/dev/null", "MAKEFLAGS": ""})
        outcomes.append((done.returncode, done.stdout, done.stderr))
    assert outcomes[0] == outcomes[1]
    assert outcomes[0][0] == {"bash": 5, "dash": 5, "python3": 5, "make": 2}.get(tool, 0)
    complete, _sampled_processes, events, lost = summary()
    assert (complete, events, lost) == (True, 0, 0)
    assert set(files()) == {".kymo"}


def test_a_process_without_events_creates_nothing():
    preload = ":".join(f"{PREFIX}/lib/{library}" for library in PRELOADED)
    record("bash", "-c", SCRIPT, env={"LD_PRELOAD": preload}, status=5)
    assert not Path("trace").exists()


def test_a_static_copy_of_the_recorder_defers_to_the_preloaded_one():
    plugin = build("plugin", "-shared", "-fPIC")
    run_traced(build("records_beside_plugin", link="static"), plugin)
    assert numbered() == {"step": up_to(30)}
    assert (files(), info()["threads"]) == ([".kymo"], 1)


def test_a_fully_static_program_records_by_itself():
    assert run_traced(build("counts", "-static", link="static"), RINGFUL, status=7).stderr == ""
    assert summary() == (True, 1, RINGFUL, 0)


@pytest.mark.parametrize("program", ["own_getenv", "clears_environment"])
def test_settings_are_read_although_getenv_finds_nothing(program):
    record(build(program))
    assert summary() == (True, 1, 10, 0)


@pytest.mark.parametrize("link", ["shared", "static"])
@pytest.mark.parametrize("start", [record, run_traced])
def test_a_program_may_record_in_functions_that_the_recorder_calls(start, link):
    start(build("instruments_libc", "-fno-builtin", link=link))
    assert numbered() == {"step": up_to(RINGFUL)}
    assert info()["complete"]


def test_a_privileged_program_does_not_write_where_its_environment_says():
    done = record(build("seems_privileged", link="static"))
    assert "setuid or setgid" in only_line(done)
    assert not Path("trace").exists()


def test_a_program_with_address_sanitizer_runs():
    assert run_traced(build("counts", "-fsanitize=address"), RINGFUL, status=7).stderr == ""
    assert summary() == (True, 1, RINGFUL, 0)


def dynamic_section(path):
    return run("readelf", "--dynamic", "--wide", path).stdout


def test_the_recorder_has_a_soname_stays_loaded_and_may_be_loaded_late():
    section = dynamic_section(PREFIX / "lib/libkymo.so")
    assert "soname: [libkymo.so.0]" in section
    assert "NODELETE" in section
    assert "STATIC_TLS" not in section


@pytest.mark.parametrize("path", ["bin/kymo", *(f"lib/{library}" for library in PRELOADED)])
def test_recording_needs_only_the_systems_c_libraries(path):
    needed = set(re.findall(r"NEEDED.*\[(.*?)\.so", dynamic_section(PREFIX / path)))
    system = {"libc", "libm", "libdl", "libpthread", "librt", "libgcc_s", "ld-linux-x86-64", "ld-linux-aarch64"}
    assert "libc" in needed
    assert needed <= system | ({"libkymo"} if "libkymo-" in path else set())


def test_the_recorder_exports_only_its_own_symbols():
    exported = run("nm", "--dynamic", "--defined-only", "-j", PREFIX / "lib/libkymo.so").stdout.split()
    assert "kymo_begin" in exported
    assert [symbol for symbol in exported if not symbol.startswith("kymo_")] == []

"""The one executable carries its libraries: it installs them, or unpacks them where they can be preloaded."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from process.helpers import PROGRAMS, build, finish, mounted, only_line, started, summary
from support.harness import KYMO, PREFIX, kymo, record, run


@pytest.fixture
def alone():
    """kymo as `cargo install` leaves it."""
    Path("cargo/bin").mkdir(parents=True)
    return Path(shutil.copy(KYMO, "cargo/bin")).resolve()


def recorder_of(*command, **variables):
    """The libkymo.so.0 that `kymo run` has loaded into a program."""
    done = run(*command, "run", "-o", "trace", "grep", "-o", "/.*/libkymo.so.0", "/proc/self/maps", env=variables)
    assert done.stderr == ""
    return Path(done.stdout.splitlines()[0])


def test_the_installed_tree_works_wherever_it_is_moved():
    assert kymo("install", "--prefix", "new/prefix").stdout == ""
    prefix = Path("new/prefix").rename("moved").resolve()
    plugins = [f"lib/kymo/libkymo-{name}.so" for name in ("hdf5", "mpi", "process")]
    sources = [f"include/kymo.{ending}" for ending in ("h", "hpp", "F90")]
    for path in ["bin/kymo", "lib/libkymo.so.0", "lib/libkymo.so", "lib/libkymo.a", *sources, *plugins]:
        assert (prefix / path).read_bytes() == (PREFIX / path).read_bytes()
        assert (prefix / path).stat().st_mode & 0o444 == 0o444
    assert os.readlink(prefix / "lib/libkymo.so") == "libkymo.so.0"
    assert recorder_of(prefix / "bin/kymo") == prefix / "lib/libkymo.so.0"
    assert not Path(".cache").exists()


def test_the_module_file_makes_a_moved_tree_ready_for_use():
    kymo("install", "--prefix", "first")
    Path("first").rename("moved")
    commands = 'eval "$(modulecmd sh load "$PWD/moved/share/modulefiles/kymo")" && cc "$0" -lkymo && kymo run -o trace'
    run("sh", "-c", f"{commands} ./a.out 10", PROGRAMS / "counts.c", status=7)
    assert summary() == (True, 1, 10, 0)


@pytest.mark.parametrize(("words", "offer"), [("co", "convert"), ("store a", "add"), ("run --sampl", "--sample")])
def test_bash_completes_commands_and_flags(words, offer):
    ask = 'COMP_WORDS=(kymo "$@"); COMP_CWORD=$#; _kymo kymo "${@: -1}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"'
    script = PREFIX / "share/bash-completion/completions/kymo"
    assert offer in run("bash", "-c", f'. "$0"; {ask}', script, *words.split()).stdout.split()


def test_every_command_has_a_man_page():
    listing = kymo("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    commands = {line.split()[0] for line in listing.splitlines()} - {"help"}
    pages = PREFIX / "share/man/man1"
    assert {f"kymo-{command}.1" for command in commands} < {page.name for page in pages.iterdir()}
    text = run("mandoc", "-T", "ascii", "-W", "error", pages / "kymo-store-add.1").stdout
    assert "--replace" in re.sub(".\x08", "", text)


def test_installing_again_does_not_harm_a_running_program():
    kymo("install", "--prefix", "prefix")
    before = sorted(Path("prefix").rglob("*"))
    with started("prefix/bin/kymo", "run", "--", build("waits"), 10) as program:
        run("prefix/bin/kymo", "install", "--prefix", "prefix")
        assert finish(program).returncode == 7
    assert summary() == (True, 1, 24, 0)
    assert sorted(Path("prefix").rglob("*")) == before


def test_a_prefix_that_cant_be_written_is_named():
    assert "/dev/null/prefix" in only_line(kymo("install", "--prefix", "/dev/null/prefix", status=1))


def test_the_libraries_of_another_build_are_not_used():
    kymo("install", "--prefix", "prefix")
    Path("prefix/lib/kymo/digest").write_text("0" * 16)
    assert recorder_of("prefix/bin/kymo").is_relative_to(Path(".cache/kymo").resolve())


def test_many_ranks_may_unpack_at_once(alone):
    with ThreadPoolExecutor(32) as pool:
        [recorder] = set(pool.map(lambda _: recorder_of(alone), range(32)))
    assert recorder.read_bytes() == (PREFIX / "lib/libkymo.so.0").read_bytes()
    unpacked = {path.name for path in Path(".cache").rglob("*") if path.is_file()}
    assert unpacked == {
        "libkymo.so.0",
        *(f"libkymo-{probe}.so" for probe in ["mpi", "nvtx", "openmp", "sampling", "process"]),
    }


def test_a_damaged_cache_is_mended(alone):
    recorder = recorder_of(alone)
    recorder.write_bytes(b"")
    (recorder.parent / "kymo/libkymo-mpi.so").unlink()
    assert recorder_of(alone) == recorder


@pytest.mark.parametrize("name", ["with space", "with:colon", "with$LIB"])
def test_paths_that_ld_preload_cant_name_are_avoided(name, tmp_path):
    kymo("install", "--prefix", name)
    recorder = recorder_of(f"{name}/bin/kymo", XDG_CACHE_HOME=tmp_path / name, TMPDIR=tmp_path / "temporary")
    assert recorder.is_relative_to(tmp_path / "temporary")


@pytest.mark.parametrize("option", ["ro", "noexec"])
def test_a_home_that_cant_hold_libraries_is_avoided(option, alone, tmp_path):
    Path("home").mkdir()
    with mounted(f"-t tmpfs -o {option} none home") as within:
        variables = {"XDG_CACHE_HOME": "", "HOME": tmp_path / "home", "TMPDIR": tmp_path / "temporary"}
        assert recorder_of(*within, alone, **variables).is_relative_to(tmp_path / "temporary")


def test_with_no_safe_place_for_libraries_the_program_still_runs(alone):
    # Others could put their own libraries into this directory.
    prepared = 'mount -t tmpfs none /tmp && mkdir -m 777 /tmp/kymo-libraries-0 && exec cargo/bin/kymo run echo "$0"'
    done = run("unshare", "-Urm", "sh", "-c", prepared, "result", env={"XDG_CACHE_HOME": "/dev/null", "TMPDIR": "/tmp"})
    assert done.stdout == "result\n"
    assert "it is not this user's alone; the program goes on unrecorded" in only_line(done)


def test_the_hdf5_plugin_is_unpacked_when_it_is_needed(alone):
    record(build("counts"), 10, status=7)
    run(alone, "convert", "trace", "--to", "hdf5", "-o", "trace.h5")
    assert Path("trace.h5").read_bytes().startswith(b"\x89HDF")


@pytest.mark.parametrize("order", [1, -1])
def test_the_archive_links_beside_another_rust_archive(order):
    Path("other.rs").write_text(
        '#[no_mangle] extern "C" fn other() -> bool { std::panic::catch_unwind(|| ()).is_ok() }'
    )
    run("rustc", "--crate-type=staticlib", "other.rs")
    archives = [PREFIX / "lib/libkymo.a", "libother.a"][::order]
    run("cc", f"-I{PREFIX}/include", PROGRAMS / "counts.c", "-Wl,--undefined=other", *archives)
    record("./a.out", 10, status=7)
    assert summary() == (True, 1, 10, 0)

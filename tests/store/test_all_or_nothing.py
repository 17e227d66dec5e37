"""An addition lands whole or leaves the store as it was."""

import os
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import pytest

from process.helpers import failing, mounted
from store.profiles import add, listed, prof, written
from support.harness import KYMO, kymo, run

ADD = [KYMO, "store", "add", "--version", "1.0", "--platform", "here"]


@pytest.fixture
def before():
    add(prof("first.prof", a=1.0))
    prof("large.prof", **{f"f{number}": 1.0 for number in range(5000)})
    return Path("store.h5").read_bytes()


def hidden():
    return [path.name for path in Path().glob(".store*")]


@pytest.mark.parametrize(("call", "when"), [("pwrite64", 1), ("pwrite64", 4), ("fsync", 1), ("rename", 2)])
def test_a_kill_changes_nothing_and_holds_up_nobody(before, call, when):
    run(*failing(call, "signal=KILL", when), *ADD, "store.h5", "large.prof", status=-signal.SIGKILL)
    assert Path("store.h5").read_bytes() == before and hidden()
    add("large.prof", timeout=60)
    assert listed() == {("1.0", "here"): ["first", "large"]} and not hidden()


@pytest.mark.parametrize("size", ["20k", "512k"])
def test_a_full_disk_changes_nothing(before, size):
    Path("disk").mkdir()
    with mounted(f"-t tmpfs -o size={size} none disk") as inside:
        run(*inside, "cp", "store.h5", "disk")
        (line,) = run(*inside, *ADD, "disk/store.h5", "large.prof", status=1).stderr.splitlines()
        assert line.startswith("kymo: disk/store.h5: ") and "No space left on device" in line
        run(*inside, "cmp", "store.h5", "disk/store.h5")
        assert run(*inside, "ls", "-A", "disk").stdout == "store.h5\n"


def test_jobs_that_add_at_once_all_land():
    names = [f"job{number}" for number in range(8)]
    with ThreadPoolExecutor(len(names)) as jobs:
        list(jobs.map(add, [prof(f"{name}.prof", a=1.0) for name in names]))
    assert listed() == {("1.0", "here"): names} and not hidden()


def test_one_bad_input_keeps_all_out(before):
    assert "bad.prof" in add("large.prof", written("bad.prof", b"{"), status=1).stderr
    assert Path("store.h5").read_bytes() == before


def test_a_link_stays_a_link_and_permissions_stay(before):
    os.symlink("store.h5", "link.h5")
    os.chmod("store.h5", 0o660)
    add("large.prof", store="link.h5")
    assert Path("link.h5").is_symlink() and stat.S_IMODE(os.stat("store.h5").st_mode) == 0o660
    assert listed() == {("1.0", "here"): ["first", "large"]}


def other_hdf5(name):
    with h5py.File("other", "w") as file:
        file[name] = [1, 2, 3]


@pytest.mark.parametrize(
    "make",
    [
        lambda store: written("other", "notes\n"),
        lambda store: written("other", store[: len(store) // 2]),
        lambda store: other_hdf5("state"),
        lambda store: other_hdf5("a/b/c"),
    ],
    ids=["text", "cut", "tables", "groups"],
)
def test_what_is_no_store_is_refused_and_left_untouched(before, make):
    make(before)
    content = Path("other").read_bytes()
    for said in (add("large.prof", store="other", status=1), kymo("store", "list", "other", status=1)):
        (line,) = said.stderr.splitlines()
        assert line.startswith("kymo: other: ")
    assert Path("other").read_bytes() == content and not list(Path().glob(".other*"))

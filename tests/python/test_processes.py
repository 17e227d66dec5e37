"""One recorder for Python and native code, and worker processes."""

import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from python.scripts import execute, outline, script
from support.harness import KYMO, ROOT, build, dump, info, record, regions, run

WHEELS_KYMO = Path(sys.executable).with_name("kymo")
LOADS = {"python": "import kymotrace", "native": "import ctypes; native = ctypes.CDLL('./native.so')"}


@pytest.mark.parametrize("launcher", [None, KYMO, WHEELS_KYMO], ids=["alone", "installed kymo", "wheel's kymo"])
@pytest.mark.parametrize("order", [("python", "native"), ("native", "python")], ids="-".join)
def test_python_and_native_code_share_a_timeline(order, launcher):
    build(Path(__file__).with_name("native.c"), "-shared", "-fPIC", output="native.so")
    source = "\n".join([*(LOADS[part] for part in order), "with kymotrace.region('python'): native.work()"])
    record(*([launcher, "run", "-o", "trace", "--"] if launcher else []), sys.executable, "-c", source)
    assert outline(dump()) == "B:python B:native E:native E:python"
    assert (info()["processes"], info()["threads"], info()["other_runs"]) == (1, 1, [])


def test_a_statically_linked_library_that_comes_later_joins_in():
    build(Path(__file__).with_name("native.c"), "-shared", "-fPIC", link="static", output="native.so")
    execute(f"{LOADS['native']}\nwith region('python'): native.work()")
    assert outline(dump()) == "B:python B:native E:native E:python"


WORKERS = """
    import multiprocessing, sys

    def work():
        for _ in range(100):
            with region("work"):
                pass

    if __name__ == "__main__":
        instant("before")
        workers = [multiprocessing.get_context(sys.argv[1]).Process(target=work) for _ in range(3)]
        for worker in workers: worker.start()
        for worker in workers: worker.join()
"""


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_workers_keep_their_events_and_end_cleanly(method):
    execute(WORKERS, method)
    assert regions()["work"]["calls"] == 300
    assert [process["ending"] for process in info()["process_list"]] == ["clean"] * 4


def test_a_worker_that_is_first_to_import_the_package_ends_cleanly():
    source = """if True:
        import multiprocessing
        worker = multiprocessing.get_context("fork").Process(target=lambda: __import__("kymotrace").instant("late"))
        worker.start()
        worker.join()
    """
    record(sys.executable, "-c", source)
    assert (outline(dump()), info()["complete"]) == ("i:late", True)


def test_a_killed_program_shows_where_it_was():
    record(*script("import os\nwith region('solve'): os.kill(os.getpid(), 9)"), status=-9)
    assert [thread["regions"] for thread in info()["open_regions"]] == [["solve"]]


def test_importing_creates_nothing_and_needs_only_msgpack():
    source = "import sys; before = set(sys.modules); import kymotrace; print(*set(sys.modules) - before)"
    imported = {name.split(".")[0] for name in record(sys.executable, "-c", source).stdout.split()}
    assert imported & set(packages_distributions()) - {"kymotrace"} == {"msgpack"}
    assert not Path("trace").exists()


def test_the_example():
    printed = record(sys.executable, ROOT / "examples/image_statistics.py").stdout
    assert [line.split()[:2] for line in printed.splitlines()[-2:]] == [["image", "8"], ["smooth", "80"]]


def test_the_stub_agrees_with_the_extension():
    # Checking these packages too would take ten times as long.
    Path("mypy.ini").write_text("[mypy]\n[mypy-pandas.*,numpy.*]\nfollow_imports=skip\nfollow_imports_for_stubs=true\n")
    stubtest = [sys.executable, "-m", "mypy.stubtest", "--mypy-config-file", "mypy.ini"]
    assert "Success" in run(*stubtest, "kymotrace._native").stdout

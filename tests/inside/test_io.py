import json
import sys
from pathlib import Path

import pytest

from support.harness import KYMO, PREFIX, dump, info, kymo, mpirun, report, run

from .helpers import measure, program


def files():
    return {file["path"].removeprefix(f"{Path.cwd()}/"): file for file in report()["files"]}


def calls(file):
    return {call: costs["calls"] for call, costs in file["by_call"].items()}


def moved(file):
    return file["bytes_read"], file["bytes_written"]


@pytest.mark.parametrize(
    "flags, built",
    [
        ("", []),
        ("--trace none", []),
        ("", ["-D_FORTIFY_SOURCE=2"]),
        ("", ["-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64"]),
    ],
)
def test_calls_and_bytes_come_out_exactly(flags, built):
    assert measure(f"--io {flags}", program("files.c", *built)).stdout == "100\n"
    found = files()
    writes = {"write": 5, "pwrite": 1, "writev": 1, "pwritev": 1, "fsync": 1}
    reads = {"read": 1, "pread": 1, "readv": 1, "sendfile": 1}
    assert calls(found["posix"]) == {"open": 2, "close": 3, "fstat": 1} | writes | reads
    streams = {"fprintf": 1, "fwrite": 1, "fputc": 1, "fscanf": 1, "fgets": 1, "getline": 1, "fread": 1, "fgetc": 3}
    assert calls(found["stream"]) == {"fopen": 2, "fclose": 2} | streams
    expected = {"posix": (660, 5067), "copy": (0, 500), "stream": (31, 31), "missing": (0, 0), "(pipes)": (0, 4)}
    assert {name: moved(found[name]) for name in expected} == expected
    posix = found["posix"]
    assert posix["write_bytes_per_second"] == pytest.approx(1e9 * 5067 / posix["write_ns"])
    assert 0 < posix["write_ns"] < posix["time_ns"] and found["copy"]["read_bytes_per_second"] is None


def test_every_output_has_the_path_and_the_bytes():
    measure("--io", program("files.c"))
    path = str(Path("posix").resolve())
    begin = next(event for event in dump() if event["name"] == "write")
    assert (begin["path"], begin["args"]["bytes_sent"]) == (path, 1000)
    assert path in kymo("report", "trace").stdout
    for kind, output, holder in [
        ("prv", "o.prv", "o.pcf"),
        ("chrome", "o.json", "o.json"),
        ("csv", "o", "o/names.csv"),
    ]:
        kymo("convert", "trace", "--to", kind, "-o", output)
        assert path in Path(holder).read_text()
    assert ":90000011:1000" in Path("o.prv").read_text()
    kymo("chop", "trace", "--from", "0", "-o", "cut")
    assert report("cut")["files"] == report()["files"]


def test_a_shell_and_python_work_as_usual():
    python = "import subprocess; subprocess.run(['cat', 'out'], stdout=open('copy', 'w'))"
    measure("--io", "bash", "-c", f'echo hello > out; exec 3< out; read -u 3 word; {sys.executable} -c "{python}"')
    assert Path("copy").read_text() == "hello\n"
    assert (moved(files()["out"]), moved(files()["copy"])) == ((12, 6), (0, 6))
    assert info()["complete"] and "(unknown name)" not in kymo("report", "trace").stdout


def test_every_wide_and_fortified_form_in_the_c_library_is_wrapped():
    def exports(library):
        return {
            line.split()[-1].split("@")[0] for line in run("nm", "-D", "--defined-only", library).stdout.splitlines()
        }

    wrapped, libc = exports(PREFIX / "lib/kymo/libkymo-io.so"), run("cc", "-print-file-name=libc.so.6").stdout.strip()
    forms = {form.format(name) for name in wrapped for form in ["{}64", "__{}_chk", "__{}_2", "{}_unlocked", "{}at"]}
    assert (forms & exports(libc)) - wrapped == set()


def test_wrong_pointers_long_paths_reused_numbers_and_small_stacks():
    long = "x" * 250
    measure("--io", program("awkward_files.c"), long)
    written = {name[:9]: file["bytes_written"] for name, file in files().items()}
    assert written == {long[:9]: 3, "temporary": 5, "log": 4} and long in files()


def test_threads_that_only_do_io_are_no_part_of_the_efficiencies():
    built = program("../paraver/unequal.c", compiler="mpicc.openmpi", link="shared")
    run(*mpirun(2), KYMO, "run", "--io", "-o", "trace", "--", built)
    assert info()["threads"] > 2
    done = kymo("pop", "trace", "--roi", "--json")
    assert "outside OpenMP" not in done.stderr and json.loads(done.stdout)["runs"][0]["threads"] == 2

"""The examples build through CMake and pkg-config, from an installation that was moved."""

import shutil
from pathlib import Path

import pytest

from support.harness import ROOT, dump, kymo, record, regions, run

EXAMPLES = ROOT / "examples"
FLAGS = "-O2 -Wall -Wextra -Werror"
OUTPUT = {"sort": "median of 1000000 keys: ", "poisson": "u(1/2) = 0.125000\n"}
CALLS = {
    "sort": {"make_keys": 1, "sort part": 4, "wait": 3, "merge": 3},
    "poisson": {"set up": 1, "solve": 1, "apply operator": 1000, "update": 1000},
}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("prefixes")
    kymo("install", "--prefix", directory / "first")
    yield (directory / "first").rename(directory / "moved")
    shutil.rmtree(directory)


def check(program, linking):
    needs_library = "libkymo.so.0" in run("readelf", "-d", program).stdout
    assert needs_library == (linking == "shared")
    name = Path(program).name
    trace = Path(f"{name}.trace")
    done = record(program, trace=trace)
    assert done.stdout.startswith(OUTPUT[name]) and done.stderr == ""
    if linking == "disabled":
        assert not trace.exists()
        assert [line for line in run("nm", program).stdout.splitlines() if "kymo" in line] == []
    else:
        assert {region: row["calls"] for region, row in regions(trace).items()} == CALLS[name]


def configure(source, prefix, *flags, **options):
    return run("cmake", "-S", source, "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", *flags, **options)


def project(languages, *lines):
    head = ["cmake_minimum_required(VERSION 3.16)", f"project(user {languages})"]
    Path("CMakeLists.txt").write_text("\n".join([*head, *lines]))
    return "."


@pytest.mark.parametrize(
    ("linking", "flags"),
    [
        ("shared", []),
        ("static", ["-DSTATIC=ON"]),
        # Fortran has no inline functions: only the linker can drop the calls to the module's empty procedures.
        ("disabled", ["-DKYMO_DISABLE=ON", "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON"]),
    ],
)
def test_cmake_builds_the_examples(prefix, linking, flags):
    configure(EXAMPLES, prefix, *flags, env={"CXXFLAGS": FLAGS, "FFLAGS": f"{FLAGS} -std=f2008"})
    run("cmake", "--build", "build")
    for name in CALLS:
        check(f"build/{name}", linking)


@pytest.mark.parametrize(
    ("linking", "query", "flags"),
    [
        ("shared", ["kymo"], []),
        ("static", ["kymo-static"], []),
        ("static", ["--static", "kymo"], ["-static"]),
        ("disabled", ["kymo"], ["-DKYMO_DISABLE", "-flto"]),
    ],
)
def test_pkg_config_builds_the_examples(prefix, linking, query, flags):
    def ask(*question):
        return run("pkg-config", *question, *query, env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}).stdout.split()

    flags = [*FLAGS.split(), *flags, *ask("--cflags"), *([] if linking == "disabled" else ask("--libs"))]
    run("c++", "-pthread", EXAMPLES / "sort.cpp", "-o", "sort", *flags)
    run("gfortran", *ask("--variable=fortran_source"), EXAMPLES / "poisson.f90", "-o", "poisson", *flags)
    for name in CALLS:
        check(f"./{name}", linking)


def test_the_packages_have_the_version_of_the_command(prefix):
    version = kymo("--version").stdout.split()[1]
    assert run("pkg-config", "--modversion", prefix / "lib/pkgconfig/kymo.pc").stdout.strip() == version
    accepted = {f"{version} EXACT": 1, f"0.0...{version}": 1, f"0.0...<{version}": 0, "0.0": 0, "99": 0}
    asking = 'unset(kymo_DIR CACHE)\nfind_package(kymo {} QUIET)\nmessage("${{kymo_FOUND}}")'
    answers = configure(project("NONE", *map(asking.format, accepted)), prefix).stderr.split()
    assert answers == [str(found) for found in accepted.values()]


def test_a_c_project_needs_no_other_compiler(prefix):
    program = f"add_executable(script {Path(__file__).with_name('script.c')})"
    configure(
        project("C", "find_package(kymo REQUIRED)", program, "target_link_libraries(script kymo::static)"), prefix
    )
    run("cmake", "--build", "build")
    record("build/script")
    assert "solve" in {event["name"] for event in dump()}


def test_several_directories_may_each_find_the_fortran_module(prefix):
    for name in ("first", "second"):
        Path(name).mkdir()
        Path(name, "CMakeLists.txt").write_text(
            f"find_package(kymo REQUIRED)\nadd_executable({name} {EXAMPLES / 'poisson.f90'})\n"
            f"set_target_properties({name} PROPERTIES OUTPUT_NAME poisson)\ntarget_link_libraries({name} kymo::fortran)"
        )
    configure(project("Fortran", "add_subdirectory(first)", "add_subdirectory(second)"), prefix)
    run("cmake", "--build", "build", "--target", "second")
    check("build/second/poisson", "shared")

"""kymo.hpp."""

from pathlib import Path

import pytest

from support.harness import PREFIX, build, dump, record, run

HERE = Path(__file__).parent
STRICT = ["-pedantic", "-Wshadow", "-Wconversion"]


def compiled(body, *flags, status=0):
    Path("part.cpp").write_text(f"#include <kymo.hpp>\n#include <string>\n{body}\n")
    return run("c++", "-c", "-Wall", "-Wextra", "-Werror", f"-I{PREFIX}/include", "part.cpp", *flags, status=status)


def line_of(text):
    lines = (HERE / "scopes.cpp").read_text().splitlines()
    return 1 + next(number for number, line in enumerate(lines) if text in line)


@pytest.mark.parametrize("standard", ["-std=c++11", "-std=c++20"])
def test_scopes_nest_and_carry_their_names_arguments_and_locations(standard):
    assert record(build(HERE / "scopes.cpp", standard, *STRICT, compiler="c++")).stdout == "1\n"
    events = dump()

    def regions(*names):
        return [f"{phase} {name}" for name in names for phase in "BE"]

    assert [f"{event['phase']} {event['name']}" for event in events] == [
        *regions("hidden", "mesh::Grid<Cell>::Grid", "mesh::Grid<Cell>::refine"),
        *["B first", "B second", "B constant", "E constant", "E second", "E first"],
        *regions("thrown through"),
        "i caught",
        *regions("task 0", "task 1", "types", "refused argument"),
    ]
    assert not any("repaired" in event for event in events)
    begins = {event["name"]: event for event in events if event["phase"] == "B"}
    for name, text in [("hidden", "KYMO_FUNCTION"), ("second", '"second"')]:
        assert (begins[name]["file"], begins[name]["line"]) == (str(HERE / "scopes.cpp"), line_of(text))
    assert begins["mesh::Grid<Cell>::refine"]["args"] == {"levels": 2}
    numbers = {"short": -2, "size": 4, "float": 1.5, "huge": 2.0**64, "enum": 3}
    assert begins["types"]["args"] == numbers | {"pointer": "text", "string": "text", "empty": "", "text": False}


@pytest.mark.parametrize(
    "body",
    [
        "void f(const char *name) { KYMO_SCOPE(name); }",
        'char name[] = "a"; void f() { KYMO_SCOPE(name); }',
        'void f(bool odd) { KYMO_SCOPE(odd ? "a" : "b"); }',
        'void f(const char *key) { KYMO_SCOPE("a", KYMO_ARG(key, 1)); }',
    ],
)
@pytest.mark.parametrize("flags", [[], ["-DKYMO_DISABLE"]])
def test_a_name_that_can_change_does_not_compile(body, flags):
    assert "NameMustBeConstant" in compiled(body, *flags, status=1).stderr


def test_a_pointer_is_not_taken_for_a_boolean():
    assert "no matching function" in compiled('void f(int *p) { kymo::arg("p", p); }', status=1).stderr


def test_it_needs_neither_exceptions_nor_a_lock():
    body = "void f(std::string_view s, kymo::Profiler &p) { KYMO_FUNCTION(); kymo::Scope a(s); p.read([](auto) {}); }"
    compiled(body, "-std=c++17", "-fno-exceptions", "-fno-rtti")
    symbols = run("nm", "-u", "part.o").stdout
    assert "kymo_begin" in symbols and "__cxa_guard" not in symbols


def test_disabled_macros_leave_nothing_even_without_optimisation():
    compiled('void f(int n) { KYMO_FUNCTION(KYMO_ARG("n", n)); KYMO_SCOPE("a", KYMO_ARG("n", n)); }', "-DKYMO_DISABLE")
    assert "kymo" not in run("nm", "part.o").stdout


@pytest.mark.parametrize("source", ["scopes.cpp", "script.cpp", "profilers.cpp"])
def test_a_disabled_program_needs_no_library_and_writes_nothing(source):
    program = build(HERE / source, "-std=c++11", "-O0", "-DKYMO_DISABLE", *STRICT, compiler="c++", link=None)
    record(program)
    assert list(Path.cwd().iterdir()) == [program]


def test_a_disabled_file_does_not_silence_the_others():
    compiled('void quiet() { kymo::Scope scope("quiet"); }', "-DKYMO_DISABLE")
    Path("main.cpp").write_text('#include <kymo.hpp>\nvoid quiet(); int main() { kymo::Scope scope("loud"); quiet(); }')
    record(build("part.o", "main.cpp", "-O0", "-Wl,--no-as-needed", "-lkymo", compiler="c++"))
    assert [event["name"] for event in dump()] == ["loud", "loud"]


def test_a_profiler_closes_with_its_last_owner():
    assert record(build(HERE / "profilers.cpp", "-std=c++11", *STRICT, compiler="c++")).stdout.splitlines() == [
        "moved from: 4",
        "X load file=mesh.h5",
        "i done",
        "read: 0",
        "caught: on purpose",
        "negative duration: 2",
        "close: 0",
        "close again: 4",
        "null path: 2",
    ]
    assert [event["name"] for event in dump("events.msgpack") if event["phase"] != "M"] == ["load", "done"]

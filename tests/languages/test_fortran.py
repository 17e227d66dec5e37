"""The Fortran module."""

import re
from pathlib import Path

import pytest

from languages.fortran import build_fortran
from support.harness import PREFIX, build, dump, record, run

HERE = Path(__file__).parent


def test_every_form_of_a_call_records_what_it_was_given():
    error, names = record(build_fortran(HERE / "forms.f90", "-fcheck=bounds,pointer")).stdout.splitlines()
    assert error.startswith("2 ") and "negative" in error
    assert names == "[ indented] []"
    assert [(event["phase"], event["name"], event.get("args")) for event in dump()] == [
        ("i", " indented", None),
        ("C", " indented", {"value": 2}),
        ("B", "types", {" indented": 1, "single": 1.5, "empty": ""}),
        ("E", "types", {"file": "mesh.h5", "blank": ""}),
        ("i", "strided", {"a": 1, "c": 3}),
        ("R", "strided", {"c": 3, "a": 1}),
        ("C", "none", {"value": 0.25}),
        ("X", "whole", None),
    ]


def test_profilers_record_and_read_back():
    assert record(build_fortran(HERE / "profilers.f90")).stdout.splitlines() == [
        "X load file=mesh.h5",
        "i done",
        "read: 0",
        "negative duration: 2",
        "close: 0",
        "close again: 4",
    ]
    assert [event["name"] for event in dump("events.msgpack") if event["phase"] != "M"] == ["load", "done"]


@pytest.mark.parametrize("source", ["forms.f90", "profilers.f90"])
def test_a_disabled_program_needs_no_library_and_writes_nothing(source):
    program = build_fortran(HERE / source, "-O0", "-DKYMO_DISABLE", link=None)
    before = set(Path.cwd().iterdir())
    record(program)
    assert set(Path.cwd().iterdir()) == before


def test_the_module_has_the_constants_and_structs_of_the_header():
    module = (PREFIX / "include/kymo.F90").read_text()
    constants = re.findall(r'(KYMO_\w+) = (?:(\d+)|iachar\("(.)"\))', module)
    in_header = re.findall(r"#define (KYMO_\w+) [\d']", (PREFIX / "include/kymo.h").read_text())
    assert {name for name, _, _ in constants} == set(in_header)
    claims = [f"{name} == {number or ord(letter)}" for name, number, letter in constants]

    as_c = run("gfortran", "-fc-prototypes", "-fsyntax-only", PREFIX / "include/kymo.F90").stdout
    structs = re.findall(r"typedef struct (kymo_\w+) (\{.*?\})", as_c, re.DOTALL)
    assert {name for name, _ in structs} == {"kymo_arg", "kymo_event", "kymo_profiler_options"}
    for name, members in structs:
        claims.append(f"sizeof(struct f_{name}) == sizeof({name})")
        claims += [f"offsetof(struct f_{name}, {m}) == offsetof({name}, {m})" for m in re.findall(r"(\w+);", members)]
    lines = ["#include <kymo.h>", *(f"struct f_{name} {members};" for name, members in structs)]
    Path("same.c").write_text("\n".join(lines + [f'_Static_assert({claim}, "{claim}");' for claim in claims]))
    build("same.c", "-c", link=None)

"""Programs that are already built keep working: symbols, signatures, constants and layouts are those of abi.txt.

After an addition, `KYMO_UPDATE_ABI=1 pytest tests/header` rewrites the list. A line that changes needs a new soname.
"""

import os
import re
from pathlib import Path

from support.harness import PREFIX, build, run

LIST = Path(__file__).with_name("abi.txt")


def header():
    return re.sub(r"//.*", "", (PREFIX / "include/kymo.h").read_text())


def signatures():
    """The declaration of each function, by its name."""
    return {name: text for text, name in re.findall(r"^KYMO_API ([^({]*?(\w+)\([^{\n]*\));$", header(), re.MULTILINE)}


def defined_symbols(*arguments):
    return {line.split()[-1] for line in run("nm", "--defined-only", *arguments).stdout.splitlines() if " " in line}


def members(body):
    """Each declaration with its member's name, which for a callback stands in parentheses."""
    declarations = [" ".join(declaration.split()) for declaration in body.split(";")[:-1]]
    return [(text, re.search(r"\(\*(\w+)\)|(\w+)$", text)[0].strip("(*)")) for text in declarations]


def as_the_compiler_sees_it():
    prints = []
    for name in re.findall(r"^#define (KYMO_\w+) [-\d']", header(), re.MULTILINE):
        prints.append(f'"constant {name} = %lld", (long long){name}')
    for text in re.findall(r"^typedef ([^{\n]*);$", header(), re.MULTILINE):
        prints.append(f'"typedef %s", "{text}"')
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", header(), re.DOTALL):
        prints.append(f'"struct {name}: %zu bytes, aligned to %zu", sizeof({name}), _Alignof({name})')
        for text, member in members(body):
            prints.append(f'"  at %zu, %zu bytes: {text}", offsetof({name}, {member}), sizeof(({name} *)0)->{member}')
    statements = "".join(f'printf({arguments}); puts("");\n' for arguments in prints)
    Path("layout.c").write_text(f"#include <kymo.h>\n#include <stdio.h>\nint main(void) {{\n{statements}}}\n")
    return run(build("layout.c", link=None)).stdout.splitlines()


def test_the_library_and_the_header_have_the_listed_interface():
    declared, exported = signatures(), sorted(defined_symbols("--dynamic", PREFIX / "lib/libkymo.so"))
    functions = [f"function {declared[name]}" if name in declared else f"internal {name}" for name in exported]
    found = functions + as_the_compiler_sees_it()
    if os.environ.get("KYMO_UPDATE_ABI") == "1":
        LIST.write_text("".join(f"{line}\n" for line in found))
    assert found == LIST.read_text().splitlines()


def test_both_libraries_define_every_function_of_the_header():
    assert "kymo_begin" in signatures()
    assert signatures().keys() <= defined_symbols("--dynamic", PREFIX / "lib/libkymo.so")
    assert signatures().keys() <= defined_symbols("--extern-only", PREFIX / "lib/libkymo.a")

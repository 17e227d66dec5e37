"""Runs Python source in a process of its own, with the installed wheel, so that each test has a recorder to itself."""

import sys
import textwrap
from pathlib import Path

from support.harness import dump, record


def script(source):
    path = Path("script.py").resolve()
    path.write_text("import kymotrace\nfrom kymotrace import *\n" + textwrap.dedent(source))
    return [sys.executable, "-W", "error", path]


def execute(source, *arguments):
    done = record(*script(source), *arguments)
    assert done.stderr == ""
    return done.stdout


def events(source):
    execute(source)
    return dump()


def outline(events):
    """Phases and names, as in "B:solve E:solve", of events that needed no repair."""
    assert not [event for event in events if "repaired" in event]
    return " ".join(f"{event['phase']}:{event['name']}" for event in events)

"""The C programs are clean under Valgrind."""

import pytest

from process.helpers import KYMO_RUN, build
from support.harness import info, run

# Each program's arguments and status. Left out are those that Valgrind would slow to minutes or never signal.
PROGRAMS = {
    "cancels_thread": ([], 0),
    "changes_directory": ([], 0),
    "closes_descriptors": (["closefrom"], 0),
    "dies": (["_exit"], 3),
    "execs": ([], 0),
    "exits_among_threads": ([], 0),
    "forks": (["fork"], 0),
    "keeps_errno": ([], 0),
    "main_thread_exits": ([], 0),
    "nests": ([100_000], 7),
    "nests_badly": ([], 0),
    "records_early_and_late": ([], 0),
    "records_in_thread_destructor": ([], 0),
    "short_threads": ([40], 0),
    "spawns": ([], 0),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_error_and_no_leak(name):
    arguments, status = PROGRAMS[name]
    checks = ["--leak-check=full", "--show-leak-kinds=definite", "--errors-for-leak-kinds=definite"]
    valgrind = ["valgrind", "-q", "--error-exitcode=90", "--fair-sched=yes", *checks]
    assert run(*KYMO_RUN, *valgrind, build(name), *arguments, status=status).stderr == ""
    found = info()
    assert found["complete"] and found["events"] > 0

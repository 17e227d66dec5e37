"""A running job can be read, and is not disturbed by it."""

from pathlib import Path

import pytest

from process.helpers import RINGFUL, build, finish, numbered, started, summary, told, up_to
from support.harness import kymo, regions


@pytest.mark.parametrize("events", [10, RINGFUL])
def test_a_hung_program_shows_where_it_is(events):
    with started(build("waits"), events) as program:
        assert summary() == (False, 1, events + 2, 0)
        assert "stuck, inside solve" in told()
        assert regions()["stuck"]["calls"] == 1
        kymo("convert", "trace", "--to", "csv", "-o", "tables")
        assert len(Path("tables/region.csv").read_text().splitlines()) == 1 + 2
        done = finish(program)
    assert (done.returncode, done.stdout, done.stderr) == (7, "result\n", "")
    assert numbered() == {"step": up_to(2 * events)}
    assert summary() == (True, 1, 2 * events + 4, 0)


def test_a_busy_program_reads_as_a_growing_start_of_its_trace():
    with started(build("keeps_recording")) as program:
        seen = 0
        for _ in range(6):
            program.stdin.write("." * 100)
            program.stdin.flush()
            values = numbered()["step"]
            assert values == up_to(len(values)) and len(values) >= seen
            seen = len(values)
        total = int(finish(program).stdout)
    assert numbered() == {"step": up_to(total)}

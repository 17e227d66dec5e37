"""A program that uses up its address space ends as it would without kymo, and every event is kept or counted."""

import pytest

from process.helpers import RINGFUL, build, numbered, only_line, run_traced, summary, told, up_to
from support.harness import record

LINKS = pytest.mark.parametrize("link", ["shared", "static"])
NO_MEMORY = "Cannot allocate memory"


def starve(before, after, *more, spared_kib=0, link="shared", start=record, **options):
    done = start(build("runs_out_of_memory", link=link), before, spared_kib, after, *more, status=7, **options)
    assert done.stdout == "result\n"
    return done


def assert_accounts_for(events, done):
    _, _, kept, lost = summary()
    assert kept + lost == events
    if lost or done.stderr:
        assert NO_MEMORY in only_line(done)
        assert NO_MEMORY in told()


@LINKS
@pytest.mark.parametrize("start", [record, run_traced])
def test_at_the_first_event(link, start):
    done = starve(0, 1000, link=link, start=start)
    assert NO_MEMORY in only_line(done)
    assert summary()[2:] == (0, 1000)
    assert NO_MEMORY in told()


@LINKS
@pytest.mark.parametrize("after", [0, 3 * RINGFUL], ids=["at exit", "in mid-run"])
def test_a_thread_that_has_its_ring_needs_no_more(after, link):
    assert starve(1000, after, link=link).stderr == ""
    assert numbered() == {"step": up_to(1000 + after)}
    assert summary() == (True, 1, 1000 + after, 0)


# From too little for a buffer, by way of a ring, to enough for the flusher's stack and then for its buffers.
@pytest.mark.parametrize("spared_kib", [4, 64, 700, 1200, 2000, 3000, 8300, 9000, 9500, 11000, 12000])
@pytest.mark.parametrize("before", [0, 1000])
def test_whatever_is_left(before, spared_kib):
    assert_accounts_for(before + 2 * RINGFUL, starve(before, 2 * RINGFUL, spared_kib=spared_kib))


def test_more_names_than_can_be_defined_at_the_first_event():
    done = starve(0, 1000, 100_000)
    assert NO_MEMORY in only_line(done)
    assert summary()[2:] == (0, 1000)


@pytest.mark.parametrize(("names", "length"), [(100_000, 20), (10, 500_000)])
def test_new_names_in_mid_run(names, length):
    done = record(build("interns_without_memory"), names, length, status=7)
    assert_accounts_for(1 + names, done)


def test_past_the_size_budget():
    starve(1000, 3 * RINGFUL, env={"KYMO_MAX_SIZE": "50kB"})
    assert summary()[0]

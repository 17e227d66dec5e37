"""Every published event outlives the process, however that ends."""

import random
import struct
from pathlib import Path
from signal import SIGABRT, SIGKILL, SIGSEGV, SIGTERM

import pytest

from process.helpers import RINGFUL, build, files, numbered, run_traced, summary, told, up_to
from support.database import databases
from support.harness import info, kymo, record, regions

SIGNALS = {"kill": SIGKILL, "term": SIGTERM, "segv": SIGSEGV, "abort": SIGABRT}


@pytest.mark.parametrize("way", SIGNALS)
def test_a_signal_loses_nothing_and_the_open_regions_are_named(way):
    done = record(build("dies"), way, status=-SIGNALS[way])
    assert done.stdout + done.stderr == ""
    assert numbered() == {"step": up_to(RINGFUL)}
    assert summary() == (False, 1, RINGFUL + 2, 0)
    assert "inner, inside outer" in told()
    outer, inner = regions()["outer"], regions()["inner"]
    assert outer["calls"] == inner["calls"] == 1
    assert 0 <= inner["inclusive_ns"] < outer["inclusive_ns"] <= info()["duration_ns"]


@pytest.mark.parametrize("link", ["shared", "static"])
@pytest.mark.parametrize("way", ["_exit", "quick_exit", "exec", "return"])
def test_a_linked_program_loses_nothing_by_the_way_it_leaves(way, link):
    record(build("dies", link=link), way, status=3)
    assert numbered() == {"step": up_to(RINGFUL)}
    # Without the probe of `kymo run`, the recorder does not see `_exit` and `exec` coming.
    assert info()["complete"] == (way in ("quick_exit", "return"))


@pytest.mark.parametrize("way", ["_exit", "quick_exit", "exec", "return"])
def test_under_kymo_run_leaving_is_a_clean_end(way):
    run_traced(build("dies"), way, status=3)
    assert summary() == (True, 1, RINGFUL + 2, 0)
    assert files() == [".kymo"]


def test_kymo_run_folds_the_rings_of_a_killed_program():
    run_traced(build("dies"), "kill", status=-SIGKILL)
    assert files() == [".kymo"]
    assert numbered() == {"step": up_to(RINGFUL)}
    assert not info()["complete"]


def test_the_program_keeps_its_handlers_its_mask_and_its_signals():
    run_traced(build("keeps_signals"))


@pytest.mark.parametrize("flush", ["flush", "exit"])
def test_a_kill_between_writing_a_chunk_and_releasing_it_doubles_nothing(flush):
    record(build("killed_in_flush"), flush, status=-SIGKILL)
    assert (len(databases()[0].events), files()) == (1000, [".kymo", ".ring"])
    assert numbered() == {"step": up_to(1000)}
    kymo("recover", "trace")
    assert (len(databases()[0].events), files()) == (1000, [".kymo"])


def test_a_writer_killed_at_100_random_moments_keeps_each_event_once_and_in_order():
    program, seeded = build("killed_at_random"), random.Random(3)
    for moment in range(100):
        # A small ring wraps and fills with fewer events.
        fuse = int(RINGFUL / 5 * seeded.random() ** 2), seeded.randrange(1, 100_000)
        record(program, *fuse, status=-SIGKILL, env={"KYMO_RING_SIZE": "64KiB"})
        if moment % 2:
            kymo("recover", "trace")
        found = numbered()
        for thread, done in enumerate(struct.unpack("3q", Path("done").read_bytes())):
            values = found.get(str(thread), [])
            # The last event may have been published but not yet counted.
            assert len(values) - done in (0, 1), (fuse, thread)
            assert values == up_to(len(values)), (fuse, thread)
        kymo("remove", "trace")

"""A cut that keeps everything reads like the trace that it was made from."""

from pathlib import Path

import pytest

from chop.helpers import chop
from events.helpers import play
from mpi.traces import compile_for, launch
from support.database import databases
from support.harness import ROOT, build, dump, info, kymo, record, regions

COUNTS = ["processes", "threads", "events", "lost_events", "messages", "unmatched_messages"]
KEPT = [*COUNTS, "complete", "duration_ns", "warnings"]


def assert_copied(trace):
    chop(trace, "--from", "0")
    events = dump("cut", "--all")
    assert events == dump(trace, "--all")
    assert regions("cut") == regions(trace)
    before, after = info(trace), info("cut")
    assert {key: after[key] for key in KEPT} == {key: before[key] for key in KEPT}
    return events


@pytest.mark.parametrize("sample", ["arguments", "clean", "mpi"])
def test_samples(sample):
    assert_copied(ROOT / "tests/samples/v1" / sample)


@pytest.mark.parametrize("program", ["phases", "arguments", "tracks", "names", "too_large"])
def test_every_kind_of_event(program):
    play(program)
    assert_copied("trace")


@pytest.mark.parametrize("ending", ["return", "kill"])
def test_repairs_endings_and_long_threads(ending):
    record(build(Path(__file__).with_name("untidy.c")), ending, status=None)
    events = assert_copied("trace")
    # The independent reader checks frames, counts and positions.
    assert sum(event.name == "tick" for event in databases("cut")[0].events) == 32000
    reasons = {event.get("repaired") for event in events}
    assert reasons == {None, "crossed", "stray_end", "unended", *(["interrupted"] if ending == "kill" else [])}


def test_totals_past_the_size_budget():
    record(build(Path(__file__).with_name("untidy.c")), "flood", env={"KYMO_MAX_SIZE": "1M"})
    assert any("max_size" in warning for warning in info()["warnings"])
    chop("trace", "--from", "0")
    assert regions("cut") == regions("trace")
    chop("trace", "--from", "1")
    assert regions("cut")["tick"]["calls"] < regions("trace")["tick"]["calls"]
    assert any("max_size" in warning for warning in info("cut")["warnings"])


@pytest.mark.parametrize(("program", "ranks"), [("intercommunicators", 3), ("paused", 2)])
def test_messages_and_communicators(program, ranks):
    launch("openmpi", ranks, compile_for("openmpi", program, link="shared"))
    assert_copied("trace")
    for trace in ("trace", "cut"):
        kymo("convert", trace, "--to", "csv", "-o", f"{trace}-tables")
    assert Path("cut-tables/comm.csv").read_text() == Path("trace-tables/comm.csv").read_text()


def test_sites_polls_and_moved_bytes_stay():
    launch(
        "openmpi",
        1,
        build(Path(__file__).with_name("details.c"), compiler="mpicc.openmpi"),
        env={"KYMO_CALLSITE": "true"},
    )
    assert_copied("trace")
    before, after = (databases(trace)[0] for trace in ("trace", "cut"))
    assert any("site" in name for name in after.bodies("name"))
    assert {symbol["function"] for symbol in after.bodies("symbol")} == {
        symbol["function"] for symbol in before.bodies("symbol")
    }


def test_the_measurement_and_the_facts_stay(recorded):
    assert_copied(recorded)
    for before, after in zip(databases(recorded), databases("cut"), strict=True):
        assert after.bodies("measurement") == before.bodies("measurement")
        assert all(fact in after.bodies("fact") for fact in before.bodies("fact") if "_ns" not in fact["key"])
        assert all(after.header[key] == before.header[key] for key in ("run", "host", "command", "recorder"))

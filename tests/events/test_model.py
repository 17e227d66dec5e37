"""Every phase, argument, time, track and name that C records reaches `kymo dump`."""

import json

from events.helpers import every_linking, named, outline, play
from support.harness import dump, info, regions

PHASES = "BEXibneCstfMNODR"


@every_linking
def test_every_phase_is_recorded_here_and_on_a_track_of_its_own(linking):
    assert play("phases", linking=linking).stderr == ""
    events = dump()
    assert (info()["events"], info()["warnings"]) == (32, [])
    for name in ("here", "there"):
        found = sorted(named(events, name), key=lambda event: event["args"]["number"])
        assert [(event["phase"], event["args"]["number"]) for event in found] == list(
            zip(PHASES, range(16), strict=True)
        )
        assert all(event["id"] == event["args"]["number"] for event in found if event["phase"] in "bnestfNOD")
        assert (found[PHASES.index("i")]["scope"], found[PHASES.index("C")]["args"]["value"]) == ("g", 7.5)
    places = [(event["pid"], event["tid"], event["time_ns"]) for event in named(events, "there")]
    # Metadata holds for the whole of a made-up process, and so is given at its start.
    times = sorted(0 if phase == "M" else 1000 * number for number, phase in enumerate(PHASES))
    assert places == [(5_000_000, -7, time) for time in times]
    assert not any("pid" in event or "tid" in event for event in named(events, "here"))


@every_linking
def test_arguments_keep_their_types_and_values(linking):
    play("arguments", linking=linking)
    events = dump()
    expected = [
        {"least": -(2**63), "most": 2**63 - 1},
        {"real": -0.1, "nan": "NaN", "yes": True, "no": False},
        {"text": 'größe "1"\n', "cut": "ab", "bytes": "\\xff"},
        {"nested": {"a": [1, None], "b": 1.5}},
    ]
    # As text, since `True == 1`.
    assert json.dumps([event["args"] for event in named(events, "types")]) == json.dumps(expected)
    counts = [(phase, dict(zip("abcdefghijkl", range(count), strict=False))) for count in range(12) for phase in "BiE"]
    assert [(event["phase"], event.get("args", {})) for event in named(events, "counts")] == counts
    assert [event["args"]["filler"] for event in named(events, "lengths")] == ["x" * length for length in range(130)]


@every_linking
def test_events_go_to_the_time_and_track_that_they_name(linking):
    before, after = map(int, play("tracks", linking=linking).stdout.split())
    events = dump()
    places = {
        event["name"]: (event["process"], event["thread"], event.get("pid"), event.get("tid")) for event in events
    }
    assert places["real ids"] == places["early"] == (0, 0, None, None)
    assert (places["copy"], places["kernel"][:3]) == ((0, 2, None, "stream"), (1, 0, "gpu"))
    assert [(event["phase"], event["time_ns"]) for event in named(events, "early")] == [("B", 100), ("E", 300)]
    assert regions()["early"]["inclusive_ns"] == 200
    (whole,) = named(events, "ends now")
    # The reader turns ticks into time, which is not exact.
    assert before - 100_000 <= whole["time_ns"] + whole["duration_ns"] <= after + 100_000


@every_linking
def test_threads_and_processes_are_named_even_during_a_pause(linking):
    play("tracks", linking=linking)
    events = dump()
    assert {event["thread"]: event["args"]["name"] for event in named(events, "thread_name")} == {
        0: "main",
        1: "worker",
    }
    assert info()["process_list"][0]["name"] == "solver"
    assert named(events, "unseen") == []


@every_linking
def test_a_text_is_looked_up_by_its_content(linking):
    play("names", linking=linking)
    found = outline(event for event in dump() if event["phase"] in "BE")
    assert found == [f"{phase} region {number:04}" for number in range(5000) for phase in "BE"]
    assert info()["bad_names"] == 2


@every_linking
def test_the_first_location_holds_and_a_forked_child_inherits_it(linking, tmp_path):
    play("names", linking=linking)

    def locations(trace):
        return {event["name"]: (event.get("file"), event.get("line")) for event in dump(trace) if event["phase"] == "i"}

    inherited = {"early": ("first.c", 1), "late": ("late.c", 3)}
    child, parent = sorted((tmp_path / "trace").glob("*.kymo"), key=lambda path: info(path)["events"])
    assert (locations(parent), locations(child)) == (inherited | {"nowhere": (None, None)}, inherited)
    assert dump(child)[0]["args"] == {"late": "in the child"}

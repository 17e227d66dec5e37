import csv
import io
import random
from collections import defaultdict

from support.harness import dump, info, kymo, regions


def profile_from(events):
    """The profile, worked out from a dump."""
    sums, stack = defaultdict(lambda: [0, 0, 0]), []
    for event in events:
        if event["phase"] == "B":
            stack.append([event["name"], event["time_ns"], 0])
        elif event["phase"] == "E":
            name, start, inside = stack.pop()
            assert name == event["name"]
            length = event["time_ns"] - start
            sums[name][0] += 1
            sums[name][1] += length * all(name != outer for outer, *_ in stack)
            sums[name][2] += length - inside
            if stack:
                stack[-1][2] += length
    assert not stack
    return sums


def sums(trace="trace"):
    return {name: [row["calls"], row["inclusive_ns"], row["exclusive_ns"]] for name, row in regions(trace).items()}


def test_any_sequence_of_begins_and_ends_adds_up(script):
    for seed in range(10):
        draw = random.Random(seed).choice
        words = [word for _ in range(300) for word in [draw(["begin", "end"]), draw("abcd")]]
        script([*words[:400], "thread", *words[400:]], trace=f"trace{seed}")
        events, facts = dump(f"trace{seed}"), info(f"trace{seed}")
        assert sums(f"trace{seed}") == profile_from(events)
        assert (facts["events"], facts["threads"]) == (300, 2)
        assert facts["ends_without_begin"] == sum(event.get("repaired") == "stray_end" for event in events)
        assert len(events) == 300 + facts["begins_without_end"]


def test_a_loop_that_fills_the_ring_many_times_is_counted_exactly(script):
    script("loop 500000")
    outer, inner = sums()["outer"], sums()["inner"]
    assert outer[0] == inner[0] == 500000
    assert outer[1] == outer[2] + inner[1] <= info()["duration_ns"]
    assert (info()["events"], info()["lost_events"]) == (2000000, 0)


def test_complete_regions_nest_in_whatever_order_they_come(script):
    script("complete late 600 100 complete early 200 100 complete whole 100 900 complete across 950 100")
    expected = {"whole": [1, 900, 700], "early": [1, 100, 100], "late": [1, 100, 100], "across": [1, 100, 100]}
    assert sums() == expected
    times = [(event["name"], event["phase"], event["time_ns"], event["duration_ns"]) for event in dump()]
    assert times == [
        ("whole", "X", 100, 900),
        ("early", "X", 200, 100),
        ("late", "X", 600, 100),
        ("across", "X", 950, 100),
    ]


def test_kymo_now_is_on_the_clock_of_begins_and_ends(script):
    script("begin solve timed step end solve")
    solve, step = sums()["solve"], sums()["step"]
    assert solve[2] == solve[1] - step[1]
    assert step[1] >= 1000000


def test_table_and_csv_show_what_json_does(script):
    script("complete long 0 2500000000 complete short 100 1500")
    rows = list(csv.DictReader(io.StringIO(kymo("report", "trace", "--csv").stdout)))
    assert rows == [{key: str(value) for key, value in row.items()} for row in regions().values()]
    lines = [line.split() for line in kymo("report", "trace").stdout.splitlines()[-2:]]
    assert lines[0][1:] == ["2.50", "s", "2.50", "s", "1", "2.50", "s", "long"]
    assert lines[1] == ["0.0%", "1.50", "us", "1.50", "us", "1", "1.50", "us", "short"]


def test_a_pause_holds_for_every_thread(script):
    script("instant before pause instant hidden thread instant hidden resume instant after")
    assert [event["name"] for event in dump()] == ["before", "after"]
    assert [event["name"] for event in dump("trace", "--all")] == ["before", "kymo:pause", "kymo:resume", "after"]

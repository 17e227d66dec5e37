"""Cuts of `.prv` files."""

import json
import random
from pathlib import Path

from chop.helpers import broadcasts, chop, clipped, intervals, messages_within
from support.harness import dump, kymo
from support.paraver import Paraver

TWO_APPLICATIONS = """\
#Paraver (01/01/2026 at 10:00):100_ns:1(4):2:1(1:1):2(1:1,2:1),3
c:1:1:1:1
c:2:1:2:1:2
c:2:2:1:1
1:1:1:1:1:0:100:1
1:2:2:1:1:0:100:1
1:3:2:2:1:0:40:1
1:4:2:2:2:5:15:1
2:3:2:2:1:5:60000019:7:60000119:70:42000050:11
2:3:2:2:1:10:60000019:8:60000119:80:1000:3:2000:9
2:3:2:2:1:15:50000003:19
2:3:2:2:1:20:50000003:0
2:3:2:2:1:30:42000050:12:60000019:0:60000119:0
1:3:2:2:1:40:90:13
2:3:2:2:1:40:42000050:13:50000002:8:50100004:1
2:2:2:1:1:80:50000002:8:50100004:1
2:2:2:1:1:90:50000002:0
2:3:2:2:1:90:50000002:0:1000:0:60000019:0:60000119:0
"""
ROW = "LEVEL THREAD SIZE 4\nTHREAD 1.1.1\nTHREAD 2.1.1\nTHREAD 2.2.1\nworker\n"


def read_cut():
    """The support's reader takes no comments."""
    lines = Path("cut.prv").read_text().splitlines(keepends=True)
    Path("plain.prv").write_text("".join(lines[:1] + [line for line in lines if not line.startswith("#")]))
    return Paraver("plain.prv")


def test_what_is_open_is_opened_again_and_closed():
    Path("two.prv").write_text(TWO_APPLICATIONS)
    Path("two.row").write_text(ROW)
    chop("two.prv", "--from", 20, "--to", 60, "--ranks", 2)
    header, communicator, comment, ranks, *records = Path("cut.prv").read_text().splitlines()
    assert (header, communicator) == ("#Paraver (01/01/2026 at 10:00):40_ns:1(4):1:1(2:1),1", "c:1:1:1:1")
    assert comment.endswith(':CUTTER:ORIGINAL:"two.prv":20:20:60')
    assert "ranks 2" in ranks
    assert [line for line in records if line[0] == "1"] == ["1:3:1:1:1:0:20:1", "1:3:1:1:1:20:40:13"]
    assert [row[3:] for row in read_cut().events()] == [
        *[(0, 60000019, 7), (0, 60000119, 70), (0, 60000019, 8), (0, 60000119, 80), (0, 1000, 3)],
        *[(10, 42000050, 0), (10, 60000019, 0), (10, 60000119, 0)],
        *[(20, 42000050, 13), (20, 50000002, 8), (20, 50100004, 1)],
        *[(40, 50000002, 0), (40, 1000, 0), (40, 60000119, 0), (40, 60000019, 0), (40, 40000001, 0)],
    ]
    assert Path("cut.row").read_text() == "LEVEL THREAD SIZE 2\nTHREAD 1.1.1\nworker\n"

    # The other member's call is outside.
    chop("two.prv", "--from", 20, "--to", 60)
    assert "50100004" not in Path("cut.prv").read_text()
    assert "never changed" in chop("two.prv", "--to", 60, out="two.prv", status=1).stderr


def test_any_range_is_clipped_and_replays(recorded):
    path = recorded.with_suffix(".prv")
    spans, whole = intervals(dump(path)), Paraver(path)
    edges = sorted({time + step for *_, begin, end in spans for time in (begin, end) for step in (0, 1)})[:-1]
    chance = random.Random(3)
    for _ in range(10):
        start, end = sorted(chance.sample(edges, 2))
        chop(path, "--from", start, "--to", end)
        cut = read_cut()
        assert (cut.length, cut.times) == (end - start, sorted(cut.times))
        states, kept = ([(*one[:3], one.state, *one[3:5]) for one in trace.states] for trace in (whole, cut))
        assert sorted(kept) == clipped(states, start, end)
        assert intervals(dump("cut.prv")) == clipped(spans, start, end)
        assert sorted(cut.messages) == messages_within(whole, start, end)
        assert len({tuple(sizes) for sizes in broadcasts(cut)} - {()}) <= 1
        kymo("idealise", "cut.prv", "-o", "ideal.prv")


def test_both_kinds_have_one_region_of_interest(recorded):
    chop(recorded)
    chop(recorded.with_suffix(".prv"), out="cut.prv.gz")
    own, converted = (json.loads(kymo("pop", cut, "--json").stdout)["runs"][0] for cut in ("cut", "cut.prv.gz"))
    assert [own[key] for key in ("runtime_ns", "load_balance")] == [
        converted[key] for key in ("runtime_ns", "load_balance")
    ]


def test_some_ranks_replay(recorded):
    for trace, cut in ((recorded, "cut"), (recorded.with_suffix(".prv"), "cut.prv")):
        chop(trace, "--roi", "--ranks", "0-1", out=cut)
        assert json.loads(kymo("pop", cut, "--json").stdout)["runs"][0]["ranks"] == 2
    assert broadcasts(read_cut()) == [[1, 2, 3, 4, 5, 6]] * 2

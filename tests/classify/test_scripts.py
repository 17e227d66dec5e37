"""The shapes of `perf script` text, where it comes from, and what may be wrong with it."""

import gzip
import json
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from classify.helpers import KERNEL, classify, frame, sample, weights
from support.harness import KYMO, ROOT, info, kymo, run

SCRIPT = sample("leaf", "main", weight=3) + sample("other", "main", weight=4)
LEAF = f" {frame('leaf')}"


@pytest.mark.parametrize(
    ("text", "weight"),
    [
        (f"        pool 2 3     7     1.000000:          5 cycles: {LEAF}\n", 5),
        (f"pool 2 3 6/7 [001] 1.000000001: 5 cpu/event=0x3c/u: \n\t{LEAF}\n", 5),
        (f"pool 2 3    -1 [-01] K   1.000000: cycles:ppp: \n\t{LEAF}\n", 1),
        (f"pool 2 3     7     1.000000:          5 {LEAF}\n", 5),
        ("pool 2 3     7     1.000000:      559047220740 leaf\n", 1),
        (f"pool 2 3     7     1.000000:          5 faults:  {frame('[unknown]', '//anon')}{LEAF}\n", 5),
        (f"pool 2 3     7 [000] 1.000000: sched:sched_switch: prev_comm=a ==> next_pid=1\n\t{LEAF}\n", 1),
        ("pool 2 3     7     1.000000:          5 cycles: \n\t    12a0 leaf (/opt/my (old)/app (deleted))\n", 5),
        ("pool 2 3     7     1.000000:          5 cycles: \n\t    12a0 leaf+0x4\n  a.c:1 (inlined)\n", 5),
        (f"# ========\n# cmdline : perf\nx 0 0.000000: PERF_RECORD_COMM: a\npool 2 3 7 1.000000: 5 c: {LEAF}\n", 5),
    ],
)
def test_shape(text, weight):
    assert weights(text * 2) == {"leaf": 2 * weight}
    assert weights(text, "@^pool 2 3$ : Pool") == {"Pool": weight}


@pytest.mark.parametrize(
    "saved",
    [
        SCRIPT.replace("\n", "\r\n").encode("utf-8-sig"),
        SCRIPT.encode("utf-16"),
        SCRIPT.replace("\n", "\r"),
        SCRIPT.replace("\n", "  \n\n"),
        SCRIPT.replace("\n\n", "\n"),
        SCRIPT.expandtabs().rstrip(),
        gzip.compress(SCRIPT.encode(), mtime=0),
    ],
    ids=["windows", "utf-16", "cr", "spaced", "unspaced", "pasted", "gzip"],
)
def test_as_it_may_be_saved(saved):
    assert weights(saved, "leaf/main : Both") == {"Both": 3, "other": 4}
    assert (info("script.txt")["events"], info("script.txt")["complete"]) == (2, True)


def test_pipes():
    Path("script.gz").write_bytes(gzip.compress(SCRIPT.encode()))
    for command in ['cat script.gz | "$0" classify - --cycles', '"$0" classify <(zcat script.gz) --cycles']:
        assert run("bash", "-c", command, KYMO).stdout == "other;4\nleaf;3\n"
    assert "2 samples of cycles" in run("bash", "-c", '"$0" report - < script.gz', KYMO).stdout


def test_events_are_kept_apart():
    script = sample("a", event="page-faults:u", weight=99) + 2 * sample("b", event="cycles:u")
    done = classify(script, "", "--cycles")
    assert done.stdout == "b;20\n" and "leaves out page-faults:u (1 sample); --event" in done.stderr
    assert weights(script, "", "--event", "page-faults:u") == weights(script, "", "--event", "Page-Faults") == {"a": 99}
    assert "may be any of" in classify(script, "", "--event", "u", status=1).stderr
    assert 'no event "x", only page-faults:u' in classify(script, "", "--event", "x", status=1).stderr


@pytest.mark.parametrize("text", ["", "# captured on : today\n", "a 1 1.000000: PERF_RECORD_EXIT(1:1)\n", "words\n"])
def test_no_samples(text):
    done = classify(text, "", status=1)
    assert done.stdout == "" and "it has no samples" in done.stderr and "perf record -g" in done.stderr


def test_what_is_no_script():
    assert "it has no samples" in kymo("classify", ROOT / "tests/samples/v1/clean", status=1).stderr
    assert "give what `perf script" in classify(b"PERFILE2\x68\0\0\0", "", status=1).stderr
    assert "line 1 is no part of a sample" in classify(SCRIPT.replace(".", ","), "", status=1).stderr
    assert "8 MiB in a row" in kymo("classify", "/dev/zero", status=1).stderr
    assert "64 bits" in classify(2 * sample("a", weight=2**63), "", status=1).stderr


def test_the_frames_of_a_damaged_head_join_no_other_sample():
    done = classify("A title\n" + SCRIPT + sample("stray", weight="1,000"), "stray : Stray", "--cycles")
    assert done.stdout == "other;4\nleaf;3\n"
    assert "line 1 is no part" in done.stderr and "left out 3 such" in done.stderr
    assert not info("script.txt")["complete"]


@pytest.mark.parametrize("kept", [8, 33, -12, -4])
def test_a_sample_that_is_cut_off_is_left_out(kept):
    done = classify(SCRIPT + sample("third", "main")[:kept], "", "--cycles")
    assert done.stdout == "other;4\nleaf;3\n" and "cut off; the samples before line 9" in done.stderr


def test_a_gzip_file_that_is_cut_off():
    done = classify(gzip.compress((SCRIPT * 50).encode())[:-8], "", "--json")
    assert json.loads(done.stdout)["samples"] == 99 and "cut off" in done.stderr


def test_lost_samples_are_told():
    assert "lost 12 events" in classify(SCRIPT + "app 7 2.000000: PERF_RECORD_LOST lost 12\n", "").stderr


def expected_name(stack, command, rules, stack_max):
    """The class, or else the symbol, by the plainest reading of the rules."""
    named = [one for one in stack if one[0] != "[unknown]"]
    named = [one for place, one in enumerate(named) if place == 0 or one != named[place - 1]]

    def hits(pattern, one):
        return re.search(pattern, one[0]) or (one[1] == KERNEL and re.search(pattern, "k" + one[0]))

    for one in named[:stack_max]:
        for (first, *others), name in rules:
            if hits(first, one) and all(any(hits(other, any_one) for any_one in named) for other in others):
                return name
    return "Workers" if command.startswith("pool") else named[0][0] if named else command


@pytest.mark.parametrize("seed", range(3))
def test_random_scripts_of_many_pieces(seed):
    chance = random.Random(seed)
    functions = [f"{stem}{number}" for stem in ["f", "ns::g<a (b), c>::h", "_x"] for number in range(12)]
    frames = [(name, module) for name in [*functions, "[unknown]"] for module in ["/opt/a (b)/app", KERNEL]]
    patterns = [
        f"{start}{number}{end}" for start in ["f", "^kf", "::h", "^_x"] for number in "135" for end in ["", "$"]
    ]
    rules = [([first, *chance.sample(patterns, chance.randrange(3))], f"C{chance.randrange(5)}") for first in patterns]
    rules, stack_max = chance.sample(rules, 10), chance.randrange(1, 8)
    kinds = []
    for _ in range(400):
        stack = [one for one in chance.choices(frames, k=chance.randrange(9)) for _ in range(chance.choice([1, 1, 2]))]
        command, weight = chance.choice(["app", "pool 1", "[a: 1.5]"]), chance.randrange(1, 2**40)
        event = chance.choice(["cycles", "faults"])
        text = sample(*stack, weight=weight, command=command, ids=str(chance.randrange(9)), event=event)
        kinds.append((text, expected_name(stack, command, rules, stack_max), weight * (event == "cycles")))
    # More than the pieces that two threads have under way at once.
    taken, expected = chance.choices(kinds, k=30_000), Counter()
    for _, name, weight in taken:
        expected[name] += weight
    written = "@^pool : Workers\n" + "".join(f"{'/'.join(parts)} : {name}\n" for parts, name in rules)
    script = "".join(text for text, _, _ in taken)
    flags = ["--json", "--event", "cycles", "--stack-max", stack_max]
    done = classify(script + "?\n", written, *flags, env={"RAYON_NUM_THREADS": 2})
    result = json.loads(done.stdout)
    assert {row["name"]: row["weight"] for row in result["classes"] + result["unmatched"]} == +expected
    assert f"line {len(script.splitlines()) + 1} is no part" in done.stderr

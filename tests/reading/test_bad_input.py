"""What a program passes wrongly is counted, and what it names strangely stays text."""

import csv
import io
import json
import signal
from pathlib import Path

import h5py
import pytest

from support.harness import dump, info, kymo, regions
from support.paraver import Paraver, load_with_pypop

NAMES = [
    'say "hi"',
    "a:b:1",
    "a,b",
    "two\nlines",
    "cr\rlf",
    "=1+1",
    "@x",
    "back\\slash",
    "\x1b[31m",
    "é 日本",
    "",
    " ",
    "VALUES",
]


def test_faults_are_counted_with_their_names(script):
    done = script(["null", "begin", "caf\udce9", "end", "caf\udce9", "end", "never", "begin", "open", "id", "77"])
    assert (done.stdout, done.stderr) == ("", "")
    facts = info()
    assert [facts[key] for key in ["bad_names", "escaped_names", "ends_without_begin", "begins_without_end"]] == [1] * 4
    assert facts["complete"]
    assert set(regions()) == {"caf\\xe9", "open"}
    assert [event["name"] for event in dump() if event["phase"] == "i"] == ["never", "(unknown name)"]
    text = kymo("info", "trace").stdout
    assert "1 end without a begin: never (1)" in text
    assert "1 begin without an end: open (1)" in text


def test_each_repair_says_why(script):
    script("begin a begin b end a end b begin c begin d kill", status=-signal.SIGKILL)
    ends = [(event["name"], event.get("repaired")) for event in dump() if event["phase"] != "B"]
    assert ends == [("b", "crossed"), ("a", None), ("b", "stray_end"), ("d", "interrupted"), ("c", "interrupted")]
    assert [thread["text"] for thread in info()["open_regions"]] == ["process 0 was in d, inside c"]
    assert "did not end cleanly" in kymo("report", "trace").stderr


def test_absurd_times_harm_no_output(script):
    script(f"complete far {2**63 - 1} {2**63 - 1} complete long 5 {2**63 - 1} complete negative 9 {2**64 - 5}")
    assert (info()["lost_events"], set(regions())) == (1, {"far", "long"})
    kymo("convert", "trace", "--to", "prv", "-o", "out")
    Paraver("out.prv").check_rules()
    assert info()["duration_ns"] == 2**62
    assert regions()["long"]["inclusive_ns"] == 2**62 - 5


@pytest.fixture
def named(script):
    script([word for name in NAMES for word in ["begin", name, "counter", name, "1", "end", name]])


@pytest.mark.usefixtures("named")
class TestNamesStayText:
    def test_in_json(self):
        kymo("convert", "trace", "--to", "chrome", "-o", "out.json")
        chrome = json.loads(Path("out.json").read_text())["traceEvents"]
        assert [event["name"] for event in chrome if event["ph"] == "B"] == NAMES
        assert [event["name"] for event in dump() if event["phase"] == "B"] == NAMES
        assert set(regions()) == set(NAMES)

    def test_in_hdf5(self):
        kymo("convert", "trace", "--to", "hdf5", "-o", "out.h5")
        with h5py.File("out.h5") as file:
            assert [file["names"][row]["name"].decode() for row in file["region"]["name"]] == NAMES

    def test_in_spreadsheets(self):
        expected = ["'" + name if name[:1] in ("=", "@") else name for name in NAMES]
        kymo("convert", "trace", "--to", "csv", "-o", "out")
        with open("out/names.csv", newline="") as file:
            assert [row["name"] for row in csv.DictReader(file)] == expected
        report = kymo("report", "trace", "--csv", text=False).stdout.decode()
        assert {row["name"] for row in csv.DictReader(io.StringIO(report, newline=""))} == set(expected)

    def test_on_a_terminal(self):
        table = kymo("report", "trace").stdout
        # Each name is that of a region and of a counter.
        assert len(table.splitlines()) == 7 + 2 * len(NAMES)
        assert "\x1b" not in table

    def test_in_paraver(self):
        kymo("convert", "trace", "--to", "prv", "-o", "out.prv")
        pypop = load_with_pypop("out.prv")
        shown = [
            pypop["values"]["60000019"][str(value)] for *_, kind, value in pypop["event"] if kind == 60000019 and value
        ]
        changed = {"two\nlines": "two\\nlines", "cr\rlf": "cr\\rlf", "\x1b[31m": "\\u{1b}[31m", "": '""', " ": '" "'}
        assert shown == [changed.get(name, name) for name in NAMES]

"""A `.prv` reads to its own records, however it was saved."""

import gzip
import hashlib
import random
from pathlib import Path

import h5py
import pytest

from support.harness import dump, info, kymo, regions

from .traces import tables, write

HEADER = "#Paraver (01/02/2026 at 10:00):100_ns:1(2):1:2(1:1,1:1),1\nc:1:1:2:1:2\n"
BODY = """1:1:1:1:1:0:40:1
1:2:1:2:1:0:10:1
2:1:1:1:1:5:60000019:7:42000050:12
1:2:1:2:1:10:60:3
2:2:1:2:1:10:50000001:2
1:1:1:1:1:40:50:4
2:1:1:1:1:40:50000001:1:1000:-3
3:1:1:1:1:40:50:2:1:2:1:10:60:4096:9
2:1:1:1:1:50:50000001:0:1000:18446744073709551615
2:2:1:2:1:60:50000001:0:1000:9007199254740993
2:1:1:1:1:100:60000019:0:40000001:0
"""
PCF = """STATES
1    Running hard

EVENT_TYPE
0 60000019 User function
0 60000020 Thread function
VALUES
0 End
7 solve it \nEVENT_TYPE
0 1000 Phase
VALUES
-1 The last
"""
RECORDS = ("state", "event", "comm")


def saved(text, name="run.prv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def test_the_rows_are_the_file_s_own():
    states, events, messages = tables(saved(HEADER + BODY), *RECORDS)
    assert states[0] == [1, 1, 1, 0, 40, 1, 1]
    assert (len(states), len(events)) == (4, 11)
    assert [row[5] for row in events if row[4] == 1000] == [-3, -1, 2**53 + 1]
    assert messages == [[1, 1, 1, 2, 1, 2, 40, 50, 10, 60, 4096, 9, 1]]


def test_labels_name_the_regions_and_hold_for_every_type_of_their_block():
    trace = saved(HEADER + BODY)
    assert set(regions(trace)) == {"MPI_Send", "MPI_Recv", "event 60000019: 7"}
    saved(PCF, "run.pcf")
    saved("LEVEL NODE SIZE 1\nnode17\n\nLEVEL THREAD SIZE 2\nfirst\nTHREAD 1.2.1\n", "run.row")
    assert {name: own["exclusive_ns"] for name, own in regions(trace).items()} == {
        "solve it": 85,
        "MPI_Recv": 50,
        "MPI_Send": 10,
    }
    states, values, threads = tables(trace, "state_labels", "event_values", "thread")
    assert states == [[1, "Running hard"]]
    assert [60000020, 7, "solve it"] in values
    assert [(row[5], row[-1]) for row in threads] == [("node17", "first"), ("node17", "")]
    ends = [event for event in dump(trace) if (event["name"], event["phase"]) == ("MPI_Send", "E")]
    assert ends[0]["args"] == {"Phase": "The last"}


def shuffled(text):
    lines = text.splitlines(keepends=True)
    random.Random(1).shuffle(lines)
    return "".join(lines)


@pytest.mark.parametrize(
    "text",
    [
        (HEADER + BODY).replace("\n", "\r\n"),
        (HEADER + BODY).replace("\n", " \n\n# a comment\n  "),
        "\ufeffnew format\n" + HEADER.replace("c:", "C:") + BODY.rstrip(),
        (HEADER + BODY).encode("utf-16"),
        HEADER + "4:1:1:1:1:0:1:2:3\n" + shuffled(BODY),
        gzip.compress((HEADER + BODY).encode()),
    ],
    ids=["crlf", "blanks and comments", "bom and no last line end", "utf-16", "unsorted", "gzip"],
)
def test_it_reads_the_same_however_it_was_saved(text):
    assert tables(saved(text, "other.txt"), *RECORDS, "region") == tables(saved(HEADER + BODY), *RECORDS, "region")
    assert info("other.txt")["warnings"] == []


@pytest.mark.parametrize(
    ("header", "unit", "cpus", "applications"),
    [
        ("(1/2/26 at 10:00):100:0:1:2(1:0,1:0)", 1000, [], 1),
        ("(now):100_ms:3:1:2(1:1,1:3),0", 10**6, [1, 1, 1], 1),
        ("(now):100_us:2(1,4):2:1(1:1):1(1:2),0", 1000, [1, 4], 2),
        ("(now):100_NS:1(2):2:1(1:1),0:1(1:1),0", 1, [2], 2),
        ("(now):100_ns:1(2):2:1(1:1),0,1(1:1)", 1, [2], 2),
        ("(now):100_ns:1(2):2:1(1:1),1(1:1)", 1, [2], 2),
    ],
)
def test_every_form_of_the_header(header, unit, cpus, applications):
    last = "2:1" if applications == 2 else "1:2"
    trace = saved(f"#Paraver {header}\n1:0:{last}:1:3:100:1\n")
    assert tables(trace, "state") == [[[int(last[2]), 1, 0, 3 * unit, 100 * unit, 1, applications]]]
    kymo("convert", trace, "--to", "prv", "-o", "copy.prv")
    kymo("convert", "copy.prv", "--to", "hdf5", "-o", "out.h5")
    with h5py.File("out.h5") as file:
        facts = [file.attrs[key].tolist() for key in ("ns_elapsed", "procs_per_node", "num_appl", "commsize")]
    assert facts == [100 * unit, cpus, applications, 2]


def test_info_has_the_header_s_facts_and_the_digest():
    summary = info(saved(HEADER + BODY), "--md5")
    assert summary["md5"] == hashlib.md5((HEADER + BODY).encode()).hexdigest()
    keys = ("captured", "commsize", "processes", "events", "messages", "duration_ns", "complete")
    assert [summary[key] for key in keys] == ["01/02/2026 at 10:00", 2, 2, 11, 1, 100, True]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1:1:1:1:1:0:40", "too few fields"),
        ("1:1:1:1:1:0:40:1:1", "too many fields"),
        ("1:1:1:1:1:50:40:1", "ends before it begins"),
        ("2:1:1:3:1:5:1:1", "does not declare"),
        ("2:1:1:1:0:5:1:1", "does not declare"),
        ("2:1:1:1:1:-5:1:1", "negative"),
        ("2:1:1:1:1:5:1:1,5", "whole number"),
        ("2:1:1:1:1:5:1:18446744073709551616", "64 bits"),
        ("c:1:2:3:1", "as many tasks"),
        ("2;1;1;1;1;5;1;1", "between colons"),
    ],
)
def test_a_malformed_line_is_named(line, cause):
    # The file spans several of the pieces that are read at once.
    message = kymo("info", saved(HEADER + BODY * 5000 + line + "\n" + BODY), status=1).stderr
    assert "line 55003: " in message
    assert cause in message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        (BODY, "no header"),
        ("#Paraver (x):100_ns:1(1):1:2(1:1)\n", "2 tasks, but lists 1"),
        ("#Paraver (x):100_ns:1(1):1:1(4000000000:1)\n", "past the limit"),
        ("#Paraver (x):100_ns:1(1", "line 1: the header lacks"),
    ],
)
def test_a_bad_header_is_refused(text, cause):
    assert cause in kymo("info", saved(text), status=1).stderr


def test_a_file_cut_anywhere_reads_up_to_the_cut_and_says_so():
    whole = HEADER + "2:1:1:1:1:0:40000001:1\n" + BODY
    (events,) = tables(saved(whole), "event")
    for length in [*range(len(whole) - 45, len(whole) - 1, 4), whole.rindex("2:1:1:1:1:100")]:
        summary = info(saved(whole[:length]))
        assert (summary["complete"], "cut off" in summary["warnings"][0]) == (False, True), length
        assert all(row in events for row in tables("run.prv", "event")[0])


def test_a_cut_archive_reads_up_to_the_cut():
    write([[("Barrier", 10 * step, 10 * step + 5) for step in range(5000)]], end=50_000)
    packed = gzip.compress(Path("run.prv").read_bytes())
    summary = info(saved(packed[: len(packed) // 2], "cut.prv.gz"))
    assert not summary["complete"]
    assert 5000 < summary["events"] < 15_000


@pytest.mark.parametrize("to", ["chrome", "dasf"])
def test_other_formats_keep_its_regions(to):
    saved(PCF, "run.pcf")
    kymo("convert", saved(HEADER + BODY), "--to", to, "-o", "out")
    assert regions("out") == regions("run.prv")


def test_it_can_be_compressed_beside_its_labels_but_not_overwritten():
    saved(PCF, "run.pcf")
    kymo("convert", saved(HEADER + BODY), "--to", "prv", "-o", "run.prv.gz")
    assert tables("run.prv.gz", *RECORDS) == tables("run.prv", *RECORDS)
    assert "never changed" in kymo("convert", "run.prv", "--to", "prv", "-o", "run.prv", status=1).stderr


def test_labels_may_have_lines_that_end_in_cr():
    Path("run.prv").write_text("#Paraver (x):9_ns:1(1):1:1(1:1)\n1:1:1:1:1:0:9:1\n")
    Path("run.pcf").write_bytes(b"STATES\r1 Busy\r")
    Path("run.row").write_bytes(b"LEVEL THREAD SIZE 1\rmain\r")
    assert ",main,Busy," in kymo("histogram", "run.prv", "--csv").stdout

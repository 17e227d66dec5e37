"""Tracy's CSV as people save it, and `.prof` files that are not what they should be."""

import gzip
import marshal
import os
import struct

import pytest

from store.profiles import HEADER, add, real_prof, rows_of, written

ROWS = [
    HEADER.split(","),
    ["Grid<int, 3>::größe", "src/grid.hpp", "12", "9000", "75.000000", "3", "3000", "1000", "5000", "2000.500000"],
    ["solve", "src/cg.cpp", "7", "3000", "25.000000", "1", "3000", "3000", "3000", "0.000000"],
]
FIGURES = [
    ["Grid<int, 3>::größe", "src/grid.hpp", 12, 9000, 75.0, 3, 3000, 1000, 5000, 2000.5, None],
    ["solve", "src/cg.cpp", 7, 3000, 25.0, 1, 3000, 3000, 3000, 0.0, None],
]


def text(rows=ROWS, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


SAVED = {
    "clean": text(),
    "semicolons": text(separator=";"),
    "decimal commas": text([[*row[:2], *(cell.replace(".", ",") for cell in row[2:])] for row in ROWS], ";"),
    "tabs": text(separator="\t"),
    "a word as the separator": text(separator="<|>"),
    "a byte order mark": "\ufeff" + text(),
    "UTF-16": text().encode("utf-16"),
    "CRLF": text(end="\r\n"),
    "no last line end": text().strip(),
    "empty rows": "\n" + text(end="\n\n,,,,,,,,,\n"),
    "a title": "Zones of the nightly run, by name\n\n" + text(),
    "sums below": text() + "Total,,19,12000,100,4,,,,\n",
    "reordered": text([row[::-1] for row in ROWS]),
    "capitals": text([[title.upper() for title in ROWS[0]], *ROWS[1:]]),
    "quotes": text([[f'"{cell}"' for cell in row] for row in ROWS]),
    "percentiles": text([[*ROWS[0], "percentile_ns", "truncated_mean_ns"], *([*row, "5", "6"] for row in ROWS[1:])]),
    "gzip": gzip.compress(text().encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_csv_as_it_is_saved_gives_the_same_rows(way):
    assert [list(row.values()) for row in rows_of(written("zones.csv", SAVED[way]))] == FIGURES


def test_a_row_for_each_call_is_summed():
    calls = "name,src_file,src_line,ns_since_start,exec_time_ns,thread,value\n"
    calls += "f<a, b>,a.c,1,0,100,1,x, y\nf<a, b>,a.c,1,700,300,2,\nplot,,,5,,,3.5\n"
    (row,) = rows_of(written("calls.txt", calls))
    assert list(row.values()) == ["f<a, b>", "a.c", 1, 400, 40.0, 2, 200, 100, 300, pytest.approx(141.42, 1e-4), None]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not Tracy's CSV"),
        ("a,b\n1,2\n", "not Tracy's CSV"),
        ("MessageName,total_ns\nhello,5\n", "without -m"),
        (text().replace(",counts", ",calls"), "no column counts"),
        (text().replace("min_ns", "max_ns"), "two columns max_ns"),
        (text()[:-30], "line 3: it has"),
        (text().replace("9000", "many"), 'line 2: its total_ns is "many"'),
        (text().replace("9000", "-9000"), "from 0 up"),
        (text(separator=";").replace("9000", "9.000"), "thousands separators"),
        (text().replace(".000000", ",000000"), "more fields than the header"),
        (HEADER + "\n" + "x" * (17 << 20), "16 MiB"),
    ],
    ids=lambda value: value[:24],
)
def test_a_csv_that_is_wrong_is_refused_with_the_cause(content, cause):
    assert cause in add(written("zones.csv", content), status=1).stderr
    assert not os.path.exists("store.h5")


def test_a_prof_is_known_by_its_content_and_may_be_compressed():
    content = real_prof("run.prof").read_bytes()
    assert rows_of("run.prof") == rows_of(written("out", content)) == rows_of(written("z.gz", gzip.compress(content)))


KEY = marshal.dumps(("app.py", 1, "f"), 2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"{" + KEY, "cut off"),
        (b"{" + KEY + marshal.dumps(compile("open('ran', 'w')", "", "exec")) + b"0", "holds code"),
        (b"{" + KEY + marshal.dumps({1}) + b"0", "which no profile has"),
        (b"{" + b")\x01" * 100_000, "nests"),
        (b"{(" + struct.pack("<i", 2**31 - 1), "cut off"),
        (b"{" + KEY + b"r\x09\0\0\0", "refers"),
        (marshal.dumps({("app.py", 1, "f"): (1, 1, float("nan"), 1.0, {})}), "not a function with its calls"),
        (marshal.dumps([1]), "does not start as one"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_prof_that_is_wrong_is_refused_and_never_run(content, cause):
    assert cause in add(written("run.prof", content), status=1).stderr
    assert not os.path.exists("ran") and not os.path.exists("store.h5")


def test_a_prof_has_a_limit_also_where_it_unfolds():
    name = "x" * (1 << 20)
    repeating = marshal.dumps({("app.py", line, name): (1, 1, 1.0, 1.0, {}) for line in range(300)})
    assert len(repeating) < 2 << 20
    assert "256 MiB" in add(written("run.prof", repeating), status=1).stderr
    os.truncate("run.prof", 1 << 40)
    assert "at most 256 MiB" in add("run.prof", status=1).stderr


def test_a_capture_needs_tracys_exporter():
    assert "tracy-csvexport" in add(written("run.tracy", b"tr\xfdP"), status=1, env={"PATH": "/nowhere"}).stderr

"""`kymo remove` on the traces of Paraver and Dimemas."""

import gzip
from pathlib import Path

import pytest

from support.harness import kymo

PRV = b"#Paraver (01/02/2026 at 10:00):100_ns:1(1):1:1(1:1)\n1:1:1:1:1:0:100:1\n"
DIM = b'#DIMEMAS:"x.dim":1,000000000000000099:1(1),0\n'
LABELS = {"x.pcf": b"DEFAULT_OPTIONS\n", "x.row": b"LEVEL CPU SIZE 1\n"}


def write(files, folder="."):
    Path(folder).mkdir(exist_ok=True)
    for name, content in files.items():
        Path(folder, name).write_bytes(content)


def left(folder="."):
    return {path.name for path in Path(folder).iterdir()}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.prv", PRV),
        ("x.prv.gz", gzip.compress(PRV)),
        ("x.dim", DIM),
        ("x.PRV", b"\xef\xbb\xbf\r\n" + PRV.replace(b"\n", b"\r\n")),
        ("x.prv", b"new format\n" + PRV),
        ("x.prv.gz", gzip.compress(PRV)[:-12]),
        ("x.prv", b""),
    ],
    ids=["plain", "compressed", "dimemas", "edited", "new format", "cut", "empty"],
)
def test_a_trace_goes_with_its_labels_and_nothing_else(name, content):
    others = dict.fromkeys(["x", "x.txt", "x.prv.pcf", "x.chop.prv", "x.chop.pcf", "xx.row", "x.prv.bak"], PRV)
    write({name: content} | LABELS | others)
    assert kymo("remove", name).stderr == ""
    assert left() == set(others)


def test_a_stem_may_have_dots_and_labels_may_be_missing():
    write({"x.chop.prv": PRV, "x.chop.row": b""} | LABELS, "runs")
    kymo("remove", "runs/x.chop.prv")
    assert left("runs") == set(LABELS)


def test_shared_labels_go_with_the_last_trace():
    write({"x.prv": PRV, "x.prv.gz": gzip.compress(PRV), "x.dim": DIM} | LABELS)
    assert kymo("remove", "x.prv").stderr == "kymo: x.prv: its labels stay for x.dim\n"
    kymo("remove", "x.dim")
    assert left() == {"x.prv.gz", *LABELS}
    kymo("remove", "x.prv.gz")
    assert not left()


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [("x.prv", b"my private key\n", "Paraver"), ("x.prv.gz", gzip.compress(DIM), "Paraver"), ("x.dim", PRV, "Dimemas")],
    ids=["text", "compressed", "dimemas"],
)
def test_a_file_that_only_has_the_name_stays(name, content, kind):
    write({name: content} | LABELS)
    assert kymo("remove", name, status=1).stderr == f"kymo: {name}: it is not a {kind} trace; nothing was removed\n"
    assert left() == {name, *LABELS}


def test_labels_are_no_trace():
    write({"x.prv": PRV} | LABELS)
    kymo("remove", "x.pcf", "--missing-ok", status=1)
    assert left() == {"x.prv", *LABELS}


def test_a_link_goes_and_not_what_it_points_to():
    write({"x.prv": PRV} | LABELS, "kept")
    for name in left("kept"):
        Path(name).symlink_to(Path("kept", name))
    kymo("remove", "x.prv")
    assert (left(), left("kept")) == ({"kept"}, {"x.prv", *LABELS})


@pytest.mark.parametrize("name", ["x.prv", "trace"])
def test_a_missing_trace_is_an_error_unless_that_is_expected(name):
    write(LABELS)
    assert f"{name}: No such file" in kymo("remove", name, status=1).stderr
    assert kymo("remove", name, "--missing-ok").stderr == ""
    assert left() == set(LABELS)

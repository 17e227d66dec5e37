"""Single events, their arguments, and the caller's mistakes."""

import os

from python.scripts import events, execute, outline, script
from support.harness import info, record


def arguments_of(source):
    (event,) = events(source)
    assert info()["lost_events"] == 0
    return event["args"]


def test_plain_calls():
    found = events("""
        start = now()
        begin("a", x=1)
        instant("b", x=2)
        counter("c", 3)
        end("a", x=4)
        complete("d", start, now() - start, x=5)
    """)
    assert outline(found) == "X:d B:a i:b C:c E:a"
    assert [event["args"] for event in found] == [{"x": 5}, {"x": 1}, {"x": 2}, {"value": 3}, {"x": 4}]


def test_an_event_may_have_a_track_by_name_and_any_id():
    (found,) = events('event("b", "copy", id=2**64 - 1, time_ns=70, process="gpu", thread="stream", args={"a b": 1})')
    expected = {"phase": "b", "id": 2**64 - 1, "time_ns": 70, "pid": "gpu", "tid": "stream", "args": {"a b": 1}}
    assert {key: found[key] for key in expected} == expected


def test_values_keep_their_types_and_nest():
    values = {"no": False, "low": -(2**63), "high": 2**64 - 1, "one": 1.0, "none": None, "": "", "deep": [{"a": [1.5]}]}
    assert repr(arguments_of(f"instant('i', **{values!r})")) == repr(values)


def test_numpy_needs_no_conversion():
    found = arguments_of("""
        import numpy as np
        event("i", np.str_("i"), id=np.uint8(1), args={
            "scalars": [np.int8(-3), np.uint64(2**63), np.float32(0.5), np.longdouble(2), np.bool_(True), np.str_("s")],
            "integer": np.int64(7), "truth": np.bool_(False), "matrix": np.arange(4).reshape(2, 2),
            "huge": np.broadcast_to(0.0, (10**6, 10**6)),
        })
    """)
    assert repr(found) == repr(
        {
            "scalars": [-3, 2**63, 0.5, 2.0, True, "s"],
            "integer": 7,
            "truth": False,
            "matrix": [[0, 1], [2, 3]],
            "huge": "<ndarray of shape (1000000, 1000000)>",
        }
    )


def test_other_values_become_their_nearest_plain_form():
    found = arguments_of("""
        import collections, dataclasses, datetime, enum, pathlib, uuid
        Point = dataclasses.make_dataclass("Point", ["x"])
        instant("i", point=Point({3}), colour=enum.Enum("Colour", "red").red, day=datetime.date(2020, 1, 2),
                path=pathlib.Path("a/b"), keys={1: 0, None: 0, (1, 2): 0}, vast=10**30, complex=1j, surrogate="\\udc80",
                counts=collections.Counter("aa"), uuid=uuid.UUID(int=1))
    """)
    assert found == {
        "point": {"x": [3]},
        "colour": 1,
        "day": "2020-01-02",
        "path": "a/b",
        "keys": {"1": 0, "None": 0, "(1, 2)": 0},
        "vast": str(10**30),
        "complex": "1j",
        "surrogate": "\\udc80",
        "counts": {"a": 2},
        "uuid": "00000000-0000-0000-0000-000000000001",
    }


def test_a_value_that_cannot_be_stored_costs_only_itself():
    found = arguments_of("""
        class Hostile:
            def __repr__(self): raise RuntimeError
            def __getattr__(self, name): raise RuntimeError
        cycle = []
        cycle += [cycle, cycle]
        instant("i", hostile=Hostile(), cycle=cycle, long="x" * 40_000, many=[0.5] * 9000, kept="y" * 20_000)
    """)
    assert "Hostile" in found.pop("hostile")
    assert found.pop("cycle").startswith("[[[")
    assert found == {"long": "<too large>", "many": "<too large>", "kept": "y" * 20_000}


def test_no_length_of_text_loses_its_event():
    found = events("""
        for length in range(32_600, 32_800):
            event("X", "x", id=1, time_ns=1, process=5_000_000, thread=1, args={"text": "x" * length})
    """)
    assert len(found) == 200
    assert {event["args"]["text"][:2] for event in found} == {"xx", "<t"}


def test_recording_keeps_no_reference():
    execute("""
        import sys
        text, nested = str(10**99), ["b"]
        before = sys.getrefcount(text), sys.getrefcount(nested)
        def suspended():
            with region(text, a=text, b=nested):
                yield
        for _ in range(100):
            with region(text, a=text, b=nested):
                instant(text, a=text, b=nested)
                event("i", text, process=text, args={text: text})
                next(suspended())
        assert (sys.getrefcount(text), sys.getrefcount(nested)) == before
    """)


def test_mistakes_raise_and_record_nothing():
    found = events("""
        import pytest
        for error, message, call in [
            (InvalidError, "phase", lambda: event("?", "x")),
            (InvalidError, "scope", lambda: event("i", "x", scope="?")),
            (InvalidError, "duration is negative", lambda: complete("x", 0, -1)),
            (InvalidError, "time is negative", lambda: event("i", "x", time_ns=-1)),
            (TypeError, "integer", lambda: complete("x", 0, float("nan"))),
            (TypeError, "must be a str", lambda: region(None)),
            (TypeError, "must be a str", lambda: event("i", "x", args={1: 2})),
            (TypeError, "needs a name", lambda: region().__enter__()),
            (TypeError, "decorates functions", lambda: region(dict)),
            (TypeError, "a name and a value", lambda: counter("x")),
            (TypeError, "real number", lambda: counter("x", "1")),
            (TypeError, "Region", lambda: Region()),
            (OverflowError, "negative", lambda: event("b", "x", id=-1)),
        ]:
            with pytest.raises(error, match=message):
                call()
        instant("after")
    """)
    assert outline(found) == "i:after"


def test_a_trace_that_cannot_be_written_fails_only_the_flush():
    source = """
        with region("solve", cells=1):
            instant("step", number=1)
        try:
            flush()
        except WriteError:
            print("refused")
    """
    with open("file", "w"):
        done = record(*script(source), trace=os.path.join("file", "trace"))
    assert (done.stdout, len(done.stderr.splitlines())) == ("refused\n", 1)


def test_arguments_are_taken_at_the_recursion_limit_and_during_shutdown():
    found = events("""
        def deepest():
            try:
                deepest()
            except RecursionError:
                instant("limit", shape=(1, 2))

        class Late:
            def __del__(self, instant=instant):
                instant("shutdown", shape=(1, 2))

        deepest()
        late = Late()
    """)
    assert outline(found) == "i:limit i:shutdown"
    assert found[1]["args"] == {"shape": [1, 2]}

"""DASF's classes."""

import fcntl
import os
import pickle
import re
import threading
from pathlib import Path

import numpy
import pytest
from kymotrace import (
    CompleteEvent,
    DurationBeginEvent,
    DurationEndEvent,
    EventDatabase,
    EventProfiler,
    FileDatabase,
    InstantEvent,
    LockTimeout,
    ReadError,
)

from python.scripts import execute, script
from support import dasf
from support.harness import record

FILE = "events.msgpack"


def names(path=FILE):
    return [event["name"] for event in dasf.read(path)]


def test_events_are_written_as_dasf_writes_them_and_read_back():
    profiler = EventProfiler(FILE)
    profiler.record_instant_event("a", 1.5)
    profiler.record_duration_begin_event("b", 2, process_id="host", thread_id=None)
    profiler.record_duration_end_event("b", 0.1 + 2.2)
    profiler.record_complete_event("c", 3.0, 1e-10, args={"shape": [1, 2], "raw": b"\xff"})
    profiler.commit()
    assert Path(FILE).read_bytes().startswith(dasf.frame(dasf.instant("a")))
    assert [event["phase"] for event in dasf.read(FILE)] == ["I", "B", "E", "X"]
    assert repr(list(profiler.get_traces())) == repr(
        [
            InstantEvent("a", 1.5),
            DurationBeginEvent("b", 2, process_id="host", thread_id=None),
            DurationEndEvent("b", 0.1 + 2.2),
            CompleteEvent("c", 3.0, 1e-10, args={"shape": [1, 2], "raw": b"\xff"}),
        ]
    )


def test_the_profilers_ways_to_a_database():
    class InMemory(EventDatabase):
        def __init__(self):
            self.queued, self.stored = [], []

        def record(self, event):
            self.queued.append(event)

        def commit(self):
            self.stored += self.queued

        def get_traces(self):
            return self.stored

    default = EventProfiler()
    assert re.fullmatch(r"traces-[0-9a-f]{8}\.msgpack", default.output_file)
    assert default.database.commit_threshold == 1000
    assert EventProfiler(FILE, {"flush": False}).database.commit_threshold == 5000
    with InMemory() as database:
        own = EventProfiler(database=database)
        own.record_instant_event("a", 1.0, scope="t")
        own.commit()
    assert (own.output_file, own.get_traces()) == (None, [InstantEvent("a", 1.0, scope="t")])
    with pytest.raises(ValueError, match="not both"):
        EventProfiler(FILE, database=database)


def test_the_options():
    Path(FILE).write_bytes(b"old")
    options = {"commit_threshold": 2, "remove_old_output_file": True, "commit_on_close": False, "default_byte_size": 4}
    with FileDatabase(Path(FILE), **options) as database:
        for name in "abc":
            database.record(InstantEvent(name, 1.0))
    assert [event.name for event in database.get_traces()] == ["a", "b"]
    assert len(dasf.read(FILE, prefix_bytes=4)) == 2
    with pytest.raises(ValueError, match="default_byte_size"):
        FileDatabase(default_byte_size=-1)


def test_a_database_works_after_its_close_and_as_a_copy():
    database = FileDatabase(FILE)
    for name in "ab":
        with database:
            database.record(InstantEvent(name, 1.0))
    with pickle.loads(pickle.dumps(database)) as copy:
        copy.record(InstantEvent("c", 1.0))
    del copy
    database.record(InstantEvent("d", 1.0))
    del database
    assert names() == list("abcd")
    assert os.listdir() == [FILE]


def test_no_value_costs_another_event():
    cycle = {}
    cycle["self"] = cycle
    args = {"array": numpy.arange(2), 1: {2: numpy.float32(0.5)}, "cycle": cycle, "lock": threading.Lock()}
    with FileDatabase(FILE) as database:
        database.record(InstantEvent("odd", numpy.float32(1.5), thread_id=numpy.int64(3), args=args))
        args.clear()
        for bad in CompleteEvent("bad", 1.0, -1.0), InstantEvent("bad", float("nan")), InstantEvent("bad", 1.0, "C"):
            with pytest.raises(ValueError):
                database.record(bad)
        database.record(InstantEvent("after", 2.0))
    odd, after = dasf.read(FILE)
    assert (odd["timestamp"], odd["thread_id"], after["name"]) == (1.5, 3, "after")
    assert (odd["args"]["array"], odd["args"]["1"]) == ([0, 1], {"2": 0.5})
    assert isinstance(odd["args"]["cycle"], str) and "lock" in odd["args"]["lock"]


def test_a_lock_that_times_out_names_the_file_and_keeps_the_queue():
    database = FileDatabase(FILE, commit_threshold=1, lock_timeout=0.01)
    with open(FILE, "ab") as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        database.record(InstantEvent("kept", 1.0))
        with pytest.raises(LockTimeout, match=FILE):
            database.commit()
        with pytest.raises(KeyError), database:
            raise KeyError
    database.commit()
    assert names() == ["kept"]


def test_other_threads_run_while_a_commit_waits():
    execute(f"""
        import fcntl, sys, threading
        database = FileDatabase({FILE!r})
        database.record(InstantEvent("a", 1.0))
        holder = open({FILE!r}, "ab")
        fcntl.flock(holder, fcntl.LOCK_EX)
        # No thread is made to yield, so this one goes on only once the other lets go by itself.
        sys.setswitchinterval(1000)
        threading.Thread(target=database.commit).start()
        holder.close()
    """)
    assert names() == ["a"]


def test_damage_hides_no_later_record():
    first, foreign, last = (dasf.frame(dasf.instant(name)) for name in ("first", "foreign", "last"))
    for damage in foreign[:-9], dasf.frame(dasf.instant("foreign", cat="x")):
        Path(FILE).write_bytes(first + damage + last)
        found = []
        with pytest.raises(ReadError, match=FILE):
            found.extend(event.name for event in FileDatabase(FILE).get_traces())
        assert found == ["first", "last"]


def test_a_missing_file():
    with pytest.raises(FileNotFoundError):
        next(FileDatabase(FILE).get_traces())


def test_the_queue_is_committed_after_the_programs_exit_handlers():
    execute(f"""
        import atexit
        atexit.register(lambda: profiler.record_instant_event("handler", 2.0))
        profiler = EventProfiler({FILE!r})
        profiler.record_instant_event("main", 1.0)
    """)
    assert names() == ["main", "handler"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_commit_their_own_events_once(method):
    source = f"""
        import multiprocessing, sys, threading
        profiler = EventProfiler({FILE!r})

        def after_main_thread(number):
            threading.main_thread().join()
            profiler.record_instant_event(f"thread {{number}}", 2.0)

        def work(number):
            profiler.record_instant_event(f"worker {{number}}", 1.0)
            threading.Thread(target=after_main_thread, args=[number]).start()

        if __name__ == "__main__":
            profiler.record_instant_event("parent", 0.0)
            workers = [multiprocessing.get_context(sys.argv[1]).Process(target=work, args=[n]) for n in range(2)]
            for worker in workers: worker.start()
            for worker in workers: worker.join()
            print(len(list(profiler.get_traces())))
    """
    assert execute(source, method) == "4\n"
    assert sorted(names()) == ["parent", "thread 0", "thread 1", "worker 0", "worker 1"]
    assert sorted(os.listdir()) == [FILE, "script.py"]


def test_the_queue_of_a_killed_process_reaches_the_file():
    source = f"""
        import os
        profiler = EventProfiler({FILE!r})
        profiler.record_instant_event("queued", 1.0)
        os.kill(os.getpid(), 9)
    """
    record(*script(source), status=-9)
    assert [event.name for event in FileDatabase(FILE).get_traces()] == ["queued"]

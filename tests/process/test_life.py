"""Forks, execs, descriptors, and the edges of a process's life."""

from pathlib import Path
from signal import SIGKILL

import pytest

from process.helpers import RINGFUL, build, files, numbered, run_traced, summary, up_to
from support.harness import info, record

LINKS = pytest.mark.parametrize("link", ["shared", "static"])


@LINKS
@pytest.mark.parametrize("way", ["fork", "_Fork", "clone"])
def test_a_forked_child_has_its_own_database_and_its_parents_names(way, link):
    record(build("forks", link=link), way)
    assert numbered() == {"parent": up_to(2 * RINGFUL), "child": up_to(RINGFUL)}
    assert summary() == (True, 2, 3 * RINGFUL, 0)
    assert files() == [".kymo", ".kymo"]


@LINKS
@pytest.mark.parametrize("arguments", [[], ["records in the handler"]], ids=["silent", "recording"])
def test_a_child_that_returns_from_a_signal_handler_keeps_off_its_parents_ring(arguments, link):
    events = int(record(build("forks_in_signal_handler", link=link), *arguments).stdout)
    found = info()
    assert (found["complete"], found["processes"], found["lost_events"]) == (True, 41, 0)
    # Each child may also record the event that the signal came before.
    assert 0 <= found["events"] - events - 40 * 10 <= 40


def test_a_child_does_not_inherit_a_held_lock():
    record(build("forks_among_threads"))
    assert numbered() == {"child": up_to(10) * 20}
    assert info()["complete"]


@pytest.mark.parametrize("start", [record, run_traced])
def test_children_that_borrow_the_memory_leave_the_recorder_alone(start):
    start(build("spawns"))
    assert numbered() == {"step": up_to(50)}
    assert summary() == (True, 1, 50, 0)


def test_a_borrowing_childs_exec_or_exit_is_not_the_end_of_its_parent():
    run_traced(build("spawns"), "then die", status=-SIGKILL)
    assert summary() == (False, 1, 50, 0)


def test_what_a_vfork_child_records_is_not_put_down_to_its_parent():
    run_traced(build("records_in_vfork_child"))
    assert numbered() == {"parent": up_to(20)}


@pytest.mark.parametrize("start", [record, run_traced])
def test_each_image_has_its_own_database_and_a_failed_exec_records_on(start):
    start(build("execs"))
    assert numbered() == {"first": up_to(RINGFUL + 10), "second": up_to(10)}
    assert files().count(".kymo") == 2


def test_a_failed_exec_is_no_clean_end():
    run_traced(build("killed_after_failed_exec"), status=-SIGKILL)
    assert summary() == (False, 1, 20, 0)


@pytest.mark.parametrize("way", ["loop", "closefrom", "close_range", "dup2"])
def test_a_program_may_take_every_descriptor(way):
    assert record(build("closes_descriptors"), way).stderr == ""
    assert Path("own").read_bytes() == b""
    assert numbered() == {"step": up_to(2 * RINGFUL), "new name": [0]}
    assert info()["complete"]


def test_the_flusher_keeps_no_descriptor_of_the_programs_open():
    assert record(build("reuses_descriptor")).stderr == ""
    assert numbered() == {"step": up_to(2 * RINGFUL)}


def test_the_standard_descriptors_are_never_taken():
    record(build("closes_standard_streams"))
    assert summary() == (True, 1, RINGFUL, 0)


def test_no_message_goes_into_a_file_that_has_the_number_of_stderr():
    record(build("reuses_stderr"), trace="/dev/null/trace")
    assert Path("results").read_text() == "result"


def test_the_trace_stays_where_the_program_started():
    record(build("changes_directory"))
    assert summary() == (True, 1, RINGFUL, 0)
    assert (files(), files("elsewhere")) == ([".kymo"], [])


@LINKS
def test_events_before_main_and_after_every_destructor_are_kept(link):
    record(build("records_early_and_late", link=link))
    assert numbered() == {"step": up_to(100)}
    assert summary() == (True, 1, 100, 0)
    assert files() == [".kymo"]


def test_events_from_a_threads_destructors_are_that_threads():
    record(build("records_in_thread_destructor"))
    assert numbered() == {"step": up_to(5)}
    assert info()["threads"] == 1


def test_a_thread_that_records_after_its_end_ends_only_once():
    record(build("records_in_thread_destructor"), "main too", env={"KYMO_METRICS": "TIME,task-clock"})
    assert (info()["threads"], info()["complete"]) == (2, True)


def test_exit_among_recording_threads_keeps_what_came_before():
    program = build("exits_among_threads")
    for attempt in range(5):
        trace = f"trace{attempt}"
        done = record(program, trace=trace).stdout.split()
        found = numbered(trace)
        for thread in (0, 1):
            assert len(found[str(thread)]) >= int(done[thread])
            assert found[str(thread)] == up_to(len(found[str(thread)]))
        assert info(trace)["complete"]


@LINKS
def test_the_flusher_does_not_outlive_the_last_thread(link):
    record(build("main_thread_exits", link=link))
    assert summary() == (True, 1, 2 * RINGFUL, 0)


@LINKS
@pytest.mark.parametrize("spare_tls", [512, 0])
def test_a_plugin_may_bring_in_the_recorder_and_be_unloaded(link, spare_tls):
    plugin = build("plugin", "-shared", "-fPIC", link=link)
    tunables = {"GLIBC_TUNABLES": f"glibc.rtld.optional_static_tls={spare_tls}"}
    record(build("loads_plugin", link=None), plugin, env=tunables)
    assert numbered() == {"step": up_to(2 * RINGFUL)}
    assert summary() == (True, 1, 2 * RINGFUL, 0)

import pytest

from mpi.traces import (
    ANY,
    HERE,
    NO_PEER,
    assert_messages,
    assert_shown,
    calls,
    channels,
    compile_for,
    launch,
    rank_databases,
    trace,
)
from support.harness import info, run


def peers(database, *names):
    return [(call.envelope.get("peer"), call.envelope.get("tag")) for call in calls(database, *names)]


def test_every_send_mode_is_recorded_in_the_call_that_starts_it(family):
    ranks = trace(family, "send_modes")
    senders = [(call.name, one.fields["tag"]) for call in calls(ranks[0]) for one in call.details if one.kind == "sent"]
    modes = ["Send", "Bsend", "Rsend", "Ssend", "Isend", "Ibsend", "Irsend", "Issend", "Send", "Send"]
    assert senders == [
        *((f"MPI_{mode}", tag) for tag, mode in enumerate(modes, 1)),
        *[("MPI_Send", 0), ("MPI_Sendrecv", 20), ("MPI_Sendrecv_replace", 30)],
    ]
    assert peers(ranks[0], "MPI_Sendrecv") == [(1, 21)]
    assert {name["category"] for name in ranks[0].bodies("name")} == {"mpi"}
    assert_messages(ranks, [(0, 1, tag, 4 * tag) for tag in [*range(11), 20, 30]] + [(1, 0, 21, 84), (1, 0, 30, 120)])


def test_messages_in_quick_succession_keep_their_tags_and_sizes():
    assert_messages(trace("openmpi", "burst", 1), [(0, 0, round % 70, round % 200) for round in range(2000)])


def test_wildcards_are_resolved_even_if_the_status_is_ignored(family):
    ranks = trace(family, "wildcards", 3)
    assert peers(ranks[0], "MPI_Recv", "MPI_Irecv", "MPI_Wait") == [(ANY, ANY)] * 7
    assert_messages(ranks, [(rank, 0, tag, 100 * rank + tag) for rank in (1, 2) for tag in range(3)])


@pytest.mark.parametrize("level", ["SINGLE", "MULTIPLE"])
def test_every_wait_and_test_records_the_receives_that_it_finishes(family, level):
    launch(family, 1, compile_for(family, "completions", f"-DLEVEL=MPI_THREAD_{level}"))
    [rank] = rank_databases()
    kinds = ["Wait", "Test", "Waitall", "Testall", "Waitany", "Testany", "Waitsome", "Testsome"]
    postings = iter(calls(rank, "MPI_Irecv"))
    posted = {(tag, size): next(postings).end for tag in range(len(kinds)) for size in range(200)}
    for tag, kind in enumerate(kinds):
        finished = [(call.begin, detail.fields) for call in calls(rank, f"MPI_{kind}") for detail in call.details]
        assert len(finished) == 200
        assert all(begin - fields["posted_before"] == posted[tag, fields["bytes"]] for begin, fields in finished)
    assert_messages([rank], [(0, 0, tag, size) for tag, size in posted])


def test_persistent_requests_give_a_message_for_each_start(family):
    ranks = trace(family, "persistent")
    assert [len(call.details) for call in calls(ranks[0], "MPI_Startall", "MPI_Start")] == [2] * 3 + [1] * 4
    assert_messages(ranks, [(0, 1, 5, 12)] * 4 + [(0, 1, 5, 20)] * 3 + [(0, 1, 9, 1 << 20)] * 3)


def test_a_cancelled_receive_is_no_message(family):
    ranks = trace(family, "cancelled")
    assert len(calls(ranks[1], "MPI_Cancel")) == 4
    assert_messages(ranks, [(0, 1, 1, 10), (0, 1, 1, 20)])


def test_a_freed_receive_keeps_its_place(family):
    ranks = trace(family, "freed_requests")
    [(sent, received)] = channels(ranks).values()
    assert (sent, received[:3], received[4:]) == ([10, 20, 30, 40, 50], [10, None, 30], [50])
    assert_shown([(0, 1, 1, size) for size in (10, 30, 40, 50)])


def test_a_wait_that_fails_in_fortran_keeps_its_place(family):
    run(f"mpif90.{family}", HERE / "truncated.f90", "-o", "truncated")
    launch(family, 2, "./truncated")
    found = {tag: (sent, received[1:]) for (*_, tag), (sent, received) in channels(rank_databases()).items()}
    assert found == {tag: ([20, 8], [8]) for tag in (1, 2, 3)}
    assert info()["unmatched_messages"] == 0


def test_a_matched_probe_posts_its_receive(family):
    ranks = trace(family, "matched_probes")
    receivers = [(call.name, detail.fields["bytes"]) for call in calls(ranks[1]) for detail in call.details]
    assert receivers == [("MPI_Recv", 30), ("MPI_Wait", 20), ("MPI_Mrecv", 10)]
    assert peers(ranks[1], "MPI_Probe", "MPI_Mprobe", "MPI_Mrecv") == [(0, 7), (ANY, ANY), (0, 7)]
    assert_messages(ranks, [(0, 1, 7, size) for size in (10, 20, 30)])


def test_the_null_process_gets_and_gives_no_message(family):
    ranks = trace(family, "null_peers")
    assert peers(ranks[0], "MPI_Send", "MPI_Recv", "MPI_Isend", "MPI_Irecv") == [(NO_PEER, 1)] * 4
    assert_messages(ranks, [(0, 1, 2, 5)])


def test_failed_calls_send_nothing_and_do_not_stop_the_recording(family):
    ranks = trace(family, "failed_calls")
    failed = [(call.name, call.details, call.end is not None) for call in calls(ranks[0])[3:9]]
    assert failed == [(f"MPI_{name}", [], True) for name in ["Send", "Send", "Send", "Bcast", "Wait", "Comm_free"]]
    last = [(call.name, call.end is not None) for call in calls(ranks[0])[-3:]]
    assert last == [("MPI_Ssend", False), ("MPI_Sendrecv_replace", True), ("MPI_Finalize", True)]

    # Libraries differ on the size of a message that was cut short.
    [(sent, received)] = [sizes for (*_, tag), sizes in channels(ranks).items() if tag == 1]
    assert (sent, len(received), received[1::2]) == ([10, 20, 30, 40], 4, [20, 40])
    assert_shown([(0, 1, 1, size) for size in sent] + [(0, 1, 2, 50), (1, 0, 2, 50)])


def test_threads_keep_their_requests_and_communicators_apart(family):
    ranks = trace(family, "threads")
    assert [len(database.threads) for database in ranks] == [5, 5]
    own = [(rank, rank, thread, size) for rank in (0, 1) for thread in range(4) for size in range(500)]
    assert_messages(ranks, own + [(rank, 1 - rank, 0, 1000 + thread) for rank in (0, 1) for thread in range(4)])


def test_messages_still_pair_up_after_a_pause(family):
    ranks = trace(family, "paused", link="shared")
    assert [call.name for call in calls(ranks[1])[1:-1]] == ["MPI_Recv", "MPI_Recv", "MPI_Wait"]
    assert list(channels(ranks).values()) == [[[None, 20, 30, 40, 50], [10, None, 30, None, 50]]]
    assert_shown([(0, 1, 0, 30), (0, 1, 0, 50)])

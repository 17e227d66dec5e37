"""`kymo idealise`, on runs whose replay can be worked out by hand."""

import random
from pathlib import Path

import pytest

from support.harness import info, kymo

from .traces import pop, replayed, tables, write

MIB = 2**20
CONFIGURATION = """#DIMEMAS_CONFIGURATION
/* "environment information" {"", 0, "", 1, 5.0, 0, 1};; */
"environment information" {
  1: char[] "machine name, unused"
};;
"environment information" {"", 0, "", @NUM_NODES@, @B@, 4, 1};;
"multi node information" {0, @NUM_NODES@, "a;b", 2, 2.0, 0, 0, 0, 1, 1, @L@, 1, 1, 0.0};;
"configuration files" {"", "", "@MODELS@", ""};;
"""


def one_message(size, send="Send"):
    """Rank 0 sends after 100 and then computes 600. Rank 1 receives after 300 and then computes 100."""
    return write([[(send, 100, 400)], [("Recv", 300, 900)]], [(0, 100, 400, 1, 300, 900, size)])


@pytest.mark.parametrize(
    ("size", "send", "flags", "runtime"),
    [
        (32767, "Send", [], 700),
        (32768, "Send", [], 900),
        (32768, "Isend", [], 700),
        (32768, "Send", ["--eager-limit", 65536], 700),
        (8, "Send", ["--latency", "2us"], 2700),
        (MIB, "Send", ["--bandwidth", 1000], 300 + 10**6 + 100),
        (125_000, "Send", ["--bandwidth", "1 Gbit/s"], 300 + 10**6 + 100),
    ],
)
def test_a_message(size, send, flags, runtime):
    assert replayed(one_message(size, send), *flags) == runtime


def test_transfers_take_turns_on_a_link():
    senders = [[("Isend", 0, 1000)]] * 3
    messages = [(rank, 0, 1000, 3, 0, 1000, MIB) for rank in range(3)]
    trace = write([*senders, [("Wait", 0, 1000)]], messages)
    assert [replayed(trace, "--bandwidth=1000", "--links", links) for links in (0, 1, 2)] == [1e6, 3e6, 2e6]


@pytest.mark.parametrize(("call", "ideal", "slow"), [("Allreduce", 1400, 1420), ("Reduce", 900, 910)])
def test_all_wait_in_a_collective_but_only_the_root_in_a_reduction(call, ideal, slow):
    ranks = [[(call, 100, 200)], [(call, 600, 700)], [(call, 0, 700, 50100003, 1)]]
    assert (replayed(write(ranks)), replayed("run.prv", "--latency=10")) == (ideal, slow)


def test_a_wait_without_a_message_ends_a_non_blocking_collective():
    assert replayed(write([[("Iallreduce", 0, 0), ("Wait", 100, 800)], [("Iallreduce", 500, 1000)]])) == 700


def test_the_rules_make_no_deadlock_that_mpi_does_not_have():
    ranks = [[("Start", 10, 20), ("Recv", 30, 40)]] * 2
    assert replayed(write(ranks, [(rank, 10, 20, 1 - rank, 30, 40, MIB) for rank in (0, 1)])) == 980


def test_a_replay_that_cannot_finish_names_the_ranks_and_calls():
    trace = write([[("Barrier", 10, 20), ("Send", 30, 40)], [("Recv", 10, 50)]], [(0, 30, 40, 1, 10, 50, 8)])
    message = kymo("idealise", trace, "-o", "ideal.prv", status=1).stderr
    assert "rank 0 waits in MPI_Barrier" in message
    assert "rank 1 waits in MPI_Recv (at 10 ns) for rank 0 to send" in message
    assert not Path("ideal.prv").exists()
    (run,) = pop(trace)
    assert (run["ideal_runtime_ns"], run["transfer_efficiency"], run["parallel_efficiency"]) == (None, None, 0.97)


def test_sends_that_were_eager_in_the_run_point_to_the_limit():
    ranks = [[("Send", 10, 20), ("Recv", 30, 40)]] * 2
    trace = write(ranks, [(rank, 10, 20, 1 - rank, 30, 40, 40_000) for rank in (0, 1)])
    assert "from 32768 bytes on, and --eager-limit" in kymo("pop", trace).stderr
    assert pop(trace, "--eager-limit", 65536)[0]["ideal_runtime_ns"] == 980


def test_each_part_of_a_reduction_takes_the_link_of_its_own_root():
    def calls(rank):
        sizes = ((50100003, 1) if root == rank else (50100001, MIB) for root in (0, 0, 2))
        return [("Reduce", 250 * number, 250 * number + 250, *more) for number, more in enumerate(sizes)]

    # Six parts of 1 ms each. Only the first for rank 2 overlaps with another, and 250 ns of computation follow.
    assert replayed(write([calls(rank) for rank in range(3)]), "--bandwidth=1000") == 5e6 + 250


def test_a_file_that_is_cut_off_is_compared_as_far_as_it_goes():
    Path("run.prv").write_text("#Paraver (x):900_ns:1(1):1:1(1:1)\n1:1:1:1:1:0:300:1\n1:1:1:1:1:3")
    assert "The run took 300 ns. Its replay takes 300 ns" in kymo("idealise", "run.prv").stdout
    assert kymo("pop", "run.prv").stderr.count("run.prv") == 1


def test_the_new_trace_has_the_records_at_their_new_times():
    kymo("idealise", one_message(MIB), "-o", "ideal.prv")
    states, messages = tables("ideal.prv", "state", "comm")
    assert [row[3:6] for row in states] == [[0, 100, 1], [100, 300, 4], [300, 900, 1], [0, 300, 1], [300, 400, 1]]
    assert [row[6:10] for row in messages] == [[100, 300, 300, 300]]
    assert info("ideal.prv")["duration_ns"] == 900


@pytest.mark.parametrize("seed", range(4))
def test_an_ideal_run_lies_between_the_longest_computation_and_the_real_run(seed):
    chance, ranks, messages, times = random.Random(seed), [[] for _ in range(4)], [], [0] * 4
    for _ in range(300):
        members = chance.sample(range(4), chance.choice([2, 2, 4]))
        entries = [times[rank] + chance.randrange(1, 99) for rank in members]
        leave = max(entries) + chance.randrange(1, 30)
        for rank, entry, call in zip(members, entries, ["Send", "Recv"] * 2, strict=False):
            ranks[rank].append((call if len(members) == 2 else "Barrier", entry, leave))
            times[rank] = leave
        if len(members) == 2:
            messages.append((members[0], entries[0], leave, members[1], entries[1], leave, chance.choice([8, MIB])))
    (real,) = pop(write(ranks, messages, end=max(times) + 1))
    useful = [thread["useful_ns"] for thread in real["per_thread"]]
    assert max(useful) <= real["ideal_runtime_ns"] < real["runtime_ns"]
    kymo("idealise", "run.prv", "-o", "ideal.prv")
    (ideal,) = pop("ideal.prv")
    assert [thread["useful_ns"] for thread in ideal["per_thread"]] == useful
    assert ideal["runtime_ns"] == ideal["ideal_runtime_ns"] == real["ideal_runtime_ns"]


def test_a_dimemas_configuration_gives_the_network_and_the_rest_is_named():
    Path("net.cfg").write_bytes(CONFIGURATION.replace("\n", "\r\n").encode())
    flags = ["--config", "net.cfg", "--set", "B=1000", "--set", "@L@=2e-6"]
    assert replayed(one_message(MIB), *flags) == replayed("run.prv", "--latency=2000", "--bandwidth=1000")
    assert replayed("run.prv", *flags, "--latency=0") == replayed("run.prv", "--bandwidth=1000")
    message = kymo("idealise", "run.prv", *flags, "--set=TYPO=1").stderr
    assert "not modelled: the limit on messages in flight (4), the CPU speed ratio (2.0)" in message
    assert "has no @TYPO@" in message
    assert "give it with --set L=VALUE" in kymo("idealise", "run.prv", *flags[:4], status=1).stderr
    assert "a comma" in kymo("idealise", "run.prv", *flags, "--set=B=1,5", status=1).stderr

    Path("models").write_text("Machine globalop: 0 0 LIN MAX CTE MAX\n")
    assert replayed(write([[("Barrier", 0, 1000)]] * 5), *flags, "--set=MODELS=models") == 5 * 2000
    Path("models").write_bytes(b"Policy: FIFO\rMachine  globalop : 0 0 LIN MAX CTE MAX\r")
    said = kymo("idealise", "run.prv", *flags, "--set=MODELS=models")
    assert ("line 1 of models" in said.stderr, "(10000 ns)" in said.stdout) == (True, True)
    assert "no collective's model" in kymo("idealise", "run.prv", *flags, "--set=MODELS=run.prv", status=1).stderr


@pytest.mark.parametrize(
    "flag", ["--latency=-1", "--latency=1e-6", "--latency=1,5us", "--bandwidth=10Gb/s", "--links=x"]
)
def test_a_value_that_is_wrong_or_ambiguous_is_refused(flag):
    assert flag.split("=")[0] in kymo("idealise", one_message(8), flag, status=2).stderr

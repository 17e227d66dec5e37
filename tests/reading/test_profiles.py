"""Call paths, call sites and the communication matrix, and runs that keep only a profile."""

import csv
import io
import random
import shlex
import struct
from pathlib import Path
from signal import SIGKILL

import pytest

from mpi.traces import compile_for
from process import helpers as process
from samples import SAMPLES
from support.harness import KYMO, build, calls, dump, info, kymo, mpirun, record, regions, report, run

HERE = Path(__file__).parent
PROFILE_ONLY = {"KYMO_TRACE": "none"}
either_way = pytest.mark.parametrize("kept", ["msgpack", "none"])


def paths(trace="trace", *flags):
    return {" ".join(row["path"]): row["calls"] for row in report(trace, *flags)["call_paths"]}


def size(trace):
    return sum(map(len, process.contents(trace).values()))


def paths_from(events, longest):
    """Calls, inclusive and exclusive time by path, worked out from a dump."""
    sums, stack = {}, []
    for event in events:
        if event["phase"] == "B":
            stack.append([(*(stack[-1][0] if stack else ()), event["name"])[-longest:], event["time_ns"], 0])
        elif event["phase"] == "E":
            path, start, inside = stack.pop()
            length, row = event["time_ns"] - start, sums.setdefault(path, [0, 0, 0])
            row[0] += 1
            row[1] += length * all(path != outer for outer, *_ in stack)
            row[2] += length - inside
            if stack:
                stack[-1][2] += length
    return sums


@pytest.mark.parametrize("longest", [2, 3, 100])
def test_call_paths_of_any_sequence_are_the_same_with_and_without_a_timeline(script, longest):
    draw = random.Random(longest).choice
    words = [word for _ in range(400) for word in [draw(["begin", "begin", "end"]), draw("abcd")]]
    words = [*words[:500], "thread", *words[500:]]
    script(words, env={"KYMO_CALLPATH": longest})
    script(words, trace="profile", env={"KYMO_CALLPATH": longest} | PROFILE_ONLY)
    rows = report()["call_paths"]
    found = {tuple(row["path"]): [row["calls"], row["inclusive_ns"], row["exclusive_ns"]] for row in rows}
    assert found == paths_from(dump(), longest)
    assert (paths("profile"), calls("profile")) == (paths(), calls())
    assert [info("profile")[key] for key in ["unpaired", "threads"]] == [info()["unpaired"], 2]


@either_way
def test_callpath_0_is_flat(script, kept):
    script("loop 3", env={"KYMO_CALLPATH": 0, "KYMO_TRACE": kept})
    assert (paths(), calls()) == ({}, {"outer": 3, "inner": 3})
    done = kymo("report", "trace", "--call-paths", status=1 if kept == "none" else 0)
    assert "record with --callpath" in done.stderr if kept == "none" else "call tree" in done.stdout


def test_tables_are_added_when_a_flag_or_the_measurement_asks(script):
    script("loop 3")
    script("loop 3", trace="asked", env={"KYMO_CALLPATH": 5})
    assert "=>" not in kymo("report", "trace").stdout
    assert "call tree" in kymo("report", "asked").stdout
    rows = csv.DictReader(io.StringIO(kymo("report", "trace", "--csv", "--call-paths").stdout))
    assert [(row["path"], row["calls"]) for row in rows] == [("outer", "3"), ("outer => inner", "3")]
    assert "one table" in kymo("report", "trace", "--csv", "--call-paths", "--comm-matrix", status=2).stderr


def test_other_formats_have_the_same_call_paths(script):
    script("begin all loop 5 end all")
    for name, output in [("chrome", "out.json"), ("dasf", "out.msgpack"), ("prv", "out.prv")]:
        kymo("convert", "trace", "--to", name, "-o", output)
        assert paths(output) == {"all": 1, "all outer": 5, "all outer inner": 5}


def test_the_number_of_call_paths_is_bounded():
    program = build(HERE / "branches.c")
    for depth in [16, 17]:
        record(program, depth, trace=f"depth{depth}", env=PROFILE_ONLY)
    assert size("depth17") < 1.1 * size("depth16")
    assert calls("depth17") == {"left": 2**17 - 1, "right": 2**17 - 1}
    lines = kymo("report", "depth16", "--csv", "--call-paths").stdout.splitlines()[1:]
    assert sum(int(line.split(",")[1]) for line in lines) == 2**17 - 2
    assert any(line.startswith("(other callers) => left,") for line in lines)


def test_a_profile_does_not_grow_and_estimates_the_trace(script):
    script("begin all loop 1000 end all", trace="short", env=PROFILE_ONLY)
    script("begin all loop 100000 end all", env=PROFILE_ONLY)
    script("begin all loop 100000 end all", trace="full")
    assert size("trace") < size("short") + 100
    assert process.files() == [".kymo"]
    found = regions()
    assert calls() == {"all": 1, "outer": 100_000, "inner": 100_000}
    assert sum(region["exclusive_ns"] for region in found.values()) == found["all"]["inclusive_ns"]
    facts = info()
    assert (facts["complete"], facts["profile_only"], facts["warnings"]) == (True, True, [])
    assert kymo("report", "trace").stderr == ""
    assert facts["estimate"]["trace_bytes"] == pytest.approx(size("full"), rel=0.05)
    assert {region["name"] for region in facts["estimate"]["leave_out"]} == {"outer", "inner"}


def test_the_flag_that_info_suggests_leaves_the_regions_out(script_program):
    name = "it's, *short*"
    words = ["begin", "all", *["begin", name, "end", name] * 2000, "end", "all"]
    kymo("run", "-o", "trace", "--trace=none", "--", script_program, *words)
    [flag] = shlex.split(process.told().split(" with --exclude")[1].splitlines()[0])
    kymo("run", "-o", "less", f"--exclude{flag}", "--", script_program, *words)
    assert calls("less") == {"all": 1}


def test_short_threads_are_summed_together():
    program = process.build("short_threads")
    for threads in [400, 4000]:
        record(program, threads, trace=f"threads{threads}", env=PROFILE_ONLY)
    assert size("threads4000") < 1.1 * size("threads400")
    assert (info("threads4000")["threads"], info("threads4000")["omitted_events"]) == (4000, 4000)


def test_a_profile_that_does_not_fit_the_size_budget_gives_up_its_paths():
    record(build(HERE / "branches.c"), 12, env={"KYMO_MAX_SIZE": "10kB"})
    assert size("trace") <= 10_000
    assert paths() == {"(other callers) left": 4095, "(other callers) right": 4095}


@pytest.mark.parametrize("rounds", [3, 400_000])
def test_a_kill_takes_nothing_from_the_profile(script, rounds):
    script(f"begin all loop {rounds} begin last kill", env=PROFILE_ONLY, status=-SIGKILL)
    for _ in range(2):
        assert paths() == {"all": 1, "all outer": rounds, "all outer inner": rounds, "all last": 1}
        facts, found = info(), regions()
        assert (facts["complete"], facts["lost_events"]) == (False, 0)
        assert [thread["regions"] for thread in facts["open_regions"]] == [["all", "last"]]
        assert sum(region["exclusive_ns"] for region in found.values()) == found["all"]["inclusive_ns"] > 0
        kymo("recover", "trace")
    assert process.files() == [".kymo"]


def test_a_kill_at_any_moment_counts_each_event_once():
    program, seeded = process.build("killed_at_random"), random.Random(5)
    for moment in range(8):
        fuse = seeded.randrange(150_000), seeded.randrange(1, 100_000)
        record(program, *fuse, trace=f"trace{moment}", env=PROFILE_ONLY, status=-SIGKILL)
        facts, done = info(f"trace{moment}"), sum(struct.unpack("3q", Path("done").read_bytes()))
        # Beside the first instant, each thread's last event may have been published but not yet counted.
        assert 1 <= facts["omitted_events"] - done <= 4 and facts["lost_events"] == 0, fuse


def test_commands_that_need_a_timeline_say_so(script):
    script("loop 1", env=PROFILE_ONLY)
    others = [["chop", "--from", "0", "-o", "out"], ["idealise", "-o", "out"], ["histogram"], ["pop"]]
    conversions = [
        ["convert", "--to", name, "-o", "out"]
        for name in ["hdf5", "csv", "prv", "chrome", "dasf", "perfetto", "otf2", "parquet"]
    ]
    for command in [["dump"], ["report", "--openmp"], *others, *conversions]:
        assert "no timeline" in kymo(*command, "trace", status=1).stderr
    assert not Path("out").exists()


@pytest.fixture(scope="module")
def neighbours(tmp_path_factory):
    program = tmp_path_factory.mktemp("mpi") / "neighbours"
    return build(HERE / "neighbours.c", compiler="mpicc.openmpi", link=None, output=program)


@either_way
def test_the_communication_matrix_and_call_sites(neighbours, kept):
    flags = [f"--trace={kept}", "--comm-matrix", "--callsite"]
    kymo("run", "-o", "trace", *flags, "--", *mpirun(3), neighbours, 20)
    found = report()
    matrix = {(pair["from"], pair["to"]): (pair["messages"], pair["bytes"]) for pair in found["comm_matrix"]}
    assert matrix == {(0, 1): (1, 1), (0, 2): (21, 2002), (1, 0): (20, 2000), (2, 1): (20, 2000)}
    assert [info()[key] for key in ["complete", "processes", "messages", "unmatched_messages"]] == [True, 3, 62, 0]
    source = (HERE / "neighbours.c").read_text().splitlines()
    sends = {site["line"]: site["calls"] for site in found["sites"] if site["name"] == "MPI_Send"}
    assert sorted((source[line - 1].count("MPI_PROC_NULL"), count) for line, count in sends.items()) == [(0, 2), (1, 3)]
    assert calls()["MPI_Send"] == paths()["MPI_Send"] == 5
    table = kymo("report", "trace").stdout
    assert "0 -> 2" in table and "MPI_Send at main, " in table
    kymo("convert", "trace", "-o", "tau")
    assert '"[CALLSITE] MPI_Sendrecv at main, ' in Path("tau/profile.1.0.0").read_text()
    assert '"Message size sent to node 2" 21 100 2 95.33333333333333 200004\n' in Path("tau/profile.0.0.0").read_text()


@either_way
def test_ranks_that_were_left_out_are_not_missing(neighbours, kept):
    run(*mpirun(3), KYMO, "run", "-o", "trace", f"--trace={kept}", "--ranks", "0,2", "--", neighbours, 2)
    facts = info()
    assert (facts["complete"], facts["missing_ranks"], facts["left_out_ranks"]) == (True, [], [1])
    assert (facts["messages"], facts["unmatched_messages"], facts["messages_with_left_out_ranks"]) == (3, 0, 5)
    assert facts["warnings"] == []
    assert facts["measurement"]["attributes"]["ranks"] == "0,2"
    assert all(words in process.told() for words in ["rank 1 of 3", "ranks=0,2", "Open MPI", str(neighbours)])


@either_way
def test_folded_polls_count_as_calls_and_moved_bytes_are_shown(kept):
    start = [*mpirun(1), KYMO, "run", f"--trace={kept}", "-o"]
    run(*start, "folded", "--", compile_for("openmpi", "polls", link="shared"), "others")
    assert [calls("folded")[name] for name in ["MPI_Test", "MPI_Iprobe"]] == [20_001, 20_000]
    run(*start, "trace", "--", compile_for("openmpi", "moving"))
    found = regions()
    assert (found["MPI_Compare_and_swap"]["bytes_out"], found["MPI_Compare_and_swap"]["bytes_in"]) == (8, 4)
    assert found["MPI_File_read_all"]["bytes_in"] == 24
    assert ["8", "B", "4", "B", "MPI_Compare_and_swap"] in map(str.split, kymo("report", "trace").stdout.splitlines())


def test_choosing_ranks_keeps_the_samples_of_a_profile():
    whole, chosen = (report(SAMPLES / "v1/inside_profile", *flags) for flags in [[], ["--ranks", 0]])
    assert chosen["samples"] == whole["samples"] != [] and chosen["unsampled_kernel_ns"] == whole["unsampled_kernel_ns"]


def test_counters_are_reported_without_any_region(script):
    script("counter residual 2")
    assert "residual" in kymo("report", "trace").stdout

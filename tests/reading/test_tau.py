"""`--to tau` as Hatchet reads it, and `--to merged` as an XML parser does."""

import json
from pathlib import Path

import hatchet
import pytest

from process.helpers import slurm_task
from support import tau
from support.harness import kymo, regions

pytestmark = pytest.mark.filterwarnings("ignore::pandas.errors.Pandas4Warning")
SCRIPT = "begin main loop 4 begin inner end inner end main thread begin work loop 2 end work"
either_way = pytest.mark.parametrize("kept", ["msgpack", "none"])


@pytest.fixture
def two_ranks(script):
    def perform(words=SCRIPT, **settings):
        for rank in range(2):
            script(words, env=slurm_task(rank, 2) | {f"KYMO_{name.upper()}": value for name, value in settings.items()})

    return perform


@either_way
def test_hatchet_finds_the_call_paths_of_the_report(two_ranks, kept):
    two_ranks(trace=kept)
    kymo("convert", "trace", "--to", "tau", "-o", "out")
    assert sorted(path.name for path in Path("out").iterdir()) == [f"profile.{n}.0.{t}" for n in "01" for t in "01"]
    sums = hatchet.GraphFrame.from_tau("out").dataframe.groupby(level="node")[["Calls", "time (inc)", "time"]].sum()
    found = {tuple(step.frame["name"] for step in node.path()): list(row) for node, row in sums.iterrows()}
    report = json.loads(kymo("report", "trace", "--json").stdout)
    assert found.pop((tau.ROOT,))[:2] == [4, pytest.approx(report["thread_time_ns"] / 1000, abs=2)]
    assert found == {
        (tau.ROOT, *row["path"]): pytest.approx([row["calls"], row["inclusive_ns"] / 1000, row["exclusive_ns"] / 1000])
        for row in report["call_paths"]
    }


@either_way
def test_both_formats_hold_the_same_and_their_flat_timers_are_the_regions(two_ranks, kept):
    two_ranks(trace=kept)
    kymo("convert", "trace", "--to", "tau", "-o", "out")
    kymo("convert", "trace", "--to", "merged", "-o", "out")
    threads = tau.files("out")
    assert tau.merged(Path("out/tauprofile.xml").read_bytes()) == threads
    first = threads[0, 0].timers
    assert [first[name][:2] for name in [tau.ROOT, "main", "outer", "inner"]] == [[1, 1], [1, 5], [4, 4], [5, 0]]
    for name, region in regions().items():
        rows = [thread.timers[name] for thread in threads.values() if name in thread.timers]
        calls, _, exclusive, inclusive = map(sum, zip(*rows, strict=True))
        assert [calls, exclusive * 1000, inclusive * 1000] == pytest.approx(
            [region["calls"], region["exclusive_ns"], region["inclusive_ns"]]
        )


@pytest.mark.parametrize("merges", [True, False])
def test_what_ranks_share_is_stored_once(two_ranks, merges):
    two_ranks(metadata_merge=merges, profile="merged")
    kymo("convert", "trace", "-o", "out.xml")
    metadata = [thread.metadata for thread in tau.merged(Path("out.xml").read_bytes()).values()]
    assert sum("Command Line" in facts for facts in metadata) == (1 if merges else 4)
    assert len({facts["pid"] for facts in metadata}) == 2


def test_chains_are_cut_as_in_tau(script):
    script("begin a begin b begin c end c end b end a")
    expected = {0: [], 2: [f"{tau.ROOT} => a", "a => b", "b => c"]}
    for longest, paths in expected.items():
        kymo("convert", "trace", "--callpath", longest, "-o", "out")
        assert sorted(name for name in tau.files("out")[0, 0].timers if "=>" in name) == paths


def test_any_name_stays_one_timer(script):
    names = ['say "hi"', "<a> & b #", "x => y", "two\nlines", "p [{q}]", "größe", tau.ROOT]
    script([word for name in names for word in ["begin", name, "end", name]])
    kymo("convert", "trace", "--to", "tau", "-o", "out")
    kymo("convert", "trace", "--to", "merged", "-o", "out.xml")
    assert tau.merged(Path("out.xml").read_bytes()) == tau.files("out")
    [root] = hatchet.GraphFrame.from_tau("out").graph.roots
    found = {child.frame["name"] for child in root.children}
    assert found == {*names[:2], "x =\\> y", "two\\nlines", "p [\\{q}]", "größe", f"\\{tau.ROOT}"}


def test_files_of_another_run_are_not_mixed_in(script):
    script(SCRIPT, trace="two")
    script("loop 1")
    kymo("convert", "two", "-o", "out")
    before = tau.files("out")
    assert "profile.0.0.1 of another run" in kymo("convert", "trace", "-o", "out", status=1).stderr
    assert tau.files("out") == before and len(list(Path("out").iterdir())) == 2


def test_a_format_that_is_not_built_or_not_named_is_refused(script):
    script("loop 1", env={"KYMO_PROFILE": "none"})
    assert "--to" in kymo("convert", "trace", "-o", "out", status=1).stderr
    assert "--to otf2" in kymo("convert", "trace", "--to", "slog2", "-o", "out", status=1).stderr
    assert not Path("out").exists()

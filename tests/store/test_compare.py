"""`kymo compare`, alone and as a gate."""

import pytest
from markdown_it import MarkdownIt

from store.profiles import add, compare, prof, zones
from support.harness import kymo


def statuses(comparison):
    return [(change["name"], change["status"]) for change in comparison["regions"]]


def runs(steps, directory, first_seed, slower=0):
    return [steps(f"{directory}/{seed}", seed, slower) for seed in range(first_seed, first_seed + 5)]


def test_a_region_made_a_tenth_slower_fails_the_gate_and_the_same_program_passes(steps):
    before, again, slower = runs(steps, "before", 0), runs(steps, "again", 10), runs(steps, "slower", 20, slower=10)
    same = compare("before", "again", "--fail-over", "5%")
    assert not same["failed"] and {status for _, status in statuses(same)} == {"same"}
    found = compare("before", "slower", "--fail-over", "5%", status=1)
    solve, *others = found["regions"]
    assert (solve["name"], solve["status"], solve["fails"]) == ("solve", "slower", True)
    assert 0 < solve["interval"][0] < 0.1 < solve["interval"][1] < 0.2
    assert [change["status"] for change in others] == ["same", "same"]
    assert compare(*before, "--with", *slower)["regions"][0]["interval"] == solve["interval"]
    assert not compare(*again, "--with", *slower, "--fail-over", "15%")["failed"]
    assert compare("slower", "before", "--fail-over", "5%")["regions"][0]["status"] == "faster"
    assert "slower by over 5%: solve" in kymo("compare", "before", "slower", "--fail-over", "5%", status=1).stderr

    add("before", version="1")
    add("slower", version="2")
    assert compare("store.h5:1", "store.h5:2", "--fail-over", "5%", status=1)["regions"] == found["regions"]
    assert compare("store.h5:1", "slower", "--fail-over", "5%", status=1)["regions"] == found["regions"]


def test_changes_come_by_size_with_what_is_new_and_gone():
    before = zones("a.csv", slower=1000, faster=9000, gone=500, same=7000)
    done = compare(before, zones("b.csv", slower=3000, faster=5000, new=900, same=7010))
    assert statuses(done) == [(name, name) for name in ("faster", "slower", "new", "gone", "same")]
    slower = done["regions"][1]
    assert (slower["before_ns"], slower["after_ns"], slower["change"], slower["interval"]) == (1000, 3000, 2.0, None)
    lines = kymo("compare", "a.csv", "b.csv")
    assert "can't be told from noise" in lines.stderr
    assert [line.split()[-1] for line in lines.stdout.splitlines()[6:10]] == ["faster", "slower", "new", "gone"]


def test_a_small_region_does_not_fail_the_gate_unless_asked():
    sides = prof("a.prof", large=10.0, small=0.01), prof("b.prof", large=10.0, small=0.02)
    assert statuses(compare(*sides, "--fail-over", "5%"))[0] == ("small (app.py)", "slower")
    assert compare(*sides, "--fail-over", "5%", "--min-share", "0%", status=1)["failed"]


def test_time_that_moved_to_a_new_region_fails_as_the_whole_run():
    done = compare(prof("a.prof", old=1.0), prof("b.prof", renamed=1.2), "--fail-over", "5%", status=1)
    assert done["workloads"][0]["whole_run"]["fails"]


def test_noise_that_may_hide_a_change_is_said():
    for number, seconds in enumerate([1.0, 1.5, 2.0]):
        prof(f"a/run-{number}.prof", solve=seconds)
        prof(f"b/run-{number}.prof", solve=seconds * 1.1)
    done = compare("a", "b", "--fail-over", "5%")
    assert statuses(done) == [("solve (app.py)", "same")] and "More runs would tell" in done["warnings"][0]


def test_workloads_are_compared_each_with_its_own():
    for side, factor in [("a", 1), ("b", 2)]:
        prof(f"{side}/small.prof", solve=1.0 * factor)
        prof(f"{side}/large.prof", solve=100.0)
    prof("b/added.prof", solve=5.0)
    done = compare("a", "b")
    assert [(one["workload"], one["status"]) for one in done["regions"]] == [("small", "slower"), ("large", "same")]
    assert 'only b has "added"' in done["warnings"]
    assert len(compare("a", "b", "--repeats", "all")["workloads"]) == 1


def test_a_version_on_several_platforms_needs_one_picked():
    for version, platform, seconds in [("1", "x", 1.0), ("1", "y", 2.0), ("a:b", "y", 3.0)]:
        add(prof("run.prof", solve=seconds), version=version, platform=platform)
    assert "--platform picks one" in kymo("compare", "store.h5:1", "store.h5:a:b", status=1).stderr
    assert compare("store.h5:1", "store.h5:a:b", "--platform", "y")["regions"][0]["change"] == 0.5
    assert "STORE:VERSION" in kymo("compare", "store.h5", "run.prof", status=1).stderr


def test_names_stay_text_in_markdown():
    name = "<b>a|b</b> `x` @someone [link](y) *z*"
    text = kymo("compare", zones("a.csv", **{name: 100}), zones("b.csv", **{name: 200}), "--markdown").stdout
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    inline = [child for token in tokens for child in token.children or []]
    assert name in [child.content for child in inline if child.type == "code_inline"]
    assert {child.type for child in inline} <= {"text", "code_inline", "softbreak"}
    assert sum(token.type == "td_open" for token in tokens) == 2 * 8


@pytest.mark.parametrize("words", [["a"], ["a", "b", "c"], ["a", "b", "--fail-over", "0.05"]])
def test_wrong_usage(words):
    assert "give " in kymo("compare", *words, status=2).stderr

"""Rules, how they are written, and the flags that shape the result."""

import json

import pytest

from classify.helpers import KERNEL, classify, sample, weights
from support.harness import kymo

SCRIPT = (
    sample("__copy__", "solve", "main", weight=50)
    + sample("sort", "[unknown]", "sort", "main", weight=30, command="worker 2", ids="17")
    + sample("__copy__", "main", weight=15)
    + sample(weight=5, command="idle")
)


@pytest.mark.parametrize(
    ("rules", "stack", "expected"),
    [
        ("main : Outer\nleaf : Inner", ["leaf", "main"], "Inner"),
        ("ea : First\nleaf : Second", ["leaf"], "First"),
        ("ea : First\nleaf : Second\nea : Last", ["leaf"], "Last"),
        ("@app : Command\nmain : Frame", ["leaf", "main"], "Frame"),
        ("@^app$ : Command", ["leaf"], "Command"),
        ("@7 : Thread id", ["leaf"], "leaf"),
        ("LEAF : Upper", ["leaf"], "leaf"),
        ("(?i)LEAF : Any case", ["leaf"], "Any case"),
        ("unknown|0x1f|opt : Decoration", ["[unknown]", "leaf"], "leaf"),
        ("b/a/c : All\nb : One", ["a", "b", "c"], "All"),
        ("b/a/z : All\nb : One", ["a", "b", "c"], "One"),
        (r"operator\/ : Division", ["operator/"], "Division"),
        ("^kvfs_read$ : Prefixed", [("vfs_read", KERNEL)], "Prefixed"),
        ("^vfs_read$ : Plain", [("vfs_read", KERNEL)], "Plain"),
        ("^kvfs_read$ : Prefixed", ["vfs_read"], "vfs_read"),
        ("^std:: : Library: C++", ["std::sort"], "Library: C++"),
        ("std::sort:Sorting", ["std::sort"], "Sorting"),
        ("(?:a|b)$: Group", ["a"], "Group"),
        (": Everything", ["leaf"], "Everything"),
        (r"\(int\)>::operator : Call", ["std::function<void (int)>::operator()"], "Call"),
        (r"Grid\<int\>\Z : Escapes", ["Grid<int>"], "Escapes"),
        ("{lambda : Brace", ["main::{lambda()#1}"], "Brace"),
        ("^ab{,2}c{2}$ : Counted", ["acc"], "Counted"),
        ("operator[[][]] : Index", ["operator[]"], "Index"),
        ("self:/libm : Maths", [("[unknown]", "/lib/libm.so"), "main"], "Maths"),
        ("self:/libm : Maths", ["callback", ("qsort", "/lib/libm.so")], "callback"),
        ("@app : Command\nself:^leaf : Own", ["leaf"], "Own"),
        ("self:^leaf : Own\nmain : Frame", ["leaf", "main"], "Frame"),
        ("self::x : Namespace", ["leaf", "self::x"], "Namespace"),
    ],
)
def test_rule(rules, stack, expected):
    assert weights(sample(*stack), rules) == {expected: 10}


def test_rows_and_flags():
    def rows(*flags):
        return classify(SCRIPT, "solve : Solver\nmain/sort : Sorting", *flags).stdout.splitlines()

    assert rows() == ["Solver;50.000000", "Sorting;30.000000", "copy;15.000000", "idle;5.000000"]
    assert rows("--min", "15", "--parse-address") == ["Solver;50.000000", "Sorting;30.000000"]
    assert rows("--no-output-failed", "--separator", " ") == ["Solver 62.500000", "Sorting 37.500000"]
    assert rows("--cycles", "--no-output", "--min=40") == ["Solver;50"]
    # The unknown frame is dropped and the two around it become one, so `main` is the second.
    assert rows("--cycles", "--stack-max", "2", "--min", "20") == ["Solver;50", "Sorting;30"]
    assert rows("--cycles", "--stack-max", "1") == ["copy;65", "sort;30", "idle;5"]


def test_listings():
    done = classify(SCRIPT, "sort : Sorting", "--show-match", "--show-failed", "--min", "5")
    assert done.stderr == (
        "Could not find symbol __copy__ (50 cycles) in map, process app\n\t__copy__\n\tsolve\n\tmain\n"
        "sort -> Sorting (process worker 2)\n\tsort\n\tmain\n"
        "Finished, matched 30.000000% of cycles in 4 events\n"
    )


def test_a_class_and_a_symbol_of_one_name_stay_apart():
    assert classify(SCRIPT, "sort : idle", "--cycles").stdout == "copy;65\nidle;30\nidle;5\n"
    assert json.loads(classify(SCRIPT, "sort : idle", "--json", "--min", "6").stdout) == {
        "event": "cycles",
        "samples": 4,
        "weight": 100,
        "matched_samples": 1,
        "matched_weight": 30,
        "classes": [{"name": "idle", "samples": 1, "weight": 30, "percent": 30.0}],
        "unmatched": [{"name": "__copy__", "samples": 2, "weight": 65, "percent": 65.0}],
    }


def test_maps_join_in_order_and_a_file_comes_before_a_bundled_one(tmp_path):
    (tmp_path / "mpi").write_text("solve : Later\nsort : Mine")
    assert weights(SCRIPT, "solve : Earlier", "--map", "mpi", "--min", "20") == {"Later": 50, "Mine": 30}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\r\n", "\r", " \t\n\n"])
def test_a_map_as_editors_save_it(encoding, end):
    rules = end.join(["solve\t:   Lösung", "  # note", "// note", " @^worker 2$ :Helpers"])
    assert weights(SCRIPT, rules.encode(encoding), "--min", "20") == {"Lösung": 50, "Helpers": 30}


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("solve( : A", "bad regular expression `solve(`: unclosed group"),
        ("a(?!b) : A", "look-around"),
        (r"(a)\1 : A", "backreferences"),
        ("a/b* */* : A", "bad regular expression `*`"),
        ("((a{999}){999}){999} : A", "size limit"),
        ("std::sort", "not a rule"),
        ("solve :", "no class"),
        ("a : b : c", "unclear which `:`"),
        ("operator/ : A", "between two patterns"),
    ],
)
def test_a_bad_rule_is_named_with_its_line(rule, cause):
    done = classify(SCRIPT, f"# note\r\nmain : Main\r\n{rule}\r\n", status=1)
    assert done.stdout == "" and done.stderr.startswith("kymo: rules.map: line 3: ") and cause in done.stderr


def test_a_missing_or_endless_map():
    assert "bundled maps are mpi, openmp" in classify(SCRIPT, "", "--map", "mpl", status=1).stderr
    assert "limit of 1 MiB" in kymo("classify", "script.txt", "--map", "/dev/zero", status=1).stderr

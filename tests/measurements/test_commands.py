"""`kymo measurement`: the life of a measurement, its rules, and its file."""

import os
import subprocess
import tomllib
from pathlib import Path

import pytest

from measurements.helpers import listed, measurement, shown
from support.harness import KYMO, environment, kymo, run

BUILT_IN = ["default", "manual", "profile", "trace", "sample", "instrument", "baseline"]


def file_of(name):
    return tomllib.loads(Path(f".kymo/{name}.toml").read_text())


def test_create_edit_copy_select_and_delete():
    assert measurement("create quick --mpi --callpath 3 --openmp") == ""
    assert file_of("quick") == {"name": "quick", "mpi": True, "openmp": "ompt", "callpath": 3}
    assert "already exists" in measurement("create quick", status=1)
    measurement("edit quick --mpi OFF --trace=None")
    measurement("copy quick other --callpath 0")
    assert file_of("other") == {"name": "other", "mpi": False, "openmp": "ompt", "callpath": 0, "trace": "none"}
    measurement("select other")
    measurement("edit other --new-name renamed")
    assert "is selected" in measurement("delete renamed", status=1)
    measurement("delete quick")
    assert list(listed()) == ["renamed", *BUILT_IN]
    assert (shown()["name"], shown()["selected"]) == ("renamed", True)
    assert kymo("measurement", "list").stdout.startswith("* renamed ")
    assert sorted(os.listdir(".kymo")) == ["renamed.toml", "selected"]
    assert "the nearest is `renamed`" in measurement("show renamd", status=1)


def test_built_in_measurements_can_only_be_copied():
    for command in ["create trace", "edit trace --mpi", "delete trace"]:
        assert "built in" in measurement(command, status=1)
    assert measurement("copy default mine") == ""
    assert shown("mine")["mpi"] is True
    assert not any(one["warnings"] for one in listed().values())


def test_a_project_comes_before_the_user_and_is_found_from_below():
    measurement("create both --user --callpath 1")
    measurement("create everywhere --user")
    measurement("select everywhere --user")
    measurement("create both --callpath 2")
    Path("deep/down").mkdir(parents=True)
    assert (shown("both", cwd="deep/down")["callpath"], shown("both", cwd="/")["callpath"]) == (2, 1)
    assert (shown()["name"], shown()["source"]) == ("everywhere", "user")
    measurement("select both", cwd="deep/down")
    assert shown()["source"] == "project"
    assert "is selected" in measurement("delete everywhere", status=1)
    assert "`both`, still holds" in measurement("select trace --user")
    measurement("create last")
    assert "the project's own `last` is found first" in measurement("create last --user")


def test_a_file_that_hides_the_default_is_what_runs():
    Path(".kymo").mkdir()
    Path(".kymo/default.toml").write_text("callpath = 3")
    assert shown() == shown("default")


def test_an_edit_anchors_only_the_paths_that_it_is_given():
    Path(".kymo").mkdir()
    Path(".kymo/m.toml").write_text('ring_directory = "rings"')
    for flags, path in [("--mpi", "rings"), ("--ring-directory r", f"{Path.cwd()}/r"), ("--ring-directory none", None)]:
        measurement(f"edit m {flags}")
        assert file_of("m").get("ring_directory") == path


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--baseline --mpi", ["mpi = true", "baseline = true"]),
        ("--baseline --level_zero", ["level_zero = true", "baseline = true"]),
        ("--baseline --trace msgpack", ["trace = msgpack", "baseline = true"]),
        ("--unwind-depth --sample no", ["unwind_depth = 10", "sample = false"]),
        ("--sampling-period 100 --sample no", ["sampling_period = 100", "sample = false"]),
        ("--keep-inst-files", ["keep_inst_files = true", "source_inst = never"]),
        ("--select-file x", ["select_file", "source_inst = never", "compiler_inst = never"]),
        ("--select-file x --compiler-inst", ["select_file", "no such file"]),
        ("--ptts-start 0x10", ["ptts_start = 0x10", "ptts = false"]),
        ("--extra-tau-options -a --force-tau-options -b", ["extra_tau_options = -a", "force_tau_options = -b"]),
        ("--callpath -1", ["--callpath", "from 0 to"]),
        ("--openmp gomp", ["`ignore`, `opari` or `ompt`"]),
        ("--mpi maybe", ["`true` or `false`"]),
        ("--calpath 3", ["--callpath"]),
    ],
)
def test_what_breaks_a_rule_is_named_and_not_stored(flags, named):
    said = measurement(f"create wrong {flags}", status=2)
    assert all(words in said for words in named), said
    assert not Path(".kymo").exists()


@pytest.mark.parametrize("name", ["../out", ".hidden", "a.toml", "", "x" * 300])
def test_a_name_stays_a_file_of_the_store(name):
    assert "can't be a name" in measurement("create", name, status=2)


def test_baseline_alone_turns_off_what_it_conflicts_with():
    measurement("copy sample base --baseline")
    assert file_of("base") == {"name": "base", "baseline": True}
    assert [shown("base")[name] for name in ["sample", "mpi", "trace"]] == [False, False, "none"]
    assert "baseline" in measurement("edit base --io", status=2)
    assert shown("base")["io"] is False


def test_only_taus_traces_change_the_call_path_and_only_its_default():
    assert measurement("create own --trace msgpack") == ""
    measurement("create theirs --trace")
    assert "`callpath = 100`" in measurement("create insists --trace --callpath 100")
    assert [shown(name)["callpath"] for name in ["own", "theirs", "insists"]] == [100, 0, 100]


def test_time_is_the_first_metric():
    assert "`TIME` was added" in measurement("create added --metrics PAPI_A PAPI_B")
    assert "added" not in measurement("create moved --metrics PAPI_A TIME PAPI_B")
    assert shown("added")["metrics"] == shown("moved")["metrics"] == ["TIME", "PAPI_A", "PAPI_B"]


def test_an_edit_says_when_it_needs_a_rebuild():
    measurement("create m")
    assert measurement("edit m --mpi --openmp") == ""
    assert "`source_inst` went from never to manual: rebuild" in measurement("edit m --source-inst manual")
    assert "rebuild" in measurement("edit m --extra-tau-options -optVerbose")
    measurement("edit m --extra-tau-options none")
    assert "extra_tau_options" not in file_of("m")


def test_an_edit_keeps_what_a_person_wrote():
    Path(".kymo").mkdir()
    path = Path(".kymo/m.toml")
    path.write_bytes(
        b'\xef\xbb\xbf# Mine\r\nMPI = "Yes"\r\n\r\ncallpath = 2  # enough\r\nexclude = ["f(a, b)"]\r\ntag = "x"'
    )
    measurement("edit m --callpath 5 --tag none")
    assert path.read_bytes() == (
        b'# Mine\r\nMPI = "Yes"\r\n\r\ncallpath = 5  # enough\r\nexclude = ["f(a, b)"]\r\nname = "m"\r\n'
    )
    assert shown("m")["exclude"] == ["f(a, b)"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (b"mpi = true\nsampel = false\n", 'line 2: there is no attribute "sampel"; the nearest is `sample`'),
        (b'on_full = "panic"\n', 'line 1: on_full: "panic" is not `wait` or `drop`'),
        (b"\ntrace = none\n", 'line 2, at "none"'),
        ("mpi = true".encode("utf-16"), "not UTF-8"),
        (b"#" * 100_000, "at most 64 KiB"),
    ],
    ids=["attribute", "value", "syntax", "encoding", "size"],
)
def test_a_bad_file_is_explained_and_hides_no_other(text, said):
    measurement("create good")
    Path(".kymo/bad.toml").write_bytes(text)
    assert said in kymo("run", "-m", "bad", "touch", "ran", status=2).stderr
    assert not Path("ran").exists()
    assert list(listed()) == ["good", *BUILT_IN]
    measurement("delete bad")


def test_edits_at_once_all_hold():
    measurement("create m")
    names = ["mpi", "io", "cuda", "opencl", "shmem", "callsite", "comm_matrix", "heap_usage"]
    commands = [[KYMO, "measurement", "edit", "m", f"--{name}"] for name in names]
    commands += [[KYMO, "measurement", "create", "once"]] * 4
    started = [subprocess.Popen(command, env=environment(), stderr=subprocess.DEVNULL) for command in commands]
    assert sorted(process.wait() for process in started) == [0] * 9 + [1] * 3
    assert file_of("m") == {"name": "m"} | dict.fromkeys(names, True)


@pytest.mark.parametrize(("call", "when"), [("/^rename", 1), ("write", 1), ("/^rename", 2), ("/^unlinkat|rmdir", 1)])
def test_a_crash_in_an_edit_leaves_the_old_file_or_the_new(call, when):
    measurement("create m --callpath 1")
    crash = ["strace", "-qq", "-o", "/dev/null", f"--inject={call}:signal=KILL:when={when}"]
    run(*crash, KYMO, "measurement", "edit", "m", "--callpath", "2", status=-9)
    assert file_of("m")["callpath"] == (2 if "rmdir" in call else 1)
    measurement("edit m --callpath 3")
    assert (file_of("m")["callpath"], os.listdir(".kymo")) == (3, ["m.toml"])

"""Which measurement a program gets, from `kymo run`, from its environment and from its own calls."""

import re
from pathlib import Path

import pytest

from languages.fortran import build_fortran
from measurements.helpers import build, facts, measurement, stored
from support.harness import calls, info, kymo, record

EVERYTHING = {"outer": 1, "inner loop": 9}
TOO_LATE = "2 the measurement can't be changed once the process has recorded"


def traced(flags, *command, trace="trace", **options):
    return kymo("run", "-o", trace, *flags.split(), *command, **options)


def wishes(**options):
    return build("wishes", "-lm", **options)


def test_defaults_differ_between_kymo_run_and_a_linked_program():
    program = wishes()
    assert record(program, trace="linked").stderr == traced("", program).stderr == ""
    assert (stored("linked")["name"], facts("linked")) == ("manual", {})
    assert stored()["name"] == "default" and "not_recorded" not in facts()
    assert "warning" not in kymo("info", "trace").stdout


def test_flags_beat_variables_which_beat_the_program_and_the_file():
    program = wishes()
    measurement("create m --callpath 1 --on-full drop --flush-interval 1s --ring-size 64KiB")
    measurement("select m")
    variables = {"KYMO_CALLPATH": "3", "KYMO_FLUSH_INTERVAL": "3s"}
    traced("--callpath 4", program, "callpath=2", "flush_interval=2s", "ring_size=128KiB", env=variables)
    names = ["name", "callpath", "flush_interval", "ring_size", "on_full"]
    assert [stored()[name] for name in names] == ["m", 4, "3s", 128 << 10, "drop"]


def test_the_program_gets_the_measurement_as_it_was_wherever_it_goes():
    Path("mine.toml").write_text('exclude = ["inner loop", "a \\"b\\", c\\n"]\n')
    traced("-m mine.toml sh -c", f"rm mine.toml && cd / && {wishes()}")
    assert (stored()["name"], calls()) == ("mine", {"outer": 1})
    traced("-m trace env KYMO_MEASUREMENT=manual", wishes(), trace="inner")
    assert stored("inner")["name"] == "manual"


def test_a_flag_alone_does_not_take_the_program():
    for flags in ["--mpi", "--mpi --", "--sample false", "--sample=no", "--mpi ON --openmp", "--sample n --"]:
        assert traced(flags, "echo", "ran").stdout == "ran\n"
    traced("--mpi true")


@pytest.mark.parametrize(
    ("flags", "variables", "said"),
    [
        ("--cuda", {}, "`cuda = true` is not supported; instead, "),
        ("--trace slog2", {}, "`trace = slog2` is not supported; instead, use `otf2`"),
        ("-m baseline --mpi", {}, "`mpi = true` conflicts with `baseline = true`"),
        ("--window 1..2", {}, "the nearest is `--time-window`"),
        ("--openmp gomp env", {}, "`ignore`, `opari` or `ompt`"),
        ("--exclude x env -i", {}, "`env` could be the program or a value of `--exclude`"),
        ("-m nonesuch", {}, 'no measurement "nonesuch"'),
        ("", {"KYMO_MEASUREMENT": "gone.toml"}, "gone.toml: No such file"),
        ("", {"KYMO_CALPATH": "3"}, "the nearest is KYMO_CALLPATH"),
        ("", {"KYMO_OPENMP": "yes"}, "`ignore`, `opari` or `ompt`"),
    ],
)
def test_bad_input_stops_kymo_run_before_the_program(flags, variables, said):
    assert said in traced(flags, "--", "touch", "ran", env=variables, status=2).stderr
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"KYMO_MEASUREMENT": "nonesuch"}, "no measurement"),
        ({"KYMO_MEASUREMENT": "bad.toml"}, "the nearest is `exclude`"),
        ({"KYMO_EXLUDE": "*"}, "the nearest is KYMO_EXCLUDE"),
        ({"KYMO_UNWIND_DEPTH": "3"}, "`unwind_depth = 3` conflicts with `sample = false`"),
        ({"KYMO_PTTS": "1"}, "`ptts = true` is not supported"),
    ],
)
def test_a_linked_program_warns_of_bad_input_and_records(variables, said):
    Path("bad.toml").write_text('exlude = ["*"]')
    [line] = record(wishes(), env=variables).stderr.splitlines()
    assert said in line and said in kymo("info", "trace").stdout
    assert (stored()["name"], calls()) == ("manual", EVERYTHING)


def test_what_has_no_effect_says_so_once():
    [line] = traced("--tag x --", wishes(), env={"KYMO_PREFIX": "not an attribute"}).stderr.splitlines()
    assert "`tag = x` has no effect" in line


def test_probes_are_loaded_only_when_asked_for():
    def loaded(flags):
        return set(re.findall(r"libkymo[-a-z]*", traced(flags, "--", "cat", "/proc/self/maps").stdout))

    assert loaded("-m manual") == {"libkymo", "libkymo-process"}
    assert loaded("-m manual --mpi") - loaded("-m manual") == {"libkymo-mpi"}
    assert loaded("-m manual --openmp") - loaded("-m manual") == {"libkymo-openmp"}
    assert loaded("-m baseline") == loaded("--baseline") == set()


def test_a_baseline_has_only_the_wall_time():
    program = wishes()
    assert traced("--baseline sh -c", f"{program} && sleep 0.1 && exit 3", status=3).stderr == ""
    assert record(program, trace="linked", env={"KYMO_BASELINE": "on"}).stderr == ""
    for trace in ["trace", "linked"]:
        assert (info(trace)["complete"], info(trace)["events"], stored(trace)["baseline"]) == (True, 0, True)
        assert "warning" not in kymo("info", trace).stdout
    assert info()["duration_ns"] >= 100_000_000
    assert "it is a baseline" in kymo("dump", "trace", status=1).stderr


def test_of_the_environment_only_the_jobs_ids_are_stored():
    record(wishes(), env={"SLURM_JOB_ID": "77", "TOKEN": "hunter2", "KYMO_TOKEN": "hunter2"})
    assert facts() == {"slurm_job_id": "77"}
    assert not any(b"hunter2" in path.read_bytes() for path in Path("trace").iterdir())


@pytest.mark.parametrize(("link", "start"), [("shared", record), ("static", record), ("static", None)])
def test_a_program_loads_and_builds_its_measurement(link, start):
    measurement("create m --exclude outer --callpath 2")
    words = [wishes(link=link), "m", "nonesuch", "CALLPATH=7", "calpath=1", "cuda=on", "max_size=1.5MB", "name=mine"]
    done = start(*words) if start else traced("", *words)
    assert [line[0] for line in done.stdout.splitlines()] == list("06022002")
    assert "the nearest is `callpath`" in done.stdout and done.stdout.endswith(f"{TOO_LATE}\n")
    assert [stored()[name] for name in ["name", "callpath", "max_size", "cuda"]] == ["mine", 7, 1_500_000, False]
    assert calls() == {"inner loop": 9}


def test_the_measurement_that_the_user_names_beats_the_one_that_the_program_loads():
    measurement("create m --callpath 2")
    record(wishes(), "baseline", env={"KYMO_MEASUREMENT": "m"})
    assert (stored()["name"], calls()) == ("m", EVERYTHING)


def test_fortran_loads_and_sets_too():
    assert record(build_fortran(Path(__file__).with_name("chooses.f90"))).stdout.split() == ["0", "2"]
    assert (stored()["name"], calls()) == ("instrument", {"kept": 1})

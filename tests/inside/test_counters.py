import csv
import os
from pathlib import Path

import pytest

from support.harness import info, kymo, record, regions, run

from .helpers import measure, program, without_perf

SOFTWARE = "TIME,Page-Faults,task-clock,context-switches"


def counts(metric, kind="exclusive"):
    return {name: region["metrics"][metric][kind] for name, region in regions().items()}


@pytest.mark.parametrize("how", ["run", "profile", "without_perf", "linked", "static"])
def test_software_counters_work_everywhere(how):
    built = program("counted.c", link="static" if how == "static" else "shared")
    if how in ("linked", "static"):
        record(built, env={"KYMO_METRICS": SOFTWARE})
    else:
        flags = f"--metrics {SOFTWARE}" + " --trace none" * (how == "profile")
        measure(flags, built, before=without_perf() if how == "without_perf" else [])
    faults = counts("page-faults")
    assert (faults["outer"], faults["inner"]) == pytest.approx((500, 2000), abs=40) and faults["asleep"] < 40
    assert counts("page-faults", "inclusive")["outer"] == faults["outer"] + faults["inner"]
    assert 5e7 <= counts("task-clock")["busy"] < 7e7 and counts("task-clock")["asleep"] < 1e7
    assert counts("context-switches")["asleep"] >= 20
    rows = {row["name"]: row for row in csv.DictReader(kymo("report", "trace", "--csv").stdout.splitlines())}
    assert int(rows["inner"]["exclusive_page-faults"]) == faults["inner"]
    assert "page-faults by region" in kymo("report", "trace").stdout


def test_a_counter_that_the_machine_lacks_is_named_and_never_zero():
    metrics = "--metrics TIME,PAPI_TOT_INS,PAPI_FP_OPS,faults"
    done = measure(metrics, program("counted.c", link="shared"), before=without_perf())
    for said in [done.stderr, " ".join(info()["warnings"])]:
        assert "`PAPI_TOT_INS` is not counted" in said and "`PAPI_FP_OPS` is not counted" in said
    assert regions()["inner"]["metrics"].keys() == {"faults"}


def test_instructions_are_counted_or_named():
    done = measure("--metrics TIME,instructions", program("counted.c", link="shared"))
    assert "`instructions` is not counted" in done.stderr or counts("instructions")["busy"] > 1e6


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may count in the kernel")
def test_a_perf_counter_is_read_until_the_program_takes_its_descriptor():
    done = measure("--metrics TIME,cpu-migrations", program("counted.c", link="shared"), __file__)
    if "may not open" in done.stderr:
        pytest.skip("perf events are forbidden here")
    assert "cpu-migrations" in regions()["asleep"]["metrics"] and "metrics" not in regions()["late"]
    assert "the program has closed its descriptor" in done.stderr


def test_an_unknown_counter_gets_the_nearest_name():
    assert "the nearest is `cache-misses`" in measure("--metrics TIME,cache-miss", "true", status=2).stderr


def test_counters_reach_paraver():
    measure("--metrics TIME,page-faults", program("counted.c", link="shared"))
    kymo("convert", "trace", "--to", "prv", "-o", "out.prv")
    (kind,) = [
        line.split()[1]
        for line in Path("out.pcf").read_text().splitlines()
        if line.startswith("0") and "page-faults" in line
    ]
    assert f":{kind}:{counts('page-faults')['inner']}" in run("cat", "out.prv").stdout

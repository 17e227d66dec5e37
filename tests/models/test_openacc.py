"""OpenACC, on GCC's fallback to the host."""

from support.harness import build, report

from .helpers import HERE, calls, check_shown, trace

EXPECTED = {"acc init": 1, "acc compute": 8, "acc data-enter": 2, "acc update": 1, "acc data-exit": 2}


def record(flags):
    assert trace(flags, build(HERE / "openacc.c", "-fopenacc", link=None)) == "3.4965e+06\n"


def test_every_construct_is_counted(show):
    record("--openacc")
    assert calls() == EXPECTED
    check_shown(EXPECTED, show)


def test_call_sites_tell_constructs_apart():
    record("--openacc --callsite --exclude acc?update")
    sites = [site for site in report()["sites"] if site["name"] == "acc compute"]
    assert sorted((site["line"], site["calls"]) for site in sites) == [(9, 7), (15, 1)]
    assert "acc update" not in calls()

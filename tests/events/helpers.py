"""Builds and runs the programs in programs/, in each way that a program can reach the recorder."""

from pathlib import Path

import pytest

from support.harness import KYMO, build, record

PROGRAMS = Path(__file__).parent / "programs"
KYMO_RUN = [KYMO, "run", "-o", "trace", "--"]
# Under `kymo run`, the copy from libkymo.a defers to libkymo.so.
every_linking = pytest.mark.parametrize("linking", ["shared", "static", "deferring"])


def play(name, *arguments, linking="shared", **options):
    program = build(PROGRAMS / f"{name}.c", link="shared" if linking == "shared" else "static")
    return record(*(KYMO_RUN if linking == "deferring" else []), program, *arguments, **options)


def named(events, name):
    return [event for event in events if event["name"] == name]


def outline(events):
    return [f"{event['phase']} {event['name']}" for event in events]

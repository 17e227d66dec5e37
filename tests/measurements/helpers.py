"""Drives `kymo measurement`, and reads the measurement out of a trace."""

import json
from pathlib import Path

from support import harness
from support.database import databases
from support.harness import kymo


def build(name, *flags, **options):
    return harness.build(Path(__file__).with_name(f"{name}.c"), *flags, **options)


def measurement(words, *more, **options):
    """Runs `kymo measurement`, and returns what it says on stderr."""
    return kymo("measurement", *words.split(), *more, **options).stderr


def shown(name=None, **options):
    return json.loads(kymo("measurement", "show", "--json", *[name] * bool(name), **options).stdout)


def listed(**options):
    found = json.loads(kymo("measurement", "list", "--json", **options).stdout)["measurements"]
    return {one["name"]: one for one in found}


def stored(trace="trace"):
    """The name and the attributes of the measurement that the trace's first database holds."""
    [found] = databases(trace)[0].bodies("measurement")
    return {"name": found["name"]} | found["attributes"]


def facts(trace="trace"):
    return {fact["key"]: fact["text"] for fact in databases(trace)[0].bodies("fact")}

"""Whether `kymo compare` tells a real slowdown from this machine's noise."""

import json
from collections.abc import Iterator
from typing import Any

from . import build
from .commands import run
from .settings import Settings, scratch
from .table import Row, verdict

RUNS = 10
SIDES = {"before": 0, "again": 0, "slower": 10}
LIMIT = 0.05


def compare(settings: Settings) -> Iterator[Row]:
    program = build.program("slowed", "slowed.c", build.linking(settings.prefix))
    with scratch() as directory:
        for number in range(RUNS):
            for side, percent in SIDES.items():
                run([program, percent], {"KYMO_OUTPUT": directory / side / str(number)})
        found = {
            side: json.loads(run([settings.kymo, "compare", "--json", directory / "before", directory / side]))
            for side in ("slower", "again")
        }
    for side, what, expected in [("slower", "one region 10% slower", ["solve"]), ("again", "the same program", [])]:
        regions = found[side]["regions"]
        over = [region["name"] for region in regions if region["status"] == "slower" and region["change"] > LIMIT]
        solve = next(region for region in regions if region["name"] == "solve")
        measured, target = (f"over 5%: {', '.join(names) or 'none'}" for names in (over, expected))
        note = f"{_change(solve)}; {RUNS} runs a side, in turns"
        yield Row(f"`kymo compare`, {what}", measured, target, verdict(over == expected), note)


def _change(region: dict[str, Any]) -> str:
    least, most = region["interval"]
    return f"{region['name']} {region['change']:+.1%}, within {least:+.1%} to {most:+.1%}"

"""The Markdown table of results."""

import os
import platform
import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from .commands import Failure
from .settings import Settings

FAILED = "**failed**"


@dataclass(frozen=True)
class Row:
    what: str
    measured: str
    target: str = ""
    verdict: str = ""
    note: str = ""


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def at_most(what: str, value: float, limit: float, unit: str, note: str = "") -> Row:
    return Row(what, f"{value:.2f} {unit}", f"at most {limit:g}", verdict(value <= limit), note)


def failed(what: str, failure: Failure) -> Row:
    return Row(what, "", verdict=FAILED, note=str(failure))


def millions(count: int) -> str:
    return f"{count / 1e6:g} million"


def render(rows: Sequence[Row], settings: Settings) -> str:
    lines = ["| What | Measured | Target | Result | Note |", "|---|---|---|---|---|"]
    for row in rows:
        cells = (" ".join(cell.split()).replace("|", r"\|") for cell in astuple(row))
        lines.append(f"| {' | '.join(cells)} |")
    method = f"{millions(settings.events)} events, medians of {settings.repeats} runs"
    return "\n".join([*lines, "", f"{_hardware()}; {method}."])


def _hardware() -> str:
    model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    processor = model[1] if model else platform.machine()
    return f"{processor}, {len(os.sched_getaffinity(0))} CPUs, {memory_gib:.0f} GiB, Linux {platform.release()}"

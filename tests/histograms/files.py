"""A small trace and a configuration for it."""

import json
from pathlib import Path

from support.harness import kymo

TRACE = Path(__file__).with_name("small.prv")
SERIAL = Path(__file__).with_name("serial.cfg")


def histogram(*flags, trace=TRACE):
    return json.loads(kymo("histogram", trace, "--json", *flags).stdout)


def write(records, tasks="1(1:1)", end=1000):
    header = f"#Paraver (01/02/2026 at 10:00):{end}_ns:1(1):1:{tasks}"
    Path("run.prv").write_text("\n".join([header, *records, ""]))
    return "run.prv"

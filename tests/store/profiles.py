"""Inputs for a store, and ways to look into one."""

import json
import marshal
import sys
from pathlib import Path

from support.harness import kymo, run

HEADER = "name,src_file,src_line,total_ns,total_perc,counts,mean_ns,min_ns,max_ns,std_ns"
SCRIPT = """
def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)
def größe():
    return sorted(range(100), reverse=True)
fib(12)
for _ in range(7):
    größe()
"""


def written(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def real_prof(path, module="cProfile"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    written("app.py", SCRIPT)
    run(sys.executable, "-BSc", f"import {module}; {module}.run('import app', {str(path)!r})")
    return Path(path)


def prof(path, calls=1, **seconds):
    """Of functions that call no other."""
    figures = {("src/app.py", 1, name): (calls, calls, time, time, {}) for name, time in seconds.items()}
    return written(path, marshal.dumps(figures))


def zones(path, calls=4, **totals):
    """As `tracy-csvexport` writes them, of a capture that is as long as all the zones."""
    whole = sum(totals.values())
    rows = [
        f"{name},src/app.cpp,{line},{ns},{100 * ns / whole:.6f},{calls},{ns // calls},0,{ns},1.500000"
        for line, (name, ns) in enumerate(totals.items(), 1)
    ]
    return written(path, "\n".join([HEADER, *rows, ""]))


def add(*words, version="1.0", platform="here", store="store.h5", **options):
    return kymo("store", "add", store, *words, "--version", version, "--platform", platform, **options)


def listed(store="store.h5"):
    """The profiles' names, by version and platform."""
    entries = json.loads(kymo("store", "list", store, "--json").stdout)["entries"]
    return {(entry["version"], entry["platform"]): [one["name"] for one in entry["profiles"]] for entry in entries}


def shown(*flags, store="store.h5"):
    (entry,) = json.loads(kymo("store", "show", store, "--json", *flags).stdout)["entries"]
    return entry


def rows_of(path):
    """What a store holds of one input."""
    add(path, "--name", "only", "--replace", store="rows.h5")
    return shown(store="rows.h5")["profiles"][0]["rows"]


def compare(*words, **options):
    return json.loads(kymo("compare", "--json", *words, **options).stdout)

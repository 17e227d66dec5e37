"""What holds for every programming model."""

from collections import Counter
from pathlib import Path

from exports.readers import export, perfetto
from support.harness import KYMO, info, kymo, regions, run

HERE = Path(__file__).parent


def trace(flags, *command, launcher=(), env=None):
    """Records a command, which must print what it prints without kymo. Returns that."""
    done = run(*launcher, KYMO, "run", "-o", "trace", "--sample=no", *flags.split(), "--", *command, env=env)
    assert (done.stdout, done.stderr) == (run(*launcher, *command, env=env).stdout, "")
    summary = info()
    assert (summary["complete"], summary["lost_events"], summary["unpaired"]) == (True, 0, [])
    return done.stdout


def calls(*starts):
    return {name: region["calls"] for name, region in regions().items() if name.startswith(starts or "")}


def moved():
    """The bytes out and in, of the regions that have any."""
    pairs = {name: (region.get("bytes_out", 0), region.get("bytes_in", 0)) for name, region in regions().items()}
    return {name: pair for name, pair in pairs.items() if any(pair)}


def check_shown(expected, show):
    """The text report, the page and Perfetto's file all have these regions, with these numbers of calls."""
    text, page = kymo("report", "trace").stdout, show("trace")
    _, events = perfetto(export("trace", "perfetto"))
    slices = Counter(name for *_, name, event in events if event.type == event.TYPE_SLICE_BEGIN)
    assert {name: slices[name] for name in expected} == expected
    for name in expected:
        assert name in text
        page.fill("#regions input", name)
        assert name in page.locator("#regions tbody td:first-child").all_inner_texts()
    return page

"""EZTrace, which writes OTF2."""

from functools import cache
from pathlib import Path

from .. import build
from ..commands import Failure, run
from ..loop import Loop, run_loop
from ..settings import scratch


def record(events: int) -> Loop:
    with scratch() as directory:
        # EZTrace starts only with a module loaded. The loop calls nothing that this one wraps.
        loop = run_loop(["eztrace", "-t", "posixio", "-o", directory, _program()], events)
        loop.expect(count_records(directory, '^(ENTER|LEAVE) .*"(outer|inner)"'))
    return loop


def count_records(directory: Path, pattern: str) -> int:
    """Count in the listing, since the totals that EZTrace writes into an archive's definitions are wrong."""
    archive = next(directory.glob("*/*.otf2"), None)
    if archive is None:
        raise Failure("EZTrace wrote no archive")
    script = 'otf2-print "$0" | LC_ALL=C grep -E "$1" | wc -l'
    return int(run(["bash", "-o", "pipefail", "-c", script, archive, pattern]))


@cache
def _program() -> Path:
    return build.loop("eztrace_loop", "eztrace.c", ["-leztrace-lib", "-leztrace-core", "-lotf2"])

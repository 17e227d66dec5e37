"""Traces as files: cutting, replaying, deleting, and telling them apart."""

import contextlib
import gzip
import hashlib
import os
import re
import tempfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from . import _command
from ._command import Word
from ._errors import ReadError

_HEADER = ("captured", "ns_elapsed", "nodes", "procs_per_node", "num_appl", "commsize", "rank_threads")
_BLOCK_BYTES = 8 << 20

_Trace = TypeVar("_Trace", bound=Word)


def chop(
    trace: Word,
    output: Word | None = None,
    *,
    roi: bool = False,
    start: int | str | None = None,
    end: int | str | None = None,
    region: str | None = None,
    instance: int | None = None,
    ranks: Iterable[int] | str | None = None,
    run: str | None = None,
) -> Path:
    """Cuts a trace as `kymo chop` does, by default to its region of interest, and gives the path of the cut.

    Times are nanoseconds, or text such as "1.5s". The cut of X.prv or X.prv.gz goes to X.chop.prv by default.
    """
    if output is None:
        output, is_paraver = re.subn(r"(?i)\.prv(\.gz)?\Z", ".chop.prv", os.path.abspath(trace))
        output += "" if is_paraver else ".chop"
    listed = ranks if ranks is None or isinstance(ranks, str) else ",".join(map(str, ranks))
    limits = _command.flags(roi=roi, region=region, instance=instance, ranks=listed, **{"from": start, "to": end})
    _command.perform("chop", *limits, *_command.flags(output=output), *_command.source(run, trace), routine=("kept ",))
    return Path(output)


def idealise(
    trace: Word,
    output: Word | None = None,
    *,
    latency: float | str | None = None,
    bandwidth: float | str | None = None,
    links: int | None = None,
    eager_limit: int | None = None,
    config: Word | None = None,
    variables: Mapping[str, object] | None = None,
    run: str | None = None,
) -> int:
    """Replays a trace as `kymo idealise` does, and gives the runtime in nanoseconds. `output` gets the new trace.

    `latency` is in nanoseconds and `bandwidth` in MiB/s, unless they are text with a unit. `variables` fill in each
    @key@ of `config`, a Dimemas configuration.
    """
    network = _command.flags(latency=latency, bandwidth=bandwidth, links=links, eager_limit=eager_limit, config=config)
    words = [*network, *_command.settings(variables), *_command.flags(output=output), *_command.source(run, trace)]
    return int(_command.perform("idealise", "--json", *words)["runtime_ns"])


def remove(trace: Word, *, missing_ok: bool = False) -> None:
    """Deletes a kymo trace, or a .prv or .dim with its .pcf and .row, and nothing else."""
    _command.perform("remove", *_command.flags(missing_ok=missing_ok), *_command.source(None, trace))


def _facts(trace: Word) -> dict[str, Any]:
    """What `kymo info` says. Of a .prv, which may have gigabytes, it is shown only the first line if that will do."""
    with contextlib.suppress(OSError, EOFError, zlib.error, ReadError):
        if os.path.isfile(trace):
            with (gzip.open if os.fspath(trace).endswith(".gz") else open)(trace, "rb") as file:
                line = file.readline(_BLOCK_BYTES)
            if line.startswith(b"#Paraver") and line.endswith(b"\n"):
                with tempfile.NamedTemporaryFile(prefix="kymotrace-", suffix=".prv", buffering=0) as copy:
                    copy.write(line)
                    return dict(_command.query("info", copy.name))
    return dict(_command.query("info", *_command.source(None, trace)))


def header(trace: Word) -> dict[str, Any]:
    """The fields of a Paraver trace's header, by PyPOP's names. `rank_threads` has each rank's threads and node."""
    facts = _facts(trace)
    if "commsize" not in facts:
        raise ReadError(f"{os.fspath(trace)}: only a Paraver trace has a header")
    return {key: facts[key] for key in _HEADER} | {"rank_threads": list(map(tuple, facts["rank_threads"]))}


def sort_by_size(traces: Iterable[_Trace]) -> list[_Trace]:
    """Orders traces by their number of ranks, and then by path."""

    def size(trace: Word) -> tuple[int, str]:
        facts = _facts(trace)
        return facts.get("commsize") or facts["ranks"] or facts["processes"], os.fspath(trace)

    return sorted(traces, key=size)


def md5(path: Word) -> str:
    """The MD5 of a file as it is stored, in hexadecimal."""
    digest = hashlib.md5(usedforsecurity=False)
    try:
        with open(path, "rb") as file:
            while block := file.read(_BLOCK_BYTES):
                digest.update(block)
    except OSError as error:
        raise ReadError(f"{os.fspath(path)}: {error.strerror}") from error
    return digest.hexdigest()

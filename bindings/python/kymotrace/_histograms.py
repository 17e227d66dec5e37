"""Histograms and OpenMP's regions as pandas tables."""

from __future__ import annotations

import codecs
import csv
import os
import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _command
from ._command import Word
from ._errors import InvalidError, ReadError, TraceWarning

if TYPE_CHECKING:
    from pandas import DataFrame

_RANGE = re.compile(r"\[(-?[\d,]+(?:\.\d+)?(?:e[-+]?\d+)?)\.\..*[\])]", re.IGNORECASE)
_THREAD = re.compile(r"THREAD\s+(\d+)\.(\d+)\.(\d+)", re.IGNORECASE)
# The line of headings starts with an empty cell, and so with the separator.
_HEADINGS = re.compile(r'(?:"")?([\t;,])"?[^\s;,"]')
_TOTALS = {"total", "average", "maximum", "minimum", "stdev", "avg/max"}
_EFFICIENCIES = ["Load Balance", "Parallel Efficiency"]
# For a table without rows, which JSON gives without names.
_REGION_COLUMNS = [
    *("Rank", "Region Start", "Region End", "Region Length", *_EFFICIENCIES),
    *("Average Computation Time", "Maximum Computation Time", "Computation Delay Time", "Region Total Computation"),
    *("Region Delay Time", "Region Function Fingerprint", "Region Location Fingerprint"),
]
_SHARES = [
    *("Total Parallel Inefficiency Contribution", "Total Load Imbalance Contribution"),
    *("Average Parallel Efficiency", "Average Load Balance"),
]
_SUMMARY_COLUMNS = [
    *("Instances", *_SHARES, "Accumulated Region Time", "Accumulated Computation Time"),
    *("Average Computation Time", "Maximum Computation Time", "Region Functions"),
]


def _transposed(
    headings: Sequence[str], lines: Sequence[tuple[Any, Sequence[float | None]]], by_thread: bool
) -> DataFrame:
    """By thread, a line is named by its application, rank and thread."""
    from ._pandas import pandas

    ranges = [match for match in map(_RANGE.fullmatch, headings) if match]
    bins = [float(match[1].replace(",", "")) for match in ranges] if len(ranges) == len(headings) else list(headings)
    names = [name for name, _ in lines]
    table = pandas.DataFrame([values for _, values in lines], columns=bins, dtype="float64").T
    if not by_thread:
        return table.set_axis(names, axis="columns")
    table.columns = pandas.MultiIndex.from_tuples(names, names=["application", "rank", "thread"])
    return table if len({name[0] for name in names}) > 1 else table.droplevel("application", axis="columns")


def histogram(
    trace: Word,
    cfg: Word | None = None,
    variables: Mapping[str, object] | None = None,
    *,
    by_thread: bool = False,
    by: str | int | None = None,
    only: str | int | None = None,
    bursts: bool = False,
    bin_width: int | str | None = None,
    run: str | None = None,
) -> DataFrame:
    """What `kymo histogram` gives: time and count for each rank, thread and name of a state, call, value or bin.

    With `cfg`, a Paraver configuration whose @key@ are filled in from `variables`, the table is as `read_histogram`'s.
    """
    from ._pandas import pandas

    if by_thread and cfg is None:
        raise InvalidError("by_thread needs cfg; without it the rows are already indexed by rank and thread")
    flags = _command.flags(cfg=cfg, by=by, only=only, bursts=bursts, bin_width=bin_width)
    result = _command.perform(
        "histogram", "--json", *flags, *_command.settings(variables), *_command.source(run, trace)
    )
    if cfg is None:
        columns = ["appl", "task", "thread", "thread_name", "name", *(["from_ns", "to_ns"] if bursts else ["value"])]
        table = pandas.DataFrame(result["rows"], columns=[*columns, "time_ns", "count"])
        return table.rename(columns={"task": "rank"}).set_index(["rank", "thread", "name"])
    lines = [
        ((row["appl"], row["task"], row["thread"]) if by_thread else row["thread_name"], row["values"])
        for row in result["rows"]
    ]
    if not by_thread:
        totals = [column["totals"] for column in result["columns"]]
        lines += [(name, [own[name] for own in totals]) for name in totals[0]]
    return _transposed([column["name"] for column in result["columns"]], lines, by_thread)


def _lines(path: Word) -> list[tuple[int, list[str]]]:
    """The number and the cells of each line that has any, from the headings on."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise ReadError(f"{os.fspath(path)}: {error.strerror}") from error
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    lines = re.split(r"\r\n?|\n", data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace"))
    marks = ((place, match[1]) for place, match in enumerate(map(_HEADINGS.match, lines)) if match)
    first, separator = next(marks, (0, "\t"))
    found = []
    for number, line in enumerate(lines[first:], first + 1):
        try:
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
        except csv.Error as error:
            raise ReadError(f"{os.fspath(path)}: line {number}: {error}") from None
        if filled := [place for place, cell in enumerate(cells) if cell]:
            found.append((number, cells[filled[0] : filled[-1] + 1]))
    return found


def read_histogram(path: Word, *, by_thread: bool = False) -> DataFrame:
    """Reads a table of paramedir's, transposed: a row for each bin, by lower edge or label; a column for each line.

    `by_thread` keeps the lines `THREAD a.r.t` only, and indexes their columns by rank and thread.
    """
    where, lines = os.fspath(path), list[tuple[Any, list[float]]]()
    (_, headings), *rows = _lines(path) or [(0, [])]
    nameless = []
    for number, (name, *cells) in rows:
        if len(cells) != len(headings):
            raise ReadError(f"{where}: line {number} has {len(cells)} values, for {len(headings)} columns")
        try:
            values = list(map(float, cells))
        except ValueError as error:
            raise ReadError(f"{where}: line {number}: {error}") from None
        if not by_thread:
            lines.append((name, values))
        elif thread := _THREAD.fullmatch(name):
            lines.append((tuple(map(int, thread.groups())), values))
        elif name.lower() not in _TOTALS:
            nameless.append(number)
    if not lines:
        raise ReadError(f"{where}: it has no line {'named THREAD a.r.t' if rows else 'of a histogram'}")
    if nameless:
        message = f"{where}: line {nameless[0]} is not named THREAD a.r.t; left out {len(nameless)} such"
        warnings.warn(message, TraceWarning, stacklevel=2)
    return _transposed(headings, lines, by_thread)


def openmp_regions(trace: Word, *, run: str | None = None) -> DataFrame:
    """PyPOP's table of parallel regions, indexed by rank, from 1, and by the region's number on it, from 0."""
    from ._pandas import pandas

    rows = _command.perform("report", "--openmp", "--json", *_command.source(run, trace))["regions"]
    table = pandas.DataFrame(rows, columns=_REGION_COLUMNS).astype(dict.fromkeys(_EFFICIENCIES, "float64"))
    return table.set_index([table["Rank"].rename("rank"), table.groupby("Rank").cumcount().rename("region")])


def openmp_summary(trace: Word, *, by_location: bool = False, run: str | None = None) -> DataFrame:
    """PyPOP's summary of those, indexed by the fingerprint of functions or of locations."""
    from ._pandas import pandas

    result = _command.perform("report", "--openmp", "--json", *_command.source(run, trace))
    rows, part = (result["summary_by_location"], "Location") if by_location else (result["summary"], "Function")
    table = pandas.DataFrame(rows, columns=_SUMMARY_COLUMNS).astype(dict.fromkeys(_SHARES, "float64"))
    return table.set_index(table["Region Functions"].rename(f"Region {part} Fingerprint"))

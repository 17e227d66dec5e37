"""A trace as pandas tables."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _command

if TYPE_CHECKING:
    from pandas import DataFrame


class Trace(Mapping[str, "DataFrame"]):
    """The tables of `kymo convert`, by key or as attributes, and `info`: what `kymo info --json` gives."""

    def __init__(self, tables: dict[str, DataFrame], info: dict[str, Any]) -> None:
        self._tables = tables
        self.info = info

    def __getitem__(self, name: str) -> DataFrame:
        return self._tables[name]

    def __getattr__(self, name: str) -> DataFrame:
        # Unpickling asks for attributes before there are any.
        tables: dict[str, DataFrame] = vars(self).get("_tables", {})
        if name not in tables:
            raise AttributeError(f"no table {name!r}: there are {', '.join(tables)}")
        return tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._tables]

    def __repr__(self) -> str:
        return f"<Trace with rows: {', '.join(f'{name} {len(table)}' for name, table in self.items())}>"


def load(path: str | os.PathLike[str], run: str | None = None) -> Trace:
    """Reads any trace that kymo reads, or raises ReadError. Of several runs it takes `run`, or else the newest.

    What the trace lacks is given as TraceWarnings.
    """
    from ._csv import read_tables

    source = _command.source(run, path)
    with tempfile.TemporaryDirectory(prefix="kymotrace-") as scratch:
        directory = Path(scratch, "tables")
        _command.perform("convert", "--to", "csv", "-o", directory, *source)
        info = _command.query("info", *source)
        return Trace(read_tables(directory), info)

"""Reads the directory that `kymo convert --to csv` writes, without changing a value. Importing this imports pandas."""

import json
from pathlib import Path
from typing import Any

from ._pandas import pandas

# pandas must not guess, or the name "007" would become a number. Columns that are not listed hold integers.
_TEXT = {
    "argument": ["table", "type"],
    "event_types": ["label"],
    "event_values": ["label"],
    "frames": ["function", "module", "file"],
    "instant": ["phase", "scope"],
    "names": ["name", "category", "file", "path"],
    "sampled_events": ["name"],
    "state_labels": ["label"],
    "texts": ["text"],
    "thread": ["host", "pid", "tid", "process_name", "thread_name"],
}
_FLOAT = {"argument": ["real"], "counter": ["value"]}
# Integer columns that stand for a text: its table and its column.
_REFERENCES = {
    "name": ("names", "name"),
    "id_name": ("names", "name"),
    "region": ("names", "name"),
    "key": ("texts", "text"),
    "text": ("texts", "text"),
}


def read_tables(directory: Path) -> dict[str, pandas.DataFrame]:
    tables = {path.stem: _read(path) for path in sorted(directory.glob("*.csv"))}
    for table in tables.values():
        for column in table.columns.intersection(list(_REFERENCES)):
            source, text = _REFERENCES[column]
            if table is not tables[source] and table is not tables["sampled_events"]:
                # -1 is no row, and so becomes a missing value.
                table[column] = tables[source][text].array.take(table[column].to_numpy(), allow_fill=True)
    tables["argument"]["value"] = _values(tables["argument"])
    # The tables have no unsigned type, and keep an id's bits.
    tables["instant"]["id"] = tables["instant"]["id"].to_numpy().view("uint64")
    return tables


def _read(path: Path) -> pandas.DataFrame:
    texts, floats = _TEXT.get(path.stem, []), _FLOAT.get(path.stem, [])
    columns = pandas.read_csv(path, nrows=0).columns
    types: dict[str, Any] = {column: str if column in texts + floats else "int64" for column in columns}
    table = pandas.read_csv(path, dtype=types, na_filter=False, skip_blank_lines=False)
    for column in floats:
        # By Python's parser, since the one in older versions of pandas can get the last digit wrong.
        table[column] = table[column].to_numpy(object).astype("float64")
    for column in texts:
        # kymo puts an apostrophe before what a spreadsheet would run, and before another apostrophe.
        table[column] = table[column].str.removeprefix("'")
    return table


def _values(arguments: pandas.DataFrame) -> "pandas.Series[Any]":
    """Each argument as a Python value."""

    def value(kind: str, integer: int, real: float, text: str) -> object:
        if kind == "json":
            return json.loads(text)
        return {"integer": integer, "boolean": bool(integer), "float": real, "text": text}[kind]

    columns = (arguments[column].tolist() for column in ("type", "integer", "real", "text"))
    return pandas.Series(list(map(value, *columns)), dtype=object)

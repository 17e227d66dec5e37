"""Runs the `kymo` that the package carries."""

import json
import os
import subprocess
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ._errors import InvalidError, ReadError, TraceWarning

EXECUTABLE = Path(__file__).resolve().parent / "bin" / "kymo"
_WRONG_USAGE = 2

Word = str | os.PathLike[str]


def flags(**values: object) -> list[str]:
    """A word for each value but None and False. Joined to its flag, a value is never taken for another flag."""

    def word(name: str, value: object) -> str:
        text = os.fspath(value) if isinstance(value, os.PathLike) else value
        return f"--{name.replace('_', '-')}" + ("" if value is True else f"={text}")

    return [word(name, value) for name, value in values.items() if value is not None and value is not False]


def settings(variables: Mapping[str, object] | None) -> list[str]:
    return [f"--set={key}={value}" for key, value in (variables or {}).items()]


def source(run: str | None, *traces: Word) -> list[Word]:
    """The words that end a command."""
    return [*flags(run=run), "--", *traces]


def _run(words: tuple[Word, ...]) -> tuple[bytes, list[str]]:
    done = subprocess.run([EXECUTABLE, *words], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    messages = [line.removeprefix("kymo: ") for line in done.stderr.decode(errors="backslashreplace").splitlines()]
    if done.returncode == _WRONG_USAGE:
        raise InvalidError("\n".join(messages).partition("\n\n")[0].removeprefix("error: "))
    if done.returncode != 0:
        raise ReadError("\n".join(messages) or f"kymo ended with status {done.returncode}")
    return done.stdout, messages


def query(command: str, *words: Word) -> Any:
    """The result of a command that has `--json`."""
    return json.loads(_run((command, "--json", *words))[0])


def perform(*words: Word, routine: tuple[str, ...] = ()) -> Any:
    """Runs a command for a public function, and gives its JSON, if any.

    The function's caller gets the messages as warnings, but for those with one of the `routine` beginnings.
    """
    output, messages = _run(words)
    for message in messages:
        if not message.startswith(routine):
            warnings.warn(message.removeprefix("warning: "), TraceWarning, stacklevel=3)
    return json.loads(output) if output else None

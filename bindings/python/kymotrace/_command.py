"""Runs the `kymo` that the package carries."""

import json
import os
import subprocess
import warnings
from pathlib import Path
from typing import Any

from ._errors import ReadError, TraceWarning

EXECUTABLE = Path(__file__).resolve().parent / "bin" / "kymo"

Word = str | os.PathLike[str]


def _run(words: tuple[Word, ...]) -> tuple[bytes, list[str]]:
    done = subprocess.run([EXECUTABLE, *words], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    messages = [line.removeprefix("kymo: ") for line in done.stderr.decode(errors="backslashreplace").splitlines()]
    if done.returncode != 0:
        raise ReadError("\n".join(messages) or f"kymo ended with status {done.returncode}")
    return done.stdout, messages


def query(command: str, *words: Word) -> Any:
    """The result of a command that has `--json`."""
    return json.loads(_run((command, "--json", *words))[0])


def perform(*words: Word) -> None:
    """Runs a command for a public function, whose caller gets the command's warnings."""
    for message in _run(words)[1]:
        warnings.warn(message.removeprefix("warning: "), TraceWarning, stacklevel=3)

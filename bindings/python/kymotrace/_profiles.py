"""The profiles of cProfile and Tracy, and their readers, under TheBundle's names."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import _command
from ._command import Word

# As a store's columns hold a figure that is not known.
_UNKNOWN = {"min_ns": -1, "max_ns": -1, "std_ns": math.nan, "total_perc": math.nan}


@dataclass
class CProfileRecord:
    """Times are seconds; `total_time` is exclusive. `call_count` leaves out recursive calls."""

    file: str
    line_number: int
    function: str
    call_count: int
    total_time: float
    cumulative_time: float


@dataclass
class ProfileRecord:
    """One of Tracy's zones, or a trace's region. `total_ns` is inclusive, and only a trace has `exclusive_ns`."""

    name: str
    src_file: str
    src_line: int
    total_ns: int
    total_perc: float
    counts: int
    mean_ns: int
    min_ns: int
    max_ns: int
    std_ns: float
    exclusive_ns: int | None = None


@dataclass(kw_only=True)
class _Data:
    # Its name in a store, where that is not the stem of its path.
    stored_name: str | None = field(default=None, compare=False)
    # The attributes that kymo adds to it.
    about: dict[str, Any] = field(default_factory=dict, compare=False)


@dataclass
class CProfileData(_Data):
    prof_path: Path
    records: list[CProfileRecord] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.stored_name or Path(self.prof_path).stem

    @property
    def total_calls(self) -> int:
        return sum(record.call_count for record in self.records)


@dataclass
class ProfileData(_Data):
    csv_path: Path
    records: list[ProfileRecord] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.stored_name or Path(self.csv_path).stem

    @property
    def total_calls(self) -> int:
        return sum(record.counts for record in self.records)


def _extras(profile: dict[str, Any]) -> dict[str, Any]:
    is_usual = profile["name"] == Path(profile["path"]).stem
    return {"stored_name": None if is_usual else profile["name"], "about": profile["about"]}


def functions_from(profile: dict[str, Any]) -> CProfileData:
    return CProfileData(Path(profile["path"]), [CProfileRecord(**row) for row in profile["rows"]], **_extras(profile))


def zones_from(profile: dict[str, Any]) -> ProfileData:
    rows = (row | {key: mark for key, mark in _UNKNOWN.items() if row[key] is None} for row in profile["rows"])
    return ProfileData(Path(profile["path"]), [ProfileRecord(**row) for row in rows], **_extras(profile))


def _files(directory: Word, pattern: str, extension: str) -> list[Path]:
    """A directory that is missing is an error, not an empty one."""
    os.listdir(directory)
    return sorted(path for path in Path(directory).glob(pattern) if path.suffix.lower() == extension and path.is_file())


def _extract(kind: str, *paths: Word) -> list[dict[str, Any]]:
    profiles: list[dict[str, Any]] = _command.perform("store", "extract", kind, "--", *paths)
    return profiles


class CProfileExtractor:
    """Parses a `.prof` as data. Unlike `pstats`, it is safe on a stranger's file."""

    @staticmethod
    def extract(prof_path: Word) -> CProfileData:
        return functions_from(_extract("prof", prof_path)[0])

    @staticmethod
    def extract_all(directory: Word) -> list[CProfileData]:
        """Every `.prof`, at any depth."""
        return [functions_from(profile) for profile in _extract("prof", *_files(directory, "**/*", ".prof"))]


class ProfileExtractor:
    @staticmethod
    def extract(csv_path: Word) -> ProfileData:
        return zones_from(_extract("csv", csv_path)[0])

    @staticmethod
    def extract_from_tracy(tracy_path: Word) -> ProfileData:
        """Runs `tracy-csvexport`."""
        return zones_from(_extract("tracy", tracy_path)[0])

    @staticmethod
    def extract_all(path: Word) -> list[ProfileData]:
        """One capture, one CSV, or every CSV directly in a directory."""
        if Path(path).is_dir():
            return [zones_from(profile) for profile in _extract("csv", *_files(path, "*", ".csv"))]
        return [zones_from(_extract("tracy" if Path(path).suffix.lower() == ".tracy" else "csv", path)[0])]

"""The profile store, under TheBundle's names."""

from __future__ import annotations

import json
import math
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from . import _command
from ._command import Word
from ._errors import ReadError, WriteError
from ._profiles import (
    CProfileData,
    CProfileExtractor,
    CProfileRecord,
    ProfileData,
    ProfileExtractor,
    ProfileRecord,
    functions_from,
    zones_from,
)

if TYPE_CHECKING:
    from typing_extensions import Self

Meta = Mapping[str, object] | None
Storage = TypeVar("Storage", bound="_Storage")


def _attribute(value: Any) -> object:
    """NumPy's scalars become Python's, and what HDF5 has no type for becomes JSON text."""
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    is_plain = isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_plain else json.dumps(value, default=str)


def _described(profile: Any) -> dict[str, object]:
    """It may also be one of TheBundle's own objects."""
    is_cprofile = hasattr(profile, "prof_path")
    columns = [
        (column.name, column.type is float) for column in fields(CProfileRecord if is_cprofile else ProfileRecord)
    ]

    def cell(value: Any, is_float: bool) -> object:
        if value is None or isinstance(value, str):
            return value
        return None if not math.isfinite(value) else float(value) if is_float else int(value)

    return {
        "name": profile.name,
        "path": str(profile.prof_path if is_cprofile else profile.csv_path),
        "about": getattr(profile, "about", {}),
        "kind": "cprofile" if is_cprofile else "tracy",
        "rows": [
            {name: cell(getattr(row, name, None), is_float) for name, is_float in columns} for row in profile.records
        ],
    }


class _Storage:
    _extractor: type[CProfileExtractor | ProfileExtractor]

    def __init__(self, h5_path: Word) -> None:
        self.h5_path = Path(h5_path)

    def save(
        self,
        profiles: Iterable[CProfileData | ProfileData],
        machine_id: str | None,
        bundle_version: str,
        platform_id: str | None = None,
        platform_meta: Meta = None,
        *,
        replace: bool = False,
    ) -> None:
        """Adds all the profiles or none, and keeps what is there. The machine and the platform are detected if None."""
        addition = {
            "version": bundle_version,
            "platform": platform_id,
            "machine": machine_id,
            "meta": {key: _attribute(value) for key, value in (platform_meta or {}).items()},
            "replace": replace,
            "profiles": [_described(profile) for profile in profiles],
        }
        with tempfile.NamedTemporaryFile("w") as file:
            file.write(json.dumps(addition))
            file.flush()
            try:
                _command.perform("store", "save", "--", self.h5_path, file.name)
            except ReadError as failure:
                raise WriteError(str(failure)) from None

    @classmethod
    def from_directory(
        cls,
        prof_dir: Word,
        h5_path: Word,
        machine_id: str | None,
        bundle_version: str,
        platform_id: str | None = None,
        platform_meta: Meta = None,
        *,
        replace: bool = False,
    ) -> Self:
        """Saves what the extractor's `extract_all` finds."""
        storage, profiles = cls(h5_path), cls._extractor.extract_all(prof_dir)
        storage.save(profiles, machine_id, bundle_version, platform_id, platform_meta, replace=replace)
        return storage

    def _entries(self, version: str | None = None) -> list[dict[str, Any]]:
        entries = _command.perform("store", "list", "--json", "--", self.h5_path)["entries"]
        return [entry for entry in entries if version in (None, entry["version"], entry["version_key"])]

    def _entry(self, version: str, platform_id: str) -> dict[str, Any] | None:
        entries = self._entries(version)
        return next((entry for entry in entries if platform_id in (entry["platform"], entry["platform_key"])), None)

    def list_versions(self) -> list[str]:
        """The names of their groups, in the order of text: `1.10` comes before `1.9`."""
        return sorted({entry["version_key"] for entry in self._entries()})

    def list_platforms(self, version: str) -> list[str]:
        return sorted(entry["platform_key"] for entry in self._entries(version))

    def load_meta(self, version: str, platform_id: str) -> dict[str, Any]:
        entry = self._entry(version, platform_id)
        if entry is None:
            raise KeyError(f"{self.h5_path} has no version {version!r} on {platform_id!r}")
        return dict(entry["meta"])

    def _profiles(self, version: str, platform_id: str, kind: str) -> list[dict[str, Any]]:
        if self._entry(version, platform_id) is None:
            return []
        flags = _command.flags(json=True, version=version, platform=platform_id)
        (entry,) = _command.perform("store", "show", *flags, "--", self.h5_path)["entries"]
        return [profile for profile in entry["profiles"] if profile["kind"] == kind]


class CProfileStorage(_Storage):
    """cProfile's profiles in an HDF5 file, by version and platform."""

    _extractor = CProfileExtractor

    def load_profiles(self, version: str, platform_id: str) -> list[CProfileData]:
        return [functions_from(profile) for profile in self._profiles(version, platform_id, "cprofile")]


class ProfileStorage(_Storage):
    """Tracy's profiles, and those of traces, in an HDF5 file, by version and platform."""

    _extractor = ProfileExtractor

    def load_profiles(self, version: str, platform_id: str) -> list[ProfileData]:
        return [zones_from(profile) for profile in self._profiles(version, platform_id, "tracy")]

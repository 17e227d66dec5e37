"""DASF's profiler. It reads no clock: the caller gives every time, in seconds, and every id."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from ._databases import EventDatabase, FileDatabase
from ._errors import InvalidError
from ._events import CompleteEvent, DurationBeginEvent, DurationEndEvent, EventTypes, InstantEvent


class EventProfiler:
    """Records into `database`, or else into a new `default_database` at `database_file`, which is random by default.

    `database_creation_kwargs` takes the place of all of `default_database_kwargs`. The keywords of the `record_`
    methods are the other fields of their events.
    """

    traces_file_prefix: ClassVar[str] = "traces-"
    default_database: ClassVar[Any] = FileDatabase
    default_database_kwargs: ClassVar[dict[str, Any]] = {
        "commit_threshold": 1000,
        "remove_old_output_file": False,
        "commit_on_close": True,
    }

    def __init__(
        self,
        database_file: str | os.PathLike[str] | None = None,
        database_creation_kwargs: Mapping[str, Any] | None = None,
        database: EventDatabase | None = None,
    ) -> None:
        if database is not None and database_file is not None:
            raise InvalidError("give a database or a database_file, not both")
        if database is None and database_file is None:
            database_file = f"{self.traces_file_prefix}{os.urandom(4).hex()}.msgpack"
        options = self.default_database_kwargs if database_creation_kwargs is None else database_creation_kwargs
        self.output_file = database_file
        self.database: EventDatabase = self.default_database(database_file, **options) if database is None else database

    def record_complete_event(self, name: str, timestamp: float, duration: float, **kwargs: Any) -> None:
        self._record(CompleteEvent(name, timestamp, duration, **kwargs))

    def record_duration_begin_event(self, name: str, timestamp: float, **kwargs: Any) -> None:
        self._record(DurationBeginEvent(name, timestamp, **kwargs))

    def record_duration_end_event(self, name: str, timestamp: float, **kwargs: Any) -> None:
        self._record(DurationEndEvent(name, timestamp, **kwargs))

    def record_instant_event(self, name: str, timestamp: float, **kwargs: Any) -> None:
        self._record(InstantEvent(name, timestamp, **kwargs))

    def _record(self, event: EventTypes) -> None:
        self.database.record(event)

    def commit(self) -> None:
        self.database.commit()

    def get_traces(self) -> Iterable[EventTypes]:
        return self.database.get_traces()

    def __repr__(self) -> str:
        return f"{type(self).__name__}(database={self.database!r})"

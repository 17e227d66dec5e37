"""Where an `EventProfiler` keeps its events."""

from __future__ import annotations

import contextlib
import os
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Final

import msgpack

from . import _native, _workers
from ._errors import Error, ReadError
from ._events import EventTypes, from_record, to_record

if TYPE_CHECKING:
    from typing_extensions import Self


class EventDatabase(ABC):
    """The base of a store of your own. `with` opens and closes it."""

    @abstractmethod
    def record(self, event: EventTypes) -> None:
        """Takes an event, which need not be stored before `commit`."""

    @abstractmethod
    def commit(self) -> None:
        """Stores all events so far."""

    @abstractmethod
    def get_traces(self) -> Iterable[EventTypes]:
        """Gives the stored events."""

    def open(self) -> Self:
        return self

    def close(self) -> None:
        return None

    def __enter__(self) -> Self:
        return self.open()

    def __exit__(self, *error: object) -> None:
        self.close()


class FileDatabase(EventDatabase):
    """DASF's file, to which any number of processes can append. It stays usable after `close`."""

    def __init__(
        self,
        database_file: str | os.PathLike[str] = "traces.msgpack",
        commit_threshold: int = 5000,
        remove_old_output_file: bool = False,
        commit_on_close: bool = True,
        lock_timeout: float = 30,
        default_byte_size: int = 8,
        flush: bool = True,
    ) -> None:
        self.database_file: Final = Path(database_file)
        self.commit_threshold: Final = commit_threshold
        self.commit_on_close: Final = commit_on_close
        self.lock_timeout: Final = lock_timeout
        self.byte_size: Final = default_byte_size
        self.flush: Final = flush
        self._path = self.database_file.absolute()
        self._acquire(remove_old_output_file)

    def _acquire(self, remove_old_output_file: bool) -> None:
        self._handle = _native.profiler_open(
            os.fsencode(self._path),
            self.commit_threshold,
            remove_old_output_file,
            self.commit_on_close,
            self.lock_timeout,
            self.byte_size,
            self.flush,
        )
        self._release = weakref.finalize(self, _native.profiler_close, self._handle)
        # The library closes it at exit, after the program's own exit handlers, which may still record.
        self._release.atexit = False
        _acquired[self._handle] = self

    def _profiler(self) -> int:
        # A worker's exit handlers can run after `_release_all`, and an unpickled copy never had a handle.
        if not self._release.alive:
            self._acquire(remove_old_output_file=False)
        return self._handle

    def record(self, event: EventTypes) -> None:
        """Queues the event as it is now. Only one that DASF could not read back raises, and the others are kept."""
        _native.profiler_record(self._profiler(), to_record(event))

    def commit(self) -> None:
        """Writes the queue. After a LockTimeout or a WriteError it is still there."""
        _native.profiler_commit(self._profiler())

    def get_traces(self) -> Iterator[EventTypes]:
        """Gives the committed events in the file's order. A damaged file raises ReadError after all that are whole."""
        damage = None
        with tempfile.TemporaryFile() as spool:
            try:
                _native.profiler_copy_records(self._profiler(), spool.fileno())
            except ReadError as error:
                self._path.stat()  # A missing file has an exception of its own.
                damage = error
            spool.seek(0)
            for body in msgpack.Unpacker(spool):
                try:
                    event = from_record(body)
                except (KeyError, TypeError, ValueError) as error:
                    damage = damage or ReadError(f"{self._path} has a record that is not DASF's: {error!r}")
                else:
                    yield event
        if damage:
            raise damage

    def close(self) -> None:
        if self.commit_on_close:
            self.commit()

    def __exit__(self, *error: object) -> None:
        # The block's own exception matters more. The queue is kept, and the failure is reported at exit if it lasts.
        with contextlib.suppress(Error) if error and error[0] else contextlib.nullcontext():
            self.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.database_file)!r})"


_acquired: weakref.WeakValueDictionary[int, FileDatabase] = weakref.WeakValueDictionary()


def _release_all() -> None:
    with contextlib.ExitStack() as releases:
        for database in list(_acquired.values()):
            releases.callback(database._release)


_workers.before_leaving.append(_release_all)

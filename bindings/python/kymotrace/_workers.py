"""Does for `multiprocessing`'s workers, which leave by `os._exit`, what the library does at a normal exit."""

import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from . import _native

before_leaving: list[Callable[[], None]] = []


def _other_threads() -> list[threading.Thread]:
    """Those that the process waits for before it leaves."""
    ours = (threading.main_thread(), threading.current_thread())
    return [thread for thread in threading.enumerate() if thread.is_alive() and not (thread.daemon or thread in ours)]


def _leave_after_threads() -> None:
    if _other_threads():
        threading.Thread(target=_leave, name="kymotrace-exit").start()
    else:
        _leave()


def _leave() -> None:
    try:
        while threads := _other_threads():
            threads[0].join()
        for handler in before_leaving:
            handler()
    finally:
        _native.finish()


def _watch_worker(util: Any) -> None:
    # After multiprocessing's own finalisers and the program's, which may record.
    util.Finalize(None, _leave_after_threads, exitpriority=-sys.maxsize)


def _watch() -> None:
    # Without that module there are no workers, and importing it would slow every start.
    util: Any = sys.modules.get("multiprocessing.util")
    if util is None:
        return
    # A worker forgets its finalisers as it starts, and then runs these hooks.
    util.register_after_fork(util, _watch_worker)
    if util.process.parent_process() is not None:
        _watch_worker(util)


_watch()
os.register_at_fork(after_in_child=_watch)

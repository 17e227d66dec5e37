"""The package's exceptions. Each is also the built-in one that a caller would expect."""


class Error(Exception):
    """Any failure of kymo's."""


class InvalidError(Error, ValueError):
    """An event, an option or an argument can't be accepted."""


class WriteError(Error, OSError):
    """A trace or a database can't be written."""


class LockTimeout(Error, TimeoutError):
    """Someone else held a database's lock for too long. The queued events are kept for the next commit."""


class ReadError(Error, ValueError):
    """A trace or a database can't be read, or not to its end."""


class TraceWarning(UserWarning):
    """A trace was read, and lacks something or was one of several."""

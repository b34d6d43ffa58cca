"""One writer at a time in a directory."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from uoclust.core.errors import warn

_held = ContextVar("held", default=frozenset[str]())


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """Wait for the directory's lock, unless this thread has it. It leaves no file, and dies with its process."""
    if (real := os.path.realpath(directory)) in _held.get():
        yield
        return
    descriptor, token = os.open(directory, os.O_RDONLY), _held.set(_held.get() | {real})
    try:
        with suppress(OSError):  # some cluster file systems have no locks
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                warn(f"waiting for another run to finish with {directory}")
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        _held.reset(token)
        os.close(descriptor)

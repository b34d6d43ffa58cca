"""Spreading work over copies of this process, where threads would wait for the interpreter."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence

_POLL_SECONDS = 0.01


def can_fork() -> bool:
    """Elsewhere, system libraries do not survive a fork; nor do locks that other threads hold."""
    return sys.platform == "linux" and threading.active_count() == 1


def _work(action: Callable[[int], object], indices: Sequence[int], parent: int) -> None:
    """Never returns."""
    status = 1
    try:
        for index in indices:
            if os.getppid() == parent:
                action(index)
        status = 0
    finally:
        os._exit(status)


def in_forks(action: Callable[[int], object], indices: Sequence[int], count: int, waiting: Callable[[], None]) -> None:
    """For what `action` leaves on disk. All stop silently if one fails: the caller then meets the error itself."""
    parent, running = os.getpid(), set[int]()
    try:
        for number in range(count):
            if not (child := os.fork()):
                _work(action, indices[number::count], parent)
            running.add(child)
        while running:
            time.sleep(_POLL_SECONDS)
            waiting()
            for child, status in (os.waitpid(each, os.WNOHANG) for each in list(running)):
                running.discard(child)
                if status:
                    return
    finally:
        for child in running:
            os.kill(child, signal.SIGTERM)
            os.waitpid(child, 0)

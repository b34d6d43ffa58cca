"""How a computation made of independent parts gets run."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from uoclust.core.arrays import ArrayDict
from uoclust.core.cores import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")


class Runner:
    """Runs each phase's parts on threads and keeps them in memory. `CheckpointRunner` adds checkpoints and jobs."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or min(usable_cores(), 8)
        self._inside = threading.local()
        self._abandoned = False

    def phase(
        self, name: str, count: int, compute: Callable[[int], ArrayDict], depends_on: object = None
    ) -> list[ArrayDict]:
        """`compute(i)` for each i below `count`. `depends_on` is whatever else, besides the input, decides them."""
        return list(self.each(compute, range(count)))

    def tick(self, done: int, total: int) -> None:
        """Called between the steps of a long part."""
        if self._abandoned:
            raise KeyboardInterrupt

    def tidy(self) -> None:
        """Called after success, to delete what was kept on disk."""

    def each(self, compute: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """An ordered map on the threads. A map inside another runs serially, since the threads are taken."""
        items = list(items)
        if min(self.threads, len(items)) < 2 or getattr(self._inside, "worker", False):
            yield from map(compute, items)
            return
        with ThreadPoolExecutor(self.threads, initializer=setattr, initargs=(self._inside, "worker", True)) as pool:
            try:
                yield from pool.map(compute, items)
            except BaseException:
                self._abandoned = True
                pool.shutdown(cancel_futures=True)
                self._abandoned = False
                raise

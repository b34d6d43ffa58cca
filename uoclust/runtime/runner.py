"""How a computation made of independent parts gets run."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from enum import Flag, auto

import numpy as np

from uoclust.core.arrays import ArrayDict
from uoclust.core.cores import MOST_THREADS, usable_cores
from uoclust.runtime.shards import Rows

# From what all parts share, makes the function from one part's own arrays to its result. cli/job.py lists them.
Task = Callable[[ArrayDict, "Runner"], Callable[[ArrayDict], ArrayDict]]


class Kind(Flag):
    """Of a phase."""

    USUAL = 0
    BRIEF = auto()  # it is done sooner than jobs would start
    INTERPRETED = auto()  # threads would wait for the interpreter, so processes are better
    LARGE = auto()  # its parts' "rows" may not fit in memory together; see `rows_of`


class Runner:
    """Runs each phase's parts on threads and keeps them in memory. `CheckpointRunner` adds checkpoints and jobs."""

    is_job = False  # one of an array, which ends with its phase and has no use for what comes after

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or min(usable_cores(), MOST_THREADS)
        self._inside = threading.local()
        self._abandoned = False

    def phase(
        self,
        name: str,
        count: int,
        compute: Callable[[int], ArrayDict],
        depends_on: object = None,
        kind: Kind = Kind.USUAL,
    ) -> list[ArrayDict]:
        """`compute(i)` for each i below `count`. `depends_on` is whatever else, besides the input, decides them."""
        return list(self.each(compute, range(count)))

    def rows_of(self, parts: list[ArrayDict]) -> Rows:
        """Takes the matrices named "rows", all of one width, out of a phase's parts."""
        pieces = [part.pop("rows") for part in parts]
        joined = np.empty((sum(map(len, pieces)), pieces[0].shape[1]), pieces[0].dtype)
        end = len(joined)
        while pieces:  # each is freed as it is copied
            piece = pieces.pop()
            joined[end - len(piece) : end], end = piece, end - len(piece)
        return joined

    def tasks(
        self, name: str, count: int, task: Task, shared: ArrayDict, own: Callable[[int], ArrayDict], is_brief: bool
    ) -> list[ArrayDict]:
        """A phase whose jobs need nothing but `shared` and their parts' `own` arrays, and so never read the input."""
        compute = task(shared, self)
        return self.phase(name, count, lambda index: compute(own(index)), kind=Kind.BRIEF if is_brief else Kind.USUAL)

    def stages(self, steps: Mapping[str, Callable[[], None]], state: ArrayDict) -> None:
        """The steps work in turn on `state`, which holds all that they change. A step may run phases."""
        for step in steps.values():
            step()

    def tick(self, done: int, total: int) -> None:
        """Called between the steps of a long part."""
        if self._abandoned:
            raise KeyboardInterrupt

    def tidy(self) -> None:
        """Called after success, to delete what was kept on disk."""

    def each[Item, Result](self, compute: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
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

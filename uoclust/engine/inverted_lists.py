"""An inverted file over directions, so that an item is compared with a few of a large table's speakers."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from uoclust.core.arrays import Array, blocks, evenly_spaced, unit
from uoclust.core.compiled import kernel
from uoclust.core.grouping import members_by_label, sum_by_label
from uoclust.runtime.runner import Runner

# These set what is spent. Spending more only brings the result nearer to that of comparing everything.
COPIES = 4  # lists that hold each direction. A list holds about the root of their number.
_TRAINING, _ITERATIONS = 16, 3  # of spherical K-means: directions for each list, and rounds
_QUERIES, _BLOCK = 512, 4096  # at a time: so that their cosines stay in the cache; and for a thread


@kernel
def _highest(values: Array, best: Array, columns: Array) -> None:
    """Each row's highest few, by insertion: several times as fast as `argpartition`."""
    for index in range(len(values)):
        row, own, least = values[index], columns[index], np.float32(-2)
        for place in range(len(best)):
            best[place], own[place] = least, place
        for column in range(len(row)):
            if row[column] > least:
                place = len(best) - 1
                while place and best[place - 1] < row[column]:
                    best[place], own[place] = best[place - 1], own[place - 1]
                    place -= 1
                best[place], own[place] = row[column], column
                least = best[-1]


def highest_columns(values: Array, count: int) -> Array:
    """Of each row of float32 cosines, from the highest down. There are fewer than 2^15 columns."""
    columns = np.empty((len(values), min(count, values.shape[1])), np.int16)
    _highest(values, np.empty(columns.shape[1], np.float32), columns)
    return columns


def nearest_rows(
    queries: Array, directions_in: Callable[[slice], Array], length: int, count: int, runner: Runner
) -> Array:
    """The `count` nearest of `length` directions to each query, from one pass that holds a block at a time."""

    def in_block(block: slice) -> tuple[Array, Array]:
        directions = directions_in(block).T
        cosines, columns = [], []
        for some in blocks(len(queries), _QUERIES):
            columns.append(highest_columns(own := queries[some] @ directions, count))
            cosines.append(np.take_along_axis(own, columns[-1], 1))
        return np.vstack(cosines), block.start + np.vstack(columns).astype(np.int32)

    cosines, rows = np.zeros((len(queries), 0), np.float32), np.zeros((len(queries), 0), np.int32)
    for more in runner.each(in_block, blocks(length, _BLOCK)):
        cosines, rows = np.hstack([cosines, more[0]]), np.hstack([rows, more[1]])
        best = highest_columns(cosines, count)
        cosines, rows = np.take_along_axis(cosines, best, 1), np.take_along_axis(rows, best, 1)
    return rows


def _by_list(nearest: Array) -> list[Array]:
    return [places // nearest.shape[1] for places in members_by_label(nearest.ravel())] if nearest.size else []


class InvertedLists:
    def __init__(self, directions: Array, runner: Runner) -> None:
        def nearest(some: Array, lists: int) -> Array:
            return np.vstack(list(runner.each(lambda at: self._nearest(some[at], lists), blocks(len(some), _BLOCK))))

        count = round(COPIES * math.sqrt(len(directions)))
        training = evenly_spaced(directions, _TRAINING * count)
        self._centres = evenly_spaced(training, count)
        for _ in range(_ITERATIONS):
            sums = sum_by_label(training, nearest(training, 1)[:, 0], count)
            self._centres = unit(sums + self._centres).astype(np.float32)
        self._members = _by_list(nearest(directions, COPIES))

    def _nearest(self, directions: Array, lists: int) -> Array:
        parts = blocks(len(directions), _QUERIES) or [slice(0)]
        return np.vstack([highest_columns(directions[block] @ self._centres.T, lists) for block in parts])

    def meetings(self, queries: Array, probes: int, skipped: int) -> Iterator[tuple[Array, Array]]:
        """For each list: the queries that have it among their `probes` nearest but the first few, and its members."""
        pairs = zip(_by_list(self._nearest(queries, probes)[:, skipped:]), self._members, strict=False)
        return ((asking, members) for asking, members in pairs if len(asking) and len(members))

"""An inverted file over directions, so that an item is compared with a few of a large table's speakers."""

import math
from collections.abc import Iterator

import numpy as np

from uoclust.core.arrays import Array, blocks, evenly_spaced, unit
from uoclust.core.compiled import kernel
from uoclust.core.grouping import members_by_label, sum_by_label

# These set what is spent. Spending more only brings the result nearer to that of comparing everything.
COPIES = 4  # lists that hold each direction. A list holds about the root of their number.
_TRAINING, _ITERATIONS = 16, 3  # of spherical K-means: directions for each list, and rounds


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


class InvertedLists:
    def __init__(self, directions: Array) -> None:
        count = round(COPIES * math.sqrt(len(directions)))
        training = evenly_spaced(directions, _TRAINING * count)
        self._centres = evenly_spaced(training, count)
        for _ in range(_ITERATIONS):
            sums = sum_by_label(training, self._nearest(training, 1)[:, 0], count)
            self._centres = unit(sums + self._centres).astype(np.float32)
        self._members = self._by_list(directions, COPIES)

    def _nearest(self, directions: Array, lists: int) -> Array:
        nearest = np.empty((len(directions), min(lists, len(self._centres))), np.int16)
        for block in blocks(len(directions), 128):
            _highest(directions[block] @ self._centres.T, np.empty(nearest.shape[1], np.float32), nearest[block])
        return nearest

    def _by_list(self, directions: Array, lists: int, skipped: int = 0) -> list[Array]:
        nearest = self._nearest(directions, lists)[:, skipped:]
        return [places // nearest.shape[1] for places in members_by_label(nearest.ravel())] if nearest.size else []

    def meetings(self, queries: Array, probes: int, skipped: int) -> Iterator[tuple[Array, Array]]:
        """For each list: the queries that have it among their `probes` nearest but the first few, and its members."""
        pairs = zip(self._by_list(queries, probes, skipped), self._members, strict=False)
        return ((asking, members) for asking, members in pairs if len(asking) and len(members))

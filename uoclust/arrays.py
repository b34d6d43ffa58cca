"""Array types shared by every layer."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Part = dict[str, Array]


class Ragged(NamedTuple):
    """One matrix per utterance, stacked: utterance u is `rows[offsets[u] : offsets[u + 1]]`."""

    rows: Array
    offsets: Array

    @classmethod
    def of(cls, rows: Array, lengths: Array | list[int]) -> "Ragged":
        return cls(rows, np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64))

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def utterance(self, index: int) -> Array:
        return self.rows[self.offsets[index] : self.offsets[index + 1]]


def first_seen_order(labels: Array) -> Array:
    """Renumber labels 0, 1, ... in order of first appearance."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def sum_by_label(rows: Array, labels: Array, count: int | None = None) -> Array:
    """The float64 sum of the rows of each label."""
    sums = np.zeros((labels.max() + 1 if count is None else count, *rows.shape[1:]))
    order = np.argsort(labels, kind="stable")
    step = max(1, 2**22 // max(1, rows[:1].size))
    for start in range(0, len(order), step):
        block = order[start : start + step]
        present, starts = np.unique(labels[block], return_index=True)
        sums[present] += np.add.reduceat(rows[block], starts, dtype=np.float64)
    return sums

"""The best path through an HMM in which every change of state costs the same at a given time."""

import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.compiled import kernel


@kernel
def _viterbi(scores: Array, costs: Array, stayed: Array, path: Array) -> None:
    """Overwrites `scores` with the best totals."""
    for t in range(len(scores)):
        best = 0
        for k in range(scores.shape[1]):
            if t:
                changed = scores[t - 1, path[t - 1]] - costs[t]
                stayed[t, k] = scores[t - 1, k] >= changed
                scores[t, k] += max(scores[t - 1, k], changed)
            best = k if scores[t, k] > scores[t, best] else best
        path[t] = best
    for t in range(len(scores) - 1, 0, -1):
        if stayed[t, path[t]]:
            path[t - 1] = path[t]


def best_path(scores: Array, costs: Array) -> Array:
    """The labels that maximise the sum of their scores, less `costs[t]` for each change at t."""
    path = np.zeros(len(scores), np.int64)
    _viterbi(
        np.array(scores, np.float64, order="C"), np.array(costs, np.float64), np.zeros(scores.shape, np.bool_), path
    )
    return path

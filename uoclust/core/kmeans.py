"""K-means, for starting points."""

import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.grouping import sum_by_label


def _squared_distances(points: Array, norms: Array, centres: Array) -> Array:
    return np.maximum(norms[:, None] - 2 * points @ centres.T + np.square(centres).sum(axis=1), 0)


def _once(points: Array, count: int, rng: np.random.Generator, iterations: int) -> tuple[float, Array]:
    norms = np.square(points).sum(axis=1)
    centres = points[rng.integers(len(points), size=count)]
    nearest = _squared_distances(points, norms, centres[:1])[:, 0]
    for index in range(1, count):  # greedy k-means++
        drawn = np.searchsorted(np.cumsum(nearest), rng.random(6) * nearest.sum()).clip(max=len(points) - 1)
        options = np.minimum(nearest[:, None], _squared_distances(points, norms, points[drawn]))
        best = options.sum(axis=0).argmin()
        centres[index], nearest = points[drawn[best]], options[:, best]
    labels = np.full(len(points), -1)
    for _ in range(iterations):
        distances = _squared_distances(points, norms, centres)
        before, labels = labels, distances.argmin(axis=1)
        if (labels == before).all():
            break
        sizes = np.bincount(labels, minlength=count)
        centres[sizes > 0] = sum_by_label(points, labels, count)[sizes > 0] / sizes[sizes > 0, None]
    return float(distances.min(axis=1).sum()), labels


def kmeans(points: Array, count: int, rng: np.random.Generator, restarts: int = 1, iterations: int = 50) -> Array:
    """Labels below `count`. Some go unused if there are too few distinct points."""
    return min((_once(points, count, rng, iterations) for _ in range(restarts)), key=lambda run: run[0])[1]

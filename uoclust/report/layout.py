"""Points on a plane, near their neighbours: t-SNE, for up to a thousand or two."""

import numpy as np

from uoclust.core.arrays import Array


def _neighbourliness(points: Array) -> Array:
    """Each row's width is set by bisection, so that it spreads over about the same number of neighbours."""
    distances = 1 - points @ points.T
    np.fill_diagonal(distances, 1e3)
    distances -= distances.min(axis=1, keepdims=True)
    entropy, log_sharpness = np.log(np.clip(len(points) / 4, 1.5, 15)), np.full((len(points), 1), 4, np.float32)
    for step in 4 * 0.5 ** np.arange(9, dtype=np.float32):
        logits = np.maximum(-np.exp(log_sharpness) * distances, -40)
        totals = (weights := np.exp(logits)).sum(axis=1, keepdims=True)
        log_sharpness += step * np.sign(
            np.log(totals) - (weights * logits).sum(axis=1, keepdims=True) / totals - entropy
        )
    return (weights / totals + (weights / totals).T) / (2 * len(points))


def layout(points: Array) -> Array:
    """For unit vectors; the coordinates run from 0 to 1."""
    count = len(points)
    places = np.random.default_rng(0).normal(0, 1e-2, (count, 2)).astype(np.float32)
    target, velocity = _neighbourliness(points) if count > 1 else np.zeros((1, 1)), np.zeros_like(places)
    for step in range(260 if count > 1 else 0):
        closeness = 1 / (1 + np.square(places[:, :1] - places[:, 0]) + np.square(places[:, 1:] - places[:, 1]))
        pull = ((4 if step < 80 else 1) * target - closeness / (closeness.sum() - count)) * closeness
        velocity = 0.8 * velocity - max(count / 3, 2) * (pull.sum(axis=1, keepdims=True) * places - pull @ places)
        places += velocity
    return (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9)

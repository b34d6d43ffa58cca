"""Spans of 10 ms frames, as arrays of (first, one past the last)."""

import itertools

import numpy as np

from uoclust.core.arrays import Array


def runs(mask: Array) -> Array:
    return np.flatnonzero(np.diff(mask.astype(np.int8), prepend=0, append=0)).reshape(-1, 2)


def covered(spans: Array) -> Array:
    """Sorted, disjoint spans with the same cover as any spans, and a boundary wherever those have one."""
    edges = np.unique(spans)
    first, last = (np.bincount(np.searchsorted(edges, side), minlength=len(edges)) for side in spans.T)
    return np.column_stack([edges[:-1], edges[1:]])[np.cumsum(first - last)[:-1] > 0]


def divided(spans: Array, size: int) -> Array:
    """Each span cut evenly into pieces of about `size`."""
    lengths = spans[:, 1] - spans[:, 0]
    counts = np.maximum(1, np.round(lengths / size)).astype(int)
    span = np.repeat(np.arange(len(spans)), counts)
    step = np.arange(len(span)) - (np.cumsum(counts) - counts)[span]
    return np.column_stack([spans[span, 0] + (step + end) * lengths[span] // counts[span] for end in (0, 1)])


def windows(spans: Array, size: int, hop: int) -> Array:
    """Kaldi's sub-segments, except that a span's last one is moved back to be of full size."""
    starts = [
        (min(start, max(first, last - size)), last)
        for first, last in spans
        for start in range(first, max(first + 1, last - size + hop), hop)
    ]
    return np.array([(start, min(start + size, last)) for start, last in starts], int).reshape(-1, 2)


def owners(spans: Array) -> Array:
    """For each frame, the covering span whose middle is nearest, or -1. Overlaps are thus cut halfway."""
    owner, distance = np.full(spans.max(), -1, np.int32), np.full(spans.max(), np.inf, np.float32)
    for index, (first, last) in enumerate(spans.tolist()):
        own = np.abs(np.arange(first, last) - (first + last - 1) / 2)
        nearer = first + np.flatnonzero(own < distance[first:last])
        owner[nearer], distance[nearer] = index, own[nearer - first]
    return owner


def turns(frame_labels: Array) -> Array:
    """Rows of (first, last, label) for the runs of labels other than -1."""
    edges = np.flatnonzero(np.diff(frame_labels, prepend=-2, append=-2))
    rows = np.column_stack([edges[:-1], edges[1:], frame_labels[edges[:-1]]])
    return rows[rows[:, 2] >= 0]


def groups(weights: Array, labels: Array, size: float) -> list[Array]:
    """The indices of each run of equal labels, cut evenly into groups whose weights come to about `size`."""
    edges = np.flatnonzero(np.diff(labels, prepend=-2, append=-2)).tolist()
    return [
        group
        for first, last in itertools.pairwise(edges)
        for group in np.array_split(
            np.arange(first, last), np.clip(round(weights[first:last].sum() / size), 1, last - first)
        )
    ]

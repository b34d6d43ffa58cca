"""Spans of 10 ms frames, as arrays of (first, one past the last)."""

import numpy as np

from uoclust.core.arrays import Array


def divided(spans: Array, size: int) -> Array:
    """Each span cut evenly into pieces of about `size`."""
    lengths = spans[:, 1] - spans[:, 0]
    counts = np.maximum(1, np.round(lengths / size)).astype(int)
    span = np.repeat(np.arange(len(spans)), counts)
    step = np.arange(len(span)) - (np.cumsum(counts) - counts)[span]
    return np.column_stack([spans[span, 0] + (step + end) * lengths[span] // counts[span] for end in (0, 1)])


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


def joined(spans: Array, longest_gap: float) -> Array:
    """Sorted, disjoint spans, from any spans and the gaps between them that are no longer than this."""
    starts, ends = np.sort(spans[:, 0]), np.sort(spans[:, 1])
    is_break = starts[1:] - ends[:-1] > longest_gap
    return np.column_stack([starts[np.append(True, is_break)], ends[np.append(is_break, True)]])


def frames_in(spans: Array) -> Array:
    """Each span's frames in turn."""
    lengths = spans[:, 1] - spans[:, 0]
    return np.arange(lengths.sum()) + np.repeat(spans[:, 1] - np.cumsum(lengths), lengths)

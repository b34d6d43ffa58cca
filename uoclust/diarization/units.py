"""A recording as short units, each of which gets one speaker."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uoclust.activity import timeline
from uoclust.activity.protocol import ACTIVE, FRAME_RATE, LOCAL_SPEAKERS, WINDOW
from uoclust.core.arrays import Array, blocks, unit
from uoclust.core.grouping import add_by_label
from uoclust.encoders.network import Network
from uoclust.encoders.streams import Stream

UNIT = FRAME_RATE // 2
_OVERLAP_WEIGHT = 1e-3  # such units count only in a group that has no others


class Units(NamedTuple):
    """Where two speak at once, each has a unit with the same span and embedding."""

    spans: Array
    tracks: Array  # the window times LOCAL_SPEAKERS, plus the local speaker
    is_overlap: Array
    starts_segment: Array  # one of the user's
    rows: Array  # of a `Stream`

    @classmethod
    def concatenated(cls, parts: Sequence[Units]) -> Units:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def at(self, indices: Array) -> Units:
        return Units(*(column[indices] for column in self))

    @property
    def seconds(self) -> Array:
        """That each stands for. A given vector may have heard more."""
        return (self.spans[:, 1] - self.spans[:, 0]) / FRAME_RATE

    @property
    def weights(self) -> Array:
        return self.seconds * np.where(self.is_overlap, _OVERLAP_WEIGHT, 1)

    def spans_alone(self, members: Array) -> Array:
        """In order of time, and without those in overlap if there are others."""
        alone = members[~self.is_overlap[members]]
        return np.sort(self.spans[alone if len(alone) else members], axis=0)

    def pooled(self, groups: Array, duration_power: float) -> Array:
        """A stream's row for each group: its units' mean direction, and their signal-to-noise ratio at its length."""
        stream, weights = Stream(self.rows), self.weights
        sums, seconds = np.zeros((groups.max() + 1, stream.embeddings.shape[1])), np.bincount(groups, weights)
        for block in blocks(len(groups), 4096):
            add_by_label(sums, stream.embeddings[block] * weights[block, None], groups[block])
        share = np.square(stream.reliability, dtype=float).clip(max=0.99)
        snr = np.bincount(groups, weights * share / (1 - share) / self.seconds**duration_power)
        snr = snr * seconds ** (duration_power - 1)
        return Stream.of(unit(sums), np.sqrt(snr / (1 + snr)), seconds).rows


def units_of_window(
    start: int, classes: Array, segment_starts: Array, energies: Array, network: Network
) -> list[Units]:
    """The network hears each class by itself, so that no voice leaks into another's embeddings."""
    parts, pieces = [], np.cumsum(np.isin(start + np.arange(len(classes)), segment_starts))
    for heard in np.unique(classes[classes > 0]):
        spans = timeline.divided(timeline.turns(np.where(classes == heard, pieces, -1))[:, :2], UNIT)
        frames = (spans + np.array([0, 1])) // 2  # of the energies
        ends = np.cumsum(lengths := frames[:, 1] - frames[:, 0])
        found = network.embed(energies[timeline.frames_in(frames)], np.column_stack([ends - lengths, ends]))
        rows, speakers = Stream.of(*found, np.diff(spans)[:, 0] / FRAME_RATE).rows, np.flatnonzero(ACTIVE[heard])
        marks = np.full(len(spans), len(speakers) > 1), np.isin(start + spans[:, 0], segment_starts)
        tracks = start // WINDOW * LOCAL_SPEAKERS + speakers
        parts += [Units(start + spans, np.full(len(spans), track), *marks, rows) for track in tracks]
    return parts


def units_of_vectors(windows: Array, vectors: Array) -> Units:
    """Each frame goes to the window whose middle is nearest. One that is nowhere the nearest is left out."""
    order = np.argsort(windows.sum(axis=1), kind="stable")
    first, last, owner = timeline.turns(timeline.owners(windows[order])).T
    rows = Stream.of(vectors, seconds=np.diff(windows)[:, 0] / FRAME_RATE).rows[order[owner]]
    never = np.zeros(len(rows), bool)
    return Units(np.column_stack([first, last]), first // WINDOW * LOCAL_SPEAKERS, never, never, rows)

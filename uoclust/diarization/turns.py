"""From labelled units to turns: rows of (first frame, one past the last, speaker)."""

import numpy as np

from uoclust.activity import timeline
from uoclust.core.arrays import Array
from uoclust.core.grouping import members_by_label
from uoclust.diarization.units import Units


def turns_of(units: Units, labels: Array, longest_pause: float) -> Array:
    """In order of their starts. Different speakers' may overlap. The pause is in frames."""
    own = [timeline.joined(units.spans[members], longest_pause) for members in members_by_label(labels)]
    turns = np.column_stack([np.concatenate(own), np.repeat(np.arange(len(own)), [len(spans) for spans in own])])
    return turns[np.argsort(turns[:, 0], kind="stable")]


def one_at_a_time(turns: Array, units: Units, labels: Array, fewest: int = 1) -> Array:
    """Where two speak, whoever has the longer turn holds the floor. No one loses what they said alone.

    If that leaves too few speakers, those who are left out get the second half of a unit.
    """
    floor = np.full(turns[:, 1].max(), -1, np.int32)
    alone = np.column_stack([units.spans, labels])[~units.is_overlap]
    for first, last, label in [*turns[np.argsort(turns[:, 1] - turns[:, 0], kind="stable")].tolist(), *alone.tolist()]:
        floor[first:last] = label
    silenced = np.setdiff1d(labels, floor)
    for label in silenced[: max(0, fewest - (labels.max() + 1 - len(silenced)))]:
        first, last = units.spans[labels == label][np.argmax(units.seconds[labels == label])]
        floor[(first + last) // 2 : last] = label
    return timeline.turns(floor)

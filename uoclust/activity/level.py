"""Finding speech by its level, against the loudest and the quietest sound nearby."""

import numpy as np

from uoclust.activity.timeline import runs
from uoclust.core.arrays import Array

NEARBY = 30  # tenths of a second
UNDER_PEAK, OVER_FLOOR, LEAST_CONTRAST = 36.0, 9.0, 12.0  # decibels
FAINTEST = 30.0  # decibels under the recording's loud passages
LONGEST_PAUSE, SHORTEST_SPEECH = 30, 10  # frames


def frame_power(mel: Array) -> Array:
    """Without the lowest bins, which hold hum and rumble."""
    return np.exp(mel[:, 4:]).sum(axis=1)


def _smoothed(values: Array, width: int) -> Array:
    return np.convolve(np.pad(values, width // 2, "edge"), np.full(width, 1 / width), "valid")


def _nearby(values: Array, extreme: np.ufunc) -> Array:
    coarse = np.pad(extreme.reduceat(values, np.arange(0, len(values), 10)), NEARBY // 2, "edge")
    return np.repeat(extreme.reduce(np.lib.stride_tricks.sliding_window_view(coarse, NEARBY + 1), axis=1), 10)[
        : len(values)
    ]


def find_speech(power: Array) -> Array:
    level = 10 * np.log10(_smoothed(power, 3))
    peak, floor = _nearby(level, np.maximum), _nearby(_smoothed(level, 15), np.minimum)
    speech = (level > np.maximum(peak - UNDER_PEAK, floor + OVER_FLOOR)) & (peak > floor + LEAST_CONTRAST)
    speech &= peak > np.quantile(peak, 0.9) - FAINTEST
    for first, last in runs(~speech):
        speech[first:last] = last - first <= LONGEST_PAUSE and first > 0 and last < len(speech)
    spans = runs(speech)
    return spans[spans[:, 1] - spans[:, 0] >= SHORTEST_SPEECH]

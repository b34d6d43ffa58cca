"""Pitch tracking, the rule that labels training frames as speech, and pitch changes by TD-PSOLA."""

import numba
import numpy as np
import scipy.fft
import soxr
from scipy import ndimage

from uoclust.core.arrays import Array
from uoclust.features.mel import RATE, SHIFT, mel_energies

_DECIMATION = 4
_WINDOW, _SHORTEST, _LONGEST = 192, 8, 66  # at 4 kHz: 48 ms, and periods of 500 and 60 Hz
_UNVOICED_STEP = 96  # samples


def periods_of(samples: Array, frames: int) -> Array:
    """Each frame's pitch period in samples, or 0 if it is unvoiced, by Boersma's normalised autocorrelation."""
    low = np.pad(soxr.resample(samples, RATE, RATE // _DECIMATION, "LQ"), _WINDOW)
    starts = _WINDOW // 2 + (np.arange(frames) * SHIFT + SHIFT // 2) // _DECIMATION
    pieces, taper = low[starts[:, None] + np.arange(_WINDOW)], np.hanning(_WINDOW).astype(np.float32)

    def correlation(signal: Array) -> Array:
        lags = scipy.fft.irfft(np.abs(scipy.fft.rfft(signal, 270)) ** 2)[..., :_LONGEST]
        return lags / (lags[..., :1] + 1e-9)

    likeness = correlation((pieces - pieces.mean(axis=1, keepdims=True)) * taper) / correlation(taper)
    peaks = np.where(likeness == ndimage.maximum_filter1d(likeness, 5), likeness, 0)[:, _SHORTEST:-1]
    lags = np.arange(_SHORTEST, _LONGEST - 1)
    best = (peaks - 0.08 * np.log2(lags)).argmax(axis=1)  # the cost keeps to the first of equal peaks
    return ndimage.median_filter(np.where(peaks.max(axis=1) > 0.5, lags[best] * _DECIMATION, 0), 3)


def speech_frames(samples: Array) -> tuple[Array, Array, float]:
    """For a recording of one speaker and little else: which frames are speech, their periods, and its SNR in dB.

    Speech is sound well above the floor and near a voiced stretch, which leaves out clicks and breaths.
    """
    decibels = 10 * np.log10(mel_energies(samples)[:, 3:].sum(axis=1) + 100)
    floor, peak = np.percentile(decibels, [5, 95])
    loud = decibels > np.clip(floor + 9, peak - 38, peak - 14)
    periods = periods_of(samples, len(loud))
    voiced = ndimage.binary_opening((periods > 0) & loud, np.ones(3))
    speech = loud & (ndimage.maximum_filter1d(voiced, 21) > 0)
    speech = ndimage.binary_closing(np.pad(speech, 9), np.ones(9))[9:-9]  # pauses under 0.18 s belong to the speech
    return ndimage.maximum_filter1d(speech, 3) > 0, periods, peak - floor


@numba.njit
def pitch_marks(samples: Array, periods: Array) -> Array:
    """A mark on the peak of each pitch period, and evenly between voiced stretches, where marks are negated."""
    sign = 1.0 if (samples.astype(np.float64) ** 3).sum() >= 0 else -1.0
    marks: list[int] = []
    position, was_voiced = 1, False
    while True:
        period = periods[min(position // SHIFT, len(periods) - 1)]
        first, last = (period * 5 // 6, period * 7 // 6) if was_voiced else (period // 2, period * 3 // 2)
        if position + max(last, _UNVOICED_STEP) >= len(samples):
            return np.array(marks, np.int64)
        was_voiced = period > 0
        if was_voiced:
            position += first + int(np.argmax(sign * samples[position + first : position + last]))
        else:
            position += _UNVOICED_STEP
        marks.append(position if was_voiced else -position)


@numba.njit(fastmath=True)
def repitched(samples: Array, marks: Array, first_octaves: float, last_octaves: float) -> Array:
    """The same speech, with its formants and timing, at a pitch that glides between the two shifts."""
    result, places, index = np.zeros_like(samples), np.abs(marks), 1
    time = float(places[1])
    while True:
        while index < len(marks) - 1 and 2 * time > places[index] + places[index + 1]:
            index += 1
        if index == len(marks) - 1:
            return result
        octaves = first_octaves + (last_octaves - first_octaves) * time / len(samples)
        factor = 2.0**octaves if marks[index] > 0 else 1.0
        mark, at = places[index], int(time) if marks[index] > 0 else places[index]
        before, after = mark - places[index - 1], places[index + 1] - mark
        time = (time if marks[index] > 0 else at) + after / factor
        # A grain no longer than two new periods carries little of the old pitch.
        before, after = int(before / max(factor, 1.0) ** 0.5), int(after / max(factor, 1.0) ** 0.5)
        for offset in range(max(-before, -at), min(after, len(samples) - at)):
            away = -offset / before if offset < 0 else offset / after
            result[at + offset] += samples[mark + offset] * (1 - away * away * (3 - 2 * away))

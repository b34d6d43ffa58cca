"""Diagonal Gaussian mixtures as matrix products: a log density is linear in [1, x, x squared]."""

import math
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.compiled import inner, kernel

_F = np.float32


@kernel
def _expand(frames: Array, out: Array) -> None:
    size = frames.shape[1]
    for t in range(len(frames)):
        frame, linear, square = frames[t], out[t, 1:], out[t, 1 + size :]
        out[t, 0] = 1
        for d in range(size):
            linear[d] = frame[d]
        for d in range(size):
            square[d] = frame[d] * frame[d]


def expand(frames: Array) -> Array:
    """[1, x, x squared] for each frame, in float32."""
    out = np.empty((len(frames), 2 * frames.shape[1] + 1), _F)
    _expand(np.require(frames, _F, ["C", "W"]), out)
    return out


@inner
def _exp_below_zero(x: np.float32) -> np.float32:
    """exp to float32 precision, in a form that vectorises. It stops at 4e-18, short of slow denormal products."""
    scaled = max(x, _F(-40)) * _F(1.442695041)
    whole = np.floor(scaled + _F(0.5))
    f = scaled - whole
    tail = _F(9.618437357e-3) + f * (_F(1.339887440e-3) + f * _F(1.535336188e-4))
    power = _F(1) + f * (_F(0.6931472028) + f * (_F(0.2402264791) + f * (_F(5.550332471e-2) + f * tail)))
    return power * np.int32((np.int32(whole) + 127) << 23).view(_F)


@kernel
def _softmax(logits: Array, peaks: Array, totals: Array, out: Array) -> None:
    mixtures, components, frames = logits.shape
    run = int(700 / math.log(components + 1))  # totals that can be multiplied without overflow
    for mixture in range(mixtures):
        for t in range(frames):
            peaks[t], totals[t] = logits[mixture, 0, t], 0
        for j in range(1, components):
            row = logits[mixture, j]
            for t in range(frames):
                peaks[t] = row[t] if row[t] > peaks[t] else peaks[t]
        for j in range(components):
            row = logits[mixture, j]
            for t in range(frames):
                row[t] = _exp_below_zero(row[t] - peaks[t])
                totals[t] += row[t]
        log_likelihood = 0.0
        for start in range(0, frames, run):
            some_totals, some_peaks, product = totals[start : start + run], peaks[start:], 1.0
            for t in range(len(some_totals)):
                product *= some_totals[t]
                log_likelihood += some_peaks[t]
            log_likelihood += math.log(product)
        out[mixture] = log_likelihood
        for t in range(frames):
            totals[t] = _F(1) / totals[t]
        for j in range(components):
            row = logits[mixture, j]
            for t in range(frames):
                row[t] *= totals[t]


def posteriors(coefficients: Array, expanded: Array) -> tuple[Array, Array]:
    """For mixtures x components x coefficients: the posteriors (by frame last), and each mixture's log likelihood."""
    mixtures, components, _ = coefficients.shape
    logits = (coefficients.reshape(mixtures * components, -1) @ expanded.T).reshape(mixtures, components, -1)
    log_likelihoods = np.empty(mixtures)
    _softmax(logits, np.empty(len(expanded), _F), np.empty(len(expanded), _F), log_likelihoods)
    return logits, log_likelihoods


def log_density_coefficients(offsets: Array, means: Array, precisions: Array) -> Array:
    """Of `offsets` - (D log 2 pi + sum(precision (x - mean)^2)) / 2. Leading axes are kept."""
    constant = offsets - (means.shape[-1] * math.log(2 * math.pi) + (precisions * means**2).sum(axis=-1)) / 2
    return np.concatenate([constant[..., None], precisions * means, -precisions / 2], axis=-1).astype(_F)


def split_statistics(statistics: Array) -> tuple[Array, Array, Array]:
    """Counts (keeping their axis), sums and sums of squares."""
    size = statistics.shape[-1] // 2
    return statistics[..., :1], statistics[..., 1 : 1 + size], statistics[..., 1 + size :]


class Gmm(NamedTuple):
    weights: Array
    means: Array
    variances: Array

    @property
    def coefficients(self) -> Array:
        """In the shape that `posteriors` takes."""
        offsets = np.log(self.weights) - np.log(self.variances).sum(axis=1) / 2
        return log_density_coefficients(offsets, self.means, 1 / self.variances)[None]

    def centred(self, statistics: Array) -> Array:
        """Statistics about zero as statistics about each component's mean."""
        counts, sums, squares = split_statistics(statistics)
        shifted = sums - counts * self.means
        return np.concatenate([counts, shifted, squares - self.means * (sums + shifted)], axis=-1)


def accumulate(coefficients: Array, expanded: Array, block: int = 1024) -> tuple[Array, float]:
    """One mixture's soft statistics of the frames, and their log likelihood."""
    statistics, total = np.zeros(coefficients.shape[1:]), 0.0
    for start in range(0, len(expanded), block):
        weights, log_likelihood = posteriors(coefficients, expanded[start : start + block])
        statistics += weights[0] @ expanded[start : start + block]
        total += log_likelihood[0]
    return statistics, total

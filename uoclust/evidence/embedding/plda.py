"""The default speaker model: two-covariance PLDA on directions. The equations are in docs/default-method.md."""

import math
from typing import NamedTuple, Self

import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.compiled import inner, specialises
from uoclust.engine.odds import DIRECTION, SNR, pair_odds, reliability
from uoclust.engine.priors import likeliest_log_concentration
from uoclust.engine.table import ANCHORS, UTTERANCES


class Plda(NamedTuple):
    dimensions: float  # effective ones: fewer than an embedding has
    session_share: float
    noise_correlation: float
    poor_cost: float
    concentration_factor: float
    log_concentration: float
    highest_prior: float = math.inf

    def given_count(self, clusters: int, utterances: int) -> Self:
        likeliest = likeliest_log_concentration(clusters, utterances)
        return self._replace(log_concentration=likeliest + math.log(self.concentration_factor))

    def without_size_prior(self, speakers: int) -> Self:
        """Prior odds of at most 1: that someone has said much is no reason to give a stranger their name."""
        return self._replace(log_concentration=math.log(speakers), highest_prior=0.0)


def statistics(directions: Array, snr: Array) -> Array:
    """Eq. 2: a row for each utterance, from its unit vector and its signal-to-noise ratio."""
    rows = np.empty((len(snr), DIRECTION + directions.shape[1]))
    rows[:, UTTERANCES], rows[:, ANCHORS], rows[:, SNR] = 1, 0, snr
    np.multiply(directions, np.sqrt(snr * (1 + snr))[:, None], out=rows[:, DIRECTION:])
    return rows


@specialises(reliability, Plda)
def _reliability(model: Plda, count: float, snr: float) -> np.float32:
    """Eq. 3. It levels off below 1, so that saying more never splits a speaker."""
    pooled = snr / (1 + (count - 1) * model.noise_correlation)
    return np.float32(math.sqrt((1 - model.session_share) * pooled / (1 + pooled)))


@inner
def _log(value: np.float32) -> np.float32:
    """To 1e-4 from 0.05 to 1. Unlike the C library's, it runs on the vector units."""
    root, one = np.sqrt(np.sqrt(value)), np.float32(1)
    ratio = (root - one) / (root + one)
    square = ratio * ratio
    series = np.float32(1 / 3) + square * (np.float32(1 / 5) + square * np.float32(1 / 7))
    return np.float32(8) * ratio * (one + square * series)


@specialises(pair_odds, Plda)
def _pair_odds(
    model: Plda, cosine: np.float32, expected: np.float32, fewer: np.float32, sizes: np.float32
) -> np.float32:
    """Eq. 4 and 5: the better of two accounts. In the second, all of the smaller row is poorer than it seems."""
    zero, one, half, dimensions = np.float32(0), np.float32(1), np.float32(0.5), np.float32(model.dimensions)
    rest, reached = one - expected * expected, min(max(cosine, zero), expected)
    prior = min(sizes - np.float32(model.log_concentration), np.float32(model.highest_prior))
    usual = dimensions * (expected * (cosine - expected) / rest - half * _log(rest)) + prior
    # It gains nothing by size, or a large cluster would take any stranger for a poor utterance.
    poor = -dimensions * half * _log(one - reached * reached) - fewer * np.float32(model.poor_cost)
    poor -= max(np.float32(model.log_concentration), zero)
    return max(usual, poor if cosine > 0 else usual)

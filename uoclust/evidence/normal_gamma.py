"""Speakers as diagonal Gaussians, or mixtures of them, with their parameters integrated out. Serves both papers.

Per component and dimension, the precision is Gamma(shape eta/2, rate scale/2) and the mean is Normal(mu, 1/(xi
precision)). Each component has the statistics [n, sums, sums of squares], taken about its prior mean mu. That way
the prior mean drops out of the algebra, and nothing large cancels.
"""

import math
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.compiled import inner, specialises
from uoclust.engine.table import evidence, log_gamma

_LOG_PI = math.log(math.pi)


class NormalGamma(NamedTuple):
    xi: float
    eta: float
    scales: Array  # components x dimensions
    weights: Array  # the Dirichlet prior on component weights
    constant: float  # the prior's log normaliser

    @classmethod
    def of(cls, xi: float, eta: float, scales: Array, weights: Array | None = None) -> NormalGamma:
        weights = np.ones(1) if weights is None else np.array(weights, np.float64)
        constant = scales.size * (math.log(xi) / 2 - math.lgamma(eta / 2)) + eta / 2 * np.log(scales).sum()
        constant += math.lgamma(weights.sum()) - sum(map(math.lgamma, weights))
        return cls(float(xi), float(eta), np.array(scales, np.float64, order="C"), weights, float(constant))


@inner
def _log_scales(scales: Array, xi: float, eta: float, first: Array, second: Array, sign: float) -> float:
    """The sum of the logs of the posterior scales (UO-DPMM, Eq. 21), by one logarithm where the product fits."""
    size = len(scales)
    sums, squares, more_sums, more_squares = first[1:], first[1 + size :], second[1:], second[1 + size :]
    shrink, unit, product = 1 / xi, 1 / eta, 1.0
    for d in range(size):
        total = sums[d] + sign * more_sums[d]
        product *= (scales[d] + squares[d] + sign * more_squares[d] - total * total * shrink) * unit
    if 1e-200 < product < 1e200:
        return math.log(product) + size * math.log(eta)
    result = 0.0
    for d in range(size):
        total = sums[d] + sign * more_sums[d]
        result += math.log(scales[d] + max(0.0, squares[d] + sign * more_squares[d] - total * total * shrink))
    return result


@specialises(evidence, NormalGamma)
def _evidence(model: NormalGamma, first: Array, second: Array, sign: float) -> float:
    """UO-DPMM Eq. 14 for each component, and the Dirichlet-multinomial of MoGMM Eq. 9 between them."""
    components, size = model.scales.shape
    result, total_weight = model.constant, 0.0
    for j in range(components):
        ours, theirs = first[j * (2 * size + 1) :], second[j * (2 * size + 1) :]
        frames = ours[0] + sign * theirs[0]
        xi, eta = model.xi + frames, model.eta + frames
        result += size * (log_gamma(eta / 2) - math.log(xi) / 2 - frames / 2 * _LOG_PI)
        result -= eta / 2 * _log_scales(model.scales[j], xi, eta, ours, theirs, sign)
        if components > 1:
            result += log_gamma(model.weights[j] + frames)
            total_weight += model.weights[j] + frames
    return result - log_gamma(total_weight) if components > 1 else result

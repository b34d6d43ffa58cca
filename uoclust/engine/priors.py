"""Priors over partitions, all of one form: a term for the number of clusters, plus lgamma(n + offset) for each."""

import math
from dataclasses import dataclass, replace

import numpy as np

from uoclust.core.arrays import Array


@dataclass(frozen=True)
class PartitionPrior:
    by_count: Array  # for 0 to utterances + 1 clusters; finite outside the bounds too, so a chain can be led inside
    size_offset: float = 0.0
    fewest: int = 1
    most: float = math.inf

    def bounded(self, fewest: int, most: float) -> PartitionPrior:
        return replace(self, fewest=max(self.fewest, fewest), most=min(self.most, most))

    def allows(self, clusters: int) -> bool:
        return self.fewest <= clusters <= self.most

    def with_soft_bounds(self, steepness: float, length: int) -> Array:
        """The first `length` of `by_count`, less `steepness` for each cluster beyond the bounds."""
        counts = np.arange(length)
        beyond = np.maximum(self.fewest - counts, counts - self.most)
        result = self.by_count[:length].copy()
        result[beyond > 0] -= steepness * beyond[beyond > 0]
        return result


def _log_rising_factorial(log_base: float, terms: int) -> float:
    """log h (h + 1) ... (h + terms - 1), for an h that may underflow."""
    return log_base + float(np.logaddexp(log_base, np.log(np.arange(1, terms))).sum())


def chinese_restaurant(log_concentration: float, utterances: int) -> PartitionPrior:
    """UO-DPMM, Eq. 8."""
    counts = np.arange(utterances + 2)
    return PartitionPrior(counts * log_concentration - _log_rising_factorial(log_concentration, utterances))


def finite_dirichlet(log_weight: float, speakers: int, utterances: int) -> PartitionPrior:
    """Labels drawn from symmetric Dirichlet weights (UO-DPMM, Eq. 7), summed over the namings of a partition."""
    log_weight = min(log_weight, 15.0)  # as good as equal weights, and lgamma keeps its precision
    weight = math.exp(log_weight)
    names_left = np.maximum(speakers - np.arange(utterances + 1), 1)
    per_cluster = np.log(names_left) + log_weight - math.lgamma(1 + weight)
    total = _log_rising_factorial(log_weight + math.log(speakers), utterances)
    return PartitionPrior(np.concatenate([[0], np.cumsum(per_cluster)]) - total, weight, most=speakers)


def likeliest_log_concentration(clusters: int, utterances: int) -> float:
    """That of a Chinese restaurant process which expects this many clusters, if one more utterance joined one."""
    low, high = -10.0, 2 * math.log(utterances + 1)
    for _ in range(24):
        concentration = math.exp(middle := (low + high) / 2)
        expected = 1 + concentration * math.log1p((utterances + 0.5) / (concentration + 0.5))
        low, high = (middle, high) if expected < clusters + 0.5 else (low, middle)
    return low

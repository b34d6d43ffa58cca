"""The first paper's two methods written the plain way, sharing no code with uoclust."""

import math
from collections.abc import Iterable

import numba
import numpy as np
import python_speech_features
import soundfile
from numpy.typing import NDArray

Array = NDArray[np.float64]
PRIOR = 10.0  # the paper's xi, eta and sigma alike; the prior mean is 0


def features(paths: Iterable[str]) -> list[Array]:
    """13 MFCCs with their first and second differences, for each 16 kHz file."""
    utterances = []
    for path in paths:
        orders = [python_speech_features.mfcc(soundfile.read(path, dtype="int16")[0], winfunc=np.hamming)]
        while len(orders) < 3:
            orders.append(python_speech_features.delta(orders[-1], 2))
        utterances.append(np.concatenate(orders, axis=1))
    return utterances


def moments(utterances: list[Array]) -> Array:
    """For each utterance: its frames' count, sums and sums of squares, with all the frames standardised together."""
    pooled = np.concatenate(utterances)
    pooled = (pooled - pooled.mean(axis=0)) / pooled.std(axis=0)
    starts = np.cumsum([0, *map(len, utterances[:-1])])
    return np.add.reduceat(np.column_stack([np.ones(len(pooled)), pooled, pooled**2]), starts)


@numba.njit(fastmath=True, inline="always")
def _log_evidence(cluster: Array, added: Array) -> float:
    """Of the two rows' frames together, less a term that is the same for every partition."""
    size, weight = len(cluster) // 2, PRIOR + cluster[0] + added[0]
    variances = 1.0  # their product, which costs one logarithm in place of one for each dimension
    for first in range(1, 1 + size):
        total, squares = cluster[first] + added[first], cluster[first + size] + added[first + size]
        variances *= (PRIOR + squares - total * total / weight) / weight
    gammas = math.lgamma(weight / 2) - math.lgamma(PRIOR / 2)
    powers = (PRIOR + 1) * math.log(PRIOR) - (weight + 1) * math.log(weight)
    return size * (gammas + powers / 2) - weight * math.log(variances) / 2


@numba.njit(fastmath=True)
def dpmm(rows: Array, log_concentration: float, sweeps: int, seed: int) -> NDArray[np.int64]:
    """UO-DPMM by collapsed Gibbs sampling, starting from one cluster."""
    np.random.seed(seed)
    count, width = rows.shape
    sums, members, evidence = np.zeros((count + 1, width)), np.zeros(count + 1), np.zeros(count + 1)
    labels, weights, empty = np.zeros(count, np.int64), np.zeros(count + 1), np.zeros(width)
    slots, used = np.arange(count + 1), 1  # the first `used` slots hold the clusters, and the next is the new one
    sums[0], members[0] = rows.sum(axis=0), count
    for _ in range(sweeps):
        for utterance in np.random.permutation(count):
            row, old = rows[utterance], labels[utterance]
            members[old] -= 1
            if members[old]:
                sums[old] -= row
                evidence[old] = _log_evidence(sums[old], empty)
            else:
                sums[old], evidence[old], used = 0, 0, used - 1
                slots[np.argmax(slots[: used + 1] == old)] = slots[used]
                slots[used] = old
            for place in range(used + 1):
                slot = slots[place]
                seating = math.log(members[slot]) if members[slot] else log_concentration
                weights[place] = seating + _log_evidence(sums[slot], row) - evidence[slot]
            bounds = np.cumsum(np.exp(weights[: used + 1] - np.max(weights[: used + 1])))
            new = labels[utterance] = slots[np.searchsorted(bounds, bounds[-1] * np.random.random())]
            used += members[new] == 0
            evidence[new] = _log_evidence(sums[new], row)
            sums[new] += row
            members[new] += 1
    return labels


def _misfit(scatters: Array) -> Array:
    """Half the frames times the log determinant of their covariance, which is that of [1, x]'s second moment."""
    frames = scatters[..., 0, 0]
    return frames / 2 * (np.linalg.slogdet(scatters)[1] - scatters.shape[-1] * np.log(frames))


def bic(utterances: list[Array], alpha: float) -> NDArray[np.int64]:
    """Merge the pair of full-covariance Gaussians that gains most BIC, until none gains."""
    scatters = np.array([(rows := np.insert(each, 0, 1, axis=1)).T @ rows for each in utterances])
    size, misfits, labels = utterances[0].shape[1], _misfit(scatters), np.arange(len(utterances))
    parameters, gains = size + size * (size + 1) / 2, np.zeros((len(labels), len(labels)))

    def compare(one: int, others: NDArray[np.int64]) -> None:
        pairs = scatters[others] + scatters[one]
        saved = alpha * parameters / 2 * np.log(pairs[:, 0, 0])
        gains[one, others] = gains[others, one] = saved + misfits[one] + misfits[others] - _misfit(pairs)

    for one in range(1, len(labels)):
        compare(one, labels[:one])
    while gains.max() > 0:
        kept, gone = map(int, np.unravel_index(gains.argmax(), gains.shape))
        scatters[kept] += scatters[gone]
        misfits[kept], gains[gone], gains[:, gone] = _misfit(scatters[kept]), 0, 0
        labels[labels == gone] = kept
        compare(kept, np.unique(labels[labels != kept]))
    return labels

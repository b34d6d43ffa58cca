"""The chance that an utterance lies in its speaker's main cluster, by a logistic fit on development sets.

The posterior itself ranks errors poorly: it grows with a cluster's size, and is blind to a speaker cut in two.
"""

import numpy as np

from uoclust.core.arrays import Array
from uoclust.evidence.embedding.candidates import ALONE, Choices


def _logistic(values: Array) -> Array:
    return 1 / (1 + np.exp(-np.clip(values, -50, 50)))


def fit_of(choices: Choices, columns: Array) -> Array:
    """Log odds for the options in `columns`, from how far each stands out and how like its cluster the utterance is."""
    rows, odds = np.arange(len(columns)), np.exp(np.minimum(choices.affinities, 50))
    share = np.clip(odds[rows, columns] / odds.sum(axis=1), 1e-3, 1 - 1e-4)
    is_alone = columns % odds.shape[1] == ALONE % odds.shape[1]
    likeness = np.where(is_alone, 1, _logistic(choices.affinities[rows, columns] / 2 - 1))
    return 0.1 + 0.4 * np.log(share / (1 - share)) + 4.4 * likeness


def confidence(fits: Array, labels: Array | None = None) -> Array:
    """Given `labels`, the last of which go with `fits`, clusters of an unusual size count for less."""
    if labels is None:
        return _logistic(fits - 1)
    log_sizes = np.log(np.bincount(labels)[labels])
    deviations = np.abs(log_sizes - np.median(log_sizes))
    oddness = np.minimum(deviations / (np.median(deviations) + 0.25), 4)
    return _logistic(fits - 1.44 * oddness[len(labels) - len(fits) :])

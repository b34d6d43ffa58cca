"""The default speaker model: a cluster's evidence is the damped sum of its pairs' affinities.

An affinity is a signed dot product of two utterances' features, so the sum over all pairs follows from the sum of the
features. Damping it stands for what one speaker's utterances share beyond the voice (a session, a topic): a large
cluster's many pairs are not as many independent witnesses.
"""

import math
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.compiled import specialises
from uoclust.engine.table import MODEL_COLUMNS, UTTERANCES, evidence

# Columns of an item: the count again, the sum of its utterances' affinities with themselves, and the features.
COUNT, OWN, FEATURES = MODEL_COLUMNS, MODEL_COLUMNS + 1, MODEL_COLUMNS + 2


class Affinity(NamedTuple):
    signs: Array  # the weight of each model column in the dot product

    def items(self, features: list[Array]) -> Array:
        """One item for each utterance, from blocks of columns."""
        count = len(features[0])
        rows = np.column_stack([np.zeros((count, FEATURES)), *features])
        rows[:, UTTERANCES] = rows[:, COUNT] = 1
        rows[:, OWN] = self.self_affinities(rows)
        return rows

    def self_affinities(self, rows: Array) -> Array:
        """Summed over all ordered pairs of each row's utterances, an utterance with itself included."""
        return np.einsum("nd,nd,d->n", rows[:, MODEL_COLUMNS:], rows[:, MODEL_COLUMNS:], self.signs)

    def centroids(self, rows: Array) -> Array:
        return np.divide(rows[:, MODEL_COLUMNS:], rows[:, :1], dtype=np.float32)

    def probes(self, rows: Array) -> Array:
        """`centroids(a) @ probes(b).T` is the mean affinity between the utterances of a's rows and those of b's."""
        return self.centroids(rows) * self.signs.astype(np.float32)


@specialises(evidence, Affinity)
def _evidence(model: Affinity, first: Array, second: Array, sign: float) -> float:
    signs, square = model.signs, 0.0
    for column in range(len(signs)):
        square += signs[column] * (first[column] + sign * second[column]) ** 2
    pairs = (square - first[1] - sign * second[1]) / 2
    return pairs * math.sqrt(5 / (first[0] + sign * second[0] + 3))

"""An utterance's frames reduced to their count, mean and scatter, so that the frames need not be kept."""

from typing import NamedTuple

import numpy as np

from uoclust.arrays import Array


def diagonal_moments(frames: Array) -> Array:
    """[count, means, sums of squared deviations]."""
    mean = frames.mean(axis=0, dtype=np.float64)
    centred = frames - mean
    return np.concatenate([[len(frames)], mean, np.einsum("td,td->d", centred, centred)])


def full_moments(frames: Array) -> Array:
    """[count, means, the scatter matrix's lower triangle by rows]."""
    mean = frames.mean(axis=0, dtype=np.float64)
    centred = frames - mean
    return np.concatenate([[len(frames)], mean, (centred.T @ centred)[np.tri(len(mean), dtype=bool)]])


class Standardiser(NamedTuple):
    """Maps features to zero mean and unit variance, and leaves out constant ones, which tell nobody apart."""

    mean: Array
    deviation: Array

    @classmethod
    def of(cls, counts: Array, means: Array, scatters: Array) -> "Standardiser":
        mean = counts @ means / counts.sum()
        variance = (scatters.sum(axis=0) + counts @ np.square(means - mean)) / counts.sum()
        return cls(mean, np.sqrt(variance))

    @property
    def varying(self) -> Array:
        """If no feature varies one is kept all the same, so that models have something to agree on."""
        varying = self.deviation > 1e-6 * np.abs(self.mean)
        return varying if varying.any() else np.arange(len(varying)) == 0

    @property
    def gain(self) -> Array:
        return 1 / np.maximum(self.deviation, 1e-6 * np.abs(self.mean) + 1e-30)[self.varying]

    def apply(self, values: Array) -> Array:
        return (values - self.mean)[:, self.varying] * self.gain

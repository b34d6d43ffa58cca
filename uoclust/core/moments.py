"""An utterance's frames reduced to their count, mean and scatter, so that the frames need not be kept."""

from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array


def diagonal_moments(frames: Array) -> Array:
    """[count, means, sums of squared deviations]."""
    mean = frames.mean(axis=0, dtype=np.float64)
    centred = frames - mean
    return np.concatenate([[len(frames)], mean, np.einsum("td,td->d", centred, centred)])


def split_moments(moments: Array) -> tuple[Array, Array, Array]:
    """The three parts of rows of `diagonal_moments`."""
    means, scatters = np.split(moments[:, 1:], 2, axis=1)
    return moments[:, 0], means, scatters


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
    def of(cls, counts: Array, means: Array, scatters: Array) -> Standardiser:
        mean = counts @ means / counts.sum()
        variance = (scatters.sum(axis=0) + counts @ np.square(means - mean)) / counts.sum()
        return cls(mean, np.sqrt(variance))

    @classmethod
    def of_frames(cls, frames: Array) -> Standardiser:
        blocks = np.array([diagonal_moments(frames[start : start + 4096]) for start in range(0, len(frames), 4096)])
        return cls.of(*split_moments(blocks))

    @property
    def varying(self) -> Array:
        """If no feature varies one is kept all the same, so that models have something to agree on."""
        varying = self.deviation > 1e-6 * np.abs(self.mean)
        return varying if varying.any() else np.arange(len(varying)) == 0

    @property
    def gain(self) -> Array:
        return 1 / np.where(self.deviation > 1e-6 * np.abs(self.mean), self.deviation, 1)[self.varying]

    def apply(self, values: Array) -> Array:
        return (values - self.mean)[:, self.varying] * self.gain

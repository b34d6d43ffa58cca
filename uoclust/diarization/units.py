"""A recording as a sequence of short units, each of which gets one speaker: from its audio, or from given vectors.

A unit is always scored against speaker models made without its own stretch of time. Otherwise every cluster, however
spurious, would win its own units back.
"""

import math
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array, blocks, unit
from uoclust.core.grouping import add_by_label
from uoclust.encoders.background import RELEVANCE, Background
from uoclust.encoders.streams import Stream
from uoclust.evidence.embedding.calibration import shipped
from uoclust.evidence.embedding.scale import directions_of
from uoclust.runtime.runner import Runner

UNIT_FRAMES = 25


class Merging(NamedTuple):
    """Two clusters merge if their likeness, near 1 for one speaker and near 0 for two, passes a level."""

    likeness: float  # the level, before these corrections:
    handovers: float  # lower for clusters that often follow one another
    smallness: float  # lower if one is small
    crowding: float  # higher where even the different speakers are alike


class Units:
    """`rows` are additive statistics. They are stored fold by fold, so that scoring copies nothing."""

    width = 0  # the supervector's columns in an embedding
    merging: Merging
    folds, stripe, guard = 5, 100, 0  # stripes of this many frames go to the folds in turn; `guard` more are left out

    def __init__(self, spans: Array, frames: Array, columns: int) -> None:
        self.spans, self.frames = spans, frames  # `frames` is the time that each unit stands for
        self.follows_pause = np.concatenate([[True], spans[1:, 0] > np.maximum.accumulate(spans[:-1, 1])])
        self._folds = (np.cumsum(frames) // self.stripe).astype(int) % self.folds
        self._order = np.argsort(self._folds, kind="stable")
        self._place = np.argsort(self._order)
        self._rows = np.empty((len(spans), columns), np.float32)

    def embeddings(self, groups: list[Array]) -> Array:
        """For the default method, an embedding for each group of units."""
        raise NotImplementedError

    def pieces(self, groups: list[Array]) -> Array:
        """A vector for each group. Dot products are near 0 for strangers, and positive for one speaker."""
        raise NotImplementedError

    def _coefficients(self, sums: Array, total: Array) -> Array:
        """For speakers with these sums, the vectors whose dot product with a row is its log likelihood."""
        raise NotImplementedError

    def _seconds(self, groups: list[Array]) -> Array:
        return np.array([self.frames[group].sum() / 100 for group in groups])

    def _sum(self, group: Array) -> Array:
        return self._rows[self._place[group]].sum(axis=0)

    def scores(self, labels: Array) -> Array:
        """Units x speakers. The label -1 takes no part in the models."""
        count = int(labels.max()) + 1
        sums = np.zeros((self.folds, count + 1, self._rows.shape[1]))
        add_by_label(sums.reshape(-1, sums.shape[2]), self._rows, (self._folds * (count + 1) + labels + 1)[self._order])
        nearby = sum(np.roll(sums, step, axis=0) for step in range(-self.guard, self.guard + 1))
        elsewhere = (sums.sum(axis=0) - nearby)[:, 1:].astype(np.float32)
        coefficients = self._coefficients(elsewhere, sums.sum(axis=(0, 1)).astype(np.float32))
        folds = np.split(self._rows, np.cumsum(np.bincount(self._folds, minlength=self.folds))[:-1])
        return np.concatenate([rows @ own.T for rows, own in zip(folds, coefficients, strict=True)])[self._place]


class AudioUnits(Units):
    """Quarter seconds, as their counts and sums under the background's UBM."""

    TEMPERING = 0.15  # frames are far from independent
    merging = Merging(0.48, 0.12, 0.1, 1.2)

    def __init__(self, spans: Array, mel: Array, background: Background, runner: Runner) -> None:
        components, size = background.means.shape
        super().__init__(spans, spans[:, 1] - spans[:, 0], components * (1 + size))
        self._shape, self.width = (components, 1 + size), background.means.size + 2
        overall = mel[:: 1 + len(mel) // 4000].astype(np.float32)
        heard = np.concatenate([mel[first:last:3] for first, last in spans[:: 1 + len(spans) // 400]]).astype(
            np.float32
        )
        self._background = background = background.adapt_to_channel(background.cepstra(heard, overall))

        def accumulate(block: slice) -> None:
            frames = np.concatenate([mel[first:last] for first, last in spans[block]]).astype(np.float32)
            cepstra = background.cepstra(frames, overall)
            shares, counted = background.shares(cepstra), np.column_stack([np.ones(len(cepstra), np.float32), cepstra])
            for place, end, length in zip(
                self._place[block], np.cumsum(self.frames[block]), self.frames[block], strict=True
            ):
                self._rows[place] = (shares[:, end - length : end] @ counted[end - length : end]).ravel()

        list(runner.each(accumulate, blocks(len(spans), 128)))

    def embeddings(self, groups: list[Array]) -> Array:
        def some(block: slice) -> Array:
            halves = [[self._sum(half) for half in np.array_split(group, 2)] for group in groups[block]]
            return self._background.embeddings(np.reshape(halves, (-1, 2, *self._shape)))

        found = np.concatenate([some(block) for block in blocks(len(groups), 128)])
        return Stream.of(found[:, :-1], found[:, -1], self._seconds(groups)).rows

    def pieces(self, groups: list[Array]) -> Array:
        statistics = np.reshape([self._sum(group) for group in groups], (-1, *self._shape))
        return unit(self._background.whiten(self._background.supervectors(statistics) - self._background.centre))

    def _coefficients(self, sums: Array, total: Array) -> Array:
        """A GMM whose means are adapted to the recording and then to the speaker, with the offsets whitened."""
        model, total, sums = self._background, total.reshape(self._shape), sums.reshape(*sums.shape[:2], *self._shape)
        means = (total[:, 1:] + RELEVANCE * model.means) / (total[:, :1] + RELEVANCE)
        offsets = (sums[..., 1:] - sums[..., :1] * means) / (sums[..., :1] + RELEVANCE)
        scale = np.sqrt(model.weights[:, None] / model.variances)
        whitened = model.whiten((offsets * scale).reshape(-1, model.means.size)).reshape(offsets.shape)
        slopes = whitened / (scale * model.variances)
        constants = -(slopes * (means + offsets / 2)).sum(axis=-1, keepdims=True)
        return np.float32(self.TEMPERING) * np.concatenate([constants, slopes], axis=-1).reshape(*sums.shape[:2], -1)


class VectorUnits(Units):
    """Windows that may overlap, in order of time. Their noise is read off neighbours, who mostly share a speaker."""

    SHARPNESS = 20.0  # the dimensions that a window's noise is taken to have
    LEAST_CONTRAST = 1.8  # strangers are taken to be at least this many times as far apart as neighbours
    merging = Merging(0.62, 0.12, 0.6, 0.6)
    folds, stripe, guard = 30, 75, 2  # a window shares its audio with its neighbours

    def __init__(self, spans: Array, frames: Array, vectors: Array) -> None:
        super().__init__(spans, frames, 1 + vectors.shape[1])
        self._vectors, self._unit, usual = vectors, directions_of(vectors), 1 - 1 / (1 + shipped().vector_snr)
        following = np.searchsorted(np.maximum.accumulate(spans[:, 0]), spans[:, 1] - 5)
        pairs = np.flatnonzero((following < len(spans)) & (following != np.arange(len(spans))))
        cosines = np.einsum("nd,nd->n", self._unit[pairs], self._unit[following[pairs]])
        self._noise = max(1 - float(np.median(np.append(cosines, [usual] * 2))), 0.01)
        some = self._unit[:: 1 + len(vectors) // 500]
        strangers = min(float(np.quantile(some @ some.T, 0.25)), 1 - self.LEAST_CONTRAST * self._noise)
        # Moving every vector this far against the mean takes `strangers` off their dot products.
        mean = self._unit.mean(axis=0)
        self._origin = mean * (1 - math.sqrt(max(0, 1 - max(strangers, 0) / max(float(mean @ mean), 1e-6))))
        fresh = frames / (spans[:, 1] - spans[:, 0])  # the part of a window that its neighbours do not repeat
        self._rows[self._place] = fresh[:, None] * np.column_stack([np.ones(len(vectors)), self._unit])

    def embeddings(self, groups: list[Array]) -> Array:
        return Stream.of(
            unit(np.array([self._vectors[group].sum(axis=0) for group in groups])), seconds=self._seconds(groups)
        ).rows

    def pieces(self, groups: list[Array]) -> Array:
        """One window for each group: averaging would make neighbouring groups share their audio."""
        return unit(self._unit[[group[len(group) // 2] for group in groups]] - self._origin)

    def _coefficients(self, sums: Array, total: Array) -> Array:
        centres = (sums[..., 1:] + total[1:] / max(total[0], 1e-6)) / (sums[..., :1] + 1)
        constants = -np.square(centres).sum(axis=-1, keepdims=True) / 2
        return np.float32(self.SHARPNESS / self._noise) * np.concatenate([constants, centres], axis=-1)

"""Inferring one stream's scale from the input: what its speakers share, and how noisy its utterances are."""

import math
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array, unit
from uoclust.core.grouping import sum_by_label
from uoclust.encoders.streams import Stream
from uoclust.evidence.embedding.calibration import Calibration

USUAL_SECONDS = 3.0  # of speech; `vector_snr` is stated for this
_LEAST, _MOST = 0.02, 0.98  # bounds on an expected cosine, which keep its odds finite
_SHARED_DIRECTIONS = 32  # the most that are whitened; further ones would hardly shrink
_PROBES = 200  # utterances whose cosines with all the others stand for all cosines
_COPY = 0.9995  # the cosine from which two embeddings are of the same audio
_LOW = 0.25  # a quantile
_SMALLEST = 32  # dimensions; embeddings with fewer count as this many
_TINY = 1e-6


def _odds(share: Array | float) -> Array:
    share = np.clip(share, _LEAST, _MOST)
    return share / (1 - share)


def directions_of(embeddings: Array) -> Array:
    """Unit vectors with most of their own mean removed: embeddings that are never negative share it all."""
    vectors = embeddings.astype(np.float32)
    vectors -= vectors.mean(axis=1, keepdims=True) * np.float32(1 - vectors.shape[1] ** -0.5)
    return unit(vectors)


def claimed_snr(stream: Stream, is_supervector: bool, calibration: Calibration) -> Array:
    """Eq. 7: each utterance's signal-to-noise ratio, before the input is seen."""
    stated, seconds = stream.reliability.astype(float), stream.seconds.astype(float)
    if is_supervector:
        halves = stated.clip(0, 1)
        return _odds(calibration.supervector_share * 2 * halves / (1 + halves))
    by_length = (
        calibration.vector_snr * np.where(seconds >= 0, seconds / USUAL_SECONDS, 1) ** calibration.duration_power
    )
    return _odds(np.where(np.isnan(stated), by_length / (1 + by_length), stated**2))


def _expected_cosine(snr: Array) -> float:
    return float(np.sqrt(snr / (1 + snr)).mean() ** 2)


def _contrasted(distance: float, calibration: Calibration) -> float:
    odds = calibration.least_contrast * distance / (1 - distance)
    return odds / (1 + odds)


class Scale(NamedTuple):
    projection: Array  # orthogonal columns P, which stand for I - P P'
    gain: float  # on the claimed signal-to-noise ratios
    cosine: float  # expected between two utterances of a speaker
    dimensions: float
    shared: float  # the cosine between strangers, before the projection

    def project(self, directions: Array) -> Array:
        return unit(directions - (directions @ self.projection) @ self.projection.T)


def _principal_axes(rows: Array) -> tuple[Array, Array]:
    """The largest eigenvalues of rows' rows, and their vectors."""
    if min(rows.shape) > 2 * _SHARED_DIRECTIONS:  # subspace iteration
        basis = np.random.default_rng(0).standard_normal((rows.shape[1], _SHARED_DIRECTIONS), np.float32)
        for _ in range(2):
            basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
    elif len(rows) < rows.shape[1]:
        basis = np.linalg.qr(rows.T)[0]
    else:
        basis = np.eye(rows.shape[1], dtype=np.float32)
    inside = rows @ basis
    values, vectors = np.linalg.eigh(inside.T @ inside)
    return values[-_SHARED_DIRECTIONS:].clip(0), basis @ vectors[:, -_SHARED_DIRECTIONS:]


class ScaleFitter:
    def __init__(self, stream: Stream, is_supervector: bool, calibration: Calibration, noise: float = 0) -> None:
        """`noise` is a speaker's own distance over the claimed one, if something other than clustering has shown it."""
        self._calibration = numbers = calibration
        self.directions, self.claims = directions_of(stream.embeddings), claimed_snr(stream, is_supervector, numbers)
        self._prior_cosine = _expected_cosine(self.claims)
        is_stated = not is_supervector and not np.isnan(stream.reliability).any()
        self._prior_weight = numbers.reliability_weight if is_stated else numbers.prior_weight
        most = numbers.supervector_dimensions if is_supervector else numbers.dimensions
        self._size = max(self.directions.shape[1], _SMALLEST)
        self._prior_dimensions = 1 / (1 / most + 1 / self._size)
        self._probes = np.arange(0, len(self.claims), 1 + len(self.claims) // _PROBES)
        cosines = self._cosines(self.directions)
        # Even if one person says most of it, the lowest cosines are between strangers.
        self._lowest = float(np.quantile(cosines, _LOW + (1 - _LOW) / len(self.claims)))
        # Strangers lie further apart than nearest neighbours by a least contrast, so one voice is never a crowd.
        # A supervector's nearest neighbour has the same sounds in it, so its halves are the better guide.
        nearest = 0 if is_supervector else float(np.median(cosines.max(axis=1, where=cosines < _COPY, initial=-1)))
        within, claimed = max(1 - max(nearest, self._prior_cosine), _TINY), 1 - self._prior_cosine
        self._within = min(noise * claimed, _MOST)
        within = self._within or within
        self._least_distance = _contrasted(within, numbers)
        if is_stated:  # nor may removing a channel leave neighbours less alike than the network says one speaker is
            self._least_distance = max(self._least_distance, min(within / claimed, _contrasted(claimed, numbers)))

    def _cosines(self, directions: Array) -> Array:
        """An utterance's cosine with itself is -1."""
        cosines = directions[self._probes] @ directions.T
        cosines[np.arange(len(cosines)), self._probes] = -1
        return cosines

    def _projection(self, labels: Array, is_first: bool, is_fragment: Array | bool) -> tuple[Array, float]:
        """Eq. 6: shrink the channel, and the directions along which several speakers lie. Also gives `shared`."""
        numbers, sizes = self._calibration, np.bincount(labels)
        centroids, is_speaker = (
            sum_by_label(self.directions, labels) / sizes[:, None],
            (sizes > 0) & np.logical_not(is_fragment),
        )
        centroids, sizes = centroids[is_speaker].astype(np.float32), sizes[is_speaker]
        weights = (sizes / (sizes + numbers.half_speaker)).astype(np.float32)
        total, mean = weights.sum(), weights @ centroids / weights.sum()
        square, own = float(mean @ mean), weights**2 @ np.einsum("kd,kd->k", centroids, centroids)
        between = (square * total**2 - own) / (total**2 - weights @ weights) if len(sizes) > 1 else 0
        between = min(between, self._lowest) if is_first else between
        distance = max(1 - between, _TINY) ** (1 - 1 / len(sizes))  # as if one more cluster had shown 1
        distance = min(1, max(float(distance), self._least_distance))
        channel = unit(mean)
        centroids -= np.outer(centroids @ channel, channel)
        # Before there are clusters, a direction that many utterances share may well be one speaker's.
        values, axes = _principal_axes((centroids * np.sqrt(weights)[:, None])[: 0 if is_first else None])
        gains = (1 + (values * numbers.whitening / ((total + numbers.whitening_weight) * distance)) ** 2) ** -0.25
        # The channel keeps what is not shared, shrunk as far as the rest is on average.
        rest = np.square(self.directions[self._probes] @ np.column_stack([channel, axes])).mean(axis=0)
        kept = 1 - rest[1:] @ (1 - gains**2) / max(1 - rest[0], _TINY)
        channel_gain = math.sqrt(np.clip(kept * (1 - (1 - distance) / max(square, _TINY)), _TINY, 1))
        columns = np.column_stack([channel, axes]) * np.sqrt(1 - np.append(channel_gain, gains))
        return columns.astype(np.float32), 1 - distance

    def fit(self, labels: Array, is_first: bool, is_fragment: Array | bool) -> tuple[Scale, Array]:
        """The scale under these clusters, and the directions projected by it."""
        numbers, dimensions = self._calibration, self._prior_dimensions
        projection, shared = self._projection(labels, is_first, is_fragment)
        projected = Scale(projection, 1, 0, 0, shared).project(self.directions)
        sizes = np.bincount(labels)
        prior = max(1 - self._within / (1 - shared), _LEAST) if self._within else self._prior_cosine
        if is_first:
            cosine = prior**numbers.first_power
        else:
            # Eq. 8. No one cluster counts for much, or a wrong one would loosen the scale and so grow further.
            weights = 1 / (1 + sizes / numbers.half_speaker)
            scatter = weights @ (sizes - np.square(sum_by_label(projected, labels)).sum(axis=1) / sizes)
            scatter += self._prior_weight * (1 - prior)
            cosine = 1 - scatter / (weights @ (sizes - 1) + self._prior_weight)
            if len(strangers := self._cosines(projected)[labels[self._probes, None] != labels]):
                weight = (len(sizes) - 1) / (len(sizes) - 1 + numbers.dimensions_weight)
                measured = min(1 / (float(strangers.var()) + _TINY), self._size)
                dimensions *= (measured / dimensions) ** weight  # Eq. 9
        gain = 1.0
        for _ in range(3):
            gain *= float(_odds(cosine) / _odds(_expected_cosine(gain * self.claims)))
        return Scale(projection, gain, float(np.clip(cosine, _LEAST, _MOST)), dimensions, shared), projected

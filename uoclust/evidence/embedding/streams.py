"""Inferring the scale on which points are compared. Supervectors and users' vectors are each a stream.

A stream's affinity for a pair is  weight * ((cosine - between) / spread - threshold * quality * quality).
`between` and `spread` are measured on the current clusters, after shrinking the directions that several of them share.
The constants were chosen on development draws; docs/default-method.md says which.
"""

import math
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array, unit
from uoclust.core.grouping import sum_by_label

_RELIABLE = 4.0  # a centroid of n utterances counts as n / (n + this) of a speaker
_SHARED, _GENTLENESS = 0.7, 0.75  # the eigenvalue above which a direction is shrunk, and how gently
_CROWD = 150  # past this many clusters, neither the shrinking nor the thresholds grow


class Scale(NamedTuple):
    """A stream's inferred hyperparameters. Each projection P stands for I - P P'."""

    site: Array
    shared: Array
    between: float
    spread: float
    threshold: float
    weight: float


def _project(points: Array, projection: Array) -> tuple[Array, Array]:
    """Unit vectors, and the lengths that the projection left them."""
    points = points - (points @ projection) @ projection.T
    lengths = np.maximum(np.sqrt(np.einsum("nd,nd->n", points, points)), 1e-6)
    points /= lengths[:, None]
    return points, lengths


def _centroids(points: Array, labels: Array) -> tuple[Array, Array]:
    sizes = np.bincount(labels)
    return (sum_by_label(points, labels) / sizes[:, None]).astype(np.float32), sizes


def _shared_directions(points: Array, labels: Array) -> Array:
    """What several speakers have in common (microphone, sex, age) would otherwise draw them together."""
    centroids, sizes = _centroids(points, labels)
    centroids *= np.sqrt(sizes / (sizes + _RELIABLE) * min(1, _CROWD / len(sizes)))[:, None]
    is_wide = len(centroids) < points.shape[1]
    values, vectors = np.linalg.eigh(centroids @ centroids.T if is_wide else centroids.T @ centroids)
    values, vectors = values[values > _SHARED], vectors[:, values > _SHARED]
    directions = centroids.T @ vectors / np.sqrt(values) if is_wide else vectors
    return directions * np.sqrt(1 - (1 + (values - _SHARED) / _GENTLENESS) ** -0.5)


def _site_direction(mean: Array, common: float, keep: float) -> Array:
    """The projection along the mean that lowers the mean cosine from `common` to `keep`."""
    gain = math.sqrt(keep / (1 - keep) * (1 - common) / common) if keep < common < 0.999 else 1
    return (unit(mean)[:, None] * math.sqrt(1 - gain)).astype(np.float32)


def _cosine_sums(points: Array, labels: Array) -> tuple[float, float]:
    """The cosines between different centroids, summed over ordered pairs; and the scatter within clusters."""
    centroids, sizes = _centroids(points, labels)
    squares = np.square(centroids).sum(axis=1)
    return float(np.square(centroids.sum(axis=0)).sum() - squares.sum()), float(sizes @ (1 - squares))


def _crowding(clusters: int) -> float:
    """Among more speakers the nearest stranger is nearer."""
    return 0.015 * math.log(min(clusters, _CROWD) / 20)


class Supervectors:
    """The background model gives the scale, and the cosine between an utterance's halves gives its quality."""

    WEIGHT, THRESHOLD = 32.0, 0.092
    PRIOR_PAIRS = 20  # of speakers at cosine 0
    START, START_SHARE, START_SLOPE = 0.165, 0.65, 0.7
    KEEP, KEEP_SLOPE, VARIED = 0.04, 4.0, 0.22

    def __init__(self, columns: Array) -> None:
        points, agreements, count = columns[:, :-1], columns[:, -1], len(columns)
        mean, agreement = points.mean(axis=0), float(agreements.mean())
        common = float(count * mean @ mean - 1) / max(1, count - 1)  # the mean cosine of different utterances
        common_to_halves = common * (1 + agreement) / 2
        # The share of the variation that lasts through an utterance: low for one speaker, high for many.
        self.variety = (agreement - common_to_halves) / max(1 - common_to_halves, 1e-6) * count / (count + 2)
        # What varied utterances have in common is the site, not a speaker.
        self.site = _site_direction(mean, common, self.KEEP + self.KEEP_SLOPE * max(0, self.VARIED - self.variety))
        self.points, self.agreements = self.at_site(columns, self.site)

    @staticmethod
    def at_site(columns: Array, site: Array) -> tuple[Array, Array]:
        points, lengths = _project(columns[:, :-1], site)
        # A half is taken to lose to the projection what the whole does, times their squared cosine.
        lost = (1 - lengths**2) * (1 + columns[:, -1]) / 2
        return points, (columns[:, -1] - lost) / np.maximum(1 - lost, 1e-6)

    @staticmethod
    def quality(agreements: Array, lengths: Array) -> Array:
        return np.sqrt(np.clip(1.2 - (1 - agreements) / lengths, 0.2, 1) / 0.5)

    def first_affinities(self) -> Array:
        level = min(self.START, self.START_SHARE * float(self.agreements.mean()))
        level += self.START_SLOPE * max(0, self.variety - 0.15)
        return self.WEIGHT * (self.points @ self.points.T - level)

    def measure(self, points: Array, lengths: Array, labels: Array) -> tuple[float, float]:
        clusters = int(labels.max()) + 1
        between = _cosine_sums(points, labels)[0] / (clusters * (clusters - 1) + self.PRIOR_PAIRS)
        return between, max(1 - between, 1e-3)


class Voices(Supervectors):
    """Supervectors of all that a voice said in a recording. With the sounds averaged out, even strangers look alike.

    So the threshold is a share of the cosine that two such points of one speaker would have.
    """

    THRESHOLD = 0.42

    @staticmethod
    def quality(agreements: Array, lengths: Array) -> Array:
        halves = np.clip(1 - (1 - agreements) / lengths**2, 0.15, 1)
        return np.sqrt(2 * halves / (1 + halves))

    def first_affinities(self) -> Array:
        quality = self.quality(self.agreements, np.ones(1, np.float32))
        return self.WEIGHT * (self.points @ self.points.T - self.THRESHOLD * np.outer(quality, quality))


class Vectors:
    """Any embeddings. Distances (1 - cosine) within and between speakers are inferred, under weak priors."""

    WEIGHT, THRESHOLD = 8.0, 0.46
    WITHIN, WITHIN_COUNT = 0.25, 10  # the prior distance within a speaker, and its degrees of freedom
    RATIO, BETWEEN_COUNT, LEAST_RATIO = 3.7, 3, 1.5  # the same for between / within
    START = 1.24  # the first clusters are cut at this multiple of the prior distance
    OFFSET, VARIED, KEEP = 0.5, 0.58, 0.15
    DISTINCT, NEAREST = 1.15, 1.15

    def __init__(self, columns: Array) -> None:
        points = self.at_site(columns, np.zeros((columns.shape[1], 1), np.float32))[0]
        mean, count = points.mean(axis=0), len(points)
        common = float(mean @ mean)
        # Vectors that share much, yet form tight groups without it, have an offset, as raw x-vectors do.
        has_offset = common > self.OFFSET and self._neighbours(unit(points - mean))[0] > self.VARIED
        self.site = _site_direction(mean, common, self.KEEP if has_offset else 1)
        self.points, self.agreements = self.at_site(columns, self.site)
        # If nearest neighbours stand out more than chance allows, they show how noisy this kind of vector is.
        nearest, low, high = self._neighbours(self.points)
        chance = high + (high - low) * (0.25 + self.DISTINCT * math.sqrt(2 * math.log(count)))
        self.within = max(self.WITHIN, self.NEAREST * (1 - nearest) if count >= 10 and nearest > chance else 0)

    @staticmethod
    def _neighbours(points: Array) -> tuple[float, float, float]:
        """The median cosine with the nearest neighbour, and two low quantiles of all cosines."""
        cosines = points[:: 1 + len(points) // 500] @ points.T
        cosines[np.arange(len(cosines)), np.arange(len(points))[:: 1 + len(points) // 500]] = -1
        low, high = np.quantile(cosines, np.array([0.1, 0.4]) * (1 - 1 / len(points)) + 1 / len(points))
        return float(np.median(cosines.max(axis=1))), float(low), float(high)

    @staticmethod
    def at_site(columns: Array, site: Array) -> tuple[Array, Array]:
        # This takes most of the offset out of embeddings that are never negative, and costs others one dimension.
        centred = columns - columns.mean(axis=1, keepdims=True) if columns.shape[1] >= 32 else columns
        return _project(unit(centred), site)[0], np.zeros(len(columns), np.float32)

    @staticmethod
    def quality(agreements: Array, lengths: Array) -> Array:
        return np.ones_like(lengths)

    def first_affinities(self) -> Array:
        return 2 * self.WEIGHT * (self.points @ self.points.T - (1 - self.START * self.within))

    def measure(self, points: Array, lengths: Array, labels: Array) -> tuple[float, float]:
        clusters, (cosines, scatter) = int(labels.max()) + 1, _cosine_sums(points, labels)
        prior = self.within / float(np.mean(lengths**2)) ** 0.25
        within = (scatter + self.WITHIN_COUNT * prior) / (len(labels) - clusters + self.WITHIN_COUNT)
        apart = clusters - 1 - cosines / clusters + self.BETWEEN_COUNT * min(1, self.RATIO * within)
        apart = max(apart / (clusters - 1 + self.BETWEEN_COUNT), self.LEAST_RATIO * within)
        return 1 - apart, apart - within


Stream = Supervectors | Vectors


def fit_scale(stream: Stream, labels: Array, share: float | None) -> Scale:
    """`share` is the stream's part of the evidence. If None, it follows how well the stream separates the clusters."""
    shared = _shared_directions(stream.points, labels)
    points, lengths = _project(stream.points, shared)
    between, spread = stream.measure(points, lengths, labels)
    if share is None:
        step = 1 + len(points) // 500
        strangers = (points[::step] @ points.T)[labels[::step, None] != labels] - between
        noise = math.sqrt((np.square(strangers).sum() + 50 * 0.1**2) / (len(strangers) + 50))
        share = min(1, max(0.1, (spread / noise / 6) ** 3))
    threshold = stream.THRESHOLD + _crowding(int(labels.max()) + 1)
    return Scale(stream.site, shared, between, spread, threshold, share * stream.WEIGHT)


def features(kind: type[Stream], scale: Scale, points: Array, agreements: Array) -> list[Array]:
    """From the output of `at_site`: the quality column, whose sign is negative, and the point."""
    points, lengths = _project(points, scale.shared)
    points *= math.sqrt(scale.weight / scale.spread)
    return [kind.quality(agreements, lengths) * math.sqrt(scale.weight * scale.threshold), points]

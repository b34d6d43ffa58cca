"""The universal background model: one diagonal GMM for all speakers."""

from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.core.gmm import Gmm, accumulate, expand, split_statistics
from uoclust.core.grouping import sum_by_label
from uoclust.core.kmeans import kmeans
from uoclust.core.moments import Standardiser
from uoclust.io import stored
from uoclust.runtime.runner import Runner

FORMAT = 1
TRAINING_FRAMES = 200_000
_VARIANCE_FLOOR = 1e-3  # of each feature's overall variance
_CHUNK = 16_384  # frames given to a thread at a time
# The share of the frames and the iterations of each round: most of the way is covered on a fraction of them.
Rounds = tuple[tuple[float, int], ...]
ROUNDS = ((0.125, 24), (0.4, 14), (1.0, 10))


def _maximise(statistics: Array) -> Gmm:
    """A sliver of a frame of the overall Gaussian keeps a component that has lost its frames well defined."""
    counts, sums, squares = split_statistics(statistics)
    counts, squares = counts + 1e-3, squares + 1e-3
    means = sums / counts
    return Gmm(counts[:, 0] / counts.sum(), means, np.maximum(squares / counts - means**2, _VARIANCE_FLOOR))


def train_standardised(
    frames: Array,
    components: int,
    rng: np.random.Generator,
    runner: Runner,
    rounds: Rounds = ROUNDS,
) -> Gmm:
    """EM from a K-means start, for frames of zero mean and unit variance."""
    if len(frames) < components:
        raise InputError(f"{len(frames)} frames are too few for {components} components; lower --components")
    frames = frames[rng.choice(len(frames), min(len(frames), TRAINING_FRAMES), replace=False)]
    expanded, few = expand(frames), 100 * components
    gmm = _maximise(sum_by_label(expanded[:few], kmeans(frames[:few], components, rng, iterations=5), components))
    for share, iterations in rounds:
        used = expanded[: max(int(share * len(frames)), 4 * few)]
        chunks = [used[start : start + _CHUNK] for start in range(0, len(used), _CHUNK)]
        for _ in range(iterations):
            parts = runner.each(partial(accumulate, gmm.coefficients), chunks)
            gmm = _maximise(np.sum([statistics for statistics, _ in parts], axis=0))
    return gmm


def train(frames: Array, components: int, rng: np.random.Generator, runner: Runner, rounds: Rounds = ROUNDS) -> Gmm:
    """A UBM in the features' own units. A constant feature gets its value and a variance of 1."""
    standardiser = Standardiser.of_frames(frames)
    gmm = train_standardised(standardiser.apply(frames), components, rng, runner, rounds)
    means, variances = np.tile(standardiser.mean, (components, 1)), np.ones((components, frames.shape[1]))
    means[:, standardiser.varying] += gmm.means / standardiser.gain
    variances[:, standardiser.varying] = gmm.variances / standardiser.gain**2
    return Gmm(gmm.weights, means, variances)


def standardised(ubm: Gmm, standardiser: Standardiser) -> Gmm:
    variances = ubm.variances[:, standardiser.varying] * standardiser.gain**2
    return Gmm(ubm.weights, standardiser.apply(ubm.means), variances)


def save(file: BinaryIO | Path, ubm: Gmm) -> None:
    stored.save(file, "UBM", FORMAT, ubm._asdict())


def load(path: Path) -> Gmm:
    ubm = Gmm(**stored.load(path, "UBM", FORMAT, Gmm._fields))
    fits = ubm.means.ndim == 2 and ubm.means.shape == ubm.variances.shape and ubm.weights.shape == ubm.means.shape[:1]
    if not (fits and all(np.isfinite(part).all() for part in ubm) and min(ubm.weights.min(), ubm.variances.min()) > 0):
        raise InputError(f"{path} holds impossible sizes, weights or variances; train it again")
    return ubm

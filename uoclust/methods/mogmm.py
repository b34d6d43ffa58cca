"""What the three methods with GMM speakers share: standardised frames, the prior from the UBM, and a start."""

from functools import cached_property
from pathlib import Path

import numpy as np

from uoclust.core.arrays import Array, ArrayDict, Ragged
from uoclust.core.errors import InputError
from uoclust.core.gmm import Gmm, accumulate, expand, split_statistics
from uoclust.core.grouping import sum_by_label
from uoclust.core.kmeans import kmeans
from uoclust.core.moments import Standardiser
from uoclust.core.options import FiniteMixtureOptions, MixtureOptions
from uoclust.data.speech import Speech
from uoclust.evidence.normal_gamma import NormalGamma
from uoclust.features import ubm as background
from uoclust.features.paper import PaperFeatures
from uoclust.runtime.runner import Runner

MAX_UTTERANCES = 100_000
_RELEVANCE = 8.0


def check_size(speech: Speech) -> None:
    if len(speech.keys) > MAX_UTTERANCES:
        raise InputError(
            f"the GMM methods hold every frame and take at most {MAX_UTTERANCES:,} utterances, not "
            f"{len(speech.keys):,}; use the default method"
        )


def summarise(speech: Speech, options: MixtureOptions) -> Ragged:
    check_size(speech)
    front_end = PaperFeatures()
    return speech.reduce("frames", lambda clip: clip.frames(front_end).astype(np.float32, copy=False))


class Problem:
    """Standardises `frames` in place, since a copy would double the memory."""

    def __init__(self, frames: Ragged, options: MixtureOptions, runner: Runner) -> None:
        rows, self.runner = frames.rows, runner
        standardiser = Standardiser.of_frames(rows)
        size = len(standardiser.gain)
        packed = rows.reshape(-1)[: len(rows) * size].reshape(-1, size)
        for start in range(0, len(rows), 4096):
            packed[start : start + 4096] = standardiser.apply(rows[start : start + 4096])
        self.frames = Ragged(packed, frames.offsets)

        def train(_: int) -> ArrayDict:
            rng = np.random.default_rng(0)  # the prior belongs to the data, not to the sampler's seed
            return background.train_standardised(packed, options.components, rng, runner)._asdict()

        if options.ubm:
            given = background.load(Path(options.ubm))
            if given.means.shape[1] != rows.shape[1]:
                raise InputError(
                    f"{options.ubm} has {given.means.shape[1]} dimensions and the features {rows.shape[1]}; "
                    "train the UBM on features of the same kind"
                )
            self.ubm = background.standardised(given, standardiser)
        else:
            self.ubm = Gmm(**runner.phase("ubm", 1, train)[0])
        eta = options.variance_strength
        weights = options.weight_strength * self.ubm.weights
        self.model = NormalGamma.of(options.mean_strength, eta, eta * self.ubm.variances, weights)

    @cached_property
    def aligned(self) -> Array:
        """Utterances x components x statistics, with frames shared out by the UBM, about its means."""
        coefficients = self.ubm.coefficients
        each = [accumulate(coefficients, expand(self.frames.utterance(u)))[0] for u in range(self.frames.size)]
        return self.ubm.centred(np.array(each))

    @cached_property
    def supervectors(self) -> Array:
        """Each utterance's adapted mean offsets and use of the components, at unit length."""
        counts, sums, _ = split_statistics(self.aligned)
        offsets = sums / (counts + _RELEVANCE) * np.sqrt(self.ubm.weights[:, None] / self.ubm.variances)
        vectors = np.concatenate([offsets, np.sqrt(counts / counts.sum(axis=1, keepdims=True))], axis=2)
        vectors = vectors.reshape(len(vectors), -1)
        vectors -= vectors.mean(axis=0)
        return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)

    @cached_property
    def means(self) -> Array:
        return np.array([self.frames.utterance(u).mean(axis=0, dtype=np.float64) for u in range(self.frames.size)])

    def start(self, options: FiniteMixtureOptions, item_of: Array, anchors: int, rng: np.random.Generator) -> Array:
        """A K-means label for each item; known speakers get the clusters nearest to them, one each."""
        speakers, by_paper = int(options.bounds[1]), options.start == "paper"
        points = self.means if by_paper else self.supervectors
        labels = kmeans(points, speakers, rng, restarts=1 if by_paper else 10)
        votes = sum_by_label(np.eye(speakers, dtype=np.float32)[labels], item_of) if anchors else None
        result = np.empty(item_of.max() + 1, np.int64)
        result[item_of] = labels
        if votes is not None:
            from scipy.optimize import linear_sum_assignment

            result[:anchors] = linear_sum_assignment(votes[:anchors], maximize=True)[1]
        return result

"""The utterance-oriented Dirichlet process mixture: one diagonal Gaussian for each speaker."""

import math

import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.moments import Standardiser, diagonal_moments, split_moments
from uoclust.core.options import DpmmOptions
from uoclust.data.speech import Speech
from uoclust.engine.chain import Schedule, enforce_count_bounds, run_chains, sample
from uoclust.engine.neighbourhoods import ROUNDS, sample_locally
from uoclust.engine.partition import Partition, anchor_known, as_items
from uoclust.engine.priors import PartitionPrior, chinese_restaurant, finite_dirichlet
from uoclust.engine.results import Clustering, Run
from uoclust.engine.table import MODEL_COLUMNS
from uoclust.evidence.normal_gamma import NormalGamma
from uoclust.features.paper import PaperFeatures
from uoclust.runtime.runner import Runner

FREE_SWEEPS = 20
EXACT = 20_000  # utterances; beyond, a single chain with a free count is sampled in neighbourhoods


def summarise(speech: Speech, options: DpmmOptions) -> Array:
    front_end = PaperFeatures()
    return speech.reduce("moments", lambda clip: diagonal_moments(clip.frames(front_end))).rows


def statistics(moments: Array, standardiser: Standardiser) -> Array:
    """Eqs. 15, 18 and 19, in units where the prior's mean is 0 and its variance 1."""
    counts, means, scatters = split_moments(moments)
    means, counts = standardiser.apply(means), counts[:, None]
    squares = scatters[:, standardiser.varying] * standardiser.gain**2 + counts * means**2
    return np.hstack([counts, counts * means, squares])


def speaker_model(dimensions: int, options: DpmmOptions) -> NormalGamma:
    eta = options.variance_strength
    return NormalGamma.of(options.mean_strength, eta, np.full((1, dimensions), eta))


def partition_prior(utterances: int, options: DpmmOptions) -> PartitionPrior:
    if speakers := options.num_speakers:
        return finite_dirichlet(options.log_concentration - math.log(speakers), speakers, utterances)
    return chinese_restaurant(options.log_concentration, utterances).bounded(*options.bounds)


def cluster(moments: Array, options: DpmmOptions, runner: Runner, known: Array | None = None) -> Clustering:
    rows = statistics(moments, Standardiser.of(*split_moments(moments)))
    model, prior = speaker_model(rows.shape[1] // 2, options), partition_prior(len(rows), options)
    items, item_of = anchor_known(as_items(rows), known)
    schedule = Schedule(options.sweeps, options.split_merge, options.anneal, options.keep_samples)
    if len(items) > EXACT and options.bounds == (1, math.inf) and options.chains == 1:
        counts, sums = np.split(items[:, MODEL_COLUMNS : MODEL_COLUMNS + 1 + model.scales.size], [1], axis=1)
        each = Schedule(-(-options.sweeps // ROUNDS), options.split_merge, options.anneal)
        labels = sample_locally(model, items, sums / counts, options.log_concentration, each, options.seed, runner)
        return Clustering(labels, Partition(model, items, prior, labels).log_joint).expanded(item_of)

    def one_chain(rng: np.random.Generator) -> Run:
        partition = Partition(model, items, prior)
        if options.bounds != (1, math.inf):
            enforce_count_bounds(partition, rng, FREE_SWEEPS)
        return sample(partition, schedule, rng, runner)

    return run_chains(one_chain, options.chains, options.seed, runner).expanded(item_of)

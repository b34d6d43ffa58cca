import math

import numba
import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from support import distance_from, log_crp, log_evidence, log_finite, partitions

from uoclust.engine import gibbs
from uoclust.engine.chain import Schedule, enforce_count_bounds, sample
from uoclust.engine.partition import Partition, anchor_known, as_items
from uoclust.engine.priors import chinese_restaurant, finite_dirichlet
from uoclust.evidence.normal_gamma import NormalGamma
from uoclust.runtime.runner import Runner

XI, ETA, SCALE = 0.7, 3.0, np.array([1.5, 2.5])
MODEL = NormalGamma.of(XI, ETA, SCALE[None])
WEIGH = numba.njit(lambda table, memory, model, item, heat: gibbs.weigh(table, memory, model, item, heat))
RNG = np.random.default_rng(3)
SIX = [
    RNG.normal(centre, 1, (length, 2)) for centre, length in zip([-1, -1, 0, 0, 1, 1], [2, 3, 2, 4, 3, 2], strict=True)
]


def items_of(utterances):
    return as_items(np.array([[len(frames), *frames.sum(0), *(frames**2).sum(0)] for frames in utterances]))


def log_likelihood(labels, utterances=SIX):
    groups = [[u for u, own in zip(utterances, labels, strict=True) if own == label] for label in set(labels)]
    return sum(log_evidence(np.vstack(group), XI, ETA, 0, SCALE) for group in groups)


def within(labels, fewest, most):
    return 0 if fewest <= len(set(labels)) <= most else -np.inf


PRIORS = {
    "restaurant": (chinese_restaurant(math.log(1.5), 6), lambda z: log_crp(z, 1.5)),
    "finite": (finite_dirichlet(math.log(0.6), 3, 6), lambda z: log_finite(z, 3, 0.6)),
    "bounded": (chinese_restaurant(0.0, 6).bounded(2, 3), lambda z: log_crp(z, 1) + within(z, 2, 3)),
}


@pytest.mark.parametrize("name", PRIORS)
def test_log_joint_is_exact_for_every_partition(name):
    prior, log_prior = PRIORS[name]
    for labels in partitions(6):
        if prior.allows(len(set(labels))):
            ours = Partition(MODEL, items_of(SIX), prior, np.array(labels)).log_joint
            assert ours == pytest.approx(log_prior(labels) + log_likelihood(labels), abs=1e-9)
    if name != "bounded":
        assert logsumexp([log_prior(labels) for labels in partitions(6)]) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("temperature", [1.0, 2.5])
@pytest.mark.parametrize("move", ["gibbs", "split_merge"])
@pytest.mark.parametrize("name", PRIORS)
def test_each_move_alone_samples_the_enumerated_posterior(name, move, temperature):
    prior, log_prior = PRIORS[name]
    partition, rng, samples = Partition(MODEL, items_of(SIX), prior), np.random.default_rng(0), []
    enforce_count_bounds(partition, rng)
    for _ in range(40_000):
        partition.gibbs(rng, temperature) if move == "gibbs" else partition.split_merge(rng, 12, temperature)
        samples.append(partition.table.labels.copy())
    exact = {z: (log_prior(z) + log_likelihood(z)) / temperature for z in partitions(6)}
    assert distance_from(exact, samples) < 0.035


def test_known_speakers_give_the_conditioned_posterior():
    items, item_of = anchor_known(items_of(SIX), np.array([0, -1, 0, 1, -1, -1]))
    partition = Partition(MODEL, items, PRIORS["restaurant"][0])
    run = sample(partition, Schedule(20_000, split_merge=3, keep=20_000), np.random.default_rng(0), Runner(1))
    exact = {z: log_crp(z, 1.5) + log_likelihood(z) for z in partitions(6) if z[0] == z[2] != z[3]}
    assert distance_from(exact, run.samples[:, item_of]) < 0.025


def stay_probability(partition, item):
    count, total = WEIGH(partition.table, partition.memory, MODEL, item, 1.0)
    home = partition.table.labels[item]
    options = partition.memory.options[:count] == (home if partition.table.sizes[home] > 1 else gibbs.NEW)
    return partition.memory.weights[:count][options].sum() / total


@pytest.mark.parametrize("frames", [3, 40])
def test_remembered_gains_give_the_conditionals_of_a_full_scan(frames):
    """With far more clusters than a shortlist holds, after moves that leave memories out of date."""
    rng = np.random.default_rng(1)
    centres = rng.normal(0, 6, (30, 2))
    utterances = [rng.normal(centres[index % 30], 1, (frames, 2)) for index in range(90)]
    partition = Partition(MODEL, items_of(utterances), chinese_restaurant(2.0, 90), np.arange(90) % 45)
    for _ in range(6):
        partition.gibbs(rng, order=rng.permutation(90)[:20])
        partition.split_merge(rng, 20)
        labels = partition.labels
        assert partition.clusters > 16
        for item in range(0, 90, 9):
            others = [[u for u in np.flatnonzero(labels == k) if u != item] for k in range(labels.max() + 1)] + [[]]
            logits = []
            for index, group in enumerate(others):
                mates = [utterances[u] for u in group]
                gain = log_likelihood([0] * (len(mates) + 1), [*mates, utterances[item]])
                weight = math.log(len(mates)) if mates else 2.0 if index == len(others) - 1 else -np.inf
                logits.append(gain - log_likelihood([0] * len(mates), mates) + weight)
            home = labels[item] if others[labels[item]] else -1
            assert stay_probability(partition, item) == pytest.approx(softmax(logits)[home], abs=1e-8)


def test_the_estimate_is_the_best_state_seen():
    prior, log_prior = PRIORS["restaurant"]
    run = sample(Partition(MODEL, items_of(SIX), prior), Schedule(500, anneal=5), np.random.default_rng(0), Runner(1))
    best = max(partitions(6), key=lambda z: log_prior(z) + log_likelihood(z))
    assert tuple(Partition(MODEL, items_of(SIX), prior, run.labels).labels) == best
    assert run.trace[:, 0].max() > run.trace[-1, 0]


def test_annealing_falls_to_one_halfway():
    schedule = Schedule(10, anneal=32)
    assert [schedule.temperature(sweep) for sweep in range(7)] == pytest.approx([32, 16, 8, 4, 2, 1, 1])

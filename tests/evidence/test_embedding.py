import itertools
import math

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from support import distance_from, log_crp, partitions

from uoclust import score
from uoclust.engine.chain import Schedule, sample
from uoclust.engine.partition import Partition
from uoclust.engine.priors import chinese_restaurant
from uoclust.evidence.embedding.affinity import Affinity
from uoclust.evidence.embedding.candidates import HOME, Speakers
from uoclust.evidence.embedding.search import agglomerate, mean_affinities
from uoclust.runtime.runner import Runner

RNG = np.random.default_rng(0)
QUALITY, POINTS = RNG.uniform(0.3, 0.8, 6), RNG.normal(0, 0.7, (6, 3))
MODEL, PRIOR = Affinity(np.array([-0.2, 0, -1, 1, 1, 1])), chinese_restaurant(0.4, 6)
ITEMS, PAIRS = MODEL.items([QUALITY, POINTS]), POINTS @ POINTS.T - np.outer(QUALITY, QUALITY) - 0.2


def log_joint(labels):
    clusters = [np.flatnonzero(np.array(labels) == label) for label in set(labels)]
    damped = (math.sqrt(5 / (len(own) + 3)) * sum(PAIRS[p] for p in itertools.combinations(own, 2)) for own in clusters)
    return log_crp(tuple(labels), math.exp(0.4)) + sum(damped)


def test_sums_give_the_pairwise_evidence_and_the_engine_samples_it():
    np.testing.assert_allclose(mean_affinities(MODEL, ITEMS), PAIRS, atol=1e-5)
    exact = {labels: log_joint(labels) for labels in partitions(6)}
    for labels, expected in exact.items():
        assert Partition(MODEL, ITEMS, PRIOR, np.array(labels)).log_joint == pytest.approx(expected, abs=1e-9)
    run = sample(Partition(MODEL, ITEMS, PRIOR), Schedule(30_000, 2, keep=30_000), np.random.default_rng(0), Runner(1))
    assert distance_from(exact, run.samples) < 0.035


def test_a_choices_gain_is_the_change_in_the_log_joint():
    labels = np.array([0, 0, 1, 1, 1, 2])
    choices = Speakers(MODEL, 0.4, Partition(MODEL, ITEMS, PRIOR, labels).sums).choices(ITEMS, labels)
    for item, column in zip(*np.nonzero(choices.slots[:, :-1] >= 0), strict=True):
        moved, alone = (
            np.where(np.arange(6) == item, slot, labels).tolist() for slot in (choices.slots[item, column], 9)
        )
        assert choices.gains[item, column] == pytest.approx(log_joint(moved) - log_joint(alone), abs=1e-9)
    assert choices.affinities[2, HOME] == pytest.approx(PAIRS[2, 3:5].mean(), abs=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_agglomeration_is_scipys_average_linkage(seed):
    distances = np.random.default_rng(seed).random(60 * 59 // 2)
    expected = fcluster(linkage(distances, "average"), 0.35, "distance")
    assert score(expected, agglomerate(-squareform(distances), np.ones(60), -0.35)).k == 1

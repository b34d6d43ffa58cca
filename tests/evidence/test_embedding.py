"""The default model's equations, and the engine's moves on them, against plain oracles."""

import itertools
import math

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from support import embeddings

from uoclust import score
from uoclust.core.arrays import unit
from uoclust.core.grouping import sum_by_label
from uoclust.encoders.streams import Stream
from uoclust.engine.bounds import enforce_count_bounds
from uoclust.engine.linkage import agglomerate
from uoclust.engine.odds import HOME, NEXT_RIVAL, RIVAL, SpeakerTable, log_odds
from uoclust.engine.priors import likeliest_log_concentration
from uoclust.engine.regrouping import merged
from uoclust.evidence.embedding.calibration import shipped
from uoclust.evidence.embedding.certainty import Margins
from uoclust.evidence.embedding.plda import Plda, statistics
from uoclust.evidence.embedding.scoring import ScoringModel, fit_scoring, infer
from uoclust.runtime.runner import Runner

SIZE = 12
MODEL = Plda(float(SIZE), 0.1, 0.05, 3.0, 1.0, 0.4)


def random_items(seed, count=30):
    rng = np.random.default_rng(seed)
    directions = unit(rng.normal(size=(4, SIZE))[rng.integers(4, size=count)] + rng.normal(0, 0.6, (count, SIZE)))
    return statistics(directions, rng.uniform(0.5, 4, count))


def gaussian_ratio(first, second, correlation):
    """Each dimension of two unit vectors, scaled to variance 1, is a pair of correlated normal values."""
    pairs = np.column_stack([unit(first[3:]), unit(second[3:])]) * math.sqrt(SIZE)
    together, apart = (multivariate_normal(cov=[[1, each], [each, 1]]) for each in (correlation, 0))
    return (together.logpdf(pairs) - apart.logpdf(pairs)).sum()


def oracle(first, second):
    def reliability(row):
        pooled = row[2] / (1 + (row[0] - 1) * 0.05)
        return math.sqrt(0.9 * pooled / (1 + pooled))

    expected, cosine = reliability(first) * reliability(second), unit(first[3:]) @ unit(second[3:])
    prior = math.log(first[0] * second[0]) - 0.4
    poor = gaussian_ratio(first, second, min(cosine, expected)) - 3 * min(first[0], second[0]) - 0.4
    return max(gaussian_ratio(first, second, expected) + prior, poor if cosine > 0 else -np.inf)


@pytest.mark.parametrize("seed", range(3))
def test_the_odds_are_a_ratio_of_gaussian_likelihoods(seed):
    rows = sum_by_label(random_items(seed), np.repeat(range(12), [1] * 6 + [2, 2, 3, 4, 5, 8]))
    first, second = (rows[list(side)] for side in zip(*itertools.combinations(range(12), 2), strict=True))
    np.testing.assert_allclose(log_odds(MODEL, first, second), list(map(oracle, first, second, strict=True)), atol=2e-3)


def test_summed_directions_are_as_reliable_as_the_model_says():
    rng = np.random.default_rng(0)
    speaker, snr = unit(rng.normal(size=4000)), np.array([0.2, 0.5, 1, 3])
    heard = unit(speaker + unit(rng.normal(size=(4, 4000))) / np.sqrt(snr)[:, None])
    total = statistics(heard, snr).sum(axis=0)
    assert unit(total[3:]) @ speaker == pytest.approx(math.sqrt(snr.sum() / (1 + snr.sum())), abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_choices_are_the_best_clusters_without_the_item(seed):
    items = random_items(seed)
    table = sum_by_label(items, labels := agglomerate(MODEL, items))
    slots, odds = SpeakerTable(MODEL, table).choices(items, labels)
    for item, (row, home) in enumerate(zip(items, labels, strict=True)):
        expected = oracle(row, table[home] - row) if table[home, 0] > 1 else -np.inf
        assert odds[item, HOME] == pytest.approx(expected, abs=2e-3)
        others = {slot: oracle(row, table[slot]) for slot in range(len(table)) if slot != home}
        assert odds[item, RIVAL] == pytest.approx(others[slots[item, RIVAL]], abs=2e-3)
        assert max(others.values()) < max(0, odds[item, RIVAL]) + 2e-3
        assert odds[item, NEXT_RIVAL] <= odds[item, RIVAL]


@pytest.mark.parametrize("seed", range(20))
def test_agglomeration_leaves_no_merge_worth_making_and_keeps_known_speakers_apart(seed):
    items = random_items(seed, 60)
    items[:6, 1] = 1
    table = sum_by_label(items, labels := agglomerate(MODEL, items))
    assert len(set(labels[:6])) == 6
    assert len(table) < 25
    assert all(oracle(a, b) < 2e-3 for a, b in itertools.combinations(table, 2) if a[1] + b[1] < 2)


def test_two_known_speakers_who_are_sure_of_one_row_do_not_both_join_it():
    items = statistics(np.tile(unit(np.ones(SIZE)), (12, 1)), np.full(12, 9.0))
    items[:2, 1] = 1
    labels = merged(MODEL, np.vstack([items[:2], items[2:].sum(axis=0)]), np.arange(3), Runner(1))
    assert labels[0] != labels[1]
    assert labels[2] in labels[:2]


def test_agglomeration_ends_where_two_rows_see_their_odds_differently():
    items = random_items(0, 2)
    items[1, 3:] += items[0, 3:]
    level = 0.4 + log_odds(MODEL, items[:1], items[1:])[0]
    counts = {agglomerate(MODEL._replace(log_concentration=level + e), items).max() for e in np.arange(-99, 99) * 5e-8}
    assert counts == {0, 1}


@pytest.mark.parametrize("count", [1, 3, 9, 30])
def test_any_count_can_be_enforced(count):
    items = random_items(0)
    assert len(set(enforce_count_bounds(MODEL, items, agglomerate(MODEL, items), (count, count)))) == count


@pytest.mark.parametrize(("clusters", "utterances"), [(1, 50), (5, 20), (300, 600), (40, 40)])
def test_the_concentration_expects_the_count(clusters, utterances):
    concentration = math.exp(likeliest_log_concentration(clusters, utterances))
    expected = sum(concentration / (concentration + seated) for seated in range(utterances + 1))
    assert expected == pytest.approx(clusters + 0.5, rel=0.02)


def rows_of(vectors, **facts):
    return Stream.of(unit(vectors), **facts).rows


def test_the_scale_is_inferred_from_the_input():
    vectors, truth = embeddings(150, 10, size=128, noise=0.9)
    channel = unit(np.random.default_rng(1).normal(size=128)) * 1.2
    scoring, _ = fit_scoring(rows_of(vectors + channel), 0, shipped(), truth)
    assert scoring.scales[0].shared == pytest.approx(1.2**2 / (1.2**2 + 1 + 0.9**2), abs=0.03)
    assert scoring.cosine == pytest.approx(1 / (1 + 0.9**2), abs=0.04)
    directions = unit(scoring.items(rows_of(vectors + channel))[:, 3:])
    assert abs((directions @ directions.T)[truth[:, None] != truth].mean()) < 0.02
    assert ScoringModel.of_arrays(scoring.arrays()).plda == scoring.plda


def test_what_half_the_speakers_share_is_whitened():
    vectors, truth = embeddings(60, 8, size=128)
    rows = rows_of(vectors + np.outer(truth % 2 * 2 - 1, unit(np.random.default_rng(1).normal(size=128))))
    directions, alike = unit(rows[:, :-2].astype(float)), (truth[:, None] != truth) & (truth[:, None] % 2 == truth % 2)
    found = infer(rows, 0, shipped())
    whitened = unit(found.items[:, 3:])
    assert (whitened @ whitened.T)[alike].mean() < (directions @ directions.T)[alike].mean() / 3
    assert score(truth, found.labels).k > 0.99


def test_short_utterances_are_allowed_more_noise():
    vectors, truth = embeddings(20, 6, size=128, noise=0.4)
    short, whose = embeddings(20, 1, size=128, noise=2, draw=1)
    both, truth, seconds = np.vstack([vectors, short]), [*truth, *whose], np.repeat([10, 0.1], [120, 20])
    told, untold = (infer(rows_of(both, seconds=each), 0, shipped()).labels for each in (seconds, np.nan))
    assert told.max() + 1 == 20 < untold.max() + 1
    assert score(truth, told).k > 0.98


@pytest.mark.parametrize("each", [5, 50, 400])
def test_saying_more_never_splits_a_speakers_sessions(each):
    rng, truth = np.random.default_rng(0), np.repeat(range(3), 2 * each)
    sessions = np.repeat(rng.normal(0, 0.35, (6, 128)), each, axis=0)
    vectors = rng.normal(size=(3, 128))[truth] + sessions + rng.normal(0, 0.4, sessions.shape)
    assert score(truth, infer(rows_of(vectors), 0, shipped()).labels).k == 1


def test_a_stream_counts_by_what_it_shows():
    vectors, truth = embeddings(10, 10, size=128)

    def share(noise):
        supervectors = Stream.of(unit(embeddings(10, 10, size=500, noise=noise)[0]), reliability=0.3).rows
        return fit_scoring(np.hstack([supervectors, rows_of(vectors)]), 502, shipped(), truth)[0].shares[0]

    assert share(1) > 2 * share(30)


def test_doubt_follows_the_margins():
    margins = Margins(np.array([0, 0, 0, 1, 2]), np.array([40, 40, 0.5, 9, 9]), np.array([-np.inf, -0.5, -90]), 0.6)
    confidence = margins.confidence(shipped())
    assert confidence[0] > 0.9 > confidence[2]
    assert confidence[4] > confidence[3]
    posterior = margins.count_posterior(shipped(), (1, math.inf))
    assert sum(posterior.values()) == pytest.approx(1)
    assert min(posterior[2], posterior[4]) > 0.2 > posterior.get(1, 0)
    assert margins.count_posterior(shipped(), (3, 3)) == {3: 1}

import itertools

import numpy as np
import pytest
from support import gaussian_speakers

from uoclust import BIC, InputError, score
from uoclust.methods import bic


def plain_bic(utterances, alpha):
    size = utterances[0].shape[1]
    clusters, labels = dict(enumerate(utterances)), np.arange(len(utterances))

    def cost(frames):
        return len(frames) / 2 * np.linalg.slogdet(np.cov(frames.T, bias=True))[1]

    def delta(pair):
        both = np.vstack([clusters[index] for index in pair])
        penalty = alpha / 2 * (size + size * (size + 1) / 2) * np.log(len(both))
        return cost(both) - sum(cost(clusters[index]) for index in pair) - penalty

    while len(clusters) > 1 and delta(pair := min(itertools.combinations(clusters, 2), key=delta)) < 0:
        clusters[pair[0]] = np.vstack([clusters[pair[0]], clusters.pop(pair[1])])
        labels[labels == pair[1]] = pair[0]
    return labels


@pytest.mark.parametrize(("seed", "alpha", "shortlist"), [(0, 0.6, 16), (1, 1.0, 2), (2, 1.3, 1)])
def test_same_partition_as_the_plain_algorithm(seed, alpha, shortlist, monkeypatch):
    monkeypatch.setattr(bic, "_SHORTLIST", shortlist)
    rng = np.random.default_rng(seed)
    voices = [(rng.normal(0, 1, 6), np.eye(6) + rng.normal(0, 0.3, (6, 6))) for _ in range(8)]
    utterances = [mean + rng.normal(size=(rng.integers(20, 60), 6)) @ mix for mean, mix in voices * 3]
    expected = plain_bic(utterances, alpha)
    assert 1 < len(set(expected)) < len(utterances)
    assert score(expected, BIC(alpha=alpha).fit_predict(utterances)).k == 1


def test_an_utterance_with_fewer_frames_than_dimensions_still_joins_its_speaker():
    utterances, truth = gaussian_speakers(each=20)
    utterances[0] = utterances[0][:4]
    assert score(truth, BIC(num_speakers=4).fit_predict(utterances)).k == 1


def test_too_many_utterances_are_refused():
    with pytest.raises(InputError, match="at most 20,000"):
        BIC().fit([np.ones((1, 2))] * 20_001)

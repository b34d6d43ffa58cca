import numpy as np
import pytest
from support import embeddings

from uoclust.core.arrays import unit
from uoclust.core.grouping import sum_by_label
from uoclust.core.options import AutoOptions
from uoclust.encoders.encoding import Embeddings, Encoding
from uoclust.encoders.streams import Stream
from uoclust.engine.cannot_link import FORBIDDEN, CannotLink
from uoclust.engine.linkage import agglomerate
from uoclust.engine.odds import SpeakerTable, log_odds
from uoclust.evidence.embedding.inference import cluster_embeddings
from uoclust.evidence.embedding.plda import Plda, statistics
from uoclust.runtime.runner import Runner

MODEL = Plda(40.0, 0.1, 0.03, 100.0, 1.0, 0.0)


def items_of(speakers, each, seed, noise=0.9):
    vectors, _ = embeddings(speakers, each, seed=seed, noise=noise)
    return statistics(unit(vectors), np.full(len(vectors), 1.2))


def test_all_pairs_at_once_are_the_pairs_one_by_one():
    items, table = np.split(items_of(3, 4, 0), [7])
    expected = [log_odds(MODEL, np.tile(item, (len(table), 1)), table) for item in items]
    np.testing.assert_allclose(SpeakerTable(MODEL, table).against_all(items), expected, atol=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_agglomeration_ends_when_no_merge_pays_its_summed_costs(seed):
    items, rng = items_of(2, 10, seed), np.random.default_rng(seed)
    apart = np.triu(rng.choice([0, 6, FORBIDDEN], (20, 20), p=[0.85, 0.12, 0.03]), 1).astype(np.float32)
    labels = agglomerate(MODEL, items, apart := apart + apart.T)
    members, table = np.eye(labels.max() + 1)[labels], sum_by_label(items, labels)
    costs = members.T @ apart @ members
    assert np.diag(costs).max() < FORBIDDEN
    assert (SpeakerTable(MODEL, table).against_all(table) - costs)[np.triu_indices(len(table), 1)].max() < 1e-3


@pytest.mark.parametrize("each", [10, 60])
@pytest.mark.parametrize(("cost", "together"), [(FORBIDDEN, False), (0.01, True)])
def test_two_of_a_group_share_a_speaker_only_if_their_odds_pay(cost, together, each, sharded):
    vectors, truth = embeddings(4, each)
    groups, pair = np.arange(len(truth)), np.flatnonzero(truth == 0)[:2]
    groups[pair] = pair[0]
    given = Embeddings(Stream.of(unit(vectors)).rows, Encoding("", None, "given"))
    found = cluster_embeddings(given, AutoOptions(), Runner(1), apart=CannotLink(groups, np.full(len(truth), cost)))
    assert (found.labels[pair[0]] == found.labels[pair[1]]) == together
    np.testing.assert_allclose(
        found.fit.table, sum_by_label(found.fit.scoring.items(given.rows), found.labels), atol=1e-3
    )

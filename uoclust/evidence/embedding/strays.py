"""Heavy tails: a poor utterance can fall short of its speaker and yet lie nearer than any stranger would.

How near strangers come is known, since every settled utterance has a nearest other speaker. So clusters of one or two
are given to a neighbour from the level at which few of such gifts would be chance (Benjamini and Hochberg's rule).
"""

import numpy as np

from uoclust.core.arrays import Array, first_seen_order
from uoclust.core.grouping import sum_by_label
from uoclust.engine.table import ANCHORS, UTTERANCES
from uoclust.evidence.embedding.candidates import ALONE, Choices, Speakers
from uoclust.evidence.embedding.search import agglomerate

SETTLED = 3  # utterances, from which a cluster can take strays in
FALSE_SHARE = 0.15
_CROWD = 10


def first_labels(affinities: Array) -> Array:
    """Average linkage, going on, where strays crowd, to the level that few pairs of settled clusters reach.

    A speaker much noisier than the rest would otherwise start as a crowd of strays, whose common direction would be
    taken for something that many speakers share, and shrunk away.
    """
    labels = agglomerate(affinities.copy(), np.ones(len(affinities)), 0.0)
    sizes = np.bincount(labels)
    settled, strays = np.flatnonzero(sizes >= SETTLED), np.flatnonzero(sizes < SETTLED)
    if len(settled) < 5 or sizes[strays].sum() < _CROWD:
        return labels
    means = sum_by_label(sum_by_label(affinities, labels).T, labels) / np.outer(sizes, sizes)
    np.fill_diagonal(means, -np.inf)
    level = float(np.quantile(means[np.ix_(settled, settled)].max(axis=1), 0.75))
    groups = agglomerate(means, sizes, level)
    crowded = np.bincount(groups, sizes * (sizes < SETTLED))[groups] >= _CROWD
    return first_seen_order(np.where(crowded, len(sizes) + groups, np.arange(len(sizes)))[labels])


def _parts(speakers: Speakers) -> tuple[Array, Speakers, Array]:
    """Which rows are settled, those rows as a table, and which are strays."""
    table = speakers.table
    is_settled = table[:, UTTERANCES] >= SETTLED
    settled = Speakers(speakers.model, speakers.log_concentration, table[is_settled])
    return is_settled, settled, ~is_settled & (table[:, ANCHORS] == 0)


def adoption_level(speakers: Speakers, witnesses: Array, homes: Array) -> float:
    """`witnesses` are some utterances' items, and `homes` their rows in the table."""
    is_settled, settled, is_stray = _parts(speakers)
    among = is_settled[homes]
    if not is_stray.any() or (voices := len(np.unique(homes[among]))) < 2:
        return np.inf
    homes = (np.cumsum(is_settled) - 1)[homes[among]]
    chance = settled.choices(witnesses[among], homes).affinities[:, 1]
    nearness = -np.sort(-settled.choices(speakers.table[is_stray]).affinities[:, 1])
    # One speaker's utterances are not independent witnesses, so each speaker counts once.
    order = np.argsort(chance)
    weight_above = voices - np.concatenate([[0], np.cumsum(1 / np.bincount(homes)[homes][order])])
    p_values = (1 + weight_above[np.searchsorted(chance[order], nearness)]) / (1 + voices)
    passing = nearness[p_values <= FALSE_SHARE * np.arange(1, len(nearness) + 1) / len(nearness)]
    return float(passing.min(initial=np.inf))


def adopt(speakers: Speakers, level: float, spared: Array | None = None) -> Array:
    """Where each row of the table goes. The rows in `spared` stay."""
    is_settled, settled, is_stray = _parts(speakers)
    if spared is not None:
        is_stray[spared] = False
    rows, offers = np.arange(len(is_stray)), settled.choices(speakers.table[is_stray])
    taken = offers.affinities[:, 1] >= level
    rows[np.flatnonzero(is_stray)[taken]] = np.flatnonzero(is_settled)[offers.slots[taken, 1]]
    return rows


def best_options(choices: Choices, table: Array, level: float) -> Array:
    """Each item's column of highest gain, except that from `level` up a settled cluster beats standing alone."""
    best, slots = choices.gains.argmax(axis=1), choices.slots[:, :ALONE]
    nearness = np.where(table[slots, UTTERANCES] >= SETTLED, choices.affinities[:, :ALONE], -np.inf)
    return np.where((best == slots.shape[1]) & (nearness.max(axis=1) >= level), nearness.argmax(axis=1), best)

"""An item's options without a scan of every cluster: a matrix product picks a few, and the engine scores those."""

from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array, blocks
from uoclust.engine.gibbs import NEW
from uoclust.engine.partition import join_gains
from uoclust.engine.table import UTTERANCES
from uoclust.evidence.embedding.affinity import Affinity

CANDIDATES = 3
HOME, ALONE = 0, -1  # columns of `Choices`; the candidates lie between


class Choices(NamedTuple):
    """Items x options. An option that does not exist has the slot NEW, and -inf for the others."""

    slots: Array
    affinities: Array  # the mean, over pairs of the item's utterances with the cluster's others
    gains: Array  # log posterior, over that of the item standing alone


class Speakers:
    """A table of per-speaker sums that items can be held against."""

    def __init__(self, model: Affinity, log_concentration: float, table: Array) -> None:
        self.model, self.log_concentration, self.table = model, log_concentration, table
        self._probes = model.probes(table)

    def choices(self, items: Array, homes: Array | None = None) -> Choices:
        """`homes` are the rows that already hold the items, if any do."""
        slots = np.full((len(items), CANDIDATES + 2), NEW)
        affinities = np.full(slots.shape, -np.inf)
        for block in blocks(len(items) if len(self.table) else 0, 256):
            means = self.model.centroids(items[block]) @ self._probes.T
            rows = np.arange(len(means))
            if homes is not None:
                affinities[block, HOME], means[rows, homes[block]] = means[rows, homes[block]], -np.inf
            for rank in range(1, CANDIDATES + 1):
                slots[block, rank] = best = means.argmax(axis=1)
                affinities[block, rank], means[rows, best] = means[rows, best], -np.inf
        slots[affinities == -np.inf] = NEW
        gains = join_gains(self.model, items, self.table, slots)
        if homes is not None:
            own, total = items[:, UTTERANCES], self.table[homes, UTTERANCES]
            others = total * affinities[:, HOME] - self.model.self_affinities(items) / own
            affinities[:, HOME] = np.where(total > own, others / np.maximum(total - own, 1), -np.inf)
            slots[:, HOME], slots[:, ALONE] = np.where(total > own, homes, NEW), np.where(total > own, NEW, homes)
            gains[:, :1] = join_gains(self.model, items, self.table, slots[:, :1], inside=True)
        gains -= self.log_concentration
        affinities[:, ALONE] = gains[:, ALONE] = 0
        return Choices(slots, affinities, gains)


def current(choices: Choices) -> Array:
    """The column of the option that each item has now."""
    return np.where(choices.slots[:, HOME] == NEW, ALONE, HOME)


def margins(choices: Choices) -> Array:
    """By how much each item's present place beats its best other one."""
    gains, rows = choices.gains.copy(), np.arange(len(choices.gains))
    now, gains[rows, current(choices)] = gains[rows, current(choices)], -np.inf
    return now - gains.max(axis=1)

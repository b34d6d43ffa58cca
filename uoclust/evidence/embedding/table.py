"""Growing a table of speakers a batch at a time. Only what is in doubt goes to a search."""

import numpy as np

from uoclust.core.arrays import Array, blocks, first_seen_order
from uoclust.core.grouping import add_by_label, sum_by_label
from uoclust.engine.gibbs import NEW
from uoclust.engine.priors import chinese_restaurant
from uoclust.evidence.embedding.search import search
from uoclust.evidence.embedding.space import Space

BATCH = 1024
SURE = 5.0  # nats by which joining must beat both standing alone and every rival, for no search to be needed


def absorb(space: Space, table: Array, items: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Add a batch of items. Returns the new table, the items' rows in it, and where each old row went."""
    slots, _, worth = space.speakers(table).choices(items)
    ranked = np.sort(worth, axis=1)
    is_sure = (ranked[:, -1] > SURE + ranked[:, -2]) & (ranked[:, -1] > 0)
    labels, rows = slots[np.arange(len(items)), worth.argmax(axis=1)], np.arange(len(table))
    if not is_sure.all():
        rivals = np.unique(slots[~is_sure][(worth[~is_sure] > -SURE) & (slots[~is_sure] != NEW)])
        local = np.concatenate([table[rivals], items[~is_sure]])
        found = search(space.model, local, chinese_restaurant(space.log_concentration, len(local)), rng).labels
        rows[rivals], labels[~is_sure] = np.split(len(table) + found, [len(rivals)])
        labels[is_sure] = rows[labels[is_sure]]
    _, both = np.unique(np.concatenate([rows, labels]), return_inverse=True)
    moved, labels = np.split(both, [len(table)])
    grown = sum_by_label(table, moved, both.max() + 1)
    add_by_label(grown, items, labels)
    return grown, labels, moved


class Growing:
    """A table that takes batches, and remembers the row of everything that it has taken."""

    def __init__(self, space: Space, table: Array, rng: np.random.Generator) -> None:
        self.space, self.table, self._rng = space, table, rng
        self.labels = np.arange(len(table))  # of the first rows, and then of each item in turn

    def add(self, items: Array) -> None:
        for block in blocks(len(items), BATCH):
            self.table, labels, moved = absorb(self.space, self.table, items[block], self._rng)
            self.labels = np.concatenate([moved[self.labels], labels])


def in_first_seen_order(table: Array, labels: Array) -> tuple[Array, Array]:
    """Also drops the rows that no label names."""
    ordered = first_seen_order(labels)
    rows = np.empty(ordered.max() + 1, np.int64)
    rows[ordered] = labels
    return table[rows], ordered

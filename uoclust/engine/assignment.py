"""Growing a table of speakers a batch at a time. Only what is in doubt goes to a search."""

from typing import Any

import numpy as np

from uoclust.core.arrays import Array, blocks, first_seen_order
from uoclust.core.grouping import add_by_label, sum_by_label
from uoclust.engine.linkage import search
from uoclust.engine.odds import RIVAL, SpeakerTable
from uoclust.engine.table import ANCHORS

BATCH = 1024
SURE = 5.0  # nats by which joining must beat both standing alone and every rival, for no search to be needed


def absorb(model: Any, table: Array, items: Array) -> tuple[Array, Array, Array]:
    """Add a batch of items. Returns the new table, the items' rows in it, and where each old row went."""
    slots, odds = choices = SpeakerTable(model, table).choices(items)
    # Two known speakers could each be sure of one row; only a search keeps them apart.
    is_sure = (choices.lead(np.full(len(items), RIVAL)) > SURE) & (items[:, ANCHORS] == 0)
    labels, rows = slots[:, RIVAL].copy(), np.arange(len(table))
    if not is_sure.all():
        rivals = np.unique(slots[~is_sure, RIVAL:][odds[~is_sure, RIVAL:] > -SURE])
        found = search(model, np.concatenate([table[rivals], items[~is_sure]]))
        rows[rivals], labels[~is_sure] = np.split(len(table) + found, [len(rivals)])
        labels[is_sure] = rows[labels[is_sure]]
    _, both = np.unique(np.concatenate([rows, labels]), return_inverse=True)
    moved, labels = np.split(both, [len(table)])
    grown = sum_by_label(table, moved, both.max() + 1)
    add_by_label(grown, items, labels)
    return grown, labels, moved


class GrowingTable:
    """A table that takes batches, and remembers the row of everything that it has taken."""

    def __init__(self, model: Any, table: Array) -> None:
        self._model, self.table = model, table
        self.labels = np.arange(len(table))  # of the first rows, and then of each item in turn

    def add(self, items: Array) -> None:
        for block in blocks(len(items), BATCH):
            self.table, labels, moved = absorb(self._model, self.table, items[block])
            self.labels = np.concatenate([moved[self.labels], labels])


def in_first_seen_order(table: Array, labels: Array) -> tuple[Array, Array]:
    """Also drops the rows that no label names."""
    ordered = first_seen_order(labels)
    rows = np.empty(ordered.max() + 1, np.int64)
    rows[ordered] = labels
    return table[rows], ordered

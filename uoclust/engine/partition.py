"""A partition of items under a speaker model and a prior, with the moves that change it."""

from typing import Any

import numpy as np

from uoclust.core.arrays import Array, first_seen_order
from uoclust.core.compiled import kernel_for
from uoclust.core.grouping import sum_by_label
from uoclust.engine import gibbs, split_merge
from uoclust.engine.priors import PartitionPrior
from uoclust.engine.table import ANCHORS, CLUSTERS, MODEL_COLUMNS, UTTERANCES, Table, rescore


def as_items(statistics: Array) -> Array:
    """One item for each row of a speaker model's statistics."""
    items = np.zeros((len(statistics), MODEL_COLUMNS + statistics.shape[1]))
    items[:, UTTERANCES], items[:, MODEL_COLUMNS:] = 1, statistics
    return items


def known_groups(known: Array | None, utterances: int) -> tuple[Array, int]:
    """Each utterance's item, and the number of known speakers, who are the first items. -1 in `known` is unknown."""
    if known is None:
        return np.arange(utterances), 0
    speakers = int(known.max()) + 1
    return np.where(known >= 0, known, speakers + np.cumsum(known < 0) - 1), speakers


def anchor_known(items: Array, known: Array | None) -> tuple[Array, Array]:
    """Join each known speaker's utterances into one anchored item. Returns the items and each utterance's."""
    item_of, speakers = known_groups(known, len(items))
    if speakers:
        items = sum_by_label(items, item_of)
        items[:speakers, ANCHORS] = 1
    return items, item_of


class Partition:
    """`model` is a named tuple that specialises `evidence`. Without `labels`, all but the anchors start together."""

    def __init__(self, model: Any, items: Array, prior: PartitionPrior, labels: Array | None = None) -> None:
        self.model, self.prior = model, prior
        count, columns = items.shape
        if labels is None:
            labels = np.cumsum(items[:, ANCHORS]) * items[:, ANCHORS]
        labels = first_seen_order(labels).astype(np.int64)
        # There is a slot for every item, but the pages of `sums` that no cluster reaches are never touched.
        self.table = Table(
            items=np.require(items, np.float64, ["C", "W"]),
            alone=np.zeros(count),
            labels=labels,
            sums=np.zeros((count + 1, columns)),
            scores=np.zeros(count + 1),
            sizes=np.bincount(labels, minlength=count + 1),
            changed_at=np.zeros(count + 1, np.int64),
            slots=np.arange(count + 1),
            counters=np.array([labels.max() + 1, 0]),
            by_count=prior.with_soft_bounds(np.inf, count + 2),
            size_offset=float(prior.size_offset),
            zero=np.zeros(columns),
        )
        self.memory = gibbs.Memory.blank(count)
        self._scratch = split_merge.Scratch.blank(count, columns)
        self.rescore()

    @property
    def clusters(self) -> int:
        return int(self.table.counters[CLUSTERS])

    @property
    def labels(self) -> Array:
        return first_seen_order(self.table.labels)

    @property
    def log_joint(self) -> float:
        return float(self.table.scores[self.table.slots[: self.clusters]].sum() + self.prior.by_count[self.clusters])

    def rescore(self) -> None:
        """Call this after changing `table.items`."""
        kernel_for(rescore, self.model)(self.table, self.model)
        self.memory.seen_at[:], self.memory.ceilings[:] = -1, -np.inf

    def set_bound_steepness(self, steepness: float) -> None:
        """How hard the bounds on the count push: 0 ignores them, and infinity needs a partition inside them."""
        self.table.by_count[:] = self.prior.with_soft_bounds(steepness, len(self.table.by_count))

    def gibbs(self, rng: np.random.Generator, temperature: float = 1.0, order: Array | None = None) -> None:
        """Visit every item in random order, or those in `order`."""
        order = rng.permutation(len(self.table.items)) if order is None else order
        sweep = kernel_for(gibbs.sweep, self.model)
        sweep(self.table, self.memory, self.model, order, rng.random(len(order)), float(temperature))

    def split_merge(self, rng: np.random.Generator, proposals: int, temperature: float = 1.0) -> None:
        if proposals:
            propose = kernel_for(split_merge.propose, self.model)
            propose(self.table, self._scratch, self.model, int(proposals), float(temperature), rng)

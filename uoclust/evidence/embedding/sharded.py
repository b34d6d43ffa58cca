"""Clustering at archive size: cluster random shards, merge their clusters, then let every utterance choose again."""

from collections.abc import Callable
from typing import Any

import numpy as np

from uoclust.core.arrays import Array, ArrayDict, blocks
from uoclust.core.grouping import add_by_label, sum_by_label
from uoclust.core.kmeans import kmeans
from uoclust.engine.chain import enforce_count_bounds
from uoclust.engine.gibbs import NEW
from uoclust.engine.partition import Partition
from uoclust.engine.priors import PartitionPrior
from uoclust.engine.table import ANCHORS, UTTERANCES
from uoclust.evidence.embedding.candidates import current
from uoclust.evidence.embedding.confidence import fit_of
from uoclust.evidence.embedding.space import Space
from uoclust.evidence.embedding.strays import adopt, adoption_level, best_options
from uoclust.evidence.embedding.table import BATCH, Growing, in_first_seen_order
from uoclust.runtime.runner import Runner

WITNESSES = 8000


class Sharded:
    """`known` numbers the speakers of some points and is -1 for the rest. Shards depend on the seed and the count."""

    def __init__(self, space: Space, points: Array, known: Array, seed: int, runner: Runner) -> None:
        self.space, self.points, self.known, self.seed, self.runner = space, points, known, seed, runner
        free = self._rng().permutation(np.flatnonzero(known < 0))
        size = int(np.clip(-(-len(free) // 8), 2 * BATCH, 64 * BATCH))
        self.shards, self.free = [free[block] for block in blocks(len(free), size)], free

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])

    def _batches(self, indices: Array, action: Callable[[Array, Array], Any]) -> list[Any]:
        results = []
        for block in blocks(len(indices), BATCH):
            results.append(action(indices[block], self.space.items(self.points[indices[block]])))
            self.runner.tick(block.stop, len(indices))
        return results

    def sums(self, indices: Array, labels: Array, count: int) -> Array:
        table = np.zeros((count, len(self.space.model.signs) + 2))
        self._batches(indices, lambda batch, items: add_by_label(table, items, labels[batch]))
        return table

    def _cluster_shard(self, index: int) -> ArrayDict:
        growing = Growing(self.space, self.sums(self.free[:0], self.known, 0), self._rng(1, index))
        self._batches(self.shards[index], lambda _, items: growing.add(items))
        return {"table": growing.table, "labels": growing.labels}

    def _merged(self, table: Array, labels: Array) -> ArrayDict:
        """Large clusters go first, so that the small find them in the table."""
        table, labels = in_first_seen_order(table, labels)
        order, growing = np.argsort(-table[:, UTTERANCES], kind="stable"), Growing(self.space, table[:0], self._rng(2))
        for block in blocks(len(order), BATCH):
            growing.add(table[order[block]])
            self.runner.tick(block.stop, len(order))
        return {"table": growing.table, "labels": growing.labels[np.argsort(order)][labels]}

    def _joined(self, parts: list[ArrayDict]) -> ArrayDict:
        anchors = self.sums(np.flatnonzero(self.known >= 0), self.known, int(self.known.max()) + 1)
        anchors[:, ANCHORS] = 1
        tables, labels = [anchors], self.known.copy()
        for shard, part in zip(self.shards, parts, strict=True):
            labels[shard] = part["labels"] + sum(map(len, tables))
            tables.append(part["table"])
        return self._merged(np.concatenate(tables), labels)

    def _adopted(self, table: Array, labels: Array) -> ArrayDict:
        witnesses, speakers = self.free[:WITNESSES], self.space.speakers(table)
        level = adoption_level(speakers, self.space.items(self.points[witnesses]), labels[witnesses])
        rows = adopt(speakers, level)
        table, labels = in_first_seen_order(sum_by_label(table, rows), rows[labels])
        return {"table": table, "labels": labels, "level": np.array(level)}

    def reviewed(self, name: str, table: Array, labels: Array, level: float) -> Array:
        """Three rows: each point's best cluster or NEW, its fit there, and its fit where it is. Known ones stay."""
        speakers = self.space.speakers(table)

        def review(batch: Array, items: Array) -> Array:
            choices = speakers.choices(items, labels[batch])
            best = best_options(choices, table, level)
            fits = [fit_of(choices, columns) for columns in (best, current(choices))]
            return np.array([choices.slots[np.arange(len(best)), best], *fits])

        parts = self.runner.phase(
            name, len(self.shards), lambda n: {"review": np.hstack(self._batches(self.shards[n], review))}
        )
        result = np.vstack([labels, np.full((2, len(labels)), np.inf)])
        for shard, part in zip(self.shards, parts, strict=True):
            result[:, shard] = part["review"]
        return result

    def _moved(self, table: Array, labels: Array, wanted: Array) -> ArrayDict:
        movers, wanted = np.flatnonzero(wanted != labels), wanted.astype(np.int64)
        loners = wanted == NEW
        wanted[loners] = len(table) + np.arange(loners.sum())
        moved = self.sums(movers, wanted, len(table) + loners.sum())
        moved[: len(table)] += table - self.sums(movers, labels, len(table))
        return self._merged(moved, wanted)

    def _within_bounds(self, table: Array, labels: Array, prior: PartitionPrior) -> ArrayDict:
        """The engine merges whole clusters or, if there are too few, splits them along K-means pieces."""
        pieces, rng, homes = labels, self._rng(3), np.arange(len(table))
        if len(table) < prior.fewest:
            pieces, homes_of = labels.copy(), [homes]
            spare = 2 * (prior.fewest - len(table)) / len(self.free)
            order = self.free[np.argsort(labels[self.free], kind="stable")]
            for members in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
                count = min(len(members), 2 + int(spare * len(members)))
                own = kmeans(self.points[members].astype(np.float32), count, rng, iterations=5)
                own[rng.choice(len(own), count, replace=False)] = np.arange(count)  # so that none is empty
                pieces[members] = sum(map(len, homes_of)) + own
                homes_of.append(np.full(count, labels[members[0]]))
            homes, anchored = np.concatenate(homes_of), np.flatnonzero(table[:, ANCHORS])
            table = self.sums(np.arange(len(labels)), pieces, len(homes))
            table[anchored, ANCHORS] = 1
            used, pieces = np.unique(pieces, return_inverse=True)
            table, homes = table[used], homes[used]
        partition = Partition(self.space.model, table, prior, homes)
        enforce_count_bounds(partition, rng)
        return {"table": partition.sums, "labels": partition.labels[pieces]}

    def _once(self, name: str, compute: Callable[[], ArrayDict]) -> ArrayDict:
        return self.runner.phase(name, 1, lambda _: compute())[0]

    def run(self, prior: PartitionPrior) -> ArrayDict:
        """The table, the labels, how well each point fits its cluster, and the level at which strays were adopted."""
        parts = self.runner.phase("shards", len(self.shards), self._cluster_shard)
        state = self._once("merging", lambda: self._adopted(**self._joined(parts)))
        parts.clear()
        level = state.pop("level")
        wanted, fits, _ = self.reviewed("review", state["table"], state["labels"], float(level))
        state = self._once("moving", lambda: self._moved(state["table"], state["labels"], wanted))
        if not prior.allows(len(state["table"])):
            state = self._once("bounds", lambda: self._within_bounds(state["table"], state["labels"], prior))
            fits = self.reviewed("confidence", state["table"], state["labels"], float(level))[2]
        table, labels = in_first_seen_order(state["table"], state["labels"])
        return {"table": table, "labels": labels, "fits": fits, "adoption": level}

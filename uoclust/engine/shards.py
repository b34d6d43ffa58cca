"""Clustering at archive size: cluster random shards, merge their clusters, then let every utterance choose again."""

from collections.abc import Callable
from typing import Any

import numpy as np

from uoclust.core.arrays import Array, ArrayDict, blocks
from uoclust.core.grouping import add_by_label, sum_by_label
from uoclust.engine.assignment import BATCH, GrowingTable, in_first_seen_order
from uoclust.engine.bounds import merge_down_to, split_up_to
from uoclust.engine.gibbs import NEW
from uoclust.engine.odds import SpeakerTable
from uoclust.engine.partition import known_groups
from uoclust.engine.table import ANCHORS, UTTERANCES
from uoclust.runtime.runner import Runner


class Sharded:
    """`items_at` gives the rows of any utterances. `known` numbers the speakers of some, and is -1 for the rest."""

    def __init__(self, model: Any, items_at: Callable[[Array], Array], known: Array, seed: int, runner: Runner) -> None:
        self.model, self._items_at, self._known, self._runner = model, items_at, known, runner
        free = np.random.default_rng(seed).permutation(np.flatnonzero(known < 0))
        size = int(np.clip(-(-len(free) // 8), 2 * BATCH, 64 * BATCH))
        self._shards, self._no_rows = [free[block] for block in blocks(len(free), size)], items_at(free[:0])

    def _batches(self, indices: Array, action: Callable[[Array, Array], Any]) -> list[Any]:
        results = []
        for block in blocks(len(indices), BATCH):
            results.append(action(indices[block], self._items_at(indices[block])))
            self._runner.tick(block.stop, len(indices))
        return results

    def _sums(self, indices: Array, labels: Array, count: int) -> Array:
        table = np.zeros((count, self._no_rows.shape[1]))
        self._batches(indices, lambda batch, items: add_by_label(table, items, labels[batch]))
        return table

    def _cluster_shard(self, index: int) -> ArrayDict:
        growing = GrowingTable(self.model, self._no_rows)
        self._batches(self._shards[index], lambda _, items: growing.add(items))
        return {"table": growing.table, "labels": growing.labels}

    def _merged(self, table: Array, labels: Array) -> ArrayDict:
        """Large clusters go first, so that the small find them in the table."""
        table, labels = in_first_seen_order(table, labels)
        order, growing = np.argsort(-table[:, UTTERANCES], kind="stable"), GrowingTable(self.model, self._no_rows)
        for block in blocks(len(order), BATCH):
            growing.add(table[order[block]])
            self._runner.tick(block.stop, len(order))
        return {"table": growing.table, "labels": growing.labels[np.argsort(order)][labels]}

    def _joined(self, parts: list[ArrayDict]) -> ArrayDict:
        anchors = self._sums(np.flatnonzero(self._known >= 0), self._known, int(self._known.max()) + 1)
        anchors[:, ANCHORS] = 1
        tables, labels = [anchors], self._known.copy()
        for shard, part in zip(self._shards, parts, strict=True):
            labels[shard] = part["labels"] + sum(map(len, tables))
            tables.append(part["table"])
        return self._merged(np.concatenate(tables), labels)

    def _reviewed(self, name: str, table: Array, labels: Array) -> Array:
        """Three rows: each utterance's best cluster or NEW, its lead there, and its lead where it is."""
        speakers = SpeakerTable(self.model, table)

        def review(batch: Array, items: Array) -> Array:
            choices = speakers.choices(items, labels[batch])
            return np.array([choices.best, choices.lead(choices.odds.argmax(axis=1)), choices.lead(choices.present)])

        parts = self._runner.phase(
            name, len(self._shards), lambda n: {"review": np.hstack(self._batches(self._shards[n], review))}
        )
        result = np.vstack([labels, np.full((2, len(labels)), np.inf)])
        for shard, part in zip(self._shards, parts, strict=True):
            result[:, shard] = part["review"]
        return result

    def _moved(self, table: Array, labels: Array, wanted: Array) -> ArrayDict:
        wanted = np.where((wanted == NEW) & (table[labels, UTTERANCES] == 1), labels, wanted).astype(np.int64)
        movers, loners = np.flatnonzero(wanted != labels), wanted == NEW
        wanted[loners] = len(table) + np.arange(loners.sum())
        moved = self._sums(movers, wanted, len(table) + loners.sum())
        moved[: len(table)] += table - self._sums(movers, labels, len(table))
        return self._merged(moved, wanted)

    def _within_bounds(self, table: Array, labels: Array, bounds: tuple[int, float]) -> ArrayDict:
        if len(table) > bounds[1]:
            rows = merge_down_to(self.model, table, bounds[1])
            return {"table": sum_by_label(table, rows), "labels": rows[labels]}
        item_of, speakers = known_groups(self._known, len(labels))
        anchors = self._sums(np.flatnonzero(self._known >= 0), self._known, speakers)
        firsts = np.unique(item_of, return_index=True)[1]

        def items_at(indices: Array) -> Array:
            items = self._items_at(firsts[indices])
            items[indices < speakers] = anchors[indices[indices < speakers]]
            return items

        labels = split_up_to(self.model, items_at, labels[firsts], bounds[0])[item_of]
        table = self._sums(np.arange(len(labels)), labels, bounds[0])
        table[labels[firsts[:speakers]], ANCHORS] = 1
        return {"table": table, "labels": labels}

    def _once(self, name: str, compute: Callable[[], ArrayDict]) -> ArrayDict:
        return self._runner.phase(name, 1, lambda _: compute())[0]

    def run(self, bounds: tuple[int, float]) -> tuple[Array, Array, Array]:
        """The table, the labels, and each utterance's lead. `model` ends with the concentration of the whole input."""
        parts = self._runner.phase("shards", len(self._shards), self._cluster_shard)
        state = self._once("merging", lambda: self._joined(parts))
        parts.clear()
        self.model = self.model.given_count(len(state["table"]), len(self._known))
        wanted, leads, _ = self._reviewed("review", state["table"], state["labels"])
        state = self._once("moving", lambda: self._moved(state["table"], state["labels"], wanted))
        if not bounds[0] <= len(state["table"]) <= bounds[1]:
            state = self._once("bounds", lambda: self._within_bounds(state["table"], state["labels"], bounds))
            leads = self._reviewed("confidence", state["table"], state["labels"])[2]
        return *in_first_seen_order(state["table"], state["labels"]), leads

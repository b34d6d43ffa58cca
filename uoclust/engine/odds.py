"""The log odds that two rows are one speaker, for models that compare directions. Equations: docs/default-method.md.

Such a model is a named tuple, like `evidence.embedding.plda.Plda`, that specialises `reliability` and `pair_odds`.
"""

import itertools
import math
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from uoclust.core.arrays import Array, blocks, unit
from uoclust.core.compiled import inner, kernel_for
from uoclust.core.grouping import sum_by_label
from uoclust.engine.gibbs import NEW
from uoclust.engine.inverted_lists import InvertedLists
from uoclust.engine.table import ANCHORS, MODEL_COLUMNS, UTTERANCES
from uoclust.runtime.runner import Runner

# The model's columns: the sum of the utterances' signal-to-noise ratios, and the weighted sum of their directions.
SNR, DIRECTION = MODEL_COLUMNS, MODEL_COLUMNS + 1
ALONE, HOME, RIVAL, NEXT_RIVAL = range(4)  # the columns of `Choices`
Real = float | np.float32
NO_COSTS = np.zeros((0, 0), np.float32)
_WORTH_SCORING = 0.6  # of an item's highest cosine; rows further off could not change its choice
# These set what is spent. Spending more only brings the result nearer to that of comparing everything.
EXHAUSTIVE = 4096  # items or rows, up to which every pair is compared
BATCH = 32768  # items that are best asked together: enough to make each list a matrix product
PROBES = 4, 16, 64  # inverted lists that an item looks in, until it is sure
_SURE = 2.0  # nats


def reliability(model: Any, count: float, snr: float) -> float:
    """The cosine expected between a row's direction and its speaker's, in float32."""
    raise NotImplementedError


def pair_odds(model: Any, cosine: Real, expected: Real, fewer: Real, sizes: Real) -> float:
    """The log odds of one speaker, who would give the `expected` cosine, against two. All is in float32.

    The smaller row has `fewer` utterances, and `sizes` is the logarithm of the product of both rows' counts.
    """
    raise NotImplementedError


def _paired(model: Any, first: Array, second: Array, cosines: Array, out: Array) -> None:
    for index in range(len(out)):
        a, b = first[index], second[index]
        out[index] = -np.inf
        if b[UTTERANCES] > 0.5 and a[ANCHORS] + b[ANCHORS] < 1.5:
            expected = reliability(model, a[UTTERANCES], a[SNR]) * reliability(model, b[UTTERANCES], b[SNR])
            fewer = np.float32(min(a[UTTERANCES], b[UTTERANCES]))
            sizes = np.float32(math.log(a[UTTERANCES] * b[UTTERANCES]))
            out[index] = pair_odds(model, np.float32(cosines[index]), expected, fewer, sizes)


def _heads(rows: Array) -> Array:
    return np.array(rows[:, :DIRECTION], float, order="C")


def log_odds(model: Any, first: Array, second: Array) -> Array:
    """Row by row. It is -inf if the second is empty, or if both are known speakers."""
    out, ours, theirs = np.empty(len(first)), _heads(first), _heads(second)
    a, b = (np.asarray(rows[:, DIRECTION:], float) for rows in (first, second))
    squares = np.einsum("nd,nd->n", a, a) * np.einsum("nd,nd->n", b, b)
    kernel_for(_paired, model)(model, ours, theirs, np.einsum("nd,nd->n", a, b) / np.sqrt(squares + 1e-30), out)
    return out


class _Asking(NamedTuple):
    """Items that are being held against a table."""

    heads: Array
    homes: Array  # or NEW
    ends: Array  # each item's rivals are rows before this
    costs: Array
    highest: Array  # of its cosines so far
    slots: Array
    odds: Array


@inner
def _may_join(asking: _Asking, item: int, table: Array, slot: int) -> bool:
    is_other = slot != asking.homes[item] and slot < asking.ends[item]
    return is_other and asking.heads[item, ANCHORS] + table[slot, ANCHORS] < 1.5


def _best_two(model: Any, asking: _Asking, table: Array, items: Array, rows: Array, cosines: Array) -> None:
    """Let some items meet some rows, which they may have met before."""
    heads, slots, odds = asking.heads, asking.slots, asking.odds
    for place in range(len(items)):
        item, row = items[place], cosines[place]
        highest = asking.highest[item]
        for column in range(len(row)):
            if row[column] > highest and _may_join(asking, item, table, rows[column]):
                highest = row[column]
        asking.highest[item], bar = highest, min(highest, np.float32(_WORTH_SCORING) * highest)
        own, count = reliability(model, heads[item, UTTERANCES], heads[item, SNR]), np.float32(heads[item, UTTERANCES])
        for column in range(len(row)):
            if row[column] >= bar:
                slot = rows[column]
                if not _may_join(asking, item, table, slot) or slot in (slots[item, RIVAL], slots[item, NEXT_RIVAL]):
                    continue
                size = table[slot, UTTERANCES]
                fewer, sizes = min(np.float32(size), count), np.float32(math.log(size * count))
                value = pair_odds(model, row[column], own * reliability(model, size, table[slot, SNR]), fewer, sizes)
                value -= asking.costs[item, slot] if len(asking.costs) else 0
                if value > odds[item, NEXT_RIVAL]:
                    slots[item, NEXT_RIVAL], odds[item, NEXT_RIVAL] = slot, value
                if value > odds[item, RIVAL]:
                    slots[item, NEXT_RIVAL], odds[item, NEXT_RIVAL] = slots[item, RIVAL], odds[item, RIVAL]
                    slots[item, RIVAL], odds[item, RIVAL] = slot, value


def costs_by_label(costs: Array, labels: Array) -> Array:
    """Cannot-link costs add up: this sums their columns by label."""
    return np.array(sum_by_label(costs.T, labels).T, np.float32, order="C") if len(costs) else costs


def costs_between_labels(apart: Array, labels: Array) -> Array:
    return costs_by_label(costs_by_label(apart, labels).T, labels)


class Choices(NamedTuple):
    """Items x options. An option that does not exist has the slot NEW and the odds -inf."""

    slots: Array
    odds: Array  # log odds over standing alone

    @property
    def best(self) -> Array:
        """Each item's likeliest row, or NEW."""
        return self.slots[np.arange(len(self.slots)), self.odds.argmax(axis=1)]

    def lead(self, columns: Array) -> Array:
        """The log odds of one option of each item against all its others."""
        rows, others = np.arange(len(columns)), self.odds.copy()
        others[rows, columns] = -np.inf
        return self.odds[rows, columns] - np.logaddexp.reduce(others, axis=1)

    @property
    def present(self) -> Array:
        """The column of the option that each item has now."""
        return np.where(self.slots[:, HOME] == NEW, ALONE, HOME)


def directions_of_rows(rows: Array) -> Array:
    directions = np.empty((len(rows), rows.shape[1] - DIRECTION), np.float32)
    for block in blocks(len(rows), 1024):
        directions[block] = unit(rows[block, DIRECTION:].astype(np.float32))
    return directions


def batches_of(rows: Array) -> list[Array]:
    """Of equal sizes, and an even number if there are many rows, so that two threads end together."""
    return np.array_split(rows, 2 * -(-len(rows) // (2 * BATCH)) if len(rows) > BATCH // 2 else 1)


class SpeakerTable:
    """Per-speaker sums that items can be held against, by a matrix product."""

    def __init__(self, model: Any, rows: Array) -> None:
        self.model, self.rows = model, rows
        self._heads, self._directions = _heads(rows), directions_of_rows(rows)
        self._lists: InvertedLists | None = None
        self._lock = threading.Lock()

    def index_for(self, items: int, runner: Runner) -> InvertedLists | None:
        """The inverted lists, if they pay for so many items at a time. Asked for early, all threads build them."""
        if min(items, len(self.rows)) <= EXHAUSTIVE:
            return None
        with self._lock:
            self._lists = self._lists or InvertedLists(self._directions, runner)
        return self._lists

    def _meetings(self, directions: Array, odds: Array, probes: Sequence[int]) -> Iterator[tuple[Array, Array, Array]]:
        """Items, rows, and those rows' directions. `odds` is watched: an item that is sure looks no further."""
        items = np.arange(len(directions))
        if not (lists := self.index_for(len(items), Runner(1))):
            everyone = np.arange(len(self.rows))
            yield from ((items[block], everyone, self._directions) for block in blocks(len(items), 256))
            return
        # It must beat all the speakers that it has not met, who together are likelier than a newcomer.
        enough = _SURE + max(0, math.log(self._heads[:, UTTERANCES].sum()) - self.model.log_concentration)
        for skipped, count in itertools.pairwise([0, *probes]):
            for asking, rows in lists.meetings(directions[items], count, skipped):
                yield items[asking], rows, self._directions[rows]
            items = items[odds[items].max(axis=1) < enough]

    def choices(
        self,
        items: Array,
        homes: Array | None = None,
        only_earlier: bool = False,
        costs: Array = NO_COSTS,
        probes: Sequence[int] = PROBES,
    ) -> Choices:
        """`homes` are the rows that already hold the items, or NEW. Rivals may be limited to earlier rows.

        `costs` is items x rows: the nats that cannot-links take off the odds.
        """
        slots, odds = np.full((len(items), 4), NEW), np.full((len(items), 4), -np.inf)
        odds[:, ALONE], rows = 0, slots[:, HOME].copy() if homes is None else homes.astype(np.int64)
        housed = np.flatnonzero(rows != NEW)
        for at in (housed[block] for block in blocks(len(housed), 256)):
            odds[at, HOME] = log_odds(self.model, own := items[at], self.rows[rows[at]] - own)
            odds[at, HOME] -= costs[at, rows[at]] if len(costs) else 0
            slots[at, HOME] = np.where(odds[at, HOME] > -np.inf, rows[at], NEW)
        ends, highest = rows if only_earlier else np.full(len(items), len(self.rows)), np.full(len(items), -2, "f4")
        asking = _Asking(_heads(items), rows, ends, costs, highest, slots, odds)
        directions, best_two = directions_of_rows(items), kernel_for(_best_two, self.model)
        for some, rivals, theirs in self._meetings(directions, odds, probes):
            best_two(self.model, asking, self._heads, some, rivals, directions[some] @ theirs.T)
        return Choices(slots, odds)

    def against_all(self, items: Array) -> Array:
        """Items x rows: every pair's log odds."""
        cosines, heads = unit(items[:, DIRECTION:].astype(np.float32)) @ self._directions.T, items[:, :DIRECTION]
        pairs, out = (
            (heads.repeat(len(self.rows), axis=0), np.tile(self._heads, (len(items), 1))),
            np.empty(cosines.size),
        )
        kernel_for(_paired, self.model)(self.model, *pairs, cosines.ravel().astype(np.float64), out)
        return out.reshape(cosines.shape)

    def neighbours(
        self,
        only_earlier: bool = False,
        costs: Array = NO_COSTS,
        among: Array | None = None,
        runner: Runner | None = None,
    ) -> Choices:
        """The likeliest others of each row, or of those `among` them. Sums find each other sooner than utterances."""
        rows = np.arange(len(self.rows)) if among is None else among

        def of(at: Array) -> Choices:
            return self.choices(self.rows[at], at, only_earlier, costs[at] if len(costs) else costs, PROBES[:-1])

        self.index_for(len(rows), runner := runner or Runner(1))
        found = runner.each(of, batches_of(rows))
        return Choices(*map(np.concatenate, zip(*found, strict=True)))

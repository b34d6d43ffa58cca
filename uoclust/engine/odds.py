"""The log odds that two rows are one speaker, for models that compare directions. Equations: docs/default-method.md.

Such a model is a named tuple, like `evidence.embedding.plda.Plda`, that specialises `reliability` and `pair_odds`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from uoclust.core.arrays import Array, blocks, unit
from uoclust.core.compiled import kernel_for
from uoclust.core.grouping import sum_by_label
from uoclust.engine.gibbs import NEW
from uoclust.engine.table import ANCHORS, MODEL_COLUMNS, UTTERANCES

# The model's columns: the sum of the utterances' signal-to-noise ratios, and the weighted sum of their directions.
SNR, DIRECTION = MODEL_COLUMNS, MODEL_COLUMNS + 1
ALONE, HOME, RIVAL, NEXT_RIVAL = range(4)  # the columns of `Choices`
Real = float | np.float32
NO_COSTS = np.zeros((0, 0), np.float32)
_WORTH_SCORING = 0.6  # of an item's highest cosine; rows further off could not change its choice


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


def log_odds(model: Any, first: Array, second: Array) -> Array:
    """Row by row. It is -inf if the second is empty, or if both are known speakers."""
    out, ours, theirs = np.empty(len(first)), first[:, :DIRECTION].copy(), second[:, :DIRECTION].copy()
    a, b = first[:, DIRECTION:], second[:, DIRECTION:]
    squares = np.einsum("nd,nd->n", a, a) * np.einsum("nd,nd->n", b, b)
    kernel_for(_paired, model)(model, ours, theirs, np.einsum("nd,nd->n", a, b) / np.sqrt(squares + 1e-30), out)
    return out


def _best_two(
    model: Any, items: Array, table: Array, cosines: Array, least: Array, costs: Array, slots: Array, odds: Array
) -> None:
    for item in range(len(items)):
        own, row, bar = reliability(model, items[item, UTTERANCES], items[item, SNR]), cosines[item], least[item]
        for slot in range(len(row)):
            if row[slot] >= bar:
                size = table[slot, UTTERANCES]
                fewer = np.float32(min(size, items[item, UTTERANCES]))
                sizes = np.float32(math.log(size * items[item, UTTERANCES]))
                value = pair_odds(model, row[slot], own * reliability(model, size, table[slot, SNR]), fewer, sizes)
                value -= costs[item, slot] if len(costs) else 0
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


class SpeakerTable:
    """Per-speaker sums that items can be held against, by a matrix product."""

    def __init__(self, model: Any, rows: Array) -> None:
        self.model, self.rows = model, rows
        self._heads = np.ascontiguousarray(rows[:, :DIRECTION])
        self._directions = unit(rows[:, DIRECTION:].astype(np.float32))

    def choices(
        self, items: Array, homes: Array | None = None, only_earlier: bool = False, costs: Array = NO_COSTS
    ) -> Choices:
        """`homes` are the rows that already hold the items, if any do. Rivals may be limited to earlier rows.

        `costs` is items x rows: the nats that cannot-links take off the odds.
        """
        slots, odds = np.full((len(items), 4), NEW), np.full((len(items), 4), -np.inf)
        odds[:, ALONE] = 0
        for block in blocks(len(items) if len(self.rows) else 0, 256):
            some, heads = items[block], np.ascontiguousarray(items[block, :DIRECTION])
            cosines = unit(some[:, DIRECTION:].astype(np.float32)) @ self._directions.T
            if heads[:, ANCHORS].any():
                cosines[np.ix_(heads[:, ANCHORS] > 0, self._heads[:, ANCHORS] > 0)] = -np.inf
            if homes is not None:
                cosines[np.arange(len(some)), homes[block]] = -np.inf
                if only_earlier:
                    cosines[homes[block, None] < np.arange(len(self.rows))] = -np.inf
                odds[block, HOME] = log_odds(self.model, some, self.rows[homes[block]] - some)
                odds[block, HOME] -= costs[block][np.arange(len(some)), homes[block]] if len(costs) else 0
                slots[block, HOME] = np.where(odds[block, HOME] > -np.inf, homes[block], NEW)
            highest = cosines.max(axis=1).clip(-2)
            least = np.minimum(highest, _WORTH_SCORING * highest)
            best_two = kernel_for(_best_two, self.model)
            best_two(self.model, heads, self._heads, cosines, least, costs[block], slots[block], odds[block])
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

    def neighbours(self, only_earlier: bool = False, costs: Array = NO_COSTS) -> Choices:
        """Each row's likeliest others."""
        return self.choices(self.rows, np.arange(len(self.rows)), only_earlier, costs)

"""Agglomeration by log odds, for up to a few thousand rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from uoclust.core.arrays import Array, first_seen_order
from uoclust.core.compiled import inner, kernel_for
from uoclust.core.grouping import sum_by_label
from uoclust.engine.gibbs import NEW
from uoclust.engine.odds import DIRECTION, NO_COSTS, SNR, SpeakerTable, costs_by_label, pair_odds, reliability
from uoclust.engine.table import ANCHORS, UTTERANCES

_NEVER = np.float32(-1e30)


class _Forest(NamedTuple):
    heads: Array  # each root's columns before its direction
    products: Array  # of the roots' directions
    apart: Array  # the cost of joining each two roots; it may be empty
    parents: Array
    chain: Array
    is_final: Array
    # By root, in float32.
    reliabilities: Array
    inverse_lengths: Array
    sizes: Array
    log_sizes: Array  # _NEVER for what is no root
    barred: Array  # _NEVER for a known speaker
    odds: Array  # scratch


@inner
def _describe(forest: _Forest, model: Any, root: int) -> None:
    head = forest.heads[root]
    forest.reliabilities[root] = reliability(model, head[UTTERANCES], head[SNR])
    forest.inverse_lengths[root] = 1 / math.sqrt(max(forest.products[root, root], 1e-20))
    forest.sizes[root], forest.log_sizes[root] = head[UTTERANCES], math.log(head[UTTERANCES])
    forest.barred[root] = _NEVER if head[ANCHORS] > 0 else 0


@inner
def _likeliest(forest: _Forest, model: Any, root: int) -> int:
    """The root that is likeliest to be the same speaker, or NEW if none is likelier so than not."""
    row, odds, reliabilities, inverse = forest.products[root], forest.odds, forest.reliabilities, forest.inverse_lengths
    own, scale, is_known = reliabilities[root], inverse[root], np.float32(forest.barred[root] < 0)
    size, sizes, log_sizes, barred = forest.sizes[root], forest.sizes, forest.log_sizes, forest.barred
    log_size = log_sizes[root]
    for other in range(len(odds)):
        cosine = row[other] * scale * inverse[other]
        fewer, both = min(size, sizes[other]), log_size + log_sizes[other]
        odds[other] = pair_odds(model, cosine, own * reliabilities[other], fewer, both) + is_known * barred[other]
    for other in range(len(forest.apart)):
        odds[other] -= forest.apart[root, other]
    odds[root], best, highest = _NEVER, NEW, np.float32(0)
    for other in range(len(odds)):
        if odds[other] > highest:
            best, highest = other, odds[other]
    return best


@inner
def _merge(forest: _Forest, model: Any, gone: int, kept: int) -> None:
    products, row, lost = forest.products, forest.products[kept], forest.products[gone]
    square = row[kept] + 2 * row[gone] + lost[gone]
    for other in range(len(row)):
        row[other] += lost[other]
    for other in range(len(row)):
        if forest.parents[other] == other:
            products[other, kept] = row[other]
    for other in range(len(forest.apart)):
        forest.apart[kept, other] += forest.apart[gone, other]
        forest.apart[other, kept] = forest.apart[kept, other]
    for column in range(DIRECTION):
        forest.heads[kept, column] += forest.heads[gone, column]
    row[kept], forest.parents[gone], forest.is_final[kept] = square, kept, False
    forest.log_sizes[gone], forest.inverse_lengths[gone], forest.is_final[gone] = _NEVER, 0, True
    _describe(forest, model, kept)


def _nearest_neighbour_chain(forest: _Forest, model: Any) -> None:
    chain, count = forest.chain, len(forest.chain)
    for root in range(count):
        _describe(forest, model, root)
    for first in range(count):
        while not forest.is_final[first]:
            chain[0], length, was_chosen = first, 1, False
            while length:
                top = chain[length - 1]
                best, position = _likeliest(forest, model, top), 0
                if best == NEW and was_chosen:  # the two see their odds differently, by rounding
                    best = chain[length - 2]
                while position < length and chain[position] != best:
                    position += 1
                was_chosen = best != NEW and position == length
                if best == NEW:
                    forest.is_final[top], length = True, length - 1
                elif was_chosen:
                    chain[length], length = best, length + 1
                else:  # a merge can raise odds, so the partner may lie anywhere in the chain
                    _merge(forest, model, top, best)
                    length = position + 1


def agglomerate(model: Any, rows: Array, apart: Array = NO_COSTS) -> Array:
    """Labels, from merging rows that are each other's likeliest while they are likelier one speaker than two.

    `apart` is rows x rows, in float32: the nats that a cannot-link between two takes off their odds.
    """
    count, directions = len(rows), rows[:, DIRECTION:].astype(np.float32)
    parents, heads = np.arange(count), rows[:, :DIRECTION].copy()
    scratch = np.zeros(count, np.int64), np.zeros(count, np.bool_), *np.zeros((6, count), np.float32)
    forest = _Forest(heads, directions @ directions.T, apart.copy(), parents, *scratch)
    kernel_for(_nearest_neighbour_chain, model)(forest, model)
    while (parents != (grandparents := parents[parents])).any():
        parents = grandparents
    return first_seen_order(parents)


def search(model: Any, items: Array, apart: Array = NO_COSTS) -> Array:
    """Agglomerate; then every item but a known speaker takes its likeliest option, given all the others."""
    labels = agglomerate(model, items, apart)
    speakers = SpeakerTable(model, sum_by_label(items, labels))
    best = speakers.choices(items, labels, costs=costs_by_label(apart, labels)).best
    best = np.where(best == NEW, len(items) + np.arange(len(items)), best)
    return first_seen_order(np.where(items[:, ANCHORS] > 0, labels, best))

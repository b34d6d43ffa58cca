"""Sequentially allocated split-merge moves, which change whole clusters at once."""

import math
from typing import Any, NamedTuple

import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.compiled import inner
from uoclust.engine.table import CLUSTERS, Table, add, open_cluster, score, settle, transfer

MOST_SUITORS = 512


class Scratch(NamedTuple):
    pool: Array
    goes_second: Array
    halves: Array

    @classmethod
    def blank(cls, items: int, columns: int) -> Scratch:
        return cls(np.zeros(items, np.int64), np.zeros(items, np.bool_), np.zeros((2, columns)))


@inner
def _partner(table: Table, model: Any, first: int, rng: np.random.Generator) -> int:
    """The most similar of a random number of random items.

    A uniform partner is rarely worth merging with. This choice ignores the labels, so it cancels in the acceptance.
    """
    others = len(table.items) - 1
    partner, best = -1, -np.inf
    for _ in range(int(min(others, MOST_SUITORS) ** rng.random())):
        other = int(rng.random() * others)
        other += other >= first
        gain = score(model, table.size_offset, table.items[first], table.items[other], 1.0) - table.alone[other]
        if partner < 0 or gain > best:
            partner, best = other, gain
    return partner


@inner
def _allocate(
    table: Table, scratch: Scratch, model: Any, first: int, second: int, temperature: float, rng: np.random.Generator
) -> tuple[int, float, float]:
    """Deal the pair's cluster mates to its two members in random order: afresh for a split, as they lie for a merge.

    Returns how many were dealt, the log probability of the deal, and the two halves' total score.
    """
    home, away, pool, halves = table.labels[first], table.labels[second], scratch.pool, scratch.halves
    count = 0
    for item in range(len(table.items)):
        if (table.labels[item] == home or table.labels[item] == away) and item != first and item != second:
            place = int(rng.random() * (count + 1))
            pool[count] = pool[place]
            pool[place] = item
            count += 1
    for column in range(halves.shape[1]):
        halves[0, column], halves[1, column] = table.items[first, column], table.items[second, column]
    score_first, score_second, log_probability = table.alone[first], table.alone[second], 0.0
    for item in pool[:count]:
        with_first = score(model, table.size_offset, halves[0], table.items[item], 1.0)
        with_second = score(model, table.size_offset, halves[1], table.items[item], 1.0)
        odds = ((with_second - score_second) - (with_first - score_first)) / temperature
        goes_second = rng.random() * (1 + math.exp(-odds)) < 1 if home == away else table.labels[item] == away
        against = -odds if goes_second else odds
        log_probability -= max(against, 0.0) + math.log1p(math.exp(-abs(against)))
        scratch.goes_second[item] = goes_second
        add(halves[int(goes_second)], table.items[item], 1.0)
        score_first, score_second = (score_first, with_second) if goes_second else (with_first, score_second)
    return count, log_probability, score_first + score_second


def propose(
    table: Table, scratch: Scratch, model: Any, proposals: int, temperature: float, rng: np.random.Generator
) -> None:
    for _ in range(proposals if len(table.items) > 1 else 0):
        first = int(rng.random() * len(table.items))
        second = _partner(table, model, first, rng)
        home, away, clusters = table.labels[first], table.labels[second], table.counters[CLUSTERS]
        threshold = math.log(1 - rng.random())
        splitting = home == away
        change = table.by_count[clusters + (1 if splitting else -1)] - table.by_count[clusters] - table.scores[home]
        if not splitting:
            change += score(model, table.size_offset, table.sums[home], table.sums[away], 1.0) - table.scores[away]
        if change == -np.inf or (not splitting and change / temperature <= threshold):
            continue  # the reverse deal's probability could only lower a merge's acceptance
        count, log_probability, halves_score = _allocate(table, scratch, model, first, second, temperature, rng)
        if splitting:
            accepted = (change + halves_score) / temperature - log_probability > threshold
        else:
            accepted = change / temperature + log_probability > threshold
        if accepted:
            target = open_cluster(table) if splitting else home
            transfer(table, second, target)
            for item in scratch.pool[:count]:
                if scratch.goes_second[item]:
                    transfer(table, item, target)
            settle(table, model, target)
            settle(table, model, away)

"""The table of per-speaker sums, and the compiled operations on it that every move shares.

An item is a row of additive statistics: one utterance, or a group that must stay together. A cluster's row is the
sum of its items' rows, and the log joint is the sum of the clusters' scores plus a term for their number.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.compiled import inner

# The first columns of a row; the speaker model owns the rest.
UTTERANCES, ANCHORS, MODEL_COLUMNS = 0, 1, 2
# Entries of `Table.counters`.
CLUSTERS, CLOCK = 0, 1


class Table(NamedTuple):
    items: Array
    alone: Array  # each item's score as a cluster of its own
    labels: Array  # each item's slot
    sums: Array  # by slot, like the next three
    scores: Array
    sizes: Array
    changed_at: Array
    slots: Array  # those in use, least recently changed first, and then the free ones
    counters: Array
    by_count: Array  # log prior of each number of clusters
    size_offset: float  # a cluster of n utterances has log prior lgamma(n + size_offset)
    zero: Array


def evidence(model: Any, first: Array, second: Array, sign: float) -> float:
    """Log marginal likelihood of the statistics `first + sign * second`. Each speaker model specialises it."""
    raise NotImplementedError


@inner
def log_gamma(x: float) -> float:
    """Stirling's series, to about 1e-13 and several times faster than the C library's."""
    shift = 1.0
    while x < 8.0:
        shift *= x
        x += 1.0
    r = 1.0 / (x * x)
    series = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r * (1 / 1188 - r * 691 / 360360))))) / x
    result = (x - 0.5) * math.log(x) - x + 0.9189385332046727 + series
    return result if shift == 1.0 else result - math.log(shift)


@inner
def score(model: Any, size_offset: float, first: Array, second: Array, sign: float) -> float:
    """A cluster's share of the log joint. An anchor is a known speaker, and two cannot share a cluster."""
    if first[ANCHORS] + sign * second[ANCHORS] > 1.5:
        return -np.inf
    utterances = first[UTTERANCES] + sign * second[UTTERANCES]
    return log_gamma(utterances + size_offset) + evidence(model, first[MODEL_COLUMNS:], second[MODEL_COLUMNS:], sign)


@inner
def add(total: Array, row: Array, sign: float) -> None:
    for column in range(len(total)):
        total[column] += sign * row[column]


@inner
def open_cluster(table: Table) -> int:
    table.counters[CLUSTERS] += 1
    return table.slots[table.counters[CLUSTERS] - 1]


@inner
def transfer(table: Table, item: int, target: int) -> None:
    """Move an item. Call `settle` on both clusters afterwards."""
    source = table.labels[item]
    add(table.sums[source], table.items[item], -1.0)
    add(table.sums[target], table.items[item], 1.0)
    table.sizes[source] -= 1
    table.sizes[target] += 1
    table.labels[item] = target


@inner
def settle(table: Table, model: Any, slot: int) -> None:
    """Rescore a cluster that changed and mark it as the latest to do so; free it if it is empty."""
    last = table.counters[CLUSTERS] - 1
    position, carried = last, slot
    while True:
        table.slots[position], carried = carried, table.slots[position]
        if carried == slot:
            break
        position -= 1
    table.counters[CLOCK] += 1
    table.changed_at[slot] = table.counters[CLOCK]
    if table.sizes[slot]:
        table.scores[slot] = score(model, table.size_offset, table.sums[slot], table.zero, 1.0)
    else:
        add(table.sums[slot], table.sums[slot], -1.0)
        table.scores[slot] = 0.0
        table.counters[CLUSTERS] = last


def rescore(table: Table, model: Any) -> None:
    """Compute every sum and score afresh from the items and their labels."""
    table.counters[CLOCK] += 1
    for slot in table.slots[: table.counters[CLUSTERS]]:
        add(table.sums[slot], table.sums[slot], -1.0)
    for item in range(len(table.items)):
        table.alone[item] = score(model, table.size_offset, table.items[item], table.zero, 1.0)
        add(table.sums[table.labels[item]], table.items[item], 1.0)
    for slot in table.slots[: table.counters[CLUSTERS]]:
        table.scores[slot] = score(model, table.size_offset, table.sums[slot], table.zero, 1.0)
        table.changed_at[slot] = table.counters[CLOCK]

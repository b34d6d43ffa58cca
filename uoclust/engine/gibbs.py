"""Collapsed Gibbs sampling of one item's cluster at a time (UO-DPMM, Table 1 and Eq. 11).

Few clusters change between two visits to an item. So each item remembers its best few gains and a ceiling on all the
others, and a visit computes gains only for clusters that changed. If the ceiling is not negligible, the visit computes
them all. The draw is therefore exact to rounding, in memory that is linear in the number of items.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.compiled import inner
from uoclust.engine.table import CLOCK, CLUSTERS, Table, open_cluster, score, settle, transfer

SHORTLIST = 8
NEGLIGIBLE = 45.0  # nats below the best option: a relative probability of 3e-20
NEW = -1


class Memory(NamedTuple):
    slots: Array  # items x SHORTLIST, like `gains`
    gains: Array
    lengths: Array
    ceilings: Array
    seen_at: Array
    options: Array  # scratch for one visit, like `weights`
    weights: Array

    @classmethod
    def blank(cls, items: int) -> Memory:
        shape = (items, SHORTLIST)
        return cls(
            np.zeros(shape, np.int32),
            np.zeros(shape),
            np.zeros(items, np.int64),
            np.full(items, -np.inf),
            np.full(items, -1, np.int64),
            np.zeros(items + 2, np.int64),
            np.zeros(items + 2),
        )


@inner
def _remember(slots: Array, gains: Array, length: int, slot: int, gain: float) -> tuple[int, float]:
    """Offer a gain to a shortlist. Returns its new length and the gain that found no room."""
    if length < SHORTLIST:
        slots[length], gains[length] = slot, gain
        return length + 1, -np.inf
    worst = 0
    for position in range(1, SHORTLIST):
        if gains[position] < gains[worst]:
            worst = position
    if gain > gains[worst]:
        slots[worst], gains[worst], gain = slot, gain, gains[worst]
    return length, gain


@inner
def weigh(table: Table, memory: Memory, model: Any, item: int, temperature: float) -> tuple[int, float]:
    """Put the item's options and their weights in the scratch arrays. Returns their number and total weight."""
    row, home, clusters = table.items[item], table.labels[item], table.counters[CLUSTERS]
    is_alone = table.sizes[home] == 1
    others = clusters - 1 if is_alone else clusters
    options, weights, slots, gains = memory.options, memory.weights, memory.slots[item], memory.gains[item]
    since, ceiling = memory.seen_at[item], memory.ceilings[item]
    join_prior = table.by_count[others]
    while True:
        options[0], weights[0] = NEW, table.alone[item] + table.by_count[others + 1]
        count, length = 1, 0
        for position in range(memory.lengths[item]):
            if table.changed_at[slots[position]] <= since:
                slots[length], gains[length] = slots[position], gains[position]
                options[count], weights[count] = slots[length], gains[length] + join_prior
                count, length = count + 1, length + 1
        unseen = ceiling
        for position in range(clusters - 1, -1, -1):
            slot = table.slots[position]
            if table.changed_at[slot] <= since:
                break
            if slot == home and is_alone:
                continue
            sign = -1.0 if slot == home else 1.0
            gain = sign * (score(model, table.size_offset, table.sums[slot], row, sign) - table.scores[slot])
            if gain > unseen:
                options[count], weights[count] = slot, gain + join_prior
                count += 1
            if gain > ceiling:
                length, dropped = _remember(slots, gains, length, slot, gain)
                ceiling = max(ceiling, dropped)
        best = -np.inf
        for position in range(count):
            best = max(best, weights[position])
        if since < 0 or unseen + join_prior < best - NEGLIGIBLE * temperature:
            break
        since, ceiling = -1, -np.inf
    memory.lengths[item], memory.ceilings[item], memory.seen_at[item] = length, ceiling, table.counters[CLOCK]
    total = 0.0
    for position in range(count):
        below = (best - weights[position]) / temperature
        weights[position] = math.exp(-below) if below < NEGLIGIBLE else 0.0
        total += weights[position]
    return count, total


@inner
def pick(weights: Array, count: int, threshold: float) -> int:
    """The position at which the running sum of the weights passes `threshold`."""
    chosen = 0
    for position in range(count):
        if weights[position] > 0:
            chosen = position
            threshold -= weights[position]
            if threshold < 0:
                break
    return chosen


@inner
def move(table: Table, model: Any, item: int, target: int) -> None:
    home = table.labels[item]
    if target == home or (target == NEW and table.sizes[home] == 1):
        return
    if target == NEW:
        target = open_cluster(table)
    transfer(table, item, target)
    settle(table, model, target)
    settle(table, model, home)


def sweep(table: Table, memory: Memory, model: Any, order: Array, uniforms: Array, temperature: float) -> None:
    for step in range(len(order)):
        count, total = weigh(table, memory, model, order[step], temperature)
        move(table, model, order[step], memory.options[pick(memory.weights, count, uniforms[step] * total)])

"""Bringing a count within given bounds, by the likeliest merges or the likeliest splits."""

import heapq
from collections.abc import Callable
from typing import Any

import numpy as np

from uoclust.core.arrays import Array, first_seen_order, unit
from uoclust.core.grouping import members_by_label, sum_by_label
from uoclust.engine.odds import DIRECTION, NO_COSTS, RIVAL, SpeakerTable, costs_between_labels, costs_by_label, log_odds
from uoclust.engine.table import ANCHORS

_POWER_ITERATIONS = 8


def merge_down_to(model: Any, table: Array, most: float, apart: Array = NO_COSTS) -> Array:
    """Where each row goes. A round makes at most half of the merges still needed, so later ones see the earlier."""
    rows = np.arange(len(table))
    while len(table) > most:
        slots, odds = SpeakerTable(model, table).neighbours(costs=apart)
        into, merged = np.arange(len(table)), set[int]()
        for row in np.argsort(-odds[:, RIVAL], kind="stable")[: max(1, (len(table) - int(most)) // 2)].tolist():
            if odds[row, RIVAL] > -np.inf and merged.isdisjoint(pair := (row, int(slots[row, RIVAL]))):
                into[row] = pair[1]
                merged.update(pair)
        assert merged, "more known speakers than the bound allows"
        into = first_seen_order(into)
        table, rows = sum_by_label(table, into), into[rows]
        apart = costs_between_labels(apart, into)
    return rows


def halves(model: Any, items: Array) -> tuple[float, Array]:
    """A cut across the principal axis, and the log likelihood ratio of leaving it unmade."""
    centred = unit(items[:, DIRECTION:].astype(np.float32))
    centred -= centred.mean(axis=0)
    axis = centred[np.einsum("nd,nd->n", centred, centred).argmax()]
    for _ in range(_POWER_ITERATIONS):
        axis = unit(centred.T @ (centred @ axis))
    side = centred @ axis > 0
    if side.all() or not side.any():
        side = np.arange(len(items)) % 2 == 0
    first, second = sum_by_label(items, side.astype(np.int64))[:, None]
    first[0, ANCHORS] = 0
    # With the count given, nothing favours one large speaker and one tiny.
    return float(log_odds(model.without_size_prior(1), first, second)[0]), side


def split_up_to(model: Any, items_at: Callable[[Array], Array], labels: Array, fewest: int) -> Array:
    """New labels. `items_at` gives the rows of any items, so that only one cluster's are held at a time."""
    labels, cuts = labels.copy(), list[tuple[float, int, Array, Array]]()

    def consider(members: Array) -> None:
        if len(members) > 1:
            ratio, side = halves(model, items_at(members))
            heapq.heappush(cuts, (ratio, int(members[0]), members[side], members[~side]))

    count = int(labels.max()) + 1
    if count < fewest:
        for members in members_by_label(labels):
            consider(members)
    for label in range(count, fewest):
        _, _, moved, kept = heapq.heappop(cuts)
        labels[moved] = label
        consider(moved)
        consider(kept)
    return labels


def enforce_count_bounds(
    model: Any, items: Array, labels: Array, bounds: tuple[int, float], apart: Array = NO_COSTS
) -> Array:
    """Labels within the bounds. If they had to change, items then choose again among the clusters."""
    if bounds[0] <= labels.max() + 1 <= bounds[1]:
        return labels
    labels = split_up_to(model, items.__getitem__, labels, bounds[0])
    labels = merge_down_to(model, sum_by_label(items, labels), bounds[1], costs_between_labels(apart, labels))[labels]
    choices = SpeakerTable(model, sum_by_label(items, labels)).choices(
        items, labels, costs=costs_by_label(apart, labels)
    )
    moves = (choices.odds[:, RIVAL] > choices.odds[np.arange(len(items)), choices.present]) & (items[:, ANCHORS] == 0)
    moves &= np.bincount(labels, ~moves)[labels] > 0  # no cluster may empty
    return first_seen_order(np.where(moves, choices.slots[:, RIVAL], labels))

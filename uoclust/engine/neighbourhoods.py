"""Sampling at archive size: each neighbourhood of similar items has a chain of its own.

Each round draws the neighbourhoods anew around whole clusters, so a speaker cut by a border can join up later.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from uoclust.core.arrays import Array, ArrayDict, first_seen_order
from uoclust.core.grouping import members_by_label, sum_by_label
from uoclust.engine.chain import Schedule, sample
from uoclust.engine.partition import Partition
from uoclust.engine.priors import chinese_restaurant
from uoclust.runtime.runner import Kind, Runner

SIZE, ROUNDS = 4000, 4
_BRIEF = 50_000_000  # visits in a round, up to which it is done sooner than jobs would start


def _divide(places: Array, sizes: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Halve the places again and again, across a direction in which they spread widely."""
    waiting = [np.arange(len(places))]
    while waiting:
        members = waiting.pop()
        if len(members) == 1 or sizes[members].sum() <= SIZE:
            yield members
            continue
        centred, direction = places[members] - places[members].mean(axis=0), rng.normal(size=places.shape[1])
        order = members[np.argsort(centred @ (centred.T @ (centred @ direction)), kind="stable")]
        middle = np.searchsorted(np.cumsum(sizes[order]), sizes[order].sum() * rng.uniform(0.4, 0.6))
        waiting += np.split(order, [np.clip(middle, 1, len(order) - 1)])


def sample_locally(
    model: Any, items: Array, places: Array, log_concentration: float, schedule: Schedule, seed: int, runner: Runner
) -> Array:
    """Labels for the items, whose `places` say which are similar."""
    labels, kind = np.arange(len(items)), Kind.BRIEF if len(items) * schedule.sweeps <= _BRIEF else Kind.USUAL
    for turn in range(ROUNDS):
        sizes = np.bincount(labels)
        groups = list(
            _divide(sum_by_label(places, labels) / sizes[:, None], sizes, np.random.default_rng([seed, turn]))
        )
        group_of = np.repeat(range(len(groups)), list(map(len, groups)))[np.argsort(np.concatenate(groups))][labels]
        members = members_by_label(group_of)

        def chain(index: int, turn: int = turn, labels: Array = labels, members: list[Array] = members) -> ArrayDict:
            own, rng = items[members[index]], np.random.default_rng([seed, turn, index])
            prior, start = chinese_restaurant(log_concentration, len(own)), None
            if turn:
                before = first_seen_order(labels[members[index]])
                whole = Partition(model, sum_by_label(own, before), prior, np.arange(before.max() + 1))
                start = sample(whole, Schedule(5), rng, runner).labels[before]
            return {
                "labels": first_seen_order(sample(Partition(model, own, prior, start), schedule, rng, runner).labels)
            }

        parts = runner.phase(f"round{turn + 1}", len(members), chain, kind=kind)
        labels, taken = np.empty_like(labels), 0
        for own, part in zip(members, parts, strict=True):
            labels[own], taken = taken + part["labels"], taken + part["labels"].max() + 1
    return labels

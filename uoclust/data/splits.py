"""Dealing whole speakers into sets of given shares."""

import itertools
from collections.abc import Sequence

import numpy as np

from uoclust.core.arrays import Array

_STARTS = 32
_NEAR_ENOUGH = 1e-4  # of the total; the first start that comes this near is kept, so that the seed matters


def _dealt(sizes: Array, targets: Array, rng: np.random.Generator) -> Array:
    """In random order, so that no set gets the talkative ones; each to the set that is least full."""
    sets, wanted, held = np.zeros(len(sizes), int), targets.tolist(), [0.0] * len(targets)
    for index in rng.permutation(len(sizes)).tolist():
        sets[index] = chosen = min(range(len(held)), key=lambda each: held[each] / wanted[each])
        held[chosen] += sizes[index]
    return sets


def _best_exchange(sizes: Array, sets: Array, excess: Array, giver: int, taker: int) -> tuple[float, int, int]:
    """The fall in squared error, the speaker to give, and the one to get back (-1 for none)."""
    given, back = np.flatnonzero(sets == giver), np.flatnonzero(sets == taker)
    if len(given) > 1:  # no set is left empty
        back = np.append(-1, back)
    returned, gap = np.where(back < 0, 0, sizes[back]), excess[giver] - excess[taker]
    nearest = np.searchsorted((returned[1:] + returned[:-1]) / 2, sizes[given] - gap / 2)
    moved = sizes[given] - returned[nearest]
    best = int((gains := 2 * moved * (gap - moved)).argmax())
    return float(gains[best]), int(given[best]), int(back[nearest[best]])


def _improved(sizes: Array, sets: Array, targets: Array) -> tuple[float, Array]:
    """Move and swap speakers while that helps. `sizes` are in rising order."""
    while True:
        excess = np.bincount(sets, sizes, len(targets)) - targets
        pairs = itertools.permutations(range(len(targets)), 2)
        (gain, given, back), (giver, taker) = max((_best_exchange(sizes, sets, excess, *pair), pair) for pair in pairs)
        if gain < 1e-14:
            return float(np.linalg.norm(excess)), sets
        sets[given] = taker
        if back >= 0:
            sets[back] = giver


def split_speakers(seconds: Sequence[float], shares: Sequence[float], seed: int) -> list[int]:
    """Each speaker's set. Every set gets at least one, so there must be as many speakers as shares."""
    if len(shares) == 1:
        return [0] * len(seconds)
    order, rng = np.argsort(seconds, kind="stable"), np.random.default_rng(seed)
    sizes = np.maximum(np.array(seconds)[order], 1e-3)
    sizes, targets, found = sizes / sizes.sum(), np.array(shares) / sum(shares), list[tuple[float, Array]]()
    while len(found) < _STARTS and not (found and found[-1][0] < _NEAR_ENOUGH):
        found.append(_improved(sizes, _dealt(sizes, targets, rng), targets))
    return min(found, key=lambda each: each[0])[1][np.argsort(order)].tolist()

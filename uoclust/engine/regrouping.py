"""Merging and splitting the clusters of a table too large for one agglomeration, a few related rows at a time."""

from typing import Any

import numpy as np

from uoclust.core.arrays import Array, blocks, first_seen_order
from uoclust.core.grouping import sum_by_label
from uoclust.engine.gibbs import NEW
from uoclust.engine.linkage import agglomerate
from uoclust.engine.odds import RIVAL, SpeakerTable
from uoclust.runtime.runner import Runner

_MERGED_TOGETHER, _SPLIT_TOGETHER = 1024, 128  # rows


def _components(partners: Array) -> Array:
    """Of the graph in which each node points to one: the least node on the cycle that it leads to."""
    least, ahead = np.arange(len(partners)), partners
    for _ in range(len(partners).bit_length()):
        least, ahead = np.minimum(least, least[ahead]), ahead[ahead]
    return least[ahead]


def merged(model: Any, table: Array, changed: Array, runner: Runner) -> Array:
    """Where each row goes, when the `changed` ones are agglomerated with their likeliest others."""
    slots, odds = SpeakerTable(model, table).neighbours(among=changed, runner=runner)
    partners, into, is_paired = np.arange(len(table)), np.arange(len(table)), odds[:, RIVAL] > 0
    partners[changed[is_paired]] = slots[is_paired, RIVAL]
    paired = np.union1d(changed[is_paired], slots[is_paired, RIVAL])
    paired = paired[np.argsort(_components(partners)[paired], kind="stable")]
    groups = [paired[block] for block in blocks(len(paired), _MERGED_TOGETHER)]
    for rows, labels in zip(groups, runner.each(lambda rows: agglomerate(model, table[rows]), groups), strict=True):
        into[rows] = rows[np.unique(labels, return_index=True)[1]][labels]
    return first_seen_order(into)


def regrouped(model: Any, items: Array, homes: Array, table: Array) -> Array:
    """For some members of some clusters, sorted by cluster: each one's row of `table`, or -2, -3 ... for new ones.

    They are agglomerated by themselves first. One at a time, a second speaker's utterances each look near enough to
    the rest of the cluster; together they do not.
    """
    starts = np.flatnonzero(np.diff(homes, prepend=NEW))
    starts, wanted = starts[np.unique(starts // _SPLIT_TOGETHER, return_index=True)[1]], np.empty_like(homes)
    for block in map(slice, starts, [*starts[1:], len(homes)], strict=False):
        rows, inside = np.unique(homes[block], return_inverse=True)
        groups, rests = agglomerate(model, items[block]), table[rows] - sum_by_label(items[block], inside)
        of_rests, of_groups = np.split(
            agglomerate(model, np.concatenate([rests, sum_by_label(items[block], groups)])), [len(rows)]
        )
        names, found = np.empty(len(rows) + len(of_groups), homes.dtype), of_groups[groups]
        names[found] = NEW - 1 - np.arange(block.start, block.stop)
        names[of_rests] = rows
        wanted[block] = np.where(found == of_rests[inside], homes[block], names[found])
    return wanted

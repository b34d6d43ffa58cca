"""A user's corrections to a stored model. Renamed and merged speakers are pinned, so updates never undo them."""

from dataclasses import replace

import numpy as np

from uoclust.errors import InputError, some
from uoclust.grouping import sum_by_label
from uoclust.registry.model import Registry


def _label(registry: Registry, name: str) -> int:
    if name not in registry.names:
        raise InputError(f"there is no speaker {name}; the speakers are {some(registry.names)}")
    return registry.names.index(name)


def rename(registry: Registry, old: str, new: str) -> Registry:
    label = _label(registry, old)
    if new != old and new in registry.names:
        raise InputError(f"there is a speaker {new} already; to join the two, use --merge {old} {new}")
    names = [new if name == old else name for name in registry.names]
    return replace(registry, names=names, pinned=registry.pinned | (registry.labels == label))


def merge(registry: Registry, source: str, target: str) -> Registry:
    gone, kept, rows = _label(registry, source), _label(registry, target), np.arange(len(registry.names))
    if gone == kept:
        raise InputError(f"cannot merge {source} with itself")
    rows[gone] = kept
    rows -= rows > gone
    labels, names = rows[registry.labels], [name for name in registry.names if name != source]
    pinned = registry.pinned | (labels == rows[kept])
    return replace(registry, names=names, labels=labels, pinned=pinned, table=sum_by_label(registry.table, rows))


def forget(registry: Registry, name: str) -> Registry:
    """Remove a speaker's sums, points and utterances."""
    gone = _label(registry, name)
    if len(registry.names) == 1:
        raise InputError(f"{name} is the only speaker left; delete the directory instead")
    items = registry.labels != gone
    renumbered, utterances, sampled = np.cumsum(items) - 1, items[registry.item_of], items[registry.sample]
    return replace(
        registry,
        roster=registry.roster.where(utterances),
        item_of=renumbered[registry.item_of[utterances]],
        origin_of=registry.origin_of[utterances],
        labels=(registry.labels - (registry.labels > gone))[items],
        confidence=registry.confidence[items],
        pinned=registry.pinned[items],
        names=[other for other in registry.names if other != name],
        table=np.delete(registry.table, gone, axis=0),
        sample=renumbered[registry.sample[sampled]],
        points=registry.points[sampled],
    )

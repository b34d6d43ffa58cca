"""A user's corrections to a stored model. Renamed and merged speakers are pinned, so updates never undo them."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from uoclust.archive.marks import STAMP, mark_of_id
from uoclust.archive.model import Registry
from uoclust.archive.naming import id_for, new_name
from uoclust.core.arrays import by_utterance
from uoclust.core.errors import InputError
from uoclust.core.grouping import sum_by_label
from uoclust.evidence.embedding.scoring import fit_scoring


def _without(registry: Registry, speaker: str) -> dict[str, Any]:
    """The fields that only name speakers."""
    return {
        "names": [name for name in registry.names if name != speaker],
        "serials": np.delete(registry.serials, registry.names.index(speaker)),
        "full_names": {other: name for other, name in registry.full_names.items() if other != speaker},
    }


def rename(registry: Registry, old: str, name: str) -> Registry:
    """`old` is an id, like the speakers of `merge` and `forget`."""
    label, name, others = registry.names.index(old), new_name(name), _without(registry, old)
    if registry.find(name) not in (None, old):
        raise InputError(f"there is a speaker {name} already; to join the two, use --merge {shlex.join([old, name])}")
    new = old if registry.full_names.get(old) == name else id_for(name, set(others["names"]))
    return replace(
        registry,
        names=[new if each == old else each for each in registry.names],
        full_names=others["full_names"] | ({new: name} if new != name else {}),
        pinned=registry.pinned | (registry.labels == label),
    )


def merge(registry: Registry, source: str, target: str) -> Registry:
    gone, kept, rows = registry.names.index(source), registry.names.index(target), np.arange(len(registry.names))
    if gone == kept:
        raise InputError(f"cannot merge {source} with itself")
    rows[gone] = kept
    rows -= rows > gone
    labels = rows[registry.labels]
    pinned, table = registry.pinned | (labels == rows[kept]), sum_by_label(registry.table, rows)
    return replace(registry, labels=labels, pinned=pinned, table=table, **_without(registry, source))


def _rescaled(registry: Registry) -> Registry:
    """The scale holds directions of the speakers that it was inferred from, so it is inferred from those who remain."""
    if len(registry.sample) < len(registry.labels):
        return registry
    scoring, table = fit_scoring(
        registry.embeddings, registry.scoring.width, registry.scoring.calibration, registry.labels
    )
    return replace(registry, scoring=scoring, table=table)


def forget(registry: Registry, name: str) -> Registry:
    """Remove a speaker's sums, embeddings and utterances. Only their marks stay, so that no update adds them again."""
    gone = registry.names.index(name)
    if len(registry.names) == 1:
        raise InputError(f"{name} is the only speaker left; delete the directory instead")
    items = registry.labels != gone
    renumbered, sampled = np.cumsum(items) - 1, items[registry.sample]
    utterances = by_utterance(items, registry.item_of, True)
    lost, roster = registry.roster.where(~utterances), registry.roster.where(utterances)
    ids, lengths = lost.units(registry.diarized)
    by_id = [mark_of_id(name) for name in ids]
    by_id += [mark_of_id(ids[row], lengths[row]) for row in np.flatnonzero(lost.marks[:, STAMP] == 0)]
    left = {*roster.keys, *roster.recordings}

    def without_them(origin: dict[str, Any]) -> dict[str, Any]:
        """An id of the input that is also a stored one must not come to stand for the forgotten audio."""
        renames = origin.get("ids", {}).items()
        ids = {a: b if b in left else f"{a} forgotten" for a, b in renames if {a, b} & left}
        return origin | {"ids": ids, "counted": [name for name in origin.get("counted", ()) if name in left]}

    rest = replace(
        registry,
        roster=roster,
        item_of=by_utterance(renumbered, registry.item_of[utterances], -1),
        origin_of=registry.origin_of[utterances],
        origins=[without_them(origin) for origin in registry.origins],
        labels=(registry.labels - (registry.labels > gone))[items],
        confidence=registry.confidence[items],
        pinned=registry.pinned[items],
        table=np.delete(registry.table, gone, axis=0),
        sample=renumbered[registry.sample[sampled]],
        embeddings=registry.embeddings[sampled],
        forgotten=np.unique(
            np.concatenate([registry.forgotten, lost.marks[lost.marks > 0], np.array(by_id, np.uint64)])
        ),
        **_without(registry, name),
    )
    return _rescaled(rest)


def changes(edits: Sequence[Sequence[str]]) -> Iterable[str]:
    """A line for each edit, in which no forgotten speaker is named, by any name that they had."""
    lines, gone = [], set[str]()
    for kind, *names in reversed(edits):
        if kind == "forget" or names[-1] in gone:
            gone = gone - {names[-1]} | {names[0]} if kind == "rename" else gone | {names[0]}
            lines += ["forget"] * (kind == "forget")
        else:
            gone.discard(names[0])
            lines.append(" ".join([kind, *names]))
    return reversed(lines)

"""What a corrections file makes of a labelling, and of the stored model behind it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uoclust.archive.model import Registry
from uoclust.archive.naming import id_for, new_name, next_number, normal_name
from uoclust.core.arrays import Array, by_utterance
from uoclust.core.errors import InputError, some
from uoclust.core.grouping import sum_by_label
from uoclust.data.flags import Flag
from uoclust.data.roster import Roster
from uoclust.encoders.streams import split_streams
from uoclust.engine.table import ANCHORS
from uoclust.io.corrections import Corrections


class Relabelling(NamedTuple):
    labels: Array  # by utterance, like the next; -1 for no speaker
    is_placed: Array  # the user moved, confirmed or excluded this one
    successors: Array  # by old speaker, like the next two: the new label, or -1 if nobody is left
    is_kept: Array  # the new speaker goes on from this one, and the others of that label are joined to it
    is_vouched: Array  # named or joined
    ids: list[str]  # by new label
    full_names: dict[str, str]

    def flagged(self, roster: Roster) -> Roster:
        """What the user has placed is speech, unless it is excluded."""
        flags = roster.flags.copy()
        flags[self.is_placed] &= np.uint8(~(Flag.NOSPEECH | Flag.EXCLUDED))
        flags[self.is_placed & (self.labels < 0)] |= np.uint8(Flag.EXCLUDED)
        return replace(roster, flags=flags)


def _check(wanted: Corrections, keys: Sequence[str], ids: Sequence[str]) -> None:
    if unknown := {*wanted.names, *wanted.joins, *wanted.joins.values(), *wanted.moves.values()}.difference(ids):
        raise InputError(f"the result has no speaker {some(unknown)}")
    if unknown := set(wanted.utterances).difference(keys):
        raise InputError(f"the result has no utterance {some(unknown)}")
    if twice := [key for key, count in Counter(wanted.utterances).items() if count > 1]:
        raise InputError(f"{some(twice)} can be moved or excluded only once")
    if odd := wanted.joins.keys() & {*wanted.joins.values(), *wanted.names}:
        raise InputError(f"{some(odd)} is joined to another speaker, so name or join that one instead")


def _ids(names: Sequence[str], unchanged: Mapping[str, str]) -> list[str]:
    """`unchanged` has the ids of those who keep their names."""
    held = set(unchanged.values())
    if clashes := [name for name in names if name in held and name not in unchanged]:
        raise InputError(f"{some(clashes)} is the id of a speaker with another name, so give that name or a new one")
    taken, ids = {*held, *names}, []
    for name in names:
        ids.append(unchanged.get(name) or id_for(name, taken))
        taken.add(ids[-1])
    return ids


def relabelling(
    wanted: Corrections, keys: Sequence[str], labels: Array, ids: Sequence[str], full_names: Mapping[str, str]
) -> Relabelling:
    """Speakers who end with the same name are one. `ids` are by label."""
    _check(wanted, keys, ids)
    before = {speaker: normal_name(full_names.get(speaker, speaker)) for speaker in ids}
    given = before | {speaker: new_name(name) for speaker, name in wanted.names.items()}
    after = {speaker: given[wanted.joins.get(speaker, speaker)] for speaker in ids}
    placed = {key: after[speaker] for key, speaker in wanted.moves.items()}
    placed |= {key: new_name(name) for key, name in wanted.new_speakers.items()}
    number = {name: label for label, name in enumerate(dict.fromkeys([*after.values(), *placed.values()]))}
    successors = np.array([number[name] for name in after.values()], np.int64)
    targets = {key: number[name] for key, name in placed.items()} | dict.fromkeys(wanted.exclusions, -1)
    is_placed, new = np.array([key in targets for key in keys], bool), by_utterance(successors, labels, -1)
    new[is_placed] = [targets[key] for key in keys if key in targets]
    if not (is_used := np.bincount(new + 1, minlength=len(number) + 1)[1:] > 0).any():
        raise InputError("it excludes everything, so no result would be left")

    sizes = np.bincount(labels + 1, minlength=len(ids) + 1)[1:]
    is_same = np.array([before[speaker] == after[speaker] for speaker in ids], bool)
    order = np.lexsort((-sizes, ~is_same))
    is_kept = np.isin(np.arange(len(ids)), order[np.unique(successors[order], return_index=True)[1]])
    is_vouched = np.isin(ids, list(wanted.names)) | (np.bincount(successors)[successors] > 1)
    names = [name for name, label in number.items() if is_used[label]]
    staying = np.flatnonzero(is_kept & is_same & is_used[successors]).tolist()
    unchanged = {after[ids[label]]: ids[label] for label in staying}
    new_ids, renumbered = _ids(names, unchanged), np.where(is_used, np.cumsum(is_used) - 1, -1)
    spelt = {speaker: name for speaker, name in zip(new_ids, names, strict=True) if speaker != name}
    new = by_utterance(renumbered, new, -1)
    return Relabelling(new, is_placed, renumbered[successors], is_kept, is_vouched, new_ids, spelt)


def _regrouped(registry: Registry, change: Relabelling) -> tuple[Array, Array]:
    """Each utterance's item, and each item's label, which is -1 if nothing is left of it. New items come last.

    An item's embedding stays with the utterances that were not moved or, if all were, with the longest. Any other
    has no embedding of its own, so it shares an item of its new speaker; after diarization, one of its recording.
    """
    item_of, roster = registry.item_of.copy(), registry.roster
    labels, spoken = np.full(len(registry.labels), -1), np.flatnonzero((item_of >= 0) & (change.labels >= 0))
    has_left = change.labels != by_utterance(change.successors[registry.labels], item_of, -1)
    order = spoken[np.lexsort((-np.diff(roster.times)[spoken, 0], has_left[spoken]))]
    items, firsts = np.unique(item_of[order], return_index=True)
    labels[items] = change.labels[order[firsts]]
    is_stray = change.labels != by_utterance(labels, item_of, -1)

    def place(utterance: int) -> tuple[int, str]:
        return int(change.labels[utterance]), roster.recordings[utterance] if registry.diarized else ""

    strays, added = np.flatnonzero(is_stray & (change.labels >= 0)), list[int]()
    near = spoken[~is_stray[spoken] & np.isin(change.labels[spoken], change.labels[strays])]
    hosts = {place(each): int(item_of[each]) for each in near[np.argsort(registry.confidence[item_of[near]])].tolist()}
    for utterance in strays.tolist():
        if place(utterance) not in hosts:
            hosts[place(utterance)] = len(labels) + len(added)
            added.append(int(change.labels[utterance]))
        item_of[utterance] = hosts[place(utterance)]
    item_of[change.labels < 0] = -1
    return item_of, np.append(labels, np.array(added, np.int64))


def _blank(registry: Registry) -> Array:
    """An embedding for speech that was never heard alone. It has no direction, so it draws nobody to its speaker."""
    row = registry.embeddings[:1].copy()
    for stream in split_streams(row, registry.encoding.width):
        stream.embeddings[:] = 0
    return row


def _table(registry: Registry, change: Relabelling, labels: Array) -> Array:
    """A kept embedding moves with its item. Of the rest of a speaker's sums, each item takes an equal share away."""
    before, after, count = registry.labels, labels[: len(registry.labels)], len(change.ids)
    heard = registry.scoring.items(registry.embeddings)
    rest = registry.table - sum_by_label(heard, before[registry.sample], len(registry.table))
    is_unheard = ~np.isin(np.arange(len(labels)), registry.sample)
    was_unheard = is_unheard[: len(before)]
    stays = was_unheard & (after == change.successors[before])
    rest *= (np.bincount(before, stays) / np.bincount(before, was_unheard).clip(1))[:, None]
    is_unheard[np.flatnonzero(stays)] = False
    blanks = registry.scoring.items(_blank(registry)).repeat(is_unheard.sum(), axis=0)
    owners = np.concatenate([after[registry.sample], change.successors, labels[is_unheard]])
    table = sum_by_label(np.concatenate([heard, rest, blanks]), owners + 1, count + 1)[1:]
    table[:, ANCHORS] = 0
    return table


def _vouched(registry: Registry, change: Relabelling, item_of: Array, labels: Array) -> tuple[Array, Array]:
    """Each item's pin and confidence. The speakers on both sides of a move get a pin, or an update could undo it."""
    added, is_moved = (0, len(labels) - len(registry.labels)), change.is_placed & (change.labels >= 0)
    pinned = np.pad(registry.pinned | change.is_vouched[registry.labels], added)
    confidence = np.pad(np.where(change.is_kept[registry.labels], registry.confidence, 1), added)
    sources = by_utterance(change.successors[registry.labels], registry.item_of, -1)
    is_settled = ~np.isin(np.arange(len(labels)), item_of[is_moved])
    for speaker in np.setdiff1d(np.union1d(sources[is_moved], change.labels[is_moved]), [-1]):
        if len(own := np.flatnonzero((labels == speaker) & is_settled)):
            pinned[own[confidence[own].argmax()]] = True
    pinned[item_of[is_moved]], confidence[item_of[is_moved]] = True, 1
    return pinned, confidence


def relabelled(registry: Registry, change: Relabelling) -> Registry:
    item_of, labels = _regrouped(registry, change)
    pinned, confidence = _vouched(registry, change, item_of, labels)
    sample, embeddings, added = registry.sample, registry.embeddings, np.arange(len(registry.labels), len(labels))
    if len(sample) == len(registry.labels):
        sample, embeddings = np.append(sample, added), np.vstack([embeddings, _blank(registry).repeat(len(added), 0)])
    serials, goes_on = np.full(len(change.ids), -1), change.is_kept & (change.successors >= 0)
    serials[change.successors[goes_on]] = registry.serials[goes_on]
    next_serial = registry.next_serial + int((serials < 0).sum())
    serials[serials < 0] = np.arange(registry.next_serial, next_serial)
    is_left = labels >= 0
    renumbered = np.cumsum(is_left) - 1
    return replace(
        registry,
        roster=change.flagged(registry.roster),
        item_of=by_utterance(renumbered, item_of, -1),
        labels=labels[is_left],
        confidence=confidence[is_left],
        pinned=pinned[is_left],
        names=change.ids,
        table=_table(registry, change, labels),
        serials=serials,
        full_names=change.full_names,
        sample=renumbered[sample[is_left[sample]]],
        embeddings=embeddings[is_left[sample]],
        next_number=max(registry.next_number, next_number(change.ids)),
        next_serial=next_serial,
    )

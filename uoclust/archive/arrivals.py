"""Sorting an input against a stored model: what is stored, what was forgotten, and what is new."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from uoclust.archive.marks import CONTENT, STAMP, Found, mark_of_id, survey
from uoclust.archive.model import Registry
from uoclust.core.arrays import Array, is_among
from uoclust.core.errors import InputError, some
from uoclust.core.texts import Texts
from uoclust.data.corpus import Corpus, file_states
from uoclust.runtime.runner import Runner

_NAMESAKE = re.compile(r"-[0-9a-f]{8}\Z")  # what a folder's ids gain when two files differ only in their extension


class Arrivals(NamedTuple):
    """Names are of utterances or, after diarization, of recordings."""

    new: dict[str, Found]  # by the name that each is to be stored under
    ids: dict[str, str]  # the stored name for each of the input's that differs
    stored: int
    differing: list[str]  # stored, though they did not read as before
    left_out: dict[str, str]  # copies, with the reason
    forgotten: int
    marks: Array  # the model's, brought up to date


class _Familiar:
    """The stamps that the model has met."""

    def __init__(self, registry: Registry) -> None:
        stamps = np.append(registry.roster.marks[:, STAMP], registry.forgotten)
        self._stamps = np.sort(stamps[stamps != 0])

    def __contains__(self, stamp: object) -> bool:
        assert isinstance(stamp, int)
        return stamp in self._stamps[self._stamps.searchsorted(np.uint64(stamp)) :][:1].tolist()


class _Stored:
    """Only the utterances that `found` or `named` could be, since an archive may hold millions."""

    def __init__(
        self, registry: Registry, corpus: Corpus, familiar: _Familiar, found: Mapping[str, Found], named: Iterable[str]
    ) -> None:
        roster, place, self.familiar = registry.roster, os.path.abspath(corpus.directory), familiar
        self.everyone, self._all_lengths = roster.units(registry.diarized)
        wanted = np.array([mark for own in found.values() for mark in own[:2] if mark], np.uint64)
        is_near = is_among(roster.marks, wanted).any(axis=1) | self.everyone.is_in([*found, *named])
        self.rows = np.flatnonzero(is_near)
        self.names, self.lengths = list(self.everyone[self.rows]), self._all_lengths[self.rows]
        self.marks, self.row_of = roster.marks[self.rows].tolist(), {name: row for row, name in enumerate(self.names)}
        self.origins = [registry.origins[index] for index in registry.origin_of[self.rows].tolist()]
        self.is_here = [origin["path"] == place for origin in self.origins]
        self.ids_are_lasting = not (corpus.vectors and corpus.vectors.is_numbered)  # a row's number says nothing

    @cached_property
    def _sharing(self) -> Counter[float]:
        return Counter(self._all_lengths.round(3).tolist())

    def holds(self, name: str, own: Found, path: str) -> bool:
        """Whether what was found, in the file `path` if it is audio, is the speech stored as `name`."""
        if (row := self.row_of.get(name)) is None:
            return False
        stamp, content = self.marks[row]
        if (own.content == content != 0) or (own.stamp == stamp != 0):
            return True
        if not self.is_here[row] or own.stamp in self.familiar:
            return False
        if not own.content:  # it cannot be read any more, and need not be
            return self.ids_are_lasting
        is_as_long = abs(own.seconds - self.lengths[row]) < 1e-3
        if not own.stamp:  # vectors, features and commands may differ a little each time that they are made
            return is_as_long and self.ids_are_lasting
        if content:
            return False
        # Format 1 has only the time of its run, and lengths, which say nothing if a recorder makes them all equal.
        is_telling = own.seconds > 0 and self._sharing[round(own.seconds, 3)] <= 1 + len(self.everyone) // 20
        modified = max(state[1] for state in file_states(path))
        return modified < self.origins[row].get("time", 0) or (is_as_long and is_telling)


def _free_name(name: str, taken: set[str], stored: Texts) -> str:
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    free = next(other for other in numbered if other not in taken and other not in stored)
    taken.add(free)
    return free


def _is_forgotten(name: str, own: Found, forgotten: set[int], ids_are_lasting: bool) -> bool:
    seconds = own.seconds if own.content else np.nan
    by_id = (mark_of_id(each, seconds) for each in (name, _NAMESAKE.sub("", name)) if ids_are_lasting)
    return not forgotten.isdisjoint((own.stamp, own.content, *by_id))


def sort_arrivals(corpus: Corpus, registry: Registry, files: Mapping[str, str], runner: Runner) -> Arrivals:
    """`files` is the stored result's reco2file."""
    familiar, forgotten = _Familiar(registry), set(registry.forgotten.tolist())
    found = survey(corpus, registry.diarized, runner, familiar)
    paths = {
        each.recording if registry.diarized else key: corpus.audio[each.recording].location()[0] if corpus.audio else ""
        for key, each in corpus.segments.items()
    }
    in_files = set(paths.values())
    stored = _Stored(registry, corpus, familiar, found, (name for name, path in files.items() if path in in_files))
    marks, row_of = stored.marks, stored.row_of
    matched = {name: name for name, own in found.items() if stored.holds(name, own, paths[name])}  # by the stored name
    owner = {mark: name for name, row in row_of.items() if stored.is_here[row] for mark in marks[row] if mark}
    by_file = {path: name for name, path in files.items() if name in row_of and not marks[row_of[name]][CONTENT]}
    new, ids, left_out, gone, taken = {}, {}, {}, 0, set(found)
    for name in sorted(found.keys() - matched.keys()):
        own = found[name]
        other = owner.get(own.stamp) or owner.get(own.content) or by_file.get(paths[name], "")
        if (is_stored := stored.holds(other, own, paths[name])) and other not in matched:
            matched[other], ids[name] = name, other
            continue
        if name in row_of:
            if stored.ids_are_lasting and not stored.is_here[row_of[name]]:
                raise InputError(f"the model has other speech as {name}, from another directory; give this a new id")
            ids[name] = _free_name(name, taken, stored.everyone)
        if _is_forgotten(name, own, forgotten, stored.ids_are_lasting):
            gone += 1
        elif is_stored:
            left_out[name] = f"the same speech as {other}, which is stored"
        else:
            new[ids.get(name, name)] = own
    again = {same: found[name] for same, name in matched.items() if found[name].stamp not in stored.familiar}
    read = {same: own for same, own in again.items() if own.stamp or own.content}
    differing = [same for same, own in read.items() if marks[row_of[same]][CONTENT] not in (0, own.content)]
    fresh = {same: own[:2] for same, own in read.items() if own.content}
    all_marks = registry.roster.marks.copy() if fresh else registry.roster.marks
    for row, name in zip(stored.rows.tolist(), stored.names, strict=True):
        if name in fresh:
            all_marks[row] = np.array(fresh[name], np.uint64)
    return Arrivals(new, ids, len(matched), differing, left_out, gone, all_marks)


def array_arrivals(corpus: Corpus, registry: Registry, runner: Runner) -> Arrivals:
    """Every array is new, since its caller tells the labels apart by position."""
    found, forgotten = survey(corpus, registry.diarized, runner, set()), set(registry.forgotten.tolist())
    names = registry.roster.units(registry.diarized)[0]
    if taken := set(names[names.is_in(found)]):
        raise InputError(f"the model has speech as {some(taken)} already; give the new speech other ids")
    if gone := [name for name, own in found.items() if own.content in forgotten]:
        raise InputError(
            f"{corpus}: {some(gone)}: the speech of a forgotten speaker is never added again; leave it out"
        )
    return Arrivals(found, {}, 0, [], {}, 0, registry.roster.marks)

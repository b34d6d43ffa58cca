"""Names for clusters. Tables know a speaker by an id of one word; a name of several words is kept beside it."""

import itertools
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.core.texts import Texts
from uoclust.io.rttm import NO_SPEECH

_UNSAFE = re.compile(r"[^0-9A-Za-z\xa0-\U0010ffff]+")  # spaces, controls and ASCII punctuation


def normal_name(name: str) -> str:
    """Names that look the same are the same: Unicode's NFC, with single spaces."""
    if not (normal := " ".join(unicodedata.normalize("NFC", name).split())) or "\0" in normal:
        raise InputError(f"{name!r} cannot be a speaker's name; give some text")
    return normal


def new_name(name: str) -> str:
    """The normal form of a name that a user gives a speaker."""
    if (normal := normal_name(name)) == NO_SPEECH:
        raise InputError(f"'{NO_SPEECH}' marks what has no speaker, so choose another name, or exclude the clips")
    return normal


def id_for(name: str, taken: Collection[str]) -> str:
    """A normal name of one word is its own id. Any other id has a '_', and so is none of uoclust's own."""
    if " " not in name:
        return name
    stem = _UNSAFE.sub("_", name)
    numbered = (f"{stem}_{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([stem], numbered) if each not in taken)


def with_ids(known: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """From some utterances' names: their speakers' ids, and by id the names that differ from it."""
    normal = {name: normal_name(name) for name in set(known.values())}
    taken, ids = set(normal.values()), dict[str, str]()
    for name in sorted(taken):
        ids[name] = id_for(name, taken)
        taken.add(ids[name])
    full_names = {speaker: name for name, speaker in ids.items() if speaker != name}
    return {key: ids[normal[name]] for key, name in known.items()}, full_names


def fill_names(count: int, given: Mapping[int, str], retired: Collection[str] = (), first: int = 1) -> list[str]:
    """The `given` names by label, and for the others spk0001 and so on, from the number `first`."""
    taken = {*given.values(), *retired}
    fresh = (name for number in range(first, 2**62) if (name := f"spk{number:04d}") not in taken)
    return [given.get(label) or next(fresh) for label in range(count)]


def known_names(labels: Array, keys: Texts, known: Mapping[str, str]) -> list[str]:
    given = {
        int(labels[at]): name for at, name in zip(keys.find(known).tolist(), known.values(), strict=True) if at >= 0
    }
    return fill_names(int(labels.max()) + 1, given)


def next_number(names: Iterable[str]) -> int:
    return 1 + max((int(match[1]) for name in names if (match := re.fullmatch(r"spk(\d{1,12})", name))), default=0)


def match_labels(before: Array, after: Array, pinned: Array) -> dict[int, int]:
    """For new labels, the old one whose name each takes: pinned ones first, then by the most items in common."""
    base, usual = int(after.max()) + 1, np.full(before.max() + 1, -1)
    usual[before] = after
    is_odd, weights = usual[before] != after, np.where(pinned, 1.0 + len(before), 1.0)
    # Sorting only what departs from one label of its speaker's keeps this quick for a large archive.
    totals, olds = np.bincount(before, weights * ~is_odd), np.flatnonzero(usual >= 0)
    pairs, inverse = np.unique(
        np.append(olds * base + usual[olds], before[is_odd].astype(np.int64) * base + after[is_odd]),
        return_inverse=True,
    )
    claims = np.bincount(inverse, np.append(totals[olds], weights[is_odd]))
    result: dict[int, int] = {}
    passed_on = set()
    for pair in pairs[np.argsort(-claims, kind="stable")].tolist():
        old, new = divmod(pair, base)
        if new not in result and old not in passed_on:
            result[new] = old
            passed_on.add(old)
    return result

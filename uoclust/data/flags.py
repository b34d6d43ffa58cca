"""Marks on utterances that a user may want to leave out. docs/checking.md says what each means."""

from enum import IntFlag

import numpy as np

from uoclust.core.arrays import Array, first_seen_order, is_among
from uoclust.core.texts import Texts

SHORT_SECONDS = 1.0


class Flag(IntFlag):
    NOSPEECH = 1
    MULTIPLE = 2
    SHORT = 4
    DUPLICATE = 8
    EXCLUDED = 16  # by a correction


EXCLUDED = "excluded"  # as OUT/flags spells it


def names_of(flags: int) -> tuple[str, ...]:
    return tuple(str(flag.name).lower() for flag in Flag if flags & flag)


def repeated(contents: Array) -> Array:
    """Whether an earlier hash is the same. 0 is unknown."""
    ordered, is_repeat = np.sort(contents), np.zeros(len(contents), bool)
    shared = ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)]
    sharing = np.flatnonzero(is_among(contents, shared))
    is_repeat[np.delete(sharing, np.unique(contents[sharing], return_index=True)[1])] = True
    return is_repeat


def overlapped(recordings: Texts, times: Array) -> Array:
    """Whether each turn shares some time with another of its recording."""
    spans = np.round(1000 * times).astype(np.int64)
    spans += first_seen_order(recordings.array)[:, None] * (spans.max(initial=0) + 1)
    starts, ends = np.sort(spans, axis=0).T
    return np.searchsorted(starts, spans[:, 1]) - np.searchsorted(ends, spans[:, 0], "right") > 1

"""Array types shared by every layer."""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
ArrayDict = dict[str, Array]


class Ragged(NamedTuple):
    """One matrix per utterance, stacked: utterance u is `rows[offsets[u] : offsets[u + 1]]`."""

    rows: Array
    offsets: Array

    @classmethod
    def of(cls, rows: Array, lengths: Array | list[int]) -> Ragged:
        return cls(rows, np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64))

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def utterance(self, index: int) -> Array:
        return self.rows[self.offsets[index] : self.offsets[index + 1]]


def first_seen_order(labels: Array) -> Array:
    """Renumber labels 0, 1, ... in order of first appearance."""
    if labels.dtype.kind == "i" and len(labels) and 0 <= labels.min() <= labels.max() < 4 * len(labels):
        first = np.full(labels.max() + 1, len(labels))  # no sorting is needed
        np.minimum.at(first, labels, np.arange(len(labels)))
        return np.argsort(np.argsort(first))[labels]
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def stable_order(labels: Array) -> Array:
    """`argsort` of labels below 2^31 that keeps ties in order. Sorting values is several times as fast."""
    both = labels.astype(np.int64) << 32
    both |= np.arange(len(labels))
    both.sort()
    return np.bitwise_and(both, 2**32 - 1, out=both)


def is_among(hashes: Array, wanted: Array) -> Array:
    """`numpy.isin` for many 64-bit hashes and few wanted, which does not sort the many."""
    is_possible = np.zeros(2**20, bool)
    is_possible[wanted % 2**20] = True
    found = is_possible[hashes.view(np.int64) & 2**20 - 1]
    found[found] = np.isin(hashes[found], wanted)
    return found


def unit(vectors: Array) -> Array:
    """Scaled to length 1 along the last axis. Zero stays zero."""
    return vectors / np.maximum(np.sqrt(np.einsum("...d,...d", vectors, vectors)), 1e-12)[..., None]


def blocks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def evenly_spaced(frames: Any, most: int) -> Array:
    if len(frames) <= most:
        return frames[:]
    return frames[((np.arange(most) + 0.5) * len(frames) / most).astype(int)]


def by_utterance(values: Array, item_of: Array, without_speech: object) -> Array:
    """Each utterance's item's value. An utterance without speech has the item -1."""
    return np.append(values, np.array(without_speech, values.dtype))[item_of]


def mark_of(data: bytes | Iterable[bytes]) -> int:
    """A hash of 64 bits."""
    result = hashlib.blake2b(data if isinstance(data, bytes) else b"", digest_size=8)
    for piece in () if isinstance(data, bytes) else data:
        result.update(piece)
    return int.from_bytes(result.digest())

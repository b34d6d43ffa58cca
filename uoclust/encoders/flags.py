"""The flags that take hearing a clip."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array, blocks
from uoclust.data.flags import SHORT_SECONDS, Flag
from uoclust.encoders.streams import Stream
from uoclust.runtime.shards import Rows

SHIPPED = Path(__file__).with_name("flags.json")
_NEARBY, _HASHES, _BITS = 4, 8, 24  # the search for copies: neighbours compared in each of several orders


class Levels(NamedTuple):
    """Fitted by egs/calibration."""

    change: float  # within a clip, over which it has a second voice
    copy: float  # the distance between two clips, over that expected of one speaker, under which one is a copy


@cache
def shipped() -> Levels:
    return Levels(**json.loads(SHIPPED.read_bytes()))


def distance_to_earlier(rows: Rows, first_column: int = 0) -> Array:
    """For each clip of a stream, about its least distance to an earlier one, over that expected of one speaker.

    Only near copies matter, and those are neighbours when sorted by the signs of a few random projections.
    """

    def stream_at(at: Array | slice) -> Stream:
        return Stream(rows[at][:, first_column:].astype(np.float32))

    size, hashes = stream_at(slice(1)).embeddings.shape[1], np.empty((len(rows), _HASHES), np.int32)
    planes, least = (
        np.random.default_rng(0).standard_normal((size, _HASHES * _BITS), np.float32),
        np.full(len(rows), np.inf),
    )
    for block in blocks(len(rows), 8192):
        hashes[block] = (stream_at(block).embeddings @ planes > 0).reshape(-1, _HASHES, _BITS) @ 2 ** np.arange(_BITS)
    for order in (np.argsort(column, kind="stable") for column in hashes.T):
        for block in blocks(len(order), 8192):
            own = stream_at(at := order[block.start : block.stop + _NEARBY])
            for step in range(1, _NEARBY + 1):
                distances = 1 - np.einsum("nd,nd->n", own.embeddings[step:], own.embeddings[:-step])
                expected = 1 - own.reliability[step:] * own.reliability[:-step]
                np.minimum.at(least, np.maximum(at[step:], at[:-step]), distances / expected)
    return least


def copies_in(rows: Rows, first_column: int) -> Array:
    """For the stream of the shipped network, whose embeddings are the only ones that have levels."""
    return distance_to_earlier(rows, first_column) < shipped().copy


def flags_of(stream: Stream, change: Array | None) -> Array:
    """Those that need no other clip. `change` comes with the stream of the shipped network."""
    flags = Flag.SHORT * (stream.seconds < SHORT_SECONDS)
    if change is not None:
        flags |= Flag.MULTIPLE * (change > shipped().change)
    return np.where(stream.seconds == 0, Flag.NOSPEECH, flags).astype(np.uint8)

"""The flags that take hearing a clip."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array, blocks
from uoclust.data.flags import SHORT_SECONDS, Flag
from uoclust.encoders.streams import Stream

SHIPPED = Path(__file__).with_name("flags.json")
_NEARBY, _HASHES, _BITS = 4, 8, 24  # the search for copies: neighbours compared in each of several orders


class Levels(NamedTuple):
    """Fitted by egs/calibration."""

    change: float  # within a clip, over which it has a second voice
    copy: float  # the distance between two clips, over that expected of one speaker, under which one is a copy


@cache
def shipped() -> Levels:
    return Levels(**json.loads(SHIPPED.read_bytes()))


def distance_to_earlier(stream: Stream) -> Array:
    """For each clip, about its least distance to an earlier one, over that expected of two clips of one speaker.

    Only near copies matter, and those are neighbours when sorted by the signs of a few random projections.
    """
    vectors, reliability = stream.embeddings, stream.reliability.astype(np.float32)
    planes = np.random.default_rng(0).standard_normal((vectors.shape[1], _HASHES * _BITS), np.float32)
    signs = (vectors[block].astype(np.float32) @ planes > 0 for block in blocks(len(vectors), 8192))
    hashes = np.concatenate([each.reshape(-1, _HASHES, _BITS) @ 2 ** np.arange(_BITS) for each in signs])
    least = np.full(len(vectors), np.inf)
    for order in np.argsort(hashes, axis=0, kind="stable").T:
        for block in blocks(len(order), 8192):
            own = vectors[at := order[block.start : block.stop + _NEARBY]].astype(np.float32)
            for step in range(1, _NEARBY + 1):
                distances = 1 - np.einsum("nd,nd->n", own[step:], own[:-step])
                expected = 1 - reliability[at[step:]] * reliability[at[:-step]]
                np.minimum.at(least, np.maximum(at[step:], at[:-step]), distances / expected)
    return least


def flags_of(stream: Stream, change: Array | None) -> Array:
    """`change` comes with the stream of the shipped network, whose embeddings are the only ones that have levels."""
    levels, flags = shipped(), Flag.SHORT * (stream.seconds < SHORT_SECONDS)
    if change is not None:
        flags |= Flag.MULTIPLE * (change > levels.change) | Flag.DUPLICATE * (distance_to_earlier(stream) < levels.copy)
    return np.where(stream.seconds == 0, Flag.NOSPEECH, flags).astype(np.uint8)

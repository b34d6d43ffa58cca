"""The one protocol of the encoders, and reading their embeddings as named streams."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from uoclust.core.arrays import Array, unit
from uoclust.core.errors import InputError
from uoclust.data.speech import Clip, Shard, Speech
from uoclust.features.detector import find_speech
from uoclust.features.mel import FRAME_RATE, mel_energies, sound_of

MAX_DIMENSIONS = 4096
LARGEST_HALF = np.finfo(np.float16).max


class Encoder(Protocol):
    stream: str  # the name of what it makes
    identity: str  # embeddings can be compared only if this is the same

    def statistics(self, clip: Clip) -> Array:
        """One row for the utterance."""

    def finish(self, statistics: Array) -> Array:
        """For many utterances at once, the rows of a `Stream`."""


class Stream(NamedTuple):
    """A row for each utterance, in float16, which halves the memory and moves a cosine by about 1e-5."""

    rows: Array

    @classmethod
    def of(cls, embeddings: Array, reliability: Array | float = np.nan, seconds: Array | float = np.nan) -> Stream:
        facts = (np.broadcast_to(np.minimum(each, LARGEST_HALF), len(embeddings)) for each in (reliability, seconds))
        return cls(np.column_stack([embeddings, *facts]).astype(np.float16))

    @property
    def embeddings(self) -> Array:
        """Of unit length."""
        return self.rows[:, :-2]

    @property
    def reliability(self) -> Array:
        """At most 1, on the encoder's own scale; NaN if it cannot say."""
        return self.rows[:, -2]

    @property
    def seconds(self) -> Array:
        """How much speech the encoder heard; NaN if it cannot say."""
        return self.rows[:, -1]


def split_streams(rows: Array, width: int) -> list[Stream]:
    """Rows that hold a stream of `width` columns, another after it, or both."""
    return [Stream(columns) for columns in (rows[:, :width], rows[:, width:]) if columns.shape[1]]


def normalised(vector: Array) -> Array:
    if not 2 <= vector.shape[-1] <= MAX_DIMENSIONS:
        raise InputError(f"a vector must have 2 to {MAX_DIMENSIONS} dimensions, not {vector.shape[-1]}")
    return unit(vector.astype(np.float64)).astype(np.float32)


class VectorEncoder:
    """For encoders whose statistics are a vector, its reliability and the seconds heard."""

    def statistics(self, clip: Clip) -> Array:
        raise NotImplementedError

    def finish(self, statistics: Array) -> Array:
        return np.hstack(
            [normalised(statistics[:, :-2]), np.minimum(statistics[:, -2:], LARGEST_HALF)], dtype=np.float16
        )


class GivenVectors(VectorEncoder):
    stream = identity = "given"
    _UNKNOWN = np.full(2, np.nan, np.float32)

    def statistics(self, clip: Clip) -> Array:
        return np.concatenate([clip.vector(), self._UNKNOWN])


class SpeechTime:
    """An encoder of nothing but the seconds of speech, to go beside those that cannot tell."""

    stream = identity = "speech"

    def statistics(self, clip: Clip) -> Array:
        return np.array([np.nan, find_speech(mel_energies(sound_of(*clip.audio()))).sum() / FRAME_RATE])

    def finish(self, statistics: Array) -> Array:
        return statistics.astype(np.float16)


def streams_of(shard: Shard, encoders: Sequence[Encoder]) -> dict[str, Stream]:
    """In one pass over the utterances."""
    if isinstance(given := encoders[0], GivenVectors) and not encoders[1:] and (rows := shard.vectors()) is not None:
        return {given.stream: Stream(given.finish(np.pad(rows, ((0, 0), (0, 2)), constant_values=np.nan)))}
    found = shard.reduce([(encoder.statistics, encoder.finish) for encoder in encoders])
    return {encoder.stream: Stream(stacked.rows) for encoder, stacked in zip(encoders, found, strict=True)}


def read_stream(speech: Speech, encoder: Encoder, phase: str = "embeddings", depends_on: object = None) -> Stream:
    return Stream(speech.reduce(phase, encoder.statistics, (encoder.identity, depends_on), encoder.finish).rows)

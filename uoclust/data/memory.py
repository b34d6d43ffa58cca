"""Arrays as a corpus, so that they are read by the same code as files."""

import math
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.core.texts import Texts
from uoclust.data.corpus import Corpus, choose_channels
from uoclust.io.audio import Source
from uoclust.io.keyed import Segments
from uoclust.io.matrices import RowIndex, numbers
from uoclust.io.signals import Signal


class Arrays(NamedTuple):
    """Matrices of frames or, given a rate, signals; and vectors. Either may be empty."""

    utterances: Sequence[Any] = ()
    vectors: Sequence[Array] | Array = ()
    rate: float | None = None
    keys: list[str] | None = None
    first: int = 0  # without `keys`, they are numbered from this

    def vector_table(self) -> RowIndex | None:
        count = len(self.vectors)
        return RowIndex("vectors", self.vectors, map(str, range(count)), True) if count else None

    def corpus(self, channel: str = "mix") -> Corpus:
        count = max(len(self.utterances), len(self.vectors))
        if not count or {len(self.utterances), len(self.vectors)} - {0, count}:
            raise InputError("give at least one utterance, and as many vectors as utterances if there are both")
        keys = Texts.of(self.keys or map(str, range(self.first, self.first + count)))
        corpus = Corpus(Path(), Segments.whole(keys), channel=channel, name="utterances")
        if table := self.vector_table():
            table.name_rows(keys)
            corpus.vectors = table
        given = {key: numbers(each, f"utterance {key}") for key, each in zip(keys, self.utterances, strict=False)}
        if given and self.rate is not None:
            if not (isinstance(self.rate, Real) and 1000 <= float(self.rate) < math.inf):
                raise InputError(f"sample_rate= must be a number of hertz from 1000, not {self.rate!r}")
            signals = {key: Signal.of(each, round(self.rate), f"utterance {key}") for key, each in given.items()}
            corpus.audio = {key: Source("samples", signal=signal) for key, signal in signals.items()}
        elif given:
            if given[keys[0]].ndim == 1:
                raise InputError("utterances: 1-D arrays are audio, which needs sample_rate=; or pass them as vectors=")
            corpus.feats = RowIndex("frames", list(given.values()), keys)
        choose_channels(corpus, channel)
        return corpus

"""A result's way back to its audio, features or vectors."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from uoclust.core.errors import InputError
from uoclust.data.corpus import Corpus
from uoclust.io.audio import Source
from uoclust.io.keyed import Segments
from uoclust.io.tables import Segment, read_segments
from uoclust.pipelines.origins import Origin

_CHANNEL = re.compile(r"-ch(\d+)-")


def _middle(segment: Segment) -> float:
    return (segment.start + (segment.end or 0)) / 2


def _of_turns(corpus: Corpus, turns: Mapping[str, Segment]) -> Corpus:
    """The corpus with a diarization's turns for utterances. Each has the vector of the segment nearest in time."""
    members, listed = dict[str, list[str]](), dict(corpus.segments.items())
    for key, segment in listed.items():
        members.setdefault(segment.recording, []).append(key)
    segments = {}
    for key, turn in sorted(turns.items(), key=lambda item: item[1][:2]):
        if turn.recording in members:
            # Where segments named several channels of a recording, the turn's id starts with RECORDING-chN.
            named = _CHANNEL.match(key, len(turn.recording))
            channel = int(named[1]) if named else listed[members[turn.recording][0]].channel
            segments[key] = Segment(*turn[:3], channel)
    if corpus.vectors:
        middles = {name: np.array([_middle(listed[key]) for key in keys]) for name, keys in members.items()}
        nearest = (members[t.recording][np.abs(middles[t.recording] - _middle(t)).argmin()] for t in segments.values())
        corpus.vectors.entries = corpus.vectors.entries.among(nearest).renamed(segments)
    return replace(corpus, segments=Segments.of(segments))


def _absolute(source: Source | None) -> Source | None:
    if not source or source.is_command or os.path.isabs(source.text):
        return source
    return Source(str(Path(source.text).absolute()))


class Sources:
    """`turns` are the result's own utterances, if diarization made it."""

    def __init__(self, origins: list[Origin], turns: Mapping[str, Segment] | None, out: Path) -> None:
        self._origins, self._turns, self._out = origins, turns, out.absolute()

    def corpora(self, keys: Collection[str], audio_only: bool, report: Callable[[str], None]) -> Iterator[Corpus]:
        """Each input, cut down to `keys`. Its paths hold only until the next is asked for.

        `report` is told of what cannot be read any more.
        """
        for origin in self._origins:
            with origin.at_home():
                try:
                    corpus = origin.read(audio_only, self._out, report)
                except InputError as error:
                    report(str(error))
                    continue
                if audio_only and corpus.feats:
                    report(f"{corpus.directory} has no wav.scp")
                corpus.rename(origin.ids, self._turns is not None)
                if self._turns is not None:
                    corpus = _of_turns(corpus, {key: self._turns[key] for key in keys})
                corpus.segments = corpus.segments.among(key for key in corpus.segments if key in keys)
                if corpus.segments:
                    yield corpus

    def audio(self, keys: Collection[str], report: Callable[[str], None]) -> dict[str, tuple[Segment, Source | None]]:
        """Where the inputs now have each utterance. The paths hold in any working directory."""
        found = {}
        for corpus in self.corpora(keys, True, report):
            for key, segment in corpus.segments.items():
                found[key] = segment, _absolute(corpus.audio.get(segment.recording))
        return found

    def segments(self) -> dict[str, Segment]:
        """The inputs' own segments files, which can be read where the audio cannot."""
        found: dict[str, Segment] = {}
        for origin in self._origins:
            with suppress(InputError):
                found |= read_segments(origin.path / "segments") if origin.path else {}
        return found

"""A result's way back to its audio, features or vectors."""

import base64
import contextlib
import io
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.core.options import AutoOptions
from uoclust.data.corpus import Corpus
from uoclust.data.speech import CorpusSpeech
from uoclust.encoders.encoding import choose_encoding, read_embeddings
from uoclust.encoders.streams import split_streams
from uoclust.io.audio import FULL_SCALE, resample
from uoclust.io.tables import Segment
from uoclust.report.origins import Named, origins_of
from uoclust.runtime.runner import Runner

CLIP_SECONDS = 5.0


class Sources:
    """`turns` are the result's own utterances, if diarization made it. What cannot be read any more goes in `notes`."""

    def __init__(
        self, recorded: list[dict[str, Any]], named: Named, turns: dict[str, Segment] | None, out: Path
    ) -> None:
        self._origins, self._turns, self._out = origins_of(recorded, named), turns, out.absolute()
        self.notes: set[str] = set()

    def _corpora(self, keys: Collection[str], audio_only: bool) -> Iterator[Corpus]:
        """Each input, cut down to `keys`. Its paths hold only until the next is asked for."""
        for origin in self._origins:
            with contextlib.chdir(origin.home if origin.home.is_dir() else "."):
                try:
                    corpus = origin.read(audio_only, self._out)
                except InputError as error:
                    self.notes.add(f"No {'audio' if audio_only else 'map'}: {error}")
                    continue
                corpus.rename(origin.ids, self._turns is not None)
                if self._turns is not None:
                    corpus = self._of_turns(corpus, {key: self._turns[key] for key in keys})
                corpus.segments = {key: segment for key, segment in corpus.segments.items() if key in keys}
                if corpus.segments:
                    yield corpus

    @staticmethod
    def _of_turns(corpus: Corpus, turns: dict[str, Segment]) -> Corpus:
        """A turn takes its channel, and any vector, from the segment of its recording that is nearest in time."""
        members: dict[str, list[str]] = {}
        for key, segment in corpus.segments.items():
            members.setdefault(segment.recording, []).append(key)
        middles = {
            name: np.array([(corpus.segments[key].start + (corpus.segments[key].end or 0)) / 2 for key in keys])
            for name, keys in members.items()
        }
        nearest = {
            key: members[turn.recording][np.abs(middles[turn.recording] - (turn.start + (turn.end or 0)) / 2).argmin()]
            for key, turn in sorted(turns.items(), key=lambda item: item[1][:2])
            if turn.recording in members
        }
        if corpus.vectors:
            corpus.vectors.entries = {key: corpus.vectors.entries[near] for key, near in nearest.items()}
        segments = {key: turns[key]._replace(channel=corpus.segments[near].channel) for key, near in nearest.items()}
        return replace(corpus, segments=segments)

    def embeddings(self, keys: Collection[str]) -> dict[str, Array]:
        """The default method's view of the utterances, whatever method clustered them."""
        found: dict[str, Array] = {}
        for corpus in self._corpora(keys, audio_only=False):
            speech = CorpusSpeech(corpus, Runner(), skip_bad=True)
            try:
                (rows, encoding), _ = read_embeddings(speech, *choose_encoding(speech, AutoOptions(), None))
            except InputError as error:
                self.notes.add(f"No map: {error}")
                continue
            columns = split_streams(rows, encoding.width)[-1].embeddings
            found |= dict(zip(speech.keys, columns.astype(np.float32), strict=True))
        return found

    def clips(self, keys: Collection[str]) -> dict[str, str]:
        """The middle of each utterance as base64 MP3, which every browser plays."""
        found, runner = dict[str, str](), Runner()
        for corpus in self._corpora(keys, audio_only=True):
            if not corpus.audio:
                self.notes.add(f"No audio: {corpus.directory} has no wav.scp")
                continue
            speech, sounds = CorpusSpeech(corpus, runner), {}
            for clip in speech.clips(range(len(speech.keys))):
                try:
                    samples, rate = clip.audio()
                except InputError as error:
                    self.notes.add(f"No audio: {error}")
                    continue
                length = int(CLIP_SECONDS * rate)
                sounds[clip.key] = resample(samples[max(0, len(samples) - length) // 2 :][:length].copy(), rate, 16000)
            found |= dict(zip(sounds, runner.each(_encoded, sounds.values()), strict=True))
        return found


def _encoded(samples: Array) -> str:
    file, peak = io.BytesIO(), max(float(np.abs(samples).max(initial=0)), FULL_SCALE / 100)
    soundfile.write(file, 0.7 * samples / peak, 16000, format="MP3", compression_level=0.85, bitrate_mode="CONSTANT")
    return base64.b64encode(file.getvalue()).decode()

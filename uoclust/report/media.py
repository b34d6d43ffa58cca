"""What the page takes from a result's inputs. What cannot be read any more goes in `notes`."""

import base64
import io
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import soundfile

from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.core.options import AutoOptions
from uoclust.data.speech import Clip, CorpusSpeech
from uoclust.encoders.encoding import Embeddings, choose_encoding, read_embeddings
from uoclust.io.audio import FULL_SCALE, resample
from uoclust.pipelines.origins import Named, origins_of
from uoclust.pipelines.result import Result
from uoclust.pipelines.sources import Sources
from uoclust.runtime.runner import Runner

CLIP_SECONDS = 5.0


def embeddings(result: Result, keys: Collection[str], notes: set[str]) -> list[tuple[list[str], Embeddings]]:
    """For each input, the default method's view of the utterances, whatever method clustered them."""
    found = []
    for corpus in result.sources.corpora(keys, False, lambda problem: notes.add(f"No map: {problem}")):
        speech = CorpusSpeech(corpus, Runner(), skip_bad=True)
        try:
            read, _ = read_embeddings(speech, *choose_encoding(speech, AutoOptions(), None))
        except InputError as error:
            notes.add(f"No map: {error}")
            continue
        found.append((list(speech.keys), read))
    return found


def clips(result: Result, keys: Collection[str], notes: set[str]) -> dict[str, str]:
    found = _middles(result.clips(row for row in result.rows if row.id in keys), notes)
    notes.update(f"No audio: {problem}" for problem in result.problems)
    return found


def clips_of_other_set(result: Result, keys: Collection[str], notes: set[str]) -> dict[str, str]:
    """Of the set that an audit compared with. None of its commands is run."""
    recorded: Any = result.summary.get("against")
    found = dict[str, str]()
    origins = origins_of([recorded.get("input", {}) if isinstance(recorded, dict) else {}], result.directory, Named())
    for corpus in Sources(origins, None, result.directory).corpora(
        keys, True, lambda why: notes.add(f"No audio: {why}")
    ):
        audible = [index for index, segment in enumerate(corpus.segments.values()) if segment.recording in corpus.audio]
        found |= _middles(CorpusSpeech(corpus, Runner()).clips(audible), notes)
    return found


def _middles(some: Iterable[Clip], notes: set[str]) -> dict[str, str]:
    """The middle of each as base64 MP3, which every browser plays."""
    sounds = {}
    for clip in some:
        try:
            samples, rate = clip.audio()
        except InputError as error:
            notes.add(f"No audio: {error}")
            continue
        length = int(CLIP_SECONDS * rate)
        sounds[clip.key] = resample(samples[max(0, len(samples) - length) // 2 :][:length].copy(), rate, 16000)
    return dict(zip(sounds, Runner().each(_encoded, sounds.values()), strict=True))


def _encoded(samples: Array) -> str:
    file, peak = io.BytesIO(), max(float(np.abs(samples).max(initial=0)), FULL_SCALE / 100)
    soundfile.write(file, 0.7 * samples / peak, 16000, format="MP3", compression_level=0.85, bitrate_mode="CONSTANT")
    return base64.b64encode(file.getvalue()).decode()

"""What the page takes from a result's inputs. What cannot be read any more goes in `notes`."""

import base64
import io
from collections.abc import Collection

import numpy as np
import soundfile

from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.core.options import AutoOptions
from uoclust.data.speech import CorpusSpeech
from uoclust.encoders.encoding import choose_encoding, read_embeddings
from uoclust.encoders.streams import split_streams
from uoclust.io.audio import FULL_SCALE, resample
from uoclust.pipelines.result import Result
from uoclust.runtime.runner import Runner

CLIP_SECONDS = 5.0


def embeddings(result: Result, keys: Collection[str], notes: set[str]) -> dict[str, Array]:
    """The default method's view of the utterances, whatever method clustered them."""
    found: dict[str, Array] = {}
    for corpus in result.sources.corpora(keys, False, lambda problem: notes.add(f"No map: {problem}")):
        speech = CorpusSpeech(corpus, Runner(), skip_bad=True)
        try:
            (rows, encoding), _ = read_embeddings(speech, *choose_encoding(speech, AutoOptions(), None))
        except InputError as error:
            notes.add(f"No map: {error}")
            continue
        columns = split_streams(rows, encoding.width)[-1].embeddings
        found |= dict(zip(speech.keys, columns.astype(np.float32), strict=True))
    return found


def clips(result: Result, keys: Collection[str], notes: set[str]) -> dict[str, str]:
    """The middle of each utterance as base64 MP3, which every browser plays."""
    sounds = {}
    for clip in result.clips(row for row in result.rows if row.id in keys):
        try:
            samples, rate = clip.audio()
        except InputError as error:
            notes.add(f"No audio: {error}")
            continue
        length = int(CLIP_SECONDS * rate)
        sounds[clip.key] = resample(samples[max(0, len(samples) - length) // 2 :][:length].copy(), rate, 16000)
    notes.update(f"No audio: {problem}" for problem in result.problems)
    return dict(zip(sounds, Runner().each(_encoded, sounds.values()), strict=True))


def _encoded(samples: Array) -> str:
    file, peak = io.BytesIO(), max(float(np.abs(samples).max(initial=0)), FULL_SCALE / 100)
    soundfile.write(file, 0.7 * samples / peak, 16000, format="MP3", compression_level=0.85, bitrate_mode="CONSTANT")
    return base64.b64encode(file.getvalue()).decode()

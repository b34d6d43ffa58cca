"""The supervector as an encoder: of audio under a trained background, or of any features under their own."""

from dataclasses import replace

import numpy as np

from uoclust.core.arrays import Array, ArrayDict, blocks
from uoclust.core.errors import InputError
from uoclust.data.speech import Clip, Speech
from uoclust.encoders import self_trained
from uoclust.encoders.background import Background, LogMel
from uoclust.encoders.streams import MAX_DIMENSIONS
from uoclust.features.mel import RATE, sound_of
from uoclust.runtime.checkpoints import digest

_CHANNEL_SAMPLE = 64  # utterances


def _features(clip: Clip) -> Array:
    frames = clip.stored_frames()
    assert frames is not None
    if frames.shape[1] > MAX_DIMENSIONS:
        raise InputError(f"features may have at most {MAX_DIMENSIONS} dimensions, not {frames.shape[1]}")
    return frames.astype(np.float32, copy=False)


def adapt_background(background: Background, speech: Speech) -> Background:
    def fit(_: int) -> ArrayDict:
        front_end = LogMel()

        def hear(clip: Clip) -> Array:
            return background.cepstra(front_end(sound_of(*clip.audio())[: 20 * RATE]))[::3]

        return {"means": background.adapt_to_channel(speech.sample(_CHANNEL_SAMPLE, hear).rows).means}

    return replace(background, **speech.runner.phase("channel", 1, fit, (speech.skip_bad, background.means))[0])


def learn_background(speech: Speech) -> Background:
    def train(_: int) -> ArrayDict:
        frames = speech.sample(self_trained.UTTERANCES, lambda clip: _features(clip)[: self_trained.FRAMES].copy())
        return self_trained.train(frames, speech.runner).arrays()

    return Background.of_arrays(speech.runner.phase("background", 1, train, speech.skip_bad)[0])


class Supervector:
    """Its reliability is the cosine between the supervectors of the utterance's halves."""

    stream = "supervector"

    def __init__(self, background: Background, of_audio: bool) -> None:
        self._background, self._front_end = background, LogMel() if of_audio else None
        self.identity = digest(background.means, background.nuisance[::16])

    def statistics(self, clip: Clip) -> Array:
        background = self._background
        frames = background.cepstra(self._front_end(sound_of(*clip.audio()))) if self._front_end else _features(clip)
        if frames.shape[1] != background.means.shape[1]:
            raise InputError(
                f"its features have {frames.shape[1]} dimensions, unlike the others' {background.means.shape[1]}; "
                "compute them all the same way"
            )
        return np.append(background.halves(frames), np.float32(clip.seconds))

    def finish(self, statistics: Array) -> Array:
        halves = statistics[:, :-1].reshape(len(statistics), 2, len(self._background.weights), -1)
        embeddings = np.concatenate([self._background.embeddings(halves[block]) for block in blocks(len(halves), 128)])
        return np.hstack([embeddings, statistics[:, -1:]], dtype=np.float16)

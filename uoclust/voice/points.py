"""Reading utterances as points, from their audio or features, their vectors, or both."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uoclust.arrays import Array, Part, blocks, unit
from uoclust.errors import InputError
from uoclust.options import AutoOptions
from uoclust.speech import Clip, Speech
from uoclust.voice import background as backgrounds
from uoclust.voice import self_trained
from uoclust.voice.background import Background, LogMel
from uoclust.voice.neural import Network

MAX_DIMENSIONS = 4096
_SITE_SAMPLE = 64  # utterances


class Encoder(NamedTuple):
    """How points were made. Points can be compared only if this is the same."""

    source: str  # of the supervector: "audio", "feats" or "" for none
    background: Background | None
    vectors: str  # "" for none, "given", or the digest of the network that made them

    @property
    def width(self) -> int:
        """The columns that the supervector and its halves' cosine take. Any others are the vector's."""
        return self.background.means.size + 1 if self.background else 0

    def __str__(self) -> str:
        vectors = {"": "", "given": "--vectors"}.get(self.vectors, f"the --onnx model {self.vectors[:8]}")
        return " and ".join(filter(None, [{"feats": "features"}.get(self.source, self.source), vectors]))


class Points(NamedTuple):
    rows: Array  # float16, which halves the memory and moves a cosine by about 1e-5
    encoder: Encoder
    pooled: bool = False  # each is a whole voice of a recording, not an utterance


def normalised(vector: Array) -> Array:
    if not 2 <= vector.shape[-1] <= MAX_DIMENSIONS:
        raise InputError(f"a vector must have 2 to {MAX_DIMENSIONS} dimensions, not {vector.shape[-1]}")
    return unit(vector.astype(np.float64)).astype(np.float32)


def choose_encoder(
    speech: Speech, options: AutoOptions, earlier: Encoder | None, by_recording: bool = False
) -> tuple[Encoder, Network | None]:
    """The encoder that this input calls for, which must be the `earlier` one if points are to be added to its.

    `by_recording` is for diarization, which fits the background to each recording and uses audio or vectors, not both.
    """
    if options.onnx and (speech.has_vectors or not speech.has_audio):
        raise InputError("--onnx makes vectors from audio, so it needs audio and cannot go with --vectors")
    network = Network(Path(options.onnx)) if options.onnx else None
    vectors = network.digest if network else "given" * speech.has_vectors
    # Features add nothing to the vectors that were computed from them.
    source = (
        "audio"
        if speech.has_audio and not (by_recording and vectors)
        else "feats"
        if speech.has_features and not vectors
        else ""
    )
    encoder = Encoder(source, None, vectors)
    if earlier:
        if (earlier.source, earlier.vectors) != (source, vectors):
            raise InputError(
                f"the stored model was made from {earlier}, and this input offers {encoder}; give the same kind"
            )
        return earlier, network
    if options.background and source != "audio":
        raise InputError("--background is a model of audio, and this input has none")
    if source == "audio":
        background = backgrounds.load(Path(options.background or backgrounds.SHIPPED))
        encoder = encoder._replace(background=background if by_recording else _fit_to_site(background, speech))
    elif source == "feats":
        encoder = encoder._replace(background=_learn_background(speech))
    return encoder, network


def _features(clip: Clip) -> Array:
    frames = clip.stored_frames()
    assert frames is not None
    if frames.shape[1] > MAX_DIMENSIONS:
        raise InputError(f"features may have at most {MAX_DIMENSIONS} dimensions, not {frames.shape[1]}")
    return frames.astype(np.float32, copy=False)


def _fit_to_site(background: Background, speech: Speech) -> Background:
    def fit(_: int) -> Part:
        front_end = LogMel()

        def hear(clip: Clip) -> Array:
            samples, rate = clip.audio()
            return background.cepstra(clip.computed_frames(front_end, (samples[: int(20 * rate)], rate)))[::3]

        return {"means": background.coloured_like(speech.sample(_SITE_SAMPLE, hear).rows).means}

    return replace(background, **speech.runner.phase("site", 1, fit, (speech.skip_bad, background.means))[0])


def _learn_background(speech: Speech) -> Background:
    def train(_: int) -> Part:
        frames = speech.sample(self_trained.UTTERANCES, lambda clip: _features(clip)[: self_trained.FRAMES].copy())
        return self_trained.train(frames, speech.runner).arrays()

    return Background.of_arrays(speech.runner.phase("background", 1, train, speech.skip_bad)[0])


def read_points(speech: Speech, options: AutoOptions, earlier: Encoder | None = None) -> Points:
    encoder, network = choose_encoder(speech, options, earlier)
    background, front_end = encoder.background, LogMel() if encoder.source == "audio" else None

    def reducer(clip: Clip) -> Array:
        parts, audio = [], clip.audio() if front_end else None
        if background:
            frames = background.cepstra(clip.computed_frames(front_end, audio)) if front_end else _features(clip)
            if frames.shape[1] != background.means.shape[1]:
                raise InputError(
                    f"its features have {frames.shape[1]} dimensions, unlike the others' {background.means.shape[1]}; "
                    "compute them all the same way"
                )
            parts.append(background.halves(frames).ravel())
        if encoder.vectors:
            parts.append(network(clip, audio) if network else clip.vector())
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def finish(rows: Array) -> Array:
        parts, width = [], 0
        if background:
            shape = (2, len(background.weights), 1 + background.means.shape[1])
            width = int(np.prod(shape))
            halves = rows[:, :width].astype(np.float32, copy=False).reshape(-1, *shape)
            parts.append(np.concatenate([background.points(halves[block]) for block in blocks(len(rows), 128)]))
        if encoder.vectors:
            parts.append(normalised(rows[:, width:]))
        return np.hstack(parts).astype(np.float16)

    depends_on = (encoder.vectors, *((background.means, background.nuisance[::16]) if background else ()))
    return Points(speech.reduce("points", reducer, depends_on, finish).rows, encoder)

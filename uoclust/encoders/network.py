"""The shipped speaker network, or another from egs/encoder."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array, blocks, unit
from uoclust.data.speech import Clip
from uoclust.encoders.streams import VectorEncoder
from uoclust.features.detector import find_speech
from uoclust.features.mel import FRAME_RATE, levelled, mel_energies, sound_of
from uoclust.io.session import Session

SHIPPED = Path(__file__).with_name("speaker.onnx")
DIMENSIONS = 192
STRIDE = 2  # frames for each one that the network pools
_BLOCK = 30 * FRAME_RATE


class Heard(NamedTuple):
    """A row of each of the first three for each stretch."""

    embeddings: Array  # of unit length
    reliability: Array  # the cosine expected with the speaker's own direction; 0 without speech
    seconds: Array  # of speech
    speech: Array  # whether each 20 ms of the signal is


class Network(VectorEncoder):
    stream = "network"

    def __init__(self, session: Session | None = None) -> None:
        self._session = session or Session(SHIPPED)
        self.identity = self._session.digest

    def statistics(self, clip: Clip) -> Array:
        heard = self.hear(sound_of(*clip.audio()))
        return np.concatenate([heard.embeddings[0], heard.reliability, heard.seconds], dtype=np.float32)

    def hear(self, samples: Array, times: Array | None = None) -> Heard:
        """One pass over 16 kHz samples. `times` has stretches' starts and ends; the default is all.

        Only frames of speech reach the speaker network, so no pause can move an embedding. If there are none, all do.
        """
        energies = mel_energies(samples)
        speech = find_speech(energies)
        frames = np.flatnonzero(speech) if speech.any() else np.arange(len(speech))
        # Each stretch as a range of the frames that are kept.
        ranges = np.array([[0, len(frames)]]) if times is None else np.searchsorted(frames + 0.5, times * FRAME_RATE)
        (embeddings, reliability), counts = self.embed(energies[frames], ranges), np.diff(ranges)[:, 0] * speech.any()
        return Heard(embeddings, reliability * (counts > 0), counts / FRAME_RATE, speech)

    def embed(self, energies: Array, ranges: Array) -> tuple[Array, Array]:
        """The embedding and reliability of each range of frames: means over even blocks, by its share in each."""
        sums, energies = np.zeros((len(ranges), DIMENSIONS + 1), np.float32), levelled(energies)
        for block in blocks(len(energies), math.ceil(len(energies) / math.ceil(len(energies) / _BLOCK))):
            if len(inside := np.flatnonzero((ranges[:, 0] < block.stop) & (ranges[:, 1] > block.start))):
                edges = np.append(np.arange(block.start, block.stop, STRIDE), block.stop)
                shares = np.diff(edges.clip(ranges[inside, :1], ranges[inside, 1:])).astype(np.float32) / STRIDE
                embeddings, reliability = (values[0] for values in self._session(energies[block], shares))
                sums[inside] += shares.sum(axis=1, keepdims=True) * np.column_stack([unit(embeddings), reliability])
        return unit(sums[:, :-1]), sums[:, -1] * STRIDE / np.diff(ranges)[:, 0].clip(1)

"""How much the voice changes within a clip, from the same pass of the network that embeds it."""

from functools import cache

import numpy as np

from uoclust.core.arrays import Array
from uoclust.data.speech import Clip
from uoclust.encoders.network import Network
from uoclust.features.detector import find_speech
from uoclust.features.mel import FRAME_RATE, mel_energies, sound_of

_PIECE = FRAME_RATE // 2
_FEWEST, _MOST = 2, 24  # pieces: on either side of a cut, and in a stretch that is searched at once


@cache
def _contrasts(pieces: int) -> Array:
    """A row for each run of pieces. The square of its product with them is the scatter between the run and the rest."""
    first, last = np.triu_indices(pieces + 1, _FEWEST)
    inside = ((first[:, None] <= np.arange(pieces)) & (np.arange(pieces) < last[:, None]))[
        last - first <= pieces - _FEWEST
    ]
    share = inside.mean(axis=1, keepdims=True)
    return ((inside - share) / np.sqrt(pieces * share * (1 - share))).astype(np.float32)


def change_within(embeddings: Array) -> float:
    """The most scatter that one run of these pieces explains. Long clips go in stretches, or any drift would add up."""
    most = 0.0
    for start in range(0, max(1, len(embeddings) - _MOST // 2), _MOST // 2) if len(embeddings) > 2 * _FEWEST else ():
        contrasts = _contrasts(len(some := embeddings[start : start + _MOST]))
        most = max(most, float(np.einsum("rp,rp->r", contrasts @ (some @ some.T), contrasts).max()))
    return most


class WithChange:
    """The network's stream, with each clip's `change_within` as one more column."""

    def __init__(self, network: Network) -> None:
        self._network, self.stream, self.identity = network, network.stream, f"{network.identity} with change"

    def statistics(self, clip: Clip) -> Array:
        energies = mel_energies(sound_of(*clip.audio()))
        speech = find_speech(energies)
        frames = len(energies := energies[speech] if (has_speech := speech.any()) else energies)
        edges = np.arange((pieces := max(1, round(frames / _PIECE))) + 1) * frames // pieces
        embeddings, reliability = self._network.embed(energies, np.array([[0, *edges[:-1]], [frames, *edges[1:]]]).T)
        facts = np.array([reliability[0], frames / FRAME_RATE, change_within(embeddings[1:])], np.float32)
        return np.concatenate([embeddings[0], has_speech * facts])

    def finish(self, statistics: Array) -> Array:
        return np.hstack([self._network.finish(statistics[:, :-1]), statistics[:, -1:]], dtype=np.float16)

"""A pool of rendered excerpts on disk, as speech frames. Rendering costs too much to repeat for every crop."""

from pathlib import Path

import numpy as np

from egs.encoder.local.rendering import Renderer
from uoclust.core.arrays import Array
from uoclust.features.mel import BINS

_SPEED_STEP = 0.08


def write_pool(renderer: Renderer, out: Path) -> None:
    store, settings = renderer.store, renderer.settings
    rng, speeds = np.random.default_rng([settings.seed, 1]), settings.speeds
    # A speaker's share grows with a power of their speech: the few who say most must not rule.
    spoken = np.bincount(store.speakers, store.speech_frames)[store.speakers]
    weights, rows = store.speech_frames * spoken ** (settings.speaker_power - 1), []
    with (out / "amplitudes").open("wb") as file:
        for utterance in rng.choice(len(weights), settings.excerpts, p=weights / weights.sum()):
            speed = rng.integers(speeds)
            energies, speech = renderer.speech(utterance, 1 + _SPEED_STEP * (speed - speeds // 2), rng)
            np.sqrt(energies[speech]).astype(np.float16).tofile(file)  # energies themselves would underflow
            rows.append(
                (utterance, store.speakers[utterance], store.speakers[utterance] * speeds + speed, speech.sum())
            )
    np.save(out / "excerpts.npy", np.array(rows, np.int64))


class Pool:
    """A voice is a speaker at one speed. At another speed they count as someone else."""

    def __init__(self, directory: Path) -> None:
        self.utterances, self.speakers, self.voices, self._lengths = np.load(directory / "excerpts.npy").T
        self._firsts, self._by_voice = np.cumsum(self._lengths) - self._lengths, np.argsort(self.voices, kind="stable")
        self._voice_starts = np.cumsum([0, *np.bincount(self.voices)])
        self._amplitudes = np.asarray(np.memmap(directory / "amplitudes", np.float16, "r")).reshape(-1, BINS)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return rng.integers(len(self.voices), size=count)

    def pairs(self, first: Array, frames: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """A crop of each excerpt and then, for each, another of its voice; and the voices."""
        voices = self.voices[first]
        second = self._by_voice[rng.integers(self._voice_starts[voices], self._voice_starts[voices + 1])]
        # Two crops of one utterance come from its two halves, so that the words give no clue.
        is_one, both = self.utterances[first] == self.utterances[second], np.append(first, second)
        return self.crops(both, frames, rng, np.append(is_one, 2 * is_one)), self.voices[both]

    def crops(self, excerpts: Array, frames: int, rng: np.random.Generator, halves: Array | int = 0) -> Array:
        """Mel energies, from anywhere in each excerpt or from its half 1 or 2. What is too short is repeated."""
        lengths, firsts = self._lengths[excerpts], self._firsts[excerpts]
        firsts = firsts + (halves == 2) * (lengths // 2)
        lengths = np.maximum(1, np.where(halves, lengths // 2, lengths))
        starts = rng.integers(np.maximum(1, lengths - frames + 1))
        rows = firsts[:, None] + (starts[:, None] + np.arange(frames)) % lengths[:, None]
        return np.square(self._amplitudes[rows], dtype=np.float32)

"""Synthetic voices: pulses and friction, through the moving resonances of a vocal tract."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from uoclust.core.arrays import Array

RATE, STEP = 16000, 128
VOWEL_FORMANTS = np.array(
    [(280, 2250, 2900), (420, 2000, 2600), (650, 1700, 2450), (720, 1100, 2450), (520, 880, 2450), (320, 850, 2250)]
)
HIGHER_FORMANTS = (3400, 4500, 5500, 6500, 7500)
# Rows of a plan, for sounds like m, l, w, d, t, s, sh and z.
CONSONANTS = [
    (250, 1100, 2300, 0.4, 0, 3000), (350, 1200, 2700, 0.5, 0, 3000), (300, 700, 2200, 0.4, 0, 3000),
    (200, 1700, 2600, 0.06, 0, 3000), (250, 1800, 2700, 0, 0.1, 4000), (300, 1600, 2600, 0, 1, 5500),
    (300, 2000, 2600, 0, 1, 3000), (250, 1600, 2600, 0.2, 0.5, 5500),
]  # fmt: skip


class Voice(NamedTuple):
    pitch: float  # Hz
    tract: float  # scales every formant
    timbre: Array  # decibels at even steps of frequency

    @classmethod
    def nth(cls, index: int, count: int, rng: np.random.Generator) -> Voice:
        position = index / max(1, count - 1)
        return cls(90 * 2.8**position, 0.85 + 0.4 * position, rng.normal(0, 8, 14))

    def _plan(self, rng: np.random.Generator) -> Array:
        """A row for each step: three formants, the strengths of voice and of friction, and the friction's pitch."""
        rows: list[tuple[float, ...]] = []
        for index, vowel in enumerate(rng.permutation(np.tile(VOWEL_FORMANTS, (3, 1)))[: rng.integers(14, 19)]):
            consonant = CONSONANTS[rng.integers(len(CONSONANTS))]
            rows += [(*consonant[:3], 0, 0, consonant[5])] * 20 * (index % 6 == 4)  # a pause
            rows += [consonant] * int(rng.integers(5, 9))
            held = *vowel * rng.uniform(0.96, 1.04, 3), rng.uniform(0.6, 1), 0, consonant[5]
            rows += [held] * int(rng.integers(13, 25))
        plan = np.array(rows)
        plan[:, :3] = ndimage.gaussian_filter1d(plan[:, :3], 3, axis=0)  # the tongue takes time to move
        plan[:, 3:5] = ndimage.gaussian_filter1d(plan[:, 3:5], 1, axis=0, mode="constant")
        return plan

    def _pulses(self, steps: int, rng: np.random.Generator) -> Array:
        """At a pitch that falls through the utterance, with accents and jitter."""
        accents = ndimage.gaussian_filter1d(rng.normal(0, 0.55, steps), 9)
        octaves = np.linspace(0.1, -0.1, steps) + accents + rng.normal(0, 0.01, steps)
        cycles = np.cumsum(np.repeat(self.pitch * 2**octaves, STEP)) / RATE
        return np.sinc((cycles - cycles.round()) * RATE / self.pitch * 0.9)

    def utterance(self, rng: np.random.Generator) -> Array:
        plan, hertz = self._plan(rng), np.fft.rfftfreq(4 * STEP, 1 / RATE)
        tract = 1 / (1 + 1j * hertz / 300)
        for formant in (
            np.column_stack([plan[:, :3], np.tile(HIGHER_FORMANTS, (len(plan), 1))]).T[..., None] * self.tract
        ):
            tract = tract / (1 - (hertz / formant) ** 2 + 1j * hertz * (60 + formant / 15) / formant**2)
        tract *= plan[:, 3:4] / np.sqrt(np.mean(np.abs(tract) ** 2, axis=1, keepdims=True))
        friction = 0.1 * plan[:, 4:5] / (1 + (np.log2(hertz + 1) - np.log2(plan[:, 5:] * self.tract)) ** 2 * 12)
        timbre = 10 ** (np.interp(hertz, np.linspace(0, RATE / 2, len(self.timbre)), self.timbre) / 20)
        pulses, noise = self._pulses(len(plan), rng), rng.normal(size=len(plan) * STEP)
        sound = np.zeros((len(plan) + 4) * STEP)
        for step in range(len(plan) - 1):
            span, taper = slice(step * STEP, (step + 2) * STEP), np.hanning(2 * STEP + 1)[:-1]
            voice, hiss = (np.fft.rfft(source[span] * taper, 4 * STEP) for source in (pulses + 0.01 * noise, noise))
            sound[span.start :][: 4 * STEP] += np.fft.irfft((voice * tract[step] + hiss * friction[step]) * timbre)
        return (0.05 * sound / sound.std() + rng.normal(0, 3e-4, len(sound))).clip(-1, 1)

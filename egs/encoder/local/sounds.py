"""Simulated sounds that are not speech: noise, hum, beeps and music."""

import numpy as np
import scipy.fft
from scipy import ndimage

from uoclust.core.arrays import Array
from uoclust.features.mel import RATE

LENGTH = 5 * RATE
_TIMES = np.arange(LENGTH) / RATE
_TABLE = 2048


def noise(rng: np.random.Generator) -> Array:
    """Of any smooth colour; steady, swelling or in bursts."""
    octaves = np.log2(np.arange(LENGTH // 2 + 1) * RATE / LENGTH + 30)
    decibels = rng.uniform(-8, 1.5) * octaves + np.interp(octaves, np.arange(5, 14), rng.normal(0, 4, 9))
    samples = scipy.fft.irfft(scipy.fft.rfft(rng.standard_normal(LENGTH)) * 10 ** (decibels / 20))
    knots = rng.normal(0, rng.choice([0, 0, 2, 10]), rng.integers(3, 60))
    return samples * 10 ** (np.interp(_TIMES, np.linspace(0, _TIMES[-1], len(knots)), knots) / 20)


def _periodic(hertz: Array, amplitudes: Array) -> Array:
    """A wave with these harmonics, following a frequency for each sample."""
    harmonics = amplitudes[: max(1, int(RATE / 2 / hertz.max()))]
    table = scipy.fft.irfft(np.concatenate([[0], harmonics]) * 1j, _TABLE * 8)
    return table[(np.cumsum(hertz) * (len(table) / RATE)).astype(np.int64) % len(table)] * _TABLE


def _timbre(rng: np.random.Generator) -> Array:
    orders = np.arange(1, rng.choice([2, 4, 8, 20, 60]))
    return (
        orders ** -rng.uniform(0.3, 2.5)
        * rng.lognormal(0, 0.6, len(orders))
        * rng.choice([1, 1, 0.05]) ** (1 - orders % 2)
    )


def hum(rng: np.random.Generator) -> Array:
    return _periodic(np.full(LENGTH, rng.choice([50, 60, 100, 120, rng.uniform(40, 400)])), _timbre(rng))


def beeps(rng: np.random.Generator) -> Array:
    """Tones, pairs of tones, sweeps and sirens, steady or switched on and off."""
    samples = np.zeros(LENGTH)
    for _ in range(rng.integers(1, 3)):
        swing = rng.choice([0, 0, 0, rng.uniform(0, 0.9)]) * np.sin(2 * np.pi * rng.uniform(0.1, 4) * _TIMES)
        samples += _periodic(2 ** (rng.uniform(6.5, 12) + swing), _timbre(rng)[: rng.choice([1, 1, 9])])
    return samples * (_TIMES * rng.uniform(0.3, 6) % 1 < rng.uniform(0.2, 1.3))


def music(rng: np.random.Generator) -> Array:
    """A few parts of struck or held notes, some with vibrato, and at times a drum."""
    samples, beat = np.zeros(2 * LENGTH), int(RATE * rng.uniform(0.1, 0.4))
    for _ in range(rng.integers(1, 5)):
        timbre, root, is_drum = _timbre(rng), rng.uniform(5.7, 9.5), rng.random() < 0.2
        attack, decay = rng.choice([0.003, 0.02, 0.15]), rng.uniform(0.02, 0.15) if is_drum else 2 ** rng.uniform(-3, 3)
        vibrato, voices, start = rng.choice([0, 0, 0.01, 0.025]), rng.choice([1, 1, 3]), 0
        while start < LENGTH:
            step = beat * rng.choice([1, 1, 2, 4, 8])
            times = _TIMES[: step + int(RATE * rng.uniform(0, 0.3))]
            envelope = np.minimum(1, np.minimum(times / attack, times[::-1] / 0.03)) * np.exp(-times / decay)
            for semitones in rng.choice(15, 1 if is_drum else voices, replace=False):
                hertz = 2 ** (root + semitones / 12 + vibrato * np.sin(35 * times))
                note = rng.standard_normal(len(times)) / 3 if is_drum else _periodic(hertz, timbre)
                samples[start : start + len(times)] += note * envelope * rng.uniform(0.4, 1)
            start += int(step)
    return samples[:LENGTH]


def melody(rng: np.random.Generator) -> Array:
    """One instrument in the range of a voice, sliding from note to note, with the resonances of its body."""
    notes = np.cumsum(rng.random(LENGTH) < rng.uniform(1.5, 7) / RATE)
    octaves = rng.uniform(5.5, 8.5) + rng.integers(13, size=notes[-1] + 1)[notes] / 12
    octaves = ndimage.uniform_filter1d(octaves, rng.choice([16, 300, 900])) + rng.choice([0, 0.02]) * np.sin(
        35 * _TIMES
    )
    age = _TIMES - _TIMES[np.searchsorted(notes, notes)]
    envelope = np.exp(-age / 2 ** rng.uniform(-3.5, 2)) * (rng.random(notes[-1] + 1) < 0.85)[notes]
    orders = np.arange(1, 80)
    samples = _periodic(2**octaves, orders ** -rng.uniform(0.3, 2)) * ndimage.uniform_filter1d(envelope, 200)
    body = np.interp(np.sqrt(np.linspace(0, 1, LENGTH // 2 + 1)), np.linspace(0, 1, 24), rng.normal(0, 8, 24))
    return scipy.fft.irfft(scipy.fft.rfft(samples) * 10 ** (body / 20))


def drums(rng: np.random.Generator) -> Array:
    """Falling thumps and bursts of noise, on a beat."""
    samples, beat = np.zeros(2 * LENGTH), int(RATE * rng.uniform(0.08, 0.25))
    for _ in range(rng.integers(1, 5)):
        thump = np.sin(2 * np.pi * np.cumsum(rng.uniform(45, 220) * (1 + 2 * np.exp(-_TIMES / 0.02))) / RATE)
        hit = thump if rng.random() < 0.4 else (hiss := noise(rng)) / hiss.std()
        hit = (hit * np.exp(-_TIMES / rng.uniform(0.01, 0.15)))[:RATE] * rng.uniform(0.2, 1)
        for start in np.flatnonzero(np.resize(rng.permutation(8) < rng.integers(1, 8), LENGTH // beat)) * beat:
            samples[start : start + RATE] += hit
    return samples[:LENGTH]

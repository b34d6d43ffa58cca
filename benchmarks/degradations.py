"""What can happen to 16 kHz audio on its way to us. Each call draws its own settings."""

from collections.abc import Callable

import numpy as np
import scipy.fft
import soxr

from uoclust.core.arrays import Array

Degradation = Callable[[Array, np.random.Generator], Array]


def _filtered(samples: Array, rng: np.random.Generator, decibels: float) -> Array:
    """A smooth response through eight random points, evenly spaced in mel."""
    size = scipy.fft.next_fast_len(len(samples) + 512, real=True)
    mel = np.log1p(np.fft.rfftfreq(size, 1 / 16000) / 700)
    response = 10 ** (np.interp(mel, np.linspace(0, mel[-1], 8), rng.uniform(-decibels, decibels, 8)) / 20)
    return scipy.fft.irfft(scipy.fft.rfft(samples, size) * response.astype(np.float32), size)[: len(samples)]


def channel(samples: Array, rng: np.random.Generator) -> Array:
    return _filtered(samples, rng, 6) * 10 ** rng.uniform(-0.3, 0.3)


def noisy(lowest: float, highest: float) -> Degradation:
    def degrade(samples: Array, rng: np.random.Generator) -> Array:
        samples, noise = channel(samples, rng), _filtered(rng.standard_normal(len(samples), np.float32), rng, 10)
        return samples + noise * samples.std() / noise.std() * 10 ** (-rng.uniform(lowest, highest) / 20)

    return degrade


def one_site(samples: Array, rng: np.random.Generator) -> Array:
    return _filtered(samples + 0.001 * rng.standard_normal(len(samples), np.float32), np.random.default_rng(1), 12)


def narrow(samples: Array, rng: np.random.Generator) -> Array:
    return soxr.resample(soxr.resample(samples, 16000, 8000), 8000, 16000)


def middle(seconds: float) -> Degradation:
    length = int(16000 * seconds)
    return lambda samples, _: samples[max(0, len(samples) - length) // 2 :][:length]


CONDITIONS: dict[str, Degradation] = {
    "Clean": lambda samples, _: samples,
    "Own gain, 0 to -30 dB": lambda samples, rng: samples * 10 ** rng.uniform(-1.5, 0),
    "Own filter and gain, each within 6 dB": channel,
    "The same, and own noise at 30 to 45 dB SNR": noisy(30, 45),
    "The same, and own noise at 15 to 30 dB SNR": noisy(15, 30),
    "One unfamiliar filter and noise floor for all": one_site,
    "8 kHz": narrow,
    "8 and 16 kHz mixed": lambda samples, rng: narrow(samples, rng) if rng.random() < 0.5 else samples,
    "1.5 s clips": middle(1.5),
    "0.3 s clips": middle(0.3),
}

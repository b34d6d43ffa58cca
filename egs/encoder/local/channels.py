"""What lies between a voice and a file: rooms, loudspeakers and codecs on samples, and filters on mel energies."""

import io

import numpy as np
import scipy.fft
import soundfile
import soxr
from scipy import ndimage

from uoclust.core.arrays import Array
from uoclust.features.mel import BINS, HERTZ, RATE

_RESPONSE = RATE // 2
# Format, subtype and rate, with a share that keeps the slow ones rare.
_CODECS = {("WAV", "GSM610", 8000): 0.55, ("WAV", "ULAW", 8000): 0.15, ("WAV", "IMA_ADPCM", 16000): 0.2}
_CODECS[("MP3", "MPEG_LAYER_III", 16000)] = 0.1


def room(rng: np.random.Generator) -> Array:
    """The direct sound, a few early reflections, and a tail of noise whose treble dies first."""
    times, reverberation = np.arange(_RESPONSE) / RATE, 2 ** rng.uniform(-3, 0)
    spectrum, bands = scipy.fft.rfft(rng.standard_normal(_RESPONSE)), np.linspace(0, 3, _RESPONSE // 2 + 1)
    damping, tail = rng.uniform(0, 0.5), np.zeros(_RESPONSE)
    for band in range(4):
        part = scipy.fft.irfft(spectrum * np.maximum(0, 1 - np.abs(bands - band)))
        tail += part * np.exp(-6.9 * times / reverberation * (1 + damping * band))
    tail *= np.minimum(1, times / rng.uniform(0.002, 0.03))
    response = tail / np.linalg.norm(tail) * 10 ** (-rng.uniform(-6, 18) / 20)
    np.add.at(response, rng.integers(8, 300, count := rng.integers(0, 7)), rng.uniform(-0.3, 0.6, count))
    response[0] = 1
    return response.astype(np.float32)


def convolved(samples: Array, response: Array) -> Array:
    size = scipy.fft.next_fast_len(len(samples) + len(response), real=True)
    return scipy.fft.irfft(scipy.fft.rfft(samples, size) * scipy.fft.rfft(response, size), size)[: len(samples)]


def coded(samples: Array, rng: np.random.Generator) -> Array:
    """Through a codec and back, at a level that sometimes clips."""
    container, subtype, rate = list(_CODECS)[rng.choice(len(_CODECS), p=list(_CODECS.values()))]
    gain, file = 2 ** rng.uniform(-3, 1.5) / (np.abs(samples).max() + 1), io.BytesIO()
    quality = {"compression_level": rng.uniform(0.7, 0.95)} if container == "MP3" else {}
    sent = soxr.resample(samples * np.float32(gain), RATE, rate).clip(-0.99, 0.99)
    soundfile.write(file, sent, rate, subtype, format=container, **quality)
    file.seek(0)
    with soundfile.SoundFile(file) as stored:
        received = soxr.resample(stored.read(len(sent), "float32"), rate, RATE) / np.float32(gain)
    return np.pad(received, (0, max(0, len(samples) - len(received))))[: len(samples)]


def colours(count: int, strength: float, rng: np.random.Generator) -> Array:
    """Smooth random filters, as gains on mel energies. At strength 1, a typical one spreads by 4 dB."""
    orders = np.arange(1, 17)
    shapes = np.cos(np.pi * orders[:, None] * (np.arange(BINS) + 0.5) / BINS) / orders[:, None] ** 0.8
    weights = rng.standard_normal((count, len(orders))) * rng.uniform(0.2, 1.6, (count, 1))
    return np.exp(strength * weights @ shapes).astype(np.float32)


def passbands(count: int, rng: np.random.Generator) -> Array:
    """Gains on mel energies: a fifth are telephone band or 8 kHz, and some others lose bass or treble."""
    kind = rng.random((count, 1))
    upper = np.where(kind < 0.2, rng.uniform(3300, 3950, kind.shape), rng.uniform(4500, 30000, kind.shape))
    lower = np.where((kind < 0.07) | (kind > 0.8), rng.uniform(100, 350, kind.shape), rng.uniform(10, 90, kind.shape))
    gains = 1 / (1 + (HERTZ / upper) ** 100) / (1 + (lower / HERTZ) ** rng.choice([2, 4, 8], kind.shape))
    return np.maximum(gains, 1e-9).astype(np.float32)


def whispered(energies: Array, rng: np.random.Generator) -> Array:
    """Mel energies with noise in place of their harmonics, and little below the first formant."""
    envelope = ndimage.gaussian_filter1d(energies, 2) / (1 + (rng.uniform(400, 900) / HERTZ) ** 4)
    freedom = 1 + HERTZ / 1500  # a wider filter averages more of the noise
    return (envelope * rng.gamma(freedom, 1 / freedom, energies.shape)).astype(np.float32)

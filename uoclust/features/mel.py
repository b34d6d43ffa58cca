"""The mel energies that the shipped networks hear."""

from functools import cache

import numpy as np
import scipy

from uoclust.core.arrays import Array
from uoclust.features.config import FbankConfig
from uoclust.features.kaldi import KaldiFeatures
from uoclust.io.audio import resample

RATE, SHIFT, BINS = 16000, 320, 80
FRAME_RATE = RATE // SHIFT
_LOWEST, _HIGHEST = 20, 7600
HERTZ = 700 * np.expm1(np.linspace(np.log1p(_LOWEST / 700), np.log1p(_HIGHEST / 700), BINS + 2)[1:-1])
# Takes back part of the pre-emphasis, after which fricatives would rule the mean energy that sets the networks' floor.
_TILT = (1000 / np.maximum(HERTZ, 100)).astype(np.float32)


@cache
def _filterbank() -> KaldiFeatures:
    return KaldiFeatures(
        FbankConfig(
            frame_length=32,
            frame_shift=1000 / FRAME_RATE,
            snip_edges=False,
            dither=0,
            num_mel_bins=BINS,
            low_freq=_LOWEST,
            high_freq=_HIGHEST,
            use_log_fbank=False,
        )
    )


def mel_energies(samples: Array) -> Array:
    """Frame i is centred on the i-th 20 ms. The networks take the logarithm themselves."""
    energies = _filterbank()(samples if len(samples) >= SHIFT else np.pad(samples, (0, SHIFT - len(samples))))
    energies *= _TILT
    return energies


def without_padding(samples: Array) -> Array:
    """Less the digital silence at either end, which would otherwise shift the frames."""
    sounding = samples != 0
    return samples[sounding.argmax() : len(samples) - sounding[::-1].argmax()] if len(samples) else samples


def sound_of(samples: Array, rate: float) -> Array:
    """Unpadded, and at the networks' rate."""
    return resample(without_padding(samples), rate, RATE)


def levelled(energies: Array) -> Array:
    """Divided by their mean over the nearest 2 s, so that a stretch sounds the same inside any recording."""
    level = scipy.ndimage.uniform_filter1d(energies.mean(axis=-1, dtype=np.float64), 2 * FRAME_RATE + 1)
    return energies / np.maximum(level, 1e-30).astype(np.float32)[..., None]

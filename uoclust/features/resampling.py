"""Kaldi's resampler, which --allow-downsample and --allow-upsample stand for."""

import math

import numpy as np

from uoclust.core.arrays import Array

_ZERO_CROSSINGS = 6
_BANDWIDTH = 0.99  # of the lower rate's


def resample(samples: Array, rate: float, target: float) -> Array:
    """A sinc under a Hann window. It aliases more than `io.audio.resample`, so it is only for agreeing with Kaldi."""
    if rate == target:
        return samples
    from scipy.signal import resample_poly

    common = math.gcd(int(rate), int(target))
    up, down = int(target) // common, int(rate) // common
    step = _BANDWIDTH / max(up, down)  # zero crossings in a tap, at the rates' least common multiple
    reach = int(_ZERO_CROSSINGS / step)
    phase = step * np.arange(-reach, reach + 1)
    taps = step * np.sinc(phase) * (1 + np.cos(np.pi * phase / _ZERO_CROSSINGS)) / 2
    return resample_poly(samples, up, down, window=taps).astype(np.float32)

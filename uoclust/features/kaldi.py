"""MFCC and filterbank features that agree with Kaldi's."""

import numpy as np
import scipy  # it loads a submodule on first use, which vectors never come to

from uoclust.core.arrays import Array
from uoclust.core.compiled import kernel
from uoclust.core.errors import InputError
from uoclust.features.config import FbankConfig, MelConfig, MfccConfig

_EPSILON = float(np.finfo(np.float32).eps)
_BLOCK = 128  # frames whose windows and spectra stay in the processor's cache
_NOISE_LENGTH = 2**16


@kernel
def _cut_frames(
    samples: Array,
    first: int,
    shift: int,
    noise: Array,
    remove_dc: bool,
    preemphasis: np.float32,
    window: Array,
    frames: Array,
    raw_energy: Array,
) -> None:
    """Window frames `first`, `first + 1`, ... into the rows of `frames`, whose last row is scratch."""
    length = len(window)
    frame = frames[len(frames) - 1]
    for row in range(len(raw_energy)):
        source = samples[(first + row) * shift :]
        dither = noise[(first + row) * 40503 % _NOISE_LENGTH :]
        total = np.float32(0)
        for i in range(length):
            frame[i] = source[i] + dither[i]
            total += frame[i]
        mean = total / np.float32(length) if remove_dc else np.float32(0)
        energy = np.float32(0)
        for i in range(length):
            frame[i] -= mean
            energy += frame[i] * frame[i]
        raw_energy[row] = energy
        frames[row, 0] = (frame[0] - preemphasis * frame[0]) * window[0]
        out, current, taper = frames[row, 1:], frame[1:], window[1:]
        for i in range(length - 1):
            out[i] = (current[i] - preemphasis * frame[i]) * taper[i]


@kernel
def _power(pairs: Array, power: Array) -> None:
    for i in range(len(power)):
        power[i] = pairs[2 * i] * pairs[2 * i] + pairs[2 * i + 1] * pairs[2 * i + 1]


def _window(config: MelConfig) -> Array:
    phase = 2 * np.pi * np.arange(config.window_samples) / (config.window_samples - 1)
    hann, blackman = 0.5 - 0.5 * np.cos(phase), config.blackman_coeff
    return {
        "povey": hann**0.85,
        "hanning": hann,
        "hamming": 0.54 - 0.46 * np.cos(phase),
        "sine": np.sin(phase / 2),
        "rectangular": np.ones_like(phase),
        "blackman": blackman - 0.5 * np.cos(phase) + (0.5 - blackman) * np.cos(2 * phase),
    }[config.window_type].astype(np.float32)


def _mel_filters(config: MelConfig, fft_size: int) -> Array:
    def mel(hertz: Array | float) -> Array:
        return 1127 * np.log1p(np.asarray(hertz) / 700)

    centres, step = np.linspace(mel(config.low_freq), mel(config.top_frequency), config.num_mel_bins + 2, retstep=True)
    bins = mel(np.arange(fft_size // 2 + 1) * config.sample_frequency / fft_size)
    filters = np.maximum(0, 1 - np.abs(bins[:, None] - centres[1:-1]) / step)
    filters[-1] = 0  # Kaldi leaves the Nyquist bin out
    if not filters.any(axis=0).all():
        raise InputError("--num-mel-bins is so large that a filter is empty; lower it or lengthen the frame")
    return filters.astype(np.float32)


def cosine_transform(bins: int, cepstra: int) -> Array:
    """The orthonormal DCT-II as a bins x cepstra matrix."""
    return scipy.fft.dct(np.eye(bins), norm="ortho")[:, :cepstra]


class KaldiFeatures:
    """A front end: call it on float32 samples at `rate`, on the 16-bit scale."""

    def __init__(self, config: MfccConfig | FbankConfig) -> None:
        self.config = config
        self.rate = config.sample_frequency
        self.frame_shift = config.frame_shift / 1000
        length = config.window_samples
        self._fft_size = 1 << (length - 1).bit_length() if config.round_to_power_of_two else length
        self._window = _window(config)
        self._filters = _mel_filters(config, self._fft_size)
        # Dither comes from a fixed table, so the same audio always gives the same features.
        self._noise = np.zeros(_NOISE_LENGTH + length, np.float32)
        if config.dither:
            self._noise += config.dither * np.random.default_rng(0).standard_normal(len(self._noise), np.float32)
        if isinstance(config, MfccConfig):
            q, index = config.cepstral_lifter, np.arange(config.num_ceps)
            lifter = 1 + q / 2 * np.sin(np.pi * index / q) if q else 1
            self._to_cepstra = (cosine_transform(config.num_mel_bins, config.num_ceps) * lifter).astype(np.float32)

    def __repr__(self) -> str:
        return repr(self.config)

    def __call__(self, samples: Array) -> Array:
        config = self.config
        features, energy = self._mel_and_energy(samples)
        if isinstance(config, MfccConfig) or config.use_log_fbank:
            np.log(np.maximum(features, _EPSILON, out=features), out=features)
        energy = np.log(np.maximum(energy, max(_EPSILON, config.energy_floor)))
        if isinstance(config, MfccConfig):
            features = features @ self._to_cepstra
            if config.use_energy:
                features[:, 0] = energy
            elif config.htk_compat:
                features[:, 0] *= np.sqrt(2)
        elif config.use_energy:
            features = np.column_stack([energy, features])
        if config.htk_compat and (config.use_energy or isinstance(config, MfccConfig)):
            features = np.roll(features, -1, axis=1)
        return features - features.mean(axis=0) if config.subtract_mean and len(features) else features

    def _mel_and_energy(self, samples: Array) -> tuple[Array, Array]:
        config = self.config
        length, shift = config.window_samples, config.shift_samples
        if config.snip_edges:
            count = max(0, 1 + (len(samples) - length) // shift)
        else:
            count, lead = (len(samples) + shift // 2) // shift, length // 2 - shift // 2
            samples = np.pad(samples, (max(lead, 0), length), "symmetric")[max(-lead, 0) :] if count else samples
        samples = np.require(samples, np.float32, ["C", "W"])
        mel, energy = np.empty((count, config.num_mel_bins), np.float32), np.empty(count, np.float32)
        frames = np.zeros((min(count, _BLOCK) + 1, self._fft_size), np.float32)
        powers = np.empty((len(frames) - 1, len(self._filters)), np.float32)
        settings = self._noise, config.remove_dc_offset, np.float32(config.preemphasis_coefficient), self._window
        for first in range(0, count, _BLOCK):
            size = min(_BLOCK, count - first)
            block, power = slice(first, first + size), powers[:size]
            _cut_frames(samples, first, shift, *settings, frames, energy[block])
            if not config.raw_energy:
                energy[block] = np.square(frames[:size]).sum(axis=1)
            _power(scipy.fft.rfft(frames[:size]).view(np.float32).ravel(), power.ravel())
            if isinstance(config, FbankConfig) and not config.use_power:
                np.sqrt(power, out=power)
            np.matmul(power, self._filters, out=mel[block])
        return mel, energy

"""The papers' 39 dimensions: log energy and 12 cepstra, with deltas and delta-deltas."""

from functools import cache

import numpy as np

from uoclust.core.arrays import Array
from uoclust.features.deltas import deltas

_LENGTH, _SHIFT, _FFT_SIZE = 400, 160, 512
_BLOCK = 64  # frames, so that a long recording costs no more memory than its samples


@cache
def _matrices() -> tuple[Array, Array]:
    """python_speech_features' filters, with a last one for the total energy, and its liftered cosine transform."""
    import python_speech_features as psf
    import scipy.fft

    filters = np.vstack([psf.get_filterbanks(26, _FFT_SIZE, 16000), np.ones(_FFT_SIZE // 2 + 1)]).T / _FFT_SIZE
    to_cepstra = np.zeros((27, 13))
    to_cepstra[:26, 1:], to_cepstra[26, 0] = psf.lifter(scipy.fft.dct(np.eye(26), norm="ortho")[:, :13])[:, 1:], 1
    return filters, to_cepstra


class PaperFeatures:
    """A front end: call it on samples at `rate`, on the 16-bit scale.

    The static features are those of `python_speech_features.mfcc(samples, winfunc=np.hamming)`. That function builds
    its filters anew and copies the frames several times in every call, so its parts are used here instead.
    """

    rate = 16000.0
    frame_shift = 0.01

    def __repr__(self) -> str:
        return "PaperFeatures()"

    def __call__(self, samples: Array) -> Array:
        from python_speech_features.sigproc import preemphasis

        if len(samples) < _LENGTH:
            return np.zeros((0, 39), np.float32)
        (filters, to_cepstra), window = _matrices(), np.hamming(_LENGTH)
        signal = np.concatenate([preemphasis(samples.astype(np.float64), 0.97), np.zeros(_SHIFT - 1)])
        frames = np.lib.stride_tricks.sliding_window_view(signal, _LENGTH)[::_SHIFT]
        energies, padded = np.empty((len(frames), filters.shape[1])), np.zeros((_BLOCK, _FFT_SIZE))
        for start in range(0, len(frames), _BLOCK):
            block = frames[start : start + _BLOCK]
            np.multiply(block, window, out=padded[: len(block), :_LENGTH])
            spectrum = np.fft.rfft(padded[: len(block)])
            energies[start : start + _BLOCK] = (spectrum.real**2 + spectrum.imag**2) @ filters
        energies[energies == 0] = np.finfo(float).eps
        static = (np.log(energies) @ to_cepstra).astype(np.float32)
        velocity = deltas(static)
        return np.hstack([static, velocity, deltas(velocity)])

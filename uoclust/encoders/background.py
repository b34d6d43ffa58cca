"""The background model, which turns frames into a whitened supervector of their offsets from a UBM."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from uoclust.core.arrays import Array, ArrayDict, blocks, unit
from uoclust.core.errors import InputError
from uoclust.core.gmm import Gmm, expand, posteriors
from uoclust.features.config import FbankConfig
from uoclust.features.kaldi import KaldiFeatures, cosine_transform
from uoclust.io import stored

SHIPPED = Path(__file__).with_name("background.npz")
FORMAT = 1
BINS, CEPSTRA = 80, 40
NARROW = 58  # mel bins below 3.7 kHz
ALIGNING = 20  # leading features that decide a frame's component; the finer ones are mostly voice
SOFTNESS = 0.6  # power on component likelihoods, so that a frame informs several
RELEVANCE = 12.0  # frames
_LEVELLING, _USUAL_LEVEL = 0.8, 19.0
_USUAL_COLOUR = 1.0  # standard deviations
_NARROWBAND_GAP = 7.0  # nats between the peaks below and above 4 kHz


class LogMel:
    """A front end. A floor under the energies takes the place of dither, and even the shortest clip gives a frame."""

    rate = 16000.0
    frame_shift = 0.01
    window = 512

    def __init__(self) -> None:
        config = FbankConfig(frame_length=32, num_mel_bins=BINS, high_freq=7600, dither=0, use_log_fbank=False)
        self._energies = KaldiFeatures(config)

    def __call__(self, samples: Array) -> Array:
        energies = self._energies(samples if len(samples) >= self.window else np.resize(samples, self.window))
        energies += 1
        return np.log(energies, out=energies)


@cache
def to_cepstra() -> Array:
    return cosine_transform(BINS, CEPSTRA).astype(np.float32)


def levelled(mel: Array, whole: Array | None = None) -> Array:
    """Take most of the recording level away: it says a little about the session, and must not part one voice."""
    level = np.log(np.exp((mel if whole is None else whole)[::2, :NARROW]).mean())
    return mel + np.float32(_LEVELLING * (_USUAL_LEVEL - level))


@dataclass(frozen=True)
class Background:
    weights: Array
    means: Array
    variances: Array
    centre: Array  # of the supervectors
    nuisance: Array  # orthogonal columns N; whitening multiplies by I - N N'
    upper: Array  # regression of the upper mel bins on the lower; empty in a model of someone else's features

    @classmethod
    def of_arrays(cls, arrays: ArrayDict) -> Background:
        return cls(**{name: values.astype(np.float32) for name, values in arrays.items()})

    def arrays(self) -> ArrayDict:
        arrays = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return arrays | {"nuisance": self.nuisance.astype(np.float16)}

    def cepstra(self, mel: Array, whole: Array | None = None) -> Array:
        """If nothing lies above 4 kHz, the upper bins are predicted from the lower, so that rates can be mixed.

        For a part of a recording, `whole` is a sample of all of it, which decides the level and the bandwidth.
        """
        mel = levelled(mel, whole)
        peaks = (mel if whole is None else whole)[::4].max(axis=0)
        if peaks[NARROW - 12 : NARROW].mean() - peaks[NARROW + 6 :].mean() >= _NARROWBAND_GAP:
            mel = np.hstack([mel[:, :NARROW], mel[:, :NARROW] @ self.upper[:-1] + self.upper[-1]])
        return mel @ to_cepstra()

    @cached_property
    def _aligner(self) -> tuple[Array, Array]:
        """About the overall mean, since float32 squares of far-off features would cancel badly."""
        origin = self.weights @ self.means[:, :ALIGNING]
        gmm = Gmm(self.weights, self.means[:, :ALIGNING] - origin, self.variances[:, :ALIGNING])
        return origin, np.float32(SOFTNESS) * gmm.coefficients

    def shares(self, frames: Array) -> Array:
        """Components x frames."""
        origin, coefficients = self._aligner
        return posteriors(coefficients, expand(frames[:, :ALIGNING] - origin))[0][0]

    def adapt_to_channel(self, cepstra: Array) -> Background:
        """This model through the smooth filter that best explains the frames, if that is stronger than a voice's own.

        Otherwise an unfamiliar microphone sends all frames to a few components, and all voices look alike.
        """
        colour = np.zeros(cepstra.shape[1], np.float32)
        colour[1:ALIGNING] = (cepstra.mean(axis=0) - self.weights @ self.means)[1:ALIGNING]
        for _ in range(3):
            shares = self.shares(cepstra - colour)
            counts = shares.sum(axis=1, keepdims=True)
            offsets = ((shares @ cepstra - counts * self.means) / self.variances).sum(axis=0)
            colour[:ALIGNING] = (offsets / (counts / self.variances).sum(axis=0))[:ALIGNING]
        strength = np.sqrt(np.square(colour) @ (self.weights @ (1 / self.variances)))
        return replace(self, means=self.means + np.clip(strength - _USUAL_COLOUR, 0, 1) * colour)

    def halves(self, frames: Array) -> Array:
        """Each half's counts and sums: 2 x components x (1 + features)."""
        result, middle = np.zeros((2, len(self.weights), 1 + frames.shape[1]), np.float32), len(frames) // 2
        for block in blocks(len(frames), 4096):
            shares, cut = self.shares(frames[block]), max(0, middle - block.start)
            for half, part in zip(result, (slice(cut), slice(cut, None)), strict=True):
                half[:, 0] += shares[:, part].sum(axis=1)
                half[:, 1:] += shares[:, part] @ frames[block][part]
        return result

    def supervectors(self, statistics: Array) -> Array:
        """Adapted mean offsets, each component's limited in length so that no one sound rules. Not yet whitened."""
        counts = statistics[..., :1]
        offsets = statistics[..., 1:] - counts * self.means
        offsets *= self.variances**-0.5
        squares = np.einsum("...d,...d", offsets, offsets)[..., None]
        offsets *= np.sqrt(self.weights[:, None] / ((counts + RELEVANCE) ** 2 + squares))
        return unit(offsets.reshape(*statistics.shape[:-2], -1))

    @cached_property
    def _lost(self) -> Array:
        """Whitening takes this much of each squared nuisance coordinate out of a dot product."""
        return 2 - np.einsum("dk,dk->k", self.nuisance, self.nuisance)

    def whiten(self, vectors: Array) -> Array:
        return vectors - (vectors @ self.nuisance) @ self.nuisance.T

    def embeddings(self, halves: Array) -> Array:
        """For each utterance's `halves`: its unit vector, and then the cosine between those of the two halves."""
        whole = unit(self.whiten(self.supervectors(halves.sum(axis=1)) - self.centre))
        both = self.supervectors(halves) - self.centre
        parts = (both.reshape(2 * len(both), -1) @ self.nuisance).reshape(len(both), 2, -1)
        dots = both @ both.mT - (parts * self._lost) @ parts.mT
        return np.column_stack([whole, dots[:, 0, 1] / np.sqrt(np.maximum(dots[:, 0, 0] * dots[:, 1, 1], 1e-20))])


def nuisance_of(directions: Array, variances: Array, floor: float) -> Array:
    """Columns that bring the variance along each of the unit `directions` down to `floor`."""
    columns = directions * np.sqrt(1 - np.sqrt(np.minimum(1, floor / variances)))
    return columns.astype(np.float16).astype(np.float32)  # as stored, so that a reloaded model is the same model


def save(path: Path, background: Background) -> None:
    stored.save(path, "background model", FORMAT, background.arrays())


def load(name: Path | str | None = None) -> Background:
    """A file, or by default or by the name "shipped" the one in the package."""
    path = SHIPPED if not name or (str(name) == "shipped" and not Path(name).is_file()) else Path(name)
    background = Background.of_arrays(
        stored.load(path, "background model", FORMAT, tuple(Background.__dataclass_fields__))
    )
    if background.means.shape[1:] != (CEPSTRA,) or background.nuisance.shape[0] != background.means.size:
        raise InputError(f"{path} has impossible sizes; train it again with egs/background")
    return background

"""Other people's speaker networks: 80-bin fbank less its mean in, one vector out."""

import numpy as np

from uoclust.core.arrays import Array, unit
from uoclust.core.errors import InputError
from uoclust.data.speech import Clip, checked
from uoclust.encoders.streams import VectorEncoder
from uoclust.features.config import FbankConfig
from uoclust.features.kaldi import KaldiFeatures
from uoclust.features.mel import RATE
from uoclust.io.audio import resample
from uoclust.io.session import Session

EXCERPT_SECONDS = 4  # the most that is worth paying for, of one utterance or turn
_BINS = 80
_FEWEST_FRAMES, _MOST_FRAMES = 50, 3000
# The window that each toolkit trains with, by the name in sherpa-onnx's metadata. WeSpeaker's own files have none.
_WINDOWS = {"wespeaker": "hamming", "3d-speaker": "povey"}


class Pretrained(VectorEncoder):
    stream = "onnx"

    def __init__(self, session: Session) -> None:
        self._session, self.identity, path = session, session.digest, session.path
        facts, shapes = session.metadata, list(session.shapes.values())
        if (framework := facts.get("framework", "wespeaker")) not in _WINDOWS:
            raise InputError(f"{path} is a {framework} model, whose front end uoclust lacks; give its vectors instead")
        if len(shapes) != 1 or len(shapes[0]) != 3 or shapes[0][2] != _BINS:
            raise InputError(f"{path} takes {shapes}; a speaker model must take one input of batch x frames x {_BINS}")
        if not (rate := facts.get("sample_rate", str(RATE))).isdecimal():
            raise InputError(f"{path} gives its sample_rate as '{rate}'; export it again with a whole number")
        config = FbankConfig(sample_frequency=int(rate), num_mel_bins=_BINS, dither=0, window_type=_WINDOWS[framework])
        self._front_end = KaldiFeatures(config)
        self._scale = np.float32(2**-15 if facts.get("normalize_samples") == "1" else 1)

    def statistics(self, clip: Clip) -> Array:
        return self.statistics_of(*clip.audio())

    def statistics_of(self, samples: Array, rate: float) -> Array:
        return np.append(self._embed(self._fbank(samples, rate)), np.array([np.nan, len(samples) / rate], np.float32))

    def _fbank(self, samples: Array, rate: float) -> Array:
        frames = self._front_end(resample(samples, rate, self._front_end.rate) * self._scale)
        if not len(frames):
            raise InputError(f"{len(samples) / rate:.3f} s of audio is shorter than one frame; remove the utterance")
        return frames

    def _embed(self, frames: Array) -> Array:
        """Short input is repeated, as pooling layers need some length; long input is averaged over 30 s pieces."""
        frames = np.resize(frames, (max(len(frames), _FEWEST_FRAMES), _BINS))
        vectors = [
            checked(self._session(piece - piece.mean(axis=0))[0], 1, f"the output of {self._session.path}")
            for piece in np.array_split(frames, -(-len(frames) // _MOST_FRAMES))
        ]
        return vectors[0] if len(vectors) == 1 else unit(np.array(vectors)).mean(axis=0)

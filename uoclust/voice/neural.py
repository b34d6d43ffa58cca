"""Embeddings from an ONNX speaker model that follows WeSpeaker's convention: 80-bin fbank in, one vector out."""

import hashlib
from pathlib import Path

import numpy as np

from uoclust.arrays import Array, unit
from uoclust.errors import InputError
from uoclust.features.config import FbankConfig
from uoclust.features.kaldi import KaldiFeatures
from uoclust.speech import Clip, checked

_FEWEST_FRAMES, _MOST_FRAMES = 50, 3000


class Network:
    def __init__(self, path: Path) -> None:
        try:
            import onnxruntime
        except ModuleNotFoundError:
            raise InputError(
                "ONNX models need the onnx extra: run ./install.sh onnx, or pip install onnxruntime"
            ) from None
        self.path, self.digest = path, hashlib.sha256(path.read_bytes()).hexdigest()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # utterances run side by side instead
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no base class
            raise InputError(f"{path} is not a usable ONNX model: {error}") from None
        shapes = [entry.shape for entry in self._session.get_inputs()]
        if len(shapes) != 1 or len(shapes[0]) != 3 or shapes[0][2] != 80:
            raise InputError(f"{path} takes {shapes}; a speaker model must take one input of batch x frames x 80")
        self.front_end = KaldiFeatures(FbankConfig(num_mel_bins=80, dither=0, window_type="hamming"))

    def __repr__(self) -> str:
        return f"Network({self.digest})"

    def __call__(self, clip: Clip, audio: tuple[Array, float] | None = None) -> Array:
        return self.embed(clip.computed_frames(self.front_end, audio))

    def embed(self, frames: Array) -> Array:
        """Short input is repeated, as pooling layers need some length; long input is averaged over 30 s pieces."""
        frames = np.resize(frames, (max(len(frames), _FEWEST_FRAMES), 80))
        name, vectors = self._session.get_inputs()[0].name, []
        for piece in np.array_split(frames, -(-len(frames) // _MOST_FRAMES)):
            try:
                output = self._session.run(None, {name: (piece - piece.mean(axis=0))[None]})[0]
            except Exception as error:
                raise InputError(f"{self.path} failed on {len(piece)} frames: {error}") from None
            vectors.append(checked(output, 1, f"the output of {self.path}"))
        return vectors[0] if len(vectors) == 1 else unit(np.array(vectors)).mean(axis=0)

"""An ONNX file, ready to run."""

from pathlib import Path

from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.io.hashing import digest_of


class Session:
    def __init__(self, path: Path) -> None:
        import onnxruntime

        self.path, self.digest = path, digest_of(path)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # utterances run side by side instead
        options.enable_mem_pattern = False  # lengths seldom repeat
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no base class
            raise InputError(f"{path} is not a usable ONNX model: {error}") from None
        self.shapes = {entry.name: entry.shape for entry in self._session.get_inputs()}
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, *inputs: Array) -> list[Array]:
        """As a batch of one."""
        return self.run(*(each[None] for each in inputs))

    def run(self, *batches: Array) -> list[Array]:
        try:
            return self._session.run(None, dict(zip(self.shapes, batches, strict=True)))
        except Exception as error:
            raise InputError(f"{self.path} failed on an input of shape {batches[0].shape}: {error}") from None

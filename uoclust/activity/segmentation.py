"""Activity from pyannote's segmentation network, on windows that do not overlap."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy

from uoclust.activity.protocol import ACTIVE, FRAME_RATE, WINDOW
from uoclust.core.arrays import Array, blocks
from uoclust.core.errors import InputError
from uoclust.features.detector import speech_log_odds
from uoclust.features.mel import RATE
from uoclust.io.audio import FULL_SCALE
from uoclust.io.session import Session

SHIPPED = Path(__file__).with_name("calibration.json")
_FRAME = RATE // FRAME_RATE
_OUTPUTS, _STEP, _FIRST_MIDDLE = 589, 270, 495  # the network's frames in a window, and where they lie, in samples
_NEAREST = np.round(((np.arange(WINDOW) + 0.5) * _FRAME - _FIRST_MIDDLE) / _STEP).astype(int).clip(0, _OUTPUTS - 1)
_BATCH = 2  # windows; more cost memory, and are no faster


class Decision(NamedTuple):
    """Fitted by egs/calibration. The detector may only speak against speech: it takes a real room's sounds for it."""

    speech_bias: float  # nats
    veto_weight: float  # on the detector's log odds, where those are negative
    least_lead: float  # nats that the network and the detector must reach together, somewhere in each run of speech

    def classes(self, log_probabilities: Array, detected: Array) -> Array:
        """The bias may lengthen speech, but not make it: in music, the network is often nearly undecided."""
        someone = log_probabilities[:, 1:]
        lead = someone.max(axis=1) - log_probabilities[:, 0]
        is_speech = lead + self.speech_bias + self.veto_weight * detected.clip(max=0) > 0
        runs, count = scipy.ndimage.label(is_speech)
        is_sure = is_speech & (lead > 0) & (lead + detected > self.least_lead)
        is_real = np.bincount(runs[is_sure], minlength=count + 1) > 0
        return (1 + someone.argmax(axis=1)) * is_real[runs]


@cache
def shipped() -> Decision:
    return Decision(**json.loads(SHIPPED.read_bytes()))


class Segmentation:
    name = "segmentation"

    def __init__(self, path: Path, decision: Decision | None = None) -> None:
        self._session, self._decision = Session(path), decision or shipped()
        self.identity, shapes = self._session.digest, list(self._session.shapes.values())
        if (
            len(shapes) != 1
            or len(shapes[0]) != 3
            or (isinstance(shapes[0][2], int) and shapes[0][2] != WINDOW * _FRAME)
        ):
            raise InputError(
                f"{path} takes {shapes}; --activity needs a model of batch x 1 x {WINDOW * _FRAME} samples"
            )

    def evidence(self, samples: Array, energies: Array) -> tuple[Array, Array]:
        """For each frame, the classes' log probabilities and the detector's log odds."""
        detected, size = speech_log_odds(energies).repeat(2), WINDOW * _FRAME
        windows = np.pad(samples / np.float32(FULL_SCALE), (0, -len(samples) % size)).reshape(-1, 1, size)
        outputs = np.concatenate([self._session.run(windows[block])[0] for block in blocks(len(windows), _BATCH)])
        if outputs.shape[1:] != (_OUTPUTS, len(ACTIVE)):
            raise InputError(
                f"{self._session.path} gives {outputs.shape[1:]} for 10 s; --activity needs a model like "
                f"pyannote's segmentation-3.0, with {_OUTPUTS} frames of {len(ACTIVE)} classes"
            )
        return outputs[:, _NEAREST].reshape(-1, len(ACTIVE))[: len(detected)], detected

    def classes(self, samples: Array, energies: Array, is_speech: Array | None) -> Array:
        log_probabilities, detected = self.evidence(samples, energies)
        if is_speech is None:
            return self._decision.classes(log_probabilities, detected)
        return (1 + log_probabilities[:, 1:].argmax(axis=1)) * is_speech

"""The shipped speech detector."""

from functools import cache
from pathlib import Path

import numpy as np
import scipy

from uoclust.core.arrays import Array, blocks
from uoclust.io.session import Session

SHIPPED = Path(__file__).with_name("detector.onnx")
_BLOCK, _CONTEXT = 3000, 32  # frames; the context is all that the network sees on either side
_PEAK = 1e9  # the loudest frame's mean energy is brought to this, near the top of what training heard
_SURE = np.log(19)  # the log odds of 95%


@cache
def _shipped() -> Session:
    return Session(SHIPPED)


def speech_log_odds(energies: Array) -> Array:
    """For each frame of `mel_energies`."""
    gain, pieces = np.float32(_PEAK / max(float(energies.mean(axis=1).max()), 1e-25)), []
    for block in blocks(len(energies), _BLOCK):
        lead = min(_CONTEXT, block.start)
        pieces.append(_shipped()(gain * energies[block.start - lead : block.stop + _CONTEXT])[0][0, lead:][:_BLOCK])
    return np.concatenate(pieces)


def find_speech(energies: Array) -> Array:
    """Whether each frame is speech: likelier so than not, in a run that is somewhere sure to be."""
    log_odds = speech_log_odds(energies)
    runs, count = scipy.ndimage.label(log_odds > 0)
    return np.bincount(runs[log_odds > _SURE], minlength=count + 1)[runs] > 0

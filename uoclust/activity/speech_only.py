"""Activity from the shipped speech detector, which tells no voices apart and finds no overlap."""

import numpy as np

from uoclust.core.arrays import Array
from uoclust.features.detector import find_speech


class SpeechOnly:
    name = identity = "detector"

    def classes(self, samples: Array, energies: Array, is_speech: Array | None) -> Array:
        return (find_speech(energies).repeat(2) if is_speech is None else is_speech).astype(np.int64)

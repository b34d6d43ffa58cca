"""Who is active in each 10 ms of a window, among up to three local speakers who are numbered anew in the next."""

from typing import Protocol

import numpy as np

from uoclust.core.arrays import Array

FRAME_RATE = 100
WINDOW = 10 * FRAME_RATE
LOCAL_SPEAKERS = 3
# The classes: nobody, each local speaker alone, and each pair.
ACTIVE = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], bool)


class Activity(Protocol):
    name: str
    identity: str

    def classes(self, samples: Array, energies: Array, is_speech: Array | None) -> Array:
        """A class for each frame of 16 kHz samples that start a window, given also as `mel_energies`.

        `is_speech` has a value for each frame, if the user has said where the speech is.
        """

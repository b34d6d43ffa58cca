"""Samples in memory, read like a sound file."""

from typing import NamedTuple

from uoclust.core.arrays import Array
from uoclust.core.errors import InputError

MAX_CHANNELS = 32


class Signal(NamedTuple):
    samples: Array  # time x channels: floats from -1 to 1, or integers on their type's scale
    rate: int

    @classmethod
    def of(cls, samples: Array, rate: int, name: str) -> Signal:
        """From mono samples, or from several channels either way round."""
        if not samples.size:
            raise InputError(f"{name}: the signal is empty; leave it out")
        if samples.ndim == 1:
            return cls(samples[:, None], rate)
        if samples.ndim != 2 or not (min(samples.shape) <= MAX_CHANNELS < max(samples.shape)):
            raise InputError(
                f"{name}: cannot tell time from channels in size {samples.shape}; give a 1-D array, or a 2-D one with "
                f"up to {MAX_CHANNELS} channels and more samples than that"
            )
        return cls(samples if len(samples) > MAX_CHANNELS else samples.T, rate)


class SignalTrack:
    """As much of `soundfile.SoundFile` as a `Recording` uses."""

    format = subtype = "FLOAT"

    def __init__(self, signal: Signal) -> None:
        self._samples, self.samplerate = signal
        (self.frames, self.channels), self._position = signal.samples.shape, 0

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        self._position = position

    def read(self, frames: int, dtype: str, always_2d: bool) -> Array:
        block = self._samples[self._position : self._position + frames]
        self._position += len(block)
        if block.dtype.kind == "f":
            return block.astype(dtype)
        half = 2.0 ** (8 * block.itemsize - 1)
        return (block / half - (block.dtype.kind == "u")).astype(dtype)

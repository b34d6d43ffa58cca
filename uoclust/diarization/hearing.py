"""Reading one channel of a recording a block at a time, for its units and for its voices' embeddings."""

import threading
from collections.abc import Callable

import numpy as np

from uoclust.activity import timeline
from uoclust.activity.protocol import FRAME_RATE, WINDOW, Activity
from uoclust.core.arrays import Array, blocks
from uoclust.diarization.units import Units, units_of_window
from uoclust.encoders.network import Network
from uoclust.encoders.pretrained import EXCERPT_SECONDS, Pretrained
from uoclust.features.mel import RATE, SHIFT, mel_energies
from uoclust.io.audio import Recording, resample
from uoclust.runtime.runner import Runner

BLOCK = 4 * WINDOW
_FRAME = RATE // FRAME_RATE


def samples_of(recording: Recording, channel: int | None) -> Callable[[int, int], Array]:
    """A function from a span of frames to its samples at 16 kHz, which are zero past the end."""

    def read(first: int, last: int) -> Array:
        start, stop = (min(frame * recording.rate // FRAME_RATE, recording.length) for frame in (first, last))
        samples = resample(recording.read(start, stop, channel), recording.rate, RATE)
        return np.pad(samples, (0, max(0, (last - first) * _FRAME - len(samples))))[: (last - first) * _FRAME]

    return read


class Hearing:
    """`read` gives the samples of a span of the recording's `frames`."""

    def __init__(self, read: Callable[[int, int], Array], frames: int, runner: Runner) -> None:
        self._read, self._frames, self._runner, self._lock = read, frames, runner, threading.Lock()

    def units(self, activity: Activity, network: Network, segments: Array | None = None) -> Units | None:
        """`segments` are the spans of speech, if the user gave them."""
        is_speech, starts, pieces = None, np.zeros(0, int), blocks(self._frames, BLOCK)
        if segments is not None:
            is_speech, starts = np.zeros(self._frames + 1, bool), np.unique(segments[:, 0])
            for first, last in timeline.joined(segments, 0).tolist():
                is_speech[first:last] = True
            pieces = [piece for piece in pieces if is_speech[piece].any()]

        waiting = iter(pieces)

        def compute(_: object) -> list[Units]:
            with self._lock:  # in order, since seeking in compressed audio is slow
                length = (piece := next(waiting)).stop - piece.start
                samples = self._read(piece.start, piece.stop + length % 2)
            energies, given = mel_energies(samples), None if is_speech is None else is_speech[piece.start :]
            classes = activity.classes(samples, energies, None if given is None else given[: 2 * len(energies)])
            if given is None:  # digital silence is never speech, whatever a network makes of it
                classes *= samples.reshape(-1, SHIFT).any(axis=1).repeat(2)
            own = starts[slice(*np.searchsorted(starts, [piece.start, piece.stop]))]
            return [
                part
                for w in blocks(length, WINDOW)
                for part in units_of_window(piece.start + w.start, classes[w], own, energies[w.start // 2 :], network)
            ]

        parts: list[Units] = []
        for done, some in enumerate(self._runner.each(compute, pieces), 1):
            parts += [Units.concatenated(some)] if some else []
            self._runner.tick(done, len(pieces))
        return Units.concatenated(sorted(parts, key=lambda part: part.spans[0, 0])) if parts else None

    def speech_in(self, spans: Array) -> Array:
        """Their samples end to end."""
        with self._lock:
            return np.concatenate([self._read(*span) for span in timeline.joined(spans, 0).tolist()])

    def excerpts(self, network: Pretrained, groups: list[Array]) -> Array:
        """A large network's vector for the middle of each group of spans."""

        def compute(spans: Array) -> Array:
            lengths = np.diff(spans)[:, 0]
            offsets = np.abs(np.cumsum(lengths) - (lengths + lengths.sum()) / 2)
            samples = self.speech_in(spans[offsets <= max(EXCERPT_SECONDS * FRAME_RATE / 2, offsets.min())])
            return network.statistics_of(np.pad(samples, (0, max(0, 2 * SHIFT - len(samples)))), RATE)

        order = np.argsort([spans[0, 0] for spans in groups], kind="stable")  # seeking back in compressed audio is slow
        statistics = np.array(list(self._runner.each(compute, [groups[index] for index in order])))
        return network.finish(statistics)[np.argsort(order), :-2]

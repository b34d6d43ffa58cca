"""The utterances of a result: their ids, and where each lies."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np

from uoclust.core.arrays import Array, ArrayDict
from uoclust.data.flags import Flag
from uoclust.data.speech import CorpusSpeech

UNKNOWN_DURATION = 1.0  # seconds; vectors may come with no times at all


def _packed(texts: list[str]) -> Array:
    return np.frombuffer("\n".join(texts).encode("utf-8", "surrogateescape"), np.uint8)


def _unpacked(data: Array) -> list[str]:
    return data.tobytes().decode("utf-8", "surrogateescape").split("\n")


@dataclass(frozen=True)
class Roster:
    keys: list[str]
    recordings: list[str]
    times: Array  # utterances x (start, end)
    marks: Array  # utterances x (stamp, content); see archive/marks.py
    flags: Array  # those that took hearing the utterance

    @classmethod
    def unmarked(cls, keys: list[str], recordings: list[str], times: Array) -> "Roster":
        return cls(keys, recordings, times, np.zeros((len(keys), 2), np.uint64), np.zeros(len(keys), np.uint8))

    @classmethod
    def of_speech(cls, speech: CorpusSpeech) -> "Roster":
        """The utterances that were read, each with an end time from the best source there is."""
        corpus, measured = speech.corpus, speech.seconds
        segments = [corpus.segments[key] for key in speech.keys]
        starts = np.array([segment.start for segment in segments])
        listed = np.array([segment.end for segment in segments], float)
        noted = np.array([corpus.durations.get(key) for key in speech.keys], float) if corpus.durations else listed
        ends = starts + measured if speech.has_audio else listed
        for other in (listed, starts + noted, starts + measured, starts + UNKNOWN_DURATION):
            ends = np.where(np.isnan(ends), other, ends)
        return cls.unmarked(speech.keys, [segment.recording for segment in segments], np.column_stack([starts, ends]))

    def __add__(self, other: "Roster") -> "Roster":
        arrays = (
            np.vstack([self.times, other.times]),
            np.vstack([self.marks, other.marks]),
            np.append(self.flags, other.flags),
        )
        return Roster(self.keys + other.keys, self.recordings + other.recordings, *arrays)

    def where(self, mask: Array) -> "Roster":
        return Roster(
            list(compress(self.keys, mask)),
            list(compress(self.recordings, mask)),
            self.times[mask],
            self.marks[mask],
            self.flags[mask],
        )

    @property
    def excluded(self) -> int:
        return int(np.count_nonzero(self.flags & Flag.EXCLUDED))

    def units(self, diarized: bool) -> tuple[list[str], Array]:
        """For each utterance, the name and the length of what its marks are of. A recording's is not kept."""
        return (self.recordings, np.zeros(len(self.keys))) if diarized else (self.keys, np.diff(self.times)[:, 0])

    def arrays(self) -> ArrayDict:
        return {
            "keys": _packed(self.keys),
            "recordings": _packed(self.recordings),
            "times": self.times,
            "marks": self.marks,
            "flags": self.flags,
        }

    @classmethod
    def of_arrays(cls, arrays: Mapping[str, Array]) -> "Roster":
        return cls(
            _unpacked(arrays["keys"]),
            _unpacked(arrays["recordings"]),
            *(arrays[name] for name in ("times", "marks", "flags")),
        )

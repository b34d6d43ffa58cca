"""The utterances of a result: their ids, and where each lies."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from uoclust.core.arrays import Array, ArrayDict
from uoclust.core.texts import Texts
from uoclust.data.flags import Flag
from uoclust.data.speech import CorpusSpeech

UNKNOWN_DURATION = 1.0  # seconds; vectors may come with no times at all


def _texts(array: Array) -> Texts:
    """Format 1 has the bytes of all, with newlines between."""
    if array.dtype == np.uint8:
        return Texts(np.array(array.tobytes().split(b"\n")))
    if array.dtype.kind != "S" or array.ndim != 1:
        raise TypeError("not texts")
    return Texts(array)


@dataclass(frozen=True)
class Roster:
    keys: Texts
    recordings: Texts  # the same object, if each utterance is a recording
    times: Array  # utterances x (start, end)
    marks: Array  # utterances x (stamp, content); see archive/marks.py
    flags: Array  # those that took hearing the utterance

    @classmethod
    def unmarked(cls, keys: Iterable[str], recordings: Iterable[str], times: Array) -> Roster:
        marks, flags = np.zeros((len(times), 2), np.uint64), np.zeros(len(times), np.uint8)
        return cls(Texts.of(keys), Texts.of(recordings), times, marks, flags)

    @classmethod
    def of_speech(cls, speech: CorpusSpeech) -> Roster:
        """The utterances that were read, each with an end time from the best source there is."""
        segments, measured = speech.corpus.segments.among(speech.keys), speech.seconds
        starts, ends = (times := np.column_stack([segments.starts, segments.ends])).T
        if speech.has_audio:
            np.add(starts, measured, out=ends, where=~np.isnan(measured))
        for seconds in (speech.corpus.durations.of(speech.keys), measured, UNKNOWN_DURATION):
            np.add(starts, seconds, out=ends, where=np.isnan(ends))
        return cls.unmarked(segments.ids, segments.recordings, times)

    def __add__(self, other: Roster) -> Roster:
        keys = Texts.joined([self.keys, other.keys])
        is_whole = self.recordings is self.keys and other.recordings == other.keys
        return Roster(
            keys,
            keys if is_whole else Texts.joined([self.recordings, other.recordings]),
            np.vstack([self.times, other.times]),
            np.vstack([self.marks, other.marks]),
            np.append(self.flags, other.flags),
        )

    def where(self, mask: Array) -> Roster:
        keys = self.keys[mask]
        recordings = keys if self.recordings is self.keys else self.recordings[mask]
        return Roster(keys, recordings, self.times[mask], self.marks[mask], self.flags[mask])

    @property
    def excluded(self) -> int:
        return int(np.count_nonzero(self.flags & np.uint8(Flag.EXCLUDED)))

    def units(self, diarized: bool) -> tuple[Texts, Array]:
        """For each utterance, the name and the length of what its marks are of. A recording's is not kept."""
        return (self.recordings, np.zeros(len(self.keys))) if diarized else (self.keys, np.diff(self.times)[:, 0])

    def arrays(self) -> ArrayDict:
        arrays = {"keys": self.keys.array, "times": self.times, "marks": self.marks, "flags": self.flags}
        return arrays if self.recordings == self.keys else arrays | {"recordings": self.recordings.array}

    @classmethod
    def of_arrays(cls, arrays: Mapping[str, Array]) -> Roster:
        keys = _texts(arrays["keys"])
        recordings = _texts(arrays["recordings"]) if "recordings" in arrays else keys
        return cls(keys, recordings, *(arrays[name] for name in ("times", "marks", "flags")))

"""Telling speech that a model has met from speech that it has not, whatever its id.

Each utterance, or after diarization each recording, has two 64-bit marks. Its content is a hash of its samples, vector
or frames. Its stamp is a hash of its wav.scp entry and of the sizes and times of the files that this names, and saves
reading what is untouched. 0 is unknown.
"""

from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import mark_of
from uoclust.data.corpus import Corpus, file_states
from uoclust.data.roster import Roster
from uoclust.data.speech import CorpusSpeech, NothingReadable
from uoclust.io.keyed import Durations, Segments
from uoclust.io.tables import Segment
from uoclust.runtime.runner import Runner

STAMP, CONTENT = 0, 1


def _stamp(corpus: Corpus, segment: Segment) -> int:
    source = corpus.audio[segment.recording]
    if not (states := file_states(source.location()[0])):
        return 0
    return mark_of(ascii((source.text, *segment[1:], states)).encode())


def stamps_of(corpus: Corpus) -> dict[str, int]:
    """Take them before reading, so that a file that changes meanwhile is read again the next time."""
    return {key: _stamp(corpus, each) for key, each in corpus.segments.items()} if corpus.audio else {}


def marked(speech: CorpusSpeech, stamps: Mapping[str, int]) -> Roster:
    """The utterances that were read."""
    roster = Roster.of_speech(speech)
    roster.marks[:, CONTENT] = speech.contents
    if stamps:
        roster.marks[:, STAMP] = np.array([stamps.get(key, 0) for key in speech.keys], np.uint64)
    return roster


def mark_of_id(name: str, seconds: float = np.nan) -> int:
    """For forgotten speech that has no stamp or, without `seconds`, that can no longer be read."""
    return mark_of(ascii((name, f"{seconds:.2f}")).encode())


class Found(NamedTuple):
    stamp: int
    content: int  # 0 if it was not read
    seconds: float  # 0 for a recording


def survey(corpus: Corpus, by_recording: bool, runner: Runner, familiar: Container[int]) -> dict[str, Found]:
    """The marks of each utterance or recording. Those with a `familiar` stamp are not read."""
    if by_recording and corpus.audio and not corpus.vectors:
        tracks = dict.fromkeys(Segment(each.recording, channel=each.channel) for each in corpus.segments.values())
        segments = Segments.of({f"{each.recording} {each.channel}": each for each in tracks})
        corpus = replace(corpus, segments=segments, durations=Durations.none())
    name_of = {key: segment.recording if by_recording else key for key, segment in corpus.segments.items()}
    sums = {name: [0, 0, 0.0] for name in name_of.values()}
    for key, stamp in stamps_of(corpus).items():
        sums[name_of[key]][STAMP] += stamp
    unread = corpus.segments.among(key for key, name in name_of.items() if sums[name][STAMP] % 2**64 not in familiar)
    if unread:
        speech = CorpusSpeech(replace(corpus, segments=unread), runner, skip_bad=True)
        with suppress(NothingReadable):  # stored audio may have been deleted; if it is new, reading it will say so
            speech.reduce("contents", lambda clip: clip.skim())
        lengths = np.diff(Roster.of_speech(speech).times)[:, 0] * (not by_recording)
        for key, content, seconds in zip(speech.keys, speech.contents.tolist(), lengths.tolist(), strict=True):
            sums[name_of[key]][CONTENT] += content
            sums[name_of[key]][2] = seconds
    return {
        name: Found(int(stamp) % 2**64, int(total) % 2**64, length) for name, (stamp, total, length) in sums.items()
    }


def with_recordings_marks(turns: Roster, found: Mapping[str, Found]) -> Roster:
    return replace(turns, marks=np.array([found[name][:2] for name in turns.recordings], np.uint64).reshape(-1, 2))

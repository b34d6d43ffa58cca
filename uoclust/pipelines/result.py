"""A finished result of any command, as a table of its utterances with a way to their audio."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from uoclust.archive.listing import read_listing
from uoclust.core.errors import InputError, some
from uoclust.core.paths import exists
from uoclust.data.corpus import Corpus
from uoclust.data.flags import EXCLUDED, Flag, names_of
from uoclust.data.roster import UNKNOWN_DURATION, Roster
from uoclust.data.speech import Clip, CorpusSpeech
from uoclust.io.audio import Recording, Source
from uoclust.io.corrections import digest_of_labelling
from uoclust.io.keyed import Segments
from uoclust.io.rttm import NO_SPEECH, Turn, read_rttm
from uoclust.io.summary import read_summary
from uoclust.io.tables import Segment, parse_number, read_segments, read_table
from uoclust.pipelines.origins import Named, origins_of
from uoclust.pipelines.sources import Sources
from uoclust.runtime.runner import Runner

FLAGS = names_of(~Flag(0))
_CHANNEL = re.compile(r"-ch\d+\Z")
_NOTHING_NAMED = Named()
_REMEDY = "undo the edit or make the result again, and correct it with `uoclust speakers`"


class Row(NamedTuple):
    """An utterance, or a turn of a diarization."""

    id: str
    recording: str  # empty where the times are None
    start: float | None  # like the next, None if only an input that has gone could say
    duration: float | None
    speaker: str  # the id in utt2spk
    name: str  # the speaker, for people
    confidence: float | None
    flags: tuple[str, ...]
    source: Source | None  # None if there is no audio that may be read
    channel: int | None  # None is the mix
    is_whole: bool  # it is all of its recording

    @property
    def path(self) -> str | None:
        """The audio, if it is a plain file."""
        source = self.source
        return source.text if source and not source.is_command and source.location()[1] is None else None

    @property
    def has_speaker(self) -> bool:
        return self.speaker != NO_SPEECH

    @property
    def span(self) -> tuple[float, float]:
        """The start and end of a row that has times."""
        assert self.start is not None and self.duration is not None
        return self.start, round(self.start + self.duration, 6)


def _measured(row: Row) -> Row:
    with suppress(InputError), Recording(Source(row.path or "")) as recording:
        return row._replace(start=0.0, duration=round(recording.length / recording.rate, 6))
    return row


def read_count_posterior(result: Path) -> dict[int, float]:
    path = result / "count_posterior"
    table = read_table(path, "SPEAKERS PROBABILITY") if exists(path) else {}
    return {int(parse_number(key, str(path))): parse_number(text, str(path)) for key, text in table.items()}


class Result:
    """The OUT of cluster, diarize, update or speakers. Its inputs are not read until `rows` is."""

    def __init__(self, directory: Path, named: Named = _NOTHING_NAMED) -> None:
        self.directory, self.summary = directory, read_summary(directory)
        self.is_diarized, is_stored = exists(directory / "segments"), exists(directory / "model.npz")
        self.speakers = read_table(directory / "utt2spk", "UTTERANCE SPEAKER")  # empty if diarize found no speech
        self.turns: list[Turn] = read_rttm(directory / "rttm")
        if {turn.speaker for turn in self.turns} != set(self.speakers.values()) - {NO_SPEECH}:
            raise InputError(f"{directory}: utt2spk and rttm name different speakers; {_REMEDY}")
        self._segments = read_segments(directory / "segments") if self.is_diarized else None
        self._roster: Roster | None = None
        recorded = [self.summary["input"]]
        if is_stored:
            self._roster, recorded = read_listing(directory / "model.npz")
        self._check("labels", self._table("labels", "UTTERANCE LABEL") or None)
        self._check("segments", self._segments)
        self._check("model.npz", self._roster.keys if self._roster else None)
        origins = origins_of(recorded, directory / ("model.npz" if is_stored else "summary.json"), named)
        self.sources = Sources(origins, self._segments, directory)
        self._is_by_channel = any(origin.channel == "each" for origin in origins)
        self._may_lack_lengths = any(origin.get("source") == "vectors" for origin in recorded)
        self.problems: set[str] = set()  # why rows lack audio

        given = self._table("names", "SPEAKER NAME...")
        self.names = {speaker: given.get(speaker, speaker) for speaker in self.speakers.values()}
        place = directory / "confidence"
        table = self._table("confidence", "UTTERANCE CONFIDENCE")
        self._check("confidence", table or None)
        self.confidence = {key: parse_number(text, f"{place}: {key}") for key, text in table.items()}
        self.flags = self._flags()

    def _table(self, name: str, form: str) -> dict[str, str]:
        return read_table(self.directory / name, form) if exists(self.directory / name) else {}

    def _check(self, name: str, listed: Collection[str] | None) -> None:
        if listed is not None and (odd := self.speakers.keys() ^ listed):
            raise InputError(f"{self.directory}: utt2spk and {name} disagree about {some(odd)}; {_REMEDY}")

    def _flags(self) -> dict[str, tuple[str, ...]]:
        flags = {key: tuple(text.split()) for key, text in self._table("flags", "UTTERANCE FLAG...").items()}
        self._check("flags", self.speakers.keys() | flags.keys())
        for key, speaker in self.speakers.items():
            if speaker == NO_SPEECH and {NO_SPEECH, EXCLUDED}.isdisjoint(flags.get(key, ())):
                flags[key] = (NO_SPEECH, *flags.get(key, ()))
        return flags

    @property
    def digest(self) -> str:
        """It tells this labelling from any other."""
        return digest_of_labelling(self.speakers, self.names)

    @property
    def count_posterior(self) -> dict[int, float]:
        return read_count_posterior(self.directory)

    @property
    def listed_files(self) -> dict[str, str]:
        return self._table("reco2file", "RECORDING PATH...")

    @cached_property
    def _found(self) -> dict[str, tuple[Segment, Source | None]]:
        return self.sources.audio(self.speakers, self.problems.add)

    @cached_property
    def times(self) -> Mapping[str, Segment]:
        """As the result has them. RTTM has no utterance ids, so it may take the input's segments to find the line."""
        if self._roster:
            rows = zip(self._roster.keys, self._roster.recordings, self._roster.times.tolist(), strict=True)
            return {key: Segment(recording, *times) for key, recording, times in rows}
        if self._segments is not None:
            return self._segments
        lines = Counter(turn.recording for turn in self.turns)
        times = {
            turn.recording: Segment(*turn[:3])
            for turn in self.turns
            if lines[turn.recording] == 1 and self.speakers.get(turn.recording) == turn.speaker
        }
        if rest := self.speakers.keys() - times.keys():
            found = {key: segment for key, (segment, _) in self._found.items()}
            listed = found if rest <= found.keys() else self.sources.segments() | found
            ends: dict[tuple[str, int, str], list[float]] = {}
            for turn in self.turns:
                ends.setdefault((turn.recording, round(turn.start * 1000), turn.speaker), []).append(turn.end)
            for key in rest & listed.keys():
                recording, start, end, _ = listed[key]
                if self.speakers[key] == NO_SPEECH:
                    times[key] = listed[key]
                elif own := ends.get((recording, int(start * 1000 + 0.5), self.speakers[key])):
                    nearest = min((abs(each - end), each) for each in own)[1] if end else max(own)
                    times[key] = Segment(recording, start, nearest)
        return times

    @cached_property
    def rows(self) -> list[Row]:
        """In order of recording and time."""
        found, times, rows = self._found, self.times, []
        for key, speaker in self.speakers.items():
            (listed, source), (recording, start, end, _) = found.get(key, (None, None)), times.get(key, Segment(""))
            row = Row(
                key,
                recording,
                None if end is None else round(start, 6),
                None if end is None else round(end - start, 6),
                speaker,
                self.names[speaker],
                self.confidence.get(key),
                self.flags.get(key, ()),
                source,
                listed.channel if listed else None,
                listed is not None and (listed.start, listed.end) == (0, None),
            )
            lacks_length = end is None or (self._may_lack_lengths and row.duration == UNKNOWN_DURATION)
            rows.append(_measured(row) if lacks_length and row.is_whole and row.path else row)
        return sorted(rows, key=lambda row: (row.recording, row.start or 0, row.id))

    def files(self) -> dict[str, str]:
        """Each recording's file. Those of a folder are known even after it has gone."""
        files = self.listed_files
        if files.keys() >= {turn.recording for turn in self.turns}:
            return files
        return files | {row.recording: row.path for row in self.rows if row.path}

    def whole_of(self, recording: str) -> str:
        """The recording of which `--channel each` made this one, or else itself."""
        return _CHANNEL.sub("", recording) if self._is_by_channel else recording

    def why_no_audio(self) -> str:
        """For a message about rows without a `source`."""
        return min(self.problems, default="the input does not list them any more; name the right one with --input")

    def speech(self, rows: Iterable[Row]) -> CorpusSpeech:
        """Those of `rows` that have audio, as encoders read them. Keep a recording's rows together."""
        audio, segments = {}, {}
        for row in rows:
            if row.source and (row.is_whole or row.duration is not None):
                audio[row.source.text] = row.source
                start, end = (0.0, None) if row.is_whole else row.span
                segments[row.id] = Segment(row.source.text, start, end, row.channel)
        return CorpusSpeech(Corpus(self.directory, Segments.of(segments), audio), Runner())

    def clips(self, rows: Iterable[Row]) -> Iterator[Clip]:
        """The same, one at a time. `key` is the row's id, and `audio()` works until the next is asked for."""
        speech = self.speech(rows)
        return speech.clips(range(len(speech.keys)))

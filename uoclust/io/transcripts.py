"""Transcripts in JSON, as Whisper and its kin write them. The document is kept whole, and only gains speakers."""

import json
import math
from bisect import bisect_right
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uoclust.core.errors import InputError
from uoclust.io.tables import MAX_SECONDS

_SEGMENT_LISTS = ("segments", "chunks", "transcription")  # Whisper's, transformers' and whisper.cpp's
_WORD_LISTS = ("words", "word_segments")  # at the top: the OpenAI API's and WhisperX's


@dataclass
class Span:
    """A segment or a word."""

    entry: dict[str, Any]  # its place in the document
    start: float
    end: float
    text: str
    words: list[Span] = field(default_factory=list)  # those that have times

    @property
    def speaker(self) -> str | None:
        return self.entry["speaker"]


@dataclass
class Transcript:
    document: Any
    segments: list[Span]
    loose_words: list[Span]  # listed apart from the segments

    def segment_of(self, words: list[Span]) -> list[Span | None]:
        """For each word, the last segment to start before its middle, or else the first."""
        ordered = sorted(self.segments, key=lambda segment: segment.start)
        starts = [segment.start for segment in ordered]
        places = (max(bisect_right(starts, (word.start + word.end) / 2) - 1, 0) for word in words)
        return [ordered[place] if ordered else None for place in places]


def _seconds(value: Any, where: str, scale: float = 1) -> float | None:
    if value is None or (isinstance(value, float) and math.isnan(value)):  # as aligners leave numerals
        return None
    if type(value) not in (int, float) or abs(value) > MAX_SECONDS:
        raise InputError(f"{where} is {json.dumps(value)[:40]}; it must be a number of seconds, like 1.25")
    return value * scale


def _times(entry: dict[str, Any], where: str) -> tuple[float | None, float | None]:
    match entry:
        case {"timestamp": [start, end]} if "start" not in entry:
            return _seconds(start, f"{where}.timestamp[0]"), _seconds(end, f"{where}.timestamp[1]")
        case {"offsets": {"from": start, "to": end}} if "start" not in entry:
            return _seconds(start, f"{where}.offsets.from", 1e-3), _seconds(end, f"{where}.offsets.to", 1e-3)
    return _seconds(entry.get("start"), f"{where}.start"), _seconds(entry.get("end"), f"{where}.end")


def _spans(entries: Any, where: str, are_words: bool) -> list[Span]:
    if not isinstance(entries, list | None):
        raise InputError(f"{where} must be a list; give the JSON that the recogniser wrote")
    spans = []
    for index, entry in enumerate(entries or ()):
        place = f"{where}[{index}]"
        if not isinstance(entry, dict):
            raise InputError(f'{place} must be an object with "start" and "end"; save segments and words as dicts')
        (start, end), text = _times(entry, place), entry.get("word", entry.get("text")) or ""
        if not isinstance(text, str):
            raise InputError(f"{place}: its text must be a string, in quotes")
        if start is None and not are_words:
            raise InputError(f'{place} has no "start"; transcribe with timestamps')
        if start is not None:
            if end is not None and end < start and not are_words:
                raise InputError(f"{place} ends at {end:g} s, before its start at {start:g} s; correct its times")
            words = [] if are_words else _spans(entry.get("words"), f"{place}.words", are_words=True)
            spans.append(Span(entry, start, start if end is None else max(start, end), text, words))
    return spans


def transcript_of(document: Any, where: str) -> Transcript:
    if isinstance(document, list):
        return Transcript(document, _spans(document, f"{where}: ", are_words=False), [])
    if not isinstance(document, dict) or document.keys().isdisjoint(_SEGMENT_LISTS + _WORD_LISTS):
        raise InputError(f'{where} has no "segments" or "words"; transcribe with timestamps (the API\'s verbose_json)')
    segments, words = (
        [span for key in keys for span in _spans(document.get(key), f"{where}: {key}", keys is _WORD_LISTS)]
        for keys in (_SEGMENT_LISTS, _WORD_LISTS)
    )
    return Transcript(document, segments, words)


def parse_transcript(text: str, path: Path) -> Transcript:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON ({error.msg}); mend it, or transcribe again") from None
    except RecursionError, ValueError:
        raise InputError(f"{path}: its nesting or a number is too large for a transcript; check the file") from None
    return transcript_of(document, str(path))

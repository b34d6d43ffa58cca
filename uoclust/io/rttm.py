"""RTTM: who spoke when."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from uoclust.core.errors import InputError
from uoclust.core.text import read_lines
from uoclust.io.tables import MAX_SECONDS, parse_number

NO_SPEECH = "nospeech"  # in utt2spk, the speaker of an utterance without speech, which has no turn


class Turn(NamedTuple):
    recording: str
    start: float
    end: float
    speaker: str
    channel: str = "1"


class Annotation(NamedTuple):
    """An RTTM line of another type than SPEAKER."""

    recording: str
    start: float
    end: float
    type: str
    channel: str = "1"


_ANNOTATIONS = {"A/P", "CB", "EDIT", "FILLER", "IP", "LEXEME", "NON-LEX", "NOSCORE", "SEGMENT", "SU"}
_UNUSED_TYPES = {"NON-SPEECH", "NO_RT_METADATA", "SPKR-INFO"}
_FORM = "'SPEAKER RECORDING CHANNEL ONSET DURATION <NA> <NA> NAME <NA> <NA>'"
_ABSENT = re.compile(r"<\w+>|n/?a|nan|none|-", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\.?\d[\d.]*(e[-+]?\d+)?", re.IGNORECASE)


def is_rttm(path: Path) -> bool:
    line = next((line for _, line in read_lines(path) if not line.startswith((";", "#"))), "")
    return path.suffix.lower() == ".rttm" or len(line.split()) >= 8


def _records(path: Path) -> Iterator[tuple[str, list[str]]]:
    """The place and the fields of each line that is not a comment."""
    return ((f"{path}:{number}", line.split()) for number, line in read_lines(path) if not line.startswith((";", "#")))


def _seconds(text: str, where: str) -> float:
    if abs(value := parse_number(text, where)) > MAX_SECONDS:
        raise InputError(f"{where}: the time {text} is too large; give it in seconds")
    return value


def _span(onset: str, duration: str, where: str) -> tuple[float, float]:
    start, length = _seconds(onset, where), _seconds(duration, where)
    if min(start, length) < 0:
        raise InputError(f"{where}: the onset and the duration cannot be negative")
    return start, start + length


def _name_and_confidence(words: list[str], where: str) -> tuple[str, str]:
    """A name may have spaces. Up to two fields follow it, each a number or <NA>."""
    end = next((index for index in range(1, len(words)) if _ABSENT.fullmatch(words[index])), len(words))
    while end > max(1, len(words) - 2) and _NUMBER.fullmatch(words[end - 1]):
        end -= 1
    if len(words) > end + 2 or (end > 1 and words[0] == "<NA>"):
        raise InputError(f"{where}: expected {_FORM}")
    return " ".join(words[:end]), "".join(words[end : end + 1])


def read_rttm(path: Path) -> list[Turn]:
    """The SPEAKER lines, of nine or ten fields."""
    turns, numbers = [], dict[str, str]()
    for where, fields in _records(path):
        if (kind := fields[0].upper()) in _ANNOTATIONS or kind in _UNUSED_TYPES:
            continue
        if kind != "SPEAKER" or len(fields) < 8:
            raise InputError(f"{where}: expected {_FORM}")
        name, confidence = _name_and_confidence(fields[7:], where)
        if confidence.isdecimal() and numbers.setdefault(name, confidence) != confidence:
            raise InputError(
                f"{where}: '{name} {numbers[name]}' and '{name} {confidence}' may be two names, or one name with "
                f"confidences; write names without spaces ({name}_{confidence}), or confidences with a decimal point"
            )
        turns.append(Turn(fields[1], *_span(fields[3], fields[4], where), name, fields[2]))
    return turns


def read_annotations(path: Path) -> list[Annotation]:
    """The other lines of a reference that bear on what is scored."""
    annotations = []
    for where, fields in _records(path):
        if (kind := fields[0].upper()) in _ANNOTATIONS:
            if len(fields) < 5:
                raise InputError(f"{where}: expected '{kind} RECORDING CHANNEL ONSET DURATION ...'")
            # A star marks a time as approximate, and a point in time has no duration.
            onset, duration = fields[3].rstrip("*"), "0" if fields[4].upper() == "<NA>" else fields[4].rstrip("*")
            annotations.append(Annotation(fields[1], *_span(onset, duration, where), kind, fields[2]))
    return annotations


def read_uem(path: Path) -> list[Turn]:
    """The regions to score, as turns of nobody."""
    regions = []
    for where, fields in _records(path):
        if len(fields) != 4 or (start := _seconds(fields[2], where)) >= (end := _seconds(fields[3], where)):
            raise InputError(f"{where}: expected 'RECORDING CHANNEL START END', with START before END")
        regions.append(Turn(fields[0], start, end, "", fields[1]))
    if not regions:
        raise InputError(f"{path}: the file is empty; list the regions to score, or leave --uem out")
    return regions

"""Cut CSJ's lectures into utterances at their pauses, and draw CSJ-1 to CSJ-5."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from local.sets import LONGEST, SHORTEST, Sets, Utterance, csj_shaped_sets, files_below, prepare, seconds_of
from uoclust.core.errors import InputError, some, warn

LONGEST_PAUSE_MS = 500
_LECTURE = re.compile(r"[AS]\d\d[MF]\d{4}")  # academic talks and simulated public speeches
_UNIT = re.compile(r"(\d+) (\d+\.\d+)-(\d+\.\d+) [LR]:(.*)")
_EVENT = re.compile(r"<[^>]*>")
Span = tuple[int, int]  # milliseconds


def _lines(path: Path) -> list[str]:
    """CSJ comes in Shift-JIS, and labs convert their copies. Misread, the × of masked speech would go unseen."""
    for encoding in ("utf-8-sig", "euc_jp", "cp932"):
        with suppress(UnicodeDecodeError):
            return path.read_text(encoding).split("\n")
    raise InputError(f"{path}: not Shift-JIS, UTF-8 or EUC-JP; copy it again")


def read_units(path: Path) -> dict[Span, str]:
    """Each unit's text, from an SDB file or a TRN file of either form."""
    units: dict[Span, str] = {}
    span = None
    for line in _lines(path):
        columns = line.split("\t")
        is_word = len(columns) > 5
        if match := _UNIT.match(columns[3] if is_word else line):
            span = round(float(match[2]) * 1000), round(float(match[3]) * 1000)
            units[span] = units.get(span, "") + (columns[5] if is_word else match[4])
        elif span and not line.startswith("%"):
            units[span] += line
    if not units:
        raise InputError(f"{path}: no unit like '0012 00031.250-00033.875 L:' in it; copy it again")
    return units


def cut(units: dict[Span, str], duration_ms: int) -> Iterator[Span]:
    """Join spoken units across short pauses. A piece with masked (×) speech in it is dropped."""
    pieces: list[tuple[int, int, bool]] = []
    for (start, end), text in sorted(units.items()):
        if _EVENT.sub("", text).strip():
            masked = "×" in text
            if pieces and start - pieces[-1][1] <= LONGEST_PAUSE_MS:
                start, _, was_masked = pieces.pop()
                masked |= was_masked
            pieces.append((start, min(end, duration_ms), masked))
    return ((start, end) for start, end, masked in pieces if SHORTEST <= (end - start) / 1000 <= LONGEST and not masked)


def read_speakers(files: Iterable[Path]) -> dict[str, str]:
    """Each talk's speaker, from whichever of the three records the copy has."""
    speakers: dict[str, str] = {}
    for path in files:
        name = path.name.lower()
        if name in ("talk_data.csv", "speaker_data.csv"):
            for row in (row for row in csv.reader(_lines(path)[1:]) if len(row) > 1):
                speakers |= {row[0]: row[1]} if name == "talk_data.csv" else dict.fromkeys(row[-1].split(":"), row[0])
        elif name.endswith(".xml") and _LECTURE.fullmatch(path.stem.upper()):
            with path.open("rb") as file:
                if match := re.search(rb'\bSpeakerID="(\w+)"', file.read(4096)):
                    speakers[path.stem.upper()] = match[1].decode()
    return {talk.strip(): speaker.strip() for talk, speaker in speakers.items() if speaker.strip()}


def read_utterances(root: Path) -> Iterator[Utterance]:
    files = files_below(root)
    lectures = {(path.stem.upper(), path.suffix.lower()): path for path in files}
    audio = {talk: path for (talk, suffix), path in lectures.items() if suffix == ".wav" and _LECTURE.fullmatch(talk)}
    if not audio:
        raise InputError(f"no lecture such as A01M0007.wav below {root}; give the root of a CSJ copy")
    notes = {talk: lectures.get((talk, ".sdb")) or lectures.get((talk, ".trn")) for talk in audio}
    speakers = read_speakers(files)
    if not speakers:
        warn(
            "this copy has no talk_data.csv, speaker_data.csv or XML, so each talk counts as a "
            "speaker. Some people give several talks, which lowers every score a little."
        )
        speakers = {talk: talk for talk in audio}
    if unusable := [talk for talk in audio if not notes[talk] or talk not in speakers]:
        warn(f"left out for lack of a transcript or a speaker: {some(unusable)}")
    for talk, path in audio.items():
        if (transcript := notes[talk]) and talk in speakers:
            for start, end in cut(read_units(transcript), int(seconds_of(path) * 1000)):
                yield Utterance(speakers[talk], f"{talk}_{start:07d}_{end:07d}", path, (start / 1000, end / 1000))


def make_sets(root: Path) -> Sets:
    return csj_shaped_sets(read_utterances(root))


if __name__ == "__main__":
    prepare(make_sets)

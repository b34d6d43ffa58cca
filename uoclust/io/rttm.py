"""RTTM: who spoke when."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from uoclust.errors import InputError
from uoclust.io.tables import parse_number, read_lines, write_lines


class Turn(NamedTuple):
    recording: str
    start: float
    end: float
    speaker: str
    channel: str = "1"


_OTHER_TYPES = "SPKR-INFO LEXEME NON-LEX NON-SPEECH FILLER EDIT IP SU CB A/P SEGMENT NOSCORE NO_RT_METADATA"


def is_rttm(path: Path) -> bool:
    line = next((line for _, line in read_lines(path) if not line.startswith((";", "#"))), "")
    return path.suffix.lower() == ".rttm" or len(line.split()) >= 8


def read_rttm(path: Path) -> list[Turn]:
    """The SPEAKER lines, of nine or ten fields."""
    turns = []
    for number, line in read_lines(path):
        fields, where = line.split(), f"{path}:{number}"
        if line.startswith((";", "#")) or fields[0].upper() in _OTHER_TYPES.split():
            continue
        if fields[0].upper() != "SPEAKER" or not 8 <= len(fields) <= 10:
            raise InputError(f"{where}: expected 'SPEAKER RECORDING CHANNEL ONSET DURATION <NA> <NA> NAME <NA> <NA>'")
        start, duration = parse_number(fields[3], where), parse_number(fields[4], where)
        if min(start, duration) < 0:
            raise InputError(f"{where}: the onset and the duration cannot be negative")
        turns.append(Turn(fields[1], start, start + duration, fields[7], fields[2]))
    return turns


def read_uem(path: Path) -> list[Turn]:
    """The regions to score, as turns of nobody."""
    regions = []
    for number, line in read_lines(path):
        fields, where = line.split(), f"{path}:{number}"
        if not line.startswith((";", "#")):
            if len(fields) != 4 or parse_number(fields[2], where) >= parse_number(fields[3], where):
                raise InputError(f"{where}: expected 'RECORDING CHANNEL START END', with START before END")
            regions.append(Turn(fields[0], float(fields[2]), float(fields[3]), "", fields[1]))
    if not regions:
        raise InputError(f"{path}: the file is empty; list the regions to score, or leave --uem out")
    return regions


def rttm_lines(
    recordings: Iterable[str], times: Iterable[Sequence[float]], speakers: Iterable[str], channel: str
) -> Iterator[str]:
    """Times become whole milliseconds before the duration is taken, so turns that touch still do."""
    for recording, (start, end), speaker in zip(recordings, times, speakers, strict=True):
        first = int(start * 1000 + 0.5)
        length = int(end * 1000 + 0.5) - first or 1
        yield f"SPEAKER {recording} {channel} {first / 1000:.3f} {length / 1000:.3f} <NA> <NA> {speaker} <NA> <NA>"


def write_rttm(path: Path, turns: Iterable[Turn]) -> None:
    write_lines(path, (next(rttm_lines([t.recording], [t[1:3]], [t.speaker], t.channel)) for t in sorted(turns)))

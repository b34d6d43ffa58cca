"""Kaldi's text tables: one entry a line, key first."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from pathlib import Path
from typing import NamedTuple

from uoclust.core.errors import InputError, refuse, some
from uoclust.core.text import batches, read_lines

MAX_SECONDS = 4e9  # room for Unix times, and still exact to a microsecond
UTT2SPK_FORM = "UTTERANCE SPEAKER"
_KEYED_BY = {
    "recording": r"wav\.scp|reco2\w+",
    "speaker": r"cmvn\.scp|spk2\w+|spk_\w+\.scp",
    "utterance": r"segments|text|(\w+_)?utt2\w+|[\w-]+\.scp",
}
SCORING_FILES = ("stm", "glm")  # sclite's reference and its mapping rules
# The pattern of all that a data directory is made of.
DATA_FILES = "|".join([*_KEYED_BY.values(), "frame_shift", *SCORING_FILES])


def keyed_by(name: str) -> str | None:
    """Whether a file of this name is a table of recordings, speakers or utterances, or none."""
    return next((kind for kind, pattern in _KEYED_BY.items() if re.fullmatch(pattern, name)), None)


class Segment(NamedTuple):
    """Where an utterance lies. `end` None is the end of the recording; `channel` counts from 0."""

    recording: str
    start: float = 0.0
    end: float | None = None
    channel: int | None = None


def entries_of(path: Path, form: str, report: Callable[[str], None] = refuse) -> Iterator[tuple[int, str, str]]:
    """Each line's number, key and rest. `form` names the fields: `[X]` may be absent and `X...` may be many."""
    names = form.split()
    fewest, splits = sum(not name.startswith("[") for name in names), len(names)
    most = math.inf if "..." in form else len(names)
    for number, line in read_lines(path):
        if fewest <= len(fields := line.split(None, splits)) <= most:
            yield number, fields[0], fields[1] if len(fields) == 2 else line[len(fields[0]) :].lstrip()
        else:
            report(f"{path}:{number}: expected '{form}' but found '{line[:80]}'")


def duplicates_in(path: Path, lines: Mapping[str, int]) -> str:
    return f"{path}:{min(lines.values())}: duplicate keys {some(lines)}; keep one line for each"


def read_table(
    path: Path, form: str = "KEY VALUE...", report: Callable[[str], None] = refuse, merge_copies: bool = False
) -> dict[str, str]:
    """Each key with the rest of its line.

    Problems go to `report`. With `merge_copies`, a line that merely repeats another is not one.
    """
    table: dict[str, str] = {}
    repeated = {}
    for number, key, value in entries_of(path, form, report):
        if key in table and not (merge_copies and table[key].split() == value.split()):
            repeated[key] = number
        table[key] = value
    if repeated:
        report(duplicates_in(path, repeated))
    return table


def check_not_empty(utt2spk: Sized, path: Path) -> None:
    if not len(utt2spk):
        raise InputError(f"{path}: the file is empty; it needs lines of '{UTT2SPK_FORM}'")


def read_utt2spk(path: Path) -> dict[str, str]:
    check_not_empty(table := read_table(path, UTT2SPK_FORM), path)
    return table


def parse_number(text: str, where: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{where}: '{text}' is not a number; write it like 1.25")
    return value


def parse_segment(fields: str, where: str) -> Segment:
    recording, first, last, *channel = fields.split()
    start, end = parse_number(first, where), parse_number(last, where)
    if start < 0 or (end <= start and end != -1):
        raise InputError(f"{where}: times {first} {last} must satisfy 0 <= start < end (or end = -1)")
    if max(start, end) > MAX_SECONDS:
        raise InputError(f"{where}: times {first} {last} pass {MAX_SECONDS:g}; give them in seconds")
    if channel and not channel[0].isdecimal():
        raise InputError(f"{where}: channel '{channel[0]}' must be a whole number, counted from 0")
    return Segment(recording, start, None if end == -1 else end, int(channel[0]) if channel else None)


SEGMENTS_FORM = "UTTERANCE RECORDING START END [CHANNEL]"


def read_segments(path: Path) -> dict[str, Segment]:
    return {key: parse_segment(fields, f"{path}: {key}") for key, fields in read_table(path, SEGMENTS_FORM).items()}


def format_segment(segment: Segment) -> str:
    channel = "" if segment.channel is None else f" {segment.channel}"
    return f"{segment.recording} {segment.start:.10g} {-1 if segment.end is None else segment.end:.10g}{channel}"


def byte_order(key: str) -> bytes:
    """Sort key that agrees with `LC_ALL=C sort`."""
    return key.encode("utf-8", "surrogateescape")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", errors="surrogateescape") as file:
        file.writelines("\n".join(batch) + "\n" for batch in batches(lines))


def write_table(path: Path, table: Mapping[str, object]) -> None:
    write_lines(path, (f"{key} {table[key]}".rstrip() for key in sorted(table, key=byte_order)))


def write_speaker_tables(directory: Path, utt2spk: Mapping[str, str]) -> None:
    """Write utt2spk and the spk2utt that matches it."""
    members: dict[str, list[str]] = {}
    for utterance in sorted(utt2spk, key=byte_order):
        members.setdefault(utt2spk[utterance], []).append(utterance)
    write_table(directory / "utt2spk", utt2spk)
    write_table(directory / "spk2utt", {speaker: " ".join(keys) for speaker, keys in members.items()})

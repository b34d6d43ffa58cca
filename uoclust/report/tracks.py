"""Whole recordings for the page to play: the original files where a browser can, and else copies beside the page."""

import os
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
import soundfile

from uoclust.core.arrays import blocks
from uoclust.core.errors import InputError
from uoclust.io.audio import FULL_SCALE, Recording, Source, resample
from uoclust.pipelines.result import Row

COPIED_SECONDS = 1800  # unless all are asked for, no recording is begun past this, which keeps a report quick
_RATE, _FILE_SECONDS, _BLOCK_SECONDS = 16000, 3600, 600
_COMPRESSED = {".mp3", ".m4a", ".mp4", ".aac", ".ogg", ".oga", ".opus", ".webm", ".flac"}
_PLAIN_WAV = {"PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "ULAW", "ALAW"}
_MOST_MEASURED = 2000


class Track(NamedTuple):
    folder: int
    name: str  # as a part of a URL
    offset: float  # where in the file the recording starts
    seconds: float | None


def _url(path: str) -> str:
    return quote(os.fsencode(path))


def _is_plain_wav(path: str) -> bool:
    """Some corpora give the extension to NIST SPHERE files."""
    with suppress(soundfile.SoundFileError, OSError):
        facts = soundfile.info(os.fsencode(path))
        return facts.format in ("WAV", "WAVEX") and facts.subtype in _PLAIN_WAV
    return False


def _seconds(path: str) -> float | None:
    with suppress(soundfile.SoundFileError, OSError):
        return round(soundfile.info(os.fsencode(path)).duration, 3)
    return None


class _Copies(ExitStack):
    """Recordings end to end in a few files. FLAC is quick to write, and browsers seek in it exactly."""

    def __init__(self, directory: Path) -> None:
        super().__init__()
        self._directory, self._files, self.seconds = directory, list[soundfile.SoundFile](), 0.0

    def _file(self) -> soundfile.SoundFile:
        if not self._files or self._files[-1].frames >= _FILE_SECONDS * _RATE:
            self.close()
            path = os.fsencode(self._directory / f"report-audio-{len(self._files) + 1}.flac")
            self._files.append(self.enter_context(soundfile.SoundFile(path, "w", _RATE, 1, "PCM_16", format="FLAC")))
        return self._files[-1]

    def add(self, source: Source, channel: int | None) -> Track:
        with Recording(source) as recording:
            file = self._file()
            first = file.frames
            for block in blocks(recording.length, _BLOCK_SECONDS * recording.rate):
                samples = resample(recording.read(block.start, block.stop, channel), recording.rate, _RATE)
                file.write(samples.clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16))
        seconds = (file.frames - first) / _RATE
        file.write(np.zeros(_RATE // 2, np.int16))  # a player stops a little late
        self.seconds += seconds
        return Track(0, os.path.basename(os.fsdecode(file.name)), first / _RATE, seconds)


class _Originals:
    def __init__(self, out: Path) -> None:
        self._out, self._numbers, self._playable = out, dict[str, int](), dict[tuple[str, str], bool]()

    def track(self, row: Row, is_measured: bool) -> Track | None:
        """One file of each extension speaks for its folder. A browser cannot pick a channel."""
        if not (path := row.path) or row.channel is not None:
            return None
        folder, _, name = path.rpartition("/")
        kind = folder, name[name.rfind(".") :].lower()
        if kind not in self._playable:
            self._playable[kind] = os.path.isfile(path) and (kind[1] in _COMPRESSED or _is_plain_wav(path))
        if not self._playable[kind]:
            return None
        number = self._numbers.setdefault(folder, len(self._numbers) + 1)
        return Track(number, _url(name), 0, _seconds(path) if is_measured and os.path.isfile(path) else None)

    def folders(self) -> list[list[str]]:
        """Each has URLs to try: one holds if the input moves with the result, and one if the result moves alone."""
        urls = (
            [f"./{_url(os.path.relpath(each or '/', self._out))}/", f"file://{_url(each)}/"] for each in self._numbers
        )
        return [["./"], *urls]


def tracks_of(
    rows: Sequence[Row], drawn: Collection[str], out: Path, scratch: Path, copied_seconds: float, notes: set[str]
) -> dict[str, Any]:
    """`drawn` are the recordings with a timeline, whose lengths are wanted. Copies are written to `scratch`."""
    originals, tracks, numbers, too_many = _Originals(out), list[Track](), dict[object, int](), set[object]()
    with _Copies(scratch) as copies:
        for row in rows:
            if not row.source or (key := (row.source.text, row.channel)) in numbers:
                continue
            track = originals.track(row, row.recording in drawn and len(tracks) < _MOST_MEASURED)
            if not track and copies.seconds >= copied_seconds:
                too_many.add(key)
            elif not track:
                try:
                    track = copies.add(row.source, row.channel)
                except InputError as error:
                    notes.add(f"No audio: {error}")
            numbers[key] = len(tracks) if track else -1
            tracks += [track] if track else []
    if too_many:
        notes.add(
            f"A browser cannot play the originals, and {len(too_many):,} of them were not copied. Only excerpts of "
            "those can be heard; make the report with --all-audio to hear them all."
        )
    track_of = [numbers[row.source.text, row.channel] if row.source else -1 for row in rows]
    return {"folders": originals.folders(), "tracks": tracks, "trackOf": track_of}

"""Recordings: files of any common format, and `wav.scp` commands."""

import math
import os
import re
import struct
import tempfile
from contextlib import ExitStack, suppress
from typing import IO, NamedTuple

import numpy as np
import soundfile

from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.io.audio_headers import (
    HEAD_BYTES,
    TRUNCATED,
    declared_size,
    misleads_libsndfile,
    size_of,
    unsized_wav_data,
)
from uoclust.io.pipes import open_regular, spool_entry
from uoclust.io.signals import Signal, SignalTrack

FULL_SCALE = 32768  # Kaldi keeps the 16-bit integer scale
MAX_OVERSHOOT_SECONDS = 0.5
MAX_SAMPLES = 2**31
_INVERTED = -0.5  # a channel whose correlation with the loudest is below this has its polarity reversed
_POLARITY_STEP = 61  # every so many samples are enough to tell
_COPY_BYTES = 2**20
_CHUNKS_OF_AUDIO = {"AIFF": "SSND", "AU": "Data Size", "RF64": "Riff size", "W64": "riff"}  # in libsndfile's log


class Source(NamedTuple):
    """A file, or a command that the user wrote. Only `wav.scp` can give a command, never a file's name."""

    text: str
    is_command: bool = False
    signal: Signal | None = None  # the samples, if they are in memory; `text` is then only for messages

    def location(self) -> tuple[str, int | None]:
        """The file or command, and the offset if this is an entry like `wav.ark:7` in an archive of waves."""
        if self.signal:
            return "", None
        path, _, offset = self.text.rpartition(":")
        if path and offset.isdecimal() and not os.path.lexists(self.text):
            return path, int(offset)
        return self.text, None


class Recording(ExitStack):
    """An open recording, read a span at a time. Its channels are those of all its tracks, in order."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.name = source.text
        try:
            self._tracks = [SignalTrack(source.signal)] if source.signal else self._open(self._file_of(source))
        except OSError as error:
            self.close()
            hint = "" if os.path.isabs(self.name) else " (relative paths start from the working directory)"
            raise InputError(f"{self.name}: {error.strerror}{hint}") from None
        except InputError as error:
            self.close()
            raise InputError(str(error) if source.is_command else f"{self.name}: {error}") from None
        self.rate: int = self._tracks[0].samplerate
        self.channels: int = sum(track.channels for track in self._tracks)
        self.length: int = self._tracks[0].frames

    def span(self, start: float, end: float | None) -> tuple[int, int]:
        """Times as samples, rounded and clipped as Kaldi's extract-segments does."""
        first, last = (
            self.length if time is None else int(min(time * self.rate + 0.5, 2**63)) for time in (start, end)
        )
        if first >= self.length or last > self.length + MAX_OVERSHOOT_SECONDS * self.rate:
            raise InputError(
                f"{self.name}: the segment {start:g} to {-1 if end is None else end:g} s lies past the end of the "
                f"audio at {self.length / self.rate:.2f} s; correct its times"
            )
        return first, min(last, self.length)

    def read(self, first: int, last: int, channel: int | None) -> Array:
        """One channel, or the mix of all, as float32 on the 16-bit scale."""
        if channel is not None and channel >= self.channels:
            raise InputError(f"{self.name}: no channel {channel}; it has {self.channels}, counted from 0")
        if (last - first) * self.channels > MAX_SAMPLES:
            raise InputError(f"{self.name}: over {MAX_SAMPLES:,} samples in one utterance; cut it with a segments file")
        is_16_bit = self._tracks[0].subtype == "PCM_16"
        blocks = [self._block(track, first, last, "int16" if is_16_bit else "float32") for track in self._tracks]
        block = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
        if channel is not None:
            block = block[:, channel : channel + 1]
        if not is_16_bit and not np.abs(block).max(initial=0) < 1e15 / FULL_SCALE:
            raise InputError(f"{self.name}: the audio holds NaN or infinite samples; export it again")
        samples = _mixed(block.astype(np.float32))
        if not is_16_bit:
            samples *= FULL_SCALE
        return samples

    def _block(self, track: soundfile.SoundFile, first: int, last: int, dtype: str) -> Array:
        try:
            if first != track.tell():
                track.seek(first)
            block = track.read(last - first, dtype, always_2d=True)
        except soundfile.SoundFileError as error:
            raise InputError(
                f"{self.name}: cannot be decoded ({error}); it may be truncated, so copy it again"
            ) from None
        if len(block) < last - first:
            gaps = "pages are missing, or its times have gaps; copy it again, or convert it to Matroska"
            raise InputError(f"{self.name}: {gaps if track.format == 'OGG' else TRUNCATED}")
        return block

    def _file_of(self, source: Source) -> IO[bytes]:
        if source.is_command:
            file = self.enter_context(spool_entry(source.text))
            if not size_of(file):
                raise InputError(f"the command '{self.name}' printed nothing")
            return file
        path, offset = source.location()
        file = self.enter_context(open_regular(path))
        if offset is None:
            return file
        header = os.pread(file.fileno(), 8, offset) if offset < size_of(file) else b""
        if not header.startswith(b"RIFF"):
            raise InputError(f"no WAV data at byte {offset}; the archive is truncated, or the scp belongs to another")
        return self._copy(file, offset, 8 + int.from_bytes(header[4:], "little"))

    def _open(self, file: IO[bytes]) -> list[soundfile.SoundFile]:
        head = os.pread(file.fileno(), HEAD_BYTES, 0)
        if not head:
            raise InputError("the file is empty")
        if declared_size(file, head) > (size := size_of(file)):
            raise InputError(TRUNCATED)
        if head.startswith(b"RIFF") and head[8:12] != b"AVI " and (data := unsized_wav_data(file)):
            file = self._copy(file, 0, size)
            for place, value in ((4, size - 8), (data - 4, size - data)):
                os.pwrite(file.fileno(), struct.pack("<I", min(value, 0xFFFFFFFF)), place)
        tracks = []
        if not misleads_libsndfile(file, head):
            with suppress(soundfile.SoundFileError):
                # libsndfile closes the descriptor even when it fails, so it gets its own.
                tracks = [self.enter_context(soundfile.SoundFile(os.dup(file.fileno())))]
        if not (tracks and tracks[0].seekable()):
            from uoclust.io.containers import decode

            tracks = [self.enter_context(track) for track in decode(file, self._scratch)]
        if tracks and _cut_short(tracks[0], head):
            raise InputError(TRUNCATED)
        if not (tracks and tracks[0].frames):
            raise InputError("the audio is empty (no samples)")
        return tracks

    def _scratch(self) -> IO[bytes]:
        return self.enter_context(tempfile.NamedTemporaryFile(prefix="uoclust-"))

    def _copy(self, file: IO[bytes], start: int, count: int) -> IO[bytes]:
        copy = self._scratch()
        file.seek(start)
        while block := file.read(min(count - copy.tell(), _COPY_BYTES)):
            copy.write(block)
        copy.seek(0)
        return copy


def _cut_short(sound: soundfile.SoundFile, head: bytes) -> bool:
    """libsndfile opens these formats even when they are truncated."""
    if head.startswith(b"NIST_1A") and (declared := re.search(rb"sample_count -i (\d+)", head)):
        return int(declared[1]) > sound.frames
    if chunk := _CHUNKS_OF_AUDIO.get(sound.format):
        logged = re.search(chunk + r" *: (\d+) \(should be (\d+)", sound.extra_info)
        return logged is not None and int(logged[1]) > int(logged[2]) + 8  # writers differ on padding
    return False


def _mixed(block: Array) -> Array:
    """The mean of the channels, after turning over any of opposite polarity, which would cancel the others."""
    if block.shape[1] == 1:
        return block[:, 0]
    spread = np.ascontiguousarray(block[::_POLARITY_STEP])
    products = (spread.T @ spread).tolist()
    loudest = max(range(len(products)), key=lambda channel: products[channel][channel])
    inverted = [
        row[loudest] < _INVERTED * math.sqrt(row[channel] * products[loudest][loudest])
        for channel, row in enumerate(products)
    ]
    return block @ np.array([(1 if each == inverted[0] else -1) / len(inverted) for each in inverted], np.float32)


def resample(samples: Array, rate: float, target: float) -> Array:
    if rate == target:
        return samples
    import soxr

    return soxr.resample(samples, rate, target)

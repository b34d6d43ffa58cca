"""Recordings: files of any common format, and `wav.scp` commands."""

import os
import re
import shutil
import struct
import tempfile
from contextlib import ExitStack
from typing import IO, NamedTuple

import numpy as np
import soundfile

from uoclust.arrays import Array
from uoclust.errors import InputError
from uoclust.io.pipes import spool, spool_entry

FULL_SCALE = 32768  # Kaldi keeps the 16-bit integer scale
MAX_OVERSHOOT_SECONDS = 0.5
MAX_SAMPLES = 2**31
_STREAMED_SIZES = (0, 0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000)
_TRUNCATED = "the file is truncated; copy it again"


class Source(NamedTuple):
    """A file, or a command that the user wrote. Only `wav.scp` can give a command, never a file's name."""

    text: str
    is_command: bool = False


def looks_like_audio(head: bytes) -> bool:
    return head.startswith((b"NIST_1A", b"fLaC", b"OggS")) or (head[:4] == b"RIFF" and head[8:12] == b"WAVE")


class Recording(ExitStack):
    """An open recording, read a span at a time."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.name = source.text
        try:
            if source.is_command:
                self._sound = self._open(self.enter_context(spool_entry(source.text)), piped=True)
            else:
                self._sound = self._open(self.enter_context(open(source.text, "rb", buffering=0)))  # noqa: SIM115
        except OSError as error:
            self.close()
            hint = "" if os.path.isabs(self.name) else " (relative paths start from the working directory)"
            raise InputError(f"{self.name}: {error.strerror}{hint}") from None
        except InputError as error:
            self.close()
            raise InputError(str(error) if source.is_command else f"{self.name}: {error}") from None
        self.rate: int = self._sound.samplerate
        self.channels: int = self._sound.channels
        self.length: int = self._sound.frames

    def span(self, start: float, end: float | None) -> tuple[int, int]:
        """Times as samples, rounded and clipped as Kaldi's extract-segments does."""
        first, last = int(start * self.rate + 0.5), self.length if end is None else int(end * self.rate + 0.5)
        if first >= self.length or last > self.length + MAX_OVERSHOOT_SECONDS * self.rate:
            raise InputError(
                f"{self.name}: the segment {start:g} to {-1 if end is None else end:g} s lies past the end of the "
                f"audio at {self.length / self.rate:.2f} s; correct its times"
            )
        return first, min(last, self.length)

    def read(self, first: int, last: int, channel: int | None) -> Array:
        """One channel, or the mean of all, as float32 on the 16-bit scale."""
        if channel is not None and channel >= self.channels:
            raise InputError(f"{self.name}: no channel {channel}; it has {self.channels}, counted from 0")
        if (last - first) * self.channels > MAX_SAMPLES:
            raise InputError(f"{self.name}: over {MAX_SAMPLES:,} samples in one utterance; cut it with a segments file")
        is_16_bit = self._sound.subtype == "PCM_16"
        try:
            if first != self._sound.tell():
                self._sound.seek(first)
            block = self._sound.read(last - first, "int16" if is_16_bit else "float32", always_2d=True)
        except soundfile.SoundFileError as error:
            raise InputError(
                f"{self.name}: cannot be decoded ({error}); it may be truncated, so copy it again"
            ) from None
        if len(block) < last - first and (self._length_is_exact or not len(block)):
            raise InputError(f"{self.name}: {_TRUNCATED}")
        if channel is None and self.channels > 1:
            samples = block.astype(np.float32) @ np.full(self.channels, 1 / self.channels, np.float32)
        else:
            samples = block[:, channel or 0].astype(np.float32)
        if not is_16_bit:
            samples *= FULL_SCALE
            if not np.abs(samples).max(initial=0) < 1e15:
                raise InputError(f"{self.name}: the audio holds NaN or infinite samples; export it again")
        return samples

    def _open(self, file: IO[bytes], piped: bool = False) -> soundfile.SoundFile:
        head = os.pread(file.fileno(), 4096, 0)
        if not head:
            raise InputError(f"the command '{self.name}' printed nothing" if piped else "the file is empty")
        if head.startswith(b"RIFF"):
            file = self._with_true_size(file, piped)
        try:
            if head.startswith(b"NIST_1A") and b"shorten" in head[:1024]:
                raise soundfile.SoundFileError("shorten-compressed SPHERE")
            # libsndfile closes the descriptor even when it fails, so it gets its own.
            sound = self.enter_context(soundfile.SoundFile(os.dup(file.fileno())))
        except soundfile.SoundFileError as error:
            return self._open(self._through_ffmpeg(file.name, getattr(error, "error_string", str(error))), piped=True)
        if _cut_short(sound, head, file):
            raise InputError(_TRUNCATED)
        if not sound.frames:
            raise InputError("the audio is empty (no samples)")
        self._length_is_exact = sound.format != "MP3" or b"Xing" in head or b"Info" in head
        return sound

    def _with_true_size(self, file: IO[bytes], piped: bool) -> IO[bytes]:
        """A WAV file, checked against its header. A streamed one has no size there, so a copy gets one."""
        size, position = os.fstat(file.fileno()).st_size, 12
        while len(chunk := os.pread(file.fileno(), 8, position)) == 8:
            name, length = struct.unpack("<4sI", chunk)
            position += 8
            if name != b"data":
                position += length + length % 2
                continue
            riff_length = struct.unpack("<I", os.pread(file.fileno(), 4, 4))[0]
            if length and riff_length:
                # sox rounds its stand-in for an unknown size down to whole frames.
                unknown = length in _STREAMED_SIZES or riff_length in _STREAMED_SIZES or 0 < 0x7FFFF000 - length < 256
                if position + length > size and not unknown:
                    raise InputError(_TRUNCATED)
                return file
            if not piped:
                copy = self.enter_context(tempfile.NamedTemporaryFile(prefix="uoclust-"))  # noqa: SIM115
                shutil.copyfileobj(file, copy)
                copy.flush()
                file = copy
            for place, value in ((4, size - 8), (position - 4, size - position)):
                os.pwrite(file.fileno(), struct.pack("<I", min(value, 0xFFFFFFFF)), place)
            file.seek(0)
            return file
        raise InputError(_TRUNCATED)

    def _through_ffmpeg(self, path: str, reason: str) -> IO[bytes]:
        if not shutil.which("ffmpeg"):
            raise InputError(
                f"cannot be read ({reason.rstrip('.')}). M4A, MP4, WebM and shorten SPHERE need ffmpeg, which is not "
                "on PATH; install it or convert the file to WAV"
            )
        options = ["ffmpeg", "-nostdin", "-v", "error", "-xerror", "-protocol_whitelist", "file", "-i"]
        output = ["-map", "0:a:0", "-c:a", "pcm_f32be", "-f", "au", "-"]
        return self.enter_context(spool([*options, f"file:{path}", *output], "not readable as audio: ffmpeg"))


def _cut_short(sound: soundfile.SoundFile, head: bytes, file: IO[bytes]) -> bool:
    """libsndfile opens these formats even when they are truncated."""
    if sound.format == "NIST" and (declared := re.search(rb"sample_count -i (\d+)", head)):
        return int(declared[1]) > sound.frames
    if sound.format == "OGG":  # the last page's table of lengths says where the file should end
        tail = os.pread(file.fileno(), 2**16, max(0, os.fstat(file.fileno()).st_size - 2**16))
        page = tail[tail.rfind(b"OggS\0") :]
        return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    return sound.format == "AIFF" and bool(re.search(r"SSND : \d+ \(should be", sound.extra_info))


def resample(samples: Array, rate: float, target: float) -> Array:
    if rate == target:
        return samples
    import soxr

    return soxr.resample(samples, rate, target)

"""Decoding with FFmpeg's libraries: every audio track, at the times at which a player would play it."""

import io
import itertools
from collections.abc import Callable, Iterator
from typing import IO

import av
import soundfile
from av.audio.frame import AudioFrame
from av.container import InputContainer

from uoclust.core.errors import InputError
from uoclust.io.audio_headers import TRUNCATED, ogg_streams, size_of

# Formats, by FFmpeg's names, that store times. In the others, times are guessed from byte positions.
_TIMED = {"asf", "avi", "flv", "matroska", "mov", "mpeg", "mpegts", "mxf", "nut", "ogg", "rm", "wtv"}
# In these, tags, padding and parts of frames lie among the packets, so a few that do not decode are no sign of damage.
_LOOSELY_FRAMED = {"avi", "mp3", "mpeg", "mpegts", "wav"}
_MAX_BAD_SHARE = 0.05
_THIS_FILE_ONLY = {"protocol_whitelist": "none"}  # so that a playlist cannot open other files or addresses
_JITTER_SECONDS = 0.1  # as in FFmpeg's aresample=async=1
_MAX_OVERLAP_SECONDS = 1  # a longer step back is a clock that restarted
_MAX_MPEG_GAP_SECONDS = 10  # and so, to ffmpeg, is a longer step forward in an MPEG stream


class _Track:
    """Interleaved float samples in a temporary file, where a gap is a hole that reads as silence."""

    def __init__(self, file: IO[bytes], rate: int, first: AudioFrame) -> None:
        self.file, self.rate, self._layout = file, rate, first.layout
        self.channels = first.layout.nb_channels
        self._setup: tuple[str, str, int] | None = None
        self._resampler = av.AudioResampler()

    @property
    def position(self) -> float:
        return self.file.tell() / (4 * self.channels * self.rate)

    def seek(self, seconds: float) -> None:
        self.file.seek(4 * self.channels * max(0, round(seconds * self.rate)))

    def write(self, frame: AudioFrame) -> None:
        if (setup := (frame.format.name, frame.layout.name, frame.rate)) != self._setup:
            self.flush()
            self._setup, self._resampler = setup, av.AudioResampler("flt", self._layout, self.rate)
        frame.pts = None
        self._store(self._resampler.resample(frame))

    def flush(self) -> None:
        if self._setup:
            self._store(self._resampler.resample(None))
        self._setup = None

    def _store(self, frames: list[AudioFrame]) -> None:
        for frame in frames:
            self.file.write(memoryview(frame.planes[0])[: 4 * self.channels * frame.samples])

    def finished(self, seconds: float) -> soundfile.SoundFile:
        self.seek(seconds)
        self.file.truncate()
        self.file.seek(0)
        return soundfile.SoundFile(
            self.file.fileno(), "r", self.rate, self.channels, "FLOAT", "CPU", "RAW", closefd=False
        )


def _format(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]


def _frames(container: InputContainer) -> Iterator[tuple[int, AudioFrame]]:
    """Each decoded frame with its track's number."""
    streams = [stream.index for stream in container.streams.audio if stream.cctx]
    if not streams:
        raise InputError("it has no audio track that can be decoded; leave it out")
    strict, count, bad = _format(container) not in _LOOSELY_FRAMED, 0, 0
    for packet in container.demux():
        if strict and packet.is_corrupt:
            raise InputError(TRUNCATED)
        if packet.stream_index in streams:
            count += 1
            try:
                for frame in packet.decode():
                    assert isinstance(frame, AudioFrame)
                    yield streams.index(packet.stream_index), frame
            except av.InvalidDataError:
                bad += 1
                if strict:
                    raise
    if bad > 1 + _MAX_BAD_SHARE * count:
        raise InputError(f"{bad} of its {count} packets cannot be decoded; the file is damaged, so copy it again")


def _append(container: InputContainer, tracks: dict[int, _Track], scratch: Callable[[], IO[bytes]]) -> None:
    """Decode a container onto the end of the tracks. Its time 0 is the start of its first stream, video included."""
    end, name = _end(tracks), _format(container)
    origin = (container.start_time or 0) / av.time_base - end
    longest_gap = _MAX_MPEG_GAP_SECONDS if name.startswith("mpeg") else float("inf")
    rates = [track.rate for track in tracks.values()]
    rate = max(rates or [stream.cctx.rate for stream in container.streams.audio if stream.cctx], default=0)
    origins: dict[int, float] = {}
    for number, frame in _frames(container):
        if number not in tracks:
            tracks[number] = _Track(scratch(), rate or frame.rate, frame)
        track, time = tracks[number], frame.time if name in _TIMED else None
        if number not in origins:
            origins[number] = origin
            track.seek(end if time is None else max(end, time - origin))
        elif time is not None and abs(gap := time - origins[number] - track.position) > _JITTER_SECONDS:
            if -_MAX_OVERLAP_SECONDS < gap < longest_gap:
                track.seek(track.position + gap)
            else:
                origins[number] += gap
        track.write(frame)
    for track in tracks.values():
        track.flush()


def _end(tracks: dict[int, _Track]) -> float:
    return max((track.position for track in tracks.values()), default=0)


def _links(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """FFmpeg cannot follow an Ogg chain whose codec or rate changes, so each link is opened as a file."""
    file.seek(0)
    starts = [start for start, is_link in ogg_streams(file).items() if is_link] if file.read(4) == b"OggS" else []
    file.seek(0)
    if len(starts) < 2:
        yield file
        return
    for start, end in itertools.pairwise([*starts, size_of(file)]):
        yield io.BytesIO(file.read(end - start))


def decode(file: IO[bytes], scratch: Callable[[], IO[bytes]]) -> list[soundfile.SoundFile]:
    """The audio tracks, at one rate and of one length. `scratch` makes a temporary file for each."""
    tracks: dict[int, _Track] = {}
    try:
        for link in _links(file):
            with av.open(link, "r", container_options=_THIS_FILE_ONLY) as container:
                _append(container, tracks, scratch)
    except av.FFmpegError as error:
        raise InputError(
            f"not readable as audio ({error.strerror}); it may be damaged or truncated, so copy it again"
        ) from None
    seconds = _end(tracks)
    return [tracks[number].finished(seconds) for number in sorted(tracks)]

"""What an audio file's own bytes say about its format and its length, where the decoders do not tell."""

import mmap
import os
import re
import struct
from typing import IO

from uoclust.core.errors import InputError

HEAD_BYTES = 4096
TRUNCATED = "the file is truncated; copy it again"
_STREAMED_SIZES = (0, 0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000)
_MP3_TRAILER_BYTES = 512  # room for an ID3v1 or a small APE tag
_MATROSKA = b"\x1a\x45\xdf\xa3"
_ASF = b"\x30\x26\xb2\x75\x8e\x66\xcf\x11"
_ASF_FILE_PROPERTIES = b"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11"
_SIGNATURE = re.compile(
    rb"NIST_1A|fLaC|OggS|ID3[\x02-\x04]\0|#!AMR|FLV\x01|\.snd\0|caff\0|(RIFF|RF64)....(WAVE|AVI )|FORM....AIF[FC]"
    rb"|....ftyp(iso|mp4|M4[ABV]|qt  |3g|dash)|%b|%b"
    rb"|(G.{187}){4}|(....G.{187}){4}" % (_MATROSKA, _ASF),  # the last two: packets of MPEG transport streams
    re.DOTALL,
)


def looks_like_audio(head: bytes) -> bool:
    """Text can spell out a signature, so the file must also hold control characters."""
    return bool(_SIGNATURE.match(head) and re.search(rb"[\0-\x08]", head))


def _bytes_at(file: IO[bytes], position: int, count: int) -> bytes:
    return os.pread(file.fileno(), count, position)


def size_of(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def unsized_wav_data(file: IO[bytes]) -> int | None:
    """Check a WAV file against its header. If that gives a size of 0, as streamed ones do, return where data begin."""
    position = 12
    while len(chunk := _bytes_at(file, position, 8)) == 8:
        name, length = struct.unpack("<4sI", chunk)
        position += 8
        if name != b"data":
            position += length + length % 2
            continue
        riff_length = int.from_bytes(_bytes_at(file, 4, 4), "little")
        if not (length and riff_length):
            return position
        # sox rounds its stand-in for an unknown size down to whole frames.
        unknown = length in _STREAMED_SIZES or riff_length in _STREAMED_SIZES or 0 < 0x7FFFF000 - length < 256
        if unknown or position + length <= size_of(file):
            return None
    raise InputError(TRUNCATED)


def declared_size(file: IO[bytes], head: bytes) -> int:
    """The bytes that a container says it has, or 0 if it does not say. Decoders stop quietly at an early end."""
    if head.startswith(b"OggS"):  # the last page's table of lengths says where the file should end
        tail = _bytes_at(file, start := max(0, size_of(file) - 2**16), 2**16)
        page = tail[(last := max(0, tail.rfind(b"OggS\0"))) :].ljust(27, b"\0")
        return start + last + 27 + page[26] + sum(page[27 : 27 + page[26]])
    if head[4:8] == b"ftyp":
        return _end_of_boxes(file)
    if head.startswith(b"RIFF") and head[8:12] == b"AVI ":
        length = int.from_bytes(head[4:8], "little")
        return 0 if length in _STREAMED_SIZES else length + 8
    if head.startswith(_ASF) and (start := head.find(_ASF_FILE_PROPERTIES)) >= 0:
        return int.from_bytes(head[start + 40 : start + 48], "little")
    if head.startswith(b"FLV") and (declared := re.search(rb"\x08filesize\0([\x40-\x43].{7})", head, re.DOTALL)):
        return int(struct.unpack(">d", declared[1])[0])
    if head.startswith(_MATROSKA) and (segment := re.search(rb"\x18\x53\x80\x67([^\0])", head)):
        # The size's leading zeros give its width, and all ones mean that it is unknown.
        width = 9 - segment[1][0].bit_length()
        end, unknown = segment.start(1) + width, 2 ** (7 * width) - 1
        length = int.from_bytes(head[end - width : end]) & unknown
        return 0 if length == unknown else end + length
    return 0


def _end_of_boxes(file: IO[bytes]) -> int:
    """Where the last MP4 box that audio needs ends. Cameras append other things, which are not boxes."""
    position = end = 0
    while position < size_of(file):
        length, name, long_length = struct.unpack(">I4sQ", _bytes_at(file, position, 16).ljust(16, b"\0"))
        if (length := long_length if length == 1 else length) < 8:
            break
        position += length
        end = position if name in (b"mdat", b"moov", b"moof") else end
    return end


def ogg_streams(file: IO[bytes]) -> dict[int, bool]:
    """Where each stream of an Ogg file begins, and whether it begins a link of a chain.

    A link opens with the first pages of all its streams, which have the flag 2 and no other.
    """
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        starts = [match.start() for match in re.finditer(b"OggS\0\2", data)]
        return {start: data.rfind(b"OggS\0", 0, start) not in starts for start in starts}


def misleads_libsndfile(file: IO[bytes], head: bytes) -> bool:
    """Whether this is a kind of file that libsndfile opens, but does not read rightly to its end."""
    if head.startswith(b"NIST_1A"):
        return b"shorten" in head[:1024]
    if head.startswith(b"Creative Voice File"):  # it takes the headers of later blocks for samples
        return True
    if head.startswith(b"RIFF"):  # it guesses the length of MPEG audio in WAV
        return bool(re.search(rb"fmt .\0\0\0[\x50\x55]\0", head, re.DOTALL))
    if head.startswith(b"OggS"):  # it reads only the first stream
        return len(ogg_streams(file)) > 1
    start = 0
    while head.startswith(b"ID3"):
        start += 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:10])))
        head = _bytes_at(file, start, HEAD_BYTES)
    if head.startswith(b"fLaC"):  # written to a pipe, it has no count of samples
        return not int.from_bytes(head[21:26]) % 2**36
    if start or head.startswith(b"\xff"):  # it stops where a Xing header, or else the first frame's bit rate, says
        xing = re.search(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", head[:64], re.DOTALL)
        return not xing or size_of(file) > start + int.from_bytes(xing[1]) + _MP3_TRAILER_BYTES
    return False

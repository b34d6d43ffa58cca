"""Kaldi archives. Headers are checked here against the file's size before kaldi-native-io sees an object."""

import mmap
import os
import re
import shutil
import struct
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple, Protocol

import kaldi_native_io
import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.core.text import batches
from uoclust.core.texts import Keyed, Texts
from uoclust.io.hashing import digest_of
from uoclust.io.keyed import Columns, gathered, read_columns
from uoclust.io.pipes import open_regular, spool_entry

MAX_VALUES = 2**30
MAX_COLUMNS = 2**16
_ROW_SLACK = 3  # Kaldi clips a range whose last row is at most rows + 2
_PLAIN_TYPES = {b"FM": "<f4", b"DM": "<f8", b"FV": "<f4", b"DV": "<f8"}
_INTERPOLATION = np.array([np.interp(range(256), (0, 64, 192, 255), knot) for knot in np.eye(4)], np.float32)
_ENTRY = re.compile(r"(.*?)(?:\[([\d:, ]*)\])?")
_KEY = re.compile(rb"\s*([^\s\0]{1,4096})[ \t]")
_TEXT_START = re.compile(rb"\s*\[")
_TEXT_MATRIX = re.compile(rb"\s*\[[ \t\r]*\n")
_SPECIFIER = re.compile(r"(?:\w{1,3},)*(ark|scp)(?:,\w{1,3})*:(.*)", re.DOTALL)


class _Header(NamedTuple):
    tag: bytes
    shape: tuple[int, ...]
    body: int
    end: int


def _header(data: mmap.mmap, offset: int) -> _Header:
    if offset + 2 > len(data):
        raise InputError("the archive ends before this entry; it is truncated, so compute it again")
    if data[offset : offset + 2] != b"\0B":
        if not _TEXT_START.match(data, offset):
            raise InputError(f"no Kaldi matrix or vector at byte {offset}; the scp may belong to another archive")
        if (end := data.find(b"]", offset)) < 0:
            raise InputError("a text entry has no closing ']'; the archive is truncated, so compute it again")
        return _Header(b"text", (), offset, end + 1)
    tag = data[offset + 2 : offset + 6].partition(b" ")[0]
    start = offset + 3 + len(tag)
    if tag not in _PLAIN_TYPES and tag not in (b"CM", b"CM2", b"CM3"):
        raise InputError(f"the object at byte {offset} is not a float matrix or vector")
    layout = "<8xii" if tag.startswith(b"C") else "<xixi" if tag.endswith(b"M") else "<xi"
    body = start + struct.calcsize(layout)
    if body > len(data):
        raise InputError("the archive ends inside a header; it is truncated, so compute it again")
    shape = struct.unpack_from(layout, data, start)
    values = shape[0] * shape[1] if len(shape) == 2 else shape[0]
    if min(shape) < 0 or values > MAX_VALUES or (len(shape) == 2 and shape[1] > MAX_COLUMNS):
        raise InputError(
            f"the header claims a size of {shape}, past the limit of {MAX_VALUES:,} values and {MAX_COLUMNS:,} "
            "columns; the archive is probably damaged, so compute it again"
        )
    width = {b"CM": 1, b"CM3": 1, b"CM2": 2, b"FM": 4, b"FV": 4}.get(tag, 8)
    end = body + values * width + (8 * shape[1] if tag == b"CM" else 0)
    if end > len(data):
        raise InputError(f"the header claims a size of {shape} but the archive is truncated; compute it again")
    return _Header(tag, shape, body, end)


def _map(path: str) -> mmap.mmap:
    try:
        with open_regular(path) as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        hint = "" if os.path.isabs(path) else " (relative paths start from the working directory, as in Kaldi)"
        raise InputError(f"{path}: {error.strerror}{hint}") from None
    except ValueError:
        raise InputError(f"{path}: the file is empty; compute it again") from None


def split_entry(entry: str) -> tuple[str, int, str | None]:
    """An scp value as (file or command, offset, range)."""
    selection = None
    if entry.endswith("]") and (match := _ENTRY.fullmatch(entry)):
        entry, selection = match.groups()
    path, colon, offset = entry.rpartition(":")
    return (path, int(offset), selection) if colon and offset.isdecimal() else (entry.strip(), 0, selection)


def _select(values: Array, selection: str) -> Array:
    """Apply a Kaldi range, which includes both ends."""
    parts = selection.replace(" ", "").split(",")
    for axis, part in enumerate(parts):
        first, _, last = part.partition(":")
        if part == ":" and axis < values.ndim:
            continue
        size = values.shape[axis] if axis < values.ndim else 0
        limit = size + (_ROW_SLACK if axis == 0 else 0)
        if not (first.isdecimal() and last.isdecimal() and int(first) <= int(last) < limit and int(first) < size):
            raise InputError(f"the range [{selection}] does not fit an object of size {values.shape}")
        values = values[(slice(None),) * axis + (slice(int(first), int(last) + 1),)]
    return values


class ArchiveReader:
    """Reads scp values. It keeps the last file and the last object, since neighbouring entries share them."""

    def __init__(self) -> None:
        self._file: tuple[str, mmap.mmap] | None = None
        self._object: tuple[tuple[str, int], Array] | None = None

    def read(self, entry: str) -> Array:
        path, offset, selection = split_entry(entry)
        if self._object is None or self._object[0] != (path, offset):
            if path.endswith("|"):
                with spool_entry(path) as output:
                    self._object = (path, offset), _decode(_map(output.name), output.name, 0)
            else:
                if self._file is None or self._file[0] != path:
                    self._file = path, _map(path)
                try:
                    self._object = (path, offset), _decode(self._file[1], path, offset)
                except InputError as error:
                    raise InputError(f"{path}:{offset}: {error}") from None
        return self._object[1] if selection is None else _select(self._object[1], selection)


def _decode_by_column(entry: bytes, rows: int, columns: int) -> Array:
    """Kaldi's usual compression. Looking each byte up in its column's table is faster than the library's way."""
    least, extent = np.frombuffer(entry, "<f4", 2)
    quantiles = least + extent / np.float32(65535) * np.frombuffer(entry, "<u2", 4 * columns, 16).reshape(columns, 4)
    codes = np.frombuffer(entry, np.uint8, offset=16 + 8 * columns).reshape(columns, rows)
    return (quantiles @ _INTERPOLATION).take(codes + 256 * np.arange(columns)[:, None]).T


def _decode(data: mmap.mmap, path: str, offset: int) -> Array:
    header = _header(data, offset)
    if 0 in header.shape:
        return np.zeros((0,) * len(header.shape), np.float32)
    if header.tag in _PLAIN_TYPES:
        return np.frombuffer(data[header.body : header.end], _PLAIN_TYPES[header.tag]).reshape(header.shape)
    if header.tag == b"CM":
        return _decode_by_column(data[header.body - 16 : header.end], *header.shape)
    is_matrix = header.shape or _TEXT_MATRIX.match(data, offset)
    kind = kaldi_native_io.FloatMatrix if is_matrix else kaldi_native_io.FloatVector
    try:
        return kind.read(f"{os.path.join(os.curdir, path)}:{offset}").numpy()
    except RuntimeError as error:
        raise InputError(f"malformed entry: {str(error).rpartition('[E]')[2].strip()[:200]}") from None


class Entries(Keyed[str]):
    """Scp values. Those of one archive share its name, and differ in a number."""

    places: list[str]

    @classmethod
    def numbered(cls, keys: Texts, places: list[str], columns: Columns) -> Entries:
        """The columns are each entry's index in `places`, and the number after its colon or -1."""
        entries = cls(keys, columns, lambda place, at: places[place] if at < 0 else f"{places[place]}:{at}")
        entries.places = places
        return entries

    @classmethod
    def within(cls, place: str, keys: Texts, numbers: Array) -> Entries:
        return cls.numbered(keys, [place], [np.broadcast_to(0, len(keys)), numbers])

    @classmethod
    def read(cls, path: Path) -> Entries:
        places: dict[str, int] = {}

        def parse(_: Sequence[str], values: Sequence[str]) -> Columns:
            pairs = [
                (head, int(tail)) if head and tail.isdecimal() and len(tail) < 18 else (value, -1)
                for value in values
                for head, _, tail in [value.rpartition(":")]
            ]
            indices = np.array([places.setdefault(place, len(places)) for place, _ in pairs], np.int32)
            return indices, np.array([number for _, number in pairs], np.int64)

        keys, columns = read_columns(path, "KEY LOCATION...", parse)
        return cls.numbered(keys, list(places), columns)

    @property
    def numbers(self) -> Array:
        return np.asarray(self.columns[1])


def _index(path: str, name: str) -> tuple[Entries, str | None]:
    """Each key's place in an archive; and the damage that ended the scan early, if any."""
    data, damage = _map(path), list[str]()

    def scanned() -> Iterator[tuple[str, int]]:
        position, key = 0, None
        while match := _KEY.match(data, position):
            yield (key := match[1].decode("utf-8", "surrogateescape")), match.end()
            try:
                position = _header(data, match.end()).end
            except InputError as error:
                return damage.append(f"{name}: {key}: {error}")
        if data[position : position + 4096].strip():
            damage.append(f"{name}: " + (f"damaged or truncated after the key {key}" if key else "not a Kaldi archive"))

    parts: list[Columns] = [(Texts.of(()), np.zeros(0, np.int64))]
    for batch in batches(scanned()):
        parts.append((Texts.of(key for key, _ in batch), np.array([offset for _, offset in batch])))
        release(data)
    keys, offsets = gathered(parts)
    if len(repeats := keys.repeats()):
        raise InputError(f"{name}: duplicate key {keys[int(repeats[0])]}; keep one entry for it")
    return Entries.within(path, keys, offsets), next(iter(damage), None)


def release(data: mmap.mmap) -> None:
    """The pages that were read would otherwise count as this process's memory."""
    data.madvise(mmap.MADV_DONTNEED)


def _plain_vectors(path: str, offsets: Array) -> Array | None:
    """None unless all are binary vectors of one type and size."""
    data, first = _map(path), int(offsets.min())
    header = _header(data, first)
    length, start = header.end - first, header.body - first
    if header.tag not in (b"FV", b"DV") or offsets.max() + length > len(data):
        return None
    windows = np.lib.stride_tricks.sliding_window_view(np.frombuffer(data, np.uint8), length)
    if ((entries := windows[offsets])[:, :start] != windows[first, :start]).any():
        return None
    return entries[:, start:].copy().view(_PLAIN_TYPES[header.tag])


class Reader(Protocol):
    def read(self, entry: str) -> Array: ...


class ArchiveIndex:
    """The entries of an scp file, an archive or an rspecifier, as scp values."""

    is_numbered = False

    def __init__(self, specifier: str) -> None:
        self.name = specifier
        self.damage: str | None = None
        self.spooled: IO[bytes] | None = None
        match = _SPECIFIER.fullmatch(specifier)
        if match:
            kind, path = match[1], match[2].strip()
            if path.endswith("|"):
                self.spooled = spool_entry(path)
            elif path == "-":
                self.spooled = tempfile.NamedTemporaryFile(prefix="uoclust-")  # noqa: SIM115
                shutil.copyfileobj(sys.stdin.buffer, self.spooled)
                self.spooled.flush()
            if self.spooled:
                path = self.spooled.name
                if not os.path.getsize(path):
                    raise InputError(f"{specifier}: nothing came out of it; run it by hand to see why")
        else:
            path = specifier
            kind = "ark" if re.match(rb"\s*\S+[ \t]+(\0B|\[)", _map(path)) else "scp"
        if kind == "ark":
            self.entries, self.damage = _index(path, specifier)
        else:
            self.entries = Entries.read(Path(path))
        if not self.entries:
            raise InputError(self.damage or f"{specifier}: the table is empty")

    def reader(self) -> Reader:
        """For one thread."""
        return ArchiveReader()

    def matrix(self, entries: Entries) -> Array | None:
        """These entries as rows, if there is a quicker way to them than one by one, and nothing is wrong with it."""
        owners, offsets, rows = np.asarray(entries.columns[0]), entries.numbers, None
        for owner in np.unique(owners).tolist() if offsets.min() >= 0 else ():
            try:
                found = _plain_vectors(entries.places[owner], offsets[owners == owner])
            except InputError:
                return None
            if found is None or (rows is not None and (rows.dtype, rows.shape[1]) != (found.dtype, found.shape[1])):
                return None
            rows = np.empty((len(owners), found.shape[1]), found.dtype) if rows is None else rows
            rows[owners == owner] = found
        return rows

    def places(self) -> list[str]:
        """For staleness checks. A temporary file counts by content, as its name differs in every job."""
        if not self.spooled:
            return self.entries.places
        content = digest_of(Path(self.spooled.name))
        return [content, *(place for place in self.entries.places if place != self.spooled.name)]


def write_entry(file: BinaryIO, key: str, values: Array) -> int:
    """Append a float matrix or vector and return its scp offset. Unlike Kaldi's writer, a full disk raises at once."""
    file.write(key.encode("utf-8", "surrogateescape") + b" ")
    offset = file.tell()
    sizes = b"".join(struct.pack("<bi", 4, size) for size in values.shape)
    file.write((b"\0BFM " if values.ndim == 2 else b"\0BFV ") + sizes)
    file.write(np.ascontiguousarray(values, "<f4").data)
    return offset

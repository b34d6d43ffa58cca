"""A matrix too large for memory, left in the files that a phase's parts wrote. Only the rows asked for are read."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array, ArrayDict
from uoclust.core.errors import InputError

_GAP_BYTES = 16384  # between wanted rows; reading past a shorter one is quicker than a second read


class RowFile(NamedTuple):
    """Bare rows, one after another."""

    path: str
    length: int
    width: int
    dtype: str

    def read(self, positions: Array) -> Array:
        """`positions` are in order."""
        size = self.width * np.dtype(self.dtype).itemsize
        starts = np.flatnonzero(np.diff(positions, prepend=-_GAP_BYTES) * size > _GAP_BYTES)
        firsts, ends = positions[starts], positions[np.append(starts[1:], len(positions)) - 1] + 1
        with open(self.path, "rb", buffering=0) as file:
            runs = zip(((ends - firsts) * size).tolist(), (firsts * size).tolist(), strict=True)
            data = b"".join([os.pread(file.fileno(), *run) for run in runs])
        if len(data) != (ends - firsts).sum() * size:
            raise InputError(f"{self.path}: this checkpoint is cut short; delete its folder and run again")
        skipped = np.repeat(ends - np.cumsum(ends - firsts), np.diff(starts, append=len(positions)))
        return np.frombuffer(data, self.dtype).reshape(-1, self.width)[positions - skipped]


class Shards:
    """It is indexed as a matrix is, by a slice, a mask or positions. `kept` are the rows of the pieces that it has."""

    def __init__(self, pieces: Sequence[RowFile | Array], kept: Array | None = None) -> None:
        self._pieces, self._kept = pieces, kept
        self._starts = np.cumsum([0, *(each.length if isinstance(each, RowFile) else len(each) for each in pieces)])

    def __len__(self) -> int:
        return int(self._starts[-1]) if self._kept is None else len(self._kept)

    def _positions(self, at: Array | slice) -> Array:
        if self._kept is not None:
            return self._kept[at]
        return (
            np.arange(*at.indices(len(self)))
            if isinstance(at, slice)
            else np.flatnonzero(at)
            if at.dtype == bool
            else at
        )

    def __getitem__(self, at: Array | slice) -> Array:
        first, positions = self._pieces[0], self._positions(at).astype(np.int64)
        rows = np.empty((len(positions), first.width if isinstance(first, RowFile) else first.shape[1]), first.dtype)
        order = np.argsort(positions, kind="stable")
        bounds = np.searchsorted(positions[order], self._starts)
        for index in np.flatnonzero(np.diff(bounds)).tolist():
            piece, own = self._pieces[index], order[bounds[index] : bounds[index + 1]]
            inside = positions[own] - self._starts[index]
            rows[own] = piece.read(inside) if isinstance(piece, RowFile) else piece[inside]
        return rows

    def where(self, kept: Array) -> Shards:
        return Shards(self._pieces, self._positions(kept))

    def after(self, rows: Array) -> Shards:
        kept = None if self._kept is None else np.append(np.arange(len(rows)), len(rows) + self._kept)
        return Shards([rows, *self._pieces], kept)

    def places(self, at: Array) -> ArrayDict:
        """For `rows_in`, in another process: where these rows lie or, if some are only in memory, the rows."""
        positions = self._positions(at)
        used, owners = np.unique(np.searchsorted(self._starts, positions, "right") - 1, return_inverse=True)
        files = [piece for index in used.tolist() if isinstance(piece := self._pieces[index], RowFile)]
        if len(files) < len(used):
            return {"rows": self[at]}
        counts = np.array([each.length for each in files])
        positions = positions - self._starts[used][owners] + (np.cumsum(counts) - counts)[owners]
        return {"positions": positions} | dict(
            zip(RowFile._fields, map(np.array, zip(*files, strict=True)), strict=True)
        )


Rows = Array | Shards


def places_of(rows: Rows, at: Array) -> ArrayDict:
    return rows.places(at) if isinstance(rows, Shards) else {"rows": rows[at]}


def rows_in(places: ArrayDict) -> Rows:
    if "rows" in places:
        return places["rows"]
    return Shards(
        list(map(RowFile, *(places[name].tolist() for name in RowFile._fields), strict=True)), places["positions"]
    )


def rows_where(rows: Rows, kept: Array) -> Rows:
    return rows.where(kept) if isinstance(rows, Shards) else rows[kept]


def rows_after(earlier: Array, rows: Rows) -> Rows:
    return rows.after(earlier) if isinstance(rows, Shards) else np.concatenate([earlier, rows])

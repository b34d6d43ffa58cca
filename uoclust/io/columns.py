"""Text with a line for each of millions of utterances, made a block at a time from arrays."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from uoclust.core.arrays import Array, blocks

Column = bytes | Array  # the same text in every row, or an array of byte strings
_ROWS = 8192


def side_by_side(columns: Sequence[Column]) -> bytes:
    """Row after row. At least one column is an array."""
    arrays = [np.asarray(column) for column in columns]
    rows = np.empty(np.broadcast(*arrays).shape, [(str(n), array.dtype) for n, array in enumerate(arrays)])
    for n, array in enumerate(arrays):
        rows[str(n)] = array
    return rows.tobytes().translate(None, b"\0")


def write_columns(path: Path, count: int, columns: Callable[[slice], Sequence[Column]]) -> None:
    with path.open("wb") as file:
        file.writelines(side_by_side(columns(block)) for block in blocks(count, _ROWS))


@cache
def _digits(places: int, least: int) -> Array:
    return np.array([b"%0*d" % (least, number) for number in range(10**places)])


def decimals(values: Array, places: int) -> list[Column]:
    """Whole numbers of 10^-places, none negative, as the columns of a decimal number."""
    wholes, parts = np.divmod(values, 10**places)
    most = len(str(wholes.max(initial=0)))
    return [_digits(most, 1)[wholes] if most <= 4 else wholes.astype(bytes), b".", _digits(places, places)[parts]]

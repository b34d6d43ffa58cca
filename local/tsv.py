"""Tab-separated files with a header, a NamedTuple to a line."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from uoclust.core.errors import InputError
from uoclust.core.text import read_lines
from uoclust.io.tables import write_lines


def write_rows[Row: tuple[Any, ...]](path: Path, kind: type[Row], rows: Iterable[Row]) -> None:
    cells = ([f"{value:.12g}" if isinstance(value, float) else str(value) for value in row] for row in rows)
    write_lines(path, map("\t".join, [list(kind.__annotations__), *cells]))


def read_rows[Row: tuple[Any, ...]](path: Path, kind: type[Row]) -> list[Row]:
    types, lines = kind.__annotations__, [line.split("\t") for _, line in read_lines(path)]
    try:
        if lines[:1] != [list(types)]:
            raise ValueError
        return [kind(*(parse(cell) for parse, cell in zip(types.values(), line, strict=True))) for line in lines[1:]]
    except ValueError:
        raise InputError(f"{path} is damaged; run the stage that wrote it again") from None

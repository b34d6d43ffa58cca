"""CSV and JSON lines."""

import csv
import io
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from uoclust.io.json_text import write_json_lines
from uoclust.io.naming import cell
from uoclust.pipelines.formats.target import Sets, Target
from uoclust.pipelines.result import Row

COLUMNS = ("id", "path", "start", "duration", "speaker", "confidence", "flags")


def _columns(sets: Sets) -> tuple[str, ...]:
    has_channels = any(row.channel is not None for rows in sets.values() for row in rows)
    return (*COLUMNS, "channel") if has_channels else COLUMNS


def _values(row: Row) -> list[Any]:
    return [row.id, row.path or "", row.start, row.duration, row.name, row.confidence, row.flags, row.channel]


def write_jsonl(target: Target, sets: Sets) -> None:
    columns = _columns(sets)

    def write(path: Path, rows: Iterable[Row]) -> None:
        write_json_lines(path, (dict(zip(columns, _values(row), strict=False)) for row in rows))

    target.write_each_set(sets, write)


def write_csv(target: Target, sets: Sets) -> None:
    columns, as_cell = _columns(sets), cache(cell)

    def write(path: Path, rows: Iterable[Row]) -> None:
        file = io.StringIO()
        csv.writer(file).writerow(columns)
        # Quotes keep a spreadsheet that also splits at semicolons from finding a formula inside a name.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        for row in rows:
            values = [" ".join(value) if isinstance(value, tuple) else value for value in _values(row)[: len(columns)]]
            writer.writerow(as_cell(value) if isinstance(value, str) else value for value in values)
        text = file.getvalue()
        # Excel takes a file for UTF-8 only if it has the mark.
        path.write_bytes(text.encode("utf-8" if text.isascii() else "utf-8-sig", "surrogateescape"))

    target.write_each_set(sets, write)

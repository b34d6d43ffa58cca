"""Writing JSON in which any script stays readable."""

import gzip
import json
from collections.abc import Iterable
from pathlib import Path

_ONE_LINE = json.JSONEncoder(ensure_ascii=False)


def _encoded(text: str) -> bytes:
    """A byte of a file's name that was not UTF-8 becomes an escape, which JSON allows."""
    return (text + "\n").encode("utf-8", "backslashreplace")


def write_json(path: Path, value: object) -> None:
    path.write_bytes(_encoded(json.dumps(value, ensure_ascii=False, indent=2)))


def write_json_lines(path: Path, values: Iterable[object], compressed: bool = False) -> None:
    data = b"".join(_encoded(_ONE_LINE.encode(value)) for value in values)
    path.write_bytes(gzip.compress(data, 6, mtime=0) if compressed else data)

"""Reading text files."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from uoclust.core.errors import InputError

BLOCK = 512  # lines that are Python objects at one time; more would wake the garbage collector


def batches[Item](items: Iterable[Item]) -> Iterator[tuple[Item, ...]]:
    return itertools.batched(items, BLOCK, strict=False)


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered, stripped lines that are not blank. Bytes that are not UTF-8 survive a round trip."""
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(file, 1):
                if "\0" in line:
                    raise InputError(f"{path}:{number}: not plain text (binary or UTF-16); save it as UTF-8")
                if line := line.strip():
                    yield number, line
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None

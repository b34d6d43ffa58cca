"""Reading text files."""

from collections.abc import Iterator
from pathlib import Path

from uoclust.core.errors import InputError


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

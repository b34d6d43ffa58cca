"""Telling a path that is absent from one that cannot be reached."""

from pathlib import Path


def exists(path: Path) -> bool:
    """`Path.exists` also says no when permission is denied or the disk fails. This raises those errors."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError, ValueError:
        return False
    return True

"""What a result's directory holds of earlier results, which must go when a speaker is forgotten in place."""

import shutil
from contextlib import suppress
from pathlib import Path

from uoclust.core.errors import InputError
from uoclust.runtime.atomic import remove_abandoned

_SCRATCH = (".work", ".work-rttm", ".backup/[0-9]*")
_LOG_FOLDERS = ("log", "q")
_STEP = b"utils/main.py"  # a step's log, or its script for the queue, starts with its command


def _is_from_a_step(path: Path) -> bool:
    with path.open("rb") as file:
        return path.name == "score.out" or _STEP in file.read(8192)


def erase_traces(directory: Path) -> None:
    """Delete uoclust's own checkpoints, backups and logs. The user may keep other logs in the same folder."""
    names = (".work", ".work-rttm", ".backup", *_LOG_FOLDERS)
    if links := [name for name in names if (directory / name).is_symlink()]:
        raise InputError(f"{directory / links[0]} is a link, and may name whom you forget; check it, and remove it")
    remove_abandoned(directory)
    for pattern in _SCRATCH:
        for folder in filter(Path.is_dir, list(directory.glob(pattern))):
            shutil.rmtree(folder)
    for name in _LOG_FOLDERS:
        for path in list((directory / name).rglob("*")):
            if path.is_file() and _is_from_a_step(path):
                path.unlink()
    for name in (".backup", *_LOG_FOLDERS):
        with suppress(OSError):
            (directory / name).rmdir()

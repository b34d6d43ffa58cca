"""Output that appears whole or not at all."""

import json
import os
import secrets
import shutil
import signal
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from uoclust.core.paths import exists
from uoclust.runtime.locking import locked

_INCOMING, _OUTDATED = ".incoming", ".outdated"


def _scratch_name(path: Path) -> Path:
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is fully written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = _scratch_name(path)
    try:
        with scratch.open("wb") as file:
            yield file
        scratch.replace(path)
    except OSError as error:
        error.filename = error.filename or str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def staging(directory: Path) -> Iterator[Path]:
    """A scratch folder inside `directory`, deleted when the block ends. Other writers wait until then."""
    created, scratch = not exists(directory), _scratch_name(directory / "new")
    directory.mkdir(parents=True, exist_ok=True)
    with locked(directory):
        try:
            finish_moving(directory)
            scratch.mkdir(parents=True)
            yield scratch
        except OSError as error:
            error.filename = error.filename or str(directory)
            raise
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            if created and not os.listdir(directory):
                directory.rmdir()


def remove_abandoned(directory: Path) -> None:
    """Delete the scratch folders that killed runs left behind."""
    for scratch in directory.glob(".new." + "[0-9a-f]" * 8 + ".tmp"):
        shutil.rmtree(scratch, ignore_errors=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def move_in(scratch: Path, directory: Path, outdated: Collection[str] = ()) -> None:
    """Move the files of `scratch` into `directory` together, and delete the `outdated` ones that they lack.

    One rename decides: a kill before it leaves the old files, and after it `finish_moving` gives the new.
    """
    (scratch / _OUTDATED).write_text(json.dumps(sorted(set(outdated) - set(os.listdir(scratch)))))
    for path in scratch.iterdir():
        _sync(path)
    with uninterrupted():
        scratch.rename(directory / _INCOMING)
        finish_moving(directory)


def finish_moving(directory: Path) -> None:
    """Complete a `move_in`, if one is under way or was killed. It can be killed and run again itself.

    `summary.json` goes first and comes back last, so that a directory that has one is whole.
    """
    incoming = directory / _INCOMING
    if not incoming.is_dir() or incoming.is_symlink():
        return
    with locked(directory), uninterrupted():
        if not exists(incoming):  # its own writer had the lock
            return
        names = sorted(set(os.listdir(incoming)) - {_OUTDATED}, key=lambda name: (name == "summary.json", name))
        listed = incoming / _OUTDATED
        outdated = set(json.loads(listed.read_bytes()) if exists(listed) else ()) | {"summary.json"} & {*names}
        for name in sorted(outdated & set(os.listdir(directory)), key=lambda name: name != "summary.json"):
            (directory / name).unlink()
        for name in names:
            (incoming / name).replace(directory / name)
        shutil.rmtree(incoming)


@contextmanager
def publishing(directory: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `directory` once all are written. A user's OUT needs a `Destination`."""
    with staging(directory) as scratch:
        yield scratch
        move_in(scratch, directory)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and SIGTERM back until the block ends."""
    held: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda caught, _: held.append(caught)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        for caught in held:
            signal.raise_signal(caught)

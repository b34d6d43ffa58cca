"""Output that appears whole or not at all."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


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
    """A scratch folder inside `directory`, deleted when the block ends."""
    created = not directory.exists()
    scratch = _scratch_name(directory / "new")
    scratch.mkdir(parents=True)
    try:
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


def move_in(scratch: Path, directory: Path, outdated: Collection[str] = ()) -> None:
    """Move the files of `scratch` into `directory` together, and delete the `outdated` ones that they lack.

    `summary.json` goes first and comes back last, so even after SIGKILL a directory that has one is whole.
    """
    names = sorted(os.listdir(scratch), key=lambda name: (name == "summary.json", name))
    for name in names:
        with (scratch / name).open("rb") as file:
            os.fsync(file.fileno())
    with uninterrupted():
        for name in [*{"summary.json"}.intersection([*names, *outdated]), *set(outdated) - set(names)]:
            (directory / name).unlink(missing_ok=True)
        for name in names:
            (scratch / name).replace(directory / name)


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

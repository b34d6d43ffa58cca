"""Checkpoints, staleness and job shares: a run's phases, kept on disk under a digest of what decides them."""

import hashlib
import shutil
import sys
import threading
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from uoclust.core.arrays import ArrayDict
from uoclust.core.errors import InputError
from uoclust.runtime.atomic import replacing
from uoclust.runtime.runner import Runner

# Parts finished sooner than this into a run are cheaper to redo than to store.
CHECKPOINT_AFTER_SECONDS = 3.0


@dataclass(frozen=True)
class Share:
    """What this process does when a step spreads a run over `$cmd`."""

    phase: str | None = None  # None: do the serial work, and stop at the first parallel phase with parts left
    job: int = 1
    jobs: int = 1


class Stop(Exception):
    """This process has done its share. `report` is for the step that started it."""

    def __init__(self, report: str = "") -> None:
        self.report = report


def digest(*values: object) -> str:
    result = hashlib.sha256()
    for value in values:
        if isinstance(value, tuple):
            value = digest(*value)
        result.update(value.tobytes() if isinstance(value, np.ndarray) else ascii(value).encode())
    return result.hexdigest()[:16]


@cache
def _program_digest() -> str:
    """Stands in for a format version: parts are never read by other code than wrote them."""
    result = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.*")):
        if path.suffix in (".py", ".npz", ".onnx"):
            result.update(path.read_bytes())
    return result.hexdigest()


class CheckpointRunner(Runner):
    """A `Runner` whose finished parts outlive the process."""

    def __init__(
        self,
        directory: Path,
        identity: Callable[[], object],
        threads: int | None = None,
        share: Share | None = None,
        keep: bool = False,
    ) -> None:
        super().__init__(threads)
        self.directory, self.share, self.keep = directory, share, keep
        self._identity = identity
        self._started = time.monotonic()
        self._used: set[Path] = set()
        self._bar: Any = None
        self._current = threading.local()
        self._progress: dict[int, float] = {}

    @cached_property
    def key(self) -> str:
        return digest(_program_digest(), self._identity())

    def phase(
        self, name: str, count: int, compute: Callable[[int], ArrayDict], depends_on: object = None
    ) -> list[ArrayDict]:
        folder = self.directory / f"{name}.{digest(self.key, count, depends_on)}"
        self._used.add(folder)
        paths = [folder / f"{index}.npz" for index in range(count)]

        def fetch(index: int) -> ArrayDict:
            self._current.index = index
            if paths[index].exists():
                part = _load(paths[index])
            else:
                part = compute(index)
                if self.keep or self.share or time.monotonic() - self._started > CHECKPOINT_AFTER_SECONDS:
                    with replacing(paths[index]) as file:
                        np.savez(file, allow_pickle=False, **part)
            self._advance(index, 1.0)
            return part

        if self.share and (count > 1 or self.share.phase):
            missing = [index for index, path in enumerate(paths) if not path.exists()]
            if self.share.phase == name:
                mine = [index for index in missing if index % self.share.jobs == self.share.job - 1]
                for index, _ in zip(mine, self.each(fetch, mine), strict=True):
                    print(f"{name}: finished part {index + 1} of {count}", file=sys.stderr)
                raise Stop
            if missing and self.share.phase:
                raise InputError("the input changed while its jobs were running; run the step again")
            if missing:
                raise Stop(f"next phase: {name} {count}")
        self._open_bar(name, count)
        try:
            return list(self.each(fetch, range(count)))
        finally:
            if self._bar is not None:
                self._bar.close()
            self._bar = None

    def tick(self, done: int, total: int) -> None:
        super().tick(done, total)
        if hasattr(self._current, "index"):
            self._advance(self._current.index, done / total)

    def tidy(self) -> None:
        """After success: delete the parts or, if they are to be kept, those that this run had no use for."""
        for folder in self.directory.glob("*." + "[0-9a-f]" * 16):
            if not (self.keep and folder in self._used):
                shutil.rmtree(folder, ignore_errors=True)
        if self.directory.is_dir() and not any(self.directory.iterdir()):
            self.directory.rmdir()

    def _open_bar(self, name: str, count: int) -> None:
        if sys.stderr.isatty():
            from tqdm import tqdm

            layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
            self._progress = {}
            self._bar = tqdm(desc=name, total=count, bar_format=layout, delay=1, leave=False, miniters=0)

    def _advance(self, index: int, fraction: float) -> None:
        if self._bar is not None:
            with self._bar.get_lock():
                self._bar.update(min(max(0, fraction - self._progress.get(index, 0.0)), self._bar.total - self._bar.n))
                self._progress[index] = fraction


def _load(path: Path) -> ArrayDict:
    try:
        with np.load(path, allow_pickle=False) as stored:
            return dict(stored)
    except (zipfile.BadZipFile, EOFError, ValueError) as error:
        raise InputError(f"{path}: this checkpoint is damaged ({error}); delete it and run again") from None

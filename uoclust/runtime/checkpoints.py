"""Checkpoints, staleness and job shares: a run's phases, kept on disk under a digest of what decides them."""

import hashlib
import os
import shutil
import sys
import threading
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from uoclust.core.arrays import ArrayDict
from uoclust.core.errors import InputError
from uoclust.runtime.atomic import replacing
from uoclust.runtime.forking import can_fork, in_forks
from uoclust.runtime.runner import Kind, Runner, Task
from uoclust.runtime.shards import RowFile, Rows, Shards

# Parts finished sooner than this into a run are cheaper to redo than to store.
CHECKPOINT_AFTER_SECONDS = 3.0
INPUT_CHANGED = "the input changed while its jobs were running; run the step again"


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
        result.update(np.ascontiguousarray(value).data if isinstance(value, np.ndarray) else ascii(value).encode())
    return result.hexdigest()[:16]


@cache
def _program_digest() -> str:
    """Stands in for a format version: parts are never read by other code than wrote them."""
    result = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.*")):
        if path.suffix in (".py", ".npz", ".onnx", ".json"):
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
        may_fork: bool = False,
    ) -> None:
        super().__init__(threads)
        self.directory, self.share, self.keep = directory, share, keep
        self._identity, self._may_fork, self.is_job = identity, may_fork, bool(share and share.phase)
        self._started = time.monotonic()
        self._used: set[Path] = set()
        self._bar: Any = None
        self._current = threading.local()
        self._progress: dict[int, float] = {}

    @cached_property
    def key(self) -> str:
        return digest(_program_digest(), self._identity())

    def _folder(self, name: str, *deciding: object) -> Path:
        self._used.add(folder := self.directory / f"{name}.{digest(self.key, *deciding)}")
        return folder

    @property
    def _is_worth_storing(self) -> bool:
        return bool(self.keep or self.share or time.monotonic() - self._started > CHECKPOINT_AFTER_SECONDS)

    def phase(
        self,
        name: str,
        count: int,
        compute: Callable[[int], ArrayDict],
        depends_on: object = None,
        kind: Kind = Kind.USUAL,
    ) -> list[ArrayDict]:
        folder = self._folder(name, count, depends_on)
        paths = [folder / f"{index}.npz" for index in range(count)]

        def stored(index: int) -> ArrayDict:
            part = compute(index)
            return _save(paths[index], _rows_apart(paths[index], part) if Kind.LARGE in kind else part)

        def fetch(index: int) -> ArrayDict:
            self._current.index = index
            if paths[index].exists():
                part = _load(paths[index])
            else:
                part = stored(index) if self._is_worth_storing or Kind.LARGE in kind else compute(index)
            self._advance(index, 1.0)
            return part | {"path": np.array(_rows_path(paths[index]))} if Kind.LARGE in kind else part

        if self.share and self.share.phase == name:
            _do_share(self, self.share, paths, stored)
            raise Stop
        missing = _missing(paths)
        if missing and self.is_job:
            raise InputError(INPUT_CHANGED)
        if missing and self.share and count > 1 and Kind.BRIEF not in kind:
            raise Stop(f"next phase: {name} {count}")
        with self._showing_progress(name, count):
            if Kind.INTERPRETED in kind and self._may_fork and min(len(missing), self.threads) > 1 and can_fork():
                in_forks(stored, missing, self.threads, lambda: self._count_finished(folder))
            return list((map if Kind.INTERPRETED in kind and not _missing(paths) else self.each)(fetch, range(count)))

    def rows_of(self, parts: list[ArrayDict]) -> Rows:
        if "rows" in parts[0]:
            return super().rows_of(parts)
        files = [
            RowFile(str(each["path"]), int(each["shape"][0]), int(each["shape"][1]), str(each["dtype"]))
            for each in parts
        ]
        return Shards(files)

    def tasks(
        self, name: str, count: int, task: Task, shared: ArrayDict, own: Callable[[int], ArrayDict], is_brief: bool
    ) -> list[ArrayDict]:
        folder = self._folder(name, count, None)
        missing = _missing([folder / f"{index}.npz" for index in range(count)])
        if missing and self.share and count > 1 and not is_brief:
            for index in missing:
                _save(folder / f"{index}.input.npz", own(index))
            _save(folder / "shared.npz", shared | {"task": np.array(task.__name__), "count": np.array(count)})
            raise Stop(f"next phase: {name} {count} {folder.name}")
        return super().tasks(name, count, task if missing else lambda *_: dict, shared, own, is_brief)

    def stages(self, steps: Mapping[str, Callable[[], None]], state: ArrayDict) -> None:
        """Only the last state stays on disk. A step's phases go once it is stored."""
        names, paths = list(steps), [self._folder(f"after{name}", len(steps)) / "state.npz" for name in steps]
        done = max((index + 1 for index, path in enumerate(paths) if path.exists()), default=0)
        if done:
            state |= _load(paths[done - 1])
        for index in range(done, len(steps)):
            before = set(self._used)
            steps[names[index]]()
            if self._is_worth_storing:
                _save(paths[index], state)
                for folder in (self._used - before) | {path.parent for path in paths[:index]}:
                    shutil.rmtree(folder, ignore_errors=True)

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

    @contextmanager
    def _showing_progress(self, name: str, count: int) -> Iterator[None]:
        if not sys.stderr.isatty():
            yield
            return
        from tqdm import tqdm

        tqdm.monitor_interval = 0  # its thread would rule out forking
        layout, self._progress = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left", {}
        try:
            with tqdm(desc=name, total=count, bar_format=layout, delay=1, leave=False, miniters=0) as self._bar:
                yield
        finally:
            self._bar = None

    def _count_finished(self, folder: Path) -> None:
        for path in folder.glob("*.npz") if self._bar is not None else ():
            self._advance(int(path.stem), 1.0)

    def _advance(self, index: int, fraction: float) -> None:
        if self._bar is not None:
            with self._bar.get_lock():
                self._bar.update(min(max(0, fraction - self._progress.get(index, 0.0)), self._bar.total - self._bar.n))
                self._progress[index] = fraction


def _missing(paths: list[Path]) -> list[int]:
    return [index for index, path in enumerate(paths) if not path.exists()]


def _do_share(runner: Runner, share: Share, paths: list[Path], store: Callable[[int], object]) -> None:
    mine = [index for index in _missing(paths) if index % share.jobs == share.job - 1]
    for index, _ in zip(mine, runner.each(store, mine), strict=True):
        print(f"{share.phase}: finished part {index + 1} of {len(paths)}", file=sys.stderr)


def do_prepared_share(folder: Path, tasks: Sequence[Task], share: Share, threads: int) -> None:
    """A job of `CheckpointRunner.tasks`."""
    shared, runner = _load(folder / "shared.npz"), Runner(threads)
    compute = {task.__name__: task for task in tasks}[str(shared["task"])](shared, runner)
    paths = [folder / f"{index}.npz" for index in range(shared["count"])]
    _do_share(runner, share, paths, lambda n: _save(paths[n], compute(_load(folder / f"{n}.input.npz"))))


def _rows_path(part: Path) -> str:
    return os.path.abspath(part.with_suffix(".rows"))


def _rows_apart(path: Path, part: ArrayDict) -> ArrayDict:
    with replacing(Path(_rows_path(path))) as file:
        file.write((rows := part.pop("rows")).tobytes())
    return part | {"shape": np.array(rows.shape), "dtype": np.array(rows.dtype.str)}


def _save(path: Path, part: ArrayDict) -> ArrayDict:
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **part)
    return part


def _load(path: Path) -> ArrayDict:
    try:
        with np.load(path, allow_pickle=False) as stored:
            return dict(stored)
    except (zipfile.BadZipFile, EOFError, ValueError) as error:
        raise InputError(f"{path}: this checkpoint is damaged ({error}); delete it and run again") from None

"""Where an export goes, and the account of what it leaves out."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from uoclust.core.errors import InputError, some
from uoclust.io.destination import Destination, Layout
from uoclust.io.placing import publishing_file
from uoclust.pipelines.result import Result, Row

Sets = dict[str, list[Row]]  # by "train", "dev" and "test"; without a split, all under ""


@dataclass
class Target:
    result: Result
    dest: Path
    format: str
    extension: str
    skip_bad: bool
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by id

    @property
    def kind(self) -> str:
        return f"{self.format} export"

    def fail(self, rows: list[Row], problem: str) -> None:
        """For rows whose audio the format needs, and cannot have."""
        if rows and not self.skip_bad:
            raise InputError(f"{some([row.id for row in rows], 3)}: {problem} (--skip-bad goes on without)")
        self.left_out |= {row.id: problem for row in rows}

    def kept(self, sets: Sets) -> Sets:
        """The rows not left out so far. No set may come out empty."""
        kept = {name: [row for row in rows if row.id not in self.left_out] for name, rows in sets.items()}
        if empty := [name for name, rows in kept.items() if not rows]:
            first = sets[empty[0]][0].id
            raise InputError(f"nothing is left for {empty[0] or 'the export'}; {first}: {self.left_out[first]}")
        return kept

    def with_audio(self, sets: Sets) -> Sets:
        lacking = [row for rows in sets.values() for row in rows if not row.source]
        self.fail(lacking, f"no audio: {self.result.why_no_audio()}")
        return self.kept(sets)

    def check_folder(self) -> None:
        if self.dest.is_file():
            raise InputError(f"{self.dest} is a file, and this export needs a folder; choose another DEST")

    @contextmanager
    def files(self, names: Collection[str], may_be_file: bool) -> Iterator[dict[str, Path]]:
        """A scratch path for each name. DEST becomes the only one if it may, and else a folder of them all."""
        if may_be_file and len(names) == 1 and not self.dest.is_dir():
            with publishing_file(self.dest, ()) as path:
                yield dict.fromkeys(names, path)
            return
        self.check_folder()
        with Destination(self.dest, Layout(self.kind), [self.result.directory]).publishing() as scratch:
            yield {name: scratch / name for name in names}

    def write_each_set(self, sets: Sets, write: Callable[[Path, list[Row]], None]) -> None:
        named = {(name or "all") + self.extension: rows for name, rows in sets.items()}
        with self.files(named, may_be_file="" in sets) as paths:
            for name, rows in named.items():
                write(paths[name], rows)

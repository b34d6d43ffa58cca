"""An earlier result that is to be carried on, perhaps in its own directory."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from uoclust.archive.model import Registry
from uoclust.core.errors import InputError
from uoclust.core.paths import exists
from uoclust.io.tables import read_table
from uoclust.runtime.atomic import finish_moving
from uoclust.runtime.locking import locked

_LISTING_BYTES = 2**20  # a ZIP file ends with the checksums of all its members


class Stored(NamedTuple):
    registry: Registry
    files: dict[str, str]  # reco2file
    directory: Path | None  # None if it is in memory

    @classmethod
    def load(cls, result: Path) -> Stored:
        registry, path = Registry.load(result), result / "reco2file"
        return cls(registry, read_table(path) if exists(path) else {}, result.absolute())

    def files_in(self, registry: Registry) -> dict[str, str]:
        return {key: self.files[key] for key in self.files.keys() & registry.roster.recordings} if self.files else {}


class Version(NamedTuple):
    """The model that a directory holds. Take it before reading that, and check it before replacing it."""

    digest: str | None

    @classmethod
    def of(cls, result: Path) -> Version:
        finish_moving(result)
        if not (path := result / "model.npz").is_file():
            return cls(None)
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - _LISTING_BYTES))
            return cls(hashlib.sha256(file.read()).hexdigest())

    def check(self, result: Path) -> None:
        if Version.of(result).digest not in (self.digest, None):
            raise InputError(
                f"{result} was changed by another run after it was read, and is left as it is; start again from it, "
                "or choose another OUT"
            )


def is_in_place(old: Path, out: Path) -> bool:
    return old.is_dir() and out.is_dir() and old.samefile(out)


@contextmanager
def holding(result: Path) -> Iterator[Version]:
    """Other writers wait until the block ends. The version is for where locks do not reach, as between machines."""
    with locked(result):
        yield Version.of(result)

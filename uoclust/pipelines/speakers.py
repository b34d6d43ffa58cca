"""A user's corrections to the speakers of a stored result."""

import shutil
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import ClassVar

from uoclust.archive import editing
from uoclust.archive.model import Registry
from uoclust.core.arrays import Array, by_utterance
from uoclust.core.errors import InputError, some
from uoclust.io.destination import RESULT, Destination
from uoclust.io.summary import write_summary
from uoclust.io.tables import write_lines
from uoclust.pipelines.archive_outputs import write_registry
from uoclust.pipelines.job import one_blas_thread


@dataclass(frozen=True)
class Rename:
    kind: ClassVar[str] = "rename"
    old: str
    new: str


@dataclass(frozen=True)
class Merge:
    kind: ClassVar[str] = "merge"
    source: str
    target: str


@dataclass(frozen=True)
class Forget:
    kind: ClassVar[str] = "forget"
    name: str


Edit = Rename | Merge | Forget


@dataclass(frozen=True)
class EditResult:
    keys: list[str]  # the utterances in OUT
    labels: Array  # -1 for an utterance without speech
    names: list[str]  # by label


def _applied(registry: Registry, edit: Edit) -> Registry:
    match edit:
        case Rename(old, new):
            if new.split() != [new]:
                raise InputError(f"a speaker's name must be one word, not '{new}'")
            return editing.rename(registry, old, new)
        case Merge(source, target):
            return editing.merge(registry, source, target)
        case Forget(name):
            return editing.forget(registry, name)


@one_blas_thread()
def edit_speakers(old: Path, out: Path, edits: Sequence[Edit], *, rttm_channel: str = "1") -> EditResult:
    """`uoclust speakers`. The edits are applied in order, and `old` is left as it is."""
    if not edits:
        raise InputError("nothing to do: give --rename, --merge or --forget")
    registry = Registry.load(old)
    destination = Destination(out, RESULT, [old])
    forgets = any(isinstance(edit, Forget) for edit in edits)
    if forgets and (kept := destination.lasting()):
        raise InputError(f"{out} would keep {some(kept)}, which may name whom you forget; choose another OUT")
    for edit in edits:
        registry = _applied(registry, edit)
    with destination.publishing() as scratch:
        write_registry(scratch, registry, rttm_channel, None, old)
        write_lines(scratch / "changes", editing.changes([(edit.kind, *astuple(edit)) for edit in edits]))
        write_summary(
            scratch,
            registry.origins[-1],
            method="speakers",
            previous=old.absolute(),
            inputs=registry.origins,
            counts={"utterances": len(registry.item_of), "speakers": len(registry.names)},
        )
    if forgets and (out / ".work").exists():
        shutil.rmtree(out / ".work")  # a killed run leaves embeddings there
    return EditResult(registry.roster.keys, by_utterance(registry.labels, registry.item_of, -1), registry.names)

"""A user's corrections to the speakers of a stored result."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from uoclust.archive import editing
from uoclust.archive.model import Registry
from uoclust.archive.origins import with_files
from uoclust.core.arrays import Array
from uoclust.core.errors import InputError, some, warn
from uoclust.core.paths import exists
from uoclust.io.destination import RESULT, Destination
from uoclust.io.traces import erase_traces
from uoclust.pipelines.correction import corrected
from uoclust.pipelines.job import one_blas_thread
from uoclust.pipelines.origins import Named
from uoclust.pipelines.outcome import Outcome
from uoclust.pipelines.outputs import as_listed
from uoclust.pipelines.result import Result
from uoclust.pipelines.stored import Stored, holding, is_in_place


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
    keys: Sequence[str]  # the utterances in OUT
    labels: Array  # -1 for an utterance without speech
    names: list[str]  # by label


def _applied(registry: Registry, edit: Edit) -> tuple[Registry, list[str]]:
    """The edited model, and the ids that the edit was about."""
    match edit:
        case Rename(old, new):
            speaker = registry.id_of(old)
            renamed = editing.rename(registry, speaker, new)
            return renamed, [speaker, renamed.names[registry.names.index(speaker)]]
        case Merge(source, target):
            pair = [registry.id_of(source), registry.id_of(target)]
            return editing.merge(registry, *pair), pair
        case Forget(name):
            speaker = registry.id_of(name)
            return editing.forget(registry, speaker), [speaker]


def _edited(old: Path, stored: Stored, edits: Sequence[Edit], forgets: bool) -> Outcome:
    registry, done = stored.registry, []
    for edit in edits:
        registry, ids = _applied(registry, edit)
        done.append([edit.kind, *ids])
    files = stored.files_in(registry)
    if forgets:  # a file's name may say whose it is
        left = set(files.values())
        origins = [with_files(origin, lambda file: as_listed(file) in left) for origin in registry.origins]
        registry = replace(registry, origins=origins)
    counts = {"utterances": len(registry.item_of), "speakers": len(registry.names)}
    if excluded := registry.roster.excluded:
        counts["excluded"] = excluded
    facts = {"method": "speakers", "previous": old.absolute(), "inputs": registry.origins, "counts": counts}
    return Outcome.of_registry(registry, files, registry.origins[-1], facts, changes=editing.changes(done))


@one_blas_thread()
def edit_speakers(old: Path, out: Path, edits: Sequence[Edit], *, rttm_channel: str = "1") -> EditResult:
    """`uoclust speakers`. The edits are applied in order. Each knows a speaker by id or by name. `out` may be `old`."""
    if not edits:
        raise InputError("nothing to do: give --apply, --rename, --merge or --forget")
    in_place, forgets = is_in_place(old, out), any(isinstance(edit, Forget) for edit in edits)
    with holding(old) if in_place else nullcontext() as version:
        stored, destination = Stored.load(old), Destination(out, RESULT, [] if in_place else [old])
        if forgets and (kept := destination.edited() if in_place else destination.lasting()):
            remedy = "they were edited, so move them away first" if in_place else "choose another OUT"
            raise InputError(f"{out} would keep {some(kept)}, which may name whom you forget; {remedy}")
        outcome = _edited(old, stored, edits, forgets)
        if forgets and exists(out):
            erase_traces(out)  # first, since once the speaker is gone this command cannot be run again
        outcome.publish(destination, rttm_channel, version)
        if forgets and (others := destination.others()):
            warn(f"{out} also holds {some(others)}, left as they are; check that they do not name whom you forgot")
    return EditResult(outcome.roster.keys, outcome.labels, outcome.names)


@one_blas_thread()
def apply_corrections(
    old: Path, out: Path, corrections: Path, *, inputs: Sequence[Path] = (), rttm_channel: str = "1"
) -> EditResult:
    """`uoclust speakers --apply`, for any result. `out` may be `old`. `inputs` has the directories of --input."""
    in_place = is_in_place(old, out)
    with holding(old) if in_place else nullcontext() as version:
        destination = Destination(out, RESULT, [corrections] if in_place else [corrections, old])
        outcome = corrected(Result(old, Named(inputs)), corrections)
        outcome.publish(destination, rttm_channel, version)
    return EditResult(outcome.roster.keys, outcome.labels, outcome.names)

"""Adding new speech to a stored model, or asking it who speaks, without the old audio."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from uoclust.core.arrays import Array, by_utterance
from uoclust.core.errors import InputError, refuse, warn
from uoclust.core.options import AutoOptions
from uoclust.evidence.embedding.advice import warn_of_doubt
from uoclust.io.destination import IDENTIFICATION, RESULT, Destination
from uoclust.pipelines.continuation import STRANGER, Continuation
from uoclust.pipelines.job import IN_PROCESS, Execution, Input
from uoclust.pipelines.outcome import Outcome
from uoclust.pipelines.stored import Stored, holding, is_in_place


@dataclass(frozen=True)
class UpdateResult:
    keys: Sequence[str]  # the utterances in OUT
    labels: Array  # -1 for an utterance without speech
    names: list[str]  # by label; after `identify` the last is "new"
    counts: dict[str, int]  # as in summary.json

    @classmethod
    def of(cls, outcome: Outcome) -> UpdateResult:
        return cls(outcome.roster.keys, outcome.labels, outcome.names, outcome.facts["counts"])


def _unchanged(stored: Stored) -> UpdateResult:
    registry = stored.registry
    counts = {"utterances": len(registry.item_of), "speakers": len(registry.names), "added": 0}
    return UpdateResult(
        registry.roster.keys, by_utterance(registry.labels, registry.item_of, -1), registry.names, counts
    )


def update(
    old: Path,
    data: Input,
    out: Path,
    *,
    onnx: Path | str | None = None,
    activity: Path | str | None = None,
    seed: int = AutoOptions.seed,
    rttm_channel: str = "1",
    execution: Execution = IN_PROCESS,
) -> UpdateResult:
    """`uoclust update`. `out` covers both the speech of `old` and the new. It may be `old`."""
    in_place = is_in_place(old, out)
    # A step's jobs only write checkpoints, and must run together.
    with holding(old) if in_place and not execution.is_job else nullcontext() as version:
        stored, given = Stored.load(old), {"onnx": onnx, "activity": activity, "seed": seed}
        job = Continuation(stored, data, given, True, out, execution)
        destination = Destination(out, RESULT, [*([] if in_place else [old]), *data.paths(), *job.options.paths()])
        if outcome := job.add():
            outcome.publish(destination, rttm_channel, version)
            assert outcome.inference
            warn_of_doubt(outcome.inference)
        else:
            # In place, OUT is then what was asked for, as when a run is repeated.
            nothing = (
                f"everything in {job.corpus} is stored or forgotten already, or has no speech; there is nothing to add"
            )
            (warn if in_place else refuse)(nothing)
        job.runner.tidy()
    return UpdateResult.of(outcome) if outcome else _unchanged(stored)


def identify(
    old: Path,
    data: Input,
    out: Path,
    *,
    onnx: Path | str | None = None,
    activity: Path | str | None = None,
    seed: int = AutoOptions.seed,
    rttm_channel: str = "1",
    execution: Execution = IN_PROCESS,
) -> UpdateResult:
    """`uoclust update --identify`. Nothing is added: each utterance gets a stored speaker, or "new"."""
    if is_in_place(old, out):
        raise InputError(f"--identify leaves {old} as it is, so its answers need an OUT of their own; add one")
    stored = Stored.load(old)
    if STRANGER in stored.registry.names:
        raise InputError(f"a stored speaker is called '{STRANGER}', like the answer for a stranger; rename it first")
    job = Continuation(stored, data, {"onnx": onnx, "activity": activity, "seed": seed}, False, out, execution)
    destination = Destination(out, IDENTIFICATION, [old, *data.paths(), *job.options.paths()])
    (outcome := job.identify()).publish(destination, rttm_channel)
    job.runner.tidy()
    return UpdateResult.of(outcome)

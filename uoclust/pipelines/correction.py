"""A result of any kind, with a corrections file applied to it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from uoclust.archive.relabelling import Relabelling, relabelled, relabelling
from uoclust.core.arrays import Array, by_utterance
from uoclust.core.errors import InputError, some
from uoclust.core.paths import exists
from uoclust.data.flags import Flag
from uoclust.data.roster import Roster
from uoclust.engine.results import Clustering
from uoclust.io.corrections import Corrections, read_corrections
from uoclust.io.rttm import NO_SPEECH
from uoclust.io.suspects import Suspect, read_suspects
from uoclust.pipelines.outcome import Outcome
from uoclust.pipelines.result import FLAGS, Result
from uoclust.pipelines.stored import Stored

_STILL_TRUE = ("inputs", "options", "skipped", "against")  # of summary.json


def _roster(result: Result, wanted: Corrections) -> Roster:
    """Of a result without a model. Only what gets a line in the RTTM must have times."""
    spans = {row.id: (row.recording, *row.span) for row in result.rows if row.duration is not None}
    spans |= {key: (name, start, end) for key, (name, start, end, _) in result.times.items() if end is not None}
    spoken = {key for key, speaker in result.speakers.items() if speaker != NO_SPEECH}
    if lost := ((spoken | {*wanted.moves, *wanted.new_speakers}) & result.speakers.keys()) - spans.keys():
        raise InputError(f"only the input of {result.directory} has the times of {some(lost)}; name it with --input")
    keys = list(result.speakers)
    rows = [spans.get(key, (key, 0.0, 0.0)) for key in keys]
    flags = [sum(Flag[name.upper()] for name in set(result.flags.get(key, ())) & {*FLAGS}) for key in keys]
    roster = Roster.unmarked(keys, [row[0] for row in rows], np.array([row[1:] for row in rows]).reshape(-1, 2))
    return replace(roster, flags=np.array(flags, np.uint8))


def _opened(result: Result, wanted: Corrections) -> Outcome:
    origin = result.summary["input"]
    if exists(result.directory / "model.npz"):
        stored = Stored.load(result.directory)
        outcome = Outcome.of_registry(stored.registry, stored.files, origin, {})
        speakers = by_utterance(np.array(outcome.names, object), outcome.labels, NO_SPEECH)
        if dict(zip(outcome.roster.keys, speakers, strict=True)) != result.speakers:
            raise InputError(f"{result.directory}: utt2spk and model.npz disagree about speakers; undo the edit")
        return outcome
    roster, ids = _roster(result, wanted), sorted(result.names.keys() - {NO_SPEECH})
    number = {speaker: label for label, speaker in enumerate(ids)}
    labels = np.array([number.get(speaker, -1) for speaker in result.speakers.values()], np.int64)
    confidence = np.array([result.confidence[key] for key in roster.keys]) if result.confidence else None
    return Outcome(roster, labels, confidence, ids, result.names, result.is_diarized, result.listed_files, origin, {})


def _changes(old: Outcome, change: Relabelling) -> Iterator[str]:
    for speaker, label, is_kept in zip(old.names, change.successors.tolist(), change.is_kept, strict=True):
        if label >= 0 and (change.ids[label] != speaker or not is_kept):
            yield f"{'rename' if is_kept else 'merge'} {speaker} {change.ids[label]}"
    before = [*old.names, NO_SPEECH]
    for index in np.flatnonzero(change.is_placed).tolist():
        key, source, label = old.roster.keys[index], before[old.labels[index]], change.labels[index]
        yield f"move {key} {source} {change.ids[label]}" if label >= 0 else f"exclude {key} {source}"


def _open_suspects(path: Path, old: Outcome, change: Relabelling, placed: set[str]) -> Iterator[Suspect]:
    """An audit's suspects that the corrections have not answered, under today's names."""
    names = [change.full_names.get(speaker, speaker) for speaker in change.ids]
    pairs = zip(old.names, change.successors.tolist(), strict=True)
    now = {old.full_names.get(speaker, speaker): names[label] for speaker, label in pairs if label >= 0}
    for each in read_suspects(path):
        is_foreign = each.kind == "leak"
        speaker, other = now.get(each.speaker), each.other_speaker if is_foreign else now.get(each.other_speaker, "")
        own = tuple(key for key in each.utterances if key not in placed)
        others = tuple(key for key in each.other_utterances if is_foreign or key not in placed)
        if speaker and own and (is_foreign or speaker != other) and (other or each.kind != "same_person"):
            yield Suspect(each.probability, each.kind, speaker, other, own, others)


def _counts(outcome: Outcome) -> dict[str, int]:
    excluded = outcome.roster.excluded
    counts = {"utterances": len(outcome.labels), "speakers": len(outcome.names), "excluded": excluded}
    silent = int((outcome.labels < 0).sum()) - excluded
    return counts | ({NO_SPEECH: silent} if silent else {})


def _confidence(old: Outcome, change: Relabelling) -> Array | None:
    if old.confidence is None:
        return None
    is_vouched = change.is_placed | ~by_utterance(change.is_kept, old.labels, True)
    return np.where(is_vouched, change.labels >= 0, old.confidence)


def corrected(result: Result, path: Path) -> Outcome:
    wanted, directory = read_corrections(path), result.directory
    if wanted.result != result.digest:
        raise InputError(
            f"{path} was saved for another result than {directory}, or that has changed since, as when the file was "
            "applied already; make its report again, and correct it there"
        )
    if not any(wanted[1:]):
        raise InputError(f"{path} holds no corrections; there is nothing to do")
    old = _opened(result, wanted)
    try:
        change = relabelling(wanted, old.roster.keys, old.labels, old.names, old.full_names)
    except InputError as error:
        raise InputError(f"{path}: {error}; nothing was changed") from None
    if old.registry:
        new = Outcome.of_registry(relabelled(old.registry, change), old.files, old.origin, {})
    else:
        roster, confidence = change.flagged(old.roster), _confidence(old, change)
        new = Outcome(
            roster, change.labels, confidence, change.ids, change.full_names, old.diarized, old.files, old.origin, {}
        )
    if exists(directory / "suspects.tsv"):
        suspects = _open_suspects(directory / "suspects.tsv", old, change, set(wanted.utterances))
        new = replace(new, suspects=list(suspects))
    if change.is_kept.all() and not change.is_placed.any():  # names alone leave the doubt about the count as it was
        new = replace(new, inference=Clustering(new.labels, count_posterior=result.count_posterior))
    facts: dict[str, Any] = {"method": "speakers", "previous": directory.absolute(), "counts": _counts(new)}
    facts |= {name: result.summary[name] for name in _STILL_TRUE if name in result.summary}
    return replace(new, facts=facts, changes=list(_changes(old, change)))

"""Diarization error rate, as NIST's md-eval computes it, and Jaccard error rate."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from uoclust.core.arrays import Array
from uoclust.core.errors import InputError, some, warn
from uoclust.io.rttm import MAX_SECONDS, Annotation, Turn

_NON_LEX_MARGIN = 0.5


class DiarizationScores(NamedTuple):
    """Rates are percentages of `seconds`, the speaker time that was scored; JER is a mean over the speakers."""

    recordings: int
    seconds: float
    miss: float
    false_alarm: float
    confusion: float
    der: float
    jer: float


def _spans(lines: Iterable[Turn | Annotation]) -> Array:
    return np.reshape([line[1:3] for line in lines], (-1, 2)).round(6)


def _depth(spans: Array, edges: Array) -> Array:
    """How many of the spans cover each interval between edges."""
    first, last = np.searchsorted(edges, spans).T
    return np.cumsum(np.bincount(first, minlength=len(edges)) - np.bincount(last, minlength=len(edges)))[:-1]


def _activity(turns: list[Turn], edges: Array) -> sparse.csr_array:
    """Speakers x intervals, 1 where the speaker talks."""
    names, speakers = np.unique([turn.speaker for turn in turns], return_inverse=True)
    first, last = np.searchsorted(edges, _spans(turns)).T
    intervals = np.concatenate([np.zeros(0, int), *map(np.arange, first, last, strict=True)])
    entries = np.ones(len(intervals)), (np.repeat(speakers, last - first), intervals)
    return sparse.csr_array(entries, shape=(len(names), len(edges) - 1)).sign()


def _no_score_zones(reference: list[Turn], annotations: list[Annotation], kind: str, margin: float) -> Array:
    """md-eval's zones around one type of annotation. They grow by `margin`, but stop at words and at turns' edges."""
    lasting = [line for line in annotations if line.end > line.start]
    words, zones = (_spans(line for line in lasting if line.type == name) for name in ("LEXEME", kind))
    turns = _spans(turn for turn in reference if turn.end > turn.start)
    if not len(zones):
        return zones
    starts, ends = np.sort([*turns[:, 0], *words[:, 0], np.inf]), np.sort([0, *turns[:, 1], *words[:, 1], np.inf])
    edges = np.sort([*starts, *ends])
    before = edges[np.searchsorted(edges, zones[:, 0], "right") - 1]
    after = np.minimum(starts[np.searchsorted(starts, zones[:, 1])], ends[np.searchsorted(ends, zones[:, 1], "right")])
    grown = np.column_stack([np.maximum(zones[:, 0] - margin, before), np.minimum(zones[:, 1] + margin, after)])
    if after[last := zones[:, 1].argmax()] == np.inf:  # md-eval resumes only at a later word or turn
        grown[last, 1] = np.inf
    in_word = np.searchsorted(np.sort(words[:, 0]), zones) > np.searchsorted(np.sort(words[:, 1]), zones, "right")
    return np.where(in_word, zones, grown).round(6).clip(max=2 * MAX_SECONDS)


def _jaccard_errors(true: sparse.csr_array, found: sparse.csr_array, seconds: Array) -> Array:
    together, true_seconds = (true.multiply(seconds) @ found.T).toarray(), true @ seconds
    jaccard = together / np.maximum(true_seconds[:, None] + found @ seconds - together, 1e-12)
    errors, pairs = np.ones(len(together)), linear_sum_assignment(jaccard, maximize=True)
    errors[pairs[0]] -= jaccard[pairs]
    return errors[true_seconds > 0]


def _score_recording(
    reference: list[Turn],
    annotations: list[Annotation],
    hypothesis: list[Turn],
    regions: list[Turn],
    collar: float,
    score_overlap: bool,
) -> tuple[Array, Array]:
    """Seconds scored, missed, false, confused and left out for want of a UEM; each true speaker's Jaccard error."""
    spans = _spans(reference)
    known = np.vstack([spans, _spans(line for line in annotations if line.type != "NOSCORE")])
    evaluated = _spans(regions) if regions else np.array([[known.min(), known.max()]])
    collars = (spans.reshape(-1, 1) + [-collar, collar]).round(6)
    withheld = _spans(line for line in annotations if line.type == "NOSCORE")
    unevaluated = _no_score_zones(reference, annotations, "NOSCORE", 0)
    unscored = np.vstack([collars, _no_score_zones(reference, annotations, "NON-LEX", _NON_LEX_MARGIN)])
    edges = np.unique(np.vstack([spans, evaluated, withheld, unevaluated, unscored, _spans(hypothesis)]))
    true, found = _activity(reference, edges), _activity(hypothesis, edges)
    talking, claimed = true.sum(axis=0), found.sum(axis=0)

    inside = _depth(evaluated, edges) > 0
    seconds = np.diff(edges) * inside * (_depth(unevaluated, edges) == 0)
    scored = seconds * (_depth(unscored, edges) == 0) * (score_overlap | (_depth(spans, edges) < 2))
    # md-eval pairs the speakers before it takes collars, NON-LEX and overlap away.
    rows, columns = linear_sum_assignment((true.multiply(seconds) @ found.T).toarray(), maximize=True)
    wrong = np.minimum(talking, claimed) - true[rows].multiply(found[columns]).sum(axis=0)
    times = np.array([talking, np.maximum(talking - claimed, 0), np.maximum(claimed - talking, 0), wrong]) @ scored

    # Without a UEM, dscore's JER takes in all of the hypothesis.
    whole = np.diff(edges) * (_depth(withheld, edges) == 0) * (inside if regions else 1)
    left_out = claimed @ (whole * ~inside * (_depth(collars, edges) == 0))
    return np.append(times, left_out), _jaccard_errors(true, found, whole)


def _by_recording[Line: (Turn, Annotation)](lines: Iterable[Line]) -> dict[str, dict[str, list[Line]]]:
    groups: dict[str, dict[str, list[Line]]] = {}
    for line in lines:
        if not (abs(line.start) <= 2 * MAX_SECONDS and line.start <= line.end <= 2 * MAX_SECONDS):
            raise InputError(f"{line.recording}: cannot score {line.start} to {line.end}; give seconds, start first")
        groups.setdefault(line.recording, {}).setdefault(line.channel, []).append(line)
    return groups


def _matched(
    reference: dict[str, dict[str, list[Turn]]], turns: Iterable[Turn], name: str
) -> dict[tuple[str, str], list[Turn]]:
    """`turns` under the reference's recordings and channels."""
    others, renumbered = _by_recording(turns), set()
    result: dict[tuple[str, str], list[Turn]] = {}
    if extra := others.keys() - reference.keys():
        if missing := reference.keys() - others.keys():
            raise InputError(
                f"the reference has the recordings {some(missing)} and the {name} has {some(extra)} instead; "
                "give them the same ids"
            )
        warn(f"not scored, since the reference lacks them: {some(extra)}")
    for recording in reference.keys() & others.keys():
        ours, theirs = reference[recording], others[recording]
        if len(ours) == len(theirs) == 1 and ours.keys() != theirs.keys():
            renumbered.add(f"{min(theirs)} in the {name} and {min(ours)} in the reference")
            theirs = dict(zip(ours, theirs.values(), strict=True))
        if theirs.keys() - ours.keys():
            raise InputError(
                f"{recording} has the channels {some(ours)} in the reference but {some(theirs)} in the {name}"
            )
        result |= {(recording, channel): own for channel, own in theirs.items()}
    if renumbered:
        warn(f"the channel is {some(renumbered)}. They are taken as one here, though md-eval would not match them.")
    return result


def score_diarization(
    reference: Iterable[Turn],
    hypothesis: Iterable[Turn],
    uem: Iterable[Turn] | None = None,
    collar: float = 0.25,
    score_overlap: bool = False,
    annotations: Iterable[Annotation] = (),
) -> DiarizationScores:
    """Without `uem`, DER covers each recording from its first true turn to its last, and JER covers all of it.

    JER has no collar, and includes overlap. `annotations` are the reference's other lines, such as NOSCORE.
    """
    if not 0 <= collar <= MAX_SECONDS:
        raise InputError(f"the collar must be from 0 to {MAX_SECONDS:g} seconds")
    truth, notes = _by_recording(reference), _by_recording(annotations)
    if not truth:
        raise InputError("the reference has no SPEAKER lines")
    found, regions = _matched(truth, hypothesis, "hypothesis"), _matched(truth, uem or (), "UEM")
    keys = [(recording, channel) for recording, channels in truth.items() for channel in channels]
    if absent := {key[0] for key in keys if key not in found}:
        warn(f"the hypothesis has nothing for {some(absent)}, so all their speech counts as missed")
    if uem is not None and (absent := {key[0] for key in keys if key not in regions}):
        warn(f"the UEM has nothing for {some(absent)}, which are scored from their first turn to their last")
    parts = [
        _score_recording(
            truth[recording][channel],
            notes.get(recording, {}).get(channel, []),
            found.get((recording, channel), []),
            regions.get((recording, channel), []),
            collar,
            score_overlap,
        )
        for recording, channel in keys
    ]
    seconds, *errors, left_out = np.sum([times for times, _ in parts], axis=0).tolist()
    if seconds <= 0:
        raise InputError("no speech is left to score; lower the collar, or check the UEM")
    if round(left_out, 2):
        warn(
            f"DER leaves out {left_out:.2f} s of hypothesis speech before the reference's first turn or after its "
            "last, as md-eval does. To count it as false alarm, give a UEM of the whole recordings."
        )
    miss, false_alarm, confusion = (100 * error / seconds for error in errors)
    jer = 100 * float(np.concatenate([errors for _, errors in parts]).mean())
    return DiarizationScores(len(keys), seconds, miss, false_alarm, confusion, miss + false_alarm + confusion, jer)

"""Diarization error rate, as NIST's md-eval computes it, and Jaccard error rate."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from uoclust.arrays import Array
from uoclust.errors import InputError, some, warn
from uoclust.io.rttm import Turn


class DiarizationScores(NamedTuple):
    """Rates are percentages of `seconds`, the speaker time that was scored; JER is a mean over the speakers."""

    recordings: int
    seconds: float
    miss: float
    false_alarm: float
    confusion: float
    der: float
    jer: float


def _depth(spans: Iterable[tuple[float, float]], edges: Array) -> Array:
    """How many of the spans cover each interval between edges."""
    first, last = np.searchsorted(edges, np.reshape(list(spans), (-1, 2)).round(6)).T
    return np.cumsum(np.bincount(first, minlength=len(edges)) - np.bincount(last, minlength=len(edges)))[:-1]


def _activity(turns: list[Turn], edges: Array) -> sparse.csr_array:
    """Speakers x intervals, 1 where the speaker talks."""
    names, speakers = np.unique([turn.speaker for turn in turns], return_inverse=True)
    first, last = np.searchsorted(edges, np.reshape([turn[1:3] for turn in turns], (-1, 2)).round(6)).T
    intervals = np.concatenate([np.zeros(0, int), *map(np.arange, first, last)])
    entries = np.ones(len(intervals)), (np.repeat(speakers, last - first), intervals)
    return sparse.csr_array(entries, shape=(len(names), len(edges) - 1)).sign()


def _score_recording(
    reference: list[Turn], hypothesis: list[Turn], regions: list[Turn], collar: float, score_overlap: bool
) -> tuple[Array, Array]:
    """Seconds scored, missed, false and confused; and each true speaker's Jaccard error."""
    spans = [(turn.start, turn.end) for turn in reference]
    evaluated = [(turn.start, turn.end) for turn in regions] or [(np.min(spans), np.max(spans))]
    collars = [(time - collar, time + collar) for span in spans for time in span]
    edges = np.unique(np.round([*spans, *evaluated, *collars, *(turn[1:3] for turn in hypothesis)], 6))
    seconds = np.diff(edges) * (_depth(evaluated, edges) > 0)
    scored = seconds * (_depth(collars, edges) == 0) * (score_overlap | (_depth(spans, edges) < 2))
    true, found = _activity(reference, edges), _activity(hypothesis, edges)
    # md-eval pairs the speakers before it takes collars and overlap away.
    together = (true.multiply(seconds) @ found.T).toarray()
    rows, columns = linear_sum_assignment(together, maximize=True)
    talking, claimed = true.sum(axis=0), found.sum(axis=0)
    wrong = np.minimum(talking, claimed) - true[rows].multiply(found[columns]).sum(axis=0)
    times = np.array([talking, np.maximum(talking - claimed, 0), np.maximum(claimed - talking, 0), wrong]) @ scored

    true_seconds = true @ seconds
    jaccard = together / np.maximum(true_seconds[:, None] + found @ seconds - together, 1e-12)
    errors, pairs = np.ones(len(together)), linear_sum_assignment(jaccard, maximize=True)
    errors[pairs[0]] -= jaccard[pairs]
    return times, errors[true_seconds > 0]


def _by_recording(turns: Iterable[Turn]) -> dict[str, dict[str, list[Turn]]]:
    groups: dict[str, dict[str, list[Turn]]] = {}
    for turn in turns:
        groups.setdefault(turn.recording, {}).setdefault(turn.channel, []).append(turn)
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
) -> DiarizationScores:
    """Without `uem`, each recording is scored from its first true turn to its last. JER has no collar, and overlap."""
    if not 0 <= collar < np.inf:
        raise InputError("the collar must be 0 or more seconds")
    truth = _by_recording(turn for turn in reference if turn.end > turn.start)
    if not truth:
        raise InputError("the reference has no SPEAKER lines")
    found, regions = _matched(truth, hypothesis, "hypothesis"), _matched(truth, uem or (), "UEM")
    keys = [(recording, channel) for recording, channels in truth.items() for channel in channels]
    if absent := {key[0] for key in keys if key not in found}:
        warn(f"the hypothesis has nothing for {some(absent)}, so all their speech counts as missed")
    if uem is not None and (absent := {key[0] for key in keys if key not in regions}):
        warn(f"the UEM has nothing for {some(absent)}, which are scored from their first turn to their last")
    parts = [
        _score_recording(truth[key[0]][key[1]], found.get(key, []), regions.get(key, []), collar, score_overlap)
        for key in keys
    ]
    seconds, *errors = np.sum([times for times, _ in parts], axis=0).tolist()
    if seconds <= 0:
        raise InputError("no speech is left to score; lower the collar, or check the UEM")
    miss, false_alarm, confusion = (100 * error / seconds for error in errors)
    jer = 100 * float(np.concatenate([errors for _, errors in parts]).mean())
    return DiarizationScores(len(keys), seconds, miss, false_alarm, confusion, miss + false_alarm + confusion, jer)

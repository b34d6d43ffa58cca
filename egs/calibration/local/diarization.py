"""Fitting the numbers of diarization and of linking, on simulated conversations."""

import itertools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from benchmarks.conversations import Conversation
from egs.calibration.local import talks
from egs.calibration.local.search import Values, rounded, search
from egs.calibration.local.talks import Talk
from uoclust.activity import timeline
from uoclust.activity.protocol import FRAME_RATE
from uoclust.activity.segmentation import Decision, Segmentation
from uoclust.core.arrays import Array
from uoclust.core.grouping import sum_by_label
from uoclust.diarization.calibration import Numbers
from uoclust.diarization.speakers import find_speakers
from uoclust.diarization.turns import turns_of
from uoclust.engine.cannot_link import CannotLink
from uoclust.evidence.embedding.calibration import Calibration, ForVoices
from uoclust.evidence.embedding.inference import infer_apart
from uoclust.features.mel import mel_energies
from uoclust.io.rttm import MAX_SECONDS, Turn
from uoclust.metrics.diarization import score_diarization

START = Path(__file__).parent.parent / "conf/start_diarization.json"  # like start.json, for each search
DECISIONS = [
    Decision(*each)
    for each in itertools.product(np.arange(0, 3, 0.5).tolist(), np.arange(0, 2, 0.25).tolist(), range(-2, 8))
]
_TASKS, _PRIOR = 50, 5e-4
_COUNT_WEIGHT = 0.05  # what a wrong count costs, in DER
_COLLAR = FRAME_RATE // 4


def speech_errors(talk: Conversation, segmentation: Segmentation) -> Array:
    """For each of DECISIONS, the frames that it takes wrongly for speech or not, outside the collars."""
    evidence = [segmentation.evidence(samples, mel_energies(samples)) for samples in talks.in_blocks(talk)]
    log_probabilities, detected = map(np.concatenate, zip(*evidence, strict=True))
    is_speech = np.isin(np.arange(len(detected)), timeline.frames_in(talks.spans_of(talk.turns)))
    is_scored = ndimage.minimum_filter1d(is_speech, 2 * _COLLAR) == ndimage.maximum_filter1d(is_speech, 2 * _COLLAR)

    def errors(decision: Decision) -> int:
        # A pause that a collar would hide is closed, as turns will close it.
        found = ndimage.grey_closing(decision.classes(log_probabilities, detected) > 0, 2 * _COLLAR + 1)
        return int((found != is_speech)[is_scored].sum())

    return np.array([errors(decision) for decision in DECISIONS])


def _loss(talk: Talk, numbers: Numbers) -> float:
    labels = find_speakers(talk.units, numbers).labels
    spans = turns_of(talk.units, labels, numbers.longest_pause * FRAME_RATE).tolist()
    turns = [Turn("talk", first / FRAME_RATE, last / FRAME_RATE, str(label)) for first, last, label in spans]
    der = score_diarization(talk.turns, turns, [Turn("talk", 0, MAX_SECONDS, "")], score_overlap=True).der
    wrong_by = abs(labels.max() + 1 - len({turn.speaker for turn in talk.turns}))
    return min(der / 100, 1) + _COUNT_WEIGHT * min(wrong_by, 2) ** 0.5


def _drawn(tasks: list, rng: np.random.Generator) -> list:
    return [tasks[index] for index in rng.permutation(len(tasks))[:_TASKS]]


def fit_turns(source: str, heard: Iterable[Talk], base: Calibration, generations: int) -> Values:
    start, tasks = json.loads(START.read_bytes()), list(heard)

    def loss(talk: Talk, values: Values) -> float:
        return _loss(talk, Numbers.of(values, base))

    return rounded(search(start["all"] | start[source], lambda rng: _drawn(tasks, rng), loss, generations, _PRIOR))


class _Series(NamedTuple):
    """A row of each for each voice that diarization found."""

    rows: Array
    episodes: Array
    seconds: Array  # by person


def _series(episodes: list[Talk], numbers: Numbers) -> _Series:
    people, parts = sorted({turn.speaker for talk in episodes for turn in talk.turns}), []
    for number, (turns, units) in enumerate(episodes):
        labels, shared = find_speakers(units, numbers).labels, np.zeros((len(units.spans), len(people)))
        for (first, last), turn in zip(talks.spans_of(turns), turns, strict=True):
            shared[:, people.index(turn.speaker)] += np.diff(units.spans.clip(first, last))[:, 0] / FRAME_RATE
        rows = units.pooled(labels, numbers.speaker_model.duration_power)
        parts.append((rows, np.full(len(rows), number), sum_by_label(shared, labels)))
    return _Series(*map(np.concatenate, zip(*parts, strict=True)))


def _part_of(series: _Series, rng: np.random.Generator) -> _Series:
    """All of it; or, as if each were a recording of one person, some voices or one voice of each of some people."""
    shape, voices = rng.integers(3), rng.permutation(len(series.rows))
    if shape == 2:
        voices = voices[np.sort(np.unique(series.seconds[voices].argmax(axis=1), return_index=True)[1])]
    voices = voices[: rng.choice([2, 4, 20])]
    return _Series(series.rows[voices], np.arange(len(voices)), series.seconds[voices]) if shape else series


def fit_linking(episodes: dict[str, Talk], numbers: Numbers, base: Calibration, generations: int) -> Values:
    """The loss is the share of the speech and of the voices that is misplaced, with what joins two people twice."""
    grouped = itertools.groupby(episodes, lambda name: name.partition("-")[0])
    tasks = [_series([episodes[name] for name in names], numbers) for _, names in grouped]

    def loss(task: _Series, values: Values) -> float:
        trial = ForVoices.of(values, base)
        apart = CannotLink(task.episodes, np.full(len(task.rows), trial.overwhelming))
        labels = infer_apart(task.rows, 0, trial.calibration, None, (1, np.inf), apart).labels
        weights = task.seconds / task.seconds.sum() + task.seconds / (task.seconds.sum(axis=1)[:, None] + 1) / len(
            labels
        )
        table = sum_by_label(weights, labels)
        return 2 - (table[linear_sum_assignment(table, maximize=True)].sum() + table.max(axis=1).sum()) / table.sum()

    start = json.loads(START.read_bytes())["voices"]
    return rounded(search(start, lambda rng: [_part_of(each, rng) for each in tasks], loss, generations, 2 * _PRIOR))

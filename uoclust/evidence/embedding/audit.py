"""What speaks against given labels. Each kind of fault has a few log odds, and fitted weights make those a chance."""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array, blocks
from uoclust.core.grouping import add_by_label, members_by_label
from uoclust.engine.bounds import halves
from uoclust.engine.cannot_link import FORBIDDEN
from uoclust.engine.gibbs import NEW
from uoclust.engine.odds import BATCH, HOME, NEXT_RIVAL, RIVAL, SpeakerTable
from uoclust.evidence.embedding.calibration import Calibration
from uoclust.evidence.embedding.certainty import compressed, logistic
from uoclust.evidence.embedding.inference import DENSE
from uoclust.evidence.embedding.scoring import fit_to_sample

SHIPPED = Path(__file__).with_name("audit.json")
_FEWEST_TO_PART = 4  # utterances


class Suspects(NamedTuple):
    """A row of each for each candidate."""

    speakers: Array
    others: Array  # the speaker whom it sounds like, or NEW
    utterances: list[Array]  # those in question
    evidence: Array

    def chances(self, weights: Sequence[float]) -> Array:
        return logistic(weights[0] + self.evidence @ weights[1:])


@cache
def shipped() -> Mapping[str, Sequence[float]]:
    """By the kind of fault, a bias and a weight for each column of the evidence."""
    return json.loads(SHIPPED.read_bytes())


class Audit:
    """No label may be unused. Speakers from `foreign` on belong to another set, and are only compared with."""

    def __init__(
        self, rows: Array, width: int, calibration: Calibration, labels: Array, foreign: int | None = None
    ) -> None:
        self._rows, self._labels, self._scoring = rows, labels, fit_to_sample(rows, width, calibration, labels, DENSE)
        self._model = self._scoring.plda.without_size_prior(1)._replace(poor_cost=FORBIDDEN)
        table = np.zeros((labels.max() + 1, self._scoring.items(rows[:1]).shape[1]))
        for block in blocks(len(rows), BATCH):
            add_by_label(table, self._scoring.items(rows[block]), labels[block])
        self._table, self._foreign = np.split(table, [len(table) if foreign is None else foreign])
        self._speakers, self._own = SpeakerTable(self._model, self._table), np.flatnonzero(labels < len(self._table))
        parts = [
            self._speakers.choices(self._scoring.items(rows[self._own[block]]), labels[self._own[block]])
            for block in blocks(len(self._own), BATCH)
        ]
        self._slots, self._odds = map(np.concatenate, zip(*parts, strict=True))
        self._odds[:, RIVAL] -= math.log(len(self._table))  # the best of many is often a chance likeness
        self._odds[self._slots[:, HOME] == NEW, HOME] = 0  # a speaker's only utterance says nothing of its label

    def mislabelled(self) -> Suspects:
        """A speaker's only utterance is left to `same_person`."""
        has_others = self._slots[:, HOME] != NEW
        own, home, rival = self._own[has_others], *self._odds[has_others, HOME:NEXT_RIVAL].T
        evidence = compressed(np.column_stack([home, rival, np.maximum(rival, 0) - home]))
        others = np.where(rival > 0, self._slots[has_others, RIVAL], NEW)
        return Suspects(self._labels[own], others, list(own[:, None]), evidence)

    def _pairs(self, slots: Array, odds: Array, among: int, first_other: int) -> Suspects:
        speakers, columns = np.nonzero(slots[:, RIVAL:] != NEW)
        others, members = first_other + slots[speakers, RIVAL + columns], members_by_label(self._labels)
        evidence = compressed(odds[speakers, RIVAL + columns] - math.log(among))[:, None]
        return Suspects(speakers, others, [members[speaker] for speaker in speakers.tolist()], evidence)

    def same_person(self) -> Suspects:
        """Each speaker's two likeliest among those listed before it."""
        return self._pairs(*self._speakers.neighbours(only_earlier=True), len(self._table), 0)

    def leaks(self) -> Suspects:
        choices = SpeakerTable(self._model, self._foreign).choices(self._table)
        return self._pairs(*choices, len(self._foreign), len(self._table))

    def two_people(self) -> Suspects:
        """The utterances are the smaller part. Those that another speaker claims take no part."""
        is_unclaimed, speakers, parts, odds = self._odds[:, RIVAL] < self._odds[:, HOME], [], [], []
        for speaker, members in enumerate(members_by_label(self._labels[self._own])):
            members = members[is_unclaimed[members]] if is_unclaimed[members].sum() >= _FEWEST_TO_PART else members
            if len(own := self._own[members]) >= _FEWEST_TO_PART:
                ratio, side = halves(self._model, self._scoring.items(self._rows[own]))
                speakers.append(speaker)
                parts.append(min(own[side], own[~side], key=len))
                odds.append(ratio)
        sizes = np.array([len(part) for part in parts]).clip(max=_FEWEST_TO_PART)
        evidence = np.column_stack([compressed(against := np.minimum(odds, 0)), against.clip(-100) / 100, sizes])
        return Suspects(np.array(speakers, np.int64), np.full(len(speakers), NEW), parts, evidence)

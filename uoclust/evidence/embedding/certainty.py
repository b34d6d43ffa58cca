"""How sure a result is, from the log odds of the decisions that made it."""

from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array
from uoclust.engine.odds import RIVAL, SpeakerTable
from uoclust.engine.table import UTTERANCES
from uoclust.evidence.embedding.calibration import Calibration
from uoclust.evidence.embedding.scoring import ScoringModel
from uoclust.runtime.runner import Runner

_CERTAIN = 200.0  # nats; it stands for odds that are infinite
_QUANTILES = (np.arange(200) + 0.5) / 200


def compressed(odds: Array) -> Array:
    """The model is most wrong about its extreme odds, so they count by their logarithm."""
    return np.arcsinh(odds.clip(-_CERTAIN, _CERTAIN))


def logistic(values: Array) -> Array:
    return (1 + np.tanh(values / 2)) / 2


def _chance(slope: float, odds: Array, bias: float = 0) -> Array:
    return logistic(slope * compressed(odds) + bias)


def chance_of_lead(calibration: Calibration, leads: Array) -> Array:
    return _chance(calibration.lead_slope, leads)


def chance_of_main(calibration: Calibration, merges: Array, cosine: float) -> Array:
    """That a cluster is no part of a larger one. The arguments are as in `Margins`."""
    bias = calibration.merge_bias + calibration.merge_snr_slope * np.log(cosine / (1 - cosine))
    return _chance(calibration.merge_slope, -merges, bias)


class Margins(NamedTuple):
    labels: Array  # by utterance, like the next
    leads: Array  # the log odds of its place against all others; infinite if its speaker is known
    merges: Array  # by speaker: the log odds of being a part of a larger one
    cosine: float  # expected between two utterances of a speaker

    @classmethod
    def of(
        cls, scoring: ScoringModel, table: Array, labels: Array, leads: Array, runner: Runner | None = None
    ) -> Margins:
        """Speakers who are not among `labels` are taken to be no part of another."""
        order, merges = np.argsort(-table[:, UTTERANCES], kind="stable"), np.full(len(table), -np.inf)
        asked = np.flatnonzero(np.bincount(labels, minlength=len(table))[order])
        rivals = SpeakerTable(scoring.plda, table[order]).neighbours(only_earlier=True, among=asked, runner=runner)
        merges[order[asked]] = rivals.odds[:, RIVAL]
        return cls(labels, leads, merges, scoring.cosine)

    def confidence(self, calibration: Calibration) -> Array:
        """Eq. 10: the chance that an utterance is in the right cluster, and that this is its speaker's main one."""
        is_main = chance_of_main(calibration, self.merges, self.cosine)
        return chance_of_lead(calibration, self.leads) * is_main[self.labels]

    def count_posterior(self, calibration: Calibration, bounds: tuple[int, float]) -> dict[int, float]:
        """Eq. 11: errors on one input go together, so all its log odds are shifted by one unknown amount."""
        shifts = calibration.count_spread * np.log(_QUANTILES / (1 - _QUANTILES))
        surest = np.full(len(self.merges), -np.inf, self.leads.dtype)  # of each speaker; it stays
        np.maximum.at(surest, self.labels, self.leads)
        surest = surest[np.bincount(self.labels, minlength=len(surest)) > 0]
        leaving = np.searchsorted(np.sort(self.leads), -shifts) - np.searchsorted(np.sort(surest), -shifts)
        fewer = len(self.merges) - np.searchsorted(np.sort(self.merges), -shifts)
        counts = len(self.merges) + np.where(shifts > 0, -fewer, leaving)
        counts[len(counts) // 2] = len(self.merges)  # no shift
        values, times = np.unique(counts.clip(bounds[0], min(bounds[1], counts.max())).astype(int), return_counts=True)
        return dict(zip(values.tolist(), (times / len(counts)).tolist(), strict=True))

"""Running the default method on tasks, and measuring what it did."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from egs.calibration.local import tasks
from egs.calibration.local.pools import Pool
from uoclust.core.arrays import Array
from uoclust.engine.odds import RIVAL, SpeakerTable
from uoclust.evidence.embedding.calibration import Calibration
from uoclust.evidence.embedding.certainty import Margins
from uoclust.evidence.embedding.inference import margins_of
from uoclust.evidence.embedding.scoring import Inferred, infer, rescaled


def cluster(task: Pool, numbers: Calibration) -> Inferred:
    return infer(task.rows, task.width, numbers)


def is_in_main_cluster(truth: Array, labels: Array) -> Array:
    """By the best one-to-one pairing of clusters with speakers."""
    table = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(table, (labels, truth), 1)
    paired, pairs = np.full(len(table), -1), linear_sum_assignment(table, maximize=True)
    paired[pairs[0]] = pairs[1]
    return paired[labels] == truth


class Outcome(NamedTuple):
    task: Pool
    margins: Margins
    is_right: Array
    shared: float

    @classmethod
    def of(cls, task: Pool, numbers: Calibration) -> Outcome:
        margins = margins_of(found := cluster(task, numbers))[0]
        return cls(task, margins, is_in_main_cluster(task.truth, margins.labels), found.scoring.scales[-1].shared)

    def interval_holds_truth(self, numbers: Calibration) -> bool:
        """Whether the central 90% of the count's posterior does."""
        posterior, truth = self.margins.count_posterior(numbers, (1, np.inf)), self.task.truth.max() + 1
        below, above = (sum(p for count, p in posterior.items() if sign * (count - truth) > 0) for sign in (-1, 1))
        return max(below, above) < 0.95


class Naming(NamedTuple):
    """For each utterance that is identified."""

    odds: Array  # of its likeliest enrolled person
    is_right: Array  # that is who speaks
    is_stranger: Array

    def errors(self, margin: float) -> tuple[float, float]:
        """The share of strangers' utterances that get a name, and of known people's that do not get theirs."""
        is_named = self.odds > margin
        return is_named[self.is_stranger].mean(), 1 - (is_named & self.is_right)[~self.is_stranger].mean()


def namings(pools: list[Pool], numbers: Calibration, draws: int, rng: np.random.Generator) -> list[Naming]:
    results = []
    for drawn in filter(None, (tasks.enrolment(pool, rng) for pool in pools * draws)):
        enrolled, rows, answers = drawn
        scoring, table = rescaled(enrolled.rows, enrolled.truth, rows, enrolled.width, numbers)
        slots, odds = SpeakerTable(scoring.plda.without_size_prior(len(table)), table).choices(scoring.items(rows))
        results.append(Naming(odds[:, RIVAL], slots[:, RIVAL] == answers, answers < 0))
    return results

"""What inference returns."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from uoclust.core.arrays import Array, first_seen_order


class Run(NamedTuple):
    """One chain, or one start of VB."""

    labels: Array  # at the highest objective seen
    trace: Array  # a row for each sweep: log joint (or free energy), clusters, seconds so far
    samples: Array  # the labels of the last few sweeps, if asked for


@dataclass(frozen=True)
class Clustering:
    labels: Array  # 0, 1, ... in order of first appearance
    objective: float | None = None
    runs: list[Run] = field(default_factory=list)
    # The default method alone gives these.
    confidence: Array | None = None  # from 0 to 1, for each utterance
    count_posterior: dict[int, float] | None = None
    fit: Any = None

    def expanded(self, item_of: Array) -> Clustering:
        """From labels of items to labels of the utterances in them."""
        runs = [run._replace(labels=run.labels[item_of], samples=run.samples[:, item_of]) for run in self.runs]
        return replace(self, labels=first_seen_order(self.labels[item_of]), runs=runs)


def best_of(runs: list[Run]) -> Clustering:
    best = max(runs, key=lambda run: run.trace[:, 0].max())
    return Clustering(first_seen_order(best.labels), float(best.trace[:, 0].max()), runs)

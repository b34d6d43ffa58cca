"""Scoring a directory of runs against the true speakers: by sweep, by run and by setting."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from local.experiment import Stage, made_by
from local.runs import Entry, read_entries, read_samples
from local.tsv import read_rows, write_rows
from uoclust.core.arrays import ArrayDict
from uoclust.core.errors import InputError
from uoclust.metrics.clustering import score
from uoclust.runtime.atomic import publishing

COLUMNS = ("Clusters", "ACP", "ASP", "K", "Seconds a run")


class SweepScore(NamedTuple):
    run: str
    sweep: int
    clusters: float
    acp: float
    asp: float
    k: float


class RunScore(NamedTuple):
    """The measures are means over the sweeps after the burn-in."""

    run: str
    set: str
    setting: str
    seed: int
    speakers: int
    utterances: int
    clusters: float
    acp: float
    asp: float
    k: float
    seconds: float


class Mean(NamedTuple):
    """Over several runs."""

    set: str
    setting: str
    runs: int
    clusters: float
    acp: float
    asp: float
    k: float
    seconds: float

    @classmethod
    def of(cls, scores: list[RunScore]) -> Mean:
        measures = np.mean([(each.clusters, each.acp, each.asp, each.k, each.seconds) for each in scores], axis=0)
        return cls(scores[0].set, scores[0].setting, len(scores), *measures.tolist())

    def cells(self) -> list[str]:
        """For COLUMNS."""
        return [f"{self.clusters:.1f}", *(f"{value:.3f}" for value in (self.acp, self.asp, self.k, self.seconds))]


def by_setting(scores: Iterable[RunScore]) -> dict[tuple[str, str], list[RunScore]]:
    """The runs of each set and setting."""
    groups: dict[tuple[str, str], list[RunScore]] = {}
    for each in scores:
        groups.setdefault((each.set, each.setting), []).append(each)
    return groups


def read_scores(directory: Path) -> list[RunScore]:
    return read_rows(made_by("scores", directory / "scores.tsv"), RunScore)


def score_runs(stage: Stage, name: str) -> None:
    directory = stage.out / name

    def compute(entry: Entry) -> ArrayDict:
        keys, sweeps, samples = read_samples(directory / entry.run)
        if entry.set not in stage.sets or (truth := stage.sets[entry.set].truth).keys() != set(keys):
            raise InputError(f"the set {entry.set} has changed since {directory} was made; run the stage that samples")
        speakers = [truth[key] for key in keys]
        scores = [score(speakers, labels) for labels in samples.tolist()]
        measures = np.array([(each.clusters, each.acp, each.asp, each.k) for each in scores])
        return {"sweeps": np.array(sweeps), "measures": measures, "size": np.array([scores[0].speakers, len(keys)])}

    entries, by_sweep, by_run = read_entries(directory), [], []
    for entry, part in zip(entries, stage.spread("scoring", entries, compute), strict=True):
        sweeps = zip(part["sweeps"].tolist(), part["measures"].tolist(), strict=True)
        by_sweep += [SweepScore(entry.run, sweep, *measures) for sweep, measures in sweeps]
        size, means = part["size"].tolist(), part["measures"][-entry.averaged :].mean(axis=0).tolist()
        by_run.append(RunScore._make([entry.run, entry.set, entry.setting, entry.seed, *size, *means, entry.seconds]))
    with publishing(directory) as scratch:
        write_rows(scratch / "sweep_scores.tsv", SweepScore, by_sweep)
        write_rows(scratch / "scores.tsv", RunScore, by_run)
        write_rows(scratch / "mean_scores.tsv", Mean, map(Mean.of, by_setting(by_run).values()))

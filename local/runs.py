"""A directory of runs: runs.tsv, the settings that made them, and SET/SETTING/seedN for each."""

import gzip
import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from local.experiment import Stage, made_by, write_settings
from local.tsv import read_rows, write_rows
from uoclust.archive.naming import fill_names
from uoclust.core.arrays import Array, ArrayDict, first_seen_order
from uoclust.core.errors import InputError
from uoclust.engine.results import Run
from uoclust.io.destination import RESULT, Destination
from uoclust.io.tables import write_table
from uoclust.pipelines.job import Execution
from uoclust.runtime.atomic import remove_abandoned, staging, uninterrupted

SAMPLES = "samples.tsv.gz"


class Trial(NamedTuple):
    """A run that is to be made."""

    set: str
    setting: str  # a name for the method and its options, less the seed
    options: Any
    averaged: int = 1  # how many of its last samples make its score

    @property
    def run(self) -> str:
        return f"{self.set}/{self.setting}/seed{self.options.seed}"

    def seeded(self, seeds: int) -> list[Trial]:
        return [self._replace(options=replace(self.options, seed=seed)) for seed in range(seeds)]


class Entry(NamedTuple):
    """A line of runs.tsv."""

    run: str
    set: str
    setting: str
    seed: int
    averaged: int
    log_joint: float  # the highest seen; for VB the free energy, and for BIC NaN
    seconds: float


class Sweep(NamedTuple):
    """A line of a run's trace.tsv."""

    sweep: int
    log_joint: float
    clusters: int
    seconds: float


def _write_run(directory: Path, keys: list[str], run: ArrayDict) -> None:
    directory.mkdir(parents=True)
    labels, trace, samples = first_seen_order(run["labels"]), run["trace"], run["samples"]
    names = fill_names(int(labels.max()) + 1, {})
    write_table(directory / "utt2spk", {key: names[label] for key, label in zip(keys, labels, strict=True)})
    if len(trace):
        write_rows(directory / "trace.tsv", Sweep, (Sweep(n, *row) for n, row in enumerate(trace.tolist(), 1)))
    last, words = max(len(trace), 1), np.arange(1, int(samples.max()) + 2).astype(str).astype(object)
    header = ["utterance", *map(str, range(last - len(samples) + 1, last + 1))]
    rows = [header, *([key, *own] for key, own in zip(keys, words[samples.T].tolist(), strict=True))]
    text = "".join("\t".join(row) + "\n" for row in rows)
    (directory / SAMPLES).write_bytes(gzip.compress(text.encode(errors="surrogateescape"), 1, mtime=0))


def read_samples(directory: Path) -> tuple[list[str], list[int], Array]:
    """The utterances, the sweeps that were kept, and the labels of each of those sweeps."""
    try:
        text = gzip.decompress((directory / SAMPLES).read_bytes()).decode(errors="surrogateescape")
        header, *lines = (line.split("\t") for line in text.rstrip("\n").split("\n"))
        return [line[0] for line in lines], list(map(int, header[1:])), np.array([line[1:] for line in lines], object).T
    except gzip.BadGzipFile, zlib.error, EOFError, ValueError:
        raise InputError(f"{directory / SAMPLES} is damaged; run the stage that samples again") from None


def read_entries(directory: Path) -> list[Entry]:
    return read_rows(made_by("samples", directory / "runs.tsv"), Entry)


def make_runs(
    stage: Stage, name: str, trials: Sequence[Trial], one_run: Callable[[Trial], tuple[Run, float]], **settings: Any
) -> None:
    """Replace the directory `name` with the trials' runs. `one_run` also gives the seconds that it took."""

    def compute(trial: Trial) -> ArrayDict:
        run, seconds = one_run(trial)
        samples = run.samples.astype(np.min_scalar_type(run.samples.max()))  # all runs are in memory at once
        return run._asdict() | {"samples": samples, "seconds": np.array(seconds)}

    trials = list({trial.run: trial for trial in trials}.values())
    runs, entries = stage.spread("sampling", trials, compute), []
    with staging(stage.out) as scratch:
        new, target = scratch / name, stage.out / name
        for trial, run in zip(trials, runs, strict=True):
            _write_run(new / trial.run, list(stage.sets[trial.set].corpus.segments), run)
            facts = max(run["trace"][:, 0].tolist(), default=math.nan), float(run["seconds"])
            entries.append(Entry(trial.run, trial.set, trial.setting, trial.options.seed, trial.averaged, *facts))
        write_rows(new / "runs.tsv", Entry, entries)
        for stem, each in settings.items():
            write_settings(new / f"{stem}.conf", each)
        with uninterrupted():
            if target.exists():
                target.rename(scratch / "earlier")
            new.rename(target)
        remove_abandoned(stage.out)


def keep_best(stage: Stage, candidates: Mapping[str, Trial]) -> None:
    """Make best/NAME a result of `uoclust cluster`, by repeating each candidate's seed of the highest log joint."""
    from uoclust.pipelines.cluster import cluster

    entries, best = read_entries(stage.out / "runs"), stage.out / "best"

    def chosen(trial: Trial) -> Trial:
        own = [entry for entry in entries if (entry.set, entry.setting) == (trial.set, trial.setting)]
        if not own:
            raise InputError(f"{stage.out / 'runs'} has no run of {trial.set}; run the stage that samples again")
        seed = max(own, key=lambda entry: entry.log_joint).seed
        return trial._replace(options=replace(trial.options, seed=seed, keep_samples=0))

    def repeat(named: tuple[str, Trial]) -> ArrayDict:
        name, trial = named
        cluster(stage.sets[trial.set].input, best / name, trial.options, execution=Execution(1))
        return {}

    stage.spread("best", [(name, chosen(trial)) for name, trial in candidates.items()], repeat)
    for earlier in best.glob("*/summary.json"):
        if earlier.parent.name not in candidates:
            Destination(earlier.parent, RESULT).remove()

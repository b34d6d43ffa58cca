"""Table 2 of the UO-DPMM paper: tune on the first set, then measure both methods on both sets."""

import argparse
import itertools
import time
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from local.experiment import (
    K_VALUE,
    MEASURES,
    LabelledSet,
    Parser,
    conduct,
    formatted,
    markdown_table,
    new_figure,
    run_trials,
)
from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.core.options import BicOptions, DpmmOptions
from uoclust.methods import bic, dpmm
from uoclust.runtime.checkpoints import CheckpointRunner
from uoclust.runtime.runner import Runner

PAPER = DpmmOptions(sweeps=200, keep_samples=20, split_merge=0, anneal=1.0, chains=1)
SET_NAMES = ("Eval. 1", "Eval. 2")
GRID_SEEDS = 10
Trial = tuple[int, DpmmOptions | BicOptions]  # a set's index and what to run on it


def _numbers(text: str) -> list[float]:
    return [float(word) for word in text.split()]


class Bench:
    def __init__(self, sets: list[LabelledSet], work: CheckpointRunner) -> None:
        self.sets, self.work = sets, work
        self.summary = cache(self._summary)

    def _summary(self, index: int, method: str) -> Array:
        """Also runs the method on two utterances, so that loading its kernels is not timed."""
        module, options = (bic, BicOptions()) if method == "bic" else (dpmm, PAPER)
        summary = self.sets[index].summary(method, options)
        module.cluster(summary[:2], options, Runner(1))
        return summary

    def trial(self, trial: Trial) -> Array:
        index, options = trial
        summary = self.summary(index, "bic" if isinstance(options, BicOptions) else "dpmm")
        started = time.perf_counter()
        if isinstance(options, BicOptions):
            labellings = bic.cluster(summary, options, Runner(1)).labels[None]
        else:
            labellings = dpmm.cluster(summary, options, Runner(1)).runs[0].samples
        seconds = time.perf_counter() - started
        return np.append(self.sets[index].measure(labellings), seconds)

    def means(self, name: str, trials: list[Trial], seeds: int) -> Array:
        """A row for each trial, averaged over the seeds."""
        seeded = [(index, replace(options, seed=seed)) for index, options in trials for seed in range(seeds)]
        return np.reshape(run_trials(self.work, name, seeded, self.trial), (len(trials), seeds, -1)).mean(axis=1)

    def on_both(self, name: str, settings: list[Any], seeds: int) -> Array:
        """Indexed by set, setting and measure."""
        trials = [(index, options) for index in (0, 1) for options in settings]
        return self.means(name, trials, seeds).reshape(2, len(settings), -1)


def experiment(
    arguments: argparse.Namespace, sets: list[LabelledSet], work: CheckpointRunner
) -> tuple[str, dict[str, Any]]:
    if len(sets) != 2:
        raise InputError("give two data directories: Eval. 1 and Eval. 2")
    bench, grid_seeds = Bench(sets, work), min(GRID_SEEDS, arguments.seeds)
    concentrations, alphas = arguments.log_concentrations, arguments.alphas
    grid = [
        replace(PAPER, mean_strength=xi, variance_strength=eta, log_concentration=log_h)
        for xi, eta, log_h in itertools.product(arguments.strengths, arguments.strengths, concentrations)
    ]
    tuned = grid[bench.means("tuning", [(0, options) for options in grid], grid_seeds)[:, K_VALUE].argmax()]
    ours = bench.on_both("seeds", [tuned], arguments.seeds)
    by_h = bench.on_both("concentrations", [replace(tuned, log_concentration=h) for h in concentrations], grid_seeds)
    by_alpha = bench.on_both("alphas", [BicOptions(alpha=alpha) for alpha in alphas], 1)

    rows = []
    for index, name in enumerate(SET_NAMES):
        name += f" ({len(set(sets[index].truth))} speakers)"
        rows += [[name, "BIC", f"α = {a:g}", *formatted(row)] for a, row in zip(alphas, by_alpha[index], strict=True)]
        rows.append([name, "UO-DPMM", f"log h⁰ = {tuned.log_concentration:g}", *formatted(ours[index, 0])])
    best_alphas = [alphas[row[:, K_VALUE].argmax()] for row in by_alpha]
    text = markdown_table(["Set", "Method", "Parameter", *MEASURES, "Seconds a run"], rows) + (
        f"\nTuned on Eval. 1: ξ⁰ = {tuned.mean_strength:g}, η⁰ = {tuned.variance_strength:g}, "
        f"log h⁰ = {tuned.log_concentration:g}. UO-DPMM is the mean of the last {PAPER.keep_samples} of "
        f"{PAPER.sweeps} sweeps over {arguments.seeds} seeds. The best α is {best_alphas[0]:g} on Eval. 1 and "
        f"{best_alphas[1]:g} on Eval. 2.\n"
    )
    figure, axes = new_figure(2, sharey=True)
    panels = (concentrations, by_h, "UO-DPMM", "log h⁰"), (alphas, by_alpha, "BIC", "α")
    for axis, (values, results, title, label) in zip(axes, panels, strict=True):
        for name, result in zip(SET_NAMES, results, strict=True):
            axis.plot(values, result[:, K_VALUE], "o-", label=name)
        axis.set(title=title, xlabel=label, ylim=(0, 1))
    axes[0].set_ylabel("K value")
    axes[0].legend()
    return text, {"robustness.png": figure}


if __name__ == "__main__":
    parser = Parser(__doc__)
    parser.add_argument("--log-concentrations", type=_numbers, required=True, help="the values of log h0 to try")
    parser.add_argument("--strengths", type=_numbers, required=True, help="the values of xi0 and of eta0 to try")
    parser.add_argument("--alphas", type=_numbers, required=True, help="the BIC penalties to try")
    conduct(parser, experiment)

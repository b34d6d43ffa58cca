"""Table 2 and Figure 2 of the MoGMM paper, and K against time. Sets named NAME-1, NAME-2, ... share a row."""

import argparse
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from local.experiment import (
    CLUSTERS,
    K_VALUE,
    MEASURES,
    SECONDS,
    LabelledSet,
    Parser,
    conduct,
    formatted,
    markdown_table,
    new_figure,
    run_trials,
)
from uoclust.core.arrays import Array
from uoclust.core.options import MogmmGibbsOptions, MogmmVbOptions
from uoclust.engine.results import Run
from uoclust.methods import mogmm_gibbs, mogmm_vb
from uoclust.methods.frame_sampler import Items
from uoclust.methods.mogmm import Problem
from uoclust.runtime.checkpoints import CheckpointRunner
from uoclust.runtime.runner import Runner

SWEEPS, AVERAGED, ITERATIONS = 50, 10, 100
PAPER: dict[str, Any] = {"start": "paper", "mean_strength": 1, "variance_strength": 1, "weight_strength": 1}
GIBBS = MogmmGibbsOptions(sweeps=SWEEPS, keep_samples=SWEEPS, split_merge=0, anneal=1, **PAPER)
VB = MogmmVbOptions(iterations=ITERATIONS, keep_samples=ITERATIONS, **PAPER)
METHOD_NAMES = ("Gibbs", "VB")


def _run(items: Items, method: str, speakers: int, seed: int, steps: int | None = None) -> Run:
    rng = np.random.default_rng(seed)
    if method == "Gibbs":
        return mogmm_gibbs.one_run(items, replace(GIBBS, num_speakers=speakers, sweeps=steps or SWEEPS), rng)
    return mogmm_vb.one_run(items.problem, replace(VB, num_speakers=speakers, iterations=steps or ITERATIONS), rng)


def _row_name(corpus: str, directory: str) -> str:
    """The set csj3-1 is in the row CORPUS-3."""
    return f"{corpus}-{directory[3]}" if directory.startswith("csj") else corpus


def experiment(
    arguments: argparse.Namespace, sets: list[LabelledSet], work: CheckpointRunner
) -> tuple[str, dict[str, Any]]:
    @lru_cache(maxsize=1)
    def items_of(index: int) -> Items:
        options = replace(GIBBS, ubm=arguments.ubm, num_speakers=1)
        items = Items(Problem(sets[index].summary("mogmm-gibbs", options), options, Runner(1)), None)
        for method in METHOD_NAMES:
            _run(items, method, 1, 0, steps=1)  # so that loading the kernels is not timed
        return items

    def trial(job: tuple[int, str, int]) -> Array:
        """The run's result, and then a row for each step: MEASURES and seconds."""
        index, method, seed = job
        run = _run(items_of(index), method, len(set(sets[index].truth)), seed)
        steps = np.column_stack([[sets[index].measure([labels]) for labels in run.samples], run.trace[:, 2]])
        result = steps[-AVERAGED if method == "Gibbs" else -1 :].mean(axis=0)
        result[SECONDS] = steps[-1, SECONDS]
        return np.vstack([result, steps])

    trials = [(i, method, seed) for i in range(len(sets)) for method in METHOD_NAMES for seed in range(arguments.seeds)]
    groups: dict[str, dict[str, list[Array]]] = {}
    for (index, method, _), result in zip(trials, run_trials(work, "seeds", trials, trial), strict=True):
        groups.setdefault(_row_name(arguments.corpus, sets[index].name), {}).setdefault(method, []).append(result)

    rows = []
    for name, by_method in groups.items():
        truths = [each.truth for each in sets if _row_name(arguments.corpus, each.name) == name]
        speakers, utterances = len(set(truths[0])), np.mean([len(truth) for truth in truths])
        for method, results in by_method.items():
            mean = np.mean([result[0] for result in results], axis=0)
            rows.append([f"{name} ({speakers} × {utterances / speakers:.3g})", method, *formatted(mean)])
    text = markdown_table(["Set (speakers × utterances)", "Method", *MEASURES, "Seconds a run"], rows) + (
        f"\nGibbs is the mean of the last {AVERAGED} of {SWEEPS} sweeps; VB runs to convergence, for at most "
        f"{ITERATIONS} iterations. Each row averages {arguments.seeds} seeds on each of its sets.\n"
    )
    return text, {"clusters.png": _figure_2(*next(iter(groups.items()))), "time.png": _against_time(groups)}


def _figure_2(name: str, by_method: dict[str, list[Array]]) -> Any:
    figure, axes = new_figure(2, sharex=True, sharey=True)
    rng = np.random.default_rng(0)
    for axis, (method, results) in zip(axes, by_method.items(), strict=True):
        last = np.array([result[-1] for result in results])
        axis.scatter(last[:, CLUSTERS] + rng.uniform(-0.15, 0.15, len(last)), last[:, K_VALUE], s=12, alpha=0.6)
        axis.set(title=f"{method} on {name}", xlabel="clusters found (jittered)")
        axis.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes[0].set_ylabel("K value")
    return figure


def _against_time(groups: dict[str, dict[str, list[Array]]]) -> Any:
    """For the smallest and the largest sets. A run that has converged keeps its last K."""
    names = list(dict.fromkeys([next(iter(groups)), next(reversed(groups))]))
    figure, axes = new_figure(len(names), sharey=True)
    for axis, name in zip(axes, names, strict=True):
        for method, results in groups[name].items():
            times = np.linspace(min(r[1, SECONDS] for r in results), np.median([r[-1, SECONDS] for r in results]), 200)
            curves = [np.interp(times, result[1:, SECONDS], result[1:, K_VALUE]) for result in results]
            axis.plot(times, np.mean(curves, axis=0), label=method)
        axis.set(title=name, xlabel="seconds")
    axes[0].set_ylabel("mean K value")
    axes[0].legend()
    return figure


if __name__ == "__main__":
    parser = Parser(__doc__)
    parser.add_argument("--corpus", required=True, help="its name, for the rows")
    parser.add_argument("--ubm", type=Path, required=True)
    conduct(parser, experiment, files=["ubm"])

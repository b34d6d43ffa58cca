"""The stages of the MoGMM paper's Table 2 and Figure 2, and K against time. Sets csjN-1, csjN-2, ... share a row."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from local.experiment import Stage, check_schedule, conduct, made_by, markdown_table, new_figure, read_settings
from local.runs import Sweep, Trial, keep_best, make_runs
from local.scoring import COLUMNS, Mean, RunScore, SweepScore, read_scores, score_runs
from local.tsv import read_rows
from uoclust.core.options import MogmmGibbsOptions, MogmmVbOptions
from uoclust.engine.results import Run
from uoclust.runtime.runner import Runner

TITLES = {"gibbs": "Gibbs", "vb": "VB"}
Rows = dict[str, dict[str, list[RunScore]]]  # the runs of each row of sets, by the method's title
BySweep = dict[str, list[SweepScore]]  # for each run


@dataclass(frozen=True)
class Settings:
    """conf/mogmm.conf, which says what each is."""

    seeds: int
    start: str
    mean_strength: float
    variance_strength: float
    weight_strength: float
    sweeps: int
    burn_in: int
    split_merge: int
    anneal: float
    iterations: int
    tolerance: float

    def __post_init__(self) -> None:
        check_schedule(self.seeds, self.sweeps, self.burn_in)
        for trial in self.trials("", 1, None):
            trial.options.validate()

    def trials(self, name: str, speakers: int, ubm: Path | None) -> list[Trial]:
        """Every sweep is kept, for K against time."""
        both: dict[str, Any] = {"num_speakers": speakers, "ubm": ubm, "chains": 1, "start": self.start}
        both |= {each: getattr(self, each) for each in ("mean_strength", "variance_strength", "weight_strength")}
        gibbs = MogmmGibbsOptions(
            sweeps=self.sweeps, keep_samples=self.sweeps, split_merge=self.split_merge, anneal=self.anneal, **both
        )
        vb = MogmmVbOptions(iterations=self.iterations, keep_samples=self.iterations, tolerance=self.tolerance, **both)
        return [Trial(name, "gibbs", gibbs, self.sweeps - self.burn_in), Trial(name, "vb", vb)]


def _trials(stage: Stage, settings: Settings) -> list[Trial]:
    """The methods are told the number of speakers, as in the paper."""
    ubm, counts = stage.arguments.ubm, {name: len(set(each.truth.values())) for name, each in stage.sets.items()}
    made_by("trains the UBM", ubm)
    return [trial for name, speakers in counts.items() for trial in settings.trials(name, speakers, ubm)]


def _settings_of_runs(stage: Stage) -> Settings:
    return read_settings(Settings, [made_by("samples", stage.out / "runs") / "settings.conf"])


def sample(stage: Stage) -> None:
    from uoclust.methods import mogmm_gibbs, mogmm_vb
    from uoclust.methods.frame_sampler import Items
    from uoclust.methods.mogmm import Problem

    def run(items: Items, options: Any) -> Run:
        rng = np.random.default_rng([options.seed, 0])  # the stream of the first chain of `uoclust cluster`
        if isinstance(options, MogmmGibbsOptions):
            return mogmm_gibbs.one_run(items, options, rng)
        return mogmm_vb.one_run(items.problem, options, rng)

    @lru_cache(maxsize=1)
    def items_of(name: str) -> Items:
        gibbs, vb = (trial.options for trial in settings.trials(name, 1, stage.arguments.ubm))
        items = Items(Problem(stage.sets[name].summary(gibbs), gibbs, Runner(1)), None)
        for options in (replace(gibbs, sweeps=1), replace(vb, iterations=1)):
            run(items, options)  # so that loading the kernels is not timed
        return items

    def timed(trial: Trial) -> tuple[Run, float]:
        result = run(items_of(trial.set), trial.options)
        return result, result.trace[-1, 2]

    settings = stage.settings(Settings)
    trials = [each for trial in _trials(stage, settings) for each in trial.seeded(settings.seeds)]
    make_runs(stage, "runs", trials, timed, settings=settings)


def best(stage: Stage) -> None:
    keep_best(stage, {f"{trial.set}_{trial.setting}": trial for trial in _trials(stage, _settings_of_runs(stage))})


def score(stage: Stage) -> None:
    score_runs(stage, "runs")


def _row_name(corpus: str, name: str) -> str:
    """The set csj3-1 is in the row CORPUS-3."""
    return f"{corpus}-{name[3]}" if name.startswith("csj") else corpus


def table(stage: Stage) -> None:
    settings, directory = _settings_of_runs(stage), stage.out / "runs"
    rows: Rows = {}
    for run in read_scores(directory):
        rows.setdefault(_row_name(stage.arguments.corpus, run.set), {}).setdefault(TITLES[run.setting], []).append(run)
    lines = []
    for name, by_method in rows.items():
        for method, runs in by_method.items():
            speakers, utterances = runs[0].speakers, np.mean([run.utterances for run in runs])
            lines.append([f"{name} ({speakers} × {utterances / speakers:.3g})", method, *Mean.of(runs).cells()])
    text = markdown_table(["Set (speakers × utterances)", "Method", *COLUMNS], lines) + (
        f"\nGibbs is the mean of the last {settings.sweeps - settings.burn_in} of {settings.sweeps} sweeps; VB runs to "
        f"convergence, for at most {settings.iterations} iterations. Each row averages {settings.seeds} seeds on each "
        "of its sets.\n"
    )

    @cache
    def by_sweep() -> BySweep:
        found: BySweep = {}
        for each in read_rows(directory / "sweep_scores.tsv", SweepScore):
            found.setdefault(each.run, []).append(each)
        return found

    figures = {
        "clusters.png": lambda: _figure_2(rows, by_sweep()),
        "time.png": lambda: _against_time(rows, by_sweep(), directory),
    }
    stage.publish_table(text, figures)


def _figure_2(rows: Rows, by_sweep: BySweep) -> Any:
    """The last sweep of each run on the smallest sets."""
    figure, axes = new_figure(2, sharex=True, sharey=True)
    rng, name = np.random.default_rng(0), next(iter(rows))
    for axis, (method, runs) in zip(axes, rows[name].items(), strict=True):
        last = [by_sweep[run.run][-1] for run in runs]
        clusters = rng.uniform(-0.15, 0.15, len(last)) + [each.clusters for each in last]
        axis.scatter(clusters, [each.k for each in last], s=12, alpha=0.6)
        axis.set(title=f"{method} on {name}", xlabel="clusters found (jittered)")
        axis.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes[0].set_ylabel("K value")
    return figure


def _against_time(rows: Rows, by_sweep: BySweep, directory: Path) -> Any:
    """For the smallest and the largest sets. A run that has converged keeps its last K."""
    names = list(dict.fromkeys([next(iter(rows)), next(reversed(rows))]))
    figure, axes = new_figure(len(names), sharey=True)
    for axis, name in zip(axes, names, strict=True):
        for method, runs in rows[name].items():
            clocks = [[each.seconds for each in read_rows(directory / run.run / "trace.tsv", Sweep)] for run in runs]
            values = [[each.k for each in by_sweep[run.run]] for run in runs]
            times = np.linspace(min(clock[0] for clock in clocks), np.median([clock[-1] for clock in clocks]), 200)
            curves = [np.interp(times, clock, k) for clock, k in zip(clocks, values, strict=True)]
            axis.plot(times, np.mean(curves, axis=0), label=method)
        axis.set(title=name, xlabel="seconds")
    axes[0].set_ylabel("mean K value")
    axes[0].legend()
    return figure


if __name__ == "__main__":
    conduct(__doc__, [sample, best, score, table])

"""The stages of the UO-DPMM paper's Table 2: tune on the first set, then measure both methods on both sets."""

import itertools
import time
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from local.experiment import (
    Stage,
    check_schedule,
    conduct,
    made_by,
    markdown_table,
    new_figure,
    read_settings,
    write_settings,
)
from local.runs import Trial, keep_best, make_runs
from local.scoring import COLUMNS, Mean, by_setting, read_scores, score_runs
from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.core.options import BicOptions, DpmmOptions, flag
from uoclust.engine.results import Run
from uoclust.io.tables import parse_number
from uoclust.runtime.atomic import publishing
from uoclust.runtime.runner import Runner

SET_NAMES = ("Eval. 1", "Eval. 2")


@dataclass(frozen=True)
class Prior:
    """What tuning chooses: exp/dpmm/tuned.conf."""

    mean_strength: float
    variance_strength: float
    log_concentration: float

    def __post_init__(self) -> None:
        DpmmOptions(**asdict(self)).validate()

    @property
    def name(self) -> str:
        return "dpmm_xi{:.12g}_eta{:.12g}_logh{:.12g}".format(*asdict(self).values())


def _bic_name(alpha: float) -> str:
    return f"bic_alpha{alpha:.12g}"


@dataclass(frozen=True)
class Settings:
    """conf/dpmm.conf, which says what each is."""

    log_concentrations: str
    strengths: str
    tuning_seeds: int
    alphas: str
    seeds: int
    sweeps: int
    burn_in: int
    split_merge: int
    anneal: float

    def __post_init__(self) -> None:
        check_schedule(self.seeds, self.sweeps, self.burn_in)
        if self.tuning_seeds < 1:
            raise InputError("--tuning-seeds must be 1 or more")
        for trial in [self.trial("", self.grid()[0]), *self.bic_trials("")]:
            trial.options.validate()

    def numbers(self, name: str) -> list[float]:
        if not (words := getattr(self, name).split()):
            raise InputError(f"{flag(name)} needs one or more numbers")
        return [parse_number(word, flag(name)) for word in words]

    @property
    def grid_seeds(self) -> int:
        return min(self.tuning_seeds, self.seeds)

    def grid(self) -> list[Prior]:
        strengths = self.numbers("strengths")
        return [Prior(*each) for each in itertools.product(strengths, strengths, self.numbers("log_concentrations"))]

    def around(self, tuned: Prior) -> list[Prior]:
        return [replace(tuned, log_concentration=each) for each in self.numbers("log_concentrations")]

    def trial(self, name: str, prior: Prior) -> Trial:
        options = DpmmOptions(sweeps=self.sweeps, split_merge=self.split_merge, anneal=self.anneal, **asdict(prior))
        kept = self.sweeps - self.burn_in
        return Trial(name, prior.name, replace(options, chains=1, keep_samples=kept), kept)

    def bic_trials(self, name: str) -> list[Trial]:
        return [Trial(name, _bic_name(alpha), BicOptions(alpha=alpha)) for alpha in self.numbers("alphas")]


def _run_all(stage: Stage, name: str, trials: list[Trial], **settings: Any) -> None:
    from uoclust.methods import bic, dpmm

    def run(summary: Array, options: Any) -> Run:
        if isinstance(options, DpmmOptions):
            return dpmm.cluster(summary, options, Runner(1)).runs[0]
        labels = bic.cluster(summary, options, Runner(1)).labels
        return Run(labels, np.zeros((0, 3)), labels[None])

    @cache
    def summary_of(name: str, is_bic: bool) -> Array:
        options = BicOptions() if is_bic else DpmmOptions()
        summary = stage.sets[name].summary(options)
        run(summary[:2], options)  # so that loading the kernels is not timed
        return summary

    def timed(trial: Trial) -> tuple[Run, float]:
        summary, started = summary_of(trial.set, isinstance(trial.options, BicOptions)), time.perf_counter()
        return run(summary, trial.options), time.perf_counter() - started

    make_runs(stage, name, trials, timed, **settings)


def _settings_of_runs(stage: Stage) -> tuple[Settings, Prior]:
    runs = made_by("samples", stage.out / "runs")
    return read_settings(Settings, [runs / "settings.conf"]), read_settings(Prior, [runs / "tuned.conf"])


def sample_grid(stage: Stage) -> None:
    settings = stage.settings(Settings)
    trials = [settings.trial(name, prior) for name in stage.sets for prior in settings.grid()]
    _run_all(stage, "tuning", [run for each in trials for run in each.seeded(settings.grid_seeds)], settings=settings)


def score_grid(stage: Stage) -> None:
    score_runs(stage, "tuning")


def choose(stage: Stage) -> None:
    means = map(Mean.of, by_setting(read_scores(stage.out / "tuning")).values())
    grid = {prior.name: prior for prior in read_settings(Settings, [stage.out / "tuning/settings.conf"]).grid()}
    with publishing(stage.out) as scratch:
        write_settings(scratch / "tuned.conf", grid[max(means, key=lambda mean: mean.k).setting])


def sample(stage: Stage) -> None:
    """The tuned prior with every seed, and for the figure its other concentrations with fewer; and BIC."""
    settings, tuned = stage.settings(Settings), read_settings(Prior, [made_by("tunes", stage.out / "tuned.conf")])
    trials = []
    for name in stage.sets:
        trials += settings.trial(name, tuned).seeded(settings.seeds)
        for prior in settings.around(tuned):
            trials += settings.trial(name, prior).seeded(settings.grid_seeds)
        trials += settings.bic_trials(name)
    _run_all(stage, "runs", trials, settings=settings, tuned=tuned)


def best(stage: Stage) -> None:
    settings, tuned = _settings_of_runs(stage)
    keep_best(stage, {name: settings.trial(name, tuned) for name in stage.sets})


def score(stage: Stage) -> None:
    score_runs(stage, "runs")


def table(stage: Stage) -> None:
    (settings, tuned), runs = _settings_of_runs(stage), by_setting(read_scores(stage.out / "runs"))
    sets, alphas = list(dict.fromkeys(name for name, _ in runs)), settings.numbers("alphas")
    by_alpha = [[Mean.of(runs[name, _bic_name(alpha)]) for alpha in alphas] for name in sets]
    by_h = [[Mean.of(runs[name, each.name][: settings.grid_seeds]) for each in settings.around(tuned)] for name in sets]

    rows = []
    for name, title, means in zip(sets, SET_NAMES, by_alpha, strict=True):
        ours = runs[name, tuned.name]
        title += f" ({ours[0].speakers} speakers)"
        rows += [[title, "BIC", f"α = {alpha:g}", *mean.cells()] for alpha, mean in zip(alphas, means, strict=True)]
        rows.append([title, "UO-DPMM", f"log h⁰ = {tuned.log_concentration:g}", *Mean.of(ours).cells()])
    best_alphas = [alphas[np.argmax([mean.k for mean in means])] for means in by_alpha]
    text = markdown_table(["Set", "Method", "Parameter", *COLUMNS], rows) + (
        f"\nTuned on Eval. 1: ξ⁰ = {tuned.mean_strength:g}, η⁰ = {tuned.variance_strength:g}, "
        f"log h⁰ = {tuned.log_concentration:g}. UO-DPMM is the mean of the last {settings.sweeps - settings.burn_in} "
        f"of {settings.sweeps} sweeps over {settings.seeds} seeds. The best α is {best_alphas[0]:g} on Eval. 1 and "
        f"{best_alphas[1]:g} on Eval. 2.\n"
    )
    panels = (settings.numbers("log_concentrations"), by_h, "UO-DPMM", "log h⁰"), (alphas, by_alpha, "BIC", "α")
    stage.publish_table(text, {"robustness.png": lambda: _robustness(*panels)})


def _robustness(*panels: tuple[list[float], list[list[Mean]], str, str]) -> Any:
    figure, axes = new_figure(len(panels), sharey=True)
    for axis, (values, by_set, title, label) in zip(axes, panels, strict=True):
        for name, means in zip(SET_NAMES, by_set, strict=True):
            axis.plot(values, [mean.k for mean in means], "o-", label=name)
        axis.set(title=title, xlabel=label, ylim=(0, 1))
    axes[0].set_ylabel("K value")
    axes[0].legend()
    return figure


if __name__ == "__main__":
    conduct(__doc__, [sample_grid, score_grid, choose, sample, best, score, table])

"""RESULTS.md: each set under the fit that left its fold out."""

from collections.abc import Callable

import numpy as np

from egs.calibration.local import tasks, trials
from egs.calibration.local.pools import Pool
from egs.calibration.local.trials import Outcome
from local.experiment import markdown_table
from uoclust.evidence.embedding.calibration import Calibration
from uoclust.metrics.clustering import score

Fits = dict[str, Calibration]  # by the fold that was left out
_DRAWS, _MANY = 20, 50


def _whole_sets(pools: list[Pool], fits: Fits) -> str:
    cells, columns = dict[str, dict[str, tuple[float, int]]](), list[str]()
    for pool in pools:
        labels = trials.cluster(pool, fits[pool.source.fold]).labels
        columns.append(column := f"{pool.kind}, {pool.condition}" if pool.condition else pool.kind)
        cells.setdefault(pool.source.name, {})[column] = score(pool.truth.tolist(), labels.tolist()).k, labels.max() + 1
    columns = list(dict.fromkeys(columns))
    rows = [
        [name, *("{:.3f} ({})".format(*own[c]) if c in own else "" for c in columns)] for name, own in cells.items()
    ]
    means = [f"{np.mean([own[column][0] for own in cells.values() if column in own]):.3f}" for column in columns]
    return markdown_table(["K (clusters)", *columns], [*rows, ["mean", *means]])


def calibration_error(chances: np.ndarray, is_right: np.ndarray) -> float:
    """The expected calibration error, over ten bins of equal width."""
    return float(np.abs(np.bincount((chances * 10).astype(int).clip(max=9), chances - is_right)).sum() / len(chances))


def _drawn(pools: list[Pool], fits: Fits) -> dict[str, str]:
    rng = np.random.default_rng(2)
    drawn = [(task, fits[task.source.fold]) for task in tasks.mixture(pools, _DRAWS * len(pools), rng)]
    outcomes = [(Outcome.of(task, numbers), numbers) for task, numbers in drawn]
    chances = np.concatenate([each.margins.confidence(numbers) for each, numbers in outcomes])
    k = np.mean([score(each.task.truth.tolist(), each.margins.labels.tolist()).k for each, _ in outcomes])
    errors = [
        each.errors(fits[pool.source.fold].naming_margin)
        for pool in pools
        for each in trials.namings([pool], fits[pool.source.fold], _DRAWS, rng)
    ]
    named, missed = np.mean(errors, axis=0) if errors else (np.nan, np.nan)
    holding = np.mean([each.interval_holds_truth(numbers) for each, numbers in outcomes])
    return {
        "Mean K": f"{k:.3f}",
        "Calibration error": f"{calibration_error(chances, np.concatenate([e.is_right for e, _ in outcomes])):.3f}",
        "Interval holds the count": f"{holding:.0%}",
        "Strangers named": f"{named:.1%}",
        "Known people missed": f"{missed:.1%}",
    }


def _few_who_say_much(pools: list[Pool], fits: Fits) -> str:
    rng, rows = np.random.default_rng(3), []
    for pool in (pool for pool in pools if (np.bincount(pool.truth) >= _MANY).sum() >= 5):
        drawn = [tasks.with_sizes(pool, [500] * (1 + n % 5), _MANY, rng) for n in range(_DRAWS)]
        exact = sum(trials.cluster(task, fits[pool.source.fold]).labels.max() == task.truth.max() for task in drawn)
        rows.append([pool.source.name, pool.kind, f"{exact} of {_DRAWS}"])
    return markdown_table([f"1 to 5 speakers with {_MANY} utterances or more", "Embedding", "Count exact"], rows)


def report(pools: list[Pool], fits: Fits) -> str:
    def where(test: Callable[[Pool], bool]) -> list[Pool]:
        return list(filter(test, pools))

    groups, real = dict.fromkeys(pool.source.group for pool in pools), where(lambda p: not (p.condition or p.width))
    parts = [
        f"## {group}\n\n" + _whole_sets(where(lambda p: p.source.group == group and p.condition in ("", "timed")), fits)  # noqa: B023
        for group in groups
    ]
    measured = {
        f"{kind}, {group}": _drawn([p for p in real if (p.kind, p.source.group) == (kind, group)], fits)
        for kind, group in sorted({(pool.kind, pool.source.group) for pool in real})
    }
    header = ["Drawn tasks", *next(iter(measured.values()))]
    parts.append("## drawn\n\n" + markdown_table(header, [[name, *own.values()] for name, own in measured.items()]))
    return "\n".join([*parts, _few_who_say_much(real, fits)])

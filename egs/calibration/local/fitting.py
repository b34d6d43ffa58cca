"""Fitting every number of a `Calibration`: those that decide labels by search, and those of doubt after them."""

import json
import math
from pathlib import Path

import numpy as np
from scipy import optimize

from egs.calibration.local import tasks, trials
from egs.calibration.local.pools import NETWORK, Pool
from egs.calibration.local.search import rounded, search
from egs.calibration.local.trials import Outcome
from uoclust.core.arrays import Array
from uoclust.evidence.embedding.calibration import Calibration
from uoclust.metrics.clustering import score

START = Path(__file__).parent.parent / "conf/start.json"  # each searched number's first value, and its log step
_OF_DOUBT = ("lead_slope", "merge_slope", "merge_bias", "merge_snr_slope")
_TASKS = 80  # in a generation
_COSTLY = 300  # utterances kept of a pool with supervectors
_COUNT_WEIGHT = 0.08
_PRIOR = 0.001  # the loss of being one step from the start
COVERAGE, STRANGERS_NAMED = 0.85, 0.015  # what the count's interval and the naming margin are set to give


def loss(task: Pool, numbers: Calibration) -> float:
    """The root keeps an easy task's few errors from counting for nothing beside a hard one's many."""
    scores = score(task.truth.tolist(), trials.cluster(task, numbers).labels.tolist())
    return math.sqrt(1.01 - scores.k) + _COUNT_WEIGHT * abs(math.log(scores.clusters / scores.speakers))


def _search(
    start: Calibration, steps: dict[str, list[float]], pools: list[Pool], generations: int, count: int, simulated: float
) -> Calibration:
    def draw(rng: np.random.Generator) -> list[Pool]:
        return tasks.mixture(pools, count, rng, simulated)

    found = search(steps, draw, lambda task, values: loss(task, start._replace(**values)), generations, _PRIOR)
    return start._replace(**found)


def _fit_confidence(numbers: Calibration, outcomes: list[Outcome]) -> Calibration:
    def cross_entropy(values: Array) -> float:
        trial, total = numbers._replace(**dict(zip(_OF_DOUBT, values.tolist(), strict=True))), 0.0
        for each in outcomes:
            chances = each.margins.confidence(trial).clip(1e-4, 1 - 1e-4)
            total -= np.log(np.where(each.is_right, chances, 1 - chances)).sum()
        return total / sum(len(each.is_right) for each in outcomes)

    best = optimize.minimize(cross_entropy, np.full(len(_OF_DOUBT), 0.5), method="L-BFGS-B").x
    return numbers._replace(**dict(zip(_OF_DOUBT, best.tolist(), strict=True)))


def fit_labelling(pools: list[Pool], generations: int) -> Calibration:
    """The numbers that decide labels."""
    start, rng = json.loads(START.read_bytes()), np.random.default_rng(1)
    numbers = Calibration(**dict.fromkeys(Calibration._fields, 0.0) | {name: each[0] for name, each in start.items()})
    of_supervector = {name: each for name, each in start.items() if name.startswith("supervector")}
    others = {name: each for name, each in start.items() if name not in of_supervector}
    plain = [pool for pool in pools if not pool.width]
    numbers = _search(numbers, others, plain, generations, _TASKS, 0.06)
    if costly := [pool.at(rng.permutation(len(pool.truth))[:_COSTLY]) for pool in pools if pool.width]:
        numbers = _search(numbers, of_supervector, costly, 1 + generations // 8, _TASKS // 5, 0)
    return numbers


def fit_doubt(numbers: Calibration, pools: list[Pool], generations: int) -> dict[str, object]:
    """The rest of the numbers, and with them the contents of calibration.json."""
    plain, rng = [pool for pool in pools if not pool.width], np.random.default_rng(1)
    outcomes = [Outcome.of(task, numbers) for task in tasks.mixture(plain, 10 * generations, rng, 0.06)]
    numbers = _fit_confidence(numbers, outcomes)
    for spread in np.geomspace(0.5, 50, 40).tolist():
        numbers = numbers._replace(count_spread=spread)
        if np.mean([each.interval_holds_truth(numbers) for each in outcomes]) >= COVERAGE:
            break
    namings = trials.namings(
        [p for p in plain if p.kind == NETWORK and not p.condition], numbers, 1 + generations // 3, rng
    )
    for margin in np.arange(0, 50, 0.25).tolist():
        numbers = numbers._replace(naming_margin=margin)
        if np.mean([each.errors(margin)[0] for each in namings]) <= STRANGERS_NAMED:
            break
    inferred = {
        "cosine": [each.margins.cosine for each in outcomes],
        "shared": [each.shared for each in outcomes],
        "size": [each.task.rows.shape[1] - 2 for each in outcomes],
    }
    return {
        "format": 1,
        "numbers": rounded(numbers._asdict()),
        "seen": {name: [round(float(min(v)), 3), round(float(max(v)), 3)] for name, v in inferred.items()},
    }

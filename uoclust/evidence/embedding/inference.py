"""Up to DENSE embeddings are clustered together; more get a scoring model from a sample, and shards."""

import math
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array, ArrayDict, first_seen_order
from uoclust.core.grouping import in_first_seen_order, sum_by_label
from uoclust.core.options import AutoOptions
from uoclust.encoders.encoding import Embeddings
from uoclust.engine.cannot_link import CannotLink
from uoclust.engine.inverted_lists import nearest_rows
from uoclust.engine.odds import SpeakerTable, directions_of_rows
from uoclust.engine.results import Clustering, Run
from uoclust.engine.table import ANCHORS
from uoclust.evidence.embedding.calibration import Calibration, shipped
from uoclust.evidence.embedding.certainty import Margins
from uoclust.evidence.embedding.scoring import Inferred, ScoringModel, infer
from uoclust.evidence.embedding.sharded import Sharded
from uoclust.runtime.runner import Runner
from uoclust.runtime.shards import Rows

DENSE = 3000
_FEW_PAIRS = 0.1  # a sample shows too little of one speaker's spread if under this share of it joins another


class Fit(NamedTuple):
    """What an update needs to carry on."""

    scoring: ScoringModel
    table: Array  # each speaker's sums
    sample: Array  # the items that the scoring model was inferred from


def margins_of(found: Inferred) -> tuple[Margins, Array]:
    """By utterance; and the speakers' sums."""
    table = sum_by_label(found.items, found.item_labels)
    choices = SpeakerTable(found.scoring.plda, table).choices(found.items, found.item_labels)
    leads = np.where(found.items[:, ANCHORS] > 0, np.inf, choices.lead(choices.present))
    table, labels = in_first_seen_order(table, found.labels)
    return Margins.of(found.scoring, table, labels, leads[found.item_of]), table


def summarised(margins: Margins, calibration: Calibration, bounds: tuple[int, float]) -> ArrayDict:
    posterior = margins.count_posterior(calibration, bounds)
    return {
        "confidence": margins.confidence(calibration),
        "count_posterior": np.array(list(posterior.items())),
        "objective": margins.leads[np.isfinite(margins.leads)].sum(dtype=float),
    }


def infer_apart(
    rows: Array, width: int, numbers: Calibration, known: Array | None, bounds: tuple[int, float], apart: CannotLink
) -> Inferred:
    found = infer(rows, width, numbers, known, bounds, apart=apart.matrix())
    table, is_vouched = sum_by_label(found.items, found.item_labels), None if known is None else known >= 0
    found.item_labels[found.item_of] = apart.parted(
        found.scoring.plda, lambda at: found.scoring.items(rows[at]), table, found.labels, is_vouched
    )[1]
    return found


def _together(
    embeddings: Embeddings, options: AutoOptions, known: Array | None, numbers: Calibration, apart: CannotLink | None
) -> ArrayDict:
    given = embeddings.rows[:], embeddings.encoding.width, numbers, known, options.bounds
    found = infer_apart(*given, apart) if apart else infer(*given)
    margins, table = margins_of(found)
    state = {"table": table, "labels": margins.labels, "sample": np.arange(len(margins.labels))}
    return found.scoring.arrays() | state | summarised(margins, numbers, options.bounds)


def _nearest_others(scoring: ScoringModel, rows: Rows, seeds: Array, among: Array, runner: Runner) -> Array:
    def directions(at: Array) -> Array:
        return directions_of_rows(scoring.items(rows[at]))

    return among[nearest_rows(directions(seeds), lambda block: directions(among[block]), len(among), 1, runner)[:, 0]]


def _from_sample(
    embeddings: Embeddings, options: AutoOptions, runner: Runner, known: Array, numbers: Calibration
) -> ArrayDict:
    """If a random sample holds few pairs of one speaker, some of it gives way to the others' nearest neighbours."""
    rows, bounds = embeddings.rows, (1, options.bounds[1] if known.max() < 0 else math.inf)

    def inferred(sample: Array, log_concentration: float | None) -> Inferred:
        among = known[sample].astype(np.int64)
        among[among >= 0] = first_seen_order(among[among >= 0])
        return infer(rows[sample], embeddings.encoding.width, numbers, among, bounds, log_concentration)

    shuffled = np.random.default_rng(options.seed).permutation(len(rows))
    found = inferred(sample := np.sort(shuffled[:DENSE]), None)
    if has_few_pairs := (joined := DENSE - int(found.labels.max())) < _FEW_PAIRS * DENSE:
        # Among these, a seed has about one partner. The nearest of many would be too near.
        seeds, among = shuffled[: DENSE // 6], np.sort(shuffled[DENSE // 6 : DENSE**2 // (2 * joined)])
        sample = np.union1d(shuffled[: DENSE - len(seeds)], _nearest_others(found.scoring, rows, seeds, among, runner))
        found = inferred(sample, found.scoring.log_concentration)
    return found.scoring.arrays() | {"sample": sample, "has_few_pairs": np.array(has_few_pairs)}


def _in_shards(
    embeddings: Embeddings,
    options: AutoOptions,
    runner: Runner,
    known: Array | None,
    numbers: Calibration,
    apart: CannotLink | None,
) -> ArrayDict:
    known = np.full(len(embeddings.rows), -1, np.int8) if known is None else known
    part = runner.phase("scale", 1, lambda _: _from_sample(embeddings, options, runner, known, numbers))[0]
    scoring, rows, vouched = ScoringModel.of_arrays(part), embeddings.rows, np.flatnonzero(known >= 0)
    anchors = np.zeros((int(known.max()) + 1, scoring.items(rows[:1]).shape[1]))
    anchors[:, ANCHORS] = 1
    sharded = Sharded(scoring, rows, np.flatnonzero(known < 0).astype(np.int32), anchors, runner)
    sharded.add(vouched, known[vouched])
    state = sharded.run(options.seed, options.bounds, rescales=bool(part["has_few_pairs"]) and not len(anchors))
    state.labels[vouched] = state.started[known[vouched]]
    scoring, table, labels, leads = sharded.scoring, state.table, state.labels, state.leads
    if apart:
        table, labels = apart.parted(scoring.plda, lambda at: scoring.items(rows[at]), table, labels, known >= 0)
        leads[labels != state.labels] = 0
    del sharded, state
    table, labels = in_first_seen_order(table, labels)
    found = summarised(Margins.of(scoring, table, labels, leads, runner), numbers, options.bounds)
    return part | scoring.arrays() | found | {"table": table, "labels": labels}


def cluster_embeddings(
    embeddings: Embeddings,
    options: AutoOptions,
    runner: Runner,
    known: Array | None = None,
    calibration: Calibration | None = None,
    apart: CannotLink | None = None,
) -> Clustering:
    numbers = calibration or shipped()
    if len(embeddings.rows) <= DENSE:
        part = runner.phase("clustering", 1, lambda _: _together(embeddings, options, known, numbers, apart))[0]
    else:
        part = _in_shards(embeddings, options, runner, known, numbers, apart)
    result = result_of(part)
    if known is not None and result.confidence is not None:
        result.confidence[known >= 0] = 1
    return result


def result_of(part: ArrayDict) -> Clustering:
    labels, objective = part["labels"], float(part["objective"])
    return Clustering(
        labels=labels,
        objective=objective,
        runs=[Run(labels, np.array([[objective, len(part["table"]), 0]]), np.zeros((0, len(labels)), np.int64))],
        confidence=part["confidence"],
        count_posterior={int(count): float(chance) for count, chance in part["count_posterior"]},
        fit=Fit(ScoringModel.of_arrays(part), part["table"], part["sample"]),
    )

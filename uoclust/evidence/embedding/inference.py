"""Up to DENSE embeddings are clustered together; more get a scoring model from a sample, and shards."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array, ArrayDict, blocks, first_seen_order, unit
from uoclust.core.grouping import sum_by_label
from uoclust.core.options import AutoOptions
from uoclust.encoders.encoding import Embeddings
from uoclust.engine.assignment import in_first_seen_order
from uoclust.engine.cannot_link import CannotLink
from uoclust.engine.odds import DIRECTION, SpeakerTable
from uoclust.engine.results import Clustering, Run
from uoclust.engine.shards import Sharded
from uoclust.engine.table import ANCHORS
from uoclust.evidence.embedding.calibration import Calibration, shipped
from uoclust.evidence.embedding.certainty import Margins
from uoclust.evidence.embedding.scoring import Inferred, ScoringModel, infer
from uoclust.runtime.runner import Runner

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
        "objective": margins.leads[np.isfinite(margins.leads)].sum(),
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
    given = embeddings.rows, embeddings.encoding.width, numbers, known, options.bounds
    found = infer_apart(*given, apart) if apart else infer(*given)
    margins, table = margins_of(found)
    state = {"table": table, "labels": margins.labels, "sample": np.arange(len(margins.labels))}
    return found.scoring.arrays() | state | summarised(margins, numbers, options.bounds)


def _nearest_others(scoring: ScoringModel, rows: Array, seeds: Array, runner: Runner) -> Array:
    def directions(some: Array) -> Array:
        return unit(scoring.items(some)[:, DIRECTION:].astype(np.float32))

    def nearest_in(block: slice) -> Array:
        cosines = probes @ directions(rows[block]).T
        inside = np.flatnonzero((block.start <= seeds) & (seeds < block.stop))
        cosines[inside, seeds[inside] - block.start] = -1
        return np.array([cosines.max(axis=1), block.start + cosines.argmax(axis=1)])

    probes = directions(rows[seeds])
    cosines, indices = np.stack(list(runner.each(nearest_in, blocks(len(rows), 8192))), axis=1)
    return indices[cosines.argmax(axis=0), np.arange(len(seeds))].astype(np.int64)


def _from_sample(
    embeddings: Embeddings, options: AutoOptions, runner: Runner, known: Array, numbers: Calibration
) -> ArrayDict:
    """If a random sample holds few pairs of one speaker, some of it gives way to the others' nearest neighbours."""
    rows, bounds = embeddings.rows, (1, options.bounds[1] if known.max() < 0 else math.inf)

    def inferred(sample: Array, log_concentration: float | None) -> Inferred:
        among = known[sample]
        among[among >= 0] = first_seen_order(among[among >= 0])
        return infer(rows[sample], embeddings.encoding.width, numbers, among, bounds, log_concentration)

    shuffled = np.random.default_rng(options.seed).permutation(len(rows))[:DENSE]
    found = inferred(sample := np.sort(shuffled), None)
    if found.labels.max() > (1 - _FEW_PAIRS) * DENSE:
        seeds = shuffled[: DENSE // 6]
        sample = np.union1d(shuffled[: DENSE - len(seeds)], _nearest_others(found.scoring, rows, seeds, runner))
        found = inferred(sample, found.scoring.log_concentration)
    return found.scoring.arrays() | {"sample": sample}


def _in_shards(
    embeddings: Embeddings,
    options: AutoOptions,
    runner: Runner,
    known: Array | None,
    numbers: Calibration,
    apart: CannotLink | None,
) -> ArrayDict:
    def items_at(indices: Array) -> Array:
        return scoring.items(embeddings.rows[indices])

    known = np.full(len(embeddings.rows), -1) if known is None else known
    part = runner.phase("scale", 1, lambda _: _from_sample(embeddings, options, runner, known, numbers))[0]
    scoring = ScoringModel.of_arrays(part)
    sharded = Sharded(scoring.plda, items_at, known, options.seed, runner)
    table, labels, leads = sharded.run(options.bounds)
    if apart:
        table, parted = apart.parted(sharded.model, items_at, table, labels, known >= 0)
        leads[parted != labels] = 0
        table, labels = in_first_seen_order(table, parted)
    scoring = replace(scoring, log_concentration=sharded.model.log_concentration)
    found = summarised(Margins.of(scoring, table, labels, leads), numbers, options.bounds)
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

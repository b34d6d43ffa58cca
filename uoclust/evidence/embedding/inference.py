"""Up to DENSE points are clustered together; more get a space from a sample, and shards."""

import math
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array, ArrayDict, first_seen_order
from uoclust.core.options import AutoOptions
from uoclust.encoders.encoding import Embeddings
from uoclust.engine.chain import Schedule, sample
from uoclust.engine.partition import Partition
from uoclust.engine.priors import PartitionPrior, chinese_restaurant
from uoclust.engine.results import Clustering, Run
from uoclust.engine.table import ANCHORS
from uoclust.evidence.embedding.candidates import current
from uoclust.evidence.embedding.confidence import confidence, fit_of
from uoclust.evidence.embedding.search import restless
from uoclust.evidence.embedding.sharded import Sharded
from uoclust.evidence.embedding.space import Layout, Space, infer
from uoclust.evidence.embedding.table import in_first_seen_order
from uoclust.runtime.runner import Runner

DENSE = 3000
_SAMPLES = 40
_DOUBT, _NEGLIGIBLE = 4.0, 8.0  # nats; the count's posterior leaves out items this sure, and moves this unlikely


class Fit(NamedTuple):
    """What an update needs to carry on."""

    space: Space
    table: Array  # each speaker's sums
    sample: Array  # the utterances that the space was inferred from


def _explore(partition: Partition, rng: np.random.Generator, runner: Runner) -> Array:
    """The trace of a chain that starts at the mode, and moves the items that are in any doubt there."""
    partition.forget_beyond(_NEGLIGIBLE)
    doubtful = restless(partition, _DOUBT, least=-1e-6)  # adopted strays stay

    def sweep(temperature: float) -> None:
        partition.gibbs(rng, temperature, rng.permutation(doubtful))

    return sample(partition, Schedule(_SAMPLES, split_merge=2), rng, runner, sweep).trace


def explore_merges(space: Space, table: Array, prior: PartitionPrior, seed: int, runner: Runner) -> Array:
    """The same with clusters kept whole, and only those that have a neighbour they might merge with."""
    slots, _, gains = space.speakers(table).choices(table, np.arange(len(table)))
    likeliest = np.argsort(-gains[:, 1], kind="stable")[: np.clip((gains[:, 1] > -_DOUBT).sum(), 1, DENSE // 2)]
    close = np.union1d(likeliest, slots[likeliest, 1].clip(0))
    rest = len(table) - len(close)
    local = chinese_restaurant(space.log_concentration, len(close)).bounded(prior.fewest - rest, prior.most - rest)
    partition = Partition(space.model, table[close], local, np.arange(len(close)))
    return _explore(partition, np.random.default_rng(seed), runner) + np.array([0, rest, 0])


def _together(points: Embeddings, options: AutoOptions, runner: Runner, known: Array | None) -> ArrayDict:
    rng = np.random.default_rng(options.seed)
    space, partition, item_of = infer(
        points.rows, Layout(points.encoding.width, points.pooled), known, options.bounds, rng
    )
    choices = space.speakers(partition.sums).choices(partition.table.items, partition.labels)
    fits = np.where(partition.table.items[:, ANCHORS] > 0, np.inf, fit_of(choices, current(choices)))
    table, labels = in_first_seen_order(partition.sums, partition.labels[item_of])
    found = {"table": table, "labels": labels, "confidence": confidence(fits[item_of], labels)}
    return (
        space.arrays() | found | {"objective": np.array(partition.log_joint), "trace": _explore(partition, rng, runner)}
    )


def _in_shards(
    points: Embeddings, chosen: Array, options: AutoOptions, runner: Runner, known: Array | None
) -> ArrayDict:
    known = np.full(len(points.rows), -1) if known is None else known

    def fit_space(_: int) -> ArrayDict:
        among = known[chosen]
        among[among >= 0] = first_seen_order(among[among >= 0])
        rng, bounds = np.random.default_rng(options.seed), (1, options.bounds[1] if known.max() < 0 else math.inf)
        return infer(points.rows[chosen], Layout(points.encoding.width, points.pooled), among, bounds, rng)[0].arrays()

    arrays = runner.phase("space", 1, fit_space)[0]
    space = Space.of_arrays(arrays)
    prior = chinese_restaurant(space.log_concentration, len(known)).bounded(*options.bounds)
    found = Sharded(space, points.rows, known, options.seed, runner).run(prior)
    found["confidence"] = confidence(found.pop("fits"), found["labels"])
    return arrays | found | {"trace": explore_merges(space, found["table"], prior, options.seed, runner)}


def cluster_points(points: Embeddings, options: AutoOptions, runner: Runner, known: Array | None = None) -> Clustering:
    count = len(points.rows)
    chosen = np.sort(np.random.default_rng(options.seed).permutation(count)[:DENSE])
    if count <= DENSE:
        part = runner.phase("clustering", 1, lambda _: _together(points, options, runner, known))[0]
    else:
        part = _in_shards(points, chosen, options, runner, known)
    return result_of(part, Fit(Space.of_arrays(part), part["table"], chosen))


def result_of(part: ArrayDict, fit: Fit) -> Clustering:
    counts, visits = np.unique(part["trace"][:, 1].astype(int), return_counts=True)
    return Clustering(
        labels=part["labels"],
        objective=float(part["objective"]) if "objective" in part else None,
        runs=[Run(part["labels"], part["trace"], np.zeros((0, len(part["labels"])), np.int64))],
        confidence=part["confidence"],
        count_posterior=dict(zip(counts.tolist(), (visits / visits.sum()).tolist(), strict=True)),
        fit=fit,
    )

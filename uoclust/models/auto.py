"""The default method. Up to DENSE utterances are clustered together; more get a space from a sample, and shards."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uoclust.arrays import Array, Part, by_utterance, first_seen_order
from uoclust.auto.candidates import current
from uoclust.auto.confidence import confidence, fit_of
from uoclust.auto.points import Encoding, Points, choose_encoding, read_points
from uoclust.auto.screening import Screening
from uoclust.auto.search import restless
from uoclust.auto.sharded import Sharded
from uoclust.auto.space import Layout, Space, infer
from uoclust.auto.table import in_first_seen_order
from uoclust.encoders.network import Network
from uoclust.encoders.pretrained import Pretrained
from uoclust.engine.chain import Schedule, sample
from uoclust.engine.partition import Partition
from uoclust.engine.priors import PartitionPrior, chinese_restaurant
from uoclust.engine.table import ANCHORS
from uoclust.errors import InputError
from uoclust.options import AutoOptions
from uoclust.results import Clustering, Run
from uoclust.runner import Runner
from uoclust.speech import Speech

DENSE = 3000
MAX_UTTERANCES = 10_000_000
_SAMPLES = 40
_DOUBT, _NEGLIGIBLE = 4.0, 8.0  # nats; the count's posterior leaves out items this sure, and moves this unlikely


class Fit(NamedTuple):
    """What an update needs to carry on."""

    space: Space
    table: Array  # each speaker's sums
    sample: Array  # the utterances that the space was inferred from


class Reading(NamedTuple):
    """What the method keeps of each utterance."""

    points: Points  # with a large network, the rows are the shipped one's until `items_of` replaces them
    has_speech: Array
    large: tuple[Speech, Pretrained] | None = None


class Items(NamedTuple):
    """What is clustered. An utterance is an item of its own, unless a large network had no need to hear it."""

    points: Points
    item_of: Array  # -1 for an utterance without speech


def summarise(speech: Speech, options: AutoOptions, earlier: Encoding | None = None) -> Reading:
    if len(speech.keys) > MAX_UTTERANCES:
        raise InputError(f"one run takes at most {MAX_UTTERANCES:,} utterances; add the rest with `uoclust update`")
    encoding, network = choose_encoding(speech, options, earlier)
    if isinstance(network, Pretrained) and not encoding.source:
        return Reading(*read_points(speech, encoding, Network()), (speech, network))
    return Reading(*read_points(speech, encoding, network))


def items_of(reading: Reading, options: AutoOptions, runner: Runner, known: Array | None = None) -> Items:
    """An utterance whose speaker is known has speech, whatever the detector says."""
    points, is_known = reading.points, np.zeros(len(reading.has_speech), bool) if known is None else known >= 0
    kept, item_of = np.flatnonzero(reading.has_speech | is_known), np.full(len(is_known), -1)
    rows, item_of[kept] = points.rows if len(kept) == len(item_of) else points.rows[kept], np.arange(len(kept))

    def labels_of(rows: Array) -> Array:
        return cluster_points(points._replace(rows=rows), AutoOptions(seed=options.seed), Runner(runner.threads)).labels

    if reading.large and len(kept):
        (speech, network), vouched = reading.large, np.flatnonzero(is_known[kept])
        screening = Screening(speech.among([speech.keys[index] for index in kept.tolist()]), rows, network)
        rows, item_of[kept] = screening.items(
            labels_of, runner, options.seed, vouched, options.bounds[0] + len(vouched)
        )
    return Items(points._replace(rows=rows), item_of)


def cluster(reading: Reading, options: AutoOptions, runner: Runner, known: Array | None = None) -> Clustering:
    """The result is by utterance. Its `fit` holds the items, and the result by item."""
    points, item_of = items = items_of(reading, options, runner, known)
    if not len(points.rows) and not (options.num_speakers or options.min_speakers):
        return Clustering(item_of, confidence=np.zeros(len(item_of)), count_posterior={0: 1.0})
    known_items = np.full(len(points.rows), -1)
    if known is not None:
        known_items[item_of[known >= 0]] = known[known >= 0]
    options.check_count(len(known_items), int(known_items.max(initial=-1)) + 1, int((known_items >= 0).sum()))
    result = cluster_points(points, options, runner, None if known is None else known_items)
    assert result.confidence is not None
    labels, confidence = by_utterance(result.labels, item_of, -1), by_utterance(result.confidence, item_of, 0)
    runs = [run._replace(labels=labels, samples=np.zeros((0, len(labels)), np.int64)) for run in result.runs]
    return replace(result, labels=labels, runs=runs, confidence=confidence, fit=(items, result))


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


def _together(points: Points, options: AutoOptions, runner: Runner, known: Array | None) -> Part:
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


def _in_shards(points: Points, chosen: Array, options: AutoOptions, runner: Runner, known: Array | None) -> Part:
    known = np.full(len(points.rows), -1) if known is None else known

    def fit_space(_: int) -> Part:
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


def cluster_points(points: Points, options: AutoOptions, runner: Runner, known: Array | None = None) -> Clustering:
    count = len(points.rows)
    chosen = np.sort(np.random.default_rng(options.seed).permutation(count)[:DENSE])
    if count <= DENSE:
        part = runner.phase("clustering", 1, lambda _: _together(points, options, runner, known))[0]
    else:
        part = _in_shards(points, chosen, options, runner, known)
    return result_of(part, Fit(Space.of_arrays(part), part["table"], chosen))


def result_of(part: Part, fit: Fit) -> Clustering:
    counts, visits = np.unique(part["trace"][:, 1].astype(int), return_counts=True)
    return Clustering(
        labels=part["labels"],
        objective=float(part["objective"]) if "objective" in part else None,
        runs=[Run(part["labels"], part["trace"], np.zeros((0, len(part["labels"])), np.int64))],
        confidence=part["confidence"],
        count_posterior=dict(zip(counts.tolist(), (visits / visits.sum()).tolist(), strict=True)),
        fit=fit,
    )

"""The default method. Utterances become embeddings, and those with speech are clustered."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array, by_utterance
from uoclust.core.errors import InputError
from uoclust.core.options import AutoOptions
from uoclust.data.flags import Flag
from uoclust.data.speech import Speech
from uoclust.encoders.encoding import Embeddings, Encoding, choose_encoding, read_embeddings
from uoclust.encoders.network import Network
from uoclust.encoders.pretrained import Pretrained
from uoclust.engine.results import Clustering
from uoclust.evidence.embedding.inference import cluster_embeddings
from uoclust.methods.screening import Screening
from uoclust.runtime.runner import Runner
from uoclust.runtime.shards import rows_where

MAX_UTTERANCES = 50_000_000


class Reading(NamedTuple):
    """What the method keeps of each utterance."""

    embeddings: Embeddings  # with a large network, the rows are the shipped one's until `items_of` replaces them
    flags: Array
    large: tuple[Speech, Pretrained] | None = None


class EmbeddedItems(NamedTuple):
    """What is clustered. An utterance is an item of its own, unless a large network had no need to hear it."""

    embeddings: Embeddings
    item_of: Array  # -1 for an utterance without speech
    flags: Array  # by utterance too


def summarise(speech: Speech, options: AutoOptions, earlier: Encoding | None = None) -> Reading:
    if len(speech.keys) > MAX_UTTERANCES:
        raise InputError(f"one run takes at most {MAX_UTTERANCES:,} utterances; add the rest with `uoclust update`")
    encoding, network = choose_encoding(speech, options, earlier)
    if isinstance(network, Pretrained) and not encoding.source:
        return Reading(*read_embeddings(speech, encoding, Network()), (speech, network))
    return Reading(*read_embeddings(speech, encoding, network, may_stay_on_disk=True))


def items_of(reading: Reading, options: AutoOptions, runner: Runner, known: Array | None = None) -> EmbeddedItems:
    """An utterance whose speaker is known has speech, whatever the detector says."""
    embeddings, is_known = reading.embeddings, np.zeros(len(reading.flags), bool) if known is None else known >= 0
    kept, item_of = np.flatnonzero((reading.flags != Flag.NOSPEECH) | is_known), np.full(len(is_known), -1, np.int32)
    rows = embeddings.rows if len(kept) == len(item_of) else rows_where(embeddings.rows, kept)
    item_of[kept] = np.arange(len(kept))

    def labels_of(rows: Array) -> Array:
        return cluster_embeddings(
            embeddings._replace(rows=rows), AutoOptions(seed=options.seed), Runner(runner.threads)
        ).labels

    if reading.large and len(kept):
        (speech, network), vouched = reading.large, np.flatnonzero(is_known[kept])
        screening = Screening(speech.among(kept), rows[:], network)
        rows, item_of[kept] = screening.items(
            labels_of, runner, options.seed, vouched, options.bounds[0] + len(vouched)
        )
    return EmbeddedItems(embeddings._replace(rows=rows), item_of, reading.flags)


def cluster(reading: Reading, options: AutoOptions, runner: Runner, known: Array | None = None) -> Clustering:
    """The result is by utterance. Its `fit` holds the items, and the result by item."""
    embeddings, item_of, _ = items = items_of(reading, options, runner, known)
    if not len(embeddings.rows) and not (options.num_speakers or options.min_speakers):
        return Clustering(item_of, confidence=np.zeros(len(item_of)), count_posterior={0: 1.0})
    known_items = np.full(len(embeddings.rows), -1, np.int32)
    if known is not None:
        known_items[item_of[known >= 0]] = known[known >= 0]
    options.check_count(len(known_items), int(known_items.max(initial=-1)) + 1, int((known_items >= 0).sum()))
    result = cluster_embeddings(embeddings, options, runner, None if known is None else known_items)
    assert result.confidence is not None
    labels, confidence = by_utterance(result.labels, item_of, -1), by_utterance(result.confidence, item_of, 0)
    runs = [run._replace(labels=labels, samples=np.zeros((0, len(labels)), np.int64)) for run in result.runs]
    return replace(result, labels=labels, runs=runs, confidence=confidence, fit=(items, result))

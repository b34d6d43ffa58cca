"""Speakers across recordings, from the voices that diarization found in each."""

from typing import Any

import numpy as np

from uoclust.archive.model import Batch
from uoclust.core.arrays import Array, evenly_spaced, first_seen_order
from uoclust.core.options import AutoOptions
from uoclust.core.texts import Texts
from uoclust.engine.cannot_link import FORBIDDEN, CannotLink
from uoclust.engine.results import Clustering
from uoclust.evidence.embedding import inference
from uoclust.evidence.embedding.calibration import shipped_for_voices
from uoclust.evidence.embedding.scoring import infer
from uoclust.runtime.runner import Runner


def voices_apart(recordings: Texts, item_of: Array, origin_of: Array, origins: list[dict[str, Any]]) -> CannotLink:
    """The first three are by turn. Where the user gave a recording's count, no evidence can lower it."""
    items, firsts = np.unique(item_of, return_index=True)
    firsts = firsts[items >= 0]  # an excluded turn has no voice
    counted = [set(origin.get("counted", ())) for origin in origins]
    bounds = [origin.get("bounds", {}) for origin in origins]
    is_bounded = [bool(own.get("num_speakers") or own.get("min_speakers")) for own in bounds]
    is_given = [is_bounded[origin_of[turn]] or recordings[turn] in counted[origin_of[turn]] for turn in firsts]
    groups = first_seen_order(recordings.array[firsts])
    return CannotLink(groups, np.where(is_given, FORBIDDEN, shipped_for_voices().overwhelming))


def apart_within(batch: Batch) -> CannotLink:
    return voices_apart(batch.roster.recordings, batch.item_of, np.zeros_like(batch.item_of), [batch.origin])


def link(batch: Batch, seed: int, runner: Runner) -> Clustering:
    numbers, options = shipped_for_voices().calibration, AutoOptions(seed=seed)
    return inference.cluster_embeddings(batch.embeddings, options, runner, None, numbers, apart_within(batch))


def unlinked(batch: Batch, confidence: Array) -> Clustering:
    """Each voice as a speaker, with the scoring model that linking would use, so that an update can."""
    rows, labels = batch.embeddings.rows[:], np.arange(len(confidence))
    sample, width = evenly_spaced(labels, inference.DENSE), batch.embeddings.encoding.width
    apart = apart_within(batch).at(sample).matrix()
    scoring = infer(rows[sample], width, shipped_for_voices().calibration, apart=apart).scoring
    fit = inference.Fit(scoring, scoring.items(rows), sample)
    return Clustering(labels=labels, objective=0.0, runs=[], confidence=confidence, fit=fit)

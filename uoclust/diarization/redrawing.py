"""The HMM pass, which gives every unit one of a table's speakers. The equations are in docs/diarization.md."""

from typing import NamedTuple

import numpy as np

from uoclust.activity.protocol import LOCAL_SPEAKERS
from uoclust.core.arrays import Array
from uoclust.core.grouping import sum_by_label
from uoclust.diarization.calibration import Numbers
from uoclust.diarization.units import Units
from uoclust.encoders.streams import Stream
from uoclust.engine.hmm import best_path
from uoclust.engine.odds import SpeakerTable, log_odds
from uoclust.evidence.embedding.scoring import Inferred

_BARRED = -1e6  # nats


class Chains(NamedTuple):
    """Local speakers' units in order of time. Whoever speaks first in a window continues whoever spoke last."""

    order: Array
    costs: Array  # of a change of speaker at each place in the order

    @classmethod
    def of(cls, units: Units, numbers: Numbers) -> Chains:
        tracks = units.tracks - units.tracks.min()
        chain_of, by_time = np.arange(tracks.max() + 1), np.argsort(units.spans[:, 0], kind="stable")
        alone = by_time[~units.is_overlap[by_time]]
        for last in np.flatnonzero(np.diff(units.tracks[alone] // LOCAL_SPEAKERS)):
            chain_of[tracks[alone[last + 1]]] = chain_of[tracks[alone[last]]]
        order = by_time[np.argsort(chain_of[tracks[by_time]], kind="stable")]
        spans, tracks = units.spans[order], tracks[order]
        follows_pause = (spans[1:, 0] > spans[:-1, 1]) | units.starts_segment[order[1:]]
        costs = np.where(follows_pause, numbers.change_at_pause, numbers.change_in_speech)
        costs[np.diff(tracks) != 0] *= numbers.change_across_windows
        return cls(order, np.append(0, costs * (np.diff(chain_of[tracks]) == 0)))

    def decode(self, scores: Array) -> Array:
        labels = np.empty(len(scores), np.int64)
        labels[self.order] = best_path(scores[self.order], self.costs)
        return labels


def _log_likelihood_ratios(found: Inferred, units: Units, item_of: Array) -> Array:
    """Eq. 1. A unit's own item is left out of its speaker, or any cluster, however spurious, would win it back."""
    model, table = found.scoring.plda.without_size_prior(1), sum_by_label(found.items, found.item_labels)
    items, inside = found.scoring.items(units.rows), np.flatnonzero(item_of >= 0)
    ratios, homes = SpeakerTable(model, table).against_all(items), found.item_labels[item_of[inside]]
    own = log_odds(model, items[inside], table[homes] - found.items[item_of[inside]])
    ratios[inside, homes] = np.where(np.isfinite(own), own, 0)
    return ratios * (units.seconds / Stream(units.rows).seconds)[:, None]


def _clashing(units: Units, labels: Array) -> Array:
    """Of each two units at one time with one speaker, that of the local speaker who says less alone."""
    shared = np.flatnonzero(units.is_overlap)
    alone = np.bincount(units.tracks - units.tracks.min(), units.weights)[units.tracks[shared] - units.tracks.min()]
    weaker, stronger = shared[np.lexsort((alone, units.spans[shared, 0]))].reshape(-1, 2).T
    return weaker[labels[weaker] == labels[stronger]]


def redraw(found: Inferred, units: Units, item_of: Array, numbers: Numbers, pinned: Array | None = None) -> Array:
    """`item_of` has each unit's item in `found`, or -1. The units of `pinned` items keep those items' speakers."""
    scores, chains = numbers.tempering * _log_likelihood_ratios(found, units, item_of), Chains.of(units, numbers)
    if pinned is not None:
        held = np.flatnonzero(np.isin(item_of, pinned))
        scores[held, found.item_labels[item_of[held]]] -= 2 * _BARRED
    labels = chains.decode(scores)
    if len(clashing := _clashing(units, labels)):
        # Overlap alone is no reason to keep a speaker.
        scores[:, np.bincount(labels[~units.is_overlap], minlength=scores.shape[1]) == 0] += 1.5 * _BARRED
        scores[clashing, labels[clashing]] += _BARRED
        labels = chains.decode(scores)
    return labels

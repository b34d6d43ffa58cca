"""Telling poor utterances of known speakers from newcomers, which a large input allows.

Both fit no speaker well enough to join. But a poor utterance still fits one far better than the next, and a newcomer
does so only by chance. How often is shown by speech whose own speaker is hidden.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from uoclust.core.arrays import Array, evenly_spaced
from uoclust.core.compiled import inner, specialises
from uoclust.engine.gibbs import NEW
from uoclust.engine.odds import PROBES, RIVAL, SpeakerTable, batches_of, pair_odds, reliability
from uoclust.engine.table import ANCHORS, UTTERANCES
from uoclust.runtime.runner import Runner

LONE, SMALL = (1, 2), (2, 10)  # kinds of cluster, by their least and greatest size; each may go to any that is larger
FEWEST_SPEAKERS, _MOST_SPEAKERS = 100, 1000  # that show what chance does
_DEVIATIONS = 3  # by which a gain must pass chance
_CLEAR_GAP = 10.0  # nats; rivals further behind may not have been scored at all


class Likeness(NamedTuple):
    """The odds of a speaker for speech of any quality, up to a constant, if it is known to be no newcomer's."""

    dimensions: float
    log_concentration: float = 0.0


def evidence_of(dimensions: float, cosine: Any) -> Any:
    """Eq. 4 at the quality that suits the cosine best; of one cosine or an array."""
    return -dimensions / 2 * np.log(1 - np.minimum(np.maximum(cosine, 0), 0.99) ** 2)


_evidence_of = inner(evidence_of)


@specialises(reliability, Likeness)
def _reliability(model: Likeness, count: float, snr: float) -> np.float32:
    return np.float32(1)


@specialises(pair_odds, Likeness)
def _pair_odds(model: Likeness, cosine: float, expected: float, fewer: float, sizes: float) -> float:
    return sizes + _evidence_of(model.dimensions, cosine)


def least_gap(gaps: Array, by_chance: Array) -> float:
    """The gap between the two best odds from which adopting is more often right than wrong; NaN if there is none."""
    gaps, by_chance = np.sort(gaps), np.sort(by_chance)
    newcomers = 2 * (1 + np.searchsorted(gaps, by_chance[len(by_chance) // 2], "right"))
    adopted, passing = np.arange(len(gaps), 0, -1), 1 - np.searchsorted(by_chance, gaps) / (len(by_chance) + 1)
    gains = adopted - 2 * newcomers * passing - _DEVIATIONS * np.sqrt(adopted)
    return float(gaps[gains.argmax()]) if gains.max() > 0 else np.nan


def adopters(
    dimensions: float,
    table: Array,
    is_free: Array,
    sizes: tuple[int, int],
    members: Array,
    items_at: Callable[[Array], Array],
    runner: Runner,
    earlier_gap: float = np.nan,
) -> tuple[Array, float]:
    """For each row that `is_free` and has one of the `sizes`, the larger one that takes it; NEW for all others.

    `members` has one utterance of each row, or -1. Also gives the least gap.

    Rows that an adoption has left show no gain, since they are those that had small gaps. So asked again, they go by
    that `earlier_gap`, and search further.
    """
    counts, into = table[:, UTTERANCES].round(), np.full(len(table), NEW)
    small, large = (
        np.flatnonzero(is_free & (sizes[0] <= counts) & (counts <= sizes[1])),
        np.flatnonzero(counts > sizes[1]),
    )
    probes = evenly_spaced(np.flatnonzero(members[large] >= 0), _MOST_SPEAKERS)
    if len(probes) < FEWEST_SPEAKERS or len(small) <= _DEVIATIONS**2:
        return into, np.nan
    lists = PROBES[-1] * (1 if np.isnan(earlier_gap) else 2)
    speakers = SpeakerTable(Likeness(dimensions), table[large])
    speakers.rows[:, ANCHORS] = 0  # or a known speaker, hidden from itself, would have no other known one to meet

    def best_and_gap(items: Array, homes: Array | None = None) -> Array:
        slots, odds = speakers.choices(items, homes, probes=[lists])
        return np.array([slots[:, RIVAL], (odds[:, RIVAL] - odds[:, RIVAL + 1]).clip(max=_CLEAR_GAP)])

    # Noisy speech goes by the speakers' sizes, and clean speech by its voice. Each can give a gap by chance.
    hidden = items_at(members[large[probes]]), speakers.rows[probes]
    by_chance = np.max(list(runner.each(lambda items: np.sort(best_and_gap(items, probes)[1]), hidden)), axis=0)
    speakers.index_for(len(small), runner)
    best, gaps = np.hstack(list(runner.each(lambda rows: best_and_gap(table[rows]), batches_of(small))))
    is_taken = gaps >= (gap := float(np.fmin(least_gap(gaps, by_chance), earlier_gap)))
    into[small[is_taken]] = large[best[is_taken].astype(int)]
    return into, gap

"""The speakers of one recording, in two rounds of clustering and redrawing.

The first round drafts speakers for each section, which parts the voices that a local speaker may mix. The second
clusters what each local speaker and draft have in common, over the whole recording.
"""

from collections.abc import Callable
from itertools import compress
from typing import NamedTuple

import numpy as np

from uoclust.activity.protocol import FRAME_RATE, LOCAL_SPEAKERS
from uoclust.core.arrays import Array, first_seen_order, unit
from uoclust.core.grouping import in_first_seen_order, members_by_label, rank_by_label, sum_by_label
from uoclust.diarization.calibration import Numbers
from uoclust.diarization.redrawing import redraw
from uoclust.diarization.units import Units
from uoclust.encoders.streams import Stream
from uoclust.evidence.embedding.inference import margins_of
from uoclust.evidence.embedding.scale import claimed_snr, directions_of
from uoclust.evidence.embedding.scoring import Inferred, fit_scoring, infer

# These bound the cost. Raising one only brings the result nearer to that of hearing everything together.
SECTION = 300 * FRAME_RATE
MOST_ITEMS = 1500  # in the second round
MOST_HEARD = 12  # by a large network, of each draft's groups

Hear = Callable[[list[Array]], Array]  # a large network's unit vector for each list of spans


class Speakers(NamedTuple):
    labels: Array  # by unit
    confidence: Array  # by speaker, like the next
    heard: Array | None  # a stream's rows from the large network, if there is one


def _stretches(units: Units, seconds: float) -> Array:
    """Each local speaker's units, cut evenly into groups of about this length."""
    order, tracks = np.lexsort((units.spans[:, 0], units.tracks)), units.tracks - units.tracks.min()
    totals, middles = np.bincount(tracks, units.weights), np.empty(len(order))
    middles[order] = np.cumsum(units.weights[order]) - units.weights[order] / 2
    middles -= (np.cumsum(totals) - totals)[tracks]
    counts = np.maximum(1, np.round(totals / seconds))
    return first_seen_order((np.cumsum(counts) - counts)[tracks] + np.floor(middles / totals[tracks] * counts[tracks]))


def _neighbours_noise(units: Units, numbers: Numbers) -> float:
    """Eq. 2: the distance between stretches that follow each other, over what is claimed of them; or 0 if none do.

    Most such pairs are of one speaker, and no clustering has picked them for being alike.
    """
    groups = _stretches(units, numbers.stretch_seconds)
    stream = Stream(units.pooled(groups, numbers.speaker_model.duration_power))
    order = np.lexsort((_of_each_group(units.spans[:, 0], groups), tracks := _of_each_group(units.tracks, groups)))
    first, second = (side[np.diff(tracks[order]) == 0] for side in (order[:-1], order[1:]))
    if not len(first):
        return 0
    directions, snr = directions_of(stream.embeddings), claimed_snr(stream, False, numbers.speaker_model)
    distances = 1 - np.einsum("nd,nd->n", directions[first], directions[second])
    claimed = 1 - np.sqrt(snr[first] * snr[second] / (1 + snr[first]) / (1 + snr[second]))
    return numbers.neighbour_factor * max(0, float(np.quantile(distances / claimed, numbers.neighbour_quantile)))


def _of_each_group(values: Array, groups: Array) -> Array:
    """For values that all of a group's units share."""
    return values[np.unique(groups, return_index=True)[1]]


def _long_enough(rows: Array, numbers: Numbers) -> Array:
    seconds = Stream(rows).seconds
    return seconds >= min(np.float16(numbers.least_seconds), seconds.max())


def _clustered(rows: Array, tracks: Array, numbers: Numbers, bounds: tuple[int, float], noise: float) -> Inferred:
    windows = (tracks // LOCAL_SPEAKERS)[:, None]
    apart = ((windows == windows.T) & (tracks[:, None] != tracks)) * np.float32(numbers.apart_cost)
    return infer(rows, 0, numbers.speaker_model, None, bounds, apart=apart, noise=noise)


def _item_of(groups: Array, is_item: Array) -> Array:
    return np.where(is_item, np.cumsum(is_item) - 1, -1)[groups]


def _draft(units: Units, numbers: Numbers, noise: float) -> Array:
    groups = _stretches(units, numbers.stretch_seconds)
    is_item = _long_enough(rows := units.pooled(groups, numbers.speaker_model.duration_power), numbers)
    found = _clustered(rows[is_item], _of_each_group(units.tracks, groups)[is_item], numbers, (1, np.inf), noise)
    return redraw(found, units, _item_of(groups, is_item), numbers)


def _telling(rows: Array, drafts: Array, numbers: Numbers, most_each: float, fewest: int) -> Array:
    """Which groups to cluster: in turn each draft's most typical, and its oddest, which may be someone else."""
    embeddings, is_long = Stream(rows).embeddings.astype(np.float32), _long_enough(rows, numbers)
    centres = unit(sum_by_label(embeddings * Stream(rows).seconds[:, None], drafts))
    likeness, kinds = np.einsum("nd,nd->n", embeddings, centres[drafts]), 2 * drafts + is_long
    ranks = np.minimum(2 * rank_by_label(-likeness, kinds), 2 * rank_by_label(likeness, kinds) + 1)
    is_wanted = is_long & (ranks < most_each)
    order = np.lexsort((-Stream(rows).seconds, ranks * is_long, ~is_wanted))
    return np.isin(np.arange(len(rows)), order[: max(min(is_wanted.sum(), MOST_ITEMS), fewest)])


def _with_large(rows: Array, vectors: Array) -> Array:
    """Each network has half of the cosine."""
    own = Stream(rows)
    return Stream.of(np.hstack([own.embeddings, vectors]) * 0.5**0.5, own.reliability, own.seconds).rows


def find_speakers(
    units: Units, numbers: Numbers, bounds: tuple[int, float] = (1, np.inf), hear: Hear | None = None
) -> Speakers:
    """There are fewer speakers than asked for only if there are fewer units."""
    sections = [members for members in members_by_label(units.spans[:, 0] // SECTION) if len(members)]
    drafts, fewest = np.full(len(units.spans), -1), min(bounds[0], len(units.spans))
    noise = _neighbours_noise(units, numbers)
    for members in sections:
        drafts[members] = drafts.max() + 1 + first_seen_order(_draft(units.at(members), numbers, noise))
    groups = first_seen_order(units.tracks * len(drafts) + drafts)
    groups = groups if groups.max() + 1 >= fewest else np.arange(len(drafts))
    rows = units.pooled(groups, numbers.speaker_model.duration_power)
    is_item = _telling(rows, _of_each_group(drafts, groups), numbers, MOST_HEARD if hear else np.inf, fewest)
    rows, item_of, tracks = rows[is_item], _item_of(groups, is_item), _of_each_group(units.tracks, groups)[is_item]
    vectors, seconds = None, Stream(rows).seconds.astype(float)
    if hear:
        vectors = hear([units.spans_alone(members) for members in compress(members_by_label(groups), is_item)])
    found = _clustered(
        rows if vectors is None else _with_large(rows, vectors), tracks, numbers, (fewest, bounds[1]), noise
    )
    totals = np.bincount(found.labels, seconds)
    confidence = np.bincount(found.labels, seconds * margins_of(found)[0].confidence(numbers.speaker_model)) / totals
    if hear:  # units have only the small network's embeddings
        scoring = fit_scoring(rows, 0, numbers.speaker_model, found.labels)[0]
        found = found._replace(scoring=scoring, items=scoring.items(rows))

    def redrawn(pinned: Array | None) -> Array:
        labels = np.empty_like(drafts)
        for members in sections:
            labels[members] = redraw(found, units.at(members), item_of[members], numbers, pinned)
        return labels

    if len(np.unique(labels := redrawn(None))) < fewest:
        labels = redrawn(np.flatnonzero(rank_by_label(-seconds, found.labels) == 0))
    by_time = np.argsort(units.spans[:, 0], kind="stable")
    kept, labels[by_time] = in_first_seen_order(np.arange(len(totals)), labels[by_time])
    if vectors is None:
        return Speakers(labels, confidence[kept], None)
    sums = sum_by_label(vectors * seconds[:, None], found.labels)
    return Speakers(labels, confidence[kept], Stream.of(unit(sums), seconds=totals).rows[kept])

"""Everything that the default method infers besides the labels, and the loop that infers it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array, ArrayDict, blocks, first_seen_order, unit
from uoclust.core.grouping import rank_by_label, sum_by_label
from uoclust.encoders.streams import Stream, split_streams
from uoclust.engine.bounds import enforce_count_bounds
from uoclust.engine.linkage import search
from uoclust.engine.odds import DIRECTION, NO_COSTS, costs_between_labels
from uoclust.engine.partition import anchor_known, known_groups
from uoclust.engine.table import UTTERANCES
from uoclust.evidence.embedding.adoption import evidence_of
from uoclust.evidence.embedding.calibration import Calibration
from uoclust.evidence.embedding.plda import Plda, statistics
from uoclust.evidence.embedding.scale import Scale, ScaleFitter, claimed_snr, directions_of
from uoclust.runtime.shards import Rows

ROUNDS = 6
_SAMPLED = 10  # of a speaker's utterances at a time, for the scale
_BLOCK = 1024
_HOSTS = 8  # the largest clusters; the fragments of a smaller one are too few to matter


@dataclass(frozen=True)
class ScoringModel:
    """It turns rows of embeddings, of which the first `width` columns are the supervector's stream, into items."""

    calibration: Calibration
    width: int
    scales: list[Scale]  # by stream
    log_concentration: float

    def _is_supervector(self, stream: int) -> bool:
        return self.width > 0 and stream == 0

    @property
    def shares(self) -> Array:
        """Eq. 9: each stream's part of the cosine, by how far it sets a speaker's pairs from strangers'."""
        worth = np.array([scale.dimensions * scale.cosine for scale in self.scales])
        worth[0] *= self.calibration.supervector_weight if self.width else 1
        return worth / worth.sum()

    @property
    def cosine(self) -> float:
        return float(self.shares @ [scale.cosine for scale in self.scales])

    @property
    def plda(self) -> Plda:
        numbers, dimensions = self.calibration, 1 / (self.shares**2 @ [1 / scale.dimensions for scale in self.scales])
        fitted = numbers.session_share, numbers.noise_correlation, numbers.poor_cost, numbers.concentration_factor
        return Plda(*map(float, (dimensions, *fitted, self.log_concentration)))

    def given_count(self, clusters: int, utterances: int) -> ScoringModel:
        return replace(self, log_concentration=self.plda.given_count(clusters, utterances).log_concentration)

    def fuse(self, projected: list[Array], claims: list[Array]) -> Array:
        """Items, from each stream's projected directions and claimed signal-to-noise ratios."""
        ratios = np.array([scale.gain * claimed for scale, claimed in zip(self.scales, claims, strict=True)])
        if len(ratios) == 1:
            return statistics(projected[0], ratios[0])
        cosines = self.shares @ (ratios / (1 + ratios))
        parts = [math.sqrt(share) * own for share, own in zip(self.shares, projected, strict=True)]
        return statistics(np.hstack(parts), cosines / (1 - cosines))

    def claims(self, streams: list[Stream]) -> list[Array]:
        return [claimed_snr(each, self._is_supervector(n), self.calibration) for n, each in enumerate(streams)]

    def items(self, rows: Array) -> Array:
        if len(rows) > _BLOCK:  # the steps between would take more memory than the result
            items = np.empty((len(rows), self.items(rows[:1]).shape[1]))
            for block in blocks(len(rows), _BLOCK):
                items[block] = self.items(rows[block])
            return items
        streams = split_streams(rows, self.width)
        projected = [scale.project(directions_of(s.embeddings)) for scale, s in zip(self.scales, streams, strict=True)]
        return self.fuse(projected, self.claims(streams))

    def arrays(self) -> ArrayDict:
        arrays = {"width": self.width, "log_concentration": self.log_concentration} | self.calibration._asdict()
        arrays |= {
            f"{name}{n}": value for n, scale in enumerate(self.scales) for name, value in scale._asdict().items()
        }
        return {name: np.asarray(value) for name, value in arrays.items()}

    @classmethod
    def of_arrays(cls, arrays: ArrayDict) -> ScoringModel:
        scales = [
            Scale(arrays[f"projection{n}"], *(float(arrays[f"{name}{n}"]) for name in Scale._fields[1:]))
            for n in (0, 1)
            if f"projection{n}" in arrays
        ]
        calibration = Calibration(*(float(arrays[name]) for name in Calibration._fields))
        return cls(calibration, int(arrays["width"]), scales, float(arrays["log_concentration"]))


class Inferred(NamedTuple):
    scoring: ScoringModel
    items: Array  # the known speakers, and then the other utterances
    item_of: Array
    item_labels: Array

    @property
    def labels(self) -> Array:
        return self.item_labels[self.item_of]


def _fitters(rows: Array, width: int, calibration: Calibration, noise: float = 0) -> list[ScaleFitter]:
    return [
        ScaleFitter(each, width > 0 and n == 0, calibration, noise) for n, each in enumerate(split_streams(rows, width))
    ]


def _fragments(plda: Plda, table: Array) -> Array:
    """Whether each cluster is likelier poor speech of a larger one than anyone else's, if newcomers were no rarer.

    A host's fragments would pass for many speakers who share a direction, and whitening that would part more of them.
    """
    sizes, directions = table[:, UTTERANCES], unit(table[:, DIRECTION:])
    largest = np.argsort(-sizes, kind="stable")[:_HOSTS]
    cosines = directions @ directions[largest].T * (sizes[:, None] < sizes[largest])
    odds = np.log(sizes[largest] / sizes.sum()) + evidence_of(plda.dimensions, cosines)
    return odds.max(axis=1) > plda.poor_cost * sizes


def _fit(
    fitters: list[ScaleFitter],
    width: int,
    calibration: Calibration,
    labels: Array,
    is_first: bool,
    is_fragment: Array | bool = False,
) -> tuple[ScoringModel, Array]:
    scales, projected = zip(*(fitter.fit(labels, is_first, is_fragment) for fitter in fitters), strict=True)
    scoring = ScoringModel(calibration, width, list(scales), math.log(len(labels)))
    items = scoring.fuse(list(projected), [fitter.claims for fitter in fitters])
    return scoring if is_first else scoring.given_count(int(labels.max()) + 1, len(labels)), items


def fit_scoring(rows: Array, width: int, calibration: Calibration, labels: Array) -> tuple[ScoringModel, Array]:
    """The scoring model under given labels, of which none is unused; and the speakers' sums."""
    scoring, items = _fit(_fitters(rows, width, calibration), width, calibration, labels, False)
    return scoring, sum_by_label(items, labels)


def fit_to_sample(rows: Rows, width: int, calibration: Calibration, labels: Array, size: int) -> ScoringModel:
    """From a sample in which speakers have several utterances each. A row with the label -1 is left out."""
    rng, labelled = np.random.default_rng(0), np.flatnonzero(labels >= 0)
    rounds = rank_by_label(rng.random(len(labelled)), labels[labelled]) // _SAMPLED
    sample = np.sort(labelled[np.lexsort((rng.random(labels.max() + 1)[labels[labelled]], rounds))[:size]])
    return fit_scoring(rows[sample], width, calibration, first_seen_order(labels[sample]))[0]


def infer(
    rows: Array,
    width: int,
    calibration: Calibration,
    known: Array | None = None,
    bounds: tuple[int, float] = (1, math.inf),
    log_concentration: float | None = None,
    apart: Array = NO_COSTS,
    noise: float = 0,
) -> Inferred:
    """Alternate between the scoring model and the clusters. Quadratic in the rows. The concentration may be given.

    `apart` is rows x rows: the cost in nats of giving two the same speaker. For `noise` see `ScaleFitter`.
    """
    fitters, labels = _fitters(rows, width, calibration, noise), known_groups(known, len(rows))[0]
    apart = costs_between_labels(apart, labels)
    is_fragment = np.array(False)
    for number in range(ROUNDS):
        scoring, items = _fit(fitters, width, calibration, labels, number == 0, is_fragment)
        if log_concentration is not None:
            scoring = replace(scoring, log_concentration=log_concentration)
        plda, (items, item_of) = scoring.plda, anchor_known(items, known)
        item_labels = enforce_count_bounds(plda, items, search(plda, items, apart), bounds, apart)
        before, labels = labels, item_labels[item_of]
        if number and (before == labels).all():
            break
        is_fragment = _fragments(plda, sum_by_label(items, item_labels))
    return Inferred(scoring, items, item_of, item_labels)


def rescaled(
    enrolled: Array, labels: Array, rows: Array, width: int, calibration: Calibration
) -> tuple[ScoringModel, Array]:
    """The scoring model that enrolled and new rows show together, and the enrolled speakers' sums under it.

    A few enrolled voices cannot show what everyone on their channel has in common.
    """
    found = infer(np.concatenate([enrolled, rows]), width, calibration, np.append(labels, np.full(len(rows), -1)))
    return found.scoring, found.items[: labels.max() + 1]

"""Everything that the default method infers besides the labels, and the loop that infers it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array, ArrayDict
from uoclust.engine.partition import Partition, anchor_known
from uoclust.engine.priors import chinese_restaurant
from uoclust.evidence.embedding import streams
from uoclust.evidence.embedding.affinity import Affinity
from uoclust.evidence.embedding.candidates import Speakers
from uoclust.evidence.embedding.search import keep_apart, search
from uoclust.evidence.embedding.strays import adopt, adoption_level, first_labels
from uoclust.evidence.embedding.streams import Scale, Stream, Supervectors, Vectors, Voices

ROUNDS = 4
_FUSED_SHARES = 0.8, 0.5  # of supervectors and, until their worth is measured, of vectors


class Layout(NamedTuple):
    """What a point's columns are."""

    width: int  # of the supervector with its halves' cosine; any others are a vector
    pooled: bool = False  # each point is a whole voice of a recording, not an utterance


def _streams_of(points: Array, layout: Layout) -> list[tuple[type[Stream], Array]]:
    kinds: tuple[type[Stream], ...] = (Voices if layout.pooled else Supervectors, Vectors)
    parts = zip(kinds, np.split(points, [layout.width], axis=1), strict=True)
    return [(kind, columns.astype(np.float32)) for kind, columns in parts if columns.shape[1]]


@dataclass(frozen=True)
class Space:
    layout: Layout
    scales: list[Scale]
    log_concentration: float
    adoption: float = math.inf  # the affinity from which a stray utterance is given to a settled speaker

    @cached_property
    def model(self) -> Affinity:
        offset = sum(scale.weight * scale.between / scale.spread for scale in self.scales)
        signs = [np.concatenate([[-1], np.ones(len(scale.site))]) for scale in self.scales]
        return Affinity(np.concatenate([[-offset, 0], *signs]))

    def items(self, points: Array) -> Array:
        blocks = []
        for (kind, columns), scale in zip(_streams_of(points, self.layout), self.scales, strict=True):
            blocks += streams.features(kind, scale, *kind.at_site(columns, scale.site))
        return self.model.items(blocks)

    def speakers(self, table: Array) -> Speakers:
        return Speakers(self.model, self.log_concentration, table)

    def arrays(self) -> ArrayDict:
        named = {
            f"{name}{n}": np.asarray(value)
            for n, scale in enumerate(self.scales)
            for name, value in scale._asdict().items()
        }
        return named | {name: np.array(getattr(self, name)) for name in ("layout", "log_concentration", "adoption")}

    @classmethod
    def of_arrays(cls, arrays: ArrayDict) -> "Space":
        scales = [
            Scale(
                arrays[f"site{n}"], arrays[f"shared{n}"], *(float(arrays[f"{name}{n}"]) for name in Scale._fields[2:])
            )
            for n in (0, 1)
            if f"site{n}" in arrays
        ]
        return cls(
            Layout._make(arrays["layout"].tolist()),
            scales,
            float(arrays["log_concentration"]),
            float(arrays["adoption"]),
        )


def infer(
    points: Array, layout: Layout, known: Array | None, bounds: tuple[int, float], rng: np.random.Generator
) -> tuple[Space, Partition, Array]:
    """Alternate between the space and the clusters. Returns both, and each point's item. Quadratic in the points."""
    members = [kind(columns) for kind, columns in _streams_of(points, layout)]
    shares = _FUSED_SHARES if len(members) == 2 else (1.0,)
    affinities = np.zeros((len(points), len(points)), np.float32)
    for share, member in zip(shares, members, strict=True):
        affinities += share * member.first_affinities()
    if known is not None:
        keep_apart(affinities, known)
    labels = first_labels(affinities)
    for _ in range(ROUNDS):
        clusters = int(labels.max()) + 1
        scales = [streams.fit_scale(member, labels, None if n else shares[0]) for n, member in enumerate(members)]
        # Roughly the concentration that makes this many clusters likely, held back towards a fixed value.
        log_concentration = 1 + 0.35 * math.log(clusters * (clusters + 1) / (len(points) - clusters + 2))
        space, blocks = Space(layout, scales, log_concentration), []
        for member, scale in zip(members, scales, strict=True):
            blocks += streams.features(type(member), scale, member.points, member.agreements)
        items, item_of = anchor_known(space.model.items(blocks), known)
        prior = chinese_restaurant(log_concentration, len(points)).bounded(*bounds)
        partition = search(space.model, items, prior, rng)
        before, labels = labels, partition.labels[item_of]
        if len(set(zip(before.tolist(), labels.tolist(), strict=True))) == clusters == partition.clusters:
            break
    speakers = space.speakers(partition.sums)
    rows = adopt(speakers, level := adoption_level(speakers, items, partition.labels))
    if level < math.inf and prior.allows(len(np.unique(rows))):
        space, partition = replace(space, adoption=level), Partition(space.model, items, prior, rows[partition.labels])
    return space, partition, item_of

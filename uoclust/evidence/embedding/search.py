"""A mode of the posterior for up to a few thousand items: average linkage for a start, then the engine, cold."""

import numpy as np

from uoclust.core.arrays import Array, first_seen_order
from uoclust.core.compiled import kernel
from uoclust.engine.chain import enforce_count_bounds
from uoclust.engine.partition import Partition
from uoclust.engine.priors import PartitionPrior
from uoclust.engine.table import ANCHORS, UTTERANCES
from uoclust.evidence.embedding.affinity import Affinity
from uoclust.evidence.embedding.candidates import Speakers, margins

COLD = 1e-3
_NEVER = -1e30


@kernel
def _nearest_neighbour_chain(affinities: Array, sizes: Array, level: float, chain: Array, parents: Array) -> None:
    count = len(sizes)
    for item in range(count):
        affinities[item, item] = -np.inf
    for first in range(count):
        while sizes[first] > 0:
            chain[0], length = first, 1
            while length:
                top, row = chain[length - 1], affinities[chain[length - 1]]
                best = chain[length - 2] if length > 1 else top
                highest = row[best]
                for other in range(count):
                    if row[other] > highest and sizes[other] > 0:
                        best, highest = other, row[other]
                if not highest > level:  # averaging cannot raise it, so this cluster is final
                    sizes[top], length = 0, length - 1
                elif length > 1 and best == chain[length - 2]:
                    kept, share = affinities[best], np.float32(sizes[top] / (sizes[top] + sizes[best]))
                    for other in range(count):
                        kept[other] = (1 - share) * kept[other] + share * row[other]
                    for other in range(count):
                        if sizes[other] > 0:
                            affinities[other, best] = kept[other]
                    sizes[best], sizes[top], parents[top], length = sizes[best] + sizes[top], 0, best, length - 2
                else:
                    chain[length], length = best, length + 1


def agglomerate(affinities: Array, sizes: Array, level: float) -> Array:
    """Merge while some two clusters have a mean affinity above `level`. The symmetric matrix is overwritten."""
    parents = np.arange(len(sizes))
    matrix = np.ascontiguousarray(affinities, np.float32)
    _nearest_neighbour_chain(matrix, np.array(sizes, np.float64), float(level), np.zeros_like(parents), parents)
    while (parents != (grandparents := parents[parents])).any():
        parents = grandparents
    return first_seen_order(parents)


def keep_apart(affinities: Array, known: Array) -> None:
    """Make `agglomerate` join what has the same number in `known`, and never what has different ones."""
    among = np.flatnonzero(known >= 0)
    affinities[np.ix_(among, among)] = np.where(known[among, None] == known[among], 1e6, _NEVER)


def mean_affinities(model: Affinity, items: Array) -> Array:
    """As products of matrices with themselves, which take half the time and are exactly symmetric."""
    scaled = model.centroids(items) * np.sqrt(np.abs(model.signs), dtype=np.float32)
    negative = scaled[:, model.signs < 0]
    scaled[:, model.signs < 0] = 0
    result = scaled @ scaled.T
    result -= negative @ negative.T
    return result


def restless(partition: Partition, nats: float, least: float = -np.inf) -> Array:
    """The items whose place beats their best other one by less than `nats`, and at least `least`."""
    speakers = Speakers(partition.model, partition.prior.log_concentration, partition.sums)
    lead = margins(speakers.choices(partition.table.items, partition.labels))
    return np.flatnonzero((lead < nats) & (lead >= least))


def climb(partition: Partition, rng: np.random.Generator) -> Partition:
    """Move items, and then whole clusters, while that helps."""
    for _ in range(30):
        before, wavering = partition.log_joint, restless(partition, 2.0)
        for _ in range(4):
            partition.gibbs(rng, COLD, rng.permutation(wavering))
        if partition.log_joint > before + 1e-6:
            continue
        whole = Partition(partition.model, partition.sums, partition.prior, np.arange(partition.clusters))
        whole.gibbs(rng, COLD, rng.permutation(restless(whole, 0.0)))
        if whole.clusters == partition.clusters:
            break
        partition = Partition(partition.model, partition.table.items, partition.prior, whole.labels[partition.labels])
    return partition


def search(model: Affinity, items: Array, prior: PartitionPrior, rng: np.random.Generator) -> Partition:
    affinities = mean_affinities(model, items)
    keep_apart(affinities, np.where(items[:, ANCHORS] > 0, np.arange(len(items)), -1))
    labels = agglomerate(affinities, items[:, UTTERANCES], max(0.0, prior.log_concentration))
    partition = climb(Partition(model, items, prior.unbounded(), labels), rng).under(prior)
    if prior.allows(partition.clusters):
        return partition
    enforce_count_bounds(partition, rng)
    return climb(partition, rng)

"""Chen and Gopalakrishnan's agglomerative clustering: a full-covariance Gaussian for each cluster, merged by BIC."""

import heapq
import math

import numpy as np

from uoclust.core.arrays import Array, ArrayDict, first_seen_order
from uoclust.core.compiled import inner, kernel
from uoclust.core.errors import InputError
from uoclust.core.grouping import sum_by_label
from uoclust.core.moments import Standardiser, full_moments
from uoclust.core.options import BicOptions
from uoclust.data.speech import Clip, Speech
from uoclust.engine.partition import known_groups
from uoclust.engine.results import Clustering
from uoclust.features.paper import PaperFeatures
from uoclust.runtime.runner import Runner

MAX_UTTERANCES = 20_000
MAX_DIMENSIONS = 256
_LANES = 64  # pairs factorised side by side, so that every step is a vector instruction
_SHORTLIST = 16
_RIDGE = 1e-9
_EXHAUSTED = -1


def summarise(speech: Speech, options: BicOptions) -> Array:
    if len(speech.keys) > MAX_UTTERANCES:
        raise InputError(
            f"bic compares every pair of utterances and takes at most {MAX_UTTERANCES:,}, not {len(speech.keys):,}; "
            "use another method"
        )
    front_end = PaperFeatures()

    def reducer(clip: Clip) -> Array:
        frames = clip.frames(front_end)
        if frames.shape[1] > MAX_DIMENSIONS:
            raise InputError(f"bic takes at most {MAX_DIMENSIONS} dimensions, not {frames.shape[1]}; use dpmm")
        return full_moments(frames)

    return speech.reduce("covariances", reducer).rows


def _statistics(moments: Array) -> Array:
    """The lower triangle of the sum of [1, x] [1, x]' for standardised x. Its Cholesky factor centres x for free."""
    size = (math.isqrt(8 * moments.shape[1] + 1) - 3) // 2
    counts, means, scatters = moments[:, 0], moments[:, 1 : 1 + size], moments[:, 1 + size :]
    rows, columns = np.tril_indices(size)
    standardiser = Standardiser.of(counts, means, scatters[:, rows == columns])
    means, gain = np.column_stack([np.ones(len(means)), standardiser.apply(means)]), standardiser.gain
    kept = standardiser.varying[rows] & standardiser.varying[columns]
    rows, columns = np.tril_indices(means.shape[1])
    result = counts[:, None] * means[:, rows] * means[:, columns]
    result[:, columns > 0] += scatters[:, kept] * np.outer(gain, gain)[np.tril_indices(len(gain))]
    return result


@inner
def _pool(sums: Array, one: Array, others: Array, work: Array) -> None:
    """Column `lane` of `work` becomes `one` plus the row `others[lane]` of `sums`. Tiles keep both in the cache."""
    for first in range(0, len(one), 16):
        ours, tile = one[first : first + 16], work[first : first + 16]
        for lane in range(len(others)):
            theirs = sums[others[lane], first:]
            for entry in range(len(ours)):
                tile[entry, lane] = ours[entry] + theirs[entry]


@inner
def _subtract_products(out: Array, left: Array, right: Array, terms: int, lanes: int) -> None:
    for k in range(0, terms - 3, 4):
        a, b = left[k:], right[k:]
        for n in range(lanes):
            out[n] -= (a[0, n] * b[0, n] + a[1, n] * b[1, n]) + (a[2, n] * b[2, n] + a[3, n] * b[3, n])
    for k in range(terms - terms % 4, terms):
        one, other = left[k], right[k]
        for n in range(lanes):
            out[n] -= one[n] * other[n]


@kernel
def _costs(sums: Array, one: Array, others: Array, size: int, work: Array, out: Array) -> None:
    """n/2 log|covariance| of `one` pooled with each of the rows `others` of `sums`, by LDL factorisation."""
    scaled, frames, pad, product = work[len(one) :], work[-3], work[-2], work[-1]
    for start in range(0, len(others), _LANES):
        result = out[start : start + _LANES]
        lanes = len(result)
        _pool(sums, one, others[start : start + lanes], work)
        for n in range(lanes):
            frames[n], result[n], product[n] = work[0, n], 0.0, 1.0
            # Too few frames give a singular covariance; make up the number with frames of the global one.
            pad[n] = max(0.0, 2 * size - frames[n])
            work[0, n] = 1 / frames[n]
        for i in range(1, size + 1):
            row = work[i * (i + 1) // 2 :]
            for j in range(i):
                above, entry, undivided = work[j * (j + 1) // 2 :], row[j], scaled[j]
                _subtract_products(entry, scaled, above, j, lanes)
                inverse_pivot = above[j]
                for n in range(lanes):
                    undivided[n] = entry[n]
                    entry[n] *= inverse_pivot[n]
            diagonal = row[i]
            _subtract_products(diagonal, scaled, row, i, lanes)
            for n in range(lanes):
                pivot = max(diagonal[n], 0.0) + pad[n] + _RIDGE * frames[n]
                diagonal[n] = 1 / pivot
                product[n] *= pivot / (frames[n] + pad[n])
            if i % 20 == 0 or i == size:
                for n in range(lanes):
                    result[n] += frames[n] * math.log(product[n]) / 2
                    product[n] = 1.0


class _Agglomeration:
    """Each pair belongs to its younger cluster, which queues only its best few, so memory stays linear."""

    def __init__(self, sums: Array, anchors: int, alpha: float) -> None:
        self.sums, count = sums, len(sums)
        self.size = (math.isqrt(8 * sums.shape[1] + 1) - 3) // 2
        self.penalty = alpha * self.size * (self.size + 3) / 4
        self.anchored = np.arange(count) < anchors
        self.birth = np.arange(count)  # of the cluster now in each row; past every clock once the row is empty
        self.row_of = list(range(count))  # by birth
        self.labels = np.arange(count)
        self.own = self._pooled_costs(np.zeros(sums.shape[1]), np.arange(count))

    def _pooled_costs(self, one: Array, others: Array) -> Array:
        work, out = np.empty((len(one) + self.size + 3, _LANES)), np.empty(len(others))
        _costs(self.sums, one, others, self.size, work, out)
        return out

    def best_pairs(self, row: int) -> list[tuple[float, int, int]]:
        """(delta BIC, birth, birth) with older clusters. A last entry marks where the list must be made again."""
        born = int(self.birth[row])
        others = np.flatnonzero((self.birth < born) & ~(self.anchored & self.anchored[row]))
        delta = self._pooled_costs(self.sums[row], others) - self.own[row] - self.own[others]
        delta -= self.penalty * np.log(self.sums[row, 0] + self.sums[others, 0])
        best = np.argsort(delta, kind="stable")[:_SHORTLIST]
        pairs = [(float(delta[index]), born, int(self.birth[others[index]])) for index in best]
        if len(others) > _SHORTLIST:
            pairs.append((math.nextafter(pairs[-1][0], math.inf), born, _EXHAUSTED))
        return pairs

    def is_alive(self, born: int) -> bool:
        return bool(self.birth[self.row_of[born]] == born)

    def merge(self, row: int, other: int) -> None:
        self.own[row] = self._pooled_costs(self.sums[row], np.array([other]))[0]
        self.sums[row] += self.sums[other]
        self.anchored[row] |= self.anchored[other]
        self.labels[self.labels == other] = row
        self.birth[row], self.birth[other] = len(self.row_of), 2 * len(self.sums)
        self.row_of.append(row)


def _agglomerate(sums: Array, anchors: int, options: BicOptions, runner: Runner) -> Array:
    state, (fewest, most) = _Agglomeration(sums, anchors, options.alpha), options.bounds
    clusters, queue = len(sums), []
    for row, pairs in enumerate(runner.each(state.best_pairs, range(clusters))):
        queue += pairs
        runner.tick(row * row, 2 * clusters * clusters)
    heapq.heapify(queue)
    while queue and clusters > fewest and (queue[0][0] < 0 or clusters > most):
        _, younger, older = heapq.heappop(queue)
        if not state.is_alive(younger) or (older != _EXHAUSTED and not state.is_alive(older)):
            continue
        if older != _EXHAUSTED:
            state.merge(state.row_of[younger], state.row_of[older])
            clusters -= 1
            runner.tick(2 * len(sums) ** 2 - clusters**2, 2 * len(sums) ** 2)
        for pair in state.best_pairs(state.row_of[younger]):
            heapq.heappush(queue, pair)
    return state.labels


def cluster(moments: Array, options: BicOptions, runner: Runner, known: Array | None = None) -> Clustering:
    item_of, anchors = known_groups(known, len(moments))

    def compute(_: int) -> ArrayDict:
        return {"labels": _agglomerate(sum_by_label(_statistics(moments), item_of), anchors, options, runner)}

    return Clustering(first_seen_order(runner.phase("merging", 1, compute)[0]["labels"][item_of]))

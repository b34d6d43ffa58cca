"""The speakers of one recording.

The default method clusters its windows. Windows are short, and some hold two voices, so that is only a start: each
cluster is cut further, and clusters are merged back while they are alike. After every change a Viterbi pass under a
prior for speaker turns redraws the boundaries.
"""

import itertools
import math
from typing import Any

import numpy as np

from uoclust.activity.timeline import groups
from uoclust.core.arrays import Array, evenly_spaced, first_seen_order, unit
from uoclust.core.compiled import kernel
from uoclust.core.grouping import sum_by_label
from uoclust.core.kmeans import kmeans
from uoclust.diarization.units import Units
from uoclust.encoders.streams import Stream
from uoclust.engine.assignment import SURE
from uoclust.evidence.embedding.calibration import shipped
from uoclust.evidence.embedding.inference import margins_of
from uoclust.evidence.embedding.scoring import infer

WINDOW, LONG_WINDOW = 150, 300  # frames of speech
CHANGE_AT_PAUSE, CHANGE_IN_SPEECH = 4.0, 8.0  # nats
SETTLED = 3  # windows
PIECES = 60  # of each cluster, to measure its likeness by
HIGHEST_LEVEL = 0.72  # hardly any two speakers are more alike, whatever the corrections say
MOST_CLUSTERS = 60  # that cutting may lead to
USUAL_WITHIN = 0.24
COPY, PART_COPY = 0.36, 0.25  # cosines, on a scale from that of neighbours (0) to that of twins (1)
SURELY = 0.1  # pairs of this merit merge in the same round


@kernel
def _viterbi(scores: Array, costs: Array, stayed: Array, path: Array) -> None:
    """Overwrites `scores` with the best totals."""
    for t in range(len(scores)):
        best = 0
        for k in range(scores.shape[1]):
            if t:
                changed = scores[t - 1, path[t - 1]] - costs[t]
                stayed[t, k] = scores[t - 1, k] >= changed
                scores[t, k] += max(scores[t - 1, k], changed)
            best = k if scores[t, k] > scores[t, best] else best
        path[t] = best
    for t in range(len(scores) - 1, 0, -1):
        if stayed[t, path[t]]:
            path[t - 1] = path[t]


def best_path(scores: Array, costs: Array) -> Array:
    """The labels that maximise the sum of their scores, less `costs[t]` for each change at t."""
    path = np.zeros(len(scores), np.int64)
    _viterbi(
        np.array(scores, np.float64, order="C"), np.array(costs, np.float64), np.zeros(scores.shape, np.bool_), path
    )
    return path


def _sampled(pieces: list[Any], most: int) -> list[Any]:
    return [pieces[index] for index in evenly_spaced(np.arange(len(pieces)), most)]


def _channel_cosine(cosines: Array, counts: Array, usual: float) -> float:
    """What an unfamiliar room or line adds to the cosine of any two windows' supervectors.

    It shows where one speaker's windows, at `usual`, are more alike than they tend to be, and where clusters that lie
    far apart for their noise are alike all the same.
    """
    distinct = ((usual - cosines) / (1 - usual + 1e-6) > 0.13) * (np.minimum.outer(counts, counts) - 2).clip(0, 10)
    of_strangers = min((distinct * cosines).sum() / (distinct.sum() + 10) - 0.04, usual - 0.1)
    least = cosines[np.minimum.outer(counts, counts) >= 3].min(initial=1)  # what all share cannot exceed this
    return max(0, min((usual - USUAL_WITHIN) / (1 - USUAL_WITHIN), least), of_strangers)


class SpeakerSearch:
    def __init__(self, units: Units, bounds: tuple[int, float], rng: np.random.Generator) -> None:
        self.units, (self.fewest, self.most), self.rng = units, bounds, rng
        self._windows = groups(units.frames, np.zeros(len(units.frames)), min(WINDOW, units.frames.sum() / self.fewest))
        # Neighbours in time mostly share a speaker, and no clustering has picked them for being alike.
        pairs = _sampled(list(itertools.pairwise(self._windows)), 150)
        pieces = units.pieces([window for pair in pairs for window in pair]) if len(pairs) >= 20 else np.ones((2, 1))
        self._neighbourly = max(0.05, float(np.quantile((pieces[::2] * pieces[1::2]).sum(axis=1), 0.6)))

    def _redrawn(self, labels: Array, passes: int) -> Array:
        """A pass that would leave too few speakers is not made."""
        costs = np.where(self.units.follows_pause, CHANGE_AT_PAUSE, CHANGE_IN_SPEECH)
        for _ in range(passes if labels.max() else 0):
            path = best_path(self.units.scores(labels), costs)
            if len(np.unique(path)) < min(self.fewest, labels.max() + 1):
                return first_seen_order(np.where(labels < 0, path, labels))
            labels = first_seen_order(path)
        return labels.clip(0)

    def _cut(self, windows: list[Array], embeddings: Array, clusters: Array, ways: int) -> Array:
        """Labels for the units of `windows`, with each cluster of them cut up to `ways` ways by K-means."""
        labels, vectors = (
            np.full(len(self.units.spans), -1),
            Stream(embeddings).embeddings.astype(np.float32),
        )
        ways = max(1, min(ways, MOST_CLUSTERS // len(np.unique(clusters))))
        for cluster in np.unique(clusters):
            members = np.flatnonzero(clusters == cluster)
            count, first = min(ways, max(1, len(members) // 5)), labels.max() + 1
            parts = kmeans(unit(vectors[members] - vectors[members].mean(axis=0)), count, self.rng, 2, 10)
            for member, part in zip(members, first_seen_order(parts), strict=True):
                labels[windows[member]] = first + part
        return self._redrawn(labels, 2)

    def _likeness(self, labels: Array) -> tuple[Array, Array]:
        """Mean cosines between clusters over those within them, which cancels the noise; and sizes, in windows."""
        sizes, taken = [], []
        for cluster in range(labels.max() + 1):
            members = np.flatnonzero(labels == cluster)
            pieces = groups(self.units.frames[members], labels[members], WINDOW)
            sizes.append(len(pieces))
            taken.append([members[piece] for piece in _sampled(pieces, PIECES)])
        counts = np.array([len(own) for own in taken])
        sums = sum_by_label(
            self.units.pieces([piece for own in taken for piece in own]), np.repeat(range(len(taken)), counts)
        )
        cosines = (sums @ sums.T - np.diag(counts)) / np.maximum(np.outer(counts, counts) - np.diag(counts), 1)
        own = (counts - 1) * np.diag(cosines)
        within = np.maximum((own + 1.5 * (own.sum() + 0.2) / ((counts - 1).sum() + 1)) / (counts + 0.5), 0.01)
        # Something said again and again is far more like itself than a voice is.
        usual = float(np.median(np.repeat(within, sizes)))
        repeats = max(1, usual / (1.2 * self._neighbourly))
        within = np.minimum(within, 1.3 * usual) / (repeats * min(repeats, 1.6))
        if self.units.width:
            shared = _channel_cosine(cosines, counts, min(usual, self._neighbourly))
            cosines, within = cosines - shared, np.maximum(within - shared, 0.03)
        return cosines / np.sqrt(np.outer(within, within)), np.array(sizes)

    def _merits(self, labels: Array) -> Array:
        """For each pair of clusters; positive if they should merge."""
        likeness, sizes = self._likeness(labels)
        smaller, handovers = np.minimum.outer(sizes, sizes), np.zeros_like(likeness)
        np.add.at(handovers, (labels[:-1], labels[1:]), 1)
        pairs = np.triu_indices(len(sizes), 1)
        weights = np.minimum(smaller[pairs], 10) * (likeness[pairs] < 0.4) * (smaller[pairs] > 0.02 * sizes.sum())
        weights[likeness[pairs].argmax()] = 0
        crowding = min(0.17, weights @ (likeness[pairs] - 0.1) / (weights.sum() + 5))
        rate = np.log((handovers + handovers.T + 0.5) / (smaller + 1)) + 1.5
        rule = self.units.merging
        level = rule.likeness - rule.handovers * rate - rule.smallness / smaller + rule.crowding * crowding
        merits = likeness - np.minimum(level, HIGHEST_LEVEL)
        return np.where(np.tri(len(sizes), dtype=bool), -np.inf, merits)

    def _merged(self, labels: Array) -> Array:
        while (count := labels.max() + 1) > self.fewest:
            merits = self._merits(labels)
            if merits.max() < 0 and count <= self.most:
                break
            into, touched = np.arange(count), set[int]()
            for pair in np.argsort(-merits, axis=None)[: (merits >= min(merits.max(), SURELY)).sum()]:
                first, second = divmod(int(pair), count)
                if not touched & {first, second} and count - len(touched) // 2 > self.fewest:
                    into[second] = first
                    touched |= {first, second}
            labels = self._redrawn(first_seen_order(into[labels]), 1)
        return labels

    def _distinct(self, windows: list[Array]) -> list[Array]:
        """If most windows have a near copy, one of each. Copies would vouch for each other as a speaker."""
        if len(windows) < 100:
            return windows
        pieces = self.units.pieces(windows)
        excess = (pieces @ pieces.T - self._neighbourly) / (1 - self._neighbourly + 1e-6)
        np.fill_diagonal(excess, 0)
        if np.median(excess.max(axis=1)) < COPY:
            return windows
        kept: list[int] = []
        for index in range(len(windows)):
            kept += [index] * bool(excess[index, kept].max(initial=0) < PART_COPY)
        return [windows[index] for index in kept] if len(kept) >= max(10, self.fewest) else windows

    def find(self) -> Array:
        """A label for each unit. There are fewer speakers than asked for only if there are fewer units."""
        frames = self.units.frames
        most = int(np.clip(frames.sum() / 1200, 600, 1000))
        sampled = _sampled(self._windows, max(most, self.fewest))
        embeddings = self.units.embeddings(windows := self._distinct(sampled))
        bounds = min(self.fewest, len(embeddings)), math.inf
        margins = margins_of(infer(embeddings, self.units.width, shipped(), None, bounds))[0]
        clusters = margins.labels
        settled = np.flatnonzero(((np.bincount(clusters) >= SETTLED) & (margins.merges < -SURE))[clusters])
        if len(windows) < len(sampled) and len(np.unique(clusters[settled])) >= self.fewest:
            # An odd window or a small cut would win its copies in the Viterbi pass, and so never go away.
            ways = max(2, 6 // len(np.unique(clusters[settled])))
            return self._merged(
                self._cut([windows[index] for index in settled], embeddings[settled], clusters[settled], ways)
            )
        labels = self._merged(self._cut(windows, embeddings, clusters, max(4, 16 // len(np.unique(clusters)))))
        # Again, with windows that lie within the turns just found, to part voices that shared a cluster.
        windows = _sampled(groups(frames, labels, LONG_WINDOW), most)
        lost = np.setdiff1d(labels, labels[[window[0] for window in windows]])
        windows += [np.flatnonzero(labels == label) for label in lost]
        return self._merged(
            self._cut(windows, self.units.embeddings(windows), labels[[window[0] for window in windows]], 2)
        )

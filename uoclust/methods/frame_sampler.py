"""The state of a chain over both levels of a mixture of GMMs: utterances' speakers, and frames' components."""

import numpy as np

from uoclust.core.arrays import Array, Ragged
from uoclust.core.gmm import expand, posteriors
from uoclust.engine.partition import Partition, anchor_known, as_items
from uoclust.engine.priors import PartitionPrior
from uoclust.methods import frame_labels
from uoclust.methods.mogmm import Problem


class Items:
    """A problem's utterances as the engine's items, with their frames in the same order."""

    def __init__(self, problem: Problem, known: Array | None) -> None:
        self.problem, self.frames = problem, problem.frames
        self.guides, self.item_of = anchor_known(as_items(problem.aligned.reshape(self.frames.size, -1)), known)
        self.anchors = 0 if known is None else int(known.max()) + 1
        if self.anchors:
            order = np.argsort(self.item_of, kind="stable")
            lengths = np.bincount(self.item_of, self.frames.lengths).astype(np.int64)
            self.frames = Ragged.of(np.concatenate([self.frames.utterance(u) for u in order]), lengths)


class FrameSampler:
    def __init__(
        self, items: Items, prior: PartitionPrior, labels: Array, rng: np.random.Generator, random_frames: bool = False
    ) -> None:
        problem, (values, offsets) = items.problem, items.frames
        self.model, self.runner, self.guides, self.rng = problem.model, problem.runner, items.guides, rng
        components = rng.integers(len(problem.ubm.weights), size=len(values), dtype=np.int16)
        for start in range(0, 0 if random_frames else len(values), 2048):
            weights = posteriors(problem.ubm.coefficients, expand(values[start : start + 2048]))[0][0]
            components[start : start + 2048] = weights.argmax(axis=0)
        self.frames = frame_labels.Frames(values, offsets, components, np.ascontiguousarray(problem.ubm.means))
        rows = items.guides.copy()
        frame_labels.tally(rows, self.frames)
        self.partition = Partition(self.model, rows, prior, labels)

    def resample_frames(self, temperature: float) -> None:
        """Given the speakers, their frames are independent; each has its own stream, whatever thread runs it."""
        table = self.partition.table
        order = np.argsort(table.labels, kind="stable")
        clusters = np.split(order, np.flatnonzero(np.diff(table.labels[order])) + 1)

        def resample(task: tuple[Array, np.random.Generator]) -> None:
            (members, rng), speaker = task, frame_labels.Speaker.blank(self.model)
            total = table.sums[table.labels[members[0]]]
            frame_labels.resample(table.items, members, total, self.frames, speaker, self.model, temperature, rng)

        tasks = zip(sorted(clusters, key=len, reverse=True), self.rng.spawn(len(clusters)), strict=True)
        list((self.runner.each if len(self.frames.values) > 20_000 else map)(resample, tasks))
        self.partition.rescore()

    def nested_moves(self) -> None:
        table = self.partition.table
        scratch = np.zeros(table.items.shape[1]), np.zeros(np.diff(self.frames.offsets).max(), np.int16)
        speaker, order = frame_labels.Speaker.blank(self.model), self.rng.permutation(len(table.items))
        state = table, self.partition.memory, self.model, self.frames, speaker
        frame_labels.nested_sweep(*state, self.guides, order, *scratch, self.rng)

"""Paying for a large network only where it matters.

The shipped network groups the utterances, and the large one hears a few seconds from some of each group. Those show
how alike the shipped network finds one speaker, and two. Whatever that leaves in doubt is heard as well. Each of the
rest goes wherever the heard utterance most like it goes.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy

from uoclust.core.arrays import Array, ArrayDict, blocks, first_seen_order, unit
from uoclust.core.grouping import members_by_label, sum_by_label
from uoclust.data.speech import Clip, Speech
from uoclust.encoders.pretrained import EXCERPT_SECONDS, Pretrained
from uoclust.encoders.streams import Stream, VectorEncoder, read_stream
from uoclust.features.detector import find_speech
from uoclust.features.mel import FRAME_RATE, RATE, SHIFT, mel_energies, sound_of
from uoclust.runtime.runner import Runner

# These set what is spent. Spending more only brings the result nearer to that of hearing everything.
ROUNDS = 3
FEWEST_HEARD = 4  # of a speaker, before any go to them unheard
UNLIKE = 0.05  # this share of a speaker's utterances is too unlike the others to be sure of
MISPLACED = 0.005  # the share that may be surely, and wrongly, placed


class Excerpts(VectorEncoder):
    """A network that hears only the few seconds of an utterance with the most speech."""

    def __init__(self, network: Pretrained) -> None:
        self._network, self.stream, self.identity = network, network.stream, f"excerpts of {network.identity}"

    def statistics(self, clip: Clip) -> Array:
        samples, frames = sound_of(*clip.audio()), EXCERPT_SECONDS * FRAME_RATE
        if len(samples) > frames * SHIFT:
            speech = find_speech(mel_energies(samples)).astype(np.float64)
            middle = int(scipy.ndimage.uniform_filter1d(speech, frames, mode="constant").argmax())
            samples = samples[max(0, middle - frames // 2) * SHIFT :][: frames * SHIFT]
        return self._network.statistics_of(np.pad(samples, (0, max(0, 2 * SHIFT - len(samples)))), RATE)


def _first_of_each_group(groups: Array, order: Array) -> Array:
    """Of the utterances in `order`, each group's first few: the root of how many it has there."""
    order = order[np.argsort(groups[order], kind="stable")]
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    return order[np.arange(len(order)) - np.repeat(starts, sizes) < np.repeat(np.sqrt(sizes), sizes)]


def _best_two(
    embeddings: Array, centroids: Array, own: tuple[Array, Array] | None = None
) -> tuple[Array, Array, Array]:
    """Each one's likeliest speaker, its cosine, and its lead over the next. `own` replaces one cosine of each."""
    speakers, (best, lead) = np.empty(len(embeddings), np.int64), np.empty((2, len(embeddings)), np.float32)
    for block in blocks(len(embeddings), 2048):
        cosines = embeddings[block].astype(np.float32) @ centroids.T
        rows = np.arange(len(cosines))
        if own:
            cosines[rows, own[0][block]] = own[1][block]
        speakers[block] = chosen = cosines.argmax(axis=1)
        best[block], cosines[rows, chosen] = cosines[rows, chosen], -1
        lead[block] = best[block] - cosines.max(axis=1)
    return speakers, best, lead


def _nearest_heard(embeddings: Array, speakers: Array, heard: Array) -> Array:
    """For each utterance, the one most like it among its speaker's heard."""
    nearest, is_heard = np.empty_like(speakers), np.isin(np.arange(len(speakers)), heard)
    for theirs in members_by_label(speakers):
        candidates = theirs[is_heard[theirs]]
        nearest[theirs] = candidates[_best_two(embeddings[theirs], embeddings[candidates].astype(np.float32))[0]]
    return nearest


def judge(embeddings: Array, heard: Array, labels: Array) -> ArrayDict:
    """From the speakers of the `heard`: how far each utterance is from doubt, and the heard one that it goes with."""
    own = embeddings[heard].astype(np.float32)
    sums = sum_by_label(own, labels).astype(np.float32)
    # Each heard utterance is placed as if it had not been, which shows the likeness and the lead that can be trusted.
    alike = np.where(np.bincount(labels)[labels] > 1, np.einsum("nd,nd->n", own, unit(sums[labels] - own)), -1)
    guesses, best, lead = _best_two(own, unit(sums), (labels, alike))
    is_right = (guesses == labels) & (alike > -1)
    least_likeness = np.quantile(best[is_right], UNLIKE) if is_right.any() else 1
    wrong_leads = np.sort(lead[~is_right & (best > least_likeness)])[::-1]
    least_lead = np.append(wrong_leads[int(MISPLACED * len(heard)) :], 0)[0]
    speakers, best, lead = _best_two(embeddings, unit(sums))
    speakers[heard] = labels
    margins = np.minimum(best - least_likeness, lead - least_lead) - 2 * (np.bincount(labels)[speakers] < FEWEST_HEARD)
    return {"margins": margins, "nearest": _nearest_heard(embeddings, speakers, heard)}


class Screening:
    """Utterances with the shipped network's embeddings, and a large network that has heard none of them yet."""

    def __init__(self, speech: Speech, rows: Array, network: Pretrained) -> None:
        self._speech, self._shipped, self._large = speech, Stream(rows), Excerpts(network)

    def _hear(self, utterances: Array, phase: str) -> Array:
        return read_stream(self._speech.among(utterances), self._large, phase, utterances).rows

    def items(
        self, cluster: Callable[[Array], Array], runner: Runner, seed: int, vouched: Array, fewest: int
    ) -> tuple[Array, Array]:
        """The large network's stream, and the row for each utterance. `cluster` gives the labels of any stream's rows.

        The `vouched` utterances are all heard, and at least `fewest` in all.
        """

        def judged(heard: Array, rows: Array, _: int) -> ArrayDict:
            return judge(self._shipped.embeddings, heard, cluster(rows))

        groups = runner.phase("groups", 1, lambda _: {"labels": cluster(self._shipped.rows)})[0]["labels"]
        shuffled = np.random.default_rng(seed).permutation(len(groups))
        heard = np.unique(np.concatenate([_first_of_each_group(groups, shuffled), vouched, shuffled[:fewest]]))
        rows, nearest = self._hear(heard, "hearing"), np.arange(len(groups))
        for number in range(1, ROUNDS + 1):
            found = runner.phase(f"doubts{number}", 1, partial(judged, heard, rows))[0]
            margins, nearest = found["margins"], found["nearest"]
            margins[heard] = np.inf
            doubtful = np.argsort(margins, kind="stable")[: (margins <= 0).sum()]
            if not len(doubtful):
                break
            # Hearing the most doubtful of a group often settles its others.
            more = np.sort(doubtful if number == ROUNDS else _first_of_each_group(groups, doubtful))
            heard, rows = np.append(heard, more), np.concatenate([rows, self._hear(more, f"hearing{number}")])
        row_of = np.empty(len(groups), np.int64)
        row_of[heard], nearest[heard] = np.arange(len(heard)), heard
        item_of = first_seen_order(nearest)
        return rows[row_of[nearest[np.unique(item_of, return_index=True)[1]]]], item_of

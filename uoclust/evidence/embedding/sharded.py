"""Clustering at archive size. Memory holds the table of speakers, a few numbers an utterance, and one shard.

Ever larger random portions of the utterances choose among the speakers so far, or start new ones, and speakers merge.
Then each cluster's worst-fitting members may leave together, and whatever is in doubt chooses again.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from uoclust.core.arrays import Array, ArrayDict, blocks, stable_order
from uoclust.core.grouping import add_by_label, rank_by_label, sum_by_label
from uoclust.engine.bounds import merge_down_to, split_up_to
from uoclust.engine.gibbs import NEW
from uoclust.engine.odds import BATCH, HOME, PROBES, SpeakerTable
from uoclust.engine.regrouping import merged, regrouped
from uoclust.engine.table import UTTERANCES
from uoclust.evidence.embedding import adoption
from uoclust.evidence.embedding.scoring import ScoringModel, fit_to_sample
from uoclust.runtime.runner import Runner, Task
from uoclust.runtime.shards import Rows, places_of, rows_in

FIRST_PORTION, GROWTH, LARGEST_PORTION = 2048, 3, 2_000_000
SHARD = BATCH  # utterances in a job's part
BRIEF = 4 * SHARD  # so few are done sooner than jobs would start
_MOSTLY, _CHANGED = 0.8, 0.4  # shares of all utterances, and of a cluster
_SUMMED, _SAMPLE = 8192, 3000  # utterances at a time, and that show the scale
_SETTLED = 6.0  # nats of lead, from which an utterance need not choose again
_FEWEST_REGROUPED, _MOST_REGROUPED, _SHARE_REGROUPED = 32, 1024, 8  # of a cluster: one in eight, within bounds


_OF_AGE = _FEWEST_REGROUPED // GROWTH + 1


def choosing(shared: ArrayDict, runner: Runner) -> Callable[[ArrayDict], ArrayDict]:
    """A `Task`: each utterance's likeliest cluster; and its odds for that, for all the others, and for its own."""
    scoring, sizes = ScoringModel.of_arrays(shared), shared["table"][:, UTTERANCES]
    # Where nearly all belong to large clusters, adoption finds what a short search misses, and merging finds the lone.
    is_grown = sizes[sizes > adoption.SMALL[1]].sum() > _MOSTLY * sizes.sum()
    is_offered, probes = sizes > (1.5 if is_grown else 0), PROBES[:-1] if is_grown else PROBES
    speakers = SpeakerTable(scoring.plda, shared["table"][is_offered])
    speakers.index_for(int(shared["asking"]), runner)
    offered, renumbered = np.append(np.flatnonzero(is_offered), NEW), np.append(_numbered(is_offered), NEW)

    def choose(own: ArrayDict) -> ArrayDict:
        def in_batch(block: slice) -> Array:
            choices = speakers.choices(scoring.items(rows[block]), renumbered[own["homes"][block]], probes=probes)
            slots, odds = choices.slots[:, HOME:], choices.odds[:, HOME:]
            each, best, at_home = np.arange(len(odds)), odds.argmax(axis=1), odds[:, 0].copy()
            highest, odds[each, best] = odds[each, best], -np.inf
            return np.array([offered[slots[each, best]], highest, np.logaddexp.reduce(odds, axis=1), at_home])

        rows = rows_in(own)
        found = np.hstack(list(runner.each(in_batch, blocks(len(rows), BATCH))))
        return {"wanted": found[0].astype(np.int32), "odds": found[1:].astype(np.float32)}

    return choose


def splitting(shared: ArrayDict, _: Runner) -> Callable[[ArrayDict], ArrayDict]:
    """A `Task`: what `regrouped` makes of some clusters' members."""
    scoring, table = ScoringModel.of_arrays(shared), shared["table"]
    return lambda own: {"wanted": regrouped(scoring.plda, scoring.items(rows_in(own)[:]), own["homes"], table)}


def _numbered(is_kept: Array) -> Array:
    return np.where(is_kept, np.cumsum(is_kept) - 1, NEW)


def _portions(count: int) -> Iterator[slice]:
    placed = 0
    while placed < count:
        end = max(FIRST_PORTION, min(GROWTH * placed, placed + LARGEST_PORTION))
        yield slice(placed, placed := min(end, count))


@dataclass
class State:
    """It is changed in place, so that no earlier table stays in memory."""

    table: Array
    moves: Array  # by row: the utterances that last came or went
    started: Array  # where each row of the first table is now
    labels: Array  # by utterance, like the next two; NEW until it is placed, and if it is in the first table
    fits: Array  # the odds on which it chose; 0 if it was adopted
    leads: Array
    noise: Array  # by stream: its scale's gain and cosine
    log_concentration: Array
    least_gap: Array  # by which the latest portion's lone utterances were adopted; NaN before any are

    @property
    def sizes(self) -> Array:
        return self.table[:, UTTERANCES].round()

    def regroup(self, into: Array) -> None:
        """`into` has each row's new one, or NEW for an empty row."""
        self.table, self.moves = (sum_by_label(each, into + 1)[1:] for each in (self.table, self.moves))
        into = np.append(into, NEW).astype(np.int32)
        self.started, self.labels = into[self.started], into[self.labels]


def _noise_of(scoring: ScoringModel) -> Array:
    return np.array([(scale.gain, scale.cosine) for scale in scoring.scales])


class Sharded:
    """Adds the `free` ones of `rows` to a `first` table, of known or stored speakers.

    `others` counts the speakers and utterances that the table leaves out, for the prior.
    """

    def __init__(
        self,
        scoring: ScoringModel,
        rows: Rows,
        free: Array,
        first: Array,
        runner: Runner,
        others: tuple[int, int] = (0, 0),
    ) -> None:
        self._others = others
        self._scoring, self._rows, self._free, self._first, self._runner = scoring, rows, free, first, runner
        labels, (fits, leads) = np.full(len(rows), NEW, np.int32), np.full((2, len(rows)), np.inf, np.float32)
        inferred = _noise_of(scoring), np.array(scoring.log_concentration), np.array(np.nan)
        self.state = State(first, np.zeros(len(first)), np.arange(len(first)), labels, fits, leads, *inferred)

    @property
    def scoring(self) -> ScoringModel:
        pairs = zip(self._scoring.scales, self.state.noise.tolist(), strict=True)
        scales = [scale._replace(gain=gain, cosine=cosine) for scale, (gain, cosine) in pairs]
        return replace(self._scoring, scales=scales, log_concentration=float(self.state.log_concentration))

    def _items_at(self, at: Array) -> Array:
        return self.scoring.items(self._rows[at])

    def add(self, at: Array, labels: Array, earlier: Array | None = None) -> None:
        """Add utterances to their labels' rows of the table, and take them from the `earlier` ones'."""
        waiting = blocks(len(at), _SUMMED)
        for wave in (waiting[each] for each in blocks(len(waiting), self._runner.threads)):
            for block, items in zip(wave, self._runner.each(self._items_at, [at[each] for each in wave]), strict=True):
                add_by_label(self.state.table, items, labels[block])
                if earlier is not None and (was_placed := earlier[block] != NEW).any():
                    add_by_label(self.state.table, -items[was_placed], earlier[block][was_placed])
            self._runner.tick(wave[-1].stop, len(at))

    def _tasks(self, name: str, task: Task, at: Array, shards: list[slice]) -> list[ArrayDict]:
        def own(index: int) -> ArrayDict:
            return places_of(self._rows, at[shards[index]]) | {"homes": self.state.labels[at[shards[index]]]}

        shared = self.scoring.arrays() | {"table": self.state.table, "asking": np.array(len(at))}
        return self._runner.tasks(name, len(shards), task, shared, own, is_brief=len(at) <= BRIEF)

    def _choices(self, name: str, at: Array) -> tuple[Array, Array]:
        parts = self._tasks(name, choosing, at, blocks(len(at), SHARD if len(at) > BRIEF else BRIEF))
        return np.concatenate([part["wanted"] for part in parts]), np.hstack([part["odds"] for part in parts])

    def _adopt(self, sizes: tuple[int, int], is_asked: Array, earlier_gap: float = np.nan) -> float:
        state, members = self.state, np.full(len(is_asked) + 1, -1)
        is_asked[state.started], members[state.labels[self._free]] = False, self._free
        dimensions = self.scoring.plda.dimensions
        into, gap = adoption.adopters(
            dimensions, state.table, is_asked, sizes, members, self._items_at, self._runner, earlier_gap
        )
        if (is_taken := into != NEW).any():
            taken = np.append(is_taken, False)[state.labels]
            state.fits[taken] = state.leads[taken] = 0
            state.regroup(_numbered(~is_taken)[np.where(is_taken, into, np.arange(len(into)))])
        return gap

    def _move(self, at: Array, wanted: Array) -> None:
        """Labels past the table's end start clusters. Those that change much may then be adopted, or merge."""
        state, is_mover = self.state, wanted != self.state.labels[at]
        at, wanted, earlier = at[is_mover], wanted[is_mover], state.labels[at[is_mover]]
        state.moves = np.bincount(np.append(wanted, earlier[earlier != NEW]), minlength=len(state.table)).astype(float)
        state.table = np.pad(state.table, ((0, len(state.moves) - len(state.table)), (0, 0)))
        self.add(at, wanted, earlier)
        state.labels[at] = wanted
        if not state.sizes.all():
            state.regroup(_numbered(state.sizes > 0))
        if (gap := self._adopt(adoption.LONE, state.moves > 0)) >= 0 and (earlier == NEW).all():
            state.least_gap = np.array(gap)
        if len(changed := np.flatnonzero(state.moves > _CHANGED * state.sizes)):
            state.regroup(merged(self.scoring.plda, state.table, changed, self._runner))
        self._adopt(adoption.SMALL, state.moves > 0)
        recounted = self._scoring.given_count(
            len(state.table) + self._others[0], int(state.sizes.sum()) + self._others[1]
        )
        state.log_concentration = np.array(recounted.log_concentration)

    def _choose(self, name: str, at: Array) -> None:
        state, (wanted, (best, others, _)) = self.state, self._choices(name, at)
        is_alone = np.append(state.sizes == 1, False)[homes := state.labels[at]]
        is_adopted = (best <= 0) & (state.fits[at] == 0) & ~is_alone
        wanted = np.where(best > 0, wanted, np.where(is_alone | is_adopted, homes, NEW))
        state.fits[at] = best
        state.leads[at] = np.where(is_adopted, 0, best.clip(0) - np.logaddexp(best.clip(max=0), others))
        wanted[wanted == NEW] = len(state.table) + np.arange(np.count_nonzero(wanted == NEW))
        self._move(at, wanted)

    def _place(self, name: str, seed: int, portion: slice) -> None:
        self._choose(name, np.sort(np.random.default_rng(seed).permutation(self._free)[portion]))

    def _rescale(self) -> None:
        """Nearest neighbours are more alike than a speaker's utterances are. Whole clusters show the true spread."""
        state, placed = self.state, np.flatnonzero(self.state.labels != NEW)
        fitted = fit_to_sample(self._rows, self._scoring.width, self._scoring.calibration, state.labels, _SAMPLE)
        state.noise, state.table[:] = _noise_of(fitted), 0
        self.add(placed, state.labels[placed])

    def _split(self, name: str, is_last: bool) -> None:
        """Before the last time, only of clusters that have just come of age: later, two speakers' mean hides them."""
        state, sizes = self.state, self.state.sizes
        is_asked = is_last | (sizes >= _OF_AGE) & (sizes - state.moves < _OF_AGE)
        most = np.minimum(sizes - 1, (sizes // _SHARE_REGROUPED).clip(_FEWEST_REGROUPED, _MOST_REGROUPED))
        if not len(at := self._free[np.append(is_asked, False)[state.labels[self._free]]]):
            return
        at = at[rank_by_label(state.fits[at], state.labels[at]) < most.astype(np.int32)[state.labels[at]]]
        if not len(at := at[stable_order(state.labels[at])]):
            return
        homes = state.labels[at]
        starts = np.unique(np.searchsorted(homes, homes[::SHARD]))
        parts = self._tasks(name, splitting, at, list(map(slice, starts, [*starts[1:], len(at)], strict=False)))
        wanted = np.concatenate([part["wanted"] for part in parts])
        leaving = np.flatnonzero(wanted < 0)
        names = starts[np.searchsorted(starts, leaving, "right") - 1] - wanted[leaving]
        _, groups, counts = np.unique(names, return_inverse=True, return_counts=True)
        # One that would leave alone waits for the review, as do all of a cluster if many of those examined have left.
        wanted[leaving] = np.where(counts[groups] > 1, len(sizes) + groups, homes[leaving])
        is_parted = np.bincount(homes[wanted != homes], minlength=len(sizes)) > (most / _SHARE_REGROUPED).clip(1)
        state.leads[self._free[np.append(is_parted, False)[state.labels[self._free]]]] = state.leads[at[leaving]] = 0
        self._move(at, wanted)

    def _review(self) -> None:
        if len(doubtful := np.flatnonzero(self.state.leads < _SETTLED)):
            self._choose("review", doubtful)
        self._adopt(adoption.SMALL, np.ones(len(self.state.table), bool))
        self._adopt(adoption.LONE, np.ones(len(self.state.table), bool), float(self.state.least_gap))

    def _split_up_to(self, fewest: int) -> None:
        def items_at(indices: Array) -> Array:
            """They come in order, so the first table's rows are first."""
            others = self._items_at(free[indices[indices >= len(first)] - len(first)])
            return np.concatenate([first[indices[indices < len(first)]], others])

        state, first, free = self.state, self._first, self._free
        labels = split_up_to(self.scoring.plda, items_at, np.append(state.started, state.labels[free]), fewest)
        state.started[:], state.labels[free] = np.split(labels, [len(first)])
        state.table, state.moves = sum_by_label(first, state.started, fewest), np.zeros(fewest)
        self.add(free, state.labels[free])

    def _bound(self, bounds: tuple[int, float]) -> None:
        state, free = self.state, self._free
        if bounds[0] <= len(state.table) <= bounds[1]:
            return
        if len(state.table) > bounds[1]:
            state.regroup(merge_down_to(self.scoring.plda, state.table, bounds[1]))
        else:
            self._split_up_to(bounds[0])
        if len(free):
            wanted, (best, others, at_home) = self._choices("confidence", free)
            rivals, is_alone = (
                np.where(wanted == state.labels[free], others, best),
                state.sizes[state.labels[free]] == 1,
            )
            state.leads[free] = np.where(is_alone, -np.logaddexp(best, others), at_home - np.logaddexp(rivals, 0))

    def run(self, seed: int, bounds: tuple[int, float], rescales: bool = False) -> State:
        """With `rescales`, the noise is inferred again as the clusters grow. Then the first table must be empty."""
        steps: dict[str, Callable[[], None]] = {}
        for number, portion in enumerate(_portions(len(self._free)), 1):
            steps[f"placing{number}"] = partial(self._place, f"placing{number}", seed, portion)
            if portion.stop < len(self._free):
                steps[f"splitting{number}"] = partial(self._split, f"splitting{number}", False)
            if rescales and FIRST_PORTION * GROWTH**2 < portion.stop <= LARGEST_PORTION:
                steps[f"rescaling{number}"] = self._rescale
        if len(self._free):
            steps |= {"splitting": partial(self._split, "splitting", True), "review": self._review}
        self._runner.stages(steps | {"bounds": partial(self._bound, bounds)}, vars(self.state))
        return self.state

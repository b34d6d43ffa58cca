"""Compiled moves on the frames' component labels, with every parameter integrated out (MoGMM, Eq. 7)."""

import math
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.compiled import inner, kernel
from uoclust.engine.gibbs import NEW, Memory, move, pick, weigh
from uoclust.engine.table import CLUSTERS, MODEL_COLUMNS, UTTERANCES, Table, add, log_gamma, score, settle
from uoclust.evidence.normal_gamma import NormalGamma

_UNIFORM_SHARE = 0.02  # of a nested move's proposal, so that the way back is never impossible
_PROPOSAL_TEMPERATURE = 4.0  # so that close runners-up get tried


class Frames(NamedTuple):
    values: Array
    offsets: Array  # item i has the frames offsets[i] to offsets[i + 1]
    labels: Array
    prior_means: Array


class Speaker(NamedTuple):
    """One speaker's statistics by component, and the Student-t predictives that follow from them."""

    sums: Array
    means: Array
    inverse_scales: Array
    constants: Array  # components x 2: for a frame outside the component, and for one inside
    logits: Array

    @classmethod
    def blank(cls, model: NormalGamma) -> Speaker:
        components, size = shape = model.scales.shape
        sums = np.zeros((components, 2 * size + 1))
        return cls(sums, np.zeros(shape), np.zeros(shape), np.zeros((components, 2)), np.zeros(components))


@inner
def _add_frame(statistics: Array, frame: Array, prior_mean: Array, sign: float) -> None:
    statistics[0] += sign
    sums, squares = statistics[1:], statistics[1 + len(frame) :]
    for d in range(len(frame)):
        sums[d] += sign * (frame[d] - prior_mean[d])
    for d in range(len(frame)):
        squares[d] += sign * (frame[d] - prior_mean[d]) ** 2


@inner
def _refresh(speaker: Speaker, model: NormalGamma, prior_mean: Array, j: int) -> None:
    size, count = len(prior_mean), speaker.sums[j, 0]
    xi, eta, weight = model.xi + count, model.eta + count, model.weights[j] + count
    sums, squares, scales = speaker.sums[j, 1:], speaker.sums[j, 1 + size :], model.scales[j]
    mean, inverse, product = speaker.means[j], speaker.inverse_scales[j], 1.0
    for d in range(size):
        mean[d] = prior_mean[d] + sums[d] / xi
    for d in range(size):
        inverse[d] = 1 / (scales[d] + squares[d] - sums[d] * sums[d] / xi)
        product *= inverse[d] * eta
    log_inverse = math.log(product) - size * math.log(eta)
    if not 1e-200 < product < 1e200:
        log_inverse = 0.0
        for d in range(size):
            log_inverse += math.log(inverse[d])
    middle = log_gamma(eta / 2)
    outside = log_gamma((eta + 1) / 2) - middle + math.log(xi / (xi + 1)) / 2
    speaker.constants[j, 0] = math.log(weight) + log_inverse / 2 + size * outside
    if count > 0:
        inside = middle - log_gamma((eta - 1) / 2) + math.log((xi - 1) / xi) / 2
        speaker.constants[j, 1] = math.log(model.weights[j] + (count - 1)) + log_inverse / 2 + size * inside


@inner
def _load(speaker: Speaker, model: NormalGamma, prior_means: Array, first: Array, second: Array, sign: float) -> None:
    """Make the speaker the one whose table row is `first + sign * second`."""
    components, width = speaker.sums.shape
    for j in range(components):
        ours, theirs = first[MODEL_COLUMNS + j * width :], second[MODEL_COLUMNS + j * width :]
        for column in range(width):
            speaker.sums[j, column] = ours[column] + sign * theirs[column]
        _refresh(speaker, model, prior_means[j], j)


@inner
def _weigh_frame(
    speaker: Speaker, model: NormalGamma, frame: Array, inside: int, temperature: float
) -> tuple[float, float]:
    """Weigh the components for a frame, taking it out of component `inside`. Returns the total and its log scale."""
    best = -np.inf
    for j in range(len(speaker.logits)):
        xi, eta = model.xi + speaker.sums[j, 0], model.eta + speaker.sums[j, 0]
        step = -1.0 if j == inside else 1.0
        factor, mean, inverse, product = step * xi / (xi + step), speaker.means[j], speaker.inverse_scales[j], 1.0
        for d in range(len(frame)):
            product *= 1 + factor * inverse[d] * (frame[d] - mean[d]) ** 2
        log_product = math.log(product)
        if not 1e-200 < product < 1e200:
            log_product = 0.0
            for d in range(len(frame)):
                log_product += math.log(max(1e-300, 1 + factor * inverse[d] * (frame[d] - mean[d]) ** 2))
        speaker.logits[j] = speaker.constants[j, int(j == inside)] - step * (eta + step) / 2 * log_product
        best = max(best, speaker.logits[j])
    total = 0.0
    for j in range(len(speaker.logits)):
        below = (best - speaker.logits[j]) / temperature
        speaker.logits[j] = 1.0 if below == 0 else math.exp(-below) if below < 45 else 0.0
        total += speaker.logits[j]
    return total, best


@inner
def _tally(row: Array, frames: Frames, item: int) -> None:
    """Make an item's row agree with its frames' labels."""
    statistics, width = row[MODEL_COLUMNS:], 2 * frames.values.shape[1] + 1
    add(statistics, statistics, -1.0)
    for t in range(frames.offsets[item], frames.offsets[item + 1]):
        j = frames.labels[t]
        _add_frame(statistics[j * width :], frames.values[t], frames.prior_means[j], 1.0)


@kernel
def tally(items: Array, frames: Frames) -> None:
    for item in range(len(items)):
        _tally(items[item], frames, item)


@kernel
def resample(
    items: Array,
    members: Array,
    total: Array,
    frames: Frames,
    speaker: Speaker,
    model: NormalGamma,
    temperature: float,
    rng: np.random.Generator,
) -> None:
    """Draw the label of each frame of one cluster in turn. `total` is its row. Updates its members' rows."""
    _load(speaker, model, frames.prior_means, total, total, 0.0)
    components, width = speaker.sums.shape
    for item in members:
        for t in range(frames.offsets[item], frames.offsets[item + 1]):
            frame, old = frames.values[t], frames.labels[t] + 0  # as wide as `new`
            mass, _ = _weigh_frame(speaker, model, frame, old, temperature)
            new = pick(speaker.logits, components, rng.random() * mass)
            if new != old:
                frames.labels[t] = new
                for j, sign in ((old, -1.0), (new, 1.0)):
                    _add_frame(items[item, MODEL_COLUMNS + j * width :], frame, frames.prior_means[j], sign)
                    _add_frame(speaker.sums[j], frame, frames.prior_means[j], sign)
                    _refresh(speaker, model, frames.prior_means[j], j)


@inner
def _impute(
    speaker: Speaker,
    model: NormalGamma,
    frames: Frames,
    first: int,
    labels: Array,
    draw: bool,
    rng: np.random.Generator,
) -> float:
    """Add frames to the speaker one by one, drawing their labels or following them.

    Returns the log of their joint probability over the probability of drawing those labels: an importance weight
    for the frames' likelihood with the labels summed out.
    """
    result, weight = 0.0, 0.0
    for j in range(len(model.weights)):
        weight += model.weights[j] + speaker.sums[j, 0]
    for t in range(len(labels)):
        frame = frames.values[first + t]
        mass, scale = _weigh_frame(speaker, model, frame, -1, 1.0)
        result += scale + math.log(mass / (weight + t))
        if draw:
            labels[t] = pick(speaker.logits, len(speaker.logits), rng.random() * mass)
        j = labels[t]
        _add_frame(speaker.sums[j], frame, frames.prior_means[j], 1.0)
        _refresh(speaker, model, frames.prior_means[j], j)
    return result


@inner
def _replace_row(table: Table, model: NormalGamma, item: int, row: Array) -> None:
    home, own = table.labels[item], table.items[item]
    for column in range(len(row)):
        table.sums[home, column] += row[column] - own[column]
        own[column] = row[column]
    table.alone[item] = score(model, table.size_offset, own, table.zero, 1.0)
    settle(table, model, home)


@kernel
def nested_sweep(
    table: Table,
    memory: Memory,
    model: NormalGamma,
    frames: Frames,
    speaker: Speaker,
    guides: Array,
    order: Array,
    row: Array,
    proposed: Array,
    rng: np.random.Generator,
) -> None:
    """Offer each item another cluster together with new frame labels drawn for it, by Metropolis-Hastings.

    The cluster is proposed from the item's guide, its statistics under the UBM. That depends on neither its cluster
    nor its labels, so one list of weights serves for the move and for its reverse.
    """
    for item in order:
        home, first, last = table.labels[item], frames.offsets[item], frames.offsets[item + 1]
        stay = NEW if table.sizes[home] == 1 else home
        others = table.counters[CLUSTERS] - (stay == NEW)
        add(row, row, -1.0)
        add(row, table.items[item], 1.0)
        _replace_row(table, model, item, guides[item])
        memory.seen_at[item], memory.ceilings[item] = -1, -np.inf
        count, total = weigh(table, memory, model, item, _PROPOSAL_TEMPERATURE)
        memory.seen_at[item], memory.ceilings[item] = -1, -np.inf
        _replace_row(table, model, item, row)
        back = 0.0
        for position in range(count):
            memory.weights[position] = (1 - _UNIFORM_SHARE) * memory.weights[position] / total + _UNIFORM_SHARE / count
            back += memory.weights[position] * (memory.options[position] == stay)
        chosen = pick(memory.weights, count, rng.random())
        target, log_ratio = memory.options[chosen], math.log(back / memory.weights[chosen])
        if target == stay or table.by_count[others + (target == NEW)] == -np.inf:
            continue
        for slot, sign in ((target, 1.0), (stay, -1.0)):
            mates, own = table.zero if slot == NEW else table.sums[slot], -1.0 if slot == home else 0.0
            size = mates[UTTERANCES] + own * row[UTTERANCES]
            log_prior = table.by_count[others + (slot == NEW)] + log_gamma(size + row[UTTERANCES] + table.size_offset)
            log_prior -= 0.0 if slot == NEW else log_gamma(size + table.size_offset)
            _load(speaker, model, frames.prior_means, mates, row, own)
            labels = proposed[: last - first] if sign > 0 else frames.labels[first:last]
            log_ratio += sign * (log_prior + _impute(speaker, model, frames, first, labels, sign > 0, rng))
        if math.log(1 - rng.random()) < log_ratio:
            for t in range(last - first):
                frames.labels[first + t] = proposed[t]
            _tally(row, frames, item)
            _replace_row(table, model, item, row)
            move(table, model, item, target)

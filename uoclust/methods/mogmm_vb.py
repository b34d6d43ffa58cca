"""The second paper's variational Bayes for a finite mixture of GMMs (its Algorithm 2)."""

import time
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from uoclust.core.arrays import Array, Ragged
from uoclust.core.gmm import expand, log_density_coefficients, posteriors, split_statistics
from uoclust.core.grouping import sum_by_label
from uoclust.core.options import MogmmVbOptions
from uoclust.engine.chain import run_chains
from uoclust.engine.partition import known_groups
from uoclust.engine.results import Clustering, Run
from uoclust.methods.mogmm import Problem, summarise
from uoclust.runtime.runner import Runner

__all__ = ["cluster", "one_run", "summarise"]
_CHUNK = 64  # utterances given to a thread at a time


def _expected_log(weights: Array) -> Array:
    """Eqs. 16 and 17."""
    return digamma(weights) - digamma(weights.sum(axis=-1, keepdims=True))


def _dirichlet_divergence(weights: Array, prior: Array) -> float:
    normalisers = gammaln(weights.sum(axis=-1)) - gammaln(prior.sum())
    return normalisers.sum() + (gammaln(prior) - gammaln(weights) + (weights - prior) * _expected_log(weights)).sum()


class Parameters(NamedTuple):
    """q(Theta), as much of it as the other updates need."""

    log_speaker_weights: Array
    coefficients: Array  # Eq. 12, as speakers x components x coefficients of [1, x, x squared]
    divergence: float  # from the prior

    @classmethod
    def update(cls, problem: Problem, utterances: Array, statistics: Array) -> Parameters:
        prior, (frames, sums, squares) = problem.model, split_statistics(statistics)
        h, w, xi, eta = 1 + utterances, prior.weights + frames[..., 0], prior.xi + frames, prior.eta + frames  # Eq. 6
        shift, scale = sums / xi, prior.scales + np.maximum(squares - sums**2 / xi, 0)
        precision, log_precision = eta / scale, digamma(eta / 2) - np.log(scale / 2)  # Eq. 18
        offsets = _expected_log(w) + (log_precision - 1 / xi).sum(axis=-1) / 2  # Eqs. 12 and 19
        of_means = (np.log(xi / prior.xi) + prior.xi / xi - 1 + prior.xi * precision * shift**2) / 2
        of_precisions = frames / 2 * digamma(eta / 2) - gammaln(eta / 2) + gammaln(prior.eta / 2)
        of_precisions = of_precisions + (prior.eta * np.log(scale / prior.scales) + precision * prior.scales - eta) / 2
        divergence = _dirichlet_divergence(h, np.ones(len(h))) + _dirichlet_divergence(w, prior.weights)
        coefficients = log_density_coefficients(offsets, problem.ubm.means + shift, precision)
        return cls(_expected_log(h), coefficients, divergence + (of_means + of_precisions).sum())


def _expect(frames: Ragged, q: Parameters, fixed: Array, utterances: range) -> tuple[Array, Array, float]:
    """q(V, Z) for some utterances: their speaker probabilities, their statistics and their share of the bound."""
    shares, statistics = np.zeros((len(utterances), len(q.coefficients))), np.zeros(q.coefficients.shape)
    bound = 0.0
    for share, u in zip(shares, utterances, strict=True):
        expanded = expand(frames.utterance(u))
        components, log_likelihoods = posteriors(q.coefficients, expanded)  # Eq. 13
        logits = q.log_speaker_weights + log_likelihoods  # Eq. 14
        if fixed[u] >= 0:
            logits[np.arange(len(logits)) != fixed[u]] = -np.inf
        np.exp(logits - (peak := logits.max()), out=share)
        share /= (total := share.sum())  # Eq. 15
        bound += peak + np.log(total)
        for speaker in np.flatnonzero(share > 1e-12):
            statistics[speaker] += share[speaker] * (components[speaker] @ expanded)  # Eq. 5
    return shares, statistics, bound


def iterate(problem: Problem, q: Parameters, fixed: Array) -> tuple[float, Array, Parameters]:
    """One round of updates. Returns the free energy after q(V, Z), the speaker probabilities and the new q(Theta)."""
    count = problem.frames.size
    chunks = [range(start, min(start + _CHUNK, count)) for start in range(0, count, _CHUNK)]
    shares, statistics, bounds = zip(
        *problem.runner.each(partial(_expect, problem.frames, q, fixed), chunks), strict=True
    )
    probabilities, centred = np.concatenate(shares), problem.ubm.centred(np.sum(statistics, axis=0))
    return sum(bounds) - q.divergence, probabilities, Parameters.update(problem, probabilities.sum(axis=0), centred)


def _randomly_aligned(problem: Problem, rng: np.random.Generator) -> Array:
    identity = np.eye(len(problem.ubm.weights), dtype=np.float32)
    frames = map(problem.frames.utterance, range(problem.frames.size))
    each = [identity[:, rng.integers(len(identity), size=len(own))] @ expand(own) for own in frames]
    return problem.ubm.centred(np.array(each, np.float64))


def start(
    problem: Problem, options: MogmmVbOptions, rng: np.random.Generator, known: Array | None
) -> tuple[Parameters, Array]:
    """The first q(Theta), and the speaker that each utterance is held to, or -1."""
    speakers, (item_of, anchors) = int(options.bounds[1]), known_groups(known, problem.frames.size)
    labels = problem.start(options, item_of, anchors, rng)[item_of]
    aligned = _randomly_aligned(problem, rng) if options.start == "paper" else problem.aligned
    q = Parameters.update(problem, np.bincount(labels, minlength=speakers), sum_by_label(aligned, labels, speakers))
    return q, np.where(item_of < anchors, labels, -1)


def one_run(problem: Problem, options: MogmmVbOptions, rng: np.random.Generator, known: Array | None = None) -> Run:
    (q, fixed), started = start(problem, options, rng, known), time.perf_counter()
    trace, history = list[tuple[float, int, float]](), list[Array]()
    for iteration in range(options.iterations):
        free_energy, probabilities, q = iterate(problem, q, fixed)
        labels = probabilities.argmax(axis=1)
        trace.append((free_energy, len(np.unique(labels)), time.perf_counter() - started))
        history = [*history, labels][-options.keep_samples :] if options.keep_samples else []
        problem.runner.tick(iteration + 1, options.iterations)
        if iteration and abs(free_energy - trace[-2][0]) < options.tolerance * len(problem.frames.rows):
            break
    return Run(labels, np.array(trace), np.array(history, np.int64).reshape(-1, len(labels)))


def cluster(frames: Ragged, options: MogmmVbOptions, runner: Runner, known: Array | None = None) -> Clustering:
    problem = Problem(frames, options, runner)
    return run_chains(lambda rng: one_run(problem, options, rng, known), options.chains, options.seed, runner)

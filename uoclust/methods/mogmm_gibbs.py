"""The second paper's collapsed Gibbs sampler for a finite mixture of GMMs (its Algorithm 1)."""

import numpy as np

from uoclust.core.arrays import Array, Ragged
from uoclust.core.options import MogmmGibbsOptions
from uoclust.engine.chain import Schedule, run_chains, sample
from uoclust.engine.priors import finite_dirichlet
from uoclust.engine.results import Clustering, Run
from uoclust.methods.frame_sampler import FrameSampler, Items
from uoclust.methods.mogmm import Problem, summarise
from uoclust.runtime.runner import Runner

__all__ = ["cluster", "one_run", "summarise"]


def one_run(items: Items, options: MogmmGibbsOptions, rng: np.random.Generator) -> Run:
    prior = finite_dirichlet(0.0, int(options.bounds[1]), len(items.item_of))  # h0 = 1 for each speaker
    labels = items.problem.start(options, items.item_of, items.anchors, rng)
    sampler = FrameSampler(items, prior, labels, rng, random_frames=options.start == "paper")

    def sweep(temperature: float) -> None:
        sampler.resample_frames(temperature)  # Eq. 7
        sampler.partition.gibbs(rng, temperature)  # Eq. 8

    schedule = Schedule(options.sweeps, options.split_merge, options.anneal, options.keep_samples)
    return sample(sampler.partition, schedule, rng, items.problem.runner, sweep)


def cluster(frames: Ragged, options: MogmmGibbsOptions, runner: Runner, known: Array | None = None) -> Clustering:
    items = Items(Problem(frames, options, runner), known)
    result = run_chains(lambda rng: one_run(items, options, rng), options.chains, options.seed, runner)
    return result.expanded(items.item_of)

"""A Dirichlet process over speakers who are GMMs: the future work of both papers."""

import numpy as np

from uoclust.core.arrays import Array, Ragged, evenly_spaced
from uoclust.core.options import DpMogmmOptions
from uoclust.data.speech import Speech
from uoclust.engine.chain import Schedule, enforce_count_bounds, run_chains, sample
from uoclust.engine.partition import Partition
from uoclust.engine.priors import chinese_restaurant
from uoclust.engine.results import Clustering, Run
from uoclust.features.paper import PaperFeatures
from uoclust.methods.frame_sampler import FrameSampler, Items
from uoclust.methods.mogmm import Problem, check_size
from uoclust.runtime.runner import Runner

WARM_UP_SWEEPS = 12


def summarise(speech: Speech, options: DpMogmmOptions) -> Ragged:
    """Neighbouring frames are far from independent; taking them all would make long utterances split speakers."""
    check_size(speech)
    front_end, most = PaperFeatures(), options.max_frames
    return speech.reduce("frames", lambda clip: evenly_spaced(clip.frames(front_end), most).astype(np.float32), most)


def cluster(frames: Ragged, options: DpMogmmOptions, runner: Runner, known: Array | None = None) -> Clustering:
    items = Items(Problem(frames, options, runner), known)
    prior = chinese_restaurant(options.log_concentration, frames.size).bounded(*options.bounds)
    schedule = Schedule(options.sweeps, options.split_merge, options.anneal, options.keep_samples)

    def one_chain(rng: np.random.Generator) -> Run:
        # With the frames held to the UBM's alignment a sweep is cheap, and gets the chain near its goal.
        rough = Partition(items.problem.model, items.guides, prior)
        enforce_count_bounds(rough, rng, WARM_UP_SWEEPS)
        sampler = FrameSampler(items, prior, rough.labels, rng)

        def sweep(temperature: float) -> None:
            sampler.resample_frames(temperature)
            sampler.partition.gibbs(rng, temperature)
            if temperature == 1:
                sampler.nested_moves()

        return sample(sampler.partition, schedule, rng, runner, sweep)

    return run_chains(one_chain, options.chains, options.seed, runner).expanded(items.item_of)

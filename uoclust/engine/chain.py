"""Markov chains over partitions: the schedule of moves, the trace, and the best state seen."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from uoclust.core.arrays import ArrayDict
from uoclust.engine.partition import Partition
from uoclust.engine.results import Clustering, Run, best_of
from uoclust.runtime.runner import Runner


@dataclass(frozen=True)
class Schedule:
    sweeps: int
    split_merge: int = 0  # proposals after each sweep
    anneal: float = 1.0  # the first temperature; it falls geometrically to 1 over the first half of the sweeps
    keep: int = 0  # how many of the last samples to return

    def temperature(self, sweep: int) -> float:
        return self.anneal ** max(0.0, 1 - 2 * sweep / self.sweeps)


Step = Callable[[float], None]


def enforce_count_bounds(partition: Partition, rng: np.random.Generator, free_sweeps: int = 0) -> None:
    """Leave the count free, then tighten its bounds over the sweeps, so the cheapest splits or merges come first."""
    steepness, sweep = 0.0, 0
    while sweep < free_sweeps or not partition.prior.allows(partition.clusters):
        steepness = 0.0 if sweep < free_sweeps else 1.3 * steepness + 1
        partition.set_bound_steepness(steepness)
        partition.split_merge(rng, 20 + 3 * partition.clusters)
        if sweep < free_sweeps or not partition.prior.allows(partition.clusters):
            partition.gibbs(rng)
        sweep += 1
    partition.set_bound_steepness(np.inf)


def sample(
    partition: Partition, schedule: Schedule, rng: np.random.Generator, runner: Runner, sweep: Step | None = None
) -> Run:
    """Run one chain. `sweep` replaces the plain Gibbs sweep, for models with latent variables of their own."""
    trace, samples = np.zeros((schedule.sweeps, 3)), []
    best_joint, best_labels = -np.inf, partition.table.labels
    started = time.perf_counter()
    for index in range(schedule.sweeps):
        temperature = schedule.temperature(index)
        if sweep:
            sweep(temperature)
        else:
            partition.gibbs(rng, temperature)
        partition.split_merge(rng, schedule.split_merge, temperature)
        trace[index] = partition.log_joint, partition.clusters, time.perf_counter() - started
        if trace[index, 0] > best_joint:
            best_joint, best_labels = trace[index, 0], partition.table.labels.copy()
        if index >= schedule.sweeps - schedule.keep:
            samples.append(partition.table.labels.copy())
        runner.tick(index + 1, schedule.sweeps)
    return Run(best_labels, trace, np.array(samples, np.int64).reshape(-1, len(best_labels)))


def run_chains(
    one_run: Callable[[np.random.Generator], Run], chains: int, seed: int, runner: Runner, depends_on: object = None
) -> Clustering:
    """Independent runs, each with its own random stream; the best one gives the labels."""

    def compute(index: int) -> ArrayDict:
        return one_run(np.random.default_rng([seed, index]))._asdict()

    return best_of([Run(**part) for part in runner.phase("chains", chains, compute, depends_on)])

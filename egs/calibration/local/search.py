"""CMA-ES over named positive numbers."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from uoclust.core.arrays import Array

Values = dict[str, float]
_POPULATION = 16


def search[Task](
    start: Mapping[str, Sequence[float]],
    draw: Callable[[np.random.Generator], list[Task]],
    loss: Callable[[Task, Values], float],
    generations: int,
    prior: float,
) -> Values:
    """`start` has each number's first value and its step on a log scale. `prior` is the loss of one step from there.

    Each generation has new tasks, and the last third of the generations' means are averaged.
    """
    import cma

    def values(point: Array) -> Values:
        return {name: first * math.exp(x * step) for (name, (first, step)), x in zip(start.items(), point, strict=True)}

    rng, means = np.random.default_rng(0), []
    options = {"popsize": _POPULATION, "seed": 1, "CMA_diagonal": True, "verbose": -9, "bounds": [-6, 6]}
    strategy = cma.CMAEvolutionStrategy(np.zeros(len(start)), 1, options)
    for generation in range(1, generations + 1):
        drawn, points = draw(rng), strategy.ask()
        losses = [float(np.mean([loss(task, values(point)) for task in drawn])) for point in points]
        strategy.tell(points, [each + prior * point @ point for each, point in zip(losses, points, strict=True)])
        means.append(strategy.result.xfavorite)
        print(f"generation {generation} of {generations}: loss {np.mean(losses):.4f}", flush=True)
    return values(np.mean(means[len(means) * 2 // 3 :], axis=0))


def rounded(values: Mapping[str, float]) -> Values:
    return {name: float(f"{value:.4g}") for name, value in values.items()}

"""Drawing clustering tasks from pools, and simulating others."""

import numpy as np

from egs.calibration.local.pools import NETWORK, Listed, Pool
from uoclust.core.arrays import Array, unit
from uoclust.encoders.streams import Stream

SIMULATED = Listed("simulated", "", "simulated")
ENROLMENT = 4  # utterances
_LARGEST = (300, 300, 1200)  # utterances in a task with a pool's own sizes


def _own(pool: Pool, least: int, rng: np.random.Generator) -> list[Array]:
    """In random order, the utterances of each speaker who has at least this many, or as many as any has."""
    sizes = np.bincount(pool.truth)
    speakers = rng.permutation(np.flatnonzero(sizes >= np.clip(least, 1, sizes.max())))
    return [rng.permutation(np.flatnonzero(pool.truth == speaker)) for speaker in speakers]


def with_sizes(pool: Pool, sizes: list[int], least: int, rng: np.random.Generator) -> Pool:
    own = _own(pool, least, rng)
    return pool.at(rng.permutation(np.concatenate([each[:size] for each, size in zip(own, sizes, strict=False)])))


def draw(pool: Pool, rng: np.random.Generator) -> Pool:
    """One speaker, a few, many with one utterance each, equal sizes, Zipf's, a host with guests, or the pool's own."""
    each, shape = int(rng.choice([2, 3, 5, 10])), rng.choice(7, p=[0.1, 0.15, 0.08, 0.09, 0.07, 0.06, 0.45])
    if shape == 6:
        return pool.at(rng.permutation(len(pool.truth))[: min(rng.choice(_LARGEST), 1 + len(pool.truth) * 9 // 10)])
    shapes: list[list] = [
        [rng.choice([5, 30, 200])],
        [rng.choice([4, 15, 70])] * rng.integers(2, 6),
        [1] * rng.choice([10, 40, 150]),
        [each] * min(int(rng.choice([8, 20, 80])), 200 // each),
        np.ceil(40 / np.arange(1, 51)).astype(int).tolist(),
        [200] + [rng.choice([1, 3])] * rng.choice([3, 15]),
    ]
    return with_sizes(pool, shapes[shape], 1 if shape == 2 else 5, rng)


def simulate(rng: np.random.Generator) -> Pool:
    """Gaussian speakers with Gaussian noise, at times of uneven strength or with an offset that all share."""
    # The last shape is a sample of an archive in which everyone says little.
    speakers, each = [(1, 100), (2, 150), (10, 10), (60, 3), (100, 1), (30, 8), (1000, 2), (3000, 1)][
        rng.choice(8, p=[0.1, 0.2, 0.2, 0.15, 0.1, 0.17, 0.05, 0.03])
    ]
    size, truth = rng.choice([32, 128, 256] if speakers < 1000 else [192]), np.repeat(range(speakers), each)
    noise = rng.uniform(*{1: (0.2, 0.6), 1000: (0.5, 0.8), 3000: (0.5, 0.8)}.get(speakers, (0.2, size**0.5 / 13)))
    noise *= np.exp(rng.choice([0, 0.15]) * (rng.standard_normal(speakers)[truth] + rng.standard_normal(len(truth))))
    offset = rng.choice([0, 0, 1, 2]) * (each > 1) * rng.standard_normal(size)
    # As with real voices, a few directions may hold much of the difference between speakers.
    spectrum = unit((3.0 + np.arange(size)) ** (-0.45 if speakers >= 1000 else 0)) * size**0.5
    vectors = offset + (spectrum * rng.standard_normal((speakers, size)))[truth]
    vectors += noise[:, None] * rng.standard_normal(vectors.shape)
    return Pool(SIMULATED, "gaussian", "", Stream.of(unit(vectors)).rows, 0, truth)


def mixture(pools: list[Pool], count: int, rng: np.random.Generator, simulated: float = 0) -> list[Pool]:
    """Tasks from random pools. The default's own embeddings of real audio count most, and tiny sets least."""
    weights = np.array([(1 + 2 * (p.kind == NETWORK)) * (1 + 2 * (not p.condition)) for p in pools], float)
    weights *= [min(len(pool.truth), 200) for pool in pools]
    chosen = rng.choice(len(pools), count, p=weights / weights.sum())
    return [simulate(rng) if rng.random() < simulated else draw(pools[index], rng) for index in chosen]


def enrolment(pool: Pool, rng: np.random.Generator) -> tuple[Pool, Array, Array] | None:
    """Some people's first utterances; rows of their others and of strangers'; and whose those are, or -1."""
    own = [each for each in _own(pool, ENROLMENT + 1, rng) if len(each) > ENROLMENT]
    if len(own) < 2:
        return None
    own = own[: min(int(rng.choice([1, 3, 10, 30, 100])), max(1, len(own) * 3 // 4))]
    enrolled, answers = np.concatenate([each[:ENROLMENT] for each in own]), np.full(len(pool.truth), -1)
    for label, each in enumerate(own):
        answers[each] = label
    asked = rng.permutation(np.delete(np.arange(len(answers)), enrolled))
    count = rng.choice([5, 50, 300])
    asked = np.concatenate([asked[answers[asked] < 0][:count], asked[answers[asked] >= 0][:count]])
    return pool.at(enrolled), pool.rows[asked], answers[asked]

"""A background model for someone else's features, learnt from the input alone.

The two halves of an utterance have one speaker, so their differences show what to whiten away.
"""

from dataclasses import replace

import numpy as np

from uoclust.core.arrays import Array, Ragged, evenly_spaced
from uoclust.encoders.background import Background, nuisance_of
from uoclust.features import ubm
from uoclust.runtime.runner import Runner

UTTERANCES, FRAMES = 1000, 1000  # the most that are learnt from, and of each
_WIDTH = 2000  # the supervector's size, roughly
_FRAMES_EACH, _MOST_COMPONENTS = 500, 32
_RIDGE = 0.6


def train(frames: Ragged, runner: Runner) -> Background:
    rows = frames.rows
    components = int(np.clip(min(_WIDTH // rows.shape[1], len(rows) // _FRAMES_EACH), 1, _MOST_COMPONENTS))
    gmm = ubm.train(evenly_spaced(rows, 50_000), components, np.random.default_rng(0), runner, ((1.0, 10),))
    nothing = np.zeros(0, np.float32)
    model = Background.of_arrays(gmm._asdict() | {"centre": nothing, "nuisance": nothing, "upper": nothing})
    halves = np.array([model.halves(frames.utterance(index)) for index in range(frames.size)])
    both = model.supervectors(halves)
    # A centre just off zero gives featureless utterances a direction, which they then share.
    return replace(model, centre=np.full(both.shape[-1], 1e-6, np.float32), nuisance=_nuisance(both[:, 0] - both[:, 1]))


def _nuisance(differences: Array) -> Array:
    _, singular, directions = np.linalg.svd(differences, full_matrices=False)
    floor = _RIDGE * np.square(singular).mean() + 1e-12
    return nuisance_of(directions[:200].T, np.square(singular[:200]) + floor, floor)

import itertools

import numpy as np

from uoclust.engine.hmm import best_path


def test_viterbi_finds_the_best_of_all_paths():
    rng = np.random.default_rng(0)
    for _ in range(30):
        scores, costs = rng.normal(size=(6, 3)), rng.uniform(0, 2, 6)
        paths = np.array(list(itertools.product(range(3), repeat=6)))
        totals = scores[np.arange(6), paths].sum(axis=1) - (np.diff(paths) != 0) @ costs[1:]
        assert best_path(scores, costs).tolist() == paths[totals.argmax()].tolist()

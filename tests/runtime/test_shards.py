import os

import numpy as np
import pytest

from uoclust.core.errors import InputError
from uoclust.runtime.checkpoints import CheckpointRunner
from uoclust.runtime.runner import Kind
from uoclust.runtime.shards import places_of, rows_after, rows_in, rows_where


def on_disk(folder, pieces):
    runner = CheckpointRunner(folder, lambda: 0)
    return runner.rows_of(runner.phase("rows", len(pieces), lambda n: {"rows": pieces[n]}, kind=Kind.LARGE))


@pytest.mark.parametrize("seed", range(10))
def test_rows_on_disk_are_indexed_as_a_matrix_is(tmp_path, seed):
    rng = np.random.default_rng(seed)
    pieces = [rng.normal(size=(rng.integers(1, 200), 300)).astype(np.float16) for _ in range(4)]
    pairs = [(rows := on_disk(tmp_path, pieces), matrix := np.concatenate(pieces))]
    kept = np.flatnonzero(rng.random(len(matrix)) < 0.7)
    pairs += [(rows_where(rows, kept), matrix[kept])]
    pairs += [(rows_after(pieces[1], ours), np.vstack([pieces[1], theirs])) for ours, theirs in pairs]
    for ours, theirs in pairs:
        assert len(ours) == len(theirs)
        positions = rng.integers(len(theirs), size=rng.choice([1, 5, 400]))
        for at in (positions, positions[:0], slice(3, 250), slice(None), rng.random(len(theirs)) < 0.1):
            np.testing.assert_array_equal(ours[at], theirs[at])
        np.testing.assert_array_equal(rows_in(places_of(ours, positions))[:], theirs[positions])
    assert "rows" not in places_of(rows, kept)


def test_a_shard_that_is_cut_short_is_an_error(tmp_path):
    rows = on_disk(tmp_path, [np.ones((5, 3))])
    os.truncate(next(tmp_path.rglob("*.rows")), 100)
    with pytest.raises(InputError, match="cut short"):
        rows[:]


def test_forks_do_the_parts_and_the_first_error_is_raised_here(tmp_path, monkeypatch):
    monkeypatch.setattr("uoclust.runtime.checkpoints.can_fork", lambda: True)  # the test runner has threads

    def compute(index):
        if index in failing:
            raise InputError(f"part {index}")
        return {"index": np.array(index), "process": np.array(os.getpid())}

    failing, runner = (), CheckpointRunner(tmp_path, lambda: 0, threads=2, may_fork=True)
    parts = runner.phase("good", 6, compute, kind=Kind.INTERPRETED)
    assert [part["index"] for part in parts] == list(range(6))
    assert len({int(part["process"]) for part in parts} - {os.getpid()}) == 2
    failing = (3, 4)
    with pytest.raises(InputError, match="part 3"):
        runner.phase("bad", 6, compute, kind=Kind.INTERPRETED)

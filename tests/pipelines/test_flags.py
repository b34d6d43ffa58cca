import itertools

import numpy as np
import pytest
import soundfile
import soxr
from support import conversation

from uoclust.core.arrays import unit
from uoclust.core.texts import Texts
from uoclust.data.flags import overlapped
from uoclust.encoders.change import change_within
from uoclust.encoders.flags import distance_to_earlier
from uoclust.encoders.streams import Stream
from uoclust.io.tables import read_table


def test_the_change_is_the_most_scatter_that_any_run_explains():
    rng = np.random.default_rng(0)
    for count in (5, 6, 11, 24):
        pieces = unit(rng.normal(size=(count, 8))).astype(np.float32)
        runs = (np.isin(range(count), range(a, b)) for a, b in itertools.combinations(range(count + 1), 2))
        left = (
            sum(pieces[side].var(axis=0).sum() * side.sum() for side in (run, ~run))
            for run in runs
            if 1 < run.sum() < count - 1
        )
        assert change_within(pieces) == pytest.approx(count * pieces.var(axis=0).sum() - min(left), abs=1e-4)


@pytest.mark.parametrize("place", [0, 22, 45, 97])
def test_a_second_voice_counts_the_same_anywhere_in_a_long_clip(place):
    pieces = np.eye(2, dtype=np.float32)[np.isin(range(100), range(place, place + 3)).astype(int)]
    assert change_within(pieces) == pytest.approx(2 * 3 * 21 / 24, rel=0.1)


def test_near_copies_are_found_among_many_and_only_the_later_is_marked():
    rng = np.random.default_rng(0)
    vectors = unit(rng.normal(size=(40, 192))[rng.integers(40, size=20_000)] + 0.8 * rng.normal(size=(20_000, 192)))
    vectors[-200:] = unit(vectors[:200] + 0.01 * rng.normal(size=(200, 192)))
    is_copy = distance_to_earlier(Stream.of(vectors, 0.8).rows) < 0.1
    assert not is_copy[:-200].any() and is_copy[-200:].mean() > 0.95


def test_overlap_is_as_every_pair_shows():
    rng = np.random.default_rng(0)
    recordings, times = (
        rng.choice(["a", "b"], 60).tolist(),
        np.cumsum(rng.integers([0, 1], [200, 6], (60, 2)), axis=1) / 10,
    )
    shared = np.minimum.outer(times[:, 1], times[:, 1]) > np.maximum.outer(times[:, 0], times[:, 0])
    expected = (shared & (np.array(recordings)[:, None] == recordings)).sum(axis=1) > 1
    assert overlapped(Texts.of(recordings), times).tolist() == expected.tolist() and 0 < expected.sum() < 60


def test_each_flag_is_set_and_lasts(real, uoclust, tmp_path):
    paths, truth = (read_table(real("studio-12x30") / name) for name in ("wav.scp", "ref_utt2spk"))
    (folder := tmp_path / "in").mkdir()
    clips = {key: soundfile.read(paths[key])[0] for key in list(paths)[:40]}
    clips = {key: samples for key, samples in clips.items() if len(samples) > 45_000}
    (first, one), *others = clips.items()
    two = next(samples for key, samples in others if truth[key] != truth[first])
    clips |= {"x-copy": one, "x-two": np.append(one, two), "x-brief": one[20_000:32_000], "x-silent": np.zeros(40_000)}
    for key, samples in clips.items():
        soundfile.write(folder / f"{key}.wav", samples, 16000)
    soundfile.write(folder / "x-recoded.flac", soxr.resample(0.5 * two[700:], 16000, 44100), 44100)
    expected = {"x-copy": "duplicate", "x-recoded": "duplicate", "x-two": "multiple", "x-brief": "short"}
    uoclust("cluster", folder, out := tmp_path / "out")
    assert read_table(out / "flags") == expected | {"x-silent": "nospeech"}
    soundfile.write(folder / "y.wav", conversation([0, 3], 2)[0], 16000)
    uoclust("update", out, folder)
    uoclust("speakers", out, "--rename", "spk0001", "Ann")
    assert read_table(out / "flags") == expected | {"x-silent": "nospeech", "y": "multiple"}
    uoclust("cluster", folder, out, "--method", "bic")
    assert read_table(out / "flags") == {"x-copy": "duplicate", "x-brief": "short"}

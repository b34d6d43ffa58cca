import random

import numpy as np
import pytest

from uoclust.core.arrays import first_seen_order, is_among
from uoclust.core.texts import Texts
from uoclust.data.flags import repeated
from uoclust.io.columns import decimals, side_by_side
from uoclust.io.keyed import Segments
from uoclust.io.tables import Segment, byte_order, read_segments


def words(rng, count, longest=4):
    return ["".join(rng.choices("ab-é\udcff話", k=rng.randint(1, longest))) for _ in range(count)]


@pytest.mark.parametrize("seed", range(10))
def test_texts_behave_as_a_list_does(seed):
    rng = random.Random(seed)
    plain, others = words(rng, rng.choice([0, 1, 40, 700])), words(rng, 300, 6)
    plain = sorted(plain, key=byte_order) if seed % 2 else plain
    texts = Texts.of(plain)
    assert list(texts) == plain == [texts[index] for index in range(len(texts))]
    assert texts.find(others).tolist() == [plain.index(each) if each in plain else -1 for each in others]
    assert texts.without(others) == [each for each in plain if each not in others]
    assert texts.repeats().tolist() == [index for index, each in enumerate(plain) if plain.index(each) < index]
    assert (texts if texts.order is None else texts[texts.order]) == sorted(plain, key=byte_order)


def test_segments_in_arrays_are_those_of_the_plain_reader(tmp_path):
    (tmp_path / "segments").write_text("c r2 0 1.5\nb r1 2 -1 1\r\n\na\tr1  2 3\nd r1 0.25 1 0\n")
    segments = Segments.read(tmp_path / "segments")
    assert dict(segments.items()) == dict(segments) == read_segments(tmp_path / "segments")
    assert list(segments.in_recording_order()) == ["d", "a", "b", "c"]
    assert [each.channel for each in segments.on_channel(2).values()] == [2, 1, 2, 0]


@pytest.mark.parametrize("most", [1, 999, 10**5, 10**7 + 1, 4 * 10**12])
def test_decimals_are_printed_as_python_prints_them(most):
    values = np.append(np.random.default_rng(0).integers(most, size=200), [0, most])
    assert side_by_side([*decimals(values, 3), b"\n"]).decode() == "".join(f"{value / 1000:.3f}\n" for value in values)


def test_the_ways_that_avoid_sorting_agree_with_plain_ones():
    rng = np.random.default_rng(0)
    labels = rng.integers(300, size=500)
    np.testing.assert_array_equal(first_seen_order(labels), first_seen_order(labels.astype(float)))
    hashes = (labels.astype(np.uint64) << np.uint64(55)) + (labels % 3).astype(np.uint64)
    np.testing.assert_array_equal(is_among(hashes, hashes[:20]), np.isin(hashes, hashes[:20]))
    assert repeated(hashes).tolist() == [bool(each) and each in hashes[:index] for index, each in enumerate(hashes)]


@pytest.mark.parametrize("count", [0, 1, 200])
def test_segments_by_track_agree_with_a_plain_loop(count):
    rng, expected = np.random.default_rng(count), {}
    tracks = [(f"r{rng.integers(12)}", rng.choice([None, 0, 1])) for _ in range(count)]
    for index, track in enumerate(tracks):
        expected.setdefault(track, []).append(index)
    segments = Segments.of({f"u{n}": Segment(name, n, n + 1, channel) for n, (name, channel) in enumerate(tracks)})
    assert [(track, own.tolist()) for track, own in segments.by_track().items()] == list(expected.items())

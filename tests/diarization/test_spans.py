"""Spans, units and turns against frame-by-frame oracles."""

import numpy as np
import pytest

from uoclust.activity import timeline
from uoclust.activity.segmentation import Decision
from uoclust.core.arrays import first_seen_order, unit
from uoclust.diarization.calibration import shipped
from uoclust.diarization.redrawing import redraw
from uoclust.diarization.speakers import find_speakers
from uoclust.diarization.turns import one_at_a_time, turns_of
from uoclust.diarization.units import Units
from uoclust.encoders.streams import Stream
from uoclust.evidence.embedding.scoring import infer


def cover(spans, frames=3000):
    return np.isin(np.arange(frames), [frame for first, last in spans for frame in range(first, last)])


def runs(mask):
    return np.flatnonzero(np.diff(mask.astype(np.int8), prepend=0, append=0)).reshape(-1, 2)


def units_of(lines, voices=4, seed=0, likeness=0):
    """Half seconds for lines of (first second, last, local speaker, voices heard)."""
    rng, rows = np.random.default_rng(seed), []
    centres = unit(np.random.default_rng(100).normal(size=(voices, 192)))
    centres = unit((1 - likeness) ** 0.5 * centres + likeness**0.5 * centres[-1])
    for start, end, local, heard in lines:
        for first in range(round(100 * start), round(100 * end), 50):
            vector = unit(0.55 * centres[list(heard)].mean(axis=0) + 0.84 * unit(rng.normal(size=192)))
            rows.append(([first, first + 50], first // 1000 * 3 + local, len(heard) > 1, False, vector))
    *columns, vectors = map(np.array, zip(*rows, strict=True))
    return Units(*columns, Stream.of(vectors, 0.55, 0.5).rows)


def test_spans_keep_their_cover_however_they_are_cut():
    rng = np.random.default_rng(0)
    for _ in range(100):
        spans = np.cumsum(rng.integers([0, 1], 400, (rng.integers(1, 8), 2)), axis=1)
        disjoint = timeline.joined(spans, 0)
        np.testing.assert_array_equal(disjoint, runs(cover(spans)))
        np.testing.assert_array_equal(timeline.frames_in(timeline.divided(disjoint, 25)), np.flatnonzero(cover(spans)))
        gaps = [(a, b) for a, b in zip(disjoint[:-1, 1], disjoint[1:, 0], strict=True) if b - a <= 30]
        np.testing.assert_array_equal(timeline.joined(spans, 30), runs(cover([*spans, *gaps])))


def test_the_bias_lengthens_speech_but_makes_none_and_the_detector_only_takes_away():
    leads = np.array([-3, -1, 1, -1, -3, -1, -1, -3, 1, 1, -3, -3])
    log_probabilities = np.column_stack([0 * leads, leads - 9, leads, *[leads - 9] * 4])
    detected = np.array([0, 0, 0, 0, 0, 0, 0, 0, 0, -5, 9, 9])
    assert Decision(2, 1, 0).classes(log_probabilities, detected).tolist() == [0, 2, 2, 2, 0, 0, 0, 0, 2, 0, 0, 0]
    detected[2] = 3  # only here are the two sure enough together
    assert Decision(2, 1, 3).classes(log_probabilities, detected).tolist() == [0, 2, 2, 2, 0, 0, 0, 0, 0, 0, 0, 0]


def test_a_local_speaker_who_is_two_people_is_redrawn():
    lines = [(0, 10, 0, [0]), (10, 20, 0, [1]), (20, 24.5, 0, [0]), (24.5, 30, 0, [1])]
    labels = find_speakers(units_of(lines), shipped("segmentation")).labels
    assert labels.tolist() == [0] * 20 + [1] * 20 + [0] * 9 + [1] * 11


def test_like_voices_are_two_only_where_they_are_two_local_speakers():
    def count(apart):
        lines = [(start, start + 5, start % 2 * apart, [start % 2]) for start in range(0, 100, 5)]
        return find_speakers(units_of(lines, likeness=0.875), shipped("segmentation")).labels.max() + 1

    assert (count(True), count(False)) == (2, 1)


def test_a_spurious_cluster_does_not_win_its_own_units_back():
    units, numbers = units_of([(0, 60, 0, [0])]), shipped("segmentation")
    groups = np.minimum(np.arange(120) // 3, 1) + np.arange(120) // 20
    found = infer(units.pooled(groups, 0.7), 0, numbers.speaker_model)
    found = found._replace(item_labels=(np.arange(len(found.items)) == 0).astype(int))
    assert not redraw(found, units, groups, numbers).any()


def test_two_who_speak_at_once_are_two_speakers():
    """The second is heard in this window only under the first, whose voice is all that the embedding shows."""
    lines = [(0, 10, 0, [0]), (10, 20, 0, [1]), (20, 24, 0, [0]), (24, 26, 0, [0, 0]), (26, 30, 0, [0])]
    units = units_of([*lines, (24, 26, 1, [0, 0])])
    turns = turns_of(units, labels := find_speakers(units, shipped("segmentation")).labels, 0)
    assert turns.tolist() == [[0, 1000, 0], [1000, 2000, 1], [2000, 3000, 0], [2400, 2600, 1]]
    assert one_at_a_time(turns, units, labels).tolist() == turns[:3].tolist()
    later = units.spans[:, 0] >= 2000
    single = one_at_a_time(turns[2:], units.at(later), labels[later], fewest=2)
    assert single.tolist() == [[2000, 2425, 0], [2425, 2450, 1], [2450, 3000, 0]]


@pytest.mark.parametrize("seed", range(20))
def test_one_at_a_time_keeps_all_the_speech_and_what_each_said_alone(seed):
    rng = np.random.default_rng(seed)
    pairs = [rng.permutation(3)[: rng.choice([0, 1, 1, 2])] for _ in range(40)]
    units = units_of([(n / 2, n / 2 + 0.5, who, pair) for n, pair in enumerate(pairs) for who in pair])
    turns = turns_of(units, labels := first_seen_order(units.tracks % 3), 60)
    single = one_at_a_time(turns, units, labels)
    assert np.diff(single[:, :2]).sum() == cover(single[:, :2]).sum() == cover(turns[:, :2]).sum()
    for label in range(3):
        assert (
            cover(single[single[:, 2] == label, :2]) >= cover(units.spans[(labels == label) & ~units.is_overlap])
        ).all()


def test_someone_who_speaks_once_in_six_hours_is_found():
    lines = [(start, start + 5, start % 2, [start % 2]) for start in range(0, 6 * 3600, 5)]
    lines[3001] = (*lines[3001][:3], [2])
    labels = find_speakers(units_of(lines), shipped("segmentation")).labels
    assert np.bincount(labels).tolist() == pytest.approx([21600, 21590, 10], abs=3)

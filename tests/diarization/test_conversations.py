"""Real voices that no fit has used, in simulated conversations."""

import numpy as np
import pytest
import soundfile
from support import summary

from benchmarks.conversations import cast_of, voice_tracks
from uoclust import score_diarization
from uoclust.io.rttm import Turn, read_rttm
from uoclust.io.tables import read_table

TURNS = [(0, 7, 0), (6, 13, 1), (13.5, 18, 0), (18.2, 27, 1), (25, 33, 0)]
OPENING = 15


@pytest.fixture
def record(real, tmp_path):
    """record(path, people) writes a conversation after an opening, and returns its turns."""
    everyone = cast_of(real("studio-12x30"), 1)

    def write(path, people, added=lambda times: 0, take=0, turns=TURNS):
        cast = {str(n): np.roll(own, 3000 * take, axis=0)[:3000] for n, own in enumerate(everyone.values())}
        turns = [Turn(path[-1], OPENING + start, OPENING + end, str(people[n])) for start, end, n in turns]
        samples = sum(voice_tracks(turns, cast, rng := np.random.default_rng(0)))
        samples = samples + rng.normal(0, 0.003, len(samples)) + added(np.arange(len(samples)) / 16000)
        (tmp_path / path).parent.mkdir(exist_ok=True)
        soundfile.write(tmp_path / f"{path}.wav", 0.02 * samples, 16000)
        return turns

    return write


def speakers_of(turns, recording):
    return {turn.speaker for turn in turns if turn.recording == recording}


def errors(reference, out):
    everywhere = [Turn(turn.recording, 0, 1e4, "") for turn in reference]
    return score_diarization(reference, read_rttm(out / "rttm"), everywhere, score_overlap=True)


def test_overlap_is_in_the_rttm_unless_one_at_a_time_is_asked_for(record, uoclust, tmp_path):
    reference = record("in/a", (0, 3))
    uoclust("diarize", tmp_path / "in", tmp_path / "both")
    uoclust("diarize", tmp_path / "in", tmp_path / "one", "--exclusive")
    assert errors(reference, tmp_path / "both").der < 3 < errors(reference, tmp_path / "one").miss
    times = np.ravel(sorted(turn[1:3] for turn in read_rttm(tmp_path / "one/rttm")))
    assert (np.diff(times) > -1e-6).all()
    uoclust("relabel", tmp_path / "in", tmp_path / "both", tmp_path / "data")
    uoclust("data", "validate", tmp_path / "data")


@pytest.mark.parametrize("activity", ["segmentation", "detector"])
def test_noise_beeps_chords_and_hum_are_no_speakers_and_hide_none(activity, record, uoclust, tmp_path):
    def tones(*hertz):
        return lambda times: sum(np.sin(2 * np.pi * each * times) for each in hertz) * (2 / len(hertz)) ** 0.5

    sounds = {
        "a": lambda times: np.random.default_rng(0).normal(0, 10**-0.5, len(times)),
        "b": lambda times: tones(1000)(times) * (np.abs(times - 8) < 0.5),
        "c": lambda times: tones(220, 277, 330, 440, 554, 660)(times * 1.12 ** (times // 2 % 3)) * (times < OPENING),
        "d": lambda times: 0.3 * tones(*range(50, 450, 50))(times),
    }
    turns = [
        (start, min(end, following[0]), who) for (start, end, who), following in zip(TURNS, TURNS[1:], strict=False)
    ]
    reference = [turn for name, added in sounds.items() for turn in record(f"in/{name}", (0, 3), added, turns=turns)]
    uoclust("diarize", tmp_path / "in", tmp_path / "out", "--activity", activity)
    assert errors(reference, tmp_path / "out").der < 5
    assert summary(tmp_path / "out")["counts"]["speakers"] == 8


def test_two_people_with_a_sentence_each(record, uoclust, tmp_path):
    record("in/a", (0, 3), turns=[(0, 2.2, 0), (2.5, 4.8, 1)])
    uoclust("diarize", tmp_path / "in", tmp_path / "out")
    assert summary(tmp_path / "out")["counts"]["speakers"] == 2


@pytest.mark.parametrize("options", [["--link"], []])
def test_any_result_can_be_renamed_and_updated(options, record, uoclust, tmp_path):
    reference = record("today/a", (0, 3)) + record("today/b", (3, 1), take=1) + record("tomorrow/c", (4, 0), take=2)
    uoclust("diarize", tmp_path / "today", first := tmp_path / "first", *options)
    assert summary(first)["counts"]["speakers"] == 4 - len(options)
    uoclust("speakers", first, named := tmp_path / "named", "--rename", "spk0001", "host")
    uoclust("update", named, tmp_path / "tomorrow", out := tmp_path / "out")
    assert errors(reference, out).der < 6
    a, b, c = (speakers_of(read_rttm(out / "rttm"), name) for name in "abc")
    assert [len(a & b), a & c, len(b & c), len(a | b | c)] == [1, {"host"}, 0, 4]
    assert read_table(first / "segments").items() < read_table(out / "segments").items()


def test_a_monologue_that_repeats_itself_has_one_speaker(record, uoclust, tmp_path):
    record("in/a", [2], turns=[(start, start + 6.3, 0) for start in range(0, 700, 7)])
    uoclust("diarize", tmp_path / "in", tmp_path / "out")
    assert summary(tmp_path / "out")["counts"]["speakers"] == 1


def test_strangers_who_each_have_a_recording_are_not_linked(record, uoclust, tmp_path):
    for person, name in enumerate("abcdef"):
        record(f"in/{name}", [person], turns=[(0, 12, 0)])
    uoclust("diarize", tmp_path / "in", out := tmp_path / "out", "--link", "--num-speakers", 1)
    assert summary(out)["counts"]["speakers"] == 6
    record("in/g", [0], take=1, turns=[(0, 12, 0)])
    uoclust("update", out, tmp_path / "in")
    assert (out / "changes").read_text() == ""

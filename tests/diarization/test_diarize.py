import itertools

import numpy as np
import pytest
import soundfile
import soxr
from support import ROOT, conversation, embeddings, shell, summary, write_archive

from benchmarks.conversations import splice
from uoclust import score_diarization
from uoclust.activity import timeline
from uoclust.diarization.speakers import best_path
from uoclust.io.rttm import Turn, read_rttm
from uoclust.io.tables import read_table, write_table


def record(folder, name, voices, turns=16, seed=0, rate=16000):
    folder.mkdir(exist_ok=True)
    samples, spans = conversation(voices, turns, seed)
    soundfile.write(folder / f"{name}.wav", soxr.resample(samples, 16000, rate), rate)
    return [Turn(name, *span) for span in spans]


def speakers_of(turns, recording):
    return {turn.speaker for turn in turns if turn.recording == recording}


def assert_valid(turns):
    for first, second in itertools.pairwise(sorted(turns)):
        assert first.end > first.start
        assert first.recording != second.recording or first.end <= second.start + 1e-6


def test_viterbi_finds_the_best_of_all_paths():
    rng = np.random.default_rng(0)
    for _ in range(30):
        scores, costs = rng.normal(size=(6, 3)), rng.uniform(0, 2, 6)
        paths = np.array(list(itertools.product(range(3), repeat=6)))
        totals = scores[np.arange(6), paths].sum(axis=1) - (np.diff(paths) != 0) @ costs[1:]
        assert best_path(scores, costs).tolist() == paths[totals.argmax()].tolist()


def test_spans_keep_their_cover_however_they_are_cut():
    rng = np.random.default_rng(0)
    for _ in range(100):
        spans = np.cumsum(rng.integers([0, 1], 400, (rng.integers(1, 8), 2)), axis=1)
        cover = timeline.owners(spans) >= 0
        disjoint = timeline.covered(spans)
        for cut in (disjoint, timeline.divided(disjoint, 25), timeline.windows(disjoint, 150, 75)):
            np.testing.assert_array_equal(timeline.owners(cut) >= 0, cover)
        assert np.diff(timeline.divided(disjoint, 25)).sum() == cover.sum()


def test_audio_alone_with_speakers_per_recording(uoclust, tmp_path):
    folder = tmp_path / "in"
    reference = (
        record(folder, "three", [0, 1, 3, 1])
        + record(folder, "one", [0], seed=1)
        + record(folder, "two", [0, 2], rate=44100)
    )
    soundfile.write(folder / "silent.wav", np.zeros(50_000), 16000)
    uoclust("diarize", folder, out := tmp_path / "out")
    assert_valid(ours := read_rttm(out / "rttm"))
    assert score_diarization(reference, ours).der < 2
    assert [len(speakers_of(ours, name)) for name in ("one", "two", "three")] == [1, 2, 3]
    assert summary(out)["counts"]["speakers"] == 6
    assert summary(out)["skipped"]["utterances"] == {"silent": "no speech was found"}
    uoclust("relabel", folder, out, tmp_path / "data")
    uoclust("data", "validate", tmp_path / "data")


def test_the_step_takes_kaldis_options(uoclust, tmp_path):
    for name in "abc":
        record(tmp_path / "in", name, [0, 1, 3], 9)
    (tmp_path / "counts").write_text("a 2\r\nb\t5\r\nstale 3\r\n")
    shell(ROOT / "steps/diarize.sh", "--reco2num-spk", "counts", "--rttm-channel", 0, "in", "out", cwd=tmp_path)
    ours = read_rttm(tmp_path / "out/rttm")
    assert [len(speakers_of(ours, name)) for name in "abc"] == [2, 5, 3]
    assert {turn.channel for turn in ours} == {"0"}
    (tmp_path / "counts").write_text("a two\n")
    uoclust("diarize", tmp_path / "in", tmp_path / "out", "--reco2num-spk", tmp_path / "counts", error="whole number")


def test_given_segments_may_nest_overlap_and_be_unsorted(uoclust, tmp_path):
    record(tmp_path, "x", [0, 3])
    write_table(tmp_path / "wav.scp", {"<é>$1": tmp_path / "x.wav", "tiny": tmp_path / "x.wav"})
    (tmp_path / "segments").write_text("c <é>$1 30 -1\na <é>$1 1 20\nb <é>$1 5 6\nd <é>$1 19 25\ne tiny 1 1.02\n")
    assert "too little speech" in uoclust("diarize", tmp_path, tmp_path / "out", "--num-speakers", 2).err
    assert_valid(ours := read_rttm(tmp_path / "out/rttm"))
    length = soundfile.info(tmp_path / "x.wav").duration
    assert sum(turn.end - turn.start for turn in ours) == pytest.approx(24 + length - 30 + 0.02, abs=0.02)
    assert len(speakers_of(ours, "<é>$1")) == 2


@pytest.mark.parametrize(("hop", "speakers"), [(0.75, 3), (0.24, 3), (0.75, 1)])
def test_overlapping_windows_of_vectors(hop, speakers, uoclust, tmp_path):
    rng, centres = np.random.default_rng(0), embeddings(speakers, 1, noise=0)[0]
    frames = centres[np.arange(12_000) // 600 % speakers] + rng.normal(0, 1.2, (12_000, 64))
    starts = rng.permutation(np.arange(0, 118.6, hop))
    write_archive(tmp_path / "x", {f"w{n}": frames[round(t * 100) :][:150].mean(axis=0) for n, t in enumerate(starts)})
    write_table(tmp_path / "segments", {f"w{n}": f"r {t:.2f} {t + 1.5:.2f}" for n, t in enumerate(starts)})
    uoclust("diarize", tmp_path, tmp_path / "out", "--vectors", tmp_path / "x.ark")
    assert_valid(ours := read_rttm(tmp_path / "out/rttm"))
    assert len(speakers_of(ours, "r")) == speakers
    assert score_diarization([Turn("r", 6 * n, 6 * n + 6, str(n % speakers)) for n in range(20)], ours).der < 3


def test_linked_speakers_carry_over_to_tomorrow(real, uoclust, tmp_path):
    chapters = sorted(real("LibriSpeech").glob("train-clean-5/*/*"))
    files = {chapter.parent.name: sorted(chapter.glob("*.flac")) for chapter in chapters}
    people, reference, rng = sorted(files), [], np.random.default_rng(0)
    for take, (path, pair) in enumerate({"today/a": (0, 1), "today/b": (1, 2), "tomorrow/c": (3, 0)}.items()):
        samples, turns = splice(path[-1], {people[n]: files[people[n]][take::3] for n in pair}, 1.2, rng)
        (tmp_path / path).parent.mkdir(exist_ok=True)
        soundfile.write(tmp_path / f"{path}.wav", samples, 16000)
        reference += turns
    uoclust("diarize", tmp_path / "today", old := tmp_path / "old", "--link")
    uoclust("update", old, tmp_path / "tomorrow", out := tmp_path / "out")
    ours = read_rttm(out / "rttm")
    assert score_diarization(reference, ours).der < 5
    a, b, c = (speakers_of(ours, name) for name in "abc")
    assert [len(a & b), len(a & c), len(b & c), len(a | b | c)] == [1, 1, 0, 4]
    assert read_table(old / "segments").items() < read_table(out / "segments").items()


def test_bad_recordings_stop_the_run_or_are_listed(uoclust, tmp_path):
    record(tmp_path, "good", [0], 2)
    (tmp_path / "cut.wav").write_bytes((tmp_path / "good.wav").read_bytes()[:9000])
    uoclust("diarize", tmp_path, tmp_path / "out", error=["recording cut", "truncated"])
    uoclust("diarize", tmp_path, tmp_path / "out", "--skip-bad")
    assert list(summary(tmp_path / "out")["skipped"]["utterances"]) == ["cut"]
    soundfile.write(tmp_path / "good.wav", np.zeros(100), 16000)
    uoclust("diarize", tmp_path, tmp_path / "out", "--skip-bad")
    assert (tmp_path / "out/rttm").read_text() == ""


def test_a_real_meeting(speech_root, uoclust, tmp_path):
    meeting = speech_root / "meetings/ES2005a"
    uoclust("diarize", meeting, tmp_path, "--vectors", meeting / "xvector.ark")
    assert score_diarization(read_rttm(meeting / "ref.rttm"), read_rttm(tmp_path / "rttm")).der < 10


@pytest.mark.parametrize("chapter", [0, 9])
def test_a_monologue_that_repeats_itself_has_one_speaker(chapter, real, uoclust, tmp_path):
    files = sorted(sorted(real("LibriSpeech").glob("train-clean-5/*/*"))[chapter].glob("*.flac"))
    soundfile.write(tmp_path / "a.wav", splice("a", {"one": files}, 40, np.random.default_rng(0), True)[0], 16000)
    uoclust("diarize", tmp_path, tmp_path / "out")
    assert summary(tmp_path / "out")["counts"]["speakers"] == 1

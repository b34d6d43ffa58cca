import itertools

import numpy as np
import pytest
import soundfile
import soxr
from support import ROOT, conversation, embeddings, shell, summary, write_archive, write_model

from uoclust import score_diarization
from uoclust.archive.model import Registry
from uoclust.encoders.pretrained import Pretrained
from uoclust.io.rttm import Turn, read_rttm
from uoclust.io.tables import write_table


def record(folder, name, voices, turns=16, seed=0, rate=16000):
    folder.mkdir(exist_ok=True)
    samples, spans = conversation(voices, turns, seed)
    soundfile.write(folder / f"{name}.wav", soxr.resample(samples, 16000, rate), rate)
    return [Turn(name, *span) for span in spans]


def speakers_of(turns, recording):
    return {turn.speaker for turn in turns if turn.recording == recording}


def assert_valid(turns):
    assert all(turn.end > turn.start for turn in turns)
    for first, second in itertools.pairwise(sorted(turns, key=lambda turn: (turn.speaker, turn))):
        assert (first.speaker, first.recording) != (second.speaker, second.recording) or first.end < second.start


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
    scores = score_diarization(reference, ours)
    assert scores.miss + scores.confusion < 0.5 and scores.false_alarm < 3  # a turn may span a pause of 0.75 s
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
    assert "too little speech" in uoclust("diarize", tmp_path, tmp_path / "out", "--num-speakers", 3, "--exclusive").err
    assert_valid(ours := read_rttm(tmp_path / "out/rttm"))
    length = soundfile.info(tmp_path / "x.wav").duration
    assert sum(turn.end - turn.start for turn in ours) == pytest.approx(24 + length - 30 + 0.02, abs=0.02)
    assert len(speakers_of(ours, "<é>$1")) == 3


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
    assert score_diarization(read_rttm(meeting / "ref.rttm"), read_rttm(tmp_path / "rttm")).der < 15
    assert summary(tmp_path)["activity"] == {"source": "vectors"}


def test_the_result_does_not_depend_on_the_threads(uoclust, tmp_path):
    record(tmp_path / "in", "a", [0, 1, 3], 40, rate=22050)
    for threads in (1, 4):
        uoclust("diarize", tmp_path / "in", tmp_path / str(threads), "--threads", threads)
    assert (tmp_path / "1/rttm").read_text() == (tmp_path / "4/rttm").read_text()


@pytest.mark.parametrize("activity", ["segmentation", "detector"])
def test_any_given_count_is_met(activity, uoclust, tmp_path):
    for count in (1, 2, 4, 9):
        record(tmp_path / "in", str(count), [0, 3], 5)
    write_table(tmp_path / "counts", {name: name for name in "1249"})
    options = "--activity", activity, "--reco2num-spk", tmp_path / "counts", "--link", "--exclusive"
    uoclust("diarize", tmp_path / "in", tmp_path / "out", *options)
    assert [len(speakers_of(read_rttm(tmp_path / "out/rttm"), name)) for name in "1249"] == [1, 2, 4, 9]
    record(tmp_path / "in", "later", [0, 3], 5, seed=1)
    uoclust("update", tmp_path / "out", tmp_path / "in", tmp_path / "next")
    assert [len(speakers_of(read_rttm(tmp_path / "next/rttm"), name)) for name in "1249"] == [1, 2, 4, 9]
    assert summary(tmp_path / "next")["activity"] == {"source": activity}


@pytest.mark.parametrize("stream", ["--onnx", "--background"])
def test_voices_are_stored_in_the_streams_that_were_asked_for(stream, uoclust, tmp_path):
    reference = record(tmp_path / "in", "a", [0, 3]) + record(tmp_path / "in", "b", [0, 3], seed=1)
    options = stream, "shipped" if stream == "--background" else write_model(tmp_path / "large.onnx")
    uoclust("diarize", tmp_path / "in", tmp_path / "out", *options)
    assert score_diarization(reference, read_rttm(tmp_path / "out/rttm")).confusion < 2
    assert Registry.load(tmp_path / "out").embeddings.shape == (4, 82 if stream == "--onnx" else 2562 + 194)


def test_a_large_network_hears_little_of_a_long_recording(uoclust, tmp_path, monkeypatch):
    heard, statistics_of = [], Pretrained.statistics_of
    monkeypatch.setattr(
        Pretrained, "statistics_of", lambda *given: heard.append(len(given[1])) or statistics_of(*given)
    )
    length = record(tmp_path / "in", "a", [0], 100)[-1].end
    uoclust("diarize", tmp_path / "in", tmp_path / "out", "--onnx", write_model(tmp_path / "large.onnx"))
    assert 0 < sum(heard) / 16000 < length / 3


def test_a_file_that_is_no_segmentation_network_is_refused(uoclust, tmp_path):
    record(tmp_path / "in", "a", [0], 1)
    command = "diarize", tmp_path / "in", tmp_path / "out", "--activity"
    uoclust(*command, write_model(tmp_path / "speaker.onnx"), error="--activity needs a model")
    uoclust(*command, "campplus", error="no such file")


def test_a_silent_recording_does_not_fail_later_updates(uoclust, tmp_path):
    (folder := tmp_path / "in").mkdir()
    soundfile.write(folder / "silent.wav", np.zeros(50_000), 16000)
    uoclust("diarize", folder, out := tmp_path / "out", "--link")
    record(folder, "talk", [0], 2)
    uoclust("diarize", folder, out, "--link")
    assert "nothing to add" in uoclust("update", out, folder).err
    uoclust("update", out, folder / "silent.wav", tmp_path / "who", "--identify", error="no speech")

import shutil

import numpy as np
import pytest
import soundfile
from support import embeddings, make_vectors_dir, summary

from uoclust import InputError, SpeakerClustering, score
from uoclust.io.rttm import read_rttm
from uoclust.io.tables import read_table

SILENT = {
    "zeros": np.zeros(48000),
    "noise": np.random.default_rng(0).normal(0, 0.05, 48000),
    "tone": 0.3 * np.sin(np.arange(48000) * 0.17),
}


def write_silent(folder, prefix=""):
    folder.mkdir(exist_ok=True)
    for name, samples in SILENT.items():
        soundfile.write(folder / f"{prefix}{name}.wav", samples, 16000)
    return folder


def without_speech(out):
    return set(read_table(out / "spk2utt").get("nospeech", "").split())


@pytest.mark.parametrize("options", [[], ["--background", "shipped"]])
def test_silence_noise_and_tones_are_nobody(options, voices, uoclust, tmp_path):
    folder = write_silent(shutil.copytree(voices, tmp_path / "in"))
    done = uoclust("cluster", folder, out := tmp_path / "out", *options)
    assert "3 speakers in 15" in done.out and "no speech in 3" in done.err
    assert without_speech(out) == SILENT.keys()
    assert summary(out)["counts"] == {"utterances": 15, "speakers": 3, "nospeech": 3}
    assert (read_table(out / "labels")["tone"], read_table(out / "confidence")["tone"]) == ("0", "0.0000")
    uoclust("rttm", folder, out / "utt2spk", tmp_path / "again")
    for result in (out, tmp_path / "again"):
        assert {turn.recording for turn in read_rttm(result / "rttm")} == {path.stem for path in voices.iterdir()}
    uoclust("report", out)
    assert "No speech was found in noise, tone, zeros" in (out / "report.html").read_text()


def test_later_commands_keep_them_apart(voices, uoclust, tmp_path):
    uoclust("cluster", write_silent(shutil.copytree(voices, tmp_path / "in")), old := tmp_path / "old")
    more, added = write_silent(tmp_path / "more", "b"), {f"b{name}" for name in SILENT}
    uoclust("update", old, more, out := tmp_path / "out", "--identify")
    assert without_speech(out) == added
    uoclust("update", old, more, out)
    assert without_speech(out) == added | SILENT.keys()
    assert read_table(old / "utt2spk").items() < read_table(out / "utt2spk").items()
    uoclust("speakers", out, less := tmp_path / "less", "--forget", "spk0001")
    assert without_speech(less) == added | SILENT.keys()
    assert len(read_table(less / "utt2spk")) == 14


def test_nothing_but_silence_is_no_speaker_unless_the_user_vouches(uoclust, tmp_path):
    folder = write_silent(tmp_path / "in")
    assert "0 speakers" in uoclust("cluster", folder, out := tmp_path / "out").out
    uoclust("report", out)
    uoclust("cluster", folder, out, "--num-speakers", 2, error="allow at most 0")
    (known := tmp_path / "known").write_text("tone Ann\nzeros nospeech\n")
    uoclust("cluster", folder, out, "--known", known)
    assert read_table(out / "utt2spk") == {"tone": "Ann", "zeros": "nospeech", "noise": "nospeech"}


def test_zero_vectors_are_bad_entries(uoclust, tmp_path):
    vectors, truth = embeddings()
    vectors[:10] = 0
    (data, *options), _ = make_vectors_dir(tmp_path / "data", vectors, truth)
    uoclust("cluster", data, out := tmp_path / "out", *options, error=["u00000", "all zeros"])
    uoclust("cluster", data, out, *options, "--skip-bad")
    assert (summary(out)["counts"]["speakers"], len(summary(out)["skipped"]["utterances"])) == (5, 10)
    with pytest.raises(InputError, match="all zeros"):
        SpeakerClustering().fit(vectors=vectors)


def test_a_data_frame_is_read_by_rows():
    import pandas

    vectors, truth = embeddings(5, 8, size=40)  # square, so that its columns would pass for vectors
    assert score(truth, SpeakerClustering().fit_predict(vectors=pandas.DataFrame(vectors))).k == 1


@pytest.mark.parametrize("change", [lambda x: x.astype(np.int64), lambda x: x * 1.0, lambda x: x / 1e9])
def test_speech_at_any_scale_is_speech(change, voices):
    signals = [change(soundfile.read(path, dtype="int16")[0]) for path in sorted(voices.iterdir())]
    assert SpeakerClustering().fit_predict(signals, sample_rate=16000).tolist() == [0] * 4 + [1] * 4 + [2] * 4

import shutil
import sys
import tracemalloc

import numpy as np
import pytest
from support import make_feats_dir, scored, shell, snapshot, summary, write_archive

from uoclust.io.tables import read_table


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data", make_feats_dir(tmp_path / "data")


@pytest.mark.parametrize("method", ["dpmm", "bic"])
def test_outputs_agree_with_one_another(method, data, uoclust):
    directory, truth = data
    before, out = snapshot(directory), directory / "out"
    uoclust("cluster", directory, out, "--method", method)
    speakers = read_table(out / "utt2spk")
    assert scored(truth, out).k == 1
    assert {key: name for name, keys in read_table(out / "spk2utt").items() for key in keys.split()} == speakers
    assert {key: f"spk{int(label):04d}" for key, label in read_table(out / "labels").items()} == speakers
    assert (out / "rttm").read_text().splitlines() == [
        f"SPEAKER {key} 1 0.000 1.500 <NA> <NA> {name} <NA> <NA>" for key, name in speakers.items()
    ]
    assert summary(out)["counts"] == {"utterances": 24, "speakers": 4}
    assert before.items() <= snapshot(directory).items()


def test_segments_of_recordings(voices, uoclust, tmp_path):
    (tmp_path / "wav.scp").write_text(f"a {voices / 'v0-0.wav'}\nb cat '{voices / 'v2-0.wav'}' |\n")
    (tmp_path / "segments").write_text("b2 b 1.5 3\na1 a 0 1.5\na2 a 1.5 3\nb1 b 0.25 1.5\n")
    uoclust("cluster", tmp_path, tmp_path / "out", "--method", "bic", "--num-speakers", 2, "--rttm-channel", 0)
    assert [line.split()[1:5] + line.split()[7:8] for line in (tmp_path / "out/rttm").open()] == [
        ["a", "0", "0.000", "1.500", "spk0001"],
        ["a", "0", "1.500", "1.500", "spk0001"],
        ["b", "0", "0.250", "1.250", "spk0002"],
        ["b", "0", "1.500", "1.500", "spk0002"],
    ]


def test_an_input_utt2spk_is_no_hint(data, uoclust, tmp_path):
    directory, truth = data
    (directory / "utt2spk").write_text("".join(f"{key} nobody\n" for key in truth))
    uoclust("cluster", directory, tmp_path / "out", "--method", "dpmm")
    assert scored(truth, tmp_path / "out").k == 1


def test_vad_decides_which_frames_count(uoclust, tmp_path):
    rng = np.random.default_rng(0)
    voiced = np.arange(600) < 200
    frames = {f"u{i}": rng.normal(np.where(voiced, i % 2, i // 2)[:, None] * 9, 1, (600, 5)) for i in range(4)}
    write_archive(tmp_path / "feats", frames)
    write_archive(tmp_path / "vad", dict.fromkeys(frames, voiced))
    uoclust("cluster", tmp_path, tmp_path / "out", "--method", "dpmm")
    assert list(read_table(tmp_path / "out/labels").values()) == ["1", "2", "1", "2"]


def test_known_names_are_kept(data, uoclust, tmp_path):
    directory, truth = data
    (tmp_path / "known").write_text("u005 spk0001\n")
    uoclust("cluster", directory, tmp_path / "out", "--method", "dpmm", "--known", tmp_path / "known")
    assert read_table(tmp_path / "out/utt2spk")["u005"] == "spk0001"
    assert scored(truth, tmp_path / "out").k == 1


@pytest.mark.parametrize("method", ["dpmm", "bic"])
def test_memory_follows_the_utterances_not_the_frames(method, uoclust, tmp_path):
    make_feats_dir(tmp_path / "data", each=25, frames=20_000)
    uoclust("cluster", tmp_path / "data", tmp_path / "out", "--method", method)
    tracemalloc.start()
    uoclust("cluster", tmp_path / "data", tmp_path / "out", "--method", method, "--threads", 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "data/feats.ark").stat().st_size / 8


DAMAGE = {
    "missing": (lambda path: path.unlink(), "No such file"),
    "empty": (lambda path: path.write_bytes(b""), "empty"),
    "truncated": (lambda path: path.write_bytes(path.read_bytes()[:-9]), "truncated"),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("command", ["cluster", "features"])
def test_bad_audio_names_file_and_key_and_leaves_nothing(command, damage, voices, uoclust, tmp_path):
    shutil.copy(voices / "v0-0.wav", tmp_path / "bad.wav")
    (tmp_path / "wav.scp").write_text(f"fine {voices / 'v0-1.wav'}\nthe-key {tmp_path / 'bad.wav'}\n")
    DAMAGE[damage][0](tmp_path / "bad.wav")
    uoclust(command, tmp_path, tmp_path / "out", error=["the-key", "bad.wav", DAMAGE[damage][1]])
    assert not snapshot(tmp_path / "out")


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_archive_leaves_the_earlier_output_intact(damage, data, uoclust, tmp_path):
    uoclust("cluster", data[0], tmp_path / "out", "--method", "dpmm")
    before = snapshot(tmp_path / "out")
    DAMAGE[damage][0](data[0] / "feats.ark")
    uoclust(
        "cluster", data[0], tmp_path / "out", "--method", "dpmm", error=["utterance u0", "feats.ark", DAMAGE[damage][1]]
    )
    assert snapshot(tmp_path / "out") == before


@pytest.mark.parametrize(("bad", "cause"), [(np.full((9, 2), np.inf), "NaN or infinite"), (np.zeros((0, 0)), "empty")])
def test_bad_features_stop_the_run_or_are_listed(bad, cause, uoclust, tmp_path):
    write_archive(tmp_path / "feats", {"a": np.ones((9, 2)), "b": bad, "c": np.ones((9, 2))})
    uoclust("cluster", tmp_path, tmp_path / "out", "--method", "dpmm", error=["utterance b", cause])
    assert "skipped 1" in uoclust("cluster", tmp_path, tmp_path / "out", "--method", "dpmm", "--skip-bad").err
    assert cause in summary(tmp_path / "out")["skipped"]["utterances"]["b"]
    assert list(read_table(tmp_path / "out/utt2spk")) == ["a", "c"]


def test_results_never_replace_inputs(data, uoclust, tmp_path):
    directory, _ = data
    make_feats_dir(tmp_path / "other")
    uoclust("cluster", directory, directory, error="OUT cannot be INPUT")
    uoclust("cluster", directory, tmp_path / "other", error="is a data directory")
    uoclust("vad", directory, tmp_path / "other", error="did not write")
    uoclust("cluster", directory, tmp_path / "out", "--method", "dpmm")
    uoclust("cluster", directory, tmp_path / "out", "--known", tmp_path / "out/utt2spk", error="is an input")


def test_an_option_of_another_method_is_an_error(data, uoclust, tmp_path):
    uoclust("cluster", data[0], tmp_path / "out", "--method", "dpmm", "--alpha", 1, error="belongs to --method bic")


def test_score_prints_every_measure_and_notices_missing_utterances(uoclust, tmp_path):
    (tmp_path / "ref").write_text("a x\nb x\nc y\nd y\n")
    (tmp_path / "hyp").write_text("a 1\nb 1\nc 1\n")
    uoclust("score", tmp_path / "ref", tmp_path / "hyp", error="has d, which")
    assert uoclust("score", tmp_path / "ref", tmp_path / "hyp", "--common").out == (
        "utterances 3\nspeakers 2\nclusters 1\nACP 0.5556\nASP 1.0000\nK 0.7454\nARI 0.0000\nNMI 0.0000\n"
    )


@pytest.mark.parametrize("arguments", [["--help"], ["score", "--help"]])
def test_light_commands_import_no_numpy(arguments):
    assert "numpy" not in shell(sys.executable, "-X", "importtime", "-m", "uoclust", *arguments).stderr

"""Kaldi's own programs read the directories that we write, and hear what we heard."""

import os
import shutil

import numpy as np
import pytest
import soundfile
from support import ROOT, conversation, make_feats_dir, read_all, shell, snapshot

from local.sets import Utterance, write_set
from uoclust.data.validation import problems_of
from uoclust.io.tables import read_segments, read_table, write_table

ONE_SPEAKER = "--method", "bic", "--num-speakers", 1
SIDES = np.random.default_rng(0).integers(-2000, 2000, (16000, 2), np.int16) * 2  # even, so their mean is whole


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture
def heard(kaldi, tmp_path):
    """heard(directory) gives each utterance's samples as Kaldi gets them, under its id before relabelling."""

    def read(directory):
        assert not problems_of(directory)
        keys, copies = read_table(directory / "utt2spk"), tmp_path / "heard"
        copies.mkdir(exist_ok=True)
        write_table(copies / "scp", {key: copies / f"{key}.wav" for key in keys})
        cut = (directory / "segments").exists()
        source = "extract-segments scp:wav.scp segments ark:-" if cut else "wav-copy scp:wav.scp ark:-"
        kaldi(
            f"unset PYTHONPATH; {source} > {copies}/ark && wav-copy ark:{copies}/ark scp:{copies}/scp && "
            f"compute-mfcc-feats ark:{copies}/ark ark:{copies}/mfcc",
            directory,
        )
        assert read_all(copies / "mfcc").keys() == keys.keys()
        old = read_table(directory / "utt2orig") if (directory / "utt2orig").exists() else {}
        return {old.get(key, key): soundfile.read(copies / f"{key}.wav", dtype="int16")[0] for key in keys}

    return read


@pytest.fixture
def written(uoclust, tmp_path):
    """written(command, data, options...) makes a data directory by `features` or by `relabel`."""

    def write(command, data, *options):
        if command == "features":
            uoclust("features", data, tmp_path / "new", *options)
        else:
            uoclust("cluster", data, tmp_path / "result", *ONE_SPEAKER, *options)
            uoclust("relabel", data, tmp_path / "result", tmp_path / "new")
        return tmp_path / "new"

    return write


@pytest.mark.parametrize("command", ["features", "relabel"])
def test_any_format_and_any_name(command, data, written, heard):
    soundfile.write(data / "plain.wav", SIDES[:, 0], 16000)
    soundfile.write(data / "it's $(touch made); a.flac", SIDES[:, 0], 16000)
    soundfile.write(data / "sphere.wav", SIDES[:, 0], 16000, format="NIST")
    soundfile.write(data / "float.wav", SIDES[:, 0] / 32768, 16000, "FLOAT")
    soundfile.write(data / "stereo.wav", np.column_stack([SIDES[:, 0] * 2, SIDES[:, 0] * 0]), 16000)
    samples = heard(new := written(command, data))
    np.testing.assert_equal(list(samples.values()), [SIDES[:, 0]] * 5)
    assert str(data / "plain.wav") in read_table(new / "wav.scp").values()
    assert not (new / "made").exists()


@pytest.mark.parametrize("command", ["features", "relabel"])
@pytest.mark.parametrize(
    ("channel", "expected"), [("each", {"a-ch0": SIDES[:, 0], "a-ch1": SIDES[:, 1]}), (1, {"a": SIDES[:, 1]})]
)
def test_channels_go_into_wav_scp(command, channel, expected, data, written, heard):
    soundfile.write(data / "a.wav", SIDES, 16000)
    write_table(data / "wav.scp", {"a": f"cat {data / 'a.wav'} |"})
    write_table(data / "reco2file_and_channel", {"a": "call A"})
    np.testing.assert_equal(heard(new := written(command, data, "--channel", channel)), expected)
    assert sorted(read_table(new / "reco2file_and_channel").values()) == ["call A", "call B"][: len(expected)]


@pytest.mark.parametrize("command", ["features", "relabel"])
def test_segments_with_channels_and_open_ends(command, data, written, heard):
    soundfile.write(data / "a.wav", SIDES, 16000)
    write_table(data / "wav.scp", {"a": data / "a.wav"})
    write_table(data / "segments", {"left": "a 0 0.5 0", "right": "a 0.25 -1 1"})
    np.testing.assert_equal(heard(written(command, data)), {"left": SIDES[:8000, 0], "right": SIDES[4000:, 1]})


@pytest.mark.parametrize("given", ["each", "segments", "a stereo pipe"])
def test_each_turn_of_a_call_has_its_own_side(given, data, uoclust, heard, tmp_path):
    sides = [conversation([voice], 2)[0][:80_000] for voice in (0, 3)]
    stereo = (np.column_stack(sides) * 16384).astype(np.int16) * 2
    soundfile.write(data / "call.wav", stereo, 16000)
    if given != "each":
        write_table(data / "wav.scp", {"call": f"cat {data / 'call.wav'} |"})
    if given == "segments":
        write_table(data / "segments", {"a": "call 0 5 0", "b": "call 0 5 1"})
    uoclust("diarize", data, tmp_path / "result", *["--channel", "each"] * (given == "each"))
    uoclust("relabel", data, tmp_path / "result", new := tmp_path / "new")
    samples, turns = heard(new), read_segments(tmp_path / "result/segments")
    assert samples.keys() == turns.keys()
    for key, (_, start, end, _) in turns.items():
        side = stereo.mean(axis=1) if given == "a stereo pipe" else stereo[:, int(key.startswith("call-ch1"))]
        np.testing.assert_equal(samples[key], side[round(start * 16000) : round(end * 16000)])
    assert read_table(new / "text", "KEY [WORD]") == dict.fromkeys(read_table(new / "utt2spk"), "")  # for lhotse


def test_the_recipes_sets_of_sphere_files(data, heard, uoclust, tmp_path):
    soundfile.write(tmp_path / "SX1.WAV", SIDES[:, 0], 16000, format="NIST")
    write_set([Utterance("MDAB0", "SX1", tmp_path / "SX1.WAV")], data)
    np.testing.assert_equal(heard(data), {"MDAB0-SX1": SIDES[:, 0]})


def test_we_read_our_own_pipes_without_running_them(data, written, uoclust, tmp_path):
    soundfile.write(data / "a.wav", SIDES, 16000)
    new = written("features", data, "--channel", "each")
    text = (new / "wav.scp").read_text()
    (new / "wav.scp").write_text(text.replace(os.environ["UOCLUST_PYTHON"], "/uninstalled/python"))
    assert (new / "wav.scp").read_text() != text
    uoclust("features", new, tmp_path / "again")
    np.testing.assert_equal(read_all(tmp_path / "again/feats.scp"), read_all(new / "feats.scp"))


@pytest.mark.parametrize("entry", ["{}", "cat {} |"])
def test_with_a_kaldi_config_stereo_means_channel_0(entry, data, written, kaldi, tmp_path):
    soundfile.write(data / "a.wav", SIDES, 16000)
    write_table(data / "wav.scp", {"a": entry.format(data / "a.wav")})
    write_table(data / "utt2spk", {"a": "Ann"})
    (tmp_path / "conf").write_text("--dither=0\n")
    new = written("features", data, "--mfcc-config", tmp_path / "conf")
    for directory in (data, new):
        kaldi(f"compute-mfcc-feats --config=conf scp:{directory}/wav.scp ark:theirs", tmp_path)
        np.testing.assert_allclose(read_all(new / "feats.scp")["a"], read_all(tmp_path / "theirs")["a"], atol=1e-3)
    assert read_table(new / "utt2spk") == {"a": "Ann"}


def test_relabelling_an_updated_diarization(uoclust, tmp_path):
    for day, voices in (("monday", [0, 3]), ("tuesday", [3, 1])):
        (tmp_path / day).mkdir()
        soundfile.write(tmp_path / day / f"{day}.wav", conversation(voices, 4)[0], 16000)
    uoclust("diarize", tmp_path / "monday", tmp_path / "old", "--link")
    uoclust("update", tmp_path / "old", tmp_path / "tuesday", result := tmp_path / "result")
    days = [tmp_path / "monday_spk", tmp_path / "tuesday_spk"]
    for new in days:
        assert "left out" in uoclust("relabel", str(new).removesuffix("_spk"), result, new).err
        assert not problems_of(new)
    uoclust("data", "combine", both := tmp_path / "both", *days)
    speakers = read_table(both / "utt2spk")
    assert {old: speakers[key] for key, old in read_table(both / "utt2orig").items()} == read_table(result / "utt2spk")


@pytest.mark.parametrize("release", ["this", "0.1.0"])
def test_combining_keeps_the_speakers_of_two_results_apart(release, uoclust, tmp_path):
    for seed, name in enumerate("ab"):
        keys = make_feats_dir(tmp_path / name, speakers=2, each=2, seed=seed)
        (tmp_path / f"{name}_result").mkdir()
        write_table(
            tmp_path / f"{name}_result/utt2spk", dict(zip(keys, ["spk0001"] * 2 + ["spk0002", "Ann"], strict=True))
        )
        if name == "b":
            for path in (tmp_path / "b/feats.scp", tmp_path / "b_result/utt2spk"):
                path.write_text(path.read_text().replace("u00", "v00"))
        uoclust("relabel", tmp_path / name, tmp_path / f"{name}_result", tmp_path / f"{name}_spk")
        if release != "this":
            (tmp_path / f"{name}_spk/spk2orig").unlink()
    uoclust("data", "combine", both := tmp_path / "both", tmp_path / "a_spk", tmp_path / "b_spk")
    assert not problems_of(both)
    assert read_table(both / "spk2utt") == {
        "Ann": "Ann-u003 Ann-v003",
        "spk0001": "spk0001-u000 spk0001-u001",
        "spk0002": "spk0002-u002",
        "spk0003": "spk0003-v000 spk0003-v001",
        "spk0004": "spk0004-v002",
    }
    if release == "this":
        uoclust("data", "split", both, 8, tmp_path / "parts", "--per-utt")
        uoclust("data", "combine", tmp_path / "again", *(tmp_path / "parts").iterdir())
        assert read_table(tmp_path / "again/spk2utt") == read_table(both / "spk2utt")


def test_combining_measures_the_recordings_that_have_no_segments(data, uoclust, heard, tmp_path):
    soundfile.write(data / "a.wav", SIDES[:, 0], 16000)
    write_table(data / "wav.scp", {"a": data / "a.wav"})
    shutil.copytree(data, cut := tmp_path / "cut")
    write_table(cut / "segments", {"half": "a 0 0.5"})
    uoclust("data", "combine", tmp_path / "both", data, cut)
    np.testing.assert_equal(heard(tmp_path / "both"), {"a": SIDES[:, 0], "half": SIDES[:8000, 0]})


@pytest.mark.parametrize("segmented", [False, True])
def test_stm_and_glm_follow_their_recordings(segmented, data, uoclust, tmp_path):
    write_table(data / "wav.scp", {name: f"{name}.wav" for name in "abc"})
    if segmented:
        write_table(data / "segments", {name: f"{name} 0 1" for name in "abc"})
    (data / "stm").write_text(";; LABEL\na A x 0 1 one\nb A x 0 1 two\nc A x 0 1 three\n")
    (data / "glm").write_text(";; rules\n[UH] => [%HESITATION]\n")
    (tmp_path / "result").mkdir()
    write_table(tmp_path / "result/utt2spk", {"a": "z", "b": "y"})
    uoclust("relabel", data, tmp_path / "result", new := tmp_path / "new")
    lines = "a A x 0 1 one\nb A x 0 1 two\n" if segmented else "y-b A x 0 1 two\nz-a A x 0 1 one\n"
    assert (new / "stm").read_text() == ";; LABEL\n" + lines
    uoclust("data", "split", new, 2, tmp_path / "parts")
    uoclust("data", "combine", tmp_path / "again", tmp_path / "parts/2", tmp_path / "parts/1")
    assert (tmp_path / "again/stm").read_text() == (new / "stm").read_text()
    assert (tmp_path / "again/glm").read_text() == (data / "glm").read_text()


@pytest.mark.parametrize(
    ("words", "problem"),
    [("<s> a", "word <s>"), ("a </s>", "word </s>"), ("#0", "word #0"), ("a\x07", "U+0007"), ("a\u3000", "U+3000")],
)
def test_validation_refuses_the_text_that_kaldi_does(words, problem, data, uoclust):
    write_table(data / "utt2spk", {"a": "a", "b": "b"})
    write_table(data / "spk2utt", {"a": "a", "b": "b"})
    (data / "text").write_text(f"a #01 <sil>\tcafé\nb {words}\n")
    (found,) = problems_of(data)
    assert "text:2" in found and problem in found


def test_fixing_drops_utterances_without_length(data, uoclust):
    write_table(data / "wav.scp", {"r": "r.wav"})
    write_table(data / "segments", {"a": "r 0 1", "b": "r 1 2", "c": "r 2 3", "d": "r 3 3"})
    write_table(data / "utt2dur", {"a": 1, "b": "0.0", "c": 1, "d": 1})
    write_table(data / "utt2num_frames", {"a": 9, "b": 9, "c": 0, "d": 9})
    before = {path.name: content for path, content in snapshot(data).items()}
    assert "dropped b: no length in utt2dur" in uoclust("data", "fix", data).err
    assert (list(read_table(data / "utt2spk")), problems_of(data)) == (["a"], [])
    assert {path.name: content for path, content in snapshot(data / ".backup").items()} == before


def test_path_sh_leaves_kaldis_scripts_first(tmp_path):
    (tmp_path / "split_data.sh").touch(0o755)
    script = 'PATH=$1:$PATH; . "$2"; command -v split_data.sh run_local.sh'
    found = shell("bash", "-c", script, "bash", tmp_path, ROOT / "path.sh").stdout.split("\n")
    assert found[0] == str(tmp_path / "split_data.sh") and found[1].endswith("utils/run_local.sh")

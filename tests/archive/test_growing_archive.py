import os
import shutil
import sys
import time

import numpy as np
import pytest
import soundfile
from support import ROOT, conversation, embeddings, make_vectors_dir, scored, snapshot, summary

from uoclust import InputError
from uoclust.archive import editing
from uoclust.archive.model import Registry
from uoclust.data.speech import _FileClip
from uoclust.encoders import background
from uoclust.io.tables import read_table, write_table

RELEASED = ROOT / "tests/data/model_v1_audio"


@pytest.fixture
def archive(voices, uoclust, tmp_path):
    """A folder with takes 0 to 2 of each voice, and its result."""
    shutil.copytree(voices, folder := tmp_path / "folder", ignore=shutil.ignore_patterns("*-3.wav"))
    uoclust("cluster", folder, tmp_path / "old")
    return folder, tmp_path / "old"


def as_format_1(result):
    """What the migration reads of a small model of vectors."""
    arrays = dict(np.load(result / "model.npz"))
    arrays = {name: each for name, each in arrays.items() if not name.startswith(("marks", "forgotten", "scoring"))}
    arrays |= {"points": arrays.pop("embeddings")[:, :-2], "space.layout": np.zeros(2, int)}
    time.sleep(0.02)  # file times move in steps, and must show what came before this and what after
    np.savez(result / "model.npz", **arrays | {"format": np.array(1)})
    time.sleep(0.02)


def test_the_first_runs_channels_are_applied(voices, uoclust, tmp_path):
    (folder := tmp_path / "calls").mkdir()

    def record(take):
        sides = [soundfile.read(voices / f"v{who}-{take}.wav")[0][:40_000] for who in (0, 2)]
        soundfile.write(folder / f"call{take}.wav", np.column_stack(sides), 16000)

    record(0), record(1), record(2)
    uoclust("cluster", folder, old := tmp_path / "old", "--channel", "each")
    record(3)
    uoclust("update", old, folder, out := tmp_path / "out")
    assert scored({f"call{take}-ch{side}": side for take in range(4) for side in "01"}, out).k == 1
    assert summary(out)["input"]["channel"] == "each"
    uoclust("update", old, folder, out, "--channel", "mix", error="stored with --channel each")


def test_recordings_keep_their_count_and_are_told_apart_by_content(uoclust, tmp_path):
    (folder := tmp_path / "talks").mkdir()
    soundfile.write(folder / "talk.wav", conversation([0, 3], 6)[0], 16000)
    uoclust("diarize", folder, old := tmp_path / "old", "--link", "--num-speakers", 1)
    os.utime(folder / "talk.wav")
    uoclust("update", old, folder, out := tmp_path / "out", error="nothing to add")
    soundfile.write(folder / "talk.wav", conversation([0, 3], 6, seed=1)[0], 16000)
    uoclust("update", old, folder, out)
    assert set(Registry.load(out).roster.recordings) == {"talk", "talk-2"}
    assert len(Registry.load(out).labels) == 2
    uoclust("relabel", folder, out, tmp_path / "data")
    assert all("talk-2" in key for key in read_table(tmp_path / "data/utt2orig").values())


@pytest.mark.parametrize("format_1", [False, True])
def test_new_audio_under_a_stored_name_is_added(format_1, archive, voices, uoclust, tmp_path):
    folder, old = archive
    if format_1:
        as_format_1(old)
    shutil.copy(voices / "v2-3.wav", folder / "v0-0.wav")
    assert "v0-0 as v0-0-2" in uoclust("update", old, folder, out := tmp_path / "out").err
    before = read_table(old / "utt2spk")
    assert read_table(out / "utt2spk") == before | {"v0-0-2": before["v2-0"]}
    uoclust("update", out, folder, tmp_path / "again", error="nothing to add")
    uoclust("relabel", folder, out, tmp_path / "data")
    assert f"{before['v2-0']}-v0-0" in read_table(tmp_path / "data/utt2spk")


@pytest.mark.parametrize("format_1", [False, True])
def test_a_namesake_in_another_format_leaves_the_stored_id_alone(format_1, archive, voices, uoclust, tmp_path):
    folder, old = archive
    if format_1:
        as_format_1(old)
    soundfile.write(folder / "v0-0.flac", *soundfile.read(voices / "v1-3.wav", dtype="int16"))
    uoclust("update", old, folder, out := tmp_path / "out")
    before, after = read_table(old / "utt2spk"), read_table(out / "utt2spk")
    assert before.items() < after.items()
    assert [after[key] for key in after.keys() - before.keys()] == [before["v1-0"]]


def test_copies_and_moved_folders_are_not_stored_twice(archive, voices, uoclust, tmp_path):
    folder, old = archive
    soundfile.write(folder / "v0-0.flac", *soundfile.read(folder / "v0-0.wav", dtype="int16"))
    (folder / "v1-1.wav").rename(folder / "renamed.wav")
    shutil.copy(voices / "v1-3.wav", folder)
    uoclust("update", old, folder, out := tmp_path / "out")
    assert read_table(out / "utt2spk").keys() - read_table(old / "utt2spk").keys() == {"v1-3"}
    assert list(summary(out)["skipped"]["utterances"].values()) == ["the same speech as v0-0, which is stored"]
    uoclust("update", old, voices, out)
    assert summary(out)["counts"]["added"] == 3


def test_untouched_files_are_not_read_again(archive, voices, uoclust, tmp_path, monkeypatch):
    (folder, old), read, opening = archive, set(), _FileClip.recording
    monkeypatch.setattr(_FileClip, "recording", lambda clip: read.add(clip.key) or opening(clip))
    shutil.copy(voices / "v1-3.wav", folder)
    uoclust("update", old, folder, tmp_path / "out")
    assert read == {"v1-3"}


@pytest.mark.parametrize("format_1", [False, True])
def test_forgetting_lasts(format_1, archive, voices, uoclust, tmp_path):
    folder, old = archive
    if format_1:
        as_format_1(old)
    uoclust("speakers", old, less := tmp_path / "less", "--forget", read_table(old / "utt2spk")["v0-0"])
    os.utime(folder / "v0-1.wav")
    shutil.copy(voices / "v1-3.wav", folder)
    assert "forgotten 3" in uoclust("update", less, folder, out := tmp_path / "out").out
    assert not [key for key in read_table(out / "utt2spk") if key.startswith("v0")]
    uoclust("update", out, folder, tmp_path / "again", error="nothing to add")


def test_forgetting_leaves_no_trace(archive, uoclust, tmp_path):
    folder, old = archive
    name, out = read_table(old / "utt2spk")["v0-0"], tmp_path / "out"
    uoclust("speakers", old, out, "--rename", name, "Annabel")
    uoclust("report", out, "--no-audio")
    for leftover in (".work/embeddings.0123456789abcdef", ".new.01234567.tmp"):
        (out / leftover).mkdir(parents=True)
        (out / leftover / "0.npz").write_text("Annabel")
    uoclust("speakers", old, out, "--rename", name, "Annabel", "--forget", "Annabel")
    assert not [path for path, data in snapshot(out).items() if b"Annabel" in data or b"v0-" in data]
    # Nothing of the voice is left in the scale: it is what the others alone give.
    for path in folder.glob("v0-*"):
        path.unlink()
    uoclust("cluster", folder, tmp_path / "without")
    ours, theirs = (Registry.load(each).scoring.scales[0].projection for each in (out, tmp_path / "without"))
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-4)
    (out / "utt2spk").write_text("v0-0 Annabel\n")
    uoclust("speakers", old, out, "--forget", name, error="would keep utt2spk")


def test_the_scale_forgets_the_voice_too(uoclust, tmp_path):
    vectors, truth = embeddings(8, 20)
    (data, *options), _ = make_vectors_dir(tmp_path / "all", vectors, truth)
    uoclust("cluster", data, old := tmp_path / "old", *options)
    uoclust("speakers", old, less := tmp_path / "less", "--forget", read_table(old / "utt2spk")["u00000"])
    (data, *options), _ = make_vectors_dir(tmp_path / "rest", vectors[truth != truth[0]], truth[truth != truth[0]])
    uoclust("cluster", data, without := tmp_path / "without", *options)
    before, after, never = (Registry.load(each).scoring.scales[0].projection for each in (old, less, without))
    assert np.abs(before @ before.T - never @ never.T).max() > 1e-3
    np.testing.assert_allclose(after @ after.T, never @ never.T, atol=1e-4)


def test_changes_name_no_one_who_is_forgotten():
    edits = ["rename a b", "merge c b", "rename d e", "rename b f", "rename e b", "forget f"]
    assert list(editing.changes([edit.split() for edit in edits])) == ["rename d e", "rename e b", "forget"]


@pytest.mark.parametrize("format_1", [False, True])
def test_two_known_people_can_be_merged(format_1, uoclust, tmp_path):
    (data, *options), truth = make_vectors_dir(tmp_path / "a", *embeddings(5, 8), "a")
    first, second = [key for key, who in truth.items() if who == "0"][:2]
    (known := tmp_path / "known").write_text(f"{first} Ann\n{second} Anne\n")
    uoclust("cluster", data, old := tmp_path / "old", *options, "--known", known)
    uoclust("speakers", old, merged := tmp_path / "merged", "--merge", "Anne", "Ann")
    if format_1:
        as_format_1(merged)
        arrays = dict(np.load(merged / "model.npz"))
        arrays["table"][:, 1] *= 2
        np.savez(merged / "model.npz", **arrays)
    (data, *options), asked = make_vectors_dir(tmp_path / "b", *embeddings(5, 8, draw=1), "b")
    uoclust("update", merged, data, out := tmp_path / "out", *options, "--identify")
    names = {truth[key]: name for key, name in read_table(merged / "utt2spk").items()}
    assert read_table(out / "utt2spk") == {key: names[who] for key, who in asked.items()}


def test_arrays_that_disagree_are_refused(uoclust, tmp_path):
    (data, *options), _ = make_vectors_dir(tmp_path / "a", *embeddings(), "a")
    uoclust("cluster", data, old := tmp_path / "old", *options)
    arrays = dict(np.load(old / "model.npz"))
    faults = [{name: arrays[name][: len(arrays[name]) // 2]} for name in arrays if arrays[name].size > 1]
    faults += [{name: arrays[name] + 99} for name in ("item_of", "origin_of", "labels", "sample", "confidence")]
    faults += [{name: arrays[name][:, :-1]} for name in ("table", "embeddings", "times")]
    faults += [{"scoring.session_share": np.nan}, {"scoring.dimensions": 0}, {"scoring.width": np.inf}]
    for fault in [*faults, {"labels": arrays["labels"] * 1.0}, {"table": arrays["table"] * np.nan}]:
        np.savez(old / "model.npz", **arrays | fault)
        with pytest.raises(InputError, match="damaged"):
            Registry.load(old)
    uoclust("update", old, data, tmp_path / "out", *options, "--identify", error="damaged")


def test_a_released_model_of_audio_goes_on_with_its_supervectors(voices, uoclust, tmp_path):
    """Release 0.1.0 made it from these voices' takes 0 to 2, named old-VOICE-TAKE. Never make it again.

    Its largest array is the shipped background's, so the copy here lacks it.
    """
    (old := tmp_path / "old").mkdir()
    arrays = dict(np.load(RELEASED / "model.npz")) | {"background.nuisance": np.load(background.SHIPPED)["nuisance"]}
    np.savez(old / "model.npz", **arrays)
    stored = read_table(RELEASED / "utt2spk")
    expected = {path.stem: stored[f"old-{path.stem[:2]}-0"] for path in voices.iterdir()}
    uoclust("update", old, voices, out := tmp_path / "out", "--identify")
    assert read_table(out / "utt2spk") == expected
    uoclust("update", old, voices, out)
    assert read_table(out / "utt2spk") == stored | expected


DITHER = """import io, sys, numpy, soundfile
samples, file = soundfile.read(sys.argv[1])[0], io.BytesIO()
soundfile.write(file, samples + numpy.random.normal(0, 1e-4, len(samples)), 16000, format="WAV")
sys.stdout.buffer.write(file.getvalue())"""


def test_a_command_that_dithers_and_deleted_audio_stay_stored_or_forgotten(voices, uoclust, tmp_path):
    (script := tmp_path / "dither.py").write_text(DITHER)
    folder, data = shutil.copytree(voices, tmp_path / "audio"), tmp_path / "data"
    entries = {key: str(folder / f"{key}.wav") for key in ("v0-0", "v0-1", "v2-0", "v2-1", "v2-2")}
    entries |= {key: f"{sys.executable} {script} {folder}/{key}.wav |" for key in ("v0-0", "v2-0")}
    data.mkdir()
    write_table(data / "wav.scp", {key: entry for key, entry in entries.items() if key != "v2-2"})
    uoclust("cluster", data, old := tmp_path / "old", "--num-speakers", 2)
    uoclust("speakers", old, less := tmp_path / "less", "--forget", "spk0001")
    (folder / "v0-1.wav").unlink(), (folder / "v2-1.wav").unlink()
    write_table(data / "wav.scp", entries)
    uoclust("update", less, data, out := tmp_path / "out")
    assert list(read_table(out / "utt2spk")) == ["v2-0", "v2-1", "v2-2"]


def test_vectors_extracted_again_stay_stored_or_forgotten(uoclust, tmp_path):
    vectors, truth = embeddings()
    (data, *options), _ = make_vectors_dir(tmp_path / "a", vectors[:-1], truth[:-1])
    uoclust("cluster", data, old := tmp_path / "old", *options)
    uoclust("speakers", old, less := tmp_path / "less", "--forget", "spk0001")
    make_vectors_dir(data, vectors * 1.00001, truth)
    assert "not as stored" in uoclust("update", less, data, out := tmp_path / "out", *options).err
    assert read_table(out / "utt2spk").keys() - read_table(less / "utt2spk").keys() == {"u00039"}


def test_a_reused_name_never_lends_its_audio_to_the_earlier_speaker(archive, voices, uoclust, tmp_path):
    (folder, old), other = archive, tmp_path / "other"
    shutil.copy(voices / "v2-3.wav", folder / "v0-0.wav")
    uoclust("update", old, folder, out := tmp_path / "out")
    other.mkdir(), shutil.copy(voices / "v1-3.wav", other)
    uoclust("update", out, other, later := tmp_path / "later")
    uoclust("relabel", folder, later, tmp_path / "data")
    assert f"{(name := read_table(old / 'utt2spk')['v2-0'])}-v0-0" in read_table(tmp_path / "data/utt2spk")
    uoclust("speakers", later, less := tmp_path / "less", "--forget", name)
    uoclust("relabel", folder, less, tmp_path / "data")
    assert "v0-0" not in read_table(tmp_path / "data/utt2orig").values()


def test_format_1_notices_a_new_recording_of_the_same_name_and_length(voices, uoclust, tmp_path):
    (folder := tmp_path / "folder").mkdir()
    for name in ("v0-0", "v0-1", "v2-0"):
        soundfile.write(folder / f"{name}.wav", soundfile.read(voices / f"{name}.wav", 40_000)[0], 16000)
    uoclust("cluster", folder, old := tmp_path / "old")
    as_format_1(old)
    soundfile.write(folder / "v0-0.wav", soundfile.read(voices / "v2-1.wav", 40_000)[0], 16000)
    uoclust("update", old, folder, out := tmp_path / "out")
    assert list(read_table(out / "utt2spk")) == ["v0-0", "v0-0-2", "v0-1", "v2-0"]


def test_a_replaced_recording_with_segments_gets_a_name_of_its_own(voices, uoclust, tmp_path):
    (data := tmp_path / "data").mkdir()
    write_table(data / "wav.scp", {"r": shutil.copy(voices / "v0-0.wav", tmp_path / "r.wav").as_posix()})
    write_table(data / "segments", {"a": "r 0 1.4", "b": "r 1.4 2.8"})
    uoclust("cluster", data, old := tmp_path / "old")
    shutil.copy(voices / "v2-0.wav", tmp_path / "r.wav")
    uoclust("update", old, data, out := tmp_path / "out")
    assert Registry.load(out).roster.recordings == ["r", "r", "r-2", "r-2"]

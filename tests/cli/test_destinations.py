"""What may be written over, whichever command writes."""

import shutil

import numpy as np
import pytest
from support import ROOT, embeddings, make_feats_dir, make_vectors_dir, read_all, shell, snapshot, summary

from uoclust.io.destination import RECORD
from uoclust.io.tables import read_table

BIC = "--method", "bic"


@pytest.fixture
def data(tmp_path):
    make_feats_dir(tmp_path / "data", each=2)
    return tmp_path / "data"


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def theirs(directory, *names):
    for name in names:
        (directory / name).write_text("their own\n")
    return snapshot(directory)


@pytest.mark.parametrize("labels", ["a file", "a folder"])
def test_something_named_labels_makes_no_result(labels, data, out, uoclust):
    (out / "labels").touch() if labels == "a file" else (out / "labels").mkdir()
    before = theirs(out, "segments", "score", "rttm")
    uoclust("cluster", data, out, *BIC, error="holds labels, rttm, segments, which uoclust did not write")
    assert snapshot(out) == before


def test_files_added_to_a_result_are_not_ours(data, out, uoclust):
    uoclust("cluster", data, out, *BIC)
    theirs(out, "score", "report.html")
    uoclust("report", out, error="holds report.html")
    uoclust("cluster", data, out, *BIC)
    assert (out / "score").read_text() == (out / "report.html").read_text() == "their own\n"
    before = theirs(out, "segments")
    uoclust("cluster", data, out, *BIC, error="holds segments")
    assert snapshot(out) == before


def test_a_new_result_removes_the_score_and_the_scratch_of_the_earlier_one(data, out, uoclust):
    score = ROOT / "steps/score.sh", out / "utt2spk", out / "utt2spk", out
    uoclust("cluster", data, out, *BIC)
    assert shell(*score).stdout == (out / "score").read_text()
    (out / ".new.0123abcd.tmp").mkdir()
    uoclust("cluster", data, out, *BIC)
    assert not [*out.glob("score"), *out.glob(".new*"), *out.glob(".backup")]
    theirs(out, "score")
    assert "holds score" in shell(*score, status=1).stderr
    assert (out / "score").read_text() == "their own\n"


def test_a_file_of_ours_that_was_edited_is_backed_up(data, out, uoclust):
    uoclust("cluster", data, out, *BIC)
    theirs(out, "rttm")
    assert "kept rttm" in uoclust("cluster", data, out, *BIC).err
    assert snapshot(out / ".backup") == {out / ".backup/1/rttm": b"their own\n"}


def test_rttm_replaces_only_its_own(data, out, uoclust, tmp_path):
    uoclust("cluster", data, tmp_path / "result", *BIC)
    command = "rttm", data, tmp_path / "result/utt2spk", out
    before = theirs(out, "rttm")
    uoclust(*command, error="holds rttm")
    assert snapshot(out) == before
    (out / "rttm").unlink()
    uoclust(*command)
    uoclust(*command, "--rttm-channel", 0)
    assert (out / "rttm").read_text().startswith("SPEAKER u000 0 ")
    (out / RECORD).unlink()  # as release 0.1.0 left it
    uoclust(*command, "--rttm-channel", 0)


def test_identifying_never_replaces_a_stored_model(out, uoclust, tmp_path):
    (data, *options), _ = make_vectors_dir(tmp_path / "data", *embeddings(3, 4))
    uoclust("cluster", data, out, *options)
    before = snapshot(out)
    uoclust("update", ROOT / "tests/data/model_v1", data, out, *options, "--identify", error="is a stored model")
    assert snapshot(out) == before


def test_one_kind_of_output_never_replaces_another(data, uoclust, tmp_path):
    commands = {"cluster": BIC, "vad": (), "ubm": ("--components", 1)}
    for first, options in commands.items():
        uoclust(first, data, out := tmp_path / first, *options)
        before = snapshot(out)
        for second in commands.keys() - {first}:
            uoclust(second, data, out, *commands[second], error="choose another OUT")
        assert snapshot(out) == before


@pytest.mark.parametrize("command", [("cluster", *BIC), ("ubm", "--components", 1), ("vad",)], ids=lambda c: c[0])
def test_outputs_of_release_0_1_0_are_replaced(command, data, out, uoclust):
    """They differ from ours only in having no flags, and a record that was empty or absent."""
    uoclust(*command, data, out)
    (out / "flags").unlink(missing_ok=True)
    (out / RECORD).write_text("") if command == ("vad",) else (out / RECORD).unlink()
    theirs(out, "score")
    make_feats_dir(data, each=3)
    uoclust(*command, data, out)
    assert summary(out)["counts"]["utterances"] == 12
    assert (out / "score").read_text() == "their own\n"


def test_a_recipe_runs_again_after_kaldi_has_added_to_our_directory(data, out, uoclust):
    uoclust("data", "subset", "--count", 3, data, out)
    theirs(out, "cmvn.scp")
    uoclust("data", "subset", "--count", 2, data, out)
    assert list(out.rglob("cmvn.scp")) == [out / ".backup/1/cmvn.scp"]
    before = theirs(out, "text")
    uoclust("data", "subset", "--count", 3, data, out, error="holds text")
    assert snapshot(out) == before


def test_fewer_splits_remove_only_our_files(data, out, uoclust):
    uoclust("data", "split", data, 4, out)
    theirs(out / "4", "notes")
    uoclust("data", "split", data, 2, out)
    assert sorted(path.name for path in out.iterdir()) == ["1", "2", "4"]
    assert list((out / "4").iterdir()) == [out / "4/notes"]


def test_out_inside_a_folder_hides_none_of_its_audio(voices, uoclust, tmp_path):
    shutil.copytree(voices, tmp_path / "speakers")
    shutil.copy(voices / "v0-0.wav", tmp_path)
    uoclust("cluster", tmp_path, tmp_path / "speakers", *BIC, error=["holds audio", "v0-0.wav"])
    for _ in range(2):
        uoclust("cluster", tmp_path, tmp_path / "out", *BIC)
        assert len(read_table(tmp_path / "out/utt2spk")) == 13


def test_a_subset_keeps_its_features_when_they_are_computed_again(voices, out, uoclust, tmp_path):
    uoclust("features", voices, out)
    uoclust("data", "subset", "--count", 2, out, tmp_path / "subset")
    before = read_all(tmp_path / "subset/feats.scp")
    (tmp_path / "conf").touch()
    assert "earlier archives" in uoclust("features", voices, out, "--mfcc-config", tmp_path / "conf").err
    np.testing.assert_equal(read_all(tmp_path / "subset/feats.scp"), before)


@pytest.mark.parametrize("name", ["reco2file", "model.npz", "summary.json"])
def test_a_file_that_cannot_be_reached_is_not_taken_for_absent(name, voices, uoclust, tmp_path):
    """A link to itself stands for a denied permission, which root never meets."""
    uoclust("cluster", voices, out := tmp_path / "out")
    (out / name).unlink()
    (out / name).symlink_to(name)
    command = ["report", out] if name == "summary.json" else ["speakers", out, tmp_path / "new", "--forget", "spk0001"]
    uoclust(*command, error=f"{name}: Too many levels")

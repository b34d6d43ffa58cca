import shutil

import numpy as np
import pytest
from support import ROOT, embeddings, make_feats_dir, make_vectors_dir, scored, shell, snapshot, summary

from uoclust import score
from uoclust.archive import growth
from uoclust.archive.model import Registry
from uoclust.io.tables import read_table


@pytest.fixture(params=["all embeddings kept", "table only"])
def days(request, uoclust, tmp_path):
    """Monday's 20 speakers, clustered and with their vectors gone; and Tuesday's: the same people and 3 more."""
    if request.param == "table only":
        request.getfixturevalue("sharded")
    (data, *options), monday = make_vectors_dir(tmp_path / "monday", *embeddings(20, 10), "m")
    uoclust("cluster", data, tmp_path / "old", *options)
    shutil.rmtree(data)
    reading, tuesday = make_vectors_dir(tmp_path / "tuesday", *embeddings(23, 4, draw=1), "t")
    return tmp_path / "old", reading, monday, tuesday


def test_known_speakers_keep_their_ids_and_new_ones_get_new_ids(days, uoclust, tmp_path):
    old, (data, *options), monday, tuesday = days
    before = snapshot(old)
    uoclust("update", old, data, out := tmp_path / "out", *options)
    assert scored(monday | tuesday, out).k == 1
    assert read_table(old / "utt2spk").items() <= read_table(out / "utt2spk").items()
    assert (out / "changes").read_text() == "new spk0021\nnew spk0022\nnew spk0023\n"
    assert len((out / "rttm").read_text().splitlines()) == len(read_table(out / "confidence")) == 292
    assert snapshot(old) == before


def test_identifying_adds_nothing(days, uoclust, tmp_path):
    old, (data, *options), monday, tuesday = days
    uoclust("update", old, data, out := tmp_path / "out", *options, "--identify")
    names = {monday[key]: name for key, name in read_table(old / "utt2spk").items()}
    assert read_table(out / "utt2spk") == {key: names.get(who, "new") for key, who in tuesday.items()}
    assert not (out / "model.npz").exists()


def test_corrections_outlive_updates(days, uoclust, tmp_path):
    old, (data, *options), _, _ = days
    edits = ["--rename", "spk0001", "Ann", "--merge", "spk0002", "spk0003", "--forget", "spk0020"]
    uoclust("speakers", old, edited := tmp_path / "edited", *edits)
    renames = {"spk0001": "Ann", "spk0002": "spk0003"}
    expected = {key: renames.get(name, name) for key, name in read_table(old / "utt2spk").items() if name != "spk0020"}
    assert read_table(edited / "utt2spk") == expected
    stored = Registry.load(edited)
    assert (len(stored.table), stored.table[:, 0].sum(), len(stored.roster.keys)) == (18, 190, 190)
    assert len(stored.embeddings) == len(stored.sample) < len(Registry.load(old).sample)
    uoclust("update", edited, data, out := tmp_path / "out", *options)
    assert expected.items() <= read_table(out / "utt2spk").items()
    assert len(read_table(out / "spk2utt")["Ann"].split()) == 14
    assert "spk0020" not in read_table(out / "spk2utt")
    uoclust("speakers", old, out, "--rename", "spk0001", "spk0002", error="use --merge")
    uoclust("speakers", old, out, "--forget", "nobody", error="no speaker nobody")


def test_merges_are_listed(uoclust, tmp_path):
    (data, *options), _ = make_vectors_dir(tmp_path / "a", *embeddings(4, 8), "a")
    uoclust("cluster", data, old := tmp_path / "old", *options, "--num-speakers", 5)
    (data, *options), _ = make_vectors_dir(tmp_path / "b", *embeddings(4, 8, draw=1), "b")
    shell(ROOT / "steps/update.sh", *options, old, data, out := tmp_path / "out")
    (kind, gone, kept), *moves = map(str.split, (out / "changes").read_text().splitlines())
    assert kind == "merged"
    assert moves == [["moved", key, gone, kept] for key in read_table(old / "spk2utt")[gone].split()]


def test_a_growing_folder(voices, uoclust, tmp_path):
    folder, paths = tmp_path / "folder", sorted(voices.iterdir())
    folder.mkdir()
    for path in paths[:6]:
        shutil.copy(path, folder)
    uoclust("cluster", folder, old := tmp_path / "old")
    uoclust("update", old, folder, tmp_path / "out", error="nothing to add")
    shutil.copy(paths[-1], (other := tmp_path / "other").mkdir() or other / paths[0].name)
    uoclust("update", old, other, tmp_path / "out", error="from another directory")
    for path in paths[6:]:
        shutil.copy(path, folder)
    uoclust("update", old, folder, out := tmp_path / "out")
    assert scored({path.stem: path.stem[:2] for path in paths}, out).k == 1
    assert summary(out)["counts"]["already_stored"] == 6
    assert len(read_table(out / "reco2file")) == 12


def test_other_kinds_of_input_and_damaged_models_are_refused(voices, uoclust, tmp_path):
    (data, *options), _ = make_vectors_dir(tmp_path / "a", *embeddings(), "a")
    uoclust("cluster", data, old := tmp_path / "old", *options)
    (data, *options), _ = make_vectors_dir(tmp_path / "b", *embeddings(size=40), "b")
    uoclust("update", old, data, out := tmp_path / "out", *options, error="have 64 dimensions and these have 40")
    uoclust("update", old, voices, out, error="made from --vectors, and this input offers audio")
    make_feats_dir(tmp_path / "f6")
    make_feats_dir(tmp_path / "f7", size=7)
    uoclust("cluster", tmp_path / "f6", tmp_path / "of_feats")
    uoclust("update", tmp_path / "of_feats", tmp_path / "f7", out, "--identify", error="7 dimensions")
    arrays = dict(np.load(old / "model.npz"))
    for changed, message in (({"format": np.array(4)}, "upgrade uoclust"), ({"table": np.array([print])}, "damaged")):
        np.savez(old / "model.npz", **arrays | changed)
        uoclust("update", old, data, out, *options, error=message)
    (old / "model.npz").write_bytes((old / "model.npz").read_bytes()[:999])
    uoclust("update", old, data, out, *options, error="damaged")


def test_a_model_of_format_1_still_opens_whole(uoclust, tmp_path):
    """tests/data/model_v1 came from embeddings(3, 4), with the first utterance known as Ann. Never make it again."""
    (data, *options), _ = make_vectors_dir(tmp_path / "new", *embeddings(3, 2, draw=1), "n")
    stored = read_table(ROOT / "tests/data/model_v1/utt2spk")
    uoclust("update", ROOT / "tests/data/model_v1", data, tmp_path / "out", *options)
    assert stored.items() < read_table(tmp_path / "out/utt2spk").items()
    assert {name: len(keys.split()) for name, keys in read_table(tmp_path / "out/spk2utt").items()} == dict.fromkeys(
        stored.values(), 6
    )
    uoclust("update", ROOT / "tests/data/model_v1", data, tmp_path / "who", *options, "--identify")
    assert read_table(tmp_path / "who/utt2spk").items() < read_table(tmp_path / "out/utt2spk").items()


@pytest.mark.parametrize("said", [40, 200])
def test_many_new_people_join_a_model_of_one(said, sharded, uoclust, tmp_path):
    vectors, truth = embeddings(44, 200, size=128, noise=0.7)
    (data, *options), _ = make_vectors_dir(tmp_path / "a", vectors[truth == 0][:said], [0] * said, "a")
    uoclust("cluster", data, old := tmp_path / "old", *options)
    uoclust("speakers", old, named := tmp_path / "named", "--rename", "spk0001", "Host")
    (data, *options), later = make_vectors_dir(tmp_path / "b", *embeddings(44, 2, size=128, noise=0.7, draw=1), "b")
    uoclust("update", named, data, out := tmp_path / "out", *options)
    assert len(read_table(out / "spk2utt")) == 44
    assert {name for key, name in read_table(out / "utt2spk").items() if later.get(key) == "0"} == {"Host"}


def test_a_few_utterances_meet_a_part_of_a_large_table_with_the_result_of_the_whole(
    sharded, uoclust, tmp_path, monkeypatch
):
    centres, rng = np.random.default_rng(0).normal(size=(303, 128)), np.random.default_rng(1)
    old, new = np.arange(300).repeat(4), np.array([7, 7, 120, 299, 300, 300, 301, 302, 5, 6])
    for name, truth in (("old", old), ("new", new)):
        np.save(tmp_path / name, centres[truth] + 0.5 * rng.normal(size=(len(truth), 128)))
    uoclust("cluster", tmp_path / "old.npy", first := tmp_path / "first")
    uoclust("update", first, tmp_path / "new.npy", tmp_path / "whole")
    met, init = [], growth.Sharded.__init__
    monkeypatch.setattr(growth.Sharded, "__init__", lambda *given: met.append(len(given[4])) or init(*given))
    for name, value in {"EXHAUSTIVE": 100, "_NEAREST": 4, "_LARGEST": 5}.items():
        monkeypatch.setattr(growth, name, value)
    uoclust("update", first, tmp_path / "new.npy", tmp_path / "part")
    assert 0 < met[0] <= 45
    part, whole = (Registry.load(tmp_path / name) for name in ("part", "whole"))
    assert score(np.append(old, new), part.labels).k == 1
    assert np.array_equal(part.table, whole.table)
    assert part.scoring.log_concentration == whole.scoring.log_concentration
    for name in ("utt2spk", "changes", "count_posterior"):
        assert (tmp_path / "part" / name).read_text() == (tmp_path / "whole" / name).read_text()

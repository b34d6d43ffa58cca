"""One Python call writes what the command does, and returns it."""

import pytest
import soundfile
from support import conversation, embeddings, make_feats_dir, make_vectors_dir, summary

from uoclust import InputError
from uoclust.core.options import BicOptions
from uoclust.io.tables import read_table
from uoclust.pipelines.cluster import cluster
from uoclust.pipelines.diarize import diarize
from uoclust.pipelines.job import Input
from uoclust.pipelines.speakers import Forget, Merge, Rename, edit_speakers
from uoclust.pipelines.update import identify, update


@pytest.fixture
def agrees(uoclust, tmp_path):
    def check(out, keys, labels, names, before, after=()):
        uoclust(*before, other := tmp_path / f"{out.name} by command", *after)
        assert read_table(out / "utt2spk") == {key: names[label] for key, label in zip(keys, labels, strict=True)}
        assert summary(out) | {"seconds": 0} == summary(other) | {"seconds": 0}
        assert {path.name for path in out.iterdir()} == {path.name for path in other.iterdir()}
        for name in ("utt2spk", "rttm"):
            assert (out / name).read_bytes() == (other / name).read_bytes()

    return check


def test_an_archive(agrees, tmp_path):
    (first, *options), _ = make_vectors_dir(tmp_path / "first", *embeddings(4, 6))
    found = cluster(Input(first, vectors=str(options[1])), old := tmp_path / "old")
    agrees(old, found.keys, found.clustering.labels, found.names, ["cluster", first], options)

    (second, *options), _ = make_vectors_dir(tmp_path / "second", *embeddings(5, 4, draw=1), "n")
    for job, flags in ((update, []), (identify, ["--identify"])):
        found = job(old, Input(second, vectors=str(options[1])), out := tmp_path / job.__name__)
        agrees(out, found.keys, found.labels, found.names, ["update", old, second], options + flags)
        assert found.counts == summary(out)["counts"]

    edits = [Rename("spk0001", "Ann"), Merge("spk0002", "Ann"), Forget("spk0003")]
    found = edit_speakers(old, out := tmp_path / "edited", edits)
    flags = ["--rename", "spk0001", "Ann", "--merge", "spk0002", "Ann", "--forget", "spk0003"]
    agrees(out, found.keys, found.labels, found.names, ["speakers", old], flags)
    with pytest.raises(InputError, match="cannot be a speaker's name"):
        edit_speakers(old, out, [Rename("spk0001", " ")])


def test_the_options_choose_the_method(agrees, tmp_path):
    make_feats_dir(data := tmp_path / "data")
    found = cluster(Input(data), out := tmp_path / "out", BicOptions())
    agrees(out, found.keys, found.clustering.labels, found.names, ["cluster", data], ["--method", "bic"])


@pytest.mark.parametrize("link", [False, True])
def test_diarization(link, agrees, tmp_path):
    (data := tmp_path / "data").mkdir()
    soundfile.write(data / "talk.wav", conversation([0, 3], 6)[0], 16000)
    found = diarize(Input(data), out := tmp_path / "out", link=link)
    agrees(out, found.turns.keys, found.labels, found.names, ["diarize", data], ["--link"] * link)

import numpy as np
import pytest
from support import ROOT, embeddings, make_audio_folder, scored, shell, write_model

from uoclust import SpeakerClustering, score
from uoclust.archive.model import Registry
from uoclust.core.arrays import unit
from uoclust.encoders.streams import Stream
from uoclust.io.tables import read_table
from uoclust.methods.screening import Screening
from uoclust.runtime.runner import Runner


class Simulated(Screening):
    """The large network's vectors are given."""

    def __init__(self, small, large):
        self._shipped, self._hear = Stream.of(unit(small)), lambda heard, _: Stream.of(unit(large[heard])).rows


def screened(small, large, vouched=(), fewest=1):
    def cluster(rows):
        return SpeakerClustering().fit_predict(vectors=Stream(rows).embeddings)

    rows, item_of = Simulated(small, large).items(cluster, Runner(1), 0, np.array(vouched, int), fewest)
    return cluster(rows)[item_of], item_of


def test_little_is_heard_where_the_small_network_is_sure():
    large, truth = embeddings(10, 60, size=128)
    small = np.random.default_rng(1).normal(size=(10, 64))[truth] + np.random.default_rng(2).normal(0, 0.6, (600, 64))
    labels, item_of = screened(small, large)
    assert score(truth, labels).k == 1
    assert item_of.max() < 600 / 4


def test_speakers_whom_the_small_network_confuses_are_parted_by_the_large():
    large, truth = embeddings(10, 60, size=128)
    twins = np.where(truth == 1, 0, truth)
    small = np.random.default_rng(1).normal(size=(10, 64))[twins] + np.random.default_rng(2).normal(0, 0.6, (600, 64))
    labels, item_of = screened(small, large)
    assert labels.max() + 1 == 10
    assert score(truth, labels).k > 0.975  # a few twins seem sure by chance, and go unheard
    assert len(set(item_of[truth > 1])) < 480 / 3


def test_known_utterances_and_enough_for_the_count_are_heard():
    vectors, _ = embeddings(2, 100, size=128)
    item_of = screened(vectors, vectors, vouched=range(30), fewest=90)[1]
    assert len(set(item_of[:30])) == 30
    assert item_of.max() + 1 >= 90


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    folder = make_audio_folder(tmp_path_factory.mktemp("many"), 2, 25)
    return folder, {path.stem: path.stem[:2] for path in folder.iterdir()}


def test_a_screened_result_is_like_any_other(many, uoclust, tmp_path):
    (folder, truth), model = many, write_model(tmp_path / "model.onnx")
    (known := tmp_path / "known").write_text("v0-3 Ann\nv1-7 Bo\n")
    options = ["--onnx", model, "--known", known, "--num-speakers", 2]
    uoclust("cluster", folder, out := tmp_path / "out", *options)
    assert read_table(out / "utt2spk") == {key: {"v0": "Ann", "v1": "Bo"}[who] for key, who in truth.items()}
    assert len(Registry.load(out).labels) < 25
    shell(ROOT / "steps/cluster.sh", "--nj", 2, *options, folder, tmp_path / "step")
    assert (out / "confidence").read_text() == (tmp_path / "step/confidence").read_text()
    uoclust("report", out, "--no-audio")
    uoclust("speakers", out, tmp_path / "less", "--forget", "Bo")
    assert scored({key: who for key, who in truth.items() if who == "v0"}, tmp_path / "less").k == 1


def test_the_doubts_part_twins_whom_the_first_round_took_for_one():
    large, truth = embeddings(4, 100, size=128)
    twins = np.where(truth == 1, 0, truth)
    small = np.eye(64)[twins] + np.random.default_rng(2).normal(0, 0.05, (400, 64))

    def cluster(rows):
        return twins if len(rows[0]) == 64 else SpeakerClustering().fit_predict(vectors=Stream(rows).embeddings)

    rows, item_of = Simulated(small, large).items(cluster, Runner(1), 0, np.zeros(0, int), 1)
    assert score(truth, cluster(rows)[item_of]).k > 0.9

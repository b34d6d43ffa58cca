import os
import sys

import numpy as np
import pytest
from support import (
    ROOT,
    distance_from,
    gaussian_speakers,
    log_crp,
    log_evidence,
    partitions,
    read_all,
    shell,
    write_model,
)

from benchmarks.peers import plain
from uoclust import score
from uoclust.core.arrays import unit
from uoclust.io.tables import write_table


def test_the_plain_sampler_draws_from_the_posterior():
    frames = np.random.default_rng(0).normal(size=(4, 6, 2)) + np.arange(4)[:, None, None]
    frames = (frames - frames.mean(axis=(0, 1))) / frames.std(axis=(0, 1))

    def log_joint(labels):
        clusters = (np.concatenate(frames[np.array(labels) == each]) for each in set(labels))
        return log_crp(labels, 1) + sum(
            log_evidence(each, plain.PRIOR, plain.PRIOR, 0, plain.PRIOR) for each in clusters
        )

    rows = plain.moments(list(frames))
    samples = [plain.dpmm(rows, 0.0, 10, seed) for seed in range(8000)]
    assert distance_from({labels: log_joint(labels) for labels in partitions(4)}, samples) < 0.03


def test_plain_bic_merges_as_far_as_its_penalty_allows():
    utterances, truth = gaussian_speakers()
    utterances = [each.astype(float) for each in utterances]
    assert score(truth, plain.bic(utterances, 1.0)).k == 1
    assert [len(set(plain.bic(utterances, alpha))) for alpha in (0.0, 1000.0)] == [len(truth), 1]


@pytest.fixture
def dest(voices, tmp_path):
    """As benchmarks.corpora leaves it when asked for one set."""
    (directory := tmp_path / "dest/an4-24x8").mkdir(parents=True)
    (directory.parent / "seed").write_text("0\n")
    write_table(directory / "wav.scp", {path.stem: path for path in voices.iterdir()})
    write_table(directory / "ref_utt2spk", {path.stem: path.stem[:2] for path in voices.iterdir()})
    return directory.parent


def test_kaldis_ivectors(dest, kaldi, tmp_path):
    kaldi(f"{ROOT}/benchmarks/peers/ivectors.sh {dest}/an4-24x8 {tmp_path}/out")
    assert [vector.shape for vector in read_all(tmp_path / "out/ivectors.txt").values()] == [(100,)] * 12


def test_a_benchmark_leaves_out_what_is_not_prepared_and_takes_vectors_once_they_are(dest, uoclust, tmp_path):
    def run(*arguments, status=0):
        environment = os.environ | {"UOCLUST_SPEECH": str(dest), "UOCLUST_SCRATCH": str(tmp_path / "scratch")}
        return shell(sys.executable, "-m", *arguments, status=status, cwd=ROOT, env=environment)

    printed = run("benchmarks.encoders", "reliability", "cuts").stdout
    for text in ("reliability is left out", "ocean-24x8 is left out", "CAM++ is left out", "| an4-24x8 |"):
        assert text in printed

    assert "holds no set" in run("benchmarks.peers.embed", "campplus", tmp_path, status=1).stderr
    facts = {"framework": "3d-speaker", "normalize_samples": "1", "feature_normalize_type": "global-mean"}
    run("benchmarks.peers.embed", "campplus", dest, "--onnx", model := write_model(tmp_path / "model.onnx", **facts))
    assert "| Shipped network | CAM++ |" in run("benchmarks.encoders", "cuts").stdout
    uoclust("embed", dest / "an4-24x8", tmp_path / "ours", "--onnx", model)
    ours, theirs = (read_all(path) for path in (tmp_path / "ours/vectors.scp", dest / "an4-24x8/campplus.scp"))
    np.testing.assert_allclose(*(unit(np.array([each[key] for key in ours])) for each in (ours, theirs)), atol=1e-3)

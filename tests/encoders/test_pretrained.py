import hashlib
import sys

import kaldi_native_fbank
import numpy as np
import pytest
import soundfile
from support import ROOT, conversation, local_hub, read_all, shell, summary, write_model

from uoclust.encoders import network
from uoclust.io.rttm import Turn, read_rttm
from uoclust.metrics.diarization import score_diarization


@pytest.mark.parametrize(
    ("metadata", "window", "scale"),
    [
        ({}, "hamming", 32768),
        ({"framework": "wespeaker", "normalize_samples": "0", "sample_rate": "16000"}, "hamming", 32768),
        ({"framework": "3d-speaker", "normalize_samples": "1", "feature_normalize_type": "global-mean"}, "povey", 1),
    ],
)
def test_each_toolkits_network_gets_its_own_features(metadata, window, scale, voices, tmp_path):
    """The audio is so faint that the floor under the energies tells the two scales apart."""
    samples = soundfile.read(voices / "v0-0.wav", dtype="float32")[0] / 300
    soundfile.write(tmp_path / "faint.wav", samples, 16000, "FLOAT")
    model = write_model(tmp_path / "model.onnx", **metadata)
    shell(ROOT / "steps/extract_vectors.sh", "--onnx", model, tmp_path, tmp_path / "data")
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type, options.mel_opts.num_bins = 0, window, 80
    oracle = kaldi_native_fbank.OnlineFbank(options)
    oracle.accept_waveform(16000, (samples * scale).tolist())
    frames = np.array([oracle.get_frame(index) for index in range(oracle.num_frames_ready)])
    ours = read_all(tmp_path / "data/vectors.scp")["faint"]
    np.testing.assert_allclose(ours, np.abs(frames - frames.mean(0)).mean(0), atol=1e-3)


def test_an_update_needs_the_same_network(voices, uoclust, tmp_path):
    uoclust("cluster", voices, old := tmp_path / "old", "--onnx", model := write_model(tmp_path / "model.onnx"))
    uoclust("update", old, voices, tmp_path / "out", "--identify", error=["the --onnx model", "the shipped network"])
    uoclust("update", old, voices, tmp_path / "out", "--identify", "--onnx", model)


def test_diarization_by_a_network(uoclust, tmp_path):
    samples, turns = conversation([0, 3], 12)
    soundfile.write(tmp_path / "talk.wav", samples, 16000)
    uoclust("diarize", tmp_path, tmp_path / "out", "--onnx", network.SHIPPED, "--num-speakers", 2)
    assert summary(tmp_path / "out")["counts"]["speakers"] == 2
    reference = [Turn("talk", *turn) for turn in turns]
    assert score_diarization(reference, read_rttm(tmp_path / "out/rttm")).confusion < 5


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"bins": 40}, "batch x frames x 80"),
        ({"framework": "nemo"}, "is a nemo model"),
        ("text", "not a usable ONNX model"),
        ("missing", "or the name campplus"),
    ],
)
def test_unusable_models_are_explained(fault, message, voices, uoclust, tmp_path):
    if isinstance(fault, dict):
        write_model(tmp_path / "model.onnx", **fault)
    elif fault == "text":
        (tmp_path / "model.onnx").write_text("not a model")
    uoclust("cluster", voices, tmp_path / "out", "--onnx", tmp_path / "model.onnx", error=message)


@pytest.fixture
def stand_in(tmp_path):
    """A hub on this machine that serves a toy model as campplus; and a way to run uoclust against it."""
    model = write_model(tmp_path / "model.onnx").read_bytes()
    with local_hub("campplus", model, tmp_path / "cache") as (server, requests, environment):
        # Every Python that the test starts expects the toy's digest, unless told to keep the real one.
        (tmp_path / "sitecustomize.py").write_text(
            "import os\nfrom uoclust.io.hub import NETWORKS as known\n"
            "if 'TOY' in os.environ: known['campplus'] = known['campplus']._replace(sha256=os.environ['TOY'])\n"
        )
        environment["PYTHONPATH"] = f"{tmp_path}:{ROOT}"
        yield server, requests, environment, {"TOY": hashlib.sha256(model).hexdigest()}


def test_a_network_by_name_is_fetched_once_and_checked(stand_in, voices, tmp_path):
    server, requests, environment, toy = stand_in
    embed = [sys.executable, "-m", "uoclust", "embed", voices, tmp_path / "data", "--onnx", "campplus"]
    server.is_up = False
    assert "Offline, download https://huggingface.co/" in shell(*embed, env=environment | toy, status=1).stderr
    server.is_up = True
    # The jobs cannot reach the hub, so the step must have fetched it before them.
    (offline := tmp_path / "offline.sh").write_text(
        f'#!/bin/sh\nHF_HUB_OFFLINE=1 exec "{ROOT}/utils/run_local.sh" "$@"'
    )
    offline.chmod(0o755)
    step = [ROOT / "steps/extract_vectors.sh", "--cmd", offline, "--onnx", "campplus", voices, tmp_path / "data"]
    shell(*step, env=environment | toy)
    assert len(read_all(tmp_path / "data/vectors.scp")["v0-0"]) == 80
    requests.clear()
    shell(*embed, env=environment | toy)
    assert not requests
    assert "SHA-256 differs" in shell(*embed, env=environment, status=1).stderr

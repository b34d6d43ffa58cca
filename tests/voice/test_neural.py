import sys

import kaldi_native_fbank
import numpy as np
import pytest
import soundfile
from onnx import TensorProto, helper, save
from support import ROOT, conversation, read_all, shell, summary


def write_model(path, bins=80):
    """Stands in for a network: each bin's mean absolute value."""
    nodes = [
        helper.make_node("Abs", ["feats"], ["sizes"]),
        helper.make_node("ReduceMean", ["sizes"], ["embs"], axes=[1], keepdims=0),
    ]
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in (("feats", ["B", "T", bins]), ("embs", ["B", bins]))
    ]
    save(
        helper.make_model(
            helper.make_graph(nodes, "g", *ends), opset_imports=[helper.make_opsetid("", 13)], ir_version=8
        ),
        path,
    )
    return path


def test_the_network_gets_wespeakers_features_as_a_step_and_as_an_option(voices, uoclust, tmp_path):
    model = write_model(tmp_path / "model.onnx")
    shell(ROOT / "steps/extract_vectors.sh", "--onnx", model, voices, tmp_path / "data")
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type, options.mel_opts.num_bins = 0, "hamming", 80
    oracle = kaldi_native_fbank.OnlineFbank(options)
    oracle.accept_waveform(16000, soundfile.read(voices / "v0-0.wav", dtype="int16")[0].tolist())
    frames = np.array([oracle.get_frame(index) for index in range(oracle.num_frames_ready)])
    ours = read_all(tmp_path / "data/vectors.scp")["v0-0"]
    np.testing.assert_allclose(ours, np.abs(frames - frames.mean(0)).mean(0), atol=1e-3)
    uoclust("cluster", tmp_path / "data", tmp_path / "given", "--vectors", tmp_path / "data/vectors.scp")
    uoclust("cluster", voices, tmp_path / "made", "--onnx", model)
    assert (tmp_path / "given/confidence").read_text() == (tmp_path / "made/confidence").read_text()
    uoclust(
        "update",
        tmp_path / "made",
        voices,
        tmp_path / "more",
        "--identify",
        error="made from audio and the --onnx model",
    )


def test_diarization_by_a_network(uoclust, tmp_path):
    soundfile.write(tmp_path / "talk.wav", conversation([0, 3], 10)[0], 16000)
    uoclust("diarize", tmp_path, tmp_path / "out", "--onnx", write_model(tmp_path / "model.onnx"), "--num-speakers", 2)
    assert summary(tmp_path / "out")["counts"]["speakers"] == 2


@pytest.mark.parametrize("fault", ["shape", "file", "package"])
def test_unusable_models_are_explained(fault, voices, uoclust, tmp_path, monkeypatch):
    model = write_model(tmp_path / "model.onnx", 40)
    if fault == "file":
        model.write_text("not a model")
    if fault == "package":
        monkeypatch.setitem(sys.modules, "onnxruntime", None)
    message = {"shape": "batch x frames x 80", "file": "not a usable ONNX model", "package": "install.sh onnx"}[fault]
    uoclust("cluster", voices, tmp_path / "out", "--onnx", model, error=message)

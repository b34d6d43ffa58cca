import numpy as np
import pytest
import soundfile
from support import ROOT, read_all, shell

from egs.encoder.local import voicing
from uoclust.io.tables import write_table
from uoclust.pipelines.job import one_blas_thread

RUN = ROOT / "egs/encoder/run.sh"
TINY = "--rounds=2\n--refining-rounds=3\n--steps=4\n--excerpts=60\n--batch-frames=800\n--candidates=20\n"


@pytest.mark.parametrize("octaves", [-0.3, 0.7])
def test_a_change_of_pitch_is_as_large_as_asked(octaves, voices):
    samples = soundfile.read(voices / "v1-0.wav", dtype="int16")[0].astype(np.float32)
    speech, periods, _ = voicing.speech_frames(samples)
    after = voicing.speech_frames(voicing.repitched(samples, voicing.pitch_marks(samples, periods), octaves, octaves))[
        1
    ]
    voiced = speech & (periods > 0) & (after > 0)
    assert voiced.mean() > 0.5
    assert np.median(np.log2(periods[voiced] / after[voiced])) == pytest.approx(octaves, abs=0.07)


@one_blas_thread()  # as in the recipe; more threads can round differently
def test_fine_tuning_from_the_shipped_weights_resumes_exactly_and_serves(voices, uoclust, tmp_path):
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from egs.encoder.local import training
    from egs.encoder.local.rendering import Renderer
    from egs.encoder.local.settings import Settings
    from egs.encoder.local.store import Store
    from egs.encoder.local.tasks import Detection, Refinement
    from uoclust.features.config import read_config
    from uoclust.io.session import Session

    (data := tmp_path / "data").mkdir()
    write_table(data / "wav.scp", {path.stem: str(path) for path in voices.iterdir()})
    write_table(data / "utt2spk", {path.stem: path.stem[:2] for path in voices.iterdir()})
    (config := tmp_path / "tiny.conf").write_text(TINY + "--learning-rate=0.0001\n")
    init, exp = ROOT / "egs/encoder/shipped.npz", tmp_path / "exp"
    shell(RUN, "--stage", 1, "--stop-stage", 4, "--data", data, "--dir", tmp_path, "--settings", config, "--init", init)
    uoclust("embed", voices, tmp_path / "vectors", "--onnx", exp / "speaker.onnx")
    vectors = np.array(list(read_all(tmp_path / "vectors/vectors.scp").values()))
    assert (np.argsort(-vectors @ vectors.T)[:, 1] // 4 == np.arange(12) // 4).all()

    settings, train_round = read_config(config, Settings), training.train_round
    renderer = Renderer(Store(exp / "store"), [], [], settings)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(training, "train_round", lambda *given: train_round(*given) / (2 - given[-1]))
        training.train(Refinement(renderer, exp / "pool", exp / "pairs.checkpoint.npz"), tmp_path / "broken")
    training.train(Refinement(renderer, exp / "pool", exp / "pairs.checkpoint.npz"), tmp_path / "broken")
    with np.load(exp / "speaker.npz") as unbroken, np.load(tmp_path / "broken.npz") as resumed, np.load(init) as first:
        assert all(np.array_equal(unbroken[name], resumed[name]) for name in unbroken)
        assert not np.array_equal(unbroken["expand.linear.weight"], first["expand.linear.weight"])

    training.train(task := Detection(renderer), tmp_path / "detector")
    energies = next(task.batches(np.random.default_rng(0)))[0][0]
    exact = task.network(torch.from_numpy(energies[None])).detach().numpy()
    np.testing.assert_allclose(Session(tmp_path / "detector.onnx")(energies)[0], exact, atol=0.1)
    torch.set_flush_denormal(False)

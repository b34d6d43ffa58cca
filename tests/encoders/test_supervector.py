import numpy as np
import pytest
import soundfile
from scipy import signal

from uoclust.core.arrays import unit
from uoclust.data.speech import ArraySpeech
from uoclust.encoders import background
from uoclust.encoders.supervector import adapt_background
from uoclust.runtime.runner import Runner


def test_a_supervector_holds_the_map_adapted_means():
    """Stored models hold supervectors, so the relevance factor of 12 is part of their format."""
    model, rng = background.load(), np.random.default_rng(0)
    counts = rng.uniform(0, 30, (len(model.weights), 1))
    means = model.means + rng.normal(0, 0.3, model.means.shape) * np.sqrt(model.variances)
    adapted = (counts * means + 12 * model.means) / (counts + 12)
    offsets = (adapted - model.means) / np.sqrt(model.variances)
    limited = offsets * np.sqrt(model.weights[:, None] / (1 + np.square(offsets).sum(axis=1, keepdims=True)))
    ours = model.supervectors(np.hstack([counts, counts * means]))
    np.testing.assert_allclose(ours, unit(limited.ravel()), atol=1e-5)


def test_the_background_follows_an_unfamiliar_channel(real):
    signals = [soundfile.read(path)[0] for path in sorted((real("libri-10x5") / "wav").iterdir())[:20]]
    filtered, model = [signal.lfilter([0.2], [1, 1.2, 0.7], each) for each in signals], background.load()
    plain, coloured = (adapt_background(model, ArraySpeech(s, (), 16000, Runner(1))) for s in (signals, filtered))

    def cepstra(some):
        return np.vstack([model.cepstra(background.LogMel()(32768 * each.astype(np.float32))) for each in some])

    true = (cepstra(filtered) - cepstra(signals)).mean(axis=0)[1 : background.ALIGNING]
    found = (coloured.means - plain.means)[0, 1 : background.ALIGNING]
    assert np.linalg.norm(found - true) / np.linalg.norm(true) == pytest.approx(0, abs=0.3)

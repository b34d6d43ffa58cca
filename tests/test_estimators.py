import numpy as np
import pytest
import soundfile
from sklearn.base import clone
from support import gaussian_speakers

from uoclust import BIC, DPMM, DPMoGMM, InputError, score
from uoclust.io.tables import read_table

COUNTING = [DPMM, BIC, DPMoGMM]


@pytest.mark.parametrize("kind", COUNTING)
@pytest.mark.parametrize(
    ("fewest", "most", "expected"), [(7, None, 7), (None, 2, 2), (3, 3, 3), (2, 9, 4), (24, 24, 24)]
)
def test_bounds_on_the_count_are_honoured(kind, fewest, most, expected):
    utterances, truth = gaussian_speakers(frames=400)
    model = kind(min_speakers=fewest, max_speakers=most).fit(utterances)
    scores = score(truth, model.labels_)
    assert model.n_speakers_ == expected
    assert (scores.acp if expected >= 4 else scores.asp) == 1


@pytest.mark.parametrize("kind", COUNTING)
def test_known_speakers_stay_whole_and_apart_even_against_the_evidence(kind):
    utterances, truth = gaussian_speakers()
    (a, b), c = np.flatnonzero(truth == 0)[:2], np.flatnonzero(truth == 1)[0]
    labels = kind().fit_predict(utterances, known={a: "Ann", b: "Bo", c: "Bo"})
    assert labels[a] != labels[b] == labels[c]


@pytest.mark.parametrize("kind", COUNTING)
def test_one_utterance_and_featureless_ones(kind):
    assert kind().fit_predict(gaussian_speakers()[0][:1]).tolist() == [0]
    assert kind().fit_predict([np.zeros((100, 3))] * 3).tolist() == [0, 0, 0]


def test_paths_and_samples_give_the_commands_labels(voices, uoclust, tmp_path):
    uoclust("cluster", voices, tmp_path, "--method", "dpmm")
    expected = [int(label) - 1 for label in read_table(tmp_path / "labels").values()]
    assert DPMM().fit_predict(voices).tolist() == expected
    for dtype in ("float32", "int16"):
        signals = [soundfile.read(path, dtype=dtype)[0] for path in sorted(voices.iterdir())]
        assert DPMM().fit_predict(signals, sample_rate=16000).tolist() == expected


def test_scikit_learn_can_clone_an_estimator():
    assert clone(DPMM(sweeps=7).set_params(seed=3)).get_params() == DPMM(sweeps=7, seed=3).get_params()


@pytest.mark.parametrize(
    ("model", "utterances", "message"),
    [
        (DPMM(), [], "at least one utterance"),
        (DPMM(), [np.ones((5, 2)), np.full((5, 2), np.nan)], "utterance 1: frames:1: the entry holds NaN"),
        (DPMM(), [np.ones((5, 2)), np.ones((5, 3))], "0 and 1 differ in dimension"),
        (DPMM(), [np.ones(800)], "sample_rate"),
        (DPMM(sweeps=0), [np.ones((5, 2))], "sweeps= must be a whole number from 1"),
        (BIC(num_speakers=2), [np.ones((5, 2))], "cannot find 2 speakers"),
    ],
)
def test_bad_input_is_explained(model, utterances, message):
    with pytest.raises(InputError, match=message):
        model.fit(utterances)

import numpy as np
import pytest
import soundfile
import soxr
from support import embeddings, gaussian_speakers, make_vectors_dir, scored, summary

from uoclust import InputError, SpeakerClustering, score
from uoclust.core.arrays import unit
from uoclust.evidence.embedding import inference
from uoclust.io.tables import read_table


@pytest.fixture(params=["dense", "sharded"])
def search(request):
    if request.param == "sharded":
        request.getfixturevalue("sharded")


@pytest.mark.parametrize(("speakers", "each"), [(1, 200), (2, 250), (40, 10), (150, 2), (200, 1)])
def test_the_count_needs_no_threshold(speakers, each, search):
    vectors, truth = embeddings(speakers, each, size=128)
    model = SpeakerClustering().fit(vectors=vectors)
    assert score(truth, model.labels_).k == 1
    assert sum(model.count_posterior_.values()) == pytest.approx(1)
    assert ((model.confidence_ >= 0) & (model.confidence_ <= 1)).all()


@pytest.mark.parametrize(
    "change", [lambda v: v * 1e4, lambda v: v + 0.5, lambda v: np.maximum(v, 0), lambda v: v[:, :24]]
)
def test_other_kinds_of_vector(change):
    vectors, truth = embeddings(8, 12, noise=0.4)
    assert score(truth, SpeakerClustering().fit_predict(vectors=change(vectors))).k == 1


def test_a_large_speaker_who_is_noisier_than_the_rest_stays_whole():
    vectors, truth = embeddings(60, 8, size=128, noise=0.55)
    noisy, _ = embeddings(1, 200, size=128, seed=1, noise=0.85)
    assert score([*truth, *[-1] * 200], SpeakerClustering().fit_predict(vectors=np.vstack([vectors, noisy]))).k > 0.99


@pytest.mark.parametrize("noise", [0.2, 0.9])
def test_a_host_who_says_most_of_it_is_not_taken_for_the_channel(noise):
    vectors, truth = embeddings(11, 300, size=128, noise=noise)
    kept = (truth == 0) | (np.arange(len(truth)) < 60)
    assert score(truth[kept], SpeakerClustering().fit_predict(vectors=vectors[kept])).k == 1


def test_a_very_large_speaker_takes_in_no_stranger():
    vectors = np.vstack([embeddings(1, 2500, size=128)[0], embeddings(20, 1, size=128, seed=1)[0]])
    assert SpeakerClustering().fit(vectors=vectors).n_speakers_ == 21


def test_copies_do_not_make_one_speaker_many():
    assert SpeakerClustering().fit(vectors=np.tile(embeddings(1, 30, size=128)[0], (2, 1))).n_speakers_ == 1


def test_a_sample_with_few_pairs_still_gives_the_scale(monkeypatch):
    monkeypatch.setattr(inference, "DENSE", 300)
    vectors, _ = embeddings(3000, 2, size=128, noise=0.75)
    assert SpeakerClustering().fit(vectors=vectors).n_speakers_ == pytest.approx(3000, rel=0.03)


def test_a_crowd_does_not_gather_along_what_many_of_it_share():
    rng, truth = np.random.default_rng(0), np.repeat(range(2600), [2] * 400 + [1] * 2200)
    centres = rng.normal(size=(2600, 192)) * unit((3.0 + np.arange(192)) ** -0.5)
    vectors = centres[truth] + rng.normal(0, 0.05, (3000, 192)) + unit(rng.normal(size=192)) / 2
    assert SpeakerClustering().fit(vectors=vectors).n_speakers_ == pytest.approx(2600, rel=0.03)


def test_doubt_and_unfamiliar_input_are_told(real, uoclust, tmp_path):
    def told(directory, *options):
        return uoclust("cluster", directory, tmp_path / "out", *options).err

    assert "doubtful" in (line := told(real("digits-6x60")))
    assert "--onnx campplus" in line
    assert not told(*make_vectors_dir(tmp_path / "clear", *embeddings(size=128))[0])
    assert "of 8 dimensions" in told(*make_vectors_dir(tmp_path / "small", *embeddings(size=8))[0])


def test_poor_utterances_find_their_speakers_and_strangers_do_not(search):
    vectors, truth = embeddings(40, 10, size=128)
    poor, whose = embeddings(40, 1, size=128, noise=1.5, draw=1)
    strangers, _ = embeddings(10, 1, size=128, seed=1)
    model = SpeakerClustering().fit(vectors=np.vstack([vectors, poor, strangers]))
    assert score([*truth, *whose], model.labels_[:440]).k > 0.99
    assert (np.bincount(model.labels_)[model.labels_[440:]] == 1).sum() >= 7
    assert model.confidence_[400:440].mean() < model.confidence_[:400].mean() - 0.1


@pytest.mark.parametrize(
    ("options", "expected"), [({"num_speakers": 26}, 26), ({"max_speakers": 7}, 7), ({"min_speakers": 200}, 200)]
)
def test_bounds_are_honoured(options, expected, search):
    vectors, truth = embeddings(20, 10)
    model = SpeakerClustering(**options).fit(vectors=vectors)
    scores = score(truth, model.labels_)
    assert model.n_speakers_ == expected
    assert max(model.count_posterior_, key=model.count_posterior_.get) == expected
    assert model.bounds[0] <= min(model.count_posterior_) <= max(model.count_posterior_) <= model.bounds[1]
    assert (scores.acp if expected > 20 else scores.asp) > 0.95


def test_known_speakers_stay_whole_and_apart(search):
    vectors, truth = embeddings(20, 10)
    (a, b), c = np.flatnonzero(truth == 0)[:2], np.flatnonzero(truth == 1)[0]
    model = SpeakerClustering().fit(vectors=vectors, known={a: "Ann", b: "Bo", c: "Bo"})
    assert model.labels_[a] != model.labels_[b] == model.labels_[c]
    assert model.confidence_[a] == pytest.approx(1)
    assert score(truth, model.labels_).k > 0.93


def test_two_known_speakers_stay_apart_though_both_are_sure_of_one_cluster(sharded):
    vectors, truth = embeddings(80, 30, size=128)
    kept = np.flatnonzero((truth == 0) | (np.arange(len(truth)) < 400))
    first, second = np.flatnonzero(truth[kept] == 0)[:2]
    labels = SpeakerClustering().fit_predict(vectors=vectors[kept], known={first: "Ann", second: "Bo"})
    assert labels[first] != labels[second]


def test_lengths_come_from_utt2dur_and_an_impossible_one_is_unknown(uoclust, tmp_path):
    (data, *options), truth = make_vectors_dir(tmp_path, *embeddings(3, 4))
    (tmp_path / "utt2dur").write_text("".join(f"{key} {n - 1}\n" for n, key in enumerate(truth)))
    uoclust("cluster", data, tmp_path / "out", *options, "--num-speakers", 3)
    assert scored(truth, tmp_path / "out").k == 1
    assert np.load(tmp_path / "out/model.npz")["embeddings"][2:, -1].tolist() == list(range(1, 11))


def test_order_gives_no_hint():
    vectors, _ = embeddings(30, 6, noise=1.0)
    order = np.random.default_rng(0).permutation(len(vectors))
    assert (
        score(
            SpeakerClustering().fit_predict(vectors=vectors)[order],
            SpeakerClustering().fit_predict(vectors=vectors[order]),
        ).k
        > 0.98
    )


@pytest.mark.parametrize("size", [1, 6, 100])
def test_features_of_any_dimension(size):
    utterances, truth = gaussian_speakers(3, 10, size=size, seed=1)
    model = SpeakerClustering().fit([frames + 1000 for frames in utterances])
    assert np.isfinite(model.confidence_).all()
    assert score(truth, model.labels_).k > (0.9 if size > 1 else 0.5)


@pytest.fixture
def signals(voices):
    return [soundfile.read(path)[0] for path in sorted(voices.iterdir())]


def test_tiny_and_degenerate_inputs(signals):
    def labels(some):
        model = SpeakerClustering().fit(some, sample_rate=16000)
        assert np.isfinite(model.confidence_).all()
        return model.labels_.tolist()

    assert labels(signals[:1]) == [0]
    assert labels(signals[:2]) == [0, 0]
    assert labels([signals[0], signals[-1]]) == [0, 1]
    assert labels(signals[:1] * 5) == [0] * 5
    assert labels([np.zeros(16000)] * 3) == [-1] * 3
    assert labels([*signals, np.zeros(16000), np.zeros(32000)]) == [0] * 4 + [1] * 4 + [2] * 4 + [-1] * 2
    assert len(labels([signal[:4800] for signal in signals] + [signals[0][:10]])) == 13
    assert SpeakerClustering().fit_predict(vectors=np.ones((12, 40))).tolist() == [0] * 12
    assert SpeakerClustering().fit_predict([np.zeros((30, 3))] * 3).tolist() == [0] * 3
    with pytest.raises(InputError, match="2 to 4096 dimensions"):
        SpeakerClustering().fit(vectors=np.ones((3, 1)))


def test_mixed_rates_and_levels(real, uoclust, tmp_path):
    directory = real("libri-10x5")
    for index, (key, path) in enumerate(read_table(directory / "wav.scp").items()):
        rate, gain = (8000, 16000, 44100)[index % 3], (0.9, 0.1)[index % 2]
        soundfile.write(tmp_path / f"{key}.wav", gain * soxr.resample(soundfile.read(path)[0], 16000, rate), rate)
    uoclust("cluster", tmp_path, tmp_path / "out")
    assert scored(directory / "ref_utt2spk", tmp_path / "out").k > 0.9


@pytest.mark.parametrize(
    ("name", "options", "least"),
    [
        ("ocean-24x8", [], 0.95),
        ("studio-12x30", [], 0.98),
        ("words-15x30", ["campplus.scp", "vectors"], 0.9),
        ("crowd-tail", ["campplus.scp", "vectors"], 0.89),
        ("edge-1x30", [], 1),
        ("ocean-24x8", ["ge2e.scp", "audio"], 0.899),
        ("ocean-24x8", ["ge2e.scp", "vectors"], 0.899),
        ("an4-24x8", ["campplus.scp", "vectors"], 0.955),
        ("edge-1x30", ["ge2e.scp", "vectors"], 1),
        ("edge-40x1", ["campplus.scp", "vectors"], 1),
    ],
)
def test_real_speech(name, options, least, real, uoclust, tmp_path):
    directory = real(name)
    uoclust(
        "cluster",
        directory,
        tmp_path,
        *(["--vectors", directory / options[0], "--source", options[1]] if options else []),
    )
    assert scored(directory / "ref_utt2spk", tmp_path).k >= least
    assert read_table(tmp_path / "confidence").keys() == read_table(tmp_path / "utt2spk").keys()


def test_vectors_must_cover_the_utterances(uoclust, tmp_path):
    (data, *options), _ = make_vectors_dir(tmp_path, *embeddings())
    with (tmp_path / "utt2spk").open("a") as file:
        file.write("extra extra\n")
    uoclust("cluster", data, tmp_path / "out", *options, error="lacks extra")
    uoclust("cluster", data, tmp_path / "out", *options, "--skip-bad")
    assert list(summary(tmp_path / "out")["skipped"]["utterances"]) == ["extra"]
    uoclust("cluster", data, tmp_path / "out", *options, "--skip-bad", "--method", "bic", error="cannot use vectors")


def test_long_recordings_point_to_diarize(signals, uoclust, tmp_path):
    soundfile.write(tmp_path / "long.wav", np.concatenate(signals * 2), 16000)
    assert "uoclust diarize" in uoclust("cluster", tmp_path, tmp_path / "out").err


def test_a_hosts_poor_utterances_are_not_whitened_away_as_a_crowd():
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.concatenate([np.zeros(1100, int), np.arange(1, 31).repeat(7), np.arange(31, 221)]))
    centres, noise = rng.normal(size=(221, 128)), rng.choice([0.6] * 9 + [1.4], (len(truth), 1))
    vectors = centres[truth] + noise * rng.normal(size=(len(truth), 128))
    assert score(truth, SpeakerClustering().fit_predict(vectors)).k > 0.99

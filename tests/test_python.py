"""What docs/python.md promises."""

import pickle
import re
import shutil
import sys

import numpy as np
import pandas
import pytest
import soundfile
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from support import ROOT, conversation, embeddings, read_all, shell, snapshot, summary

import uoclust as package
from uoclust import NO_SPEECH, STRANGER, InputError, SpeakerClustering, diarize, score, score_diarization
from uoclust.io.rttm import read_rttm
from uoclust.io.tables import read_table

INAPPLICABLE = {
    "check_dtype_object": "bad input raises InputError, which is a ValueError, where the check wants a TypeError",
    "check_estimators_dtypes": "its integers have a row of zeros, which has no direction and marks a failed extraction",
}


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    results = estimator_checks.check_estimator(SpeakerClustering(), expected_failed_checks=INAPPLICABLE, on_fail=None)
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}
    assert {each["check_name"] for each in results if each["status"] == "xfail"} == INAPPLICABLE.keys()
    # These are run only for subclasses of its ClusterMixin.
    estimator_checks.check_estimators_partial_fit_n_features("SpeakerClustering", SpeakerClustering())
    estimator_checks.check_clustering("SpeakerClustering", SpeakerClustering(num_speakers=3))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int8, np.int64, object])
def test_vectors_of_any_type(dtype):
    vectors, truth = embeddings()
    assert score(truth, SpeakerClustering().fit_predict((100 * vectors).astype(dtype))).k == 1


def test_scikit_learn_is_not_imported():
    code = "import sys, uoclust; uoclust.SpeakerClustering().fit([[1, 2], [2, 1]]); print('sklearn' in sys.modules)"
    assert shell(sys.executable, "-c", code).stdout == "False\n"


def test_in_a_pipeline():
    (vectors, truth), (later, who) = embeddings(5, 12), embeddings(5, 2, draw=1)
    pipeline = make_pipeline(PCA(40), SpeakerClustering())
    labels = pipeline.fit_predict(pandas.DataFrame(vectors), speakerclustering__known={0: "Ann Lee"})
    assert score([*truth, *who], [*labels, *pipeline.predict(later)]).k == 1
    assert pipeline[-1].names_[labels[0]] == "Ann Lee"
    assert make_pipeline(SpeakerClustering(), PCA(2)).fit(vectors).transform(later).shape == (10, 2)


def test_a_list_of_paths_keeps_its_order(voices, uoclust, tmp_path):
    paths = sorted(voices.glob("*-[012].wav"))[::-1]
    model = SpeakerClustering().fit(pandas.Series(map(str, paths)), known={0: "Ann", paths[3]: "Bo B", "v0-0": 7})
    assert model.ids_ == [path.stem for path in paths]
    assert [model.names_[label] for label in model.labels_] == ["Ann"] * 3 + ["Bo B"] * 3 + ["7"] * 3
    soundfile.write(silence := tmp_path / "silence.wav", np.zeros(16000), 16000)
    (notes := tmp_path / "notes.txt").write_text("words\n")
    asked = [voices / "v0-3.wav", silence, notes, voices / "v2-3.wav"]
    assert model.predict(asked, skip_bad=True).tolist() == [2, NO_SPEECH, NO_SPEECH, 0]
    found = model.transform(asked, skip_bad=True)
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), [1, 0, 0, 1], atol=1e-5)
    uoclust("embed", asked[0], tmp_path / "embedded")
    theirs = read_all(tmp_path / "embedded/vectors.scp")["v0-3"]
    np.testing.assert_allclose(found[0], theirs / np.linalg.norm(theirs), atol=5e-3)  # the network has 8 bits


def test_signals_of_any_shape(voices):
    signals = [soundfile.read(path)[0][:32_000] for path in sorted(voices.glob("v[02]-[01].wav"))]
    model = SpeakerClustering().fit(np.array(signals), sample_rate=16000)
    assert model.labels_.tolist() == [0, 0, 1, 1]
    expected, stereo = model.transform(signals[2:3], sample_rate=16000), np.column_stack([signals[2], -signals[2]])
    unsigned = (signals[2] * 32768 + 32768).astype(np.uint16)
    for each in (signals[2], signals[2].tolist(), stereo, [stereo], [stereo.T], {"a": stereo}, unsigned):
        np.testing.assert_allclose(model.transform(each, sample_rate=16000), expected, atol=1e-3)
    call = np.column_stack([signals[3], signals[0]])
    assert model.predict(call, sample_rate=16000, channel="each").tolist() == [1, 0]
    for _ in range(2):
        model.partial_fit(call, sample_rate=16000, channel="each")
    assert model.ids_[4:] == ["4-ch0", "4-ch1", "5-ch0", "5-ch1"]


@pytest.mark.parametrize("is_large", [False, True])
def test_predicting_and_adding(is_large, request):
    if is_large:
        request.getfixturevalue("sharded")
    (vectors, truth), (later, who) = embeddings(20, 10), embeddings(22, 4, draw=1)
    model = SpeakerClustering().partial_fit(vectors, known={0: "José María"})
    first, label_of = model.labels_, dict(zip(truth, model.labels_, strict=True))
    assert model.predict(later).tolist() == [label_of.get(each, STRANGER) for each in who]
    model = pickle.loads(pickle.dumps(model)).partial_fit(later)
    assert model.labels_[:200].tolist() == first.tolist()
    assert score([*truth, *who], model.labels_).k == 1
    assert (model.ids_, model.n_speakers_) == (list(map(str, range(288))), 22)
    assert model.names_[first[0]] == "José María"


def test_labels_outlast_merges_saving_and_the_commands(uoclust, tmp_path):
    vectors, truth = embeddings(4, 8)
    model = SpeakerClustering(num_speakers=5).fit(vectors)
    before = model.names_
    model.partial_fit(embeddings(4, 8, draw=1)[0])
    assert len(model.names_) == 4 and model.names_.items() < before.items()
    model.save(out := tmp_path / "out")
    assert summary(out)["input"]["path"] == ""
    assert list(map(read_table(out / "utt2spk").get, model.ids_)) == [model.names_[each] for each in model.labels_]
    loaded = SpeakerClustering.load(out)
    assert (loaded.labels_.tolist(), loaded.ids_, loaded.names_) == (model.labels_.tolist(), model.ids_, model.names_)
    assert loaded.count_posterior_ == pytest.approx(model.count_posterior_, abs=1e-4)

    gone, named, *others = model.names_
    np.save(tmp_path / "more.npy", embeddings(5, 4, draw=2)[0])
    uoclust("update", out, tmp_path / "more.npy")
    uoclust("speakers", out, "--forget", model.names_[gone], "--rename", model.names_[named], "Ann Lee")
    for stale in (model, loaded):
        with pytest.raises(InputError, match="changed by another run"):
            stale.save(out)
    loaded = SpeakerClustering.load(out)
    assert loaded.names_ == {named: "Ann Lee", 5: "spk0006"} | {label: before[label] for label in others}
    with pytest.raises(InputError, match="forgotten"):
        loaded.partial_fit(vectors)
    for draw in (3, 4):
        loaded.partial_fit(embeddings(1, 2, draw=draw)[0]).save(out)
    assert list(read_table(out / "utt2spk")) == sorted(loaded.ids_)


def test_a_saved_model_is_the_commands_result(voices, uoclust, tmp_path):
    shutil.copytree(voices, folder := tmp_path / "folder", ignore=shutil.ignore_patterns("*-3.wav"))
    model = SpeakerClustering().fit(folder)
    uoclust("cluster", folder, theirs := tmp_path / "theirs")
    for path in voices.glob("*-3.wav"):
        shutil.copy(path, folder)
    model.partial_fit(folder).partial_fit(folder).save(ours := tmp_path / "ours")
    uoclust("update", theirs, folder)
    assert_same_result(ours, theirs)
    with pytest.raises(InputError, match="is an input"):
        model.save(folder)


def assert_same_result(ours, theirs):
    files = [
        {path.name: data for path, data in snapshot(each).items() if path.name[0] != "."} for each in (ours, theirs)
    ]
    assert files[0] | {"summary.json": 0, "model.npz": 0} == files[1] | {"summary.json": 0, "model.npz": 0}
    np.testing.assert_equal(*(dict(np.load(each / "model.npz")) for each in (ours, theirs)))
    assert summary(ours) | {"seconds": 0, "previous": 0} == summary(theirs) | {"seconds": 0, "previous": 0}


def test_diarizing(uoclust, tmp_path):
    (samples, spans), options = conversation([0, 3], 6), {"num_speakers": np.int64(2), "activity": "detector"}
    soundfile.write(talk := tmp_path / "talk.wav", samples, 16000, "FLOAT")
    uoclust("diarize", talk, theirs := tmp_path / "theirs", "--num-speakers", 2, "--activity", "detector")
    turns = diarize(talk, **options)
    turns.save(ours := tmp_path / "ours")
    assert (ours / "rttm").read_text() == (theirs / "rttm").read_text() == turns.rttm()
    assert summary(ours)["options"] == summary(theirs)["options"]
    assert score_diarization(read_rttm(theirs / "rttm"), turns.records()).der == 0
    with pytest.raises(InputError, match="is an input"):
        turns.write_rttm(talk)
    for signal in (samples, np.array([samples, samples]), np.column_stack([samples, samples])):
        assert list(diarize(signal, sample_rate=16000, **options)) == [t._replace(recording="0") for t in turns]

    turns = diarize({"talk": samples}, sample_rate=16000, reco2num_spk={"talk": 2}, activity="detector")
    turns.write_rttm(tmp_path / "talk.rttm")
    assert (tmp_path / "talk.rttm").read_text() == (theirs / "rttm").read_text()
    turns.save(ours)
    uoclust("speakers", ours, "--rename", turns[0].speaker, "Ann Lee")
    model = SpeakerClustering.load(ours)
    clips = [samples[int(start * 16000) : int(end * 16000)] for start, end, _ in spans[:2]]
    assert [model.names_[label] for label in model.predict(clips, sample_rate=16000)] == ["Ann Lee", "spk0002"]
    assert model.partial_fit(conversation([0, 3], 6, seed=1)[0], sample_rate=16000).n_speakers_ == 2
    assert {key.split("-")[0] for key in model.ids_} == {"talk", "0"}


def test_silence_has_no_turns():
    turns = diarize(np.zeros(32_000), sample_rate=16000, activity="detector")
    assert (list(turns), turns.rttm(), turns.skipped) == ([], "", {"0": "no speech was found"})


SIGNAL, VECTORS = np.ones(8000), embeddings(2, 2)[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SpeakerClustering(num_speakers=0).fit(VECTORS), "num_speakers= must be"),
        (lambda: diarize("a.wav", min_speakers=3, max_speakers=2), "min_speakers= cannot exceed max_speakers="),
        (lambda: SpeakerClustering(onnx="x").fit(VECTORS), "onnx= makes vectors .* cannot go with vectors="),
        (lambda: diarize("no --such --seed.wav"), "no --such --seed.wav does not exist"),
        (lambda: package.DPMM().fit(VECTORS), "cannot use vectors"),
        (lambda: diarize(SIGNAL), "needs sample_rate="),
        (lambda: diarize(SIGNAL, sample_rate=16), "sample_rate= must be"),
        (lambda: diarize(np.ones((99, 99)), sample_rate=16000), "cannot tell time from channels"),
        (lambda: diarize(SIGNAL * np.nan, sample_rate=16000, activity="detector"), "NaN"),
        (lambda: diarize(SIGNAL, sample_rate=16000, channel="left"), "channel= must be"),
        (lambda: diarize({"a b": SIGNAL}, sample_rate=16000), "one word"),
        (lambda: diarize(None), "expected a path, a list or an array"),
        (lambda: diarize([]), "at least one"),
        (lambda: SpeakerClustering().fit(["a.wav", SIGNAL]), "a list of their own"),
        (lambda: SpeakerClustering().fit(np.ones((2, 8000))), "audio needs sample_rate="),
        (lambda: SpeakerClustering().fit([[1, 2], [3]]), "rows of one length"),
        (lambda: SpeakerClustering().fit(VECTORS, known={9: "Ann"}), "known= names position 9"),
        (lambda: SpeakerClustering().fit(VECTORS).partial_fit(VECTORS, known={0: "Ann"}), "for the first fit"),
        (lambda: SpeakerClustering().fit(VECTORS).predict(SIGNAL, sample_rate=16000), "made from vectors=, and"),
        (lambda: SpeakerClustering().predict(VECTORS), "not fitted"),
        (lambda: SpeakerClustering.load("nowhere"), "has no model.npz"),
    ],
)
def test_errors_speak_python(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_manuals_examples_run(voices, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, take in zip("abcde", ("v0-0", "v0-1", "v2-0", "v2-1", "v1-0"), strict=True):
        shutil.copy(voices / f"{take}.wav", f"{name}.wav")
    soundfile.write("interview.wav", conversation([0, 3], 4)[0], 16000)
    shutil.copy(voices / "v0-2.wav", "sample.wav")
    (tmp_path / "interview.json").write_text('{"segments": [{"start": 0, "end": 2, "text": "Hello"}]}')
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL):
        exec(example, {"uoclust": package})
    assert read_rttm(tmp_path / "interview.rttm")
    assert read_table(tmp_path / "exp/speakers/names") == {"José_María": "José María"}

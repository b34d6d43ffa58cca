import itertools
import math
from functools import cache

import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture
from support import (
    distance_from,
    gaussian_speakers,
    log_crp,
    log_dirichlet_multinomial,
    log_evidence,
    log_finite,
    make_feats_dir,
    partitions,
    scored,
)

from uoclust import DPMM, DPMoGMM, InputError, MoGMMGibbs, MoGMMVB, score
from uoclust.core.arrays import Ragged
from uoclust.core.gmm import Gmm, accumulate, expand
from uoclust.engine.priors import chinese_restaurant
from uoclust.features import ubm
from uoclust.io.tables import read_table
from uoclust.methods.frame_sampler import FrameSampler, Items
from uoclust.methods.mogmm import Problem
from uoclust.runtime.runner import Runner

UBM = Gmm(np.array([0.35, 0.65]), np.array([[-1.0, 2.0], [1.5, 0.0]]), np.array([[1.0, 2.0], [0.5, 1.5]]))
TINY = [np.random.default_rng(index).normal([index - 1.5, 1], 1.2, (2, 2)).astype(np.float32) for index in range(4)]
XI, ETA, WEIGHT = 0.8, 2.0, 1.5
FINITE = [MoGMMGibbs, MoGMMVB]


@pytest.fixture
def prior(tmp_path):
    ubm.save(tmp_path / "ubm.npz", UBM)
    return {"ubm": tmp_path / "ubm.npz", "mean_strength": XI, "variance_strength": ETA, "weight_strength": WEIGHT}


@cache
def speaker_evidence(members):
    """Summed over every labelling of the speaker's frames."""
    frames, terms = np.vstack([TINY[u] for u in members]).astype(float), []
    for labels in map(np.array, itertools.product((0, 1), repeat=len(frames))):
        gaussians = (log_evidence(frames[labels == j], XI, ETA, UBM.means[j], ETA * UBM.variances[j]) for j in (0, 1))
        terms.append(sum(gaussians) + log_dirichlet_multinomial(np.bincount(labels, minlength=2), WEIGHT * UBM.weights))
    return logsumexp(terms)


def exact(log_prior):
    return {
        z: log_prior(z) + sum(speaker_evidence(tuple(np.flatnonzero(np.array(z) == k))) for k in set(z))
        for z in partitions(4)
    }


@pytest.mark.parametrize("split_merge", [0, 2])
def test_gibbs_samples_the_enumerated_posterior(prior, split_merge):
    model = MoGMMGibbs(num_speakers=3, sweeps=20_000, keep_samples=20_000, split_merge=split_merge, **prior).fit(TINY)
    assert distance_from(exact(lambda z: log_finite(z, 3, 1.0)), model.result_.runs[0].samples) < 0.025


def test_dp_mogmm_samples_the_enumerated_posterior(prior):
    model = DPMoGMM(log_concentration=0.3, sweeps=15_000, keep_samples=15_000, split_merge=2, **prior).fit(TINY)
    assert distance_from(exact(lambda z: log_crp(z, math.exp(0.3))), model.result_.runs[0].samples) < 0.02


@pytest.mark.parametrize("known", [None, np.array([-1, 0, -1, 1])])
def test_nested_moves_alone_sample_the_enumerated_posterior(prior, known):
    items = Items(Problem(Ragged.of(np.vstack(TINY), [2] * 4), DPMoGMM(**prior), Runner(1)), known)
    start, samples = np.arange(len(items.guides)), []
    sampler = FrameSampler(items, chinese_restaurant(0.3, 4), start, np.random.default_rng(0))
    for sweep in range(40_000):
        if known is not None and sweep % 2:
            sampler.resample_frames(1.0)  # anchors that cannot move need it for their frames
        sampler.nested_moves()
        samples.append(sampler.partition.table.labels[items.item_of])
    joints = exact(lambda z: log_crp(z, math.exp(0.3)))
    assert distance_from({z: p for z, p in joints.items() if known is None or z[1] != z[3]}, samples) < 0.02


def test_with_one_component_dp_mogmm_has_the_posterior_of_uo_dpmm():
    shared = {"mean_strength": XI, "variance_strength": ETA, "log_concentration": 0.3, "sweeps": 8000}
    ours, theirs = DPMoGMM(components=1, split_merge=1, **shared).fit(TINY), DPMM(**shared).fit(TINY)
    joints = [np.unique(model.result_.runs[0].trace[:, 0].round(3)) for model in (ours, theirs)]
    assert len(joints[1]) == len(partitions(4))
    assert np.abs(joints[0][:, None] - joints[1]).min(axis=0).max() < 2e-3


@pytest.mark.parametrize("start", ["paper", "supervectors"])
def test_free_energy_never_falls_and_stays_below_the_evidence(prior, start):
    model = MoGMMVB(num_speakers=3, chains=5, tolerance=0, iterations=60, start=start, **prior).fit(TINY)
    # The model works on standardised frames, which scales every density by the same factor.
    evidence = (
        logsumexp(list(exact(lambda z: log_finite(z, 3, 1.0)).values())) + 8 * np.log(np.vstack(TINY).std(0)).sum()
    )
    for run in model.result_.runs:
        assert np.diff(run.trace[:, 0]).min() > -1e-4
    assert evidence - 8 < model.result_.objective < evidence


def test_free_energy_is_the_evidence_when_nothing_is_hidden():
    settings = {"mean_strength": XI, "variance_strength": ETA, "num_speakers": 1}
    expected = DPMM(**settings).fit(TINY).result_.objective
    assert MoGMMVB(components=1, **settings).fit(TINY).result_.objective == pytest.approx(expected, abs=1e-3)


def test_vb_stops_when_it_has_converged():
    assert 2 <= len(MoGMMVB(num_speakers=4, iterations=5000).fit(gaussian_speakers()[0]).result_.runs[0].trace) < 500


def test_posteriors_agree_with_scikit_learn():
    frames = np.random.default_rng(0).normal(0, 3, (3000, 2)).astype(np.float32)
    oracle = GaussianMixture(2, covariance_type="diag")
    oracle.weights_, oracle.means_, oracle.precisions_cholesky_ = UBM.weights, UBM.means, UBM.variances**-0.5
    statistics, log_likelihood = accumulate(UBM.coefficients, expand(frames))
    assert log_likelihood == pytest.approx(oracle.score(frames) * 3000, rel=1e-6)
    np.testing.assert_allclose(statistics[:, 1:3], oracle.predict_proba(frames).T @ frames, rtol=1e-4)


def test_ubm_training_recovers_a_mixture():
    rng = np.random.default_rng(0)
    which = (rng.random(40_000) < UBM.weights[1]).astype(int)
    frames = rng.normal(UBM.means[which], UBM.variances[which] ** 0.5) + 1000
    found = ubm.train(frames, 2, rng, Runner(2))
    order = found.means[:, 0].argsort()
    for ours, true in zip(found, UBM._replace(means=UBM.means + 1000), strict=True):
        np.testing.assert_allclose(ours[order], true, atol=0.06)


@pytest.mark.parametrize("kind", [*FINITE, DPMoGMM])
def test_a_constant_feature_and_known_speakers(kind):
    utterances, truth = gaussian_speakers()
    utterances = [np.column_stack([np.full(len(frames), 3.0), frames]) for frames in utterances]
    model = kind(num_speakers=4).fit(utterances, known={int(np.flatnonzero(truth == who)[0]): who for who in (0, 1)})
    assert np.isfinite(model.result_.objective)
    assert score(truth, model.labels_).k == 1


@pytest.mark.parametrize("kind", FINITE)
def test_identical_frames_give_no_nan(kind):
    assert np.isfinite(kind(num_speakers=2).fit([np.ones((20, 3))] * 3).result_.objective)


@pytest.mark.parametrize("kind", FINITE)
def test_impossible_requests_are_explained(kind, prior):
    for model, utterances, message in (
        (kind(), TINY, "need num_speakers="),
        (kind(num_speakers=5), TINY, "5 speakers from 4 utterances"),
        (kind(num_speakers=2, components=9), TINY, "8 frames are too few for 9 components"),
        (kind(num_speakers=2, **prior), gaussian_speakers()[0], "has 2 dimensions and the features 6"),
        (kind(num_speakers=2, ubm=__file__), TINY, "not a uoclust UBM"),
    ):
        with pytest.raises(InputError, match=message):
            model.fit(utterances)


@pytest.mark.parametrize("method", ["mogmm-gibbs", "mogmm-vb", "dp-mogmm"])
def test_the_command_with_a_ubm_on_any_number_of_threads(method, uoclust, tmp_path):
    truth = make_feats_dir(tmp_path / "data", each=20, frames=300)
    uoclust("ubm", tmp_path / "data", tmp_path / "ubm", "--components", 3)
    for threads in (1, 2):
        options = ["--method", method, "--num-speakers", 4, "--ubm", tmp_path / "ubm/ubm.npz", "--chains", 1]
        uoclust("cluster", tmp_path / "data", tmp_path / f"out{threads}", *options, "--threads", threads)
    assert scored(truth, tmp_path / "out1").k == 1
    assert (tmp_path / "out1/trace.tsv").read_text() == (tmp_path / "out2/trace.tsv").read_text()


@pytest.mark.parametrize(
    ("model", "least"), [(MoGMMGibbs(num_speakers=10), 0.879), (MoGMMVB(num_speakers=10), 0.823), (DPMoGMM(), 0.9)]
)
def test_real_speech(model, least, real):
    directory = real("libri-10x20")
    assert score(read_table(directory / "ref_utt2spk").values(), model.fit_predict(directory)).k > least

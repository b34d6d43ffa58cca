import math

import numpy as np
import pytest
from support import distance_from, gaussian_speakers, log_crp, log_evidence, log_finite, partitions

from uoclust import DPMM, score
from uoclust.engine import neighbourhoods
from uoclust.io.tables import read_table
from uoclust.methods import dpmm


@pytest.mark.parametrize("speakers", [None, 3])
def test_the_estimator_samples_the_papers_posterior_with_its_prior_from_the_data(speakers):
    rng = np.random.default_rng(5)
    utterances = [rng.normal(100 + centre, [1, 3], (3, 2)) for centre in (-2, -2, 0, 0, 2, 2)]
    pooled = np.vstack(utterances)

    def log_joint(labels):
        groups = [np.vstack([u for u, z in zip(utterances, labels, strict=True) if z == k]) for k in set(labels)]
        prior = log_finite(labels, 3, 2 / 3) if speakers else log_crp(labels, 2)
        return prior + sum(log_evidence(group, 1, 4, pooled.mean(0), 4 * pooled.var(0)) for group in groups)

    settings = {"log_concentration": math.log(2), "mean_strength": 1, "variance_strength": 4, "split_merge": 2}
    model = DPMM(num_speakers=speakers, sweeps=30_000, keep_samples=30_000, **settings).fit(utterances)
    assert distance_from({z: log_joint(z) for z in partitions(6)}, model.result_.runs[0].samples) < 0.035


def test_an_offset_a_scale_and_a_constant_feature_change_nothing():
    utterances, truth = gaussian_speakers()
    odd = [np.column_stack([frames.astype(float) * 1e-3 + 100, np.full(len(frames), 7.0)]) for frames in utterances]
    plain, changed = (DPMM(split_merge=10).fit(data) for data in (utterances, odd))
    assert score(truth, changed.labels_).k == 1
    assert changed.result_.objective == pytest.approx(plain.result_.objective)


def test_the_best_of_several_chains_is_kept():
    result = DPMM(chains=4, sweeps=1).fit(gaussian_speakers(12)[0]).result_
    joints = [run.trace[0, 0] for run in result.runs]
    assert len(set(joints)) > 1
    assert result.objective == max(joints)


def test_real_speech_at_the_papers_settings(real):
    directory = real("ocean-24x8")
    truth = list(read_table(directory / "ref_utt2spk").values())
    runs = DPMM(chains=20).fit(directory).result_.runs
    assert np.mean([score(truth, run.labels).k for run in runs]) > 0.79


def test_neighbourhoods_find_what_one_chain_finds(monkeypatch):
    utterances, truth = gaussian_speakers(40, 15, size=20)
    known = {int(np.flatnonzero(truth == who)[0]): who for who in range(5)}
    exact = DPMM(split_merge=20).fit(utterances, known=known).result_
    monkeypatch.setattr(dpmm, "EXACT", 100)
    monkeypatch.setattr(neighbourhoods, "SIZE", 100)
    local = DPMM(split_merge=20).fit(utterances, known=known).result_
    assert not local.runs
    assert score(exact.labels, local.labels).k == score(truth, local.labels).k == 1
    assert local.objective == pytest.approx(exact.objective)

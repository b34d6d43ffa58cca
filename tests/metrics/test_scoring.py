import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from uoclust import InputError, score


def test_purities_of_a_worked_example():
    scores = score("aaabb", "xxyyy")
    assert scores.acp == pytest.approx((4 / 2 + 5 / 3) / 5)
    assert scores.asp == pytest.approx((5 / 3 + 4 / 2) / 5)
    assert score("aaab", "xxxx")[1:6] == pytest.approx((2, 1, 10 / 16, 1, (10 / 16) ** 0.5))


def test_ari_and_nmi_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    for _ in range(200):
        reference, hypothesis = rng.integers(0, rng.integers(1, 6, (2, 1)), (2, rng.integers(1, 15)))
        scores = score(reference, hypothesis)
        assert scores.ari == pytest.approx(adjusted_rand_score(reference, hypothesis), abs=1e-12)
        assert scores.nmi == pytest.approx(normalized_mutual_info_score(reference, hypothesis), abs=1e-12)


def test_mappings_are_matched_by_key():
    assert score({"a": 1, "b": 1, "c": 2}, {"c": "x", "a": "y", "b": "y"}).k == 1
    with pytest.raises(InputError, match="only one of the two labellings has b"):
        score({"a": 1, "b": 1}, {"a": 1})

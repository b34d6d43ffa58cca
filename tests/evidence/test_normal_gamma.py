import math

import numpy as np
import pytest
from scipy import integrate, stats
from support import log_evidence

from uoclust.engine.partition import Partition, as_items
from uoclust.engine.priors import chinese_restaurant
from uoclust.evidence.normal_gamma import NormalGamma


def evidence(frames, xi, eta, scale):
    items = as_items(np.array([[len(frames), *frames.sum(0), *(frames**2).sum(0)]]))
    return Partition(NormalGamma.of(xi, eta, scale[None]), items, chinese_restaurant(0.0, 1)).log_joint


@pytest.mark.parametrize(("xi", "eta", "scale"), [(1.0, 1.0, 1.0), (0.4, 5.0, 2.0), (10.0, 10.0, 10.0)])
def test_evidence_matches_quadrature(xi, eta, scale):
    frames = np.array([0.3, -1.2, 0.8, 1.9])
    mean, log_precision = np.linspace(-30, 30, 6001)[:, None], np.linspace(-12, 5, 401)
    precision = np.exp(log_precision)
    density = stats.gamma.pdf(precision, eta / 2, scale=2 / scale) * stats.norm.pdf(mean, 0, (xi * precision) ** -0.5)
    for frame in frames:
        density *= stats.norm.pdf(frame, mean, precision**-0.5)
    total = integrate.trapezoid(integrate.trapezoid(density * precision, log_precision), mean[:, 0])
    assert evidence(frames[:, None], xi, eta, np.array([scale])) == pytest.approx(math.log(total), abs=1e-5)


@pytest.mark.parametrize("spread", [1e-6, 1.0, 1e6])
def test_products_that_leave_the_range_of_a_double(spread):
    frames, scale = np.random.default_rng(0).normal(0, spread, (50, 300)), np.full(300, spread**2)
    assert evidence(frames, 2.0, 3.0, scale) == pytest.approx(log_evidence(frames, 2.0, 3.0, 0, scale), rel=1e-11)

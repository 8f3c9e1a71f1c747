"""The curves, and the noise of several runs, against their textbook forms."""

import jax
import numpy as np
import pytest
from scipy import stats

from mechfit.assays import Sigmoid, TwoPhases
from mechfit.language.runs import OfRuns

DOSES = np.geomspace(1e-3, 1e2, 11)


def test_the_curves_are_those_of_the_textbooks():
    hill = DOSES**1.7 / (DOSES**1.7 + 0.3**1.7)
    np.testing.assert_allclose(Sigmoid(0.3, 1.7).share(np.log(DOSES)), hill)
    np.testing.assert_allclose(Sigmoid(0.3, 1.7, 1.0).share(np.log(DOSES)), hill)
    # The five-parameter logistic of Gottschalk and Dunn (2005), whose c is not the midpoint.
    c = 0.3 / (2 ** (1 / 0.4) - 1) ** (1 / 1.7)
    np.testing.assert_allclose(
        Sigmoid(0.3, 1.7, 0.4).share(np.log(DOSES)), 1 - (1 + (DOSES / c) ** 1.7) ** -0.4
    )


@pytest.mark.parametrize(
    "curve", [Sigmoid(0.3, 1.7), Sigmoid(0.3, 0.8, 2.5), TwoPhases(Sigmoid(0.01, 1), Sigmoid(5, 2), 0.3)]
)
def test_a_curve_gives_the_dose_for_a_share_of_its_effect(curve):
    shares = np.array([0.05, 0.5, 0.9])
    np.testing.assert_allclose(curve.share(curve.log_dose(shares)), shares, atol=1e-5)


def test_the_noise_of_runs_is_that_of_a_linear_mixed_model():
    rng = np.random.default_rng(0)
    run = np.array([1, 0, 1, 2, 0, 0, 2, 1])
    order = np.argsort(run, kind="stable")
    mean, sd, effects = rng.normal(size=8), rng.uniform(0.2, 0.5, 8), rng.normal(size=(4, 8))
    step = 1.0 * (np.diff(run[order], prepend=-1) > 0)
    noise = OfRuns(mean, sd, order, np.argsort(order), step, 0.0, 0.0, 0.0, effects=effects)
    covariance = np.diag(sd**2) + effects.T @ effects * (run == run[:, None])
    value = rng.normal(size=8)
    expected = stats.multivariate_normal(mean, covariance).logpdf(value)
    assert noise.log_density(value).sum() == pytest.approx(expected)
    drawn = noise.draw(jax.random.key(0), (40_000, 8))
    np.testing.assert_allclose(np.cov(drawn.T), covariance, atol=0.03 * covariance.max())

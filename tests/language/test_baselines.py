"""The Kalman filter of a free baseline, against the dense normal distribution that it stands for."""

import jax
import numpy as np
import pytest
from scipy import stats

from mechfit.language.baselines import FreeBaseline

RNG = np.random.default_rng(0)
X = np.cumsum(RNG.uniform(0.3, 3, 12))
MEAN, VALUE = RNG.normal(size=(2, 12))
STEPS, TURNS, SD = RNG.uniform(0.05, 0.5, (3, 12))
NOISE = FreeBaseline(MEAN, X, STEPS, TURNS, SD, 0.7, 2.5)

# A step lifts all later readings. A turn is made half way to its reading, and tilts all from there on.
LATER = np.tri(12)
TILTS = LATER * (X[:, None] - np.append(X[0], (X[1:] + X[:-1]) / 2))
BASELINE = LATER * STEPS @ LATER.T + TILTS * TURNS @ TILTS.T
RIPPLES = 0.7**2 * np.exp(-np.abs(X[:, None] - X) / 2.5)
WHOLE = BASELINE + RIPPLES + np.diag(SD**2)
NO_CHANCE = np.zeros((NOISE.normals, 12))


def test_its_density_is_that_of_the_dense_normal():
    expected = stats.multivariate_normal(MEAN, WHOLE).logpdf(VALUE)
    assert jax.jit(NOISE.log_density)(VALUE).sum() == pytest.approx(expected, abs=1e-9)


def test_its_draws_have_that_covariance():
    effects = jax.jit(jax.jacfwd(NOISE.of_normals))(NO_CHANCE).reshape(12, -1)
    np.testing.assert_allclose(effects @ effects.T, WHOLE, atol=1e-9)


def test_the_completed_curve_is_a_draw_of_the_baseline_given_the_readings():
    curve = jax.jit(lambda normals: NOISE.completed(VALUE, normals, True)[1])
    gain = BASELINE @ np.linalg.inv(WHOLE)
    np.testing.assert_allclose(curve(NO_CHANCE), MEAN + gain @ (VALUE - MEAN), atol=1e-8)
    effects = jax.jit(jax.jacfwd(curve))(NO_CHANCE).reshape(12, -1)
    np.testing.assert_allclose(effects @ effects.T, BASELINE - gain @ BASELINE, atol=1e-8)

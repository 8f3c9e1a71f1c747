"""The noise of a dilution series, against the multivariate normal and the mixture that it stands for."""

import jax
import numpy as np
import pytest
from scipy import stats

from mechfit.language.dilutions import Diluted

LEVELS = np.array([1.0, 8, 2, 8, 1, 2, 32, 32])  # two readings of each tube, in no order
MEAN = LEVELS / (4 + LEVELS)
OF_TUBE = 0.05 * (1 - MEAN)
OF_STEP = 0.2 * MEAN * (1 - MEAN)
VALUES = MEAN + 0.04 * np.random.default_rng(0).standard_normal(8)


def noise(of_tube=OF_TUBE, of_step=OF_STEP, **more):
    order = np.argsort(-LEVELS, kind="stable")
    step = -np.diff(np.log2(LEVELS[order]), prepend=5)
    return Diluted(MEAN, 0.02, order, np.argsort(order), step, of_tube, of_step, 0.5, **more)


def covariance():
    dilutions = np.log2(32 / LEVELS)
    gathered = np.minimum.outer(dilutions, dilutions) + 0.5**2 * np.outer(dilutions, dilutions)
    same_tube = np.equal.outer(LEVELS, LEVELS)
    return (
        0.02**2 * np.eye(8) + np.outer(OF_TUBE, OF_TUBE) * same_tube + np.outer(OF_STEP, OF_STEP) * gathered
    )


def test_shared_errors_give_a_multivariate_normal():
    exact = stats.multivariate_normal(MEAN, covariance()).logpdf(VALUES)
    assert noise().log_density(VALUES).sum() == pytest.approx(exact)


def test_a_reading_that_is_not_fitted_tells_the_others_nothing():
    kept = np.arange(8) != 1
    exact = stats.multivariate_normal(MEAN[kept], covariance()[np.ix_(kept, kept)]).logpdf(VALUES[kept])
    terms = noise().without(~kept).log_density(np.where(kept, VALUES, 99))
    assert terms[kept].sum() == pytest.approx(exact)


def test_wild_readings_give_a_mixture():
    values = np.where(np.arange(8) == 3, -999, VALUES)
    exact = 0.9 * stats.norm(MEAN, 0.02).pdf(values) + 0.1 * stats.cauchy(MEAN, 0.3).pdf(values)
    assert noise(0.0, 0.0, wild=1 / 9, reach=0.3).log_density(values) == pytest.approx(np.log(exact))


def test_a_wild_reading_does_not_mislead_the_rest_of_its_series():
    is_wild = np.arange(8) == 6
    tolerant = noise(wild=0.05, reach=0.3)
    left_out = tolerant.without(is_wild).log_density(VALUES)
    assert tolerant.log_density(VALUES + 50 * is_wild)[~is_wild] == pytest.approx(left_out[~is_wild])


def test_a_limit_counts_by_the_chance_of_lying_beyond_it():
    side = np.where(np.arange(8) == 0, -1.0, 0.0)
    terms = noise(0.0, 0.0, side=side).log_density(VALUES)
    assert terms[0] == pytest.approx(stats.norm(MEAN[0], 0.02).logcdf(VALUES[0]))


def test_draws_have_that_covariance():
    draws = np.asarray(noise().draw(jax.random.key(0), (20_000, 8)))
    assert np.cov(draws.T) == pytest.approx(covariance(), abs=0.04 * covariance().max())

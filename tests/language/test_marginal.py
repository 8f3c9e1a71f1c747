"""The noise that integrates coefficients out, against the whole multivariate normal distribution."""

import jax
import numpy as np
import pytest
from scipy import stats

from mechfit.language.marginal import Marginal

CURVES, LENGTH = 3, 6


def case(wanders, shares):
    """With the covariance of each of its parts, in the order of the measurements."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(CURVES * LENGTH).reshape(CURVES, LENGTH)
    mean, common, *basis = 3 * rng.standard_normal((4, CURVES, LENGTH))
    sd, wander = rng.uniform(0.1, 1, (2, CURVES, LENGTH))
    use, places = rng.random(rows.shape) > 0.2, np.argsort(rows.ravel())
    noise = Marginal(
        mean, np.array(basis), sd, rows, use, places, wander if wanders else None, common if shares else None
    )
    curve, place = np.divmod(places, LENGTH)
    alike = curve[:, None] == curve
    shapes = sum(np.outer(*[each.ravel()[places]] * 2) for each in basis) * alike
    shapes += shares * np.outer(*[common.ravel()[places]] * 2)
    walk = wanders * alike * wander.cumsum(axis=1)[curve[:, None], np.minimum.outer(place, place)]
    return noise, mean.ravel()[places], use.ravel()[places], shapes, walk, np.diag(sd.ravel()[places] ** 2)


@pytest.mark.parametrize(("wanders", "shares"), [(False, False), (True, True)])
def test_the_density(wanders, shares):
    noise, mean, use, *parts = case(wanders, shares)
    value = mean + np.arange(len(mean)) % 5
    expected = stats.multivariate_normal(mean[use], sum(parts)[use][:, use]).logpdf(value[use])
    assert jax.jit(Marginal.log_density)(noise, value)[use].sum() == pytest.approx(expected, rel=1e-10)


def test_draws_before_and_after_the_data():
    noise, mean, use, shapes, walk, white = case(True, True)
    value, whole = mean + np.arange(len(mean)) % 5, shapes + walk + white
    keys = jax.random.split(jax.random.key(0), 20_000)
    drawn = np.asarray(jax.jit(lambda: noise.draw(keys[0], (len(keys), len(mean))))())
    scales = np.sqrt(np.diag(whole))
    np.testing.assert_allclose(np.cov(drawn.T / scales[:, None]), whole / np.outer(scales, scales), atol=0.04)
    left, curves = jax.jit(jax.vmap(lambda key: noise.completed(value, key, 1.0)))(keys)
    for draws, part in [(curves, shapes), (left.mean, shapes + walk)]:
        gain = np.linalg.solve(whole[use][:, use], part[use]).T
        sd = np.sqrt(np.diag(part - gain @ part[use]))
        np.testing.assert_allclose(
            (draws.mean(axis=0) - mean - gain @ (value - mean)[use]) / sd, 0, atol=0.04
        )
        np.testing.assert_allclose(draws.std(axis=0), sd, rtol=0.03)


@pytest.mark.parametrize("shares", [False, True])
def test_the_innovations_are_those_of_the_cholesky_factor(shares):
    noise, mean, use, *parts = case(True, shares)
    value, in_time = mean + np.arange(len(mean)) % 5, noise.rows.T.ravel()
    misses, log_widths = (each[use[in_time]] for each in jax.jit(Marginal.innovations_by_place)(noise, value))
    order = in_time[use[in_time]]
    root = np.linalg.cholesky(sum(parts)[order][:, order])
    np.testing.assert_allclose(np.exp(log_widths), np.diag(root), rtol=1e-9)
    np.testing.assert_allclose(
        misses, np.diag(root) * np.linalg.solve(root, (value - mean)[order]), rtol=1e-8
    )

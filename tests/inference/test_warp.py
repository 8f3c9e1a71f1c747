"""The coordinates that other libraries' samplers are given, against a posterior that is known."""

import copy

import jax
import numpy as np
import problems
import pytest
from scipy import stats

import mechfit as mf
from mechfit.inference.engine import warp_gradient
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.mixture import fit_mixture
from mechfit.inference.engine.search import search
from mechfit.inference.engine.target import Target
from mechfit.inference.engine.warp import Warp, mapped
from mechfit.runtime.parallel import numerics


@mf.model
def banana(m):
    """A curved ridge with no data, so the evidence is one. A third of it is cut off."""
    x = m.param("x", mf.Normal(0, 1), dims={"axis": 3})
    ridge = mf.Normal(x[0] ** 2 - 1, 0.3).log_density(x[1]) - mf.Normal(0, 1).log_density(x[1])
    m.log_likelihood("ridge", ridge + jax.numpy.log(1.5 * (x[2] > stats.norm.ppf(1 / 3))))


def drawn_through(warp, target):
    """The log-evidence, the efficiency and draws, by importance sampling of the warp's coordinates."""
    student = stats.multivariate_t(np.zeros(target.dim), 1.5, df=4)
    y = student.rvs(40_000, target.rng)
    log_weights = warp.log_density(target.density, y) - student.logpdf(y)
    z = warp.free(target, y[iw.resample(target.rng, iw.normalised(log_weights), 20_000)])
    return iw.log_mean(log_weights), iw.effective_size(log_weights) / len(y), target.density.values(z)["x"]


@pytest.fixture(scope="module")
def ridge():
    target = Target(mf.density(banana), np.random.default_rng(0))
    z = target.rng.standard_normal((3000, 3))
    z[:, 1] = z[:, 0] ** 2 - 1 + 0.6 * z[:, 1]  # too wide, and with no cut
    mixture = fit_mixture(target.rng, z, 4).within(np.zeros(3, bool)).fitted(z)
    assert any(shear is not None for shear in mixture.shears)
    return target, Warp.of(mixture)


def test_a_mixture_that_is_wrong_still_gives_the_posterior(ridge):
    target, warp = ridge
    with numerics():
        log_evidence, _, x = drawn_through(warp, target)
    assert log_evidence == pytest.approx(0, abs=0.03)
    assert stats.kstest(x[:, 0], stats.norm.cdf).statistic < 0.02
    assert stats.kstest((x[:, 1] - x[:, 0] ** 2 + 1) / 0.3, stats.norm.cdf).statistic < 0.02
    assert stats.kstest(x[:, 2], stats.truncnorm(stats.norm.ppf(1 / 3), np.inf).cdf).statistic < 0.02


def by_jax(problem, warp, y):
    traced = jax.value_and_grad(lambda y: warp.traced_log_density(problem.program, problem.inputs, y))
    return jax.jit(jax.vmap(traced))(y)


def one_at_a_time(problem, warp, y):
    return map(np.array, zip(*map(warp_gradient.of(problem, warp), y), strict=True))


def one_at_a_time_by_xla(problem, warp, y):
    problem = copy.copy(problem)
    problem.black_box = True
    return one_at_a_time(problem, warp, y)


@pytest.mark.parametrize("differentiated", [by_jax, one_at_a_time, one_at_a_time_by_xla])
def test_the_gradient_is_right_where_some_branches_are_impossible(ridge, differentiated):
    target, warp = ridge
    problem = target.density
    y = np.random.default_rng(1).standard_normal((200, 3))
    values, gradients = differentiated(problem, warp, y)
    with numerics():
        possible = np.isfinite(warp._terms(problem, y)[1])
        stepped = [warp.log_density(problem, y + step) for step in 1e-7 * np.eye(3)]
        slopes = (np.transpose(stepped) - warp.log_density(problem, y)[:, None]) / 1e-7
        np.testing.assert_allclose(values, warp.log_density(problem, y))
    partly = possible.any(axis=0) & ~possible.all(axis=0)
    assert partly.sum() > 5
    np.testing.assert_allclose(gradients[partly], slopes[partly], atol=1e-3, rtol=1e-3)


def test_two_unlike_modes_become_one():
    target = Target(mf.density(problems.two_modes), np.random.default_rng(0))
    with numerics():
        (modes,) = search([target])
        log_evidence, efficiency, x = drawn_through(mapped(target, modes).warp, target)
    assert efficiency > 0.6
    assert log_evidence == pytest.approx(-np.log(400), abs=0.02)
    assert np.mean(x[:, 0] < 0) == pytest.approx(0.3, abs=0.015)

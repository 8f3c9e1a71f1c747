"""The stage that needs no search, against quadrature with the linear unknowns integrated out by hand."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

import mechfit as mf
from mechfit.inference import policy
from mechfit.inference.engine import projection
from mechfit.inference.engine.components import Components, Layout
from mechfit.inference.sampling import sample

DOSES = np.linspace(-4, 4, 10)
BUMP = np.exp(-((DOSES - 3) ** 2))
CHANCE = 0.2


class Points(mf.Record):
    y: jax.Array = mf.column()


@mf.model
def sigmoid(m, data: Points):
    middle = m.param("middle", mf.Uniform(-10, 10))
    base = m.nuisance("base", mf.Normal(0, 5))
    rise = m.nuisance("rise", mf.Normal(0, 5))
    bump = m.artefact("bump", mf.Normal(0, 0.5), probability=CHANCE)
    sigma = m.nuisance("sigma", mf.LogUniform(1e-3, 10))
    m.observe("y", mf.Normal(base + rise * jax.nn.sigmoid(DOSES - middle) + bump * BUMP, sigma), data.y)


def simulated(middle, rise):
    return (
        1 + rise * special.expit(DOSES - middle) + 0.05 * np.random.default_rng(2).standard_normal(len(DOSES))
    )


CURVES = {"whole": simulated(0, 1), "partial": simulated(5, 3), "flat": simulated(0, 0)}
MIDDLES = np.linspace(-10, 10, 2001)


@functools.cache
def exact(name):
    """For the bump's absence and presence, the joint density of the data and each middle."""
    shapes = special.expit(DOSES - MIDDLES[:, None])
    variances = np.geomspace(1e-3, 10, 200)[:, None, None] ** 2
    found = []
    for present, chance in enumerate([1 - CHANCE, CHANCE]):
        covariance = 25 + 25 * shapes[:, None] * shapes[..., None] + present * 0.25 * np.outer(BUMP, BUMP)
        sizes, axes = np.linalg.eigh(covariance)
        totals = sizes + variances
        logs = -np.sum((CURVES[name] @ axes) ** 2 / totals + np.log(2 * np.pi * totals), axis=2) / 2
        found.append(chance * np.exp(logs).mean(axis=0) / len(MIDDLES))
    return np.array(found)


def assert_exact(sampled, masses):
    assert sampled.sound
    assert "population Monte Carlo" in sampled.draws.method
    assert sampled.evidence.value == pytest.approx(np.log(masses.sum()), abs=0.06)
    assert np.mean(sampled.values["sigmoid_bump"] != 0) == pytest.approx(
        masses[1].sum() / masses.sum(), abs=0.03
    )
    levels = np.array([0.025, 0.5, 0.975])
    ends = np.interp(levels, np.cumsum(masses.sum(axis=0)) / masses.sum(), MIDDLES + 0.005)
    found = np.mean(sampled.values["middle"].reshape(-1, 1) < ends, axis=0)
    assert np.all(np.abs(found - levels) < 4 * np.sqrt(levels * (1 - levels) / sampled.ess))


def problem_of(name):
    return mf.density(sigmoid, Points(y=CURVES[name]), settings={"artefacts": "all"})


@pytest.mark.parametrize("name", CURVES)
def test_a_curve_has_its_exact_posterior(name):
    assert_exact(sample(problem_of(name), "auto", seed=(0,)), exact(name))


def test_so_has_the_model_as_written():
    sampled = sample(problem_of("partial").as_written(), "auto", seed=(0,), chains=2, ess=policy.ROUGH_ESS)
    assert_exact(sampled, exact("partial") * [[1 / (1 - CHANCE)], [0]])


def test_the_chains_for_uneven_weights_give_the_same(monkeypatch):
    monkeypatch.setattr(policy, "AVERAGING", policy.AVERAGING._replace(most_pareto_k=-np.inf))
    sampled = sample(problem_of("partial"), "auto", seed=(0,))
    assert sampled.draws.walkers > 1
    assert_exact(sampled, exact("partial"))


@mf.model
def decay(m, data: Points):
    """Its amplitude and its floor have bounds, and the noise's prior depends on the amplitude."""
    rate = m.param("rate", mf.LogUniform(0.01, 10))
    amplitude = m.param("amplitude", mf.LogUniform(1e-3, 1e3))
    floor = m.nuisance("floor", mf.Uniform(-2, 2))
    sigma = m.nuisance("sigma", mf.HalfNormal(0.1 * amplitude))
    m.observe("y", mf.StudentT(4, floor + amplitude * jnp.exp(-rate * (DOSES + 4)), sigma), data.y)


def test_the_projection_has_the_jacobian_that_it_reports():
    problem = mf.density(decay, Points(y=3 * simulated(-4, -0.9)))
    found = projection.of(problem)
    assert (found.linear, found.noise, found.others) == ((1, 2), 3, (0,))
    points = np.random.default_rng(0).normal([0.3, 0, 0, 0], [0.1, 1, 1, 1], (20, 4))
    z, log_jacobians = found.unfolded(problem, points)
    slopes = [(found.unfolded(problem, points + 1e-7 * step)[0] - z) / 1e-7 for step in np.eye(4)]
    assert np.linalg.slogdet(np.stack(slopes, axis=2))[1] == pytest.approx(log_jacobians, abs=1e-4)


@mf.model
def bounded(m, data: Points):
    middle = m.param("middle", mf.Uniform(-3, 3))
    rise = m.param("rise", mf.Uniform(0, 0.9))
    m.observe("y", mf.Normal(1 + rise * jax.nn.sigmoid(DOSES - middle), 0.05), data.y)


def test_an_amplitude_that_the_data_put_beyond_its_bound_is_still_drawn_efficiently():
    middles = np.linspace(-3, 3, 601)
    rises = 0.9 * (np.arange(2000) + 0.5) / 2000
    means = 1 + rises[:, None, None] * special.expit(DOSES - middles[:, None])
    masses = np.exp(stats.norm(means, 0.05).logpdf(CURVES["whole"]).sum(axis=2))
    problem = mf.density(bounded, Points(y=CURVES["whole"]))
    sampled = sample(problem, "auto", seed=(0,), chains=2, ess=policy.ROUGH_ESS)
    assert "population Monte Carlo" in sampled.draws.method and sampled.draws.evaluations < 20_000
    assert sampled.evidence.value == pytest.approx(np.log(masses.mean()), abs=0.06)
    expected = np.average(0.9 - rises, weights=masses.sum(axis=1))
    assert np.mean(0.9 - sampled.values["rise"]) == pytest.approx(expected, rel=0.1)


def test_a_component_is_a_student_t_in_the_coordinates_that_are_present():
    layout = Layout(others=2, artefacts=1, projected=1)
    root = np.array([[0.5, 0], [0.2, 0.1]])
    slopes = np.array([[1, 0.3, 0.7], [-2, 0, 0.4]])
    centres = np.array([0.4, -0.1])
    widths = np.array([0.6, 1.2])
    one = Components(*(np.array([each]) for each in (1.0, [0.3], centres, widths, slopes, root)))
    points = one.draw(np.random.default_rng(0), 20_000)
    others = points[layout.others] - slopes @ points[layout.shifting]
    centred = np.vstack([others, points[layout.independent] - centres[:, None]]).T
    shape = np.diag([0, 0, *widths**2])
    shape[:2, :2] = root @ root.T
    freedom = policy.POPULATION_FREEDOM
    present = points[layout.present][0] == 1
    without = [0, 1, 3]
    if_absent = stats.multivariate_t(shape=shape[without][:, without], df=freedom).logpdf(centred[:, without])
    if_present = stats.multivariate_t(shape=shape, df=freedom).logpdf(centred)
    expected = np.where(present, np.log(0.3) + if_present, np.log(0.7 * stats.norm.pdf(0)) + if_absent)
    assert one.terms().log_density(points) == pytest.approx(expected)
    assert present.mean() == pytest.approx(0.3, abs=0.01)
    squares = np.sum(centred[present] @ np.linalg.inv(shape) * centred[present], axis=1)
    assert stats.kstest(squares / 4, stats.f(4, freedom).cdf).pvalue > 0.01


@mf.model
def wave(m, data: Points):
    frequency = m.param("frequency", mf.Uniform(0, 500))
    amplitude = m.param("amplitude", mf.Normal(0, 1))
    m.observe("y", mf.Normal(amplitude * jnp.sin(frequency * DOSES), 0.1), data.y)


def test_ripples_are_left_to_a_search():
    assert projection.of(mf.density(wave, Points(y=np.sin(77 * DOSES)))) is None

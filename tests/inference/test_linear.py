"""Data without a signal, whose amplitude makes a funnel."""

import jax.numpy as jnp
import numpy as np
import pytest
from cases import shared, worst_miss
from problems import drawn_quantiles
from scipy import special, stats
from yardstick import judging
from yardstick.mechanisms import with_little_binding

import mechfit as mf
from mechfit.inference.engine.linear import Split
from mechfit.inference.engine.search import search
from mechfit.inference.engine.target import Target
from mechfit.inference.sampling import sample
from mechfit.runtime.parallel import numerics

TIMES = np.linspace(1, 10, 12)
NOISE = 0.01
FLAT = 0.3 + NOISE * np.random.default_rng(0).standard_normal(len(TIMES))


@mf.model
def decay(m):
    rate = m.param("rate", mf.LogUniform(1e-5, 10))
    amplitude = m.param("amplitude", mf.Uniform(-30, 100))
    level = m.param("level", mf.Normal(0, 50))
    m.observe("signal", mf.Normal(level + amplitude * jnp.exp(-rate * TIMES), NOISE), FLAT)


def decay_answer():
    """The two linear unknowns are integrated in closed form, and the rate on a grid."""
    rates = np.geomspace(1e-5, 10, 4001)
    shapes = np.exp(-np.outer(rates, TIMES))
    covariance = NOISE**2 * np.eye(len(TIMES)) + 50**2
    weighted = np.linalg.solve(covariance, shapes.T).T
    precision = np.sum(weighted * shapes, axis=1)
    best = weighted @ FLAT / precision
    inside = np.diff(stats.norm.cdf([[-30], [100]], best, precision**-0.5), axis=0)[0]
    log_terms = precision * best**2 / 2 + np.log(np.sqrt(2 * np.pi / precision) * inside / 130)
    log_terms += stats.multivariate_normal.logpdf(FLAT, cov=covariance)
    return judging.summarised(rates, special.softmax(log_terms)), special.logsumexp(log_terms, b=1 / 4001)


@mf.model
def product(m):
    gain = m.param("gain", mf.Uniform(0, 2))
    amount = m.param("amount", mf.Uniform(0, 2))
    level = m.param("level", mf.Normal(0, 1))
    noise = m.param("noise", mf.Uniform(0.001, 1))
    m.observe("signal", mf.Normal(level + gain * amount * TIMES, noise), FLAT + TIMES)


@pytest.mark.parametrize(("model", "linear"), [(decay, {1, 2}), (product, {0, 2})])
def test_the_linear_unknowns_are_found(model, linear):
    target = Target(mf.density(model), np.random.default_rng(0))
    with numerics():
        assert set(Split.of(target, *search([target])).linear) == linear


def test_a_decay_that_is_not_there():
    rate, log_evidence = decay_answer()
    sampled = sample(mf.density(decay), "auto", seed=(0,))
    assert "regression" in sampled.draws.method
    assert sampled.findings == []
    assert worst_miss(drawn_quantiles(sampled), {"rate": rate}) <= 1
    assert np.median(np.log(sampled.scalars["rate"])) == pytest.approx(np.log(rate["q50"]), abs=0.15)
    assert sampled.evidence.value == pytest.approx(log_evidence, abs=0.02)


BLANKS = [
    *(f"ca_edta/{buffer}-blank.DH" for buffer in ("hepes", "tris", "imid")),
    *(f"caii/{run}.itc" for run in ("042711c", "050611b", "050611c", "050611d", "20191018a5", "20191018a8")),
]


@pytest.mark.slow
@pytest.mark.parametrize("file", BLANKS)
def test_every_blank_is_prompt_and_right_with_ten_seeds(file):
    # That one states no concentration in the cell, so it is given the one of its titration.
    settings = {"cell": "10uM"} if "a8" in file else {}
    problem = mf.density("itc", shared(f"itc/files/{file}"), settings=settings)
    answer = with_little_binding(problem)
    for seed in range(10):
        sampled = sample(problem, "auto", seed=(seed, 1))  # as a fit with that seed does
        assert sampled.findings == []
        miss = answer.miss(sampled.scalars)
        off = answer.off(sampled.evidence.value)
        print(f"RESULT {file} {seed}: miss {miss:.2f}, evidence {off:+.3f}, {sampled.draws.evaluations:,}")
        assert judging.outcome(True, miss, off) == judging.RIGHT
        assert sampled.draws.evaluations < sampled.plan.budget / 10

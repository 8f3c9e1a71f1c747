"""The search: its curvatures against closed forms, its independence, and what it says when it is not done."""

import jax.numpy as jnp
import numpy as np
import pytest
from yardstick import CASES

import mechfit as mf
from mechfit.inference import policy
from mechfit.inference.backends import auto
from mechfit.inference.backends.draws import Plan
from mechfit.inference.engine import curvature
from mechfit.inference.engine.search import search
from mechfit.inference.engine.target import Target
from mechfit.inference.sampling import sample
from mechfit.runtime.parallel import numerics

X = np.linspace(-1, 2, 9)


@pytest.mark.parametrize("lines", [1, 20])
def test_the_curvature_of_a_linear_model_is_its_design_s(lines):
    """Each line has its own slope, so twenty of them need no more differences than one."""

    def model(m):
        slopes, level = (
            m.param("slope", mf.Normal(0, 1), dims={"line": lines}),
            m.param("level", mf.Normal(0, 1)),
        )
        m.observe("y", mf.Normal(slopes[:, None] * X + level, 0.1), np.ones((lines, len(X))))

    target = Target(mf.density(mf.model(model)), np.random.default_rng(0))
    design = np.hstack([np.kron(np.eye(lines), X[:, None]), np.ones((lines * len(X), 1))]) / 0.1
    z, identity = target.rng.normal(size=(1, lines + 1)), np.eye(lines + 1)
    (gradient,), (found,) = curvature.expansion(target, z, identity[None])
    np.testing.assert_allclose(
        found, design.T @ design + policy.PRIOR_CURVATURE * identity, rtol=1e-6, atol=1e-3
    )
    np.testing.assert_allclose(gradient, design.T @ (10 - design @ z[0]) - z[0], rtol=1e-5)
    assert target.evaluations <= 7


@mf.model
def needles(m):
    """Thousands of peaks of nearly random height, on a slope that leads nowhere."""
    x = m.param("x", mf.Uniform(0, 1), dims={"axis": 2})
    m.log_likelihood(
        "peaks", 30 * jnp.sum(jnp.sin(900 * x) + 0.3 * jnp.sin(1234.5 * x[::-1]) * jnp.sin(77 * x))
    )


def test_a_search_that_does_not_saturate_says_so(monkeypatch):
    monkeypatch.setattr(policy, "SEARCH_WORK", 1e7)
    sampled = sample(mf.density(needles), "auto", seed=(0,), ess=2000, budget=4e5)
    assert any("did not saturate" in each.message for each in sampled.findings if each.check == "search")


def test_runs_that_never_find_what_another_found_fail_at_once(monkeypatch):
    def one_is_lucky(targets, _):
        lucky = search(targets)[0]
        with monkeypatch.context() as patched:
            patched.setattr(policy, "SEARCH_WORK", 1)
            return [lucky, *search(targets)[1:]]

    monkeypatch.setattr(auto, "search", one_is_lucky)
    sampled = sample(CASES["two_waves"].problem(), "auto", seed=(0,))
    assert ("fail", "search") in [(each.level, each.check) for each in sampled.findings]
    assert sampled.draws.evaluations < 1e6


def test_no_run_learns_where_another_has_been(monkeypatch):
    """With the same number of batches, a run's search is the same whatever the others' random numbers are."""
    monkeypatch.setattr(policy, "SEARCH_WORK", 1)
    problem, found = mf.density(needles), []
    for others in (1, 2):
        targets = Plan((0,), 4, 2000, 1e8).targets(problem)[:1] + Plan((others,), 3, 2000, 1e8).targets(
            problem
        )
        with numerics():
            found.append(search(targets))
    np.testing.assert_array_equal(found[0][0].ends.z, found[1][0].ends.z)
    assert found[0][1].best != found[1][1].best

"""Models that have only a simulator."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from cases import shared
from jax import Array, random

import mechfit as mf

slow = pytest.mark.slow


class Points(mf.Record):
    y: Array = mf.column()


@mf.model
def noisy(m, points: Points):
    mean = m.param("mean", mf.Normal(0, 1))
    m.simulator("y", lambda key: mean + 0.3 * random.normal(key, points.y.shape), points.y)


def test_a_simulator_alone_gives_the_normal_posterior(tmp_path):
    result = mf.fit(noisy, Points(y=[0.9, 1.3]), budget=2e6)
    result.save(tmp_path)
    found, precision = result.summary["parameters"]["mean"], 1 + 2 / 0.09
    assert (found["mean"], found["sd"]) == pytest.approx((2.2 / 0.09 / precision, precision**-0.5), abs=0.015)
    assert (result.verdict, result.findings[0].check, result.summary["log_evidence"]) == (
        "warn",
        "approximate",
        None,
    )
    assert "the model has no likelihood" in (tmp_path / "report.html").read_text()
    assert mf.fit(noisy, Points(y=[-3, 3]), budget=2e6).verdict == "fail"
    with pytest.raises(mf.InputError, match="only a simulator"):
        mf.fit(noisy, Points(y=[0, 1]), backend="numpyro")


def two_moons(m, points: Points):
    a, b = (m.param(name, mf.Uniform(-1, 1)) for name in "ab")

    def simulate(key):
        first, second = random.split(key)
        angle, radius = jnp.pi * (random.uniform(first) - 0.5), 0.1 + 0.01 * random.normal(second)
        return jnp.array(
            [radius * jnp.cos(angle) + 0.25 - abs(a + b) / 2**0.5, radius * jnp.sin(angle) + (b - a) / 2**0.5]
        )

    m.simulator("y", simulate, points.y)


def sir(m, points: Points):
    beta, gamma = m.param("a", mf.LogNormal(0.4, 0.5)), m.param("b", mf.LogNormal(0.125, 0.2))

    def slope(y):  # of the susceptible share, and of the logarithm of the infected one
        return jnp.array([-beta * y[0] * jnp.exp(y[1]), beta * y[0] - gamma])

    def runge_kutta(y, _):
        k2 = slope(y + (k1 := slope(y)) / 2)
        k3 = slope(y + k2 / 2)
        return y + (k1 + 2 * k2 + 2 * k3 + slope(y + k3)) / 6, y[1]

    infected = jnp.exp(jax.lax.scan(runge_kutta, jnp.array([1 - 1e-6, np.log(1e-6)]), length=154)[1][::17])
    m.simulator("y", lambda key: random.binomial(key, 1000, infected), points.y)


@slow
@pytest.mark.parametrize("backend", ["abc", "npe"])
@pytest.mark.parametrize("function", [two_moons, sir])
def test_a_classifier_cannot_tell_the_draws_from_the_reference(function, backend):
    from sklearn.model_selection import StratifiedKFold, cross_val_score
    from sklearn.neural_network import MLPClassifier

    folder = shared(f"reference/sbibm/{function.__name__}")
    observed, reference = (
        np.loadtxt(folder / name, delimiter=",", skiprows=1)
        for name in ("observation.csv", "reference_posterior_samples.csv.bz2")
    )
    result = mf.fit(mf.model(function), Points(y=observed), backend=backend)
    draws = np.column_stack([result.idata["posterior"][name].values.ravel() for name in "ab"])
    draws = draws[:: -(-len(draws) // len(reference))]
    # Copies of one draw would give it away, so folds are whole runs, and no copy is in two.
    both = (np.vstack([draws, reference[: len(draws)]]) - reference.mean(axis=0)) / reference.std(axis=0)
    classifier = MLPClassifier((20, 20), max_iter=1000, random_state=0)
    accuracy = cross_val_score(classifier, both, np.repeat([0, 1], len(draws)), cv=StratifiedKFold(4)).mean()
    print(f"RESULT {function.__name__} {backend} {accuracy:.3f} {result.verdict}", result.findings[0].message)
    assert accuracy <= 0.6
    assert result.verdict == "warn"

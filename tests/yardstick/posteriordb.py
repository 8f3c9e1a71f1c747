"""The six posteriordb models, in the model language, against their reference draws."""

import json

import jax
import jax.numpy as jnp
import numpy as np
from cases import shared

import mechfit as mf
from yardstick.judging import Answer, Case


def numbered(count, name="index"):
    return {name: range(1, count + 1)}


def blr(m, d):
    beta = m.param("beta", mf.Normal(0, 10), dims=numbered(5))
    m.observe("y", mf.Normal(d["X"] @ beta, m.param("sigma", mf.HalfNormal(10))), d["y"])


def eight_schools_noncentered(m, d):
    prior = mf.Normal(m.param("mu", mf.Normal(0, 5)), m.param("tau", mf.HalfCauchy(5)))
    m.observe("y", mf.Normal(m.param("theta", prior, dims=numbered(8)), d["sigma"]), d["y"])


def gp_regr(m, d):
    rho = m.param("rho", mf.Gamma(25, 4))
    alpha = m.param("alpha", mf.HalfNormal(2))
    kernel = alpha**2 * jnp.exp(-(np.subtract.outer(d["x"], d["x"]) ** 2) / (2 * rho**2))
    m.observe("y", mf.MultivariateNormal(0, kernel + m.param("sigma", mf.HalfNormal(1)) * np.eye(11)), d["y"])


def hmm_example(m, d):
    rows = jnp.stack([m.param(name, mf.Dirichlet([1, 1]), dims=numbered(2)) for name in ("theta1", "theta2")])
    mu = m.param("mu", mf.Ordered(mf.TruncatedNormal([3, 10], 1, lo=0)), dims=numbered(2))

    def forward(expected, y):
        log_joint = jnp.log(expected) + mf.Normal(mu, 1).log_density(y)
        return jax.nn.softmax(log_joint) @ rows, jax.nn.logsumexp(log_joint)

    m.log_likelihood("y", jax.lax.scan(forward, jnp.full(2, 0.5), d["y"])[1])


def lotka_volterra(m, d):
    prior = mf.TruncatedNormal([1, 0.05, 1, 0.05], [0.5, 0.05, 0.5, 0.05], lo=0)
    a, b, c, e = m.param("theta", prior, dims=numbered(4, "rate"))
    start = jnp.log(m.param("z_init", mf.LogNormal(10, 1), dims=numbered(2)))
    sigma = m.param("sigma", mf.LogNormal(np.exp(-1), 1), dims=numbered(2))

    def slope(logs):
        return jnp.stack([a - b * jnp.exp(logs[1]), e * jnp.exp(logs[0]) - c])

    def runge_kutta(logs, _, h=0.2):
        k1 = slope(logs)
        k2 = slope(logs + h / 2 * k1)
        k3 = slope(logs + h / 2 * k2)
        return (logs + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(logs + h * k3)),) * 2

    yearly = jax.lax.scan(runge_kutta, start, length=100)[1][4::5]
    m.observe(
        "y", mf.LogNormal(jnp.exp(jnp.vstack([start, yearly])), sigma), np.vstack([d["y_init"], d["y"]])
    )


def low_dim_gauss_mix(m, d):
    mu = m.param("mu", mf.Ordered(mf.Normal(0, 2)), dims=numbered(2))
    sigma = m.param("sigma", mf.HalfNormal(2), dims=numbered(2))
    theta = m.param("theta", mf.Beta(5, 5))
    first, second = (mf.Normal(mu[at], sigma[at]).log_density(d["y"]) for at in range(2))
    m.log_likelihood("y", jnp.logaddexp(jnp.log(theta) + first, jnp.log1p(-theta) + second))


def case(function):
    def read(name):
        return json.loads(shared(f"reference/posteriordb/{function.__name__}/{name}.json").read_text())

    def problem():
        data = {name: np.asarray(value, float) for name, value in read("data").items()}
        return mf.density(mf.model(lambda m: function(m, data)))

    return Case(problem, lambda: Answer(read("reference")["parameters"]))


MODELS = blr, eight_schools_noncentered, gp_regr, lotka_volterra, low_dim_gauss_mix, hmm_example
CASES = {each.__name__.removesuffix("_noncentered"): case(each) for each in MODELS}

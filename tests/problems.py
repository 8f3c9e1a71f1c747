"""Small problems whose posteriors and evidences are known in closed form."""

import jax.numpy as jnp
import numpy as np
from scipy import special, stats

import mechfit as mf

LEVELS = [0.025, 0.5, 0.975]
HEADS, TOSSES = 14, 20
COUNTS = np.array([3.0, 7, 4, 6, 2])
READINGS = np.array([1.9, 2.6, 1.4, 2.2])
VOTES = np.array([12.0, 5, 9])
PAIRS = np.random.default_rng(1).multivariate_normal([1, -1], [[1, 0.6], [0.6, 2]], 30)


@mf.model
def conjugate(m):
    """Five conjugate pairs side by side."""
    m.observe("heads", mf.Binomial(TOSSES, m.param("p", mf.Beta(2, 3))), HEADS)
    m.observe("counts", mf.Poisson(m.param("rate", mf.Gamma(3, 0.5))), COUNTS)
    m.observe("readings", mf.Normal(m.param("level", mf.Normal(0, 2)), 0.5), READINGS)
    m.observe("votes", mf.Multinomial(VOTES.sum(), m.param("shares", mf.Dirichlet([2, 2, 2]))), VOTES)
    covariance = m.param("covariance", mf.InverseWishart(5, np.eye(2)))
    centre = m.param("centre", mf.MultivariateNormal(np.zeros(2), covariance / 2))
    m.observe("pairs", mf.MultivariateNormal(centre, covariance), PAIRS)


def conjugate_answer():
    n, mean = len(PAIRS), PAIRS.mean(axis=0)
    df, scale = 5 + n, np.eye(2) + (n - 1) * np.cov(PAIRS.T) + 2 * n / (2 + n) * np.outer(mean, mean)
    precision = 1 / 4 + len(READINGS) / 0.25
    marginals = {
        "p": stats.beta(2 + HEADS, 3 + TOSSES - HEADS),
        "rate": stats.gamma(3 + COUNTS.sum(), scale=1 / (0.5 + len(COUNTS))),
        "level": stats.norm(READINGS.sum() / 0.25 / precision, precision**-0.5),
    }
    for at in range(3):
        marginals[f"shares[{at}]"] = stats.beta(2 + VOTES[at], 4 + VOTES.sum() - VOTES[at])
    for at in range(2):
        marginals[f"covariance[{at},{at}]"] = stats.invgamma((df - 1) / 2, scale=scale[at, at] / 2)
        marginals[f"centre[{at}]"] = stats.t(
            df - 1, n * mean[at] / (2 + n), np.sqrt(scale[at, at] / (2 + n) / (df - 1))
        )
    log_evidence = (
        stats.betabinom.logpmf(HEADS, TOSSES, 2, 3)
        + stats.poisson.logpmf(COUNTS, 1).sum() + stats.gamma.logpdf(1, 3, scale=2)
        - marginals["rate"].logpdf(1)
        + stats.multivariate_normal.logpdf(READINGS, np.zeros(4), 4 + 0.25 * np.eye(4))
        + stats.dirichlet_multinomial.logpmf(VOTES, [2, 2, 2], VOTES.sum())
        + special.multigammaln(df / 2, 2) - special.multigammaln(5 / 2, 2)
        - df / 2 * np.linalg.slogdet(scale)[1] + np.log(2 / (2 + n)) - n * np.log(np.pi)
    )  # fmt: skip
    return quantiles(marginals), log_evidence


NOISE = (
    0.01 * 0.95 ** np.abs(np.subtract.outer(range(6), range(6))) * np.outer(*[np.geomspace(0.1, 10, 6)] * 2)
)
SEEN = np.linspace(-1, 1, 6)


@mf.model
def correlated(m):
    x = m.param("x", mf.Normal(0, 3), dims={"axis": 6})
    m.observe("seen", mf.MultivariateNormal(x, NOISE), SEEN)


def correlated_answer():
    covariance = np.linalg.inv(np.linalg.inv(NOISE) + np.eye(6) / 9)
    mean = covariance @ np.linalg.solve(NOISE, SEEN)
    marginals = {f"x[{at}]": stats.norm(mean[at], covariance[at, at] ** 0.5) for at in range(6)}
    return quantiles(marginals), stats.multivariate_normal.logpdf(SEEN, np.zeros(6), NOISE + 9 * np.eye(6))


@mf.model
def no_data(m):
    m.param("decades", mf.LogUniform(1, 10))
    top = m.param("top", mf.Uniform(0, 1))
    m.param("below", mf.Normal(top, 1))
    m.param("pair", mf.Ordered(mf.Uniform(0, 1)), dims={"rank": 2})


def no_data_answer():
    marginals = {"decades": stats.loguniform(1, 10), "top": stats.uniform()}
    marginals |= {"pair[0]": stats.beta(1, 2), "pair[1]": stats.beta(2, 1)}
    rng = np.random.default_rng(0)
    below = np.quantile(rng.random(10**6) + rng.standard_normal(10**6), LEVELS)
    return quantiles(marginals) | {"below": dict(zip(["q2.5", "q50", "q97.5"], below, strict=True))}, 0.0


@mf.model
def two_modes(m):
    """A narrow mode with 30% of the mass beside a wide one."""
    x = m.param("x", mf.Uniform(-10, 10), dims={"axis": 2})
    narrow, wide = (mf.Normal(at, sd).log_density(x).sum() for at, sd in [(-5, 0.05), (4, 0.6)])
    m.log_likelihood("modes", jnp.logaddexp(np.log(0.3) + narrow, np.log(0.7) + wide))


def quantiles(marginals):
    return {
        name: dict(zip(["q2.5", "q50", "q97.5"], each.ppf(LEVELS), strict=True))
        for name, each in marginals.items()
    }


def drawn_quantiles(sampled):
    return {
        name: dict(zip(["q2.5", "q50", "q97.5"], np.quantile(draws, LEVELS), strict=True))
        for name, draws in sampled.scalars.items()
    }

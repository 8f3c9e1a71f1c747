"""What is computed here to spare an import, against ArviZ and SciPy."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import signal, stats

import mechfit as mf
from mechfit.analyses import information, power_scaling, residuals, variations
from mechfit.inference import statistics


@pytest.mark.parametrize("memory", [-0.9, 0, 0.5, 0.99, 1])
def test_effective_sizes_and_r_hat(memory):
    rng = np.random.default_rng(0)
    for length in [3, *range(4, 30), 501, 4000]:
        draws = signal.lfilter([1], [1, -memory], rng.normal(size=(4, length)))
        for each in (draws, draws.round(), draws + np.arange(4)[:, None]):
            found = (
                statistics.ess(each),
                statistics.ess(each <= np.quantile(each, [0.05, 0.95])[:, None, None]).min(),
                statistics.split_r_hat(each),
            )
            expected = (
                array_stats.ess(each, method="mean"),
                array_stats.ess(each, method="tail", prob=(0.05, 0.95)),
                array_stats.rhat(each, method="split"),
            )
            assert found == pytest.approx([*map(float, expected)], rel=1e-9, nan_ok=True)


@pytest.mark.parametrize("count", [25, 100, 225, 226, 4000])
@pytest.mark.parametrize("spread", [0.01, 1, 5, 100])
def test_pareto_smoothing(count, spread):
    log_weights = np.random.default_rng(0).normal(1e3, spread, count)
    found, expected = statistics.pareto_smoothed(log_weights), array_stats.psislw(-log_weights)
    assert found[0] == pytest.approx(expected[0], abs=1e-9)
    assert found[1] == pytest.approx(float(expected[1]), abs=1e-9, nan_ok=True)


def test_a_tied_tail_is_never_sound():
    assert statistics.pareto_smoothed(np.append(np.linspace(-5, -1, 900), np.zeros(400)))[1] == np.inf


def test_the_distance_of_power_scaling():
    draws = np.sort(np.random.default_rng(0).gamma(2, size=3000))
    weights = (weights := np.exp(-0.03 * draws)) / weights.sum()
    found = max(power_scaling._distance(np.diff(draws)[::way], weights[::way]) for way in (1, -1))
    assert found == pytest.approx(
        array_stats.power_scale_sense(*np.array([[draws], [weights], [weights]]), 0.5, 2)
    )


def test_entropy_and_rank_correlation():
    x, y = np.random.default_rng(0).gamma(2, size=(2, 3000)).cumsum(axis=0)
    assert information.entropy(x) == pytest.approx(stats.differential_entropy(x, method="ebrahimi"))
    assert residuals._rank_correlation(x.round(), y) == pytest.approx(stats.spearmanr(x.round(), y).statistic)


@pytest.mark.parametrize(
    ("prior", "before", "after"),
    [
        ("Uniform(1, 9)", stats.uniform(1, 8), stats.truncnorm(-2, 2, 5, 2)),
        ("Normal(1, 2)", stats.norm(1, 2), stats.t(3, 1, 2)),
        ("Laplace(1, 2)", stats.laplace(1, 2), stats.norm(1, 2 * np.log(2) / stats.norm.ppf(0.75))),
        ("Cauchy(1, 2)", stats.cauchy(1, 2), stats.norm(1, 2 / stats.norm.ppf(0.75))),
        ("LogNormal(2, 0.5)", stats.lognorm(0.5, scale=2), stats.loguniform(2 / np.e, 2 * np.e)),
    ],
)
def test_the_weights_that_lead_to_another_family(prior, before, after):
    problem = mf.density(mf.model(lambda m: m.param("x", mf.Normal(0, 1))), priors={"x": prior})
    x = np.linspace(1.1, 8, 30)
    *_, log_weights = next(variations._other_families(problem, {"x": x}))
    assert log_weights == pytest.approx(after.logpdf(x) - before.logpdf(x))

"""Diagnostics against ArviZ's, and draws that a seed fixes."""

import numpy as np
import problems
import pytest
from arviz_stats.base import array_stats
from scipy import stats

import mechfit as mf
from mechfit.inference import diagnose
from mechfit.inference.backends.draws import Draws
from mechfit.inference.sampling import sample
from mechfit.runtime import parallel


def test_diagnostics_equal_arvizs():
    """For more quantities than are judged at once, with ties, and with a spread that only folding shows."""
    rng = np.random.default_rng(0)
    chain = np.arange(4)[:, None]
    scalars = {f"x{at}": rng.gamma(2, size=(4, 500)).repeat(2, axis=1) + chain / 20 for at in range(12)}
    scalars |= {
        "spread": rng.normal(size=(4, 1000)) * (1 + chain),
        "slow": rng.normal(size=(4, 1000)).cumsum(1),
    }
    mixed = diagnose.mixing(scalars | {"stuck": np.ones((4, 1000)) * chain}, None)
    assert mixed["stuck"] == diagnose.Mixing(np.inf, 0, 0)
    for name, draws in scalars.items():
        found = mixed[name]
        expected = (
            array_stats.rhat(draws),
            array_stats.ess(draws),
            array_stats.ess(draws, method="tail", prob=(0.05, 0.95)),
        )
        assert (found.r_hat, found.ess_bulk, found.ess_tail) == pytest.approx(np.array(expected), rel=1e-3)


def test_one_heavy_weight_is_not_taken_for_the_limit_of_the_arithmetic():
    z = np.full((2, 100, 1), 0.3)
    assert diagnose.unresolved(Draws(z, 1, "", ()), {"x": z[..., 0]})
    assert not diagnose.unresolved(Draws(z, 1, "", (), weights_ess=1.2), {"x": z[..., 0]})


def paths(rng, memory, walkers, rows):
    """Stationary autoregressions, by chain, walker and row."""
    found = rng.standard_normal((4, walkers, rows))
    for row in range(1, rows):
        found[..., row] = memory * found[..., row - 1] + (1 - memory**2) ** 0.5 * found[..., row]
    return found


def test_nested_r_hat_equals_arvizs():
    draws = paths(np.random.default_rng(0), 0.5, 16, 20) + np.arange(4)[:, None, None] / 5
    scores = stats.norm.ppf((stats.rankdata(draws).reshape(draws.shape) - 3 / 8) / (draws.size + 1 / 4))
    halves = np.concatenate(np.split(scores, 2, axis=2)).reshape(-1, 10)
    expected = array_stats.rhat_nested(halves, np.arange(8).repeat(16), method="identity")
    assert expected > 1.02
    assert diagnose.mixing({"x": draws.reshape(4, -1)}, None, 16)["x"].r_hat == pytest.approx(expected)


@pytest.mark.parametrize(
    ("memory", "lasting", "walkers", "rows"),
    [(0.0, 0.0, 512, 16), (0.6, 0.0, 512, 16), (0.8, 0.0, 64, 48), (0.0, 0.01, 32, 128)],
)
def test_the_ess_of_short_paths_is_that_of_the_closed_form(memory, lasting, walkers, rows):
    """`lasting` is the share of the variance that a walker never forgets."""
    rng, found = np.random.default_rng(0), []
    for _ in range(8):
        draws = (1 - lasting) ** 0.5 * paths(rng, memory, walkers, rows)
        draws += lasting**0.5 * rng.standard_normal((4, walkers, 1))
        found.append(diagnose.mixing({"x": draws.reshape(4, -1)}, None, walkers)["x"].ess_bulk)
    lags = np.abs(np.subtract.outer(range(rows), range(rows)))
    exact = 4 * walkers / np.mean(lasting + (1 - lasting) * memory**lags)
    assert np.mean(found) == pytest.approx(exact, rel=0.2 if lasting else 0.1)


def test_a_seed_gives_the_same_draws_on_any_number_of_cores(monkeypatch):
    draws = []
    for cores in (1, 4):
        monkeypatch.setattr(parallel, "_cores", lambda cores=cores: cores)
        draws.append(sample(mf.density(problems.correlated), "auto", seed=(7,)).draws.z)
    np.testing.assert_array_equal(*draws)

"""Both error rates of the test of misfit, on one-site curves whose posterior is drawn by quadrature."""

from collections import Counter

import numpy as np
import pytest
from jax import Array
from scipy import stats
from scipy.special import ndtr, softmax

import mechfit as mf
from mechfit.analyses import misfit
from mechfit.language.predict import Predicted

NOISE = 0.02  # of the whole signal
LOG_KD = np.linspace(-3, 3, 241)


def filled(x, Kd, slope=1):
    return x**slope / (x**slope + Kd**slope)


SHAPES = {
    "one site": lambda x: filled(x, 1),
    "two sites": lambda x: (filled(x, 0.15) + filled(x, 7)) / 2,
    "a hook": lambda x: filled(x, 0.5) * (1 - filled(x, 40) / 2),
    "a Hill slope of 2": lambda x: filled(x, 1, 2),
}


def doses(count, replicates=1):
    return np.tile(np.geomspace(0.02, 50, count), replicates)


def predicted(x, y, rng, *, gains=1.0, draws=2048):
    """Under flat priors on both plateaus, on ln Kd and on the logarithm of the noise."""
    shapes = gains * filled(x, np.exp(LOG_KD)[:, None])
    middle = shapes.mean(axis=1, keepdims=True)
    shapes -= middle
    sizes = np.sum(shapes**2, axis=1)
    heights = shapes @ y / sizes
    left = np.sum((y - y.mean()) ** 2) - heights**2 * sizes
    at = rng.choice(len(LOG_KD), draws, p=softmax(-np.log(sizes) / 2 - (len(y) - 2) / 2 * np.log(left)))
    sd = np.sqrt(left[at] / rng.chisquare(len(y) - 2, draws))[:, None]
    level = y.mean() + sd * rng.standard_normal((draws, 1)) / len(y) ** 0.5
    height = heights[at, None] + sd * rng.standard_normal((draws, 1)) / sizes[at, None] ** 0.5
    centre = level + height * shapes[at]
    every = np.ones(len(y), bool)
    return Predicted(
        None,
        False,
        every,
        np.zeros((draws, 0)),
        experiment=np.zeros(len(y), int),
        used=every,
        value=y,
        x=x,
        centre=centre,
        replica=centre + sd * rng.standard_normal(centre.shape),
        below=ndtr((y - centre[:64]) / sd[:64]),
        side=np.zeros(len(y)),
    )


def alarms(shape, x, runs, *, tubes=0.0, gains=1.0, draws=2048):
    rng = np.random.default_rng([len(x), runs])
    tube = np.unique(x, return_inverse=True)[1]
    found = []
    for _ in range(runs):
        y = gains * SHAPES[shape](x) + rng.normal(0, NOISE, len(x)) + rng.normal(0, tubes, len(x))[tube]
        found += misfit.found(predicted(x, y, rng, gains=gains, draws=draws), rng).values()
    return found


def test_waves_are_found_on_twelve_points_and_clean_curves_are_spared():
    assert len(alarms("two sites", doses(12), 20)) >= 18
    assert len(alarms("one site", doses(12), 100)) <= 3


def test_a_misfit_without_a_pattern_is_found_against_the_scatter_of_replicates():
    found = alarms("one site", doses(8, 3), 20, tubes=4 * NOISE)
    assert sum(not each.is_wave for each in found) >= 17


def test_curves_that_share_their_doses_are_no_replicates():
    """Their differences would pass for pure error, and hide the misfit."""
    gains = np.repeat([1, 0.6, 0.3], 8)
    rng = np.random.default_rng(0)
    x = doses(8, 3)
    levels = misfit._levels(
        predicted(x, gains * filled(x, 1) + rng.normal(0, NOISE, 24), rng, gains=gains), np.arange(24)
    )
    assert levels.counts.tolist() == [1] * 24
    assert levels.curve.tolist() == np.repeat([0, 1, 2], 8).tolist()
    assert len(alarms("two sites", x, 10, gains=gains)) >= 7
    assert len(alarms("one site", x, 40, gains=gains)) <= 1


def test_large_data_need_no_simulations_from_the_model():
    assert len(alarms("two sites", doses(600), 3, draws=64)) == 3
    assert not alarms("one site", doses(600), 20, draws=64)


class Titration(mf.Record):
    x: Array = mf.column()
    y: Array = mf.column()


@mf.model
def one_site(m: mf.Recorder, data: Titration):
    Kd = m.param("Kd", mf.LogUniform(1e-3, 1e3))
    empty = m.nuisance("empty", mf.Normal(0, 3))
    full = m.nuisance("full", mf.Normal(0, 3))
    sd = m.nuisance("sd", mf.LogUniform(1e-4, 1))
    m.observe("y", mf.Normal(empty + (full - empty) * filled(data.x, Kd), sd), data.y, x=data.x)


def test_a_users_model_is_warned_of_misfit_on_eight_points():
    x = doses(8)
    y = SHAPES["two sites"](x) + np.random.default_rng(0).normal(0, NOISE / 4, 8)
    result = mf.fit(one_site, Titration(x=x, y=y), sweep=False, ess=2000)
    (finding,) = (each for each in result.findings if each.check == "residuals")
    assert finding.level == "warn" and "times as wide" in finding.message


@pytest.mark.slow
@pytest.mark.parametrize("replicates", [1, 3])
@pytest.mark.parametrize("count", [8, 12, 30])
def test_error_rates_of_the_misfit_test(count, replicates):
    x = doses(count, replicates)
    false = len(alarms("one site", x, 1000))
    found = {shape: len(alarms(shape, x, 100)) for shape in list(SHAPES)[1:]}
    if replicates > 1:
        found["shared errors"] = len(alarms("one site", x, 100, tubes=2 * NOISE))
    print(f"RESULT {false} of 1000 clean curves; of 100: {found}")
    assert false <= stats.binom.ppf(0.999, 1000, max(0.8 / count**2, 0.001))
    assert found["two sites"] >= (90 if len(x) > 8 else 50)


@pytest.mark.slow
def test_error_rates_of_whole_fits_on_eight_points():
    x = doses(8)
    rng = np.random.default_rng(1000)

    def levels(shape, runs):
        for _ in range(runs):
            y = SHAPES[shape](x) + rng.normal(0, NOISE, 8)
            result = mf.fit(one_site, Titration(x=x, y=y), sweep=False, ess=2000, progress=False)
            yield from (each.level for each in result.findings if each.check == "residuals")

    false = list(levels("one site", 100))
    found = list(levels("two sites", 30))
    print(f"RESULT of 100 clean curves: {false}; of 30 with two sites: {Counter(found)}")
    assert len(false) <= stats.binom.ppf(0.999, 100, 0.0125)
    assert found.count("warn") >= 15

"""Whole fits of data that SciPy simulated."""

import families
import numpy as np
import pytest
from scipy import integrate

import mechfit as mf
from mechfit.assays import ProgressCurves, Rates

AS_WRITTEN = {"artefacts": "none"}


@pytest.fixture(scope="module")
def plate():
    rng = np.random.default_rng(0)
    time, levels = np.linspace(0, 300, 9), np.array([10.0, 30, 90, 270])
    left = integrate.odeint(lambda S, _: -0.03 * S / (30 + S), levels, time)
    signal = 0.1 * (levels - left).T.ravel() + rng.normal(0.05, 0.002, left.size)
    return ProgressCurves(time=np.tile(time, 4), substrate=np.repeat(levels, 9), signal=signal, gain=0.1)


@pytest.fixture(scope="module")
def fitted(plate):
    return families.fit("progress_curve", plate, settings=AS_WRITTEN)


def test_progress_curves_give_their_constants(fitted):
    assert families.covers(fitted, {"Km": 30, "Vmax": 0.03})
    assert fitted.verdict == "pass"


def test_renaming_the_quantities_of_progress_curves_changes_nothing_else(plate, fitted):
    families.assert_only_the_names_differ(
        fitted, families.fit(families.renamed("progress_curve"), plate, settings=AS_WRITTEN)
    )


@pytest.mark.slow
def test_renaming_the_quantities_of_rates_changes_nothing_else():
    """The substrate stays far below Km, and the inhibitor is competitive and tight."""
    S, inhibitor = (each.ravel() for each in np.meshgrid(np.geomspace(1, 20, 6), [0, 0.02, 0.08]))
    rate = 2 * S / (3000 * (1 + inhibitor / 0.03) + S) * np.random.default_rng(0).normal(1, 0.03, len(S))
    plate = Rates(substrate=S, inhibitor=inhibitor, rate=rate)
    usual = families.fit("michaelis_menten", plate)
    assert {"bound", "tight_binding"} <= families.warnings(usual)
    families.assert_only_the_names_differ(usual, families.fit(families.renamed("michaelis_menten"), plate))


@pytest.mark.slow
def test_progress_curves_follow_the_rate_equation_that_their_file_states():
    time, start, inhibitor = np.linspace(0, 900, 10), np.array([20.0, 80]), np.array([0, 15.0])

    def rate(S, t):
        below = 30 * (1 + inhibitor / 10 + (start - S) / 25) + S * (1 + inhibitor / 40)
        return -0.15 * np.exp(-1e-3 * t) * S / below

    product = (start - integrate.odeint(rate, start, time, rtol=1e-10)).T.ravel()
    columns = {"substrate": np.repeat(start, 10), "inhibitor": np.repeat(inhibitor, 10)}
    plate = ProgressCurves(time=np.tile(time, 2), signal=product, gain=1, **columns)
    truth = {"Km": 30, "Vmax": 0.15, "Kic": 10, "Kiu": 40, "Kp": 25, "decay": 1e-3}
    truth |= dict.fromkeys(["pipetting", "wander", "noise"], 1e-12)
    made = mf.simulate("progress_curve", plate, truth=truth, settings={"product_inhibition": "yes"})
    np.testing.assert_allclose(made.signal - made.signal[0], product, atol=1e-4)

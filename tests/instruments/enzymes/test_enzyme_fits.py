"""Whole fits of data that SciPy simulated."""

import families
import numpy as np
import pytest
from scipy import integrate

from mechfit.assays import ProgressCurves, Rates


@pytest.fixture(scope="module")
def plate():
    rng = np.random.default_rng(0)
    time, levels = np.linspace(0, 300, 9), np.array([10.0, 30, 90, 270])
    left = integrate.odeint(lambda S, _: -0.03 * S / (30 + S), levels, time)
    signal = 0.1 * (levels - left).T.ravel() + rng.normal(0.05, 0.002, left.size)
    return ProgressCurves(time=np.tile(time, 4), substrate=np.repeat(levels, 9), signal=signal, gain=0.1)


@pytest.fixture(scope="module")
def fitted(plate):
    return families.fit("progress_curve", plate)


def test_progress_curves_give_their_constants(fitted):
    assert families.covers(fitted, {"Km": 30, "Vmax": 0.03})
    assert fitted.verdict == "pass"


def test_renaming_the_quantities_of_progress_curves_changes_nothing_else(plate, fitted):
    families.assert_only_the_names_differ(fitted, families.fit(families.renamed("progress_curve"), plate))


@pytest.mark.slow
def test_renaming_the_quantities_of_rates_changes_nothing_else():
    """The substrate stays far below Km, and the inhibitor is competitive and tight."""
    S, inhibitor = (each.ravel() for each in np.meshgrid(np.geomspace(1, 20, 6), [0, 0.02, 0.08]))
    rate = 2 * S / (3000 * (1 + inhibitor / 0.03) + S) * np.random.default_rng(0).normal(1, 0.03, len(S))
    plate = Rates(substrate=S, inhibitor=inhibitor, rate=rate)
    usual = families.fit("michaelis_menten", plate)
    assert {"bound", "tight_binding"} <= families.warnings(usual)
    families.assert_only_the_names_differ(usual, families.fit(families.renamed("michaelis_menten"), plate))

"""Whole fits of data that NumPy simulated."""

import families
import numpy as np
import pytest
from families import R
from scipy import special

import mechfit as mf
from mechfit.assays import Denaturation, Melts

T = np.linspace(298, 358, 31)
PLAIN = {"artefacts": "none"}


@pytest.fixture(scope="module")
def melt():
    unfolded = special.expit(-(80 * (1 - T / 328) + 1.2 * (T - 328 - T * np.log(T / 328))) / (R * T))
    signal = -20 + 0.02 * (T - 298) + 12 * unfolded
    return Melts(temperature=T, signal=signal + np.random.default_rng(0).normal(0, 0.1, len(T)))


@pytest.fixture(scope="module")
def fitted(melt):
    return families.fit("thermal_unfolding", melt, settings=PLAIN)


def test_a_melt_gives_its_midpoint_and_enthalpy(fitted):
    assert families.covers(fitted, {"Tm": 328, "dH_unfolding": 80})
    assert fitted.verdict == "pass"


def test_renaming_the_quantities_of_a_melt_changes_nothing_else(melt, fitted):
    other = families.fit(families.renamed("thermal_unfolding"), melt, settings=PLAIN)
    families.assert_only_the_names_differ(fitted, other)


@pytest.mark.slow
def test_a_melt_below_room_temperature_is_not_taken_for_refolding_from_the_cold():
    T = np.linspace(275, 335, 41)
    unfolded = special.expit(-(60 * (1 - T / 294) + 0.6 * (T - 294 - T * np.log(T / 294))) / (R * T))
    signal = -20 + 12 * unfolded + np.random.default_rng(0).normal(0, 0.1, len(T))
    result = mf.fit("thermal_unfolding", Melts(temperature=T, signal=signal))
    print("RESULT", result)
    assert families.covers(result, {"Tm": 294, "dH_unfolding": 60})
    assert result.verdict == "pass"


@pytest.mark.slow
@pytest.mark.parametrize(("level", "slope", "seed"), [(0, 0, 0), (50, 0, 1), (1000, -3, 2), (1000, 0.1, 3)])
def test_a_flat_well_is_told_that_it_has_no_transition_and_nothing_else(level, slope, seed):
    signal = level + slope * (T - 298) + np.random.default_rng(seed).normal(0, 2, len(T))
    result = families.fit("thermal_unfolding", Melts(temperature=T, signal=signal))
    print("RESULT", result)
    assert families.warnings(result) == {"no_transition"}
    assert all(result.summary["parameters"][name]["withheld"] for name in ("Tm", "dH_unfolding"))
    assert "Circular" not in str(result)


@pytest.mark.slow
def test_renaming_the_quantities_of_a_dimer_changes_nothing_else():
    """It has no intermediate."""
    D = np.linspace(0, 8, 41)
    Kd = 1e6 * np.exp(-(20 - 4 * D) / (R * 298.15))
    unfolded = 2 / (1 + np.sqrt(1 + 8 * 20 / Kd))
    signal = unfolded + np.random.default_rng(0).normal(0, 0.01, len(D))
    samples = Denaturation(denaturant=D, signal=signal, protein=20)
    usual = families.fit("dimer_unfolding", samples)
    assert "intermediate" in families.warnings(usual)
    families.assert_only_the_names_differ(usual, families.fit(families.renamed("dimer_unfolding"), samples))

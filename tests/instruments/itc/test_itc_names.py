"""A whole fit of heats that NumPy simulated, under the model's own names and under others."""

import families
import numpy as np
import pytest

from mechfit.itc import Titration


@pytest.fixture(scope="module")
def run():
    """Its c-value is 2, and it stops short of saturation."""
    volume, Kd, dH = np.full(16, 2.0), 25, -10
    kept = np.cumprod(1 - volume / 200)
    total = 50 * kept + 600 * (1 - kept) + Kd
    bound = (total - np.sqrt(total**2 - 4 * 50 * kept * 600 * (1 - kept))) / 2
    heat = 1e-3 * dH * (200 * bound - (200 - volume) * np.append(0, bound[:-1]))
    heat += np.random.default_rng(0).normal(0, 0.05, 16)
    return Titration(volume=volume, heat=heat, cell=50, syringe=600, cell_volume=200, temperature=298.15)


@pytest.fixture(scope="module")
def fitted(run):
    return families.fit("itc", run)


def test_a_shallow_titration_gives_its_constants_and_is_called_shallow(fitted):
    assert families.covers(fitted, {"Kd": 25, "dH": -10})
    assert {each.check for each in fitted.findings} & {"saturation", "c_value"}


def test_renaming_the_quantities_of_calorimetry_changes_nothing_else(run, fitted):
    families.assert_only_the_names_differ(fitted, families.fit(families.renamed("itc"), run))

"""Whole fits of data that NumPy simulated."""

import families
import numpy as np
import pytest

from mechfit.assays import Displacement, ProbeTitration, Spectra


def noise(size, count):
    return np.random.default_rng(0).normal(0, size, count)


@pytest.fixture(scope="module")
def plate():
    """It stops at two thirds of Kd."""
    ligand = np.tile(np.linspace(0, 2, 8), 2)
    r = 0.05 + 0.2 * ligand / (3 + ligand) + noise(0.0005, 16)
    return ProbeTitration(ligand=ligand, anisotropy=r, probe=0.001)


@pytest.fixture(scope="module")
def fitted(plate):
    return families.fit("anisotropy", plate)


def test_a_short_titration_gives_its_constant_with_a_warning(fitted):
    assert families.covers(fitted, {"Kd": 3})
    assert families.warnings(fitted) == {"saturation"}


def test_renaming_the_quantities_of_a_titration_changes_nothing_else(plate, fitted):
    families.assert_only_the_names_differ(fitted, families.fit(families.renamed("anisotropy"), plate))


@pytest.mark.slow
def test_renaming_the_quantities_of_a_displacement_changes_nothing_else():
    """The probe's constant is not given."""
    competitor = np.geomspace(0.01, 300, 16)
    r = 0.05 + 0.1 / (1 + competitor / 30) + noise(0.002, 16)
    plate = Displacement(competitor=competitor, anisotropy=r, receptor=0.3, probe=0.002)
    usual = families.fit("anisotropy_competition", plate)
    assert families.warnings(usual) == {"probe"}
    other = families.fit(families.renamed("anisotropy_competition"), plate)
    families.assert_only_the_names_differ(usual, other)


@pytest.mark.slow
def test_renaming_the_quantities_of_a_host_changes_nothing_else():
    """It binds too tightly to measure."""
    guest = np.linspace(0, 1500, 14)
    shifts = Spectra(
        host=np.full(14, 500), guest=guest, signal=7 + (guest / 500).clip(0, 1) + noise(0.01, 14)
    )
    usual = families.fit("host_guest", shifts)
    assert "bound" in families.warnings(usual)
    families.assert_only_the_names_differ(usual, families.fit(families.renamed("host_guest"), shifts))

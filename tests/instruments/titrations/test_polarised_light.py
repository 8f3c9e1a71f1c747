"""The anisotropy of a mixture, against one that is added up from each species' two intensities."""

import families
import numpy as np
import pytest
from families import R
from scipy import stats

import mechfit as mf
from mechfit.assays import ProbeTitration

LIGAND = np.geomspace(0.002, 20, 12)
BOUND = LIGAND / (0.1 + LIGAND)
G = 1.25
VALUES = {"dG": R * 298.15 * np.log(1e-7), "r_free": 0.05, "r_bound": 0.22, "noise": 0.003}
LIGHT = {"Q": 0.6, "intensity_free": 1000, "intensity_noise": 5, "glow": 0.0, "r_glow": 0.3}
PERFECT = len(LIGAND) * stats.norm.logpdf(0, scale=0.003)
PERFECT_LIGHT = len(LIGAND) * stats.norm.logpdf(0, scale=5)


def intensities(Q=1.0, glow=0.0, G=1.0):
    """As a reader with this factor records them."""
    light = 1000 * np.array([1 - BOUND, Q * BOUND, glow * LIGAND / LIGAND.max()])
    r = np.array([0.05, 0.22, 0.3])
    return (1 + 2 * r) / 3 @ light, (1 - r) / 3 @ light / G


def table(folder, **columns):
    columns = {"ligand (uM)": LIGAND} | columns
    path = folder / "plate.csv"
    np.savetxt(path, np.transpose([*columns.values()]), "%.10g", ",", header=",".join(columns), comments="")
    return path


def log_likelihood(data, values, **settings):
    settings |= {"concentration_errors": "none"}
    return families.log_likelihood("anisotropy", data, values, settings=settings)


def millipolarization(along, across):
    return 1000 * (along - across) / (along + across)


def test_the_titrant_s_own_light_is_in_the_anisotropy_too(tmp_path):
    along, across = intensities(Q=0.6, glow=0.8)
    plate = table(tmp_path, parallel=along, perpendicular=across)
    found = log_likelihood(plate, VALUES | LIGHT | {"glow": 0.8})
    assert found == pytest.approx(PERFECT + PERFECT_LIGHT, abs=1e-3)


def test_a_stated_factor_is_applied_to_the_intensities_beside_a_column_that_lacks_it(tmp_path):
    along, across = intensities(Q=0.6, G=G)
    plate = table(tmp_path, parallel=along, perpendicular=across, mP=millipolarization(along, across))
    assert log_likelihood(plate, VALUES | LIGHT, G=G) == pytest.approx(PERFECT + PERFECT_LIGHT, abs=1e-3)


def test_the_total_intensity_has_the_factor_that_the_reader_used(tmp_path):
    along, across = intensities(Q=0.6, G=G)
    plate = table(tmp_path, parallel=along, perpendicular=across, mP=millipolarization(along, G * across))
    assert log_likelihood(plate, VALUES | LIGHT) == pytest.approx(PERFECT + PERFECT_LIGHT, abs=1e-3)


@pytest.mark.parametrize(("applied", "factor"), [("yes", G), ("no", 1)])
def test_a_factor_beside_polarization_alone_is_asked_about_and_then_obeyed(tmp_path, applied, factor):
    along, across = intensities(G=G)
    plate = table(tmp_path, mP=millipolarization(along, factor * across))
    with pytest.raises(mf.InputError, match="G is not 1") as refusal:
        log_likelihood(plate, VALUES, G=G)
    assert (mf.Setting("G_applied", applied),) in [each.steps for each in refusal.value.remedies]
    assert log_likelihood(plate, VALUES, G=G, G_applied=applied) == pytest.approx(PERFECT, abs=1e-3)


def test_a_record_does_not_ignore_its_factor():
    with pytest.raises(mf.InputError, match="G is not 1"):
        mf.density("anisotropy", ProbeTitration(ligand=LIGAND, anisotropy=0.2 * BOUND, G=G))

"""The series that a design proposes for an assay, and the intervals that it foretells."""

import numpy as np
import pytest

import mechfit as mf
from mechfit.assays import Denaturation
from mechfit.data.units import quantity
from mechfit.studies import design


@pytest.mark.parametrize(
    ("priors", "tops"),
    [
        ({}, ["2mM", "6mM", "20mM", "60mM", "200mM"]),  # around the example's own
        ({"dG": "Normal(-8.185, 0.1)"}, ["1mM"]),  # Kd is 1 uM, and 500 uM of host must be filled
        ({"dG": "Normal(-2.728, 0.1)"}, ["20mM", "50mM", "100mM", "300mM", "1000mM"]),
    ],
)
def test_a_guest_s_series_reaches_beyond_kd_and_the_host(priors, tops):
    found = [each["highest"] for each in design.proposed(mf.density("host_guest", priors=priors))]
    assert [quantity("top", each, "uM") for each in found] == pytest.approx(
        [quantity("top", each, "uM") for each in tops]
    )


@pytest.mark.slow
def test_the_screen_foretells_the_width_of_a_curve_with_baselines():
    """The answer is least squares' standard error, with the four baseline terms free."""
    D, RT, noise = np.linspace(0, 8, 33), mf.assays.R * 298.15, 0.01
    priors = {"midpoint": "Normal(4, 0.3)", "m_value": "LogNormal(1.5, 0.2)", "noise": f"Fixed({noise})"}
    like = Denaturation(denaturant=D, signal=D / 8)
    problem = mf.density("chemical_unfolding", like, priors=priors)
    widths = design._Candidate(problem, ["midpoint"], 0).screened()[1]
    share = 1 / (1 + np.exp(1.5 * (4 - D) / RT))
    steep = share * (1 - share) / RT
    slopes = np.array([1.5 * steep, (D - 4) * steep, share, 1 - share, D * share, D * (1 - share)])
    expected = 3.92 * noise * np.linalg.inv(slopes @ slopes.T)[0, 0] ** 0.5
    assert np.median(widths[:, 0]) == pytest.approx(expected, rel=0.2)

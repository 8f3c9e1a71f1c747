"""Joined titrations that differ in a condition."""

from dataclasses import replace

import numpy as np
import pytest

import mechfit as mf

RUN = mf.models()["itc"].example.experiment


def pair(**changes):
    return {"a": RUN, "b": replace(RUN, heat=2 * RUN.heat, **changes)}


@pytest.mark.parametrize(("changes", "is_free"), [({}, False), ({"syringe": 1200}, True)])
def test_a_blank_that_unlike_runs_share_does_not_set_their_level(changes, is_free):
    """Doubling this titrant could add some ucal to each shot."""
    blank = replace(RUN, heat=RUN.heat / 10, cell=None)
    density = mf.density("itc", pair(**changes), settings={"blank": blank})
    drawn = density.values(density.draw_prior(np.random.default_rng(0), 500))["mismatch"]
    assert (np.median(np.abs(drawn)) > 2) == is_free


def test_the_active_shares_of_two_substances_are_not_joined():
    settings = {"active_fraction[a]": "cell", "active_fraction[b]": "syringe"}
    with pytest.raises(mf.InputError, match="which is the macromolecule and the ligand"):
        mf.density("itc", pair(), settings=settings)
    assert mf.density("itc", pair(reverse=True), settings=settings).structure.owners("active_fraction") == [
        "a",
        "b",
    ]


def test_runs_at_two_ph_are_refused():
    with pytest.raises(mf.InputError, match="differ in pH"):
        mf.density("itc", pair(), settings={"pH[a]": 6.5, "pH[b]": 7.4})

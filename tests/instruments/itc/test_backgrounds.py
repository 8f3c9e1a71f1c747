"""Heats of dilution, blanks, inactive protein and priors for one run, on titrations with a known truth."""

import dataclasses

import numpy as np
import pytest

import mechfit as mf
from mechfit.itc import Titration

QUIET, TRUTH = {"offset": 0, "sigma": 1e-9}, {"dG": -8.2, "dH": -10}
NOISE = np.random.default_rng(2).normal(0, 0.1, (2, 30))


def titration(extra=0, **truth):
    run = mf.simulate("itc", truth=TRUTH | QUIET | truth)
    return dataclasses.replace(run, heat=run.heat + extra + NOISE[0])


def fitted(data, settings, **keywords):
    settings = {"concentration_errors": "none", "artefacts": "none"} | settings
    result = mf.fit("itc", data, settings=settings, sweep=False, ess=2000, **keywords)
    return result.summary["parameters"], [each.check for each in result.findings if each.level != "info"]


def assert_recovered(found, **truth):
    for name, value in (TRUTH | truth).items():
        assert abs(found[name]["mean"] - value) < 3 * found[name]["sd"] < 0.1 * abs(value), name


@pytest.mark.slow
def test_a_background_that_slopes():
    run = titration(8 * np.linspace(0, 1, 30))
    found, warned = fitted(run, {"background": "sloping"})
    assert_recovered(found)
    assert warned == []


@pytest.mark.slow
def test_a_background_that_curves():
    share = titration().shares[1]
    found, warned = fitted(titration(6 * (share / share[-1] - 0.3) ** 2), {"background": "curved"})
    assert_recovered(found)
    assert warned == []


@pytest.mark.parametrize("shape", [pytest.param("curved", marks=pytest.mark.slow), "shots"])
def test_a_blank_that_curves(shape):
    volume = titration().volume
    dilution = volume * np.exp(-volume.cumsum() / 70)
    blank = Titration(
        volume=volume, heat=dilution + NOISE[1], syringe=600, cell_volume=1420, temperature=298.15
    )
    found, warned = fitted(titration(dilution), {"blank": blank, "blank_shape": shape})
    assert_recovered(found)
    assert warned == []


def test_subtracting_a_blank_adds_its_errors():
    run = dataclasses.replace(titration(), heat_error=np.full(30, 0.3))
    blank = dataclasses.replace(run, cell=None, heat=NOISE[1], heat_error=np.full(30, 0.4))
    (less,) = mf.density("itc", run, settings={"blank": blank, "blank_shape": "shots"}).experiments.values()
    np.testing.assert_allclose([less.heat, less.heat_error], [run.heat - NOISE[1], np.full(30, 0.5)])


@pytest.mark.slow
def test_runs_from_one_stock_share_its_active_fraction():
    runs = [titration(cell=30), titration(NOISE[1], cell=30)]
    found, warned = fitted(runs, {"active_fraction": "cell", "cell_stock": "A"})
    assert_recovered(found, active_fraction_A=0.6)
    assert warned == []


@pytest.mark.slow
def test_a_prior_for_one_run_leaves_the_other_alone():
    runs = {"a": titration(-0.4), "b": titration(1 + NOISE[1])}
    found, _ = fitted(runs, {}, priors={"offset[a]": "Fixed(-0.4)"})
    assert found["offset[a]"]["q2.5"] == found["offset[a]"]["q97.5"] == pytest.approx(-0.4)
    assert found["offset[b]"]["mean"] == pytest.approx(1, abs=3 * found["offset[b]"]["sd"])
    assert_recovered(found)


@pytest.mark.slow
def test_a_shared_stock_s_error_cancels_in_a_contrast():
    runs = {"a": titration(), "b": titration(NOISE[1], dG=-7.2)}
    apart, together = (
        mf.fit("itc", runs, by="file", settings=each, sweep=False).summary["contrasts"]["dH[b]"]["sd"]
        for each in ({}, {"syringe_stock": "ligand"})
    )
    # Apart, each dH has 10% / sqrt(2). Together, each has the 1% of pipetting, and the noise.
    assert apart == pytest.approx(10 * 0.1, rel=0.1)
    assert 10 * 0.01 * 2**0.5 < together < 0.2


@pytest.mark.slow
def test_replicates_that_scatter_more_than_their_intervals_are_named():
    runs = [titration(), titration(NOISE[1], dG=-7.8)]
    assert "heterogeneity" in fitted(runs, {"concentration_errors": "stated"})[1]

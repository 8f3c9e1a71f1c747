"""The unfolding models against thermodynamics that is worked out here, with SciPy."""

from dataclasses import replace

import families
import numpy as np
import pytest
from cases import shared
from families import R
from scipy import integrate, optimize

import mechfit as mf
from mechfit.assays import Denaturation, Melts
from mechfit.data.record import family_of

ROOM = 298.15
T = np.linspace(300, 360, 41)


def stability(T, Tm, dH, dCp):
    """By integrating the enthalpy, as van 't Hoff's equation says."""
    return -T * integrate.quad(lambda t: (dH + dCp * (t - Tm)) / t**2, Tm, T)[0]


@pytest.mark.parametrize(("Tm", "dH"), [(315, 40), (340, 90), (385, 150)])
def test_the_heat_capacity_may_be_any_that_leaves_the_protein_folded_at_room_temperature(Tm, dH):
    largest = optimize.brentq(lambda dCp: stability(ROOM, Tm, dH, dCp), 0, 50)
    priors = {"Tm": mf.Fixed(Tm), "dH_unfolding": mf.Fixed(dH)}
    wide = np.linspace(280, 400, 41)
    density = mf.density("thermal_unfolding", Melts(temperature=wide, signal=wide), priors=priors)
    drawn = density.values(density.draw_prior(np.random.default_rng(0), 4000))["dCp_unfolding"]
    assert 0.99 * largest < drawn.max() < largest


def test_the_remedy_for_a_melts_growing_noise_makes_it_rise_with_the_signal():
    signal = np.repeat([1.0, 8.0], 30)
    melts = Melts.build({"temperature": np.linspace(300, 360, 60), "signal": signal})
    settings = family_of(melts).remedy(melts, "growing_noise", "signal", ())
    truth = {"Tm": 410, "dCp_unfolding": 0.1, "noise": 1e-9, "wander": 1e-9, "noise_growth": 0.1}
    made = mf.simulate("thermal_unfolding", melts, truth=truth, settings=settings | {"baselines": "flat"})
    dim, bright = np.reshape(made.signal, (2, 30)).std(axis=1)
    assert [dim, bright] == pytest.approx([0.1 / 8, 0.1], rel=0.35)


def test_an_extrapolated_constant_follows_the_heat_capacity_of_binding():
    Tm, dH_unfolding, dCp_unfolding, Kd, dH, dCp, protein = 325, 90, 1.5, 0.5, -6, -0.4, 5

    def unfolded(T, ligand):
        rise = integrate.quad(lambda t: -(dH + dCp * (t - ROOM)) / (R * t**2), ROOM, T)[0]
        at_T, K = Kd * np.exp(rise), np.exp(-stability(T, Tm, dH_unfolding, dCp_unfolding) / (R * T))
        folded = optimize.brentq(
            lambda F: F * (1 + K + ligand / (at_T + F)) - protein, 0, protein, xtol=1e-14
        )
        return K * folded / protein

    levels = np.repeat([0.0, 10, 100], len(T))
    melts = Melts(temperature=np.tile(T, 3), signal=np.tile(T, 3), ligand=levels, protein=protein)
    truth = {"Tm": Tm, "dH_unfolding": dH_unfolding, "dCp_unfolding": dCp_unfolding, "noise": 1e-12}
    truth |= {"dG": R * ROOM * np.log(1e-6 * Kd), "dH": dH, "dCp": dCp}
    settings = {"binding": "extrapolated", "baselines": "flat", "noise": "independent"}
    made = mf.simulate("thermal_unfolding", melts, truth=truth, settings=settings)
    share = np.array([unfolded(*each) for each in zip(made.temperature, made.ligand, strict=True)])
    line = np.polyfit(share, made.signal, 1)
    assert np.abs(np.polyval(line, share) - made.signal).max() < 1e-4 * abs(line[0])


def test_a_series_of_titrations_and_the_melts_have_one_heat_capacity():
    melts = Melts(temperature=np.tile(T, 2), signal=np.tile(T, 2), ligand=np.repeat([0.0, 50], len(T)))
    run = mf.models()["itc"].example.experiment
    data = {"cold": replace(run, temperature=288), "warm": replace(run, temperature=308, heat=2 * run.heat)}
    models = {"cold": "itc", "warm": "itc", "melts": "thermal_unfolding"}
    settings = {"heat_capacity": "free", "binding": "extrapolated"}
    density = mf.density(models, data | {"melts": melts}, settings=settings)
    assert density.structure.owners("dCp") == ["cold", "warm", "melts"]


def test_two_denaturants_do_not_share_an_m_value():
    D = np.linspace(0, 8, 17)
    urea = Denaturation(denaturant=D, signal=np.tanh(D - 4), agent="urea")
    guanidinium = Denaturation(denaturant=D, signal=np.tanh(2 * D - 4), agent="guanidinium")
    with pytest.raises(mf.InputError, match="the denaturant, which is urea and guanidinium"):
        mf.density("chemical_unfolding", [urea, guanidinium])


@pytest.mark.slow
def test_a_protein_that_is_most_stable_when_warm():
    result = mf.fit("thermal_unfolding", shared("faults/assays/stable_when_warm.csv"))
    print("RESULT", result)
    assert families.covers(result, {"dH_unfolding": 90, "dCp_unfolding": 2.5})
    assert "misfit" not in families.warnings(result)

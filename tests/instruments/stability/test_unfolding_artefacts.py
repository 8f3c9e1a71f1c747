"""Each artefact of an unfolding against physics that is worked out here, with SciPy."""

import families
import numpy as np
import pytest
from cases import shared
from families import R
from planting import Planted, assert_absent_artefacts_change_nothing
from scipy import integrate, linalg, special

import mechfit as mf
from mechfit.assays import Denaturation, Melts
from mechfit.instruments.stability import artefacts

RT = R * 298.15
D = np.linspace(0, 8, 33)
T = np.linspace(295, 365, 141)


def melted(T, Tm=328):
    return 1 / (1 + np.e ** (80 * (1 - T / Tm) / (R * T)))


def missed(curve, shapes):
    """The most that the best sum of the shapes leaves of a curve."""
    basis = np.column_stack([np.ravel(each) for each in shapes])
    return np.abs(curve - basis @ np.linalg.lstsq(basis, curve)[0]).max()


def surviving(rate):
    """The protein that is still in solution, when the unfolded part is lost at this rate."""
    return integrate.odeint(lambda left, t: -rate * melted(t) * left, 1.0, T, hmax=0.5)[:, 0]


def test_an_irreversible_melt_follows_the_rate_equation_of_lumry_and_eyring():
    found = artefacts.after_irreversible_loss(Planted(irreversible=0.4), T[None], melted(T)[None])
    np.testing.assert_allclose(found[0], 1 - (1 - melted(T)) * surviving(0.4), atol=1e-3)


def test_a_fading_signal_is_that_of_the_unfolded_protein_that_survives():
    lost, _ = artefacts.fading(Planted(fading=0.08), T[None], melted(T)[None])
    np.testing.assert_allclose(melted(T) + lost[0], melted(T) * surviving(0.08), atol=1e-3)


def test_a_signal_may_also_begin_to_fade_only_when_nearly_all_has_unfolded():
    _, lost = artefacts.fading(Planted(fading=0.05), T[None], melted(T)[None])
    left = integrate.odeint(lambda left, t: -0.05 * melted(t) ** 8 * left, 1.0, T, hmax=0.5)[:, 0]
    np.testing.assert_allclose(melted(T) + lost[0], melted(T) * left, atol=1e-3)


def test_a_high_start_is_an_exponential_in_the_folded_baseline():
    shapes = artefacts.high_start(Planted(high_start=0.1), T[None], melted(T)[None])
    signal = (1 + 3 * np.exp(-(T - 295) / 10)) * (1 - melted(T)) + 5 * melted(T)
    assert missed(signal, [np.ones_like(T), melted(T), *shapes]) < 1e-9


def test_a_second_transition_is_a_domain_that_melts_by_itself():
    shapes = artefacts.second_transition(Planted(second_step=8.0), T, melted)
    assert missed(0.7 * melted(T) + 0.3 * melted(T, Tm=336), [melted(T), *shapes]) < 0.005


def three_states(m1, midpoint1, m2, midpoint2):
    weights = np.exp(np.cumsum([0 * D, m1 * (D - midpoint1), m2 * (D - midpoint2)], axis=0) / RT)
    return weights / weights.sum(axis=0)


def test_an_intermediate_keeps_the_stability_and_m_value_of_the_whole_way():
    _, between, unfolded = three_states(1.5, 3.4, 1.5, 4.6)
    whole = special.expit((3 * D - 12) / RT)
    found = artefacts.with_intermediate(Planted(intermediate=np.exp(1.5 * 0.6 / RT)), whole)
    np.testing.assert_allclose(found[:2], [between, unfolded], atol=1e-7)


def test_the_shapes_of_an_intermediate_allow_to_first_order_for_steps_that_differ():
    _, between, unfolded = three_states(1.6, 3.475, 1.4, 4.6)
    whole = special.expit((3 * D - 12) / RT)
    half, most, shapes = artefacts.with_intermediate(Planted(intermediate=np.exp(1.6 * 0.525 / RT)), whole)
    plain = [np.ones_like(D), most + half / 2]
    signal = unfolded + 0.53 * between
    assert missed(signal, plain + shapes) < 0.1 * missed(signal, plain)


def test_a_short_incubation_follows_the_rates_of_a_chevron():
    log_K = 2 * (D - 4) / RT
    unfolding = np.exp(0.3 * log_K) / 2 / 0.8
    folding = unfolding / np.exp(log_K)
    expected = [linalg.expm([[-u, f], [u, -f]])[1, 0] for u, f in zip(unfolding, folding, strict=True)]
    found = artefacts.after_short_incubation(Planted(incubation=0.8), special.expit(log_K))
    np.testing.assert_allclose(found, expected, atol=1e-8)


def test_errors_in_mixing_scatter_each_point_by_its_slope():
    slope = 2 / RT
    drawn = special.expit(slope * (D + np.random.default_rng(0).normal(0, 0.02, (20_000, len(D))) - 4))
    unfolded = special.expit(slope * (D - 4))
    found = artefacts.mixing_scatter(Planted(mixing=0.02 * slope / 4), [1 - unfolded, unfolded])
    np.testing.assert_allclose(found, drawn.std(axis=0), rtol=0.03)


@pytest.mark.parametrize(
    ("model", "record"),
    [
        ("thermal_unfolding", Melts(temperature=T[::4], signal=melted(T[::4]))),
        ("chemical_unfolding", Denaturation(denaturant=D, signal=np.tanh(D - 4))),
    ],
)
def test_with_every_artefact_absent_the_model_is_as_written(model, record):
    assert_absent_artefacts_change_nothing(model, record)


def test_melts_in_a_denaturant_are_fitted_as_written():
    levels = np.repeat([0.0, 1.0], len(T[::4]))
    ramps = np.tile(T[::4], 2)
    melts = Melts(temperature=ramps, signal=melted(ramps, 328 - 10 * levels), denaturant=levels)
    assert not mf.density("thermal_unfolding", melts, settings={"artefacts": "all"}).switched.any()


@pytest.mark.slow
def test_a_fading_dye_is_named_and_allowed_for():
    result = mf.fit("thermal_unfolding", shared("faults/assays/fading_dye.csv"), sweep=False)
    print("RESULT", result)
    assert families.covers(result, {"Tm_celsius": 55, "dH_unfolding": 80})
    assert result.summary["artefacts"]["fading"]["evident"]


@pytest.mark.slow
def test_a_shallow_curve_that_may_hide_an_intermediate_is_a_warning_that_names_it():
    result = mf.fit("chemical_unfolding", shared("faults/assays/intermediate.csv"), sweep=False)
    (warning,) = (each for each in result.findings if each.level != "info")
    assert warning.check == "stability"
    assert "may hide an intermediate" in warning.message


@pytest.mark.slow
def test_two_steps_that_overlap_seldom_pass_with_too_small_a_stability():
    _, between, unfolded = three_states(1.5, 3.3, 1.5, 4.7)
    misleading = 0
    for seed in range(4):
        signal = 1 - 0.8 * (unfolded + between / 2) + np.random.default_rng(seed).normal(0, 0.01, len(D))
        result = families.fit("chemical_unfolding", Denaturation(denaturant=D, signal=signal))
        print("RESULT", result.verdict, result.summary["parameters"]["dG_unfolding"]["q97.5"])
        misleading += result.verdict == "pass" and not families.covers(result, {"dG_unfolding": 12})
    assert misleading <= 1

"""What calorimetry allows for: each artefact's physics, where it is declared, and what it does to a fit."""

import dataclasses

import numpy as np
import pytest
from cases import shared
from planting import Planted
from scipy import integrate, stats
from test_itc_models import Kd, calorimeter, sites

import mechfit as mf
from mechfit.instruments.itc import artefacts
from mechfit.itc import Titration, model, solutions, step, titrate

RUN = mf.models()["itc"].example.experiment
ALL = {"stoichiometry", "drift", "fading_heat", "growing_noise", "lost_tails"}
VALUES = {"dG": -8.2, "dH": -10, "cell": 50, "syringe": 600, "offset": -0.5, "sigma": 0.25}
ABSENT = dict.fromkeys(ALL, 0.0)
NOISE = np.random.default_rng(2).normal(0, 0.1, 30)


def heats(*, count=1, reverse=False):
    places = ((0, 50), (600, 0)) if reverse else ((50, 0), (0, 600))
    return np.array(calorimeter(RUN, sites((count, Kd(-8.2), -10)), *places))


def dilution(per_mole):
    """`per_mole` is a function of the titrant in the cell, as a share of what is there in the end."""
    added = 1 - np.cumprod(1 - RUN.volume / 1420)
    return 1e-3 * 600 * RUN.volume * per_mole(added / added[-1])


@pytest.mark.parametrize("reverse", [False, True])
def test_the_likelihood_with_each_artefact(reverse):
    run = dataclasses.replace(RUN, heat=heats() + NOISE, reverse=reverse)
    density = mf.density("itc", run, settings={"artefacts": "all"})
    plain = heats(reverse=reverse) - 0.5
    for sizes, expected, noise in [
        ({}, plain, 0.25),
        ({"stoichiometry": np.log(0.4)}, heats(count=0.4, reverse=reverse) - 0.5, 0.25),
        ({"drift": 1.5}, plain + dilution(lambda x: 1.5 * (x - 0.5)), 0.25),
        ({"fading_heat": -2}, plain + dilution(lambda x: -2 * np.exp(-x / 0.3)), 0.25),
        (
            {"growing_noise": 4},
            plain,
            0.25 * np.hypot(1, 4 * plain / np.abs(plain[1:]).max()) / np.hypot(1, 2),
        ),
    ]:
        values = VALUES | {f"itc_{name}": size for name, size in (ABSENT | sizes).items()}
        z = density.free_coordinates({name: np.array([float(each)]) for name, each in values.items()})
        terms = stats.t(4, expected, noise).logpdf(run.heat)
        assert density.log_terms(z)[0] == pytest.approx(terms[1:].sum(), rel=1e-6), sizes


@pytest.mark.parametrize("ratio", [0.6, 0.9, 1, 1.2])
def test_the_tail_that_is_lost_is_that_of_the_rate_equation(ratio):
    """A small shot relaxes for twice the time that the slowest takes, at a c-value of 100."""
    cell = 200 / (1 + ratio)
    titrant = ratio * cell

    def rate(bound, _):
        return (cell - bound) * (titrant - bound) - bound  # in units of Kd and of the lifetime

    end = integrate.odeint(rate, 0.0, [0, 10], rtol=1e-12)[-1, 0]
    left = end - integrate.odeint(rate, end - 0.01, [0, 2 / np.sqrt(401)], rtol=1e-12)[-1, 0]
    found = artefacts.share_integrated(Planted(lost_tails=0.5 * 101 / 100), RUN, 1.0, cell, titrant)
    assert 1 - found == pytest.approx(left / 0.01, rel=0.03)


def test_no_peak_is_slow_where_Kd_far_exceeds_the_concentrations():
    assert artefacts.share_integrated(Planted(lost_tails=0.5), RUN, 500.0, 50.0, 50.0) == pytest.approx(1)


def declared(name, run=None, **settings):
    variables = mf.density(name, run, settings={"artefacts": "all"} | settings).variables
    return {each.artefact.name for each in variables.values() if each.artefact}


@pytest.mark.parametrize(
    ("settings", "needless"),
    [
        ({"sites": "free", "background": "sloping"}, {"stoichiometry", "drift"}),
        ({"active_fraction": "cell", "background": "curved", "noise": "proportional"}, ALL - {"lost_tails"}),
    ],
)
def test_what_a_setting_fits_is_no_artefact(settings, needless):
    assert declared("itc", RUN, **settings) == ALL - needless


def test_tails_are_taken_for_lost_only_in_one_step_that_other_software_integrated():
    assert declared("itc", shared("itc/files/mg_edta/Mg1EDTAp1a.itc")) == ALL - {"lost_tails"}
    assert "lost_tails" not in declared("itc_two_site", RUN)


def test_heats_with_no_sign_of_binding_are_fitted_as_written():
    assert declared("itc", dataclasses.replace(RUN, heat=NOISE - 0.5), artefacts="-drift") == set()


def test_a_model_of_your_own_gets_them():
    @model()
    def own(m: mf.Recorder, run: Titration) -> None:
        binding = step(m, run, m.param("G", mf.Normal(-8, 2)), m.param("H", mf.Normal(0, 9)))
        protein, ligand = solutions(m, run)
        titrate(m, run, mf.Scheme("P + L = PL"), [binding], P=protein, L=ligand)

    assert declared(own, RUN) == ALL


def fitted(heat, **settings):
    run = dataclasses.replace(RUN, heat=heat + NOISE)
    result = mf.fit("itc", run, settings=settings, sweep=False, ess=2000)
    found = result.summary["parameters"]
    assert found["Kd"]["q2.5"] < Kd(-8.2) < found["Kd"]["q97.5"] < 2 * found["Kd"]["q2.5"]
    assert found["dH"]["q2.5"] < -10 < found["dH"]["q97.5"]
    return result.summary, {each.check: each.message for each in result.findings if each.level != "info"}


@pytest.mark.parametrize("count", [0.5, pytest.param(1.7, marks=pytest.mark.slow)])
def test_an_N_far_from_one_is_fitted_and_is_one_clear_warning(count):
    summary, warned = fitted(heats(count=count))
    assert summary["parameters"]["N"]["q50"] == pytest.approx(count, rel=0.02)
    assert list(warned) == ["bias"]
    assert f"near {summary['parameters']['N']['q50']:.2f}" in warned["bias"]
    assert ("inactive" in warned["bias"]) == (count < 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "per_mole"), [("drift", lambda x: 2 * x), ("fading_heat", lambda x: 2 * np.exp(-4 * x))]
)
def test_a_heat_of_dilution_that_changes_is_named_and_does_not_move_the_answer(name, per_mole):
    summary, warned = fitted(heats() + dilution(per_mole))
    assert summary["artefacts"][name]["probability"] > 0.95
    assert set(warned) <= {"artefact"}


@pytest.mark.slow
def test_exact_concentrations_do_not_hide_a_half_active_protein():
    assert list(fitted(heats(count=0.5), concentration_errors="none")[1]) == ["bias"]


@pytest.mark.slow
def test_an_N_far_from_one_is_a_warning_in_the_model_as_written_too():
    run = dataclasses.replace(RUN, heat=heats(count=0.5) + NOISE)
    result = mf.fit("itc", run, settings={"artefacts": "none"}, sweep=False, ess=2000)
    (warning,) = (each for each in result.findings if each.level != "info")
    assert warning.check == "bias"
    assert [each.steps for each in warning.remedies] == [(mf.Setting("sites", "free"),)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "skipped", "least_squares"),
    [
        ("half_active/phytate_pH4_rep1.csv", 2, 2.0),
        ("half_active/phytate_pH4_rep2.csv", 1, 3.2),
        ("files/low_n/phytate_pH4_rep3.csv", 1, 6.6),
    ],
)
def test_a_half_active_protein_gets_the_constant_of_its_free_N(file, skipped, least_squares):
    """With N held at 1 and flat priors, the last two fit with a Kd of 70 to 100 uM."""
    settings = {"cell": "49.83uM", "syringe": "300uM", "cell_volume": "1200uL", "temperature": "25degC"}
    settings["skip_first"] = skipped
    path = shared(f"itc/{file}")
    result = mf.fit("itc", path, settings=settings, sweep=False)
    found = result.summary["parameters"]
    print("RESULT", result)
    assert found["Kd"]["q2.5"] < least_squares < found["Kd"]["q97.5"] < 3 * least_squares
    assert found["N"]["q97.5"] < 0.7
    assert abs(found["offset"]["q50"]) < 3  # the last shots give about -1 ucal
    assert "bias" in [each.check for each in result.findings if each.level == "warn"]
    # Least squares frees N and nothing else.
    alike = mf.fit("itc", path, settings=settings | {"artefacts": "stoichiometry"}, sweep=False)
    assert alike.summary["parameters"]["Kd"]["q50"] == pytest.approx(least_squares, rel=0.25)

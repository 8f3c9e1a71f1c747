"""The artefacts of binding curves, anisotropy and rates, against their equations written out in SciPy."""

import numpy as np
import pytest
from scipy import optimize, stats

import mechfit as mf
from mechfit.assays import Displacement, ProbeTitration, R, Rates
from mechfit.inputs.catalogue import find_model

LEVELS = np.append(0, 20 / 2.0 ** np.arange(11))
ALONG = LEVELS / LEVELS.max()
NOISE = np.random.default_rng(0).standard_normal(len(LEVELS))
DG = R * 298.15 * np.log(1e-6)  # so that Kd is 1 uM
EXACT = {"concentration_errors": "none", "artefacts": "all"}


def bound(receptor, ligand, Kd):
    def excess(share, total):
        return (total - receptor * share) * (1 - share) - Kd * share

    return np.array([optimize.brentq(excess, 0, 1, (total,), xtol=1e-14) for total in ligand])


def log_likelihood(model, record, settings, values, **sizes):
    density = mf.density(model, record, settings=settings)
    absent = {each.name: 0.0 for each in density.program.artefacts}
    values = absent | values | {f"{model}_{name}": size for name, size in sizes.items()}
    z = density.free_coordinates({name: np.array([value], float) for name, value in values.items()})
    return density.log_terms(z)[0][0]


def curve(ligand, signal):
    return find_model("binding_curve").record(ligand=ligand, signal=signal)


def test_a_binding_curve_with_depletion_a_hook_a_sticky_ligand_and_a_wrong_stock():
    filled = bound(3, LEVELS * np.exp(0.1), 1)
    mean = 0.1 + 0.8 * (filled / (1 + 0.4 * ALONG) + 0.2 * filled.max() * ALONG)
    values = {"dG": DG, "empty": 0.1, "full": 0.9, "scatter": 0.02}
    sizes = {"depletion": 3, "hook": 0.4, "nonspecific": 0.2, "stock": 0.1}
    found = log_likelihood(
        "binding_curve", curve(LEVELS, mean + 0.02 * NOISE), {"artefacts": "all"}, values, **sizes
    )
    assert found == pytest.approx(stats.norm(0, 0.02).logpdf(0.02 * NOISE).sum())


def test_a_steeper_curve_is_hill_s():
    mean = LEVELS**1.7 / (1 + LEVELS**1.7)
    values = {"dG": DG, "empty": 0, "full": 1, "scatter": 0.02}
    record = curve(LEVELS, mean + 0.02 * NOISE)
    found = log_likelihood("binding_curve", record, {"artefacts": "all"}, values, slope=np.log(1.7))
    assert found == pytest.approx(stats.norm(0, 0.02).logpdf(0.02 * NOISE).sum())


def test_a_signal_that_hardly_changes_leaves_the_noise_as_it_is():
    values = {"dG": DG, "empty": 1, "full": 1 + 1e-9, "scatter": 0.02}
    record = curve(LEVELS, 1 + 0.02 * NOISE)
    found = log_likelihood("binding_curve", record, {"artefacts": "all"}, values, growing_noise=np.log(4))
    assert found == pytest.approx(stats.norm(0, 0.02).logpdf(0.02 * NOISE).sum())


def test_noise_that_is_four_times_as_large_at_the_top():
    mean = LEVELS / (1 + LEVELS)
    sd = 0.02 * 4 ** (mean / mean.max() - 0.5)
    values = {"dG": DG, "empty": 0, "full": 1, "scatter": 0.02}
    record = curve(LEVELS, mean + sd * NOISE)
    found = log_likelihood("binding_curve", record, {"artefacts": "all"}, values, growing_noise=np.log(4))
    assert found == pytest.approx(stats.norm(0, sd).logpdf(sd * NOISE).sum())


def test_a_probe_that_gets_brighter():
    filled = bound(0.5, LEVELS, 1)
    mean = ((1 - filled) * 0.05 + 2 * filled * 0.2) / (1 - filled + 2 * filled)
    plate = ProbeTitration(ligand=LEVELS, anisotropy=mean + 0.003 * NOISE, probe=0.5)
    values = {"dG": DG, "r_free": 0.05, "r_bound": 0.2, "noise": 0.003}
    found = log_likelihood("anisotropy", plate, EXACT, values, brightness=np.log(2))
    assert found == pytest.approx(stats.norm(0, 0.003).logpdf(0.003 * NOISE).sum())


def test_a_competitor_that_fluoresces():
    # With a trace of probe, the competitor alone sets how much receptor is free.
    free = 2 * (1 - bound(2, LEVELS, 1))
    rise = 0.15 * free / (free + 0.5)
    mean = 0.05 + rise - 0.3 * rise[0] * ALONG
    plate = Displacement(
        competitor=LEVELS, anisotropy=mean + 0.003 * NOISE, receptor=2, probe=1e-8, probe_Kd=0.5
    )
    values = {"dG_competitor": DG, "Kd_probe": 0.5, "r_free": 0.05, "r_bound": 0.2, "noise": 0.003}
    found = log_likelihood("anisotropy_competition", plate, EXACT, values, interference=-0.3)
    assert found == pytest.approx(stats.norm(0, 0.003).logpdf(0.003 * NOISE).sum())


def test_a_competitor_that_does_not_all_dissolve():
    """Well below its solubility all of it is there, and well above only that much."""
    solubility = LEVELS.max() / 20
    levels = solubility * np.array([0, 0.01, 0.03, 0.1, 0.2, 5, 10, 20])
    free = 2 * (1 - bound(2, np.minimum(levels, solubility), 1))
    mean = 0.05 + 0.15 * free / (free + 0.5)
    plate = Displacement(competitor=levels, anisotropy=mean, receptor=2, probe=1e-8, probe_Kd=0.5)
    values = {"dG_competitor": DG, "Kd_probe": 0.5, "r_free": 0.05, "r_bound": 0.2, "noise": 0.003}
    found = log_likelihood("anisotropy_competition", plate, EXACT, values, solubility=20)
    assert found == pytest.approx(len(levels) * stats.norm(0, 0.003).logpdf(0), abs=0.01)


def test_rates_with_a_background_an_uncatalysed_part_and_substrate_inhibition():
    enzymic = 2 * LEVELS / (1 + LEVELS + LEVELS**2 / 50)
    mean = enzymic + enzymic.max() * (0.1 + 0.2 * ALONG)
    plate = Rates(substrate=LEVELS, rate=mean + 0.03 * NOISE, noise="constant")
    sizes = {"background": 0.1, "uncatalysed": 0.2, "substrate_inhibition": 20 / 50}
    found = log_likelihood("michaelis_menten", plate, EXACT, {"Km": 1, "Vmax": 2, "noise": 0.03}, **sizes)
    assert found == pytest.approx(stats.norm(0, 0.03).logpdf(0.03 * NOISE).sum())


@pytest.mark.parametrize("direction", [1, -1])
def test_rates_of_an_enzyme_that_ages_through_the_series(direction):
    levels = 0.1 * 2.0 ** np.arange(8)
    left = 0.8 ** np.linspace(0, 1, 8)[::direction]
    plate = Rates(substrate=levels, rate=left * 2 * levels / (1 + levels), noise="constant")
    values = {"Km": 1, "Vmax": 2, "noise": 0.03}
    found = log_likelihood("michaelis_menten", plate, EXACT, values, ageing=-direction * np.log(0.8))
    assert found == pytest.approx(8 * stats.norm(0, 0.03).logpdf(0))


def test_a_curve_that_only_begins_to_bend_is_not_taken_for_a_tight_binder():
    ligand = 40 / 2.0 ** np.arange(12)
    signal = 1 - 2 * ligand / (100 + ligand) + 0.03 * np.random.default_rng(0).standard_normal(len(ligand))
    found = mf.fit("binding_curve", curve(ligand, signal), sweep=False).summary["parameters"]["Kd"]
    assert found["q2.5"] > 5


@pytest.mark.slow
def test_a_curve_that_only_counts_the_sites_bounds_the_constant():
    """The receptor is not stated, and is 2,500 times Kd."""
    ligand = np.tile(np.linspace(0, 15, 12), 2)
    signal = bound(5, ligand, 0.002) + 0.02 * np.random.default_rng(1).standard_normal(len(ligand))
    found = mf.fit("binding_curve", curve(ligand, signal), sweep=False).summary
    assert found["artefacts"]["depletion"]["evident"]
    assert found["parameters"]["Kd"]["limit"]["side"] == "<"

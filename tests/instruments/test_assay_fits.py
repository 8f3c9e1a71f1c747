"""Default fits of the measured sets, and of data with a planted fault."""

import dataclasses

import assays
import families
import numpy as np
import pytest
from scipy import integrate, special

import mechfit as mf

slow = pytest.mark.slow

# A quantity, a least-squares value that its interval must reach, and the warnings that the data deserve.
DEFAULTS = {
    "spop_direct": ("Kd", 2.56, set()),
    "spop_competition": ("Ki", 2.03, set()),
    "host_guest_nmr": ("Kd", 1e6 / 293.1, set()),
    "puromycin": ("Km[treated]", 0.0641, set()),
    "inhibitor_rates": ("Kiu", 72, set()),
    "cd_melt": ("Tm_celsius", 45.43, set()),
    "fkbp12_urea": ("m_value", 1.43, set()),
}


def warnings(result):
    return {each.check for each in result.findings if each.level != "info"}


@slow
@pytest.mark.parametrize("name", DEFAULTS)
def test_a_default_fit(name, tmp_path):
    (key, value, expected), result = DEFAULTS[name], mf.fit(**assays.arguments(name, tmp_path))
    result.save(tmp_path / "fit")
    print("RESULT", name, result)
    assert result.summary["parameters"][key]["q2.5"] < value < result.summary["parameters"][key]["q97.5"]
    assert warnings(result) == expected


@slow
@pytest.mark.parametrize(
    ("model", "truth", "made", "check"),
    [
        ("sensorgram", {"ka": 1e4, "dG": -14}, {}, "bound"),
        ("sensorgram", {"ka": 10, "dG": -3}, {}, "no_binding"),
        ("sensorgram", {"ka": 5e5, "transport": 5}, {"mechanism": "transport"}, "artefact"),
        ("anisotropy", {"dG": -6.1}, {}, "saturation"),
        ("anisotropy", {"dG": -5.6}, {}, "bound"),
        ("anisotropy", {"dG": -14}, {}, "bound"),
        ("anisotropy", {"r_bound": 0.05}, {}, "no_binding"),
        ("michaelis_menten", {"Ks": 150}, {"substrate_inhibition": True}, "artefact"),
        ("dimer_unfolding", {"midpoint1": 9}, {}, "intermediate"),
        ("chemical_unfolding", {"midpoint": 11.5, "m_value": 3}, {}, "no_transition"),
    ],
)
def test_a_planted_fault_is_named(model, truth, made, check):
    result = mf.fit(model, mf.simulate(model, truth=truth, settings=made), sweep=False)
    print("RESULT", result)
    assert result.verdict == "warn"
    assert check in warnings(result)


@slow
def test_a_second_domain_is_no_drift():
    T, rng = np.arange(293, 368, 0.5), np.random.default_rng(0)
    first, second = (special.expit(-100 * (1 - T / Tm) / (mf.assays.R * T)) for Tm in (325, 345))
    melt = mf.assays.Melts(temperature=T, signal=7 * first + 3 * second + rng.normal(0, 0.05, len(T)))
    result = mf.fit("thermal_unfolding", melt, settings={"artefacts": "none"}, sweep=False)
    assert "misfit" in warnings(result)


def slow_start(lacking):
    """An enzyme that lacks this share of its activity at first."""
    time, levels, rng = np.arange(0, 901, 10.0), np.geomspace(5, 320, 7), np.random.default_rng(0)
    left = integrate.odeint(lambda S, t: -(1 - lacking * np.exp(-t / 60)) * 0.15 * S / (30 + S), levels, time)
    signal = 0.01 * (levels - left).T.ravel() + rng.normal(0.05, 0.002, left.size)
    return mf.assays.ProgressCurves(
        time=np.tile(time, 7), substrate=np.repeat(levels, len(time)), signal=signal, gain=0.01
    )


@slow
@pytest.mark.parametrize("lacking", [0.25, 1])
def test_a_lag_is_found_and_allowed_for(lacking):
    result = mf.fit("progress_curve", slow_start(lacking), sweep=False)
    print("RESULT", result)
    assert result.summary["artefacts"]["lag"]["probability"] > 0.95
    assert families.covers(result, {"Km": 30, "Vmax": 0.15})


def test_unfolding_in_any_unit_from_simulation_to_report(tmp_path):
    samples = mf.simulate("chemical_unfolding", truth={"midpoint": 4.2, "m_value": 1.8})
    scaled = mf.assays.Denaturation(denaturant=samples.denaturant, signal=-3e6 * samples.signal)
    result = mf.fit("chemical_unfolding", scaled, settings={"artefacts": "none"}, sweep=False, ess=2000)
    found = result.summary["parameters"]["dG_unfolding"]
    assert result.verdict == "pass"
    assert abs(found["mean"] - 4.2 * 1.8) < 3 * found["sd"] < 3
    result.save(tmp_path)
    assert "The unfolding" in (tmp_path / "report.html").read_text("utf-8")


def test_curves_of_unlike_lengths_have_the_likelihood_that_each_has_alone():
    runs = {
        str(n): mf.assays.Denaturation(denaturant=(D := np.linspace(0, 8, n)), signal=np.tanh(D - 4))
        for n in (12, 17)
    }

    def log_likelihood(data):
        density = mf.density("chemical_unfolding", data, priors={"noise": "Fixed(0.1)"})
        return density.log_terms(np.array([[-0.5, 0.2]]))[0][0]

    assert log_likelihood(runs) == pytest.approx(sum(map(log_likelihood, runs.values())), rel=1e-10)


def test_a_fast_reaction_s_averages_are_those_of_its_readings():
    """Two wells are replicates, and the third has an inhibitor. Each bin spans most of a lifetime."""
    time, levels, inhibitor = np.arange(0, 600.0), np.array([10, 10, 40.0]), np.array([0, 0, 5.0])
    left = integrate.odeint(lambda S, _: -0.8 * S / (30 * (1 + inhibitor / 20) + S), levels, time)
    columns = {"substrate": levels, "inhibitor": inhibitor, "curve": np.arange(3) + 1}
    plate = mf.assays.ProgressCurves.build(
        {name: np.repeat(each, len(time)) for name, each in columns.items()}
        | {"time": np.tile(time, 3), "signal": left.T.ravel(), "gain": 1, "follows": "substrate"}
    )
    idle = dict.fromkeys(["decay", "offsets", "pipetting", "wander", "noise"], 1e-12) | {"background": 0}
    settings = {"inhibition": "competitive", "concentration_errors": "none"}
    made = mf.simulate(
        "progress_curve", plate, truth={"Km": 30, "Vmax": 0.8, "Ki": 20} | idle, settings=settings
    )
    assert plate.rows == 48
    np.testing.assert_allclose(made.signal, plate.signal, atol=0.005)


def test_a_tight_inhibitor_follows_morrison_s_equation():
    plate = dataclasses.replace(mf.models()["michaelis_menten"].example.experiment, enzyme=10.0)
    settings = {"inhibition": "competitive", "concentration_errors": "none"}
    truth = {"Km": 30, "Vmax": 2, "Ki": 0.5, "noise": 1e-12, "relative_noise": 1e-12}
    made = mf.simulate("michaelis_menten", plate, truth=truth, settings=settings)
    S, total = made.substrate, 10 + made.inhibitor + 0.5 * (1 + made.substrate / 30)
    active = 1 - (total - np.sqrt(total**2 - 40 * made.inhibitor)) / 20
    np.testing.assert_allclose(made.rate, 2 * S / (30 + S) * active, rtol=1e-7)

"""What the data taught, against closed forms and on titrations with known faults."""

import jax.numpy as jnp
import numpy as np
import pytest
from cases import ITC_CASES, itc_case, shared
from scipy import stats

import mechfit as mf
from mechfit.analyses import dependence

slow = pytest.mark.slow


def messages(result, level=None):
    return {f.check: f.message for f in result.findings if level in (None, f.level)}


@mf.model
def partly(m):
    """Only a + 2 b is measured, c is only bounded above, and d is untouched."""
    a, b, d = (m.param(name, mf.Normal(0, 1)) for name in "abd")
    c = m.param("c", mf.Uniform(0, 10))
    m.observe("sum", mf.Normal(a + 2 * b + 0 * d, 0.05), 1.0)
    m.observe("step", mf.Normal(jnp.maximum(c - 3, 0), 0.01), 0.0)


@pytest.fixture(scope="module")
def result():
    return mf.fit(partly, sweep=False)


def divergence(mean, variance):
    return (variance + mean**2 - 1 - np.log(variance)) / 2


def test_information_is_the_closed_form(result):
    total, found = 5 + 0.05**2, result.summary["parameters"]
    assert found["a"]["information_gain"] == pytest.approx(divergence(1 / total, 1 - 1 / total), abs=0.04)
    assert found["b"]["information_gain"] == pytest.approx(divergence(2 / total, 1 - 4 / total), abs=0.06)
    assert found["c"]["information_gain"] == pytest.approx(np.log(10 / 3), abs=0.08)
    assert found["d"]["information_gain"] < 0.03
    joint = divergence(5**0.5 / total, 0.05**2 / total) + np.log(10 / 3)
    assert result.summary["information_gain"] == pytest.approx(joint, abs=0.05)


def test_no_draws_pile_up_on_a_bound(result):
    """The posterior of c is flat from 0 to 3, so this share should be 1 in 3,000."""
    assert np.mean(result.idata["posterior/c"].values < 0.001) < 0.002


def test_classes_combinations_and_what_to_measure(result):
    found = result.summary["parameters"]
    assert [found[name]["identified"] for name in "acd"] == [
        "not identified",
        "bounded above",
        "not identified",
    ]
    (combination,) = result.summary["identifiability"]["combinations"]
    assert (combination["name"], combination["identified"]) == ("0.5 a + b", "identified")
    assert combination["q50"] == pytest.approx(0.5, abs=0.005)
    assert found["b"]["measure"]["quantity"] == "a"
    assert found["b"]["measure"]["narrowing"] == pytest.approx(1 - 0.025 / 0.2**0.5, abs=0.01)
    assert found["d"]["power_scaling"]["prior"] > 0.05 > found["d"]["power_scaling"]["likelihood"]


@slow
def test_a_users_priors_and_other_families_give_the_exact_posterior():
    result = mf.fit(partly, sweep={"a": ["Normal(1, 0.2)", "Fixed(3)"]})
    assert result.summary["parameters"]["d"]["sensitivity"] == "The width of d is set by the prior on d."
    swept = result.idata["sweep"].to_dataset().set_index(variation=["target", "change"])["varied"]
    levels = [0.025, 0.5, 0.975]
    assert swept.sel(variation=("a", "as Fixed(3)"), quantity="b").values == pytest.approx(
        stats.norm.ppf(levels, -1, 0.025), abs=0.005
    )
    assert swept.sel(variation=("a", "as Normal(1, 0.2)"), quantity="b").values == pytest.approx(
        stats.norm.ppf(levels, 0, 0.1026), abs=0.025
    )
    bell = stats.truncnorm.ppf(levels, -2, -0.8, 5, 2.5)
    assert swept.sel(variation=("c", "made bell-shaped"), quantity="c").values == pytest.approx(
        bell, abs=0.08
    )


def test_a_quantity_is_derived_after_the_fit(result, tmp_path):
    result.derive("total", lambda d: d["a"] + 2 * d["b"], unit="m").save(tmp_path)
    total = mf.load(tmp_path).summary["parameters"]["total"]
    assert (total["mean"], total["sd"], total["identified"]) == (
        pytest.approx(1, abs=0.005),
        pytest.approx(0.05, rel=0.05),
        "identified",
    )
    assert "total" not in result.idata["posterior"]
    with pytest.raises(mf.InputError, match="undefined"):
        result.derive("root", lambda d: np.sqrt(d["a"]))


def test_an_end_that_another_parameter_s_prior_sets_is_not_put_down_to_the_data():
    @mf.model
    def ridge(m):
        """The data say that y = x and that x > 2. Only the prior on x keeps y from growing."""
        x, y = m.param("x", mf.Uniform(0, 10)), m.param("y", mf.Normal(0, 100))
        m.derive("total", x + y)
        m.observe("gap", mf.Normal(y - x, 0.1), 0.0)
        m.observe("step", mf.Normal(jnp.maximum(2 - x, 0), 0.1), 0.0)

    result = mf.fit(ridge, sweep=False, ess=2000).derive("negated", lambda d: -d["y"])
    found = {name: each["identified"] for name, each in result.summary["parameters"].items()}
    assert found == dict.fromkeys(["x", "y", "total"], "bounded below") | {"negated": "bounded above"}
    assert [each["identified"] for each in result.summary["identifiability"]["combinations"]] == [
        "identified"
    ]


def test_a_curved_dependence_is_seen():
    x, noise = np.random.default_rng(0).standard_normal((2, 8000))
    curved, none = (dependence.pairs({"x": x, "y": y})[0] for y in (x**2 + 0.1 * noise, noise))
    assert abs(curved.correlation) < 0.1 < 0.9 < curved.dependence
    assert none.dependence < 0.1


def test_noise_that_grows_with_the_signal_is_named():
    time = np.arange(1.0, 81)
    distance = 9 * time * (1 + 0.01 * np.random.default_rng(0).standard_normal(80))
    record = mf.models()["terminal_velocity"].record(time=time, distance=distance)
    assert "growing_noise" in messages(mf.fit("terminal_velocity", record, sweep=False, ess=2000), "warn")


@pytest.mark.slow
def test_the_two_site_titration():
    result = mf.fit(**itc_case("two_site_synthetic")[0])
    found, said = result.summary["parameters"], messages(result)
    combinations = {each["name"]: each for each in result.summary["identifiability"]["combinations"]}
    assert found["cell"]["identified"] == found["syringe"]["identified"] == "not identified"
    assert combinations["syringe / cell"]["identified"] == "identified"
    assert "1.5 dG + ddG" in said["combinations"]
    assert "total_dG (2ΔG + ΔΔG) is narrower than either dG or ddG" in said["combinations"]
    assert found["dH"]["sensitivity"] == "The width of dH is set by the prior on concentrations."
    assert "concentrations makes the interval of dH" in said["prior_sensitivity"]


@slow
@pytest.mark.parametrize("case", ITC_CASES)
def test_information_gain_of_the_titrations(case):
    arguments, expected = itc_case(case)
    off = mf.fit(**arguments, sweep=False).summary["information_gain"] - expected["information_gain_nats"]
    print(f"RESULT {case} information {off:+.3f}")
    assert abs(off) < 0.2


@pytest.mark.parametrize(
    ("cell", "priors"),
    [
        pytest.param(0.75 * 50, {"cell": "Uniform(45, 55)", "syringe": "Uniform(540, 660)"}, marks=slow),
        pytest.param(50 / 1.5, {}, marks=slow),
        pytest.param(50 * 1.5, {}, marks=slow),
    ],
)
def test_a_wrong_ratio_is_warned_of(cell, priors):
    result = mf.fit("itc", mf.simulate("itc", truth={"cell": cell}), priors=priors, sweep=False)
    assert "ratio" in messages(result, "warn")["bias"]


def test_the_bias_warning_needs_no_help_from_the_model():
    def ratio(m):
        a, b = (m.nuisance(name, mf.LogNormal(1, 0.1), unit="M") for name in "ab")
        m.observe("y", mf.Normal(a / b, 0.005), 1.6)

    assert (
        "the ratio b / a to the edge"
        in messages(mf.fit(mf.model(ratio), sweep=False, ess=2000), "warn")["bias"]
    )


@pytest.mark.slow
def test_one_site_leaves_structure_in_a_mixture_s_residuals():
    settings = {"cell": "0.05mM", "syringe": "1mM", "cell_volume": "1.3513mL", "temperature": "300K"}
    result = mf.fit("itc", shared("itc/files/mixtures/Fokkens_1d.DAT"), settings=settings, sweep=False)
    assert "residuals" in messages(result, "warn")
    # With N held far from its value, the intervals are too wide for the waves to matter.
    held = mf.fit(**itc_case("fokkens_one_site")[0], sweep=False)
    assert "residuals" in messages(held, "info")
    assert "bias" in messages(held, "warn")


@slow
def test_the_calmodulin_curve_does_not_identify_K1():
    ligand = np.geomspace(1e-8, 1e-3, 30)
    weights = np.cumprod(np.outer([79433, 3.98e6, 25119, 398107], ligand), axis=0)
    signal = np.arange(1, 5) @ weights / 4 / (1 + weights.sum(axis=0)) + np.random.default_rng(0).normal(
        0, 0.01, 30
    )
    curve = mf.models()["binding_curve"].record(ligand=1e6 * ligand, signal=signal)
    result = mf.fit("binding_curve", curve, settings={"shape": "sequential", "steps": 4}, sweep=False)
    print("RESULT", result)
    assert result.verdict != "fail"
    assert result.summary["parameters"]["Kd1"]["identified"] != "identified"
    assert "dG1" in messages(result)["bound"]

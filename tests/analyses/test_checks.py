"""The checks and the sweep, on data with a known fault or a known answer."""

import arviz_stats
import numpy as np
import problems
import pytest
from cases import itc_case, shared
from scipy import stats

import mechfit as mf

TIME = np.arange(1, 41) / 4
NOISE = np.random.default_rng(5).normal(0, 0.5, 40)


def fall(distance, **keywords):
    record = mf.models()["terminal_velocity"].record
    return mf.fit("terminal_velocity", record(time=TIME, distance=distance), **keywords)


def warned(result):
    return {finding.check: finding.message for finding in result.findings if finding.level == "warn"}


def varied(result, target, change, quantity):
    swept = result.idata["sweep"].to_dataset().sel(quantity=quantity)
    (at,) = np.flatnonzero((swept["target"] == target) & (swept["change"] == change))
    return swept.isel(variation=at)


def test_clean_data_pass_and_loo_is_exact_and_arvizs():
    result = fall(9 * TIME + NOISE, priors={"sigma": "Fixed(0.5)"})
    assert result.verdict == "pass"
    others = TIME @ TIME - TIME**2
    slopes = (TIME @ NOISE - TIME * NOISE) / others
    exact = stats.norm.logpdf(NOISE, slopes * TIME, 0.5 * np.sqrt(1 + TIME**2 / others)).sum()
    assert result.summary["loo"]["elpd"] == pytest.approx(exact, abs=0.1)
    assert arviz_stats.loo(result.idata).elpd == pytest.approx(exact, abs=0.1)


@pytest.mark.parametrize(
    ("extra", "priors", "check"),
    [
        (6.0 * (TIME == 3), {}, "outlier"),
        (2 * np.sin(TIME), {}, "residuals"),
        (0, {"sigma": "Fixed(0.2)"}, "scatter"),
        (0, {"sigma": "Fixed(0.5)", "velocity": "Normal(5, 0.5)"}, "prior_predictive"),
    ],
    ids=["outlier", "wave", "understated noise", "far prior"],
)
def test_faults_are_named(extra, priors, check):
    assert check in warned(fall(9 * TIME + NOISE + extra, priors=priors, sweep=False, ess=2000))


def test_a_fit_pressed_against_a_bound_is_refitted_and_warned_of():
    result = fall(9 * TIME + NOISE, priors={"velocity": "Uniform(0, 8.5)"})
    assert varied(result, "velocity", "widened", "velocity")["varied"][1] == pytest.approx(9, abs=0.05)
    assert varied(result, "velocity", "narrowed", "velocity")["how"] == "rules out the fit"
    assert "prior on velocity moves velocity" in warned(result)["prior_sensitivity"]


@pytest.mark.parametrize("noise", [0.3, 5.0], ids=["informative data", "weak data"])
def test_sweep_gives_the_exact_posterior_and_evidence_under_each_prior(noise):
    result = mf.fit(mf.model(lambda m: m.observe("y", mf.Normal(m.param("x", mf.Normal(0, 1)), noise), 0.8)))
    for change, mean, sd in [
        ("widened", 0, 2),
        ("narrowed", 0, 0.5),
        ("shifted up", 1, 1),
        ("shifted down", -1, 1),
    ]:
        variance, found = 1 / (sd**-2 + noise**-2), varied(result, "x", change, "x")
        exact = stats.norm(variance * (mean / sd**2 + 0.8 / noise**2), variance**0.5)
        np.testing.assert_allclose(found["varied"], exact.ppf(problems.LEVELS), atol=0.2 * exact.std())
        assert found["log_evidence"] == pytest.approx(
            stats.norm.logpdf(0.8, mean, np.hypot(sd, noise)), abs=0.06
        )


def test_sweep_moves_a_prior_to_the_other_scale():
    model = mf.model(lambda m: m.observe("y", mf.Normal(m.param("x", mf.Uniform(1, 1000)), 0.01), 5.0))
    assert varied(mf.fit(model), "x", "on a log scale", "x")["log_evidence"] == pytest.approx(
        -np.log(5 * np.log(1000)), abs=0.03
    )


def test_a_prior_that_is_too_costly_to_widen_is_not_cleared(monkeypatch):
    @mf.model
    def long(m):
        level, free = m.param("level", mf.Normal(0, 10)), m.param("free", mf.Uniform(2, 3))
        m.observe("y", mf.Normal(level + 0 * free, 1), np.random.default_rng(0).standard_normal(1001))

    monkeypatch.setattr("mechfit.analyses.variations._MOST_WORK", 0)
    result = mf.fit(long, ess=2000)
    assert ("warn", "prior_sensitivity") in [(each.level, each.check) for each in result.findings]
    said = result.summary["parameters"]["free"]["sensitivity"]
    assert said == "Not known: the prior on free could not be widened."


@pytest.mark.slow
def test_wider_concentration_bounds_widen_dH():
    found = varied(mf.fit(**itc_case("two_site_synthetic")[0]), "concentrations", "widened", "dH")
    ratio = np.ptp(found["varied"].values) / np.ptp(found["stated"].values)
    print(f"RESULT dH is {ratio:.2f} times as wide")
    assert 1.6 < ratio < 2.0


def test_a_real_titration_needs_no_option():
    result = mf.fit("itc", shared("itc/files/ca_edta/tris-01.DH"))
    Kd = result.summary["parameters"]["Kd"]
    published = 1e6 / 4.05e7  # by pytc
    assert Kd["q2.5"] < published < Kd["q97.5"] < 1.45 * Kd["q2.5"]
    assert result.verdict == "pass"
    (outlier,) = (each.message for each in result.findings if each.check == "outlier")
    assert outlier.startswith("Shot 2 is an outlier")
    # The concentrations alone set the width of dH, so doubling their errors doubles it.
    found = varied(result, "concentrations", "widened", "dH")
    assert np.ptp(found["varied"].values) / np.ptp(found["stated"].values) == pytest.approx(2, abs=0.2)


EBOLA = {
    "columns": "heat_ucal,volume_uL",
    "cell": "15uM",
    "syringe": "300uM",
    "cell_volume": "1.42mL",
    "temperature": "25degC",
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "settings"), [("lc8/ebola_isotherm.csv", EBOLA), ("s100a14_temperatures/17C.DH", {})]
)
def test_a_wrong_site_count_is_warned_of_and_allowed_for(file, settings, tmp_path):
    result = mf.fit("itc", shared(f"itc/files/{file}"), settings=settings, sweep=False)
    assert "N conflicts with the stated ratio" in warned(result)["bias"]
    assert not 0.69 < result.summary["parameters"]["N"]["q50"] < 1.44
    (as_written,) = result.summary["refits"]
    assert as_written["sound"]
    assert as_written["log_evidence"]["value"] < result.summary["log_evidence"]["value"]
    result.save(tmp_path)
    assert "As written" in (tmp_path / "report.html").read_text()

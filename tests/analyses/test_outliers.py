"""A wild reading is discounted, or what it does is found by a real fit without it."""

import re

import numpy as np
import pytest
from cases import table

import mechfit as mf

QUICK = {"ess": 2000, "sweep": False, "progress": False}
LIGAND = 30 / 2.0 ** np.arange(12)


def curve(folder, wrong, seed=0):
    """One site with a Kd of 1 uM, as a file. `wrong` gives some wells other readings."""
    signal = (0.3 + 0.6 * LIGAND / (1 + LIGAND) + np.random.default_rng(seed).normal(0, 0.008, 12)).tolist()
    for well, reading in wrong.items():
        signal[well] = reading
    (folder / "curve.csv").write_text(table("ligand (uM),signal", LIGAND, signal))
    return folder / "curve.csv"


def levels(result, name="Kd"):
    return [result.summary["parameters"][name][key] for key in ("q2.5", "q50", "q97.5")]


@pytest.mark.parametrize("well", [0, 1, 5, 11])
def test_a_well_that_reads_zero_gives_the_fit_of_the_others(well, tmp_path):
    result = mf.fit("binding_curve", curve(tmp_path, {well: 0}), settings={"artefacts": "outliers"}, **QUICK)
    others = mf.fit("binding_curve", curve(tmp_path, {well: "NA"}), settings={"artefacts": "none"}, **QUICK)
    assert levels(result) == pytest.approx(levels(others), rel=0.03)
    assert levels(result)[0] < 1 < levels(result)[2]
    assert result.summary["artefacts"]["outliers"]["evident"]
    (finding,) = (each for each in result.findings if each.check == "outlier")
    assert f"line {well + 2} " in finding.message
    assert np.flatnonzero(result.idata["fitted/signal"]["outlier"]).tolist() == [well]


def test_a_model_of_the_user_s_stays_as_written_and_says_what_the_point_does():
    class Line(mf.Record):
        x: np.ndarray = mf.column()
        y: np.ndarray = mf.column()

    @mf.model
    def line(m, data: Line):
        slope = m.param("slope", mf.Uniform(-50, 50))
        sigma = m.nuisance("sigma", mf.LogUniform(1e-3, 100))
        m.observe("y", mf.Normal(slope * data.x, sigma), data.y)

    x = np.arange(1.0, 9)
    y = 2 * x + np.random.default_rng(0).normal(0, 0.05, 8)
    y[-1] = 0
    result = mf.fit(line, Line(x=x, y=y), **QUICK)
    assert levels(result, "slope")[1] == pytest.approx(x @ y / (x @ x), abs=0.03)
    (finding,) = (each for each in result.findings if each.check == "outlier")
    moved_to = float(re.search(r"moves slope from \S+ to (\S+)\. ", finding.message)[1])
    assert finding.level == "warn" and moved_to == pytest.approx(
        x[:-1] @ y[:-1] / (x[:-1] @ x[:-1]), abs=0.01
    )


@pytest.mark.slow
def test_clean_curves_keep_every_reading(tmp_path):
    results = [mf.fit("binding_curve", curve(tmp_path, {}, seed), **QUICK) for seed in range(100)]
    assert sum(each.summary["artefacts"]["outliers"]["evident"] for each in results) <= 1


@pytest.mark.slow
def test_a_spike_in_a_melt_is_left_out(tmp_path):
    celsius = np.arange(25.0, 86)
    unfolded = 1 / (1 + np.exp(90 / 1.987e-3 * (1 / (celsius + 273.15) - 1 / 328.15)))
    signal = 1000 + 900 * unfolded + np.random.default_rng(0).normal(0, 4, len(celsius))

    def fitted(reading):
        readings = [*signal[:29], reading, *signal[30:]]
        (tmp_path / "melt.csv").write_text(table("temperature (degC),signal", celsius, readings))
        return mf.fit("thermal_unfolding", tmp_path / "melt.csv", sweep=False, progress=False)

    result, others = fitted(0), fitted("NA")
    assert levels(result, "Tm_celsius") == pytest.approx(levels(others, "Tm_celsius"), abs=0.1)
    assert levels(result, "Tm_celsius")[0] < 55 < levels(result, "Tm_celsius")[2]
    assert [each.check for each in result.findings if each.level == "warn"] == ["outlier"]

"""Model comparison, against Bayes factors in closed form."""

import json

import numpy as np
import pytest
from scipy import stats

import mechfit as mf
from mechfit.cli import main

SEEN = np.array([0.9, 1.4, 0.7, 1.2, 1.0, 0.6])


@mf.model
def level(m):
    m.observe("y", mf.Normal(m.param("x", mf.Normal(0, 1)), 0.5), SEEN)


def log_evidence(mean, sd):
    return stats.multivariate_normal.logpdf(SEEN, np.full(6, mean), sd**2 + 0.25 * np.eye(6))


@pytest.fixture(scope="module")
def fits():
    return {"near": mf.fit(level), "far": mf.fit(level, priors={"x": "Normal(-2, 1)"})}


def test_bayes_factor_probabilities_and_sensitivity(fits):
    models = mf.compare(fits, odds=[1, 10]).summary["models"]
    factor = log_evidence(-2, 1) - log_evidence(0, 1)
    assert models["far"]["log_bayes_factor"] == pytest.approx(factor, abs=4 * models["far"]["error"])
    assert models["near"]["probability"] == pytest.approx(1 / (1 + 10 * np.exp(factor)), abs=0.01)
    moved = {each["change"]: each["log_bayes_factor"] for each in models["far"]["sensitivity"]}
    exact = {
        change: log_evidence(-2, sd) - log_evidence(0, sd)
        for change, sd in [("widened", 2), ("narrowed", 0.5)]
    }
    assert moved == pytest.approx(exact, abs=0.1)


def test_a_lead_that_rests_on_the_priors_is_warned_of(fits):
    assert "prior_sensitivity" in [finding.check for finding in mf.compare(fits).findings]


def test_different_data_are_refused(fits):
    other = mf.model(lambda m: m.observe("y", mf.Normal(m.param("x", mf.Normal(0, 1)), 0.5), SEEN + 0.01))
    with pytest.raises(mf.InputError, match="different data"):
        mf.compare([fits["near"], mf.fit(other, sweep=False, ess=2000)])


def test_a_failed_fit_is_refused(fits):
    with pytest.raises(mf.InputError, match="no sound evidence"):
        mf.compare([fits["near"], mf.fit(level, budget=500)])


def test_command_line_compares_stored_fits_and_spares_their_reports(fits, tmp_path):
    for name, result in fits.items():
        result.save(tmp_path / name, report=False)
    stored = [str(tmp_path / name) for name in fits]
    assert main(["compare", *stored, "--out", stored[0]]) == 2
    assert main(["compare", *stored, "--out", str(tmp_path / "both")]) == 0
    assert "near" in json.loads((tmp_path / "both/summary.json").read_text())["best"]


def test_each_choice_of_an_option_is_weighed(tmp_path):
    (model := tmp_path / "centred.py").write_text(
        "from typing import Literal\nimport jax\nimport mechfit as mf\n"
        "class Data(mf.Record):\n    y: jax.Array = mf.column()\n"
        "@mf.model\ndef centred(m, data: Data, *, at: Literal['near', 'far'] = 'far'):\n"
        "    m.observe('y', mf.Normal(m.param('x', mf.Normal(-2 * (at == 'far'), 1)), 0.5), data.y)\n"
    )
    (data := tmp_path / "y.csv").write_text("\n".join(["y", *map(str, SEEN)]))
    command = ["compare", str(model), "--data", str(data), "--out", str(tmp_path / "out"), "--no-report"]
    assert main([*command, "--each", "width"]) == 2
    assert main([*command, "--each", "at"]) == 0
    found = json.loads((tmp_path / "out/summary.json").read_text())["models"]["far"]["log_bayes_factor"]
    assert found == pytest.approx(log_evidence(-2, 1) - log_evidence(0, 1), abs=0.05)

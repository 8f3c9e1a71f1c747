"""Many experiments in one fit."""

import csv
import shlex

import numpy as np
import pytest
from cases import command_in
from jax import Array
from scipy import integrate, stats

import mechfit as mf
from mechfit.cli import main
from mechfit.reporting import tables


class Reading(mf.Record):
    y: Array = mf.column()


@mf.model
def level(m, reading: Reading):
    m.observe("y", mf.Normal(m.param("x", mf.Normal(0, 10)), 1.0), reading.y)


def estimates(result):
    assert result.verdict != "fail", result.findings
    return result.summary["parameters"]


def covers(parameter, truth):
    return abs(parameter["mean"] - truth) < 3 * parameter["sd"]


def save(run, path):
    path.write_text(tables.of_columns(run.numbers(), run.units("column")))


def test_pooling_any_model_gives_the_exact_evidence():
    y = np.array([3.0, -1.0, 7.0, 2.0])
    result = mf.fit(
        level,
        [Reading(y=[each]) for each in y],
        pool=["x"],
        priors={"x_spread": "LogNormal(3, 0.5)"},
        sweep=False,
    )

    def given(spread):
        return stats.multivariate_normal.pdf(y, cov=100 + (1 + spread**2) * np.eye(4)) * stats.lognorm.pdf(
            spread, 0.5, scale=3
        )

    evidence = integrate.quad(given, 0, 50)[0]
    assert result.summary["log_evidence"]["value"] == pytest.approx(np.log(evidence), abs=0.03)
    assert estimates(result)["x_spread"]["mean"] == pytest.approx(
        integrate.quad(lambda s: s * given(s), 0, 50)[0] / evidence, rel=0.02
    )


@pytest.mark.slow
def test_a_shared_stock_s_error_does_not_average_out():
    runs = [mf.simulate("itc", seed=seed) for seed in range(3)]
    apart = estimates(mf.fit("itc", runs, sweep=False))["dH"]
    shared = estimates(mf.fit("itc", runs, settings={"cell_stock": "a", "syringe_stock": "b"}, sweep=False))[
        "dH"
    ]
    assert apart["sd"] / -apart["mean"] == pytest.approx(0.1 / 6**0.5, rel=0.07)
    assert shared["sd"] / -shared["mean"] == pytest.approx(0.1 / 2**0.5, rel=0.07)


@pytest.mark.slow
def test_the_spread_of_the_concentrations_is_inferred():
    errors = 0.03 * stats.norm.ppf((np.arange(8) + 0.5) / 8)
    runs = [
        mf.simulate("itc", truth={"cell": 50 * np.exp(e), "syringe": 600 / np.exp(e)}, seed=k)
        for k, e in enumerate(errors)
    ]
    spread = estimates(mf.fit("itc", runs, settings={"concentration_errors": "inferred"}, sweep=False))[
        "concentration_error"
    ]
    assert spread["q2.5"] < 0.03 * 2**0.5 < spread["q97.5"] < 0.1


def test_runs_that_cannot_share_their_parameters_are_refused():
    cold, warm = (mf.simulate("itc", settings={"temperature": f"{t}degC"}) for t in (15, 25))
    with pytest.raises(mf.InputError, match="set heat_capacity to free"):
        mf.density("itc", [cold, warm])
    with pytest.raises(mf.InputError, match="for all, or for none"):
        mf.density("itc", [warm, warm], settings={"ionization[run1]": "5 kcal/mol"})
    with pytest.raises(mf.InputError, match="no use for the competitor"):
        mf.density("itc", warm, settings={"competitor": "1mM"})


STUDY = """
model = "itc"
energy = "kJ"
sweep = false

[settings]
artefacts = "none"

[experiments."=titration"]
data = "data/run.csv"
blank = "data/blank.csv"
cell = "50 uM"
syringe = "600 uM"
cell_volume = "1.42 mL"
temperature = "25 °C"

[experiments.curve]
model = "binding_curve"
data = "data/curve.csv"
"""


def test_a_study_joins_a_titration_its_blank_and_a_binding_curve(tmp_path, monkeypatch, capsys):
    (tmp_path / "study/data").mkdir(parents=True)
    save(mf.simulate("itc", truth={"offset": -2.4}), tmp_path / "study/data/run.csv")
    save(mf.simulate("itc", truth={"dH": 0, "offset": -2.4}, seed=1), tmp_path / "study/data/blank.csv")
    save(mf.simulate("binding_curve"), tmp_path / "study/data/curve.csv")
    (tmp_path / "study/s.toml").write_text(STUDY, encoding="utf-8-sig")
    monkeypatch.chdir(tmp_path)
    assert main(["run", "study/s.toml", "--ess", "2000"]) == 0
    printed, result = capsys.readouterr().out, mf.load("reports/s")
    found = estimates(result)
    assert covers(found["dG"], -8.2)
    assert covers(found["blank"], -2.4 / 8)
    assert covers(found["full[curve]"], 0.9)
    assert (found["dG"]["unit"], "kJ/mol" in printed, "kcal" in printed) == ("kcal/mol", True, False)
    assert "as set: cell 50 µM" in printed
    assert shlex.split(command_in(result.summary))[:3] == ["mechfit", "run", "study/s.toml"]
    rows = list(csv.DictReader((tmp_path / "reports/s/curve.csv").read_text().splitlines()))
    assert {row["experiment"] for row in rows} == {"'=titration", "curve", "blank"}
    assert float(rows[1]["measured"]) == pytest.approx(4.184 * mf.heats("study/data/run.csv")["heat"][1])


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ("modle = 'itc'", "Did you mean 'model'"),
        ("model = 'itc'", "no experiment"),
        ("seed = 'one'", "wrong kind"),
        ("[experiments.a]\ndata = 'a.csv'", "model = 'NAME'"),
        ("[settings]\ncell = 50 uM", "in quotes"),
        ("model = 'itc'\n[experiments.a]\ndata = 'a.csv'\ncel = '1uM'", "Did you mean 'cell'"),
    ],
)
def test_unclear_studies_are_refused(tmp_path, study, message):
    (tmp_path / "s.toml").write_text(study)
    with pytest.raises(mf.InputError, match=message):
        mf.run(tmp_path / "s.toml")


@pytest.mark.slow
def test_ten_titrations():
    found = estimates(mf.fit("itc", [mf.simulate("itc", seed=seed) for seed in range(10)]))
    assert covers(found["dG"], -8.2)
    assert covers(found["dH"], -10)

"""The studies in workflows/ run, and show what they say they show."""

import json
import runpy
import sys

import numpy as np
import pytest
from cases import ROOT, shared

import mechfit as mf
from mechfit.cli import main


def run(name, folder, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, str(folder), *arguments])
    runpy.run_path(str(ROOT / "workflows" / name))
    verdicts = {path: json.loads(path.read_text())["verdict"] for path in folder.rglob("summary.json")}
    assert verdicts
    assert "fail" not in verdicts.values(), verdicts
    return {path.parent.name: json.loads(path.read_text()) for path in folder.glob("*/summary.json")}


def test_concentration_errors_set_the_width_of_dH(tmp_path, monkeypatch):
    summaries = run("concentration_errors.py", tmp_path, monkeypatch)
    loose, tight = (summaries[f"{percent}_percent"]["parameters"]["dH"] for percent in (10, 2))
    # The heats fix the ratio of the concentrations, so both errors measure one scale, which dH inherits.
    added = (loose["sd"] / loose["mean"]) ** 2 - (tight["sd"] / tight["mean"]) ** 2
    assert added == pytest.approx((0.1**2 - 0.02**2) / 2, rel=0.1)


@pytest.mark.slow
def test_only_one_design_tells_the_binding_order(tmp_path, monkeypatch):
    summaries = run("binding_order.py", tmp_path, monkeypatch)
    assert summaries["together"]["models"]["binding_order_ab"]["probability"] == pytest.approx(0.5, abs=0.02)
    assert "undecided" in [finding["check"] for finding in summaries["together"]["findings"]]
    assert summaries["apart"]["models"]["binding_order_ab"]["probability"] > 0.999


@pytest.mark.slow
def test_two_sites_fix_their_total_best(tmp_path, monkeypatch):
    found = run("two_site.py", tmp_path, monkeypatch)["fit"]["parameters"]
    assert found["total_dG"]["sd"] < min(found["dG"]["sd"], found["ddG"]["sd"])
    assert abs(found["ddG"]["mean"] + 1) < 3 * found["ddG"]["sd"]


@pytest.mark.slow
def test_replicates_from_one_stock_hardly_sharpen_dH(tmp_path, monkeypatch):
    summaries = run("replicates.py", tmp_path, monkeypatch)
    sd = {name: summary["parameters"]["dH"]["sd"] for name, summary in summaries.items()}
    assert [sd["separate"], sd["one_stock"]] == pytest.approx([sd["one"] / 3**0.5, sd["one"]], rel=0.1)
    assert summaries["pooled"]["parameters"]["dG_spread"]["q50"] < 0.1


@pytest.mark.slow
def test_the_uneven_mixture_is_chosen(tmp_path, monkeypatch):
    assert run("mixtures.py", tmp_path, monkeypatch)["comparison"]["best"] == "itc_enantiomeric"


@pytest.mark.slow
def test_the_heat_capacity_is_recovered(tmp_path, monkeypatch):
    dCp = run("temperature_series.py", tmp_path, monkeypatch)["fit"]["parameters"]["dCp"]
    assert dCp["q2.5"] < -0.25 < dCp["q97.5"] < -0.2


@pytest.mark.slow
def test_the_syringe_s_prior_sets_the_width_of_dH(tmp_path, monkeypatch):
    run("prior_sensitivity.py", tmp_path, monkeypatch)
    swept = mf.load(tmp_path / "fit").idata["sweep"].to_dataset().sel(quantity="dH")
    widths = np.ptp(swept["varied"].values[-3:], axis=1)
    errors = (np.array([0.01, 0.03, 0.3]) ** -2 + 0.1**-2) ** -0.5
    assert widths == pytest.approx(2 * 1.96 * 10 * np.hypot(errors, 0.004), rel=0.12)


@pytest.mark.slow
def test_a_moderate_c_value_is_best_for_Kd(tmp_path, monkeypatch):
    ranking = list(run("design.py", tmp_path, monkeypatch)["ranking"]["protocols"])
    assert ranking[0] in ("c = 30", "c = 300")
    assert {"c = 0.3", "c = 30000"} <= set(ranking[2:])


@pytest.mark.slow
def test_the_evidence_chooses_three_fret_states(tmp_path, monkeypatch):
    assert run("fret_states.py", tmp_path, monkeypatch)["comparison"]["best"] == "3 states"


@pytest.mark.slow
def test_the_transporter_s_protocols_are_ranked(tmp_path, monkeypatch):
    """The other three rest on whole fits of the transporter, of which tests/models makes one."""
    summaries = run("transporter.py", tmp_path, monkeypatch, "protocols")
    assert len(summaries["protocols"]["protocols"]) == 4


@pytest.mark.slow
def test_the_g3bp1_study_agrees_with_its_authors_table(tmp_path):
    shared("itc/files/g3bp1")
    assert main(["run", str(ROOT / "workflows/g3bp1.toml"), "--out", str(tmp_path), "--figures", "pdf"]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    found, contrasts = summary["parameters"], summary["contrasts"]
    published = {  # log10 Ka and dH, as intervals
        "wild type": ((5.596, 5.742), (-16.79, -15.93)),
        "YY": ((5.600, 5.761), (-20.15, -18.5)),
        "H31A": ((4.557, 5.134), (-15.4, -9.6)),
        "USP10, pH 5.6": ((6.117, 6.641), (-19.45, -15.98)),
    }
    for name, (affinity, enthalpy) in published.items():
        assert affinity[0] < 6 - np.log10(found[f"Kd[{name}]"]["q50"]) < affinity[1]
        assert enthalpy[0] < found[f"dH[{name}]"]["q50"] < enthalpy[1]
    for name, ddG in {"YY": -0.02, "H31A": 1.11, "L9A": 1.34}.items():
        assert contrasts[f"dG[{name}]"]["q2.5"] < ddG < contrasts[f"dG[{name}]"]["q97.5"]
    assert contrasts["dG[F3A L9A]"]["limit"]["side"] == ">"
    (freed,) = (each for each in summary["refits"] if each["title"] == "With baselines free")
    assert freed["parameters"]["Kd[wild type]"]["q2.5"] > found["Kd[wild type]"]["q97.5"]
    assert len([*tmp_path.rglob("*.pdf")]) > 12


@pytest.mark.slow
def test_three_instruments_agree_or_the_wrong_one_is_named(tmp_path, monkeypatch):
    summaries = run("three_instruments.py", tmp_path, monkeypatch)
    said = {
        name: next(f for f in each["findings"] if f["check"] == "conflict")
        for name, each in summaries.items()
    }
    assert (said["agreeing"]["level"], said["conflicting"]["level"]) == ("info", "warn")
    (row,) = summaries["conflicting"]["headline"]
    assert {"Kd", "dH", "ka", "kd"} <= row["quantities"].keys()
    assert row["quantities"]["Kd"]["conflict"]["anisotropy"] == pytest.approx(0.55, rel=0.15)
    assert "suspect anisotropy" in said["conflicting"]["message"]
    assert (
        summaries["agreeing"]["parameters"]["dG"]["q2.5"]
        < -9.5
        < summaries["agreeing"]["parameters"]["dG"]["q97.5"]
    )

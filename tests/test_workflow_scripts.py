"""The studies in workflows/ run, and show what they say they show."""

import json
import runpy
import sys
from pathlib import Path

import pytest


def run(name, folder, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, str(folder)])
    runpy.run_path(str(Path(__file__).parents[1] / "workflows" / name))
    return {path.parent.name: json.loads(path.read_text()) for path in folder.glob("*/summary.json")}


def test_concentration_errors_set_the_width_of_dH(tmp_path, monkeypatch):
    summaries = run("concentration_errors.py", tmp_path, monkeypatch)
    loose, tight = (summaries[f"{percent}_percent"]["parameters"]["dH"] for percent in (10, 2))
    # The heats fix the ratio of the concentrations, so both errors measure one scale, which dH inherits.
    added = (loose["sd"] / loose["mean"]) ** 2 - (tight["sd"] / tight["mean"]) ** 2
    assert added == pytest.approx((0.1**2 - 0.02**2) / 2, rel=0.1)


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

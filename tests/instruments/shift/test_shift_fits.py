"""Whole fits of wells and plates: against curves that are made here, and measured ones with known answers."""

import csv

import families
import numpy as np
import pytest
from cases import shared
from families import R
from scipy.special import expit

import mechfit as mf
from mechfit.assays import WellMelt

T = np.arange(25.0, 96)


def unfolded(Tm, dH=120):
    return expit(dH / R * (1 / (Tm + 273.15) - 1 / (T + 273.15)))


def dye(Tm, seed=0, height=5000):
    """It fades by 2% a degree, and has a high start."""
    signal = 1000 + 400 * np.exp((25 - T) / 10) + height * unfolded(Tm) * np.exp(0.02 * (Tm - T))
    return signal + np.random.default_rng(seed).normal(0, 10, len(T))


def table(file, out, **settings):
    mf.batch("thermal_shift", file, out, settings=settings, progress=False)
    with (out / "table.csv").open(encoding="utf-8-sig") as opened:
        return {row["name"]: row for row in csv.DictReader(opened)}


def interval(row, quantity):
    cells = (row[f"{quantity} {end}(degC)"] for end in ("low ", "", "high "))
    return [float(each) if each else None for each in cells]


def test_a_plate_is_called_and_ranked_by_its_shifts(tmp_path):
    curves = [
        dye(55, 0),
        dye(55.2, 1),
        dye(54.8, 2),
        dye(61, 3),
        dye(51, 4),
        dye(96, 5),
        dye(55, 6, height=0),
    ]
    header = "Temperature,A1,A2,A3,A4,A5,A6,A7"
    np.savetxt(tmp_path / "a.csv", np.column_stack([T, *curves]), "%.1f", ",", header=header, comments="")
    (tmp_path / "layout.csv").write_text("well,sample\nA1:A3,DMSO\nA4,up\nA5,down\nA6,beyond\nA7,lost")
    rows = table(tmp_path / "a.csv", tmp_path / "out", layout=str(tmp_path / "layout.csv"))
    assert {row["verdict"] for row in rows.values()} == {"pass"}
    ranked = [(row["sample"], row["call"]) for row in rows.values()]
    assert ranked[:2] == [("up", "one transition"), ("down", "one transition")]
    assert ranked[2:4] == [("beyond", "incomplete"), ("lost", "no transition")]
    for well, Tm in {"A4": 61, "A5": 51}.items():
        for quantity, truth in {"Tm": Tm, "ΔTm": Tm - 55}.items():
            low, _, high = interval(rows[well], quantity)
            assert truth - 1 < low < truth < high < truth + 1
        assert Tm - 0.6 < interval(rows[well], "Tm_derivative")[1] < Tm
    low, *others = interval(rows["A6"], "Tm")
    assert 88 < low < 96 and others == [None, None]
    assert interval(rows["A7"], "Tm") == interval(rows["A7"], "Tm_derivative") == [None] * 3


@pytest.mark.slow
def test_two_transitions_are_found_whatever_their_quantities_are_called():
    signal = 0.9 - 0.05 * unfolded(48) + 0.1 * unfolded(66) + np.random.default_rng(0).normal(0, 5e-4, len(T))
    well = WellMelt(temperature=T, signal=signal)
    usual = families.fit("thermal_shift", well)
    assert families.covers(usual, {"Tm": 66, "Tm1": 48, "Tm2": 66, "dH1_unfolding": 120})
    assert [each["outcome"] for each in usual.summary["calls"].values()] == ["two transitions"]
    families.assert_only_the_names_differ(usual, families.fit(families.renamed("thermal_shift"), well))


@pytest.mark.slow
def test_a_falling_signal_is_not_passed_as_a_dye_without_a_transition():
    well = WellMelt(temperature=T, signal=7000 - dye(55) - 20 * T)
    assert "probe" in families.warnings(families.fit("thermal_shift", well))
    assert families.covers(families.fit("thermal_shift", well, settings={"probe": "intrinsic"}), {"Tm": 55})


@pytest.mark.slow
def test_the_measured_plate_gives_its_known_answers(tmp_path):
    """Its wells with protein are the first three of every six."""
    file = shared("screens/dsf/plate.csv")
    rows = table(file, tmp_path)
    for well, steepest in {"A1": 73.3, "A2": 73.2, "A3": 73.3}.items():
        low, middle, high = interval(rows[well], "Tm")
        assert 73.0 < middle < 75.3  # the midpoints of a plain sigmoid, and of one that decays
        assert low < steepest and high > 75.1
        assert interval(rows[well], "Tm_derivative")[1] == pytest.approx(steepest, abs=0.15)
        assert (rows[well]["verdict"], rows[well]["call"]) == ("pass", "one transition")
    assert rows["any"]["call"] == "no transition"
    names = file.read_text("utf-8-sig").splitlines()[0].split(",")[1:]
    assert not [name for at, name in enumerate(names) if at % 6 > 2 and rows[name]["Tm (degC)"]]


@pytest.mark.slow
def test_the_measured_shapes_are_told_apart(tmp_path):
    rows = table(shared("screens/dsf/shapes.csv"), tmp_path)
    for well, both in {"A1": (47, 59), "A2": (44, 70)}.items():
        assert rows[well]["call"] == "two transitions"
        assert [interval(rows[well], name)[1] for name in ("Tm1", "Tm2")] == pytest.approx(both, abs=1.2)
    assert interval(rows["A3"], "Tm")[1] == pytest.approx(49.2, abs=0.5)
    assert interval(rows["A4"], "Tm") == [None] * 3

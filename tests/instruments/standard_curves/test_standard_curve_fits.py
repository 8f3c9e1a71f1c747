"""Whole fits, against Fieller's theorem, SciPy and real plates."""

import csv

import numpy as np
import pytest
from arranging import written
from cases import shared
from scipy import optimize, stats

import mechfit as mf

HEADER = ["sample", "concentration (ug/mL)", "dilution", "signal"]


def concentration(summary, name):
    return summary["specimens"][name]["parameters"]["concentration"]


def test_a_line_gives_fieller_s_interval(tmp_path):
    x = np.repeat([0, 20, 40, 60, 80, 100.0], 2)
    y = 0.1 + 0.01 * x + np.random.default_rng(0).normal(0, 0.02, len(x))
    rows = [HEADER, *(("std", a, 1, b) for a, b in zip(x, y, strict=True)), ("lysate", "", 5, 0.9)]
    summary = mf.fit(
        "standard_curve",
        written(tmp_path / "plate.csv", rows),
        settings={"shape": "line", "artefacts": "none"},
        priors={"noise_floor": "Fixed(1e6)"},
        sweep=False,
        progress=False,
    ).summary
    line = stats.linregress(x, y)
    sd = np.sqrt(np.sum((y - line.intercept - line.slope * x) ** 2) / (len(x) - 2))

    def t(at):
        error = sd * np.sqrt(1 + 1 / len(x) + (at - x.mean()) ** 2 / np.sum((x - x.mean()) ** 2))
        return (line.intercept + line.slope * at - 0.9) / error

    low, high = (
        5 * optimize.brentq(lambda at, p=p: stats.t.cdf(t(at), 10) - p, 0, 200) for p in (0.025, 0.975)
    )
    found = concentration(summary, "lysate")
    assert [found["q2.5"], found["q97.5"]] == pytest.approx([low, high], abs=0.06 * (high - low))
    assert (found["unit"], summary["verdict"]) == ("ug/mL", "pass")


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["4pl", "5pl"])
def test_a_competitive_assay_with_ninety_unknowns(tmp_path, shape):
    rng = np.random.default_rng(1)

    def signal(c):
        return (0.15 + 1.8 / (1 + (c / 30) ** 0.9) ** 0.7) * rng.lognormal(0, 0.03)

    truths = np.geomspace(0.3, 30_000, 90)
    rows = [HEADER, *(("std", c, 1, signal(c)) for c in np.repeat([0, *1000 / 3 ** np.arange(7)], 2))]
    rows += [("NSB", "", 1, 0.05), *((f"u{at}", "", 2, signal(c / 2)) for at, c in enumerate(truths))]
    path = written(tmp_path / "plate.csv", rows)
    summary = mf.fit("standard_curve", path, settings={"shape": shape}, progress=False).summary
    held = []
    for at, truth in enumerate(truths):
        found = concentration(summary, f"u{at}")
        if "limit" in found:
            held.append((truth < found["limit"]["value"]) == (found["limit"]["side"] == "<"))
        else:
            held.append(found["q2.5"] < truth < found["q97.5"])
            assert 2 * 1000 / 3**6 <= found["q50"] <= 2 * 1000
    assert summary["verdict"] == "pass" and np.mean(held) >= 0.92


@pytest.mark.slow
def test_the_real_plates(tmp_path):
    mf.batch("standard_curve", shared("screens/elisa/plates.csv"), tmp_path, progress=False)
    with (tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        rows = {row["name"]: row for row in csv.DictReader(file)}
    for patient, refit in enumerate([62.5, 71.8, 78.7, 137.3, 63.2, 36.1], start=1):
        row = rows[f"Plate 1 (Day 1) 1 Patient {patient}"]
        assert float(row["concentration"]) == pytest.approx(refit, rel=0.04)
    controls = {name: row for name, row in rows.items() if row["call"] == "control"}
    held = [
        float(row["concentration low"] or 0)
        <= float(name.split()[-1])
        <= float(row["concentration high"] or "inf")
        for name, row in controls.items()
        if row["concentration low"] or row["concentration high"]
    ]
    print(f"{sum(held)} of {len(controls)} controls hold their known concentration")
    assert len(controls) == 84 and sum(held) >= 0.9 * 84

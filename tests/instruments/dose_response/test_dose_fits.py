"""Whole fits of simulated curves."""

from pathlib import Path

import numpy as np
import pytest
from arranging import written
from dosing import DOSES, left, plate
from scipy import optimize, stats

import mechfit as mf
from mechfit.assays import Doses

NOISE = np.random.default_rng(1).normal(0, 2, (6, len(DOSES)))
PLAIN = {"artefacts": "none"}


def fitted(response, dose=DOSES, run=None, settings=PLAIN, **arguments):
    record = Doses(dose=dose, response=response, run=run, scale="percent", direction="falling")
    result = mf.fit("dose_response", record, settings=settings, sweep=False, progress=False, **arguments)
    (call,) = result.summary["calls"].values()
    return call["outcome"], result.summary["parameters"]


def holds(parameter, truth):
    return not (parameter.get("limit") or parameter.get("withheld")) and (
        parameter["q2.5"] < truth < parameter["q97.5"]
    )


def test_each_kind_of_curve_gets_its_call_and_only_an_active_one_a_potency():
    response = 100 * left(DOSES, 0.1, 1.3, 0.3) + NOISE[0]
    call, found = fitted(response)
    plain, _ = optimize.curve_fit(
        lambda x, top, *rest: top * left(x, *rest), DOSES, response, [100, 0.1, 1, 0.3]
    )
    assert call == "active"
    assert found["IC50"]["q50"] == pytest.approx(plain[1], rel=0.05)
    assert holds(found["IC50_absolute"], 0.1 * (0.7 / 0.2 - 1) ** (1 / 1.3))
    assert holds(found["AUC"], 100 * left(np.geomspace(DOSES.min(), DOSES.max(), 999), 0.1, 1.3, 0.3).mean())

    call, found = fitted(100 + NOISE[1])
    assert call == "inactive"
    assert all(found[name]["withheld"] for name in ("IC50", "pIC50", "IC50_absolute", "hill"))
    assert holds(found["effect_at_top_dose"], 0)

    for IC50, side, least, most in (15, ">", 1, 10), (1e-4, "<", DOSES.min(), 0.002):
        call, found = fitted(100 * left(DOSES, IC50) + NOISE[2])
        limit = found["IC50"]["limit"]
        assert (call, limit["side"]) == ("incomplete", side)
        assert least <= limit["value"] <= most
        assert found["pIC50"]["limit"]["value"] == pytest.approx(6 - np.log10(limit["value"]))


@pytest.mark.slow
def test_the_interval_of_several_days_is_that_of_their_mean():
    logs = np.array([-1.3, -0.8, -1.1, -0.7, -1.2, -0.9])
    response = (100 * left(DOSES, 10 ** logs[:, None]) + NOISE / 2).ravel()
    days = np.repeat(np.arange(6), len(DOSES))
    _, found = fitted(response, np.tile(DOSES, 6), days, settings={})
    expected = stats.t.interval(0.95, 5, 6 - logs.mean(), stats.sem(logs))
    assert found["pIC50"]["q50"] == pytest.approx(np.mean(expected), abs=0.03)
    # The prior for the days' scatter is worth a few degrees of freedom.
    assert 0.7 < (found["pIC50"]["q97.5"] - found["pIC50"]["q2.5"]) / np.ptp(expected) < 1.2


@pytest.mark.slow
def test_tied_or_fixed_plateaus_measure_a_curve_that_free_ones_only_bound():
    response = 100 * left(DOSES, 6) + NOISE[0] / 2
    assert fitted(response)[0] == "incomplete"
    tied = fitted(response, settings=PLAIN | {"plateaus": "controls"})
    fixed = fitted(response, priors={"top": "Fixed(100)", "bottom": "Fixed(0)"})
    for call, found in tied, fixed:
        assert call == "active"
        assert holds(found["IC50"], 6)


@pytest.mark.slow
def test_samples_can_share_their_plateaus():
    potencies = {"strong": 0.02, "weak": 5}
    rows = [
        [name, *(100 * left(DOSES, potencies[name], 1, 0.4) + NOISE[at] / 2)]
        for at, name in enumerate(potencies)
    ]
    written("t.csv", [["sample", *(f"{dose} uM" for dose in DOSES)], *rows])
    result = mf.fit("dose_response", "t.csv", by="sample", settings={"plateaus": "shared"}, sweep=False)
    assert holds(result.summary["parameters"]["bottom"], 40)
    assert holds(result.summary["parameters"]["IC50[weak]"], 5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "share", "truth"),
    [
        (
            "asymmetric",
            lambda x: (1 + (x / 0.02) ** 2) ** -0.3,
            {"IC50": 0.02 * (2 ** (1 / 0.3) - 1) ** 0.5, "asymmetry": 0.3},
        ),
        (
            "biphasic",
            lambda x: 0.4 * left(x, 0.005) + 0.6 * left(x, 1, 2),
            {"IC50": 0.005, "IC50_second": 1, "first_share": 0.4},
        ),
    ],
)
def test_the_other_shapes_recover_their_truth(shape, share, truth):
    dose = np.tile(np.geomspace(1e-4, 30, 20), 3)
    call, found = fitted(100 * share(dose) + NOISE.ravel() / 2, dose, settings={"shape": shape})
    assert call == "active"
    assert all(holds(found[name], value) for name, value in truth.items())


@pytest.mark.slow
def test_the_errors_of_the_controls_widen_the_absolute_potency_and_not_the_relative_one():
    signal = plate("p", {"a": 0.1}, noise=0.005)
    widths = []
    for scatter in 0, 150:
        signal[:, 0] += scatter * np.array([1, -1, -1, 1, 1, -1, -1, 1])
        written(
            "p.csv",
            [["", *range(1, 13)], *([row, *own] for row, own in zip("ABCDEFGH", signal, strict=True))],
        )
        result = mf.fit("dose_response", "p.csv", settings=PLAIN | {"layout": "p_layout.csv"}, sweep=False)
        found = result.summary["parameters"]
        widths.append(
            [np.log(found[name]["q97.5"] / found[name]["q2.5"]) for name in ("IC50", "IC50_absolute")]
        )
    relative, absolute = np.divide(widths[1], widths[0])
    assert relative < 1.2
    assert absolute > 1.4


@pytest.mark.slow
def test_a_cliff_at_the_top_is_not_lost_as_a_failed_well():
    flat = 100 + NOISE[:2]
    assert fitted(np.where(DOSES[0] == DOSES, 3, flat[0]), settings={})[0] == "incomplete"
    flat[1, :2] = 3, 10
    assert (
        fitted(flat.ravel(), np.tile(DOSES, 2), np.repeat([1, 2], len(DOSES)), settings={})[0] == "incomplete"
    )


@pytest.mark.slow
def test_a_batch_takes_fixed_plateaus(without_workers):
    written(
        "t.csv", [["sample", *(f"{dose} uM" for dose in DOSES)], ["a", *(100 * left(DOSES, 0.1) + NOISE[0])]]
    )
    priors = {"top": "Fixed(100)", "bottom": "Fixed(0)"}
    mf.batch("dose_response", "t.csv", "out", by="sample", priors=priors, settings=PLAIN, progress=False)
    assert ",pass,active," in Path("out/table.csv").read_text("utf-8")

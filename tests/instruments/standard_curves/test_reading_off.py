"""Samples read off a curve that is known exactly, where the right answers can be worked out by hand."""

import numpy as np
import pytest

import mechfit as mf
from mechfit.assays import Standards
from mechfit.instruments.standard_curves import findings, policy, wells
from mechfit.instruments.standard_curves.wells import Content, Well

DRAWS = 2048
LEVELS = np.repeat([0, 1, 3, 10, 30, 100], 2)
SD = 0.2


def plate(rows, *, sign=1, slope=1.0, allowed=False):
    """Each row is a name, a dilution, its signals and perhaps a known concentration."""
    every = [
        Well(
            name=name,
            dilution=dilution,
            signal=sign * signal,
            concentration=known[0] if known else np.nan,
            content=Content.CONTROL if known else Content.UNKNOWN,
            place=f"line {at}",
        )
        for at, (name, dilution, signals, *known) in enumerate(rows)
        for signal in signals
    ]
    grid = np.tile(np.geomspace(1 / policy.BEYOND, 100 * policy.BEYOND, policy.GRID), (DRAWS, 1))
    fit = mf.ExperimentFit(
        experiment=Standards(concentration=LEVELS, signal=sign * LEVELS, _samples=wells.samples(every)),
        options={},
        sound=True,
        posterior={},
        prior={},
        predicted={},
        outliers={},
        exposed={
            "grid": grid,
            "curve": sign * slope * grid,
            "noise": np.full(grid.shape, SD),
            "pipetting": np.zeros(DRAWS),
            "allowed": np.full((DRAWS, 4), allowed),
        },
    )
    said = findings.of_the_plate(fit)
    specimens = {each.name: each for each in said if isinstance(each, mf.Specimen)}
    return specimens, {each.check: each for each in said if isinstance(each, mf.Finding)}


def interval(specimen):
    amount = specimen.amounts["concentration"]
    assert not (amount.limit or amount.withheld)
    return np.quantile(amount.draws, [0.025, 0.975])


def warnings(specimen):
    return [each.check for each in specimen.findings if each.level == "warn"]


@pytest.mark.parametrize("sign", [1, -1])
def test_an_interval_is_that_of_the_mean_times_the_dilution(sign):
    found, _ = plate([("a", 10, [4.9, 5.1])], sign=sign)
    assert interval(found["a"]) == pytest.approx(10 * (5 + np.array([-1, 1]) * 1.96 * SD / 2**0.5), rel=0.003)


def test_dilutions_that_agree_are_weighed_by_their_precision():
    found, _ = plate([("a", 1, [8.0, 8.0]), ("a", 2, [4.0, 4.0]), ("a", 100, [0.1, 0.1])])
    error = SD / 2**0.5 / np.hypot(1, 1 / 2)
    assert np.ptp(interval(found["a"])) == pytest.approx(2 * 1.96 * error, rel=0.08)
    assert warnings(found["a"]) == []


@pytest.mark.parametrize("sign", [1, -1])
def test_beyond_the_standards_there_is_only_a_bound(sign):
    rows = [("low", 5, [0.1, 0.2]), ("high", 5, [130, 130.1]), ("just low", 1, [0.9, 0.95])]
    found, _ = plate(rows, sign=sign)
    limits = {name: each.amounts["concentration"].limit for name, each in found.items()}
    assert limits == {
        "low": ("<", pytest.approx(5)),
        "high": (">", pytest.approx(500)),
        "just low": ("<", pytest.approx(0.925 + 1.96 * SD / 2**0.5, rel=0.005)),
    }
    assert [each.call.outcome.name for each in found.values()] == [
        "below range",
        "above range",
        "below range",
    ]


def test_the_lower_limit_is_where_the_error_is_a_quarter():
    found, _ = plate([("a", 1, [0.02])], slope=0.1)
    assert found["a"].amounts["concentration"].limit == ("<", pytest.approx(SD / 0.1 / 0.25, rel=0.01))


def test_flat_standards_give_no_numbers():
    found, said = plate([("a", 1, [0.05])], slope=0.001)
    assert (found["a"].amounts["concentration"].withheld, said["no_response"].level) == (True, "warn")


def test_a_failed_well_costs_only_its_sample():
    rows = [
        ("two", 1, [20, 35]),
        ("three", 1, [20, 20.1, 35]),
        ("sound", 1, [20, 20.1]),
        ("none", 1, [np.nan]),
    ]
    found, said = plate(rows, allowed=True)
    low, high = interval(found["two"])
    assert low < 20 and high > 35
    assert interval(found["three"]) == pytest.approx(interval(found["sound"]), rel=0.02)
    assert [warnings(each) for each in found.values()] == [["replicates"], [], [], ["missing"]]
    assert {each.level for each in said.values()} == {"info"}


def test_a_hook_is_never_a_number_that_passes():
    rows = [("mild", 1, [30, 30]), ("mild", 10, [6, 6]), ("deep", 1, [30, 30]), ("deep", 10, [150, 150])]
    found, _ = plate(rows, allowed=True)
    low, high = interval(found["mild"])
    assert low < 30 and high > 60
    assert found["deep"].amounts["concentration"].withheld
    assert [warnings(each) for each in found.values()] == [["parallelism"]] * 2


@pytest.mark.parametrize(("recovery", "level"), [(1.0, "info"), (0.88, "info"), (0.6, "warn")])
def test_controls_that_are_off_widen_every_interval_and_shift_none(recovery, level):
    controls = [("QC", 1, [recovery * known] * 2, known) for known in (20, 50, 80)]
    found, said = plate([*controls, ("a", 1, [40 * recovery] * 2)], allowed=True)
    low, high = interval(found["a"])
    assert low < 40 < high and (high < 1.05 * low) == (recovery == 1)
    assert np.median(found["a"].amounts["concentration"].draws) == pytest.approx(40 * recovery, rel=0.01)
    assert np.median(found["QC 50"].amounts["recovery"].draws) == pytest.approx(100 * recovery, rel=0.01)
    assert said["recovery"].level == level


def test_one_wrong_control_is_named_and_does_not_excuse_itself():
    controls = [("QC", 1, [known] * 2, known) for known in (20, 30, 50, 80)]
    found, said = plate([*controls, ("odd", 1, [20, 20], 40), ("a", 1, [40, 40])], allowed=True)
    assert interval(found["odd"])[1] < 22 and np.ptp(interval(found["a"])) < 2
    assert (warnings(found["odd"]), said["recovery"].level) == (["recovery"], "info")

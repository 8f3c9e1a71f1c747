"""A plate's controls: the scale that they set, its uncertainty, and the patterns that they show."""

from pathlib import Path

import numpy as np
import pytest
from arranging import gathered, only, refusal, said, written
from dosing import DOSES, ROWS, left, plate
from scipy import stats

from mechfit.instruments.dose_response import levels, policy
from mechfit.instruments.dose_response.levels import Pattern

WELLS = [f"{row}{column}" for row in ROWS for column in (1, 2, 12, 23, 24)]
WHERE = levels.places(WELLS, [])


def read(**settings):
    return only("dose_response", "p.csv", layout="p_layout.csv", **settings)


@pytest.mark.parametrize(
    ("roles", "high", "low"),
    [
        (("vehicle", "positive control"), 1000, 100),
        (("DMSO", "blank"), 1000, 100),
        (("negative control", "positive control"), 1000, 100),
        (("positive control", "negative control"), 1000, 100),  # as an enzyme's assay names them
        (("0% inhibition", "100% inhibition"), 1000, 100),
        (("vehicle", "blank"), 100, 1000),  # a substrate that is used up
        (("vehicle", "empty"), 1000, 0),
    ],
)
def test_signals_become_percentages_of_the_control_however_the_controls_are_named(roles, high, low):
    plate("p", {"a": 0.1}, high=high, low=low, roles=roles)
    record = read().record
    np.testing.assert_allclose(record.response, 100 * left(record.dose, 0.1), atol=0.01)
    assert record.direction == "falling"


def test_a_full_effect_that_raises_the_signal_is_a_hundred_per_cent():
    plate("p", {"a": 0.1}, high=100, low=1000)
    record = read().record
    np.testing.assert_allclose(record.response, 100 - 100 * left(record.dose, 0.1), atol=0.01)
    assert record.direction == "rising"


def test_the_plate_gets_its_z_prime_and_the_sample_the_errors_of_its_controls():
    signal = plate("p", {"a": 0.1}, noise=0.05)
    high, low = signal[:, 0], signal[:, -1]
    window = high.mean() - low.mean()
    experiment = read()
    assert f"Z′ is {1 - 3 * (high.std(ddof=1) + low.std(ddof=1)) / window:.2f}." in said(experiment)
    # Besides, controls that are all on the rim cannot show how far that differs from the middle.
    of_the_means = 100 * np.array([stats.sem(low), stats.sem(high)]) / window
    assert np.all(experiment.record._control_errors > of_the_means)
    assert experiment.record._control_errors[0] < 1.5 * of_the_means[0]


def test_a_gradient_that_the_controls_show_is_named_and_taken_out():
    plate("p", {"a": 0.1}, low=0, noise=0.005, pattern=np.linspace(0.85, 1.15, 8)[:, None])
    experiment = read()
    assert "the last row reads about 30% higher than the first" in said(experiment)
    record = experiment.record
    np.testing.assert_allclose(record.response, 100 * left(record.dose, 0.1), atol=2)


def test_controls_that_overlap_or_do_not_work_are_a_warning():
    plate("p", {"a": 0.1}, noise=0.25)
    assert "Z′ is below zero" in said(read(), "warn")
    plate("p", {"a": 0.1}, high=1000, low=999.99, pattern=np.random.default_rng(0).normal(1, 0.05, (8, 12)))
    assert "read like the untreated ones" in said(read(), "warn")


def test_the_signals_can_be_fitted_as_they_are():
    signal = plate("p", {"a": 0.1}, noise=0.02)
    np.testing.assert_allclose(read(scale="raw").record.response, signal[:, 1:-1].ravel(), atol=1e-3)


def test_the_controls_that_bear_a_cell_line_s_name_serve_it_alone():
    lines = ["cell line,compound,dose (uM),signal"]
    for cells, level in {"bright": 5000, "dim": 300}.items():
        lines += [f"{cells},DMSO,,{level + miss}" for miss in (-1, 0, 1)]
        lines += [f"{cells},drug,{dose},{level * left(dose, 0.1)}" for dose in DOSES]
    Path("t.csv").write_text("\n".join(lines))
    found = gathered("dose_response", "t.csv", by="cell line,compound")
    assert list(found) == ["bright drug", "dim drug"]
    for each in found.values():
        np.testing.assert_allclose(each.record.response, 100 * left(DOSES, 0.1))


def test_the_patterns_have_the_probabilities_that_a_plain_sum_gives():
    values = 1000 * (1 - 0.03 * WHERE[:, Pattern.RIM]) + np.random.default_rng(1).normal(0, 40, len(WELLS))
    found = levels.level(values, WHERE)
    combinations = np.array(list(np.ndindex(2, 2, 2)))[:, [0, 1, 2, 2]]
    evidence = []
    for present in combinations:
        shapes = policy.PATTERN_SIZE * values.mean() * WHERE * present
        shared = 1e4**2 + shapes @ shapes.T
        densities = [
            stats.multivariate_normal(np.full(len(values), 1000), shared + sd**2 * np.eye(len(values))).pdf(
                values
            )
            for sd in np.geomspace(25, 70, 15)
        ]
        evidence.append(np.sum(densities) * stats.bernoulli(policy.PATTERN).pmf(present[:3]).prod())
    np.testing.assert_allclose(found.probabilities, np.average(combinations, 0, evidence), atol=0.01)


def test_an_edge_effect_is_told_from_failed_wells_and_from_noise():
    rng = np.random.default_rng(0)
    noisy = rng.normal(1000, 30, (100, len(WELLS)))
    clean = [levels.level(each, WHERE) for each in noisy]
    assert sum(each.probabilities.max() >= policy.FOUND or each.failed.any() for each in clean) <= 2
    values = noisy[0] * (1 - 0.3 * WHERE[:, Pattern.RIM])
    values[37] = 20
    found = levels.level(values, WHERE)
    assert np.flatnonzero(found.failed).tolist() == [37]
    assert found.sizes[Pattern.RIM] == pytest.approx(-300, abs=20)


@pytest.mark.parametrize("heading", ["inhibition (%)", "response"])
def test_a_vehicle_that_reads_next_to_nothing_is_not_divided_by(heading):
    effect = 100 - 100 * left(DOSES, 0.1)
    rows = [["drug", *each] for each in zip(DOSES, effect, strict=True)]
    written("t.csv", [["compound", "dose (uM)", heading], ["DMSO", 0, -1.3], *rows])
    experiment = only("dose_response", "t.csv")
    np.testing.assert_allclose(experiment.record.response, effect)
    assert "Not used" in said(experiment)


def test_raw_signals_are_not_taken_for_fractions():
    plate("p", {"a": 0.1})
    assert "their scale is fraction" in str(
        refusal("dose_response", "p.csv", layout="p_layout.csv", scale="fraction")
    )

"""Plates that were simulated without sight of the model's priors."""

import pytest
from everyday import PLATES
from everyday.measuring import CLEAN, NO_SIGNAL, Share
from everyday.measuring_plates import Figures, coverage, measure, misleading

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("assay", ["elisa", "bradford"])]
HELD_OUT = 6000


def rows_of(assay, kinds, plates):
    seeds = range(HELD_OUT, HELD_OUT + plates)
    figures = Figures([measure(assay, kind, seed) for kind in kinds for seed in seeds])
    print(figures)
    return figures.by_kind


def test_clean_plates_pass_and_cover_the_truth(assay):
    rows = rows_of(assay, [CLEAN], 12)[CLEAN]
    assert coverage(rows).value >= 0.92
    assert Share.of(row.verdict == "pass" for row in rows).value >= 0.9


def test_faulty_plates_seldom_pass_with_the_truth_outside_the_interval(assay):
    by_kind = rows_of(assay, [kind for kind in PLATES[assay].kinds if kind not in (CLEAN, NO_SIGNAL)], 4)
    assert misleading([row for rows in by_kind.values() for row in rows]).value <= 0.1
    assert not [kind for kind, rows in by_kind.items() if misleading(rows).value > 0.25]


def test_samples_with_nothing_in_them_get_no_number(assay):
    assert all(row.answer.ends < 2 for row in rows_of(assay, [NO_SIGNAL], 2)[NO_SIGNAL])

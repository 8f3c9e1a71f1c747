"""Plates that were simulated without sight of the model's priors, with least squares beside them."""

import pytest
from everyday import PLATES
from everyday.measuring import CLEAN, NO_SIGNAL, Share
from everyday.measuring_plates import Figures, coverage, measure, misleading, numbers_from_nothing

pytestmark = pytest.mark.slow
HELD_OUT = 6000


def rows_by_kind(kinds, plates):
    seeds = range(HELD_OUT, HELD_OUT + plates)
    figures = Figures([measure("dose_plate", kind, seed) for kind in kinds for seed in seeds])
    print(figures)
    return figures.by_kind


def test_clean_plates_pass_and_cover_the_truth():
    rows = rows_by_kind([CLEAN], 12)[CLEAN]
    assert coverage(rows).value >= 0.92
    assert Share.of(row.verdict == "pass" for row in rows).value >= 0.9


def test_faulty_plates_seldom_pass_with_the_truth_outside_the_interval():
    by_kind = rows_by_kind([kind for kind in PLATES["dose_plate"].kinds if kind not in (CLEAN, NO_SIGNAL)], 4)
    assert misleading([row for rows in by_kind.values() for row in rows]).value <= 0.1
    assert not [kind for kind, rows in by_kind.items() if misleading(rows).value > 0.25]


def test_plates_without_a_hit_get_no_number():
    assert numbers_from_nothing(rows_by_kind([NO_SIGNAL], 12)[NO_SIGNAL]).value <= 0.01

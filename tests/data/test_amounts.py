"""The concentration in a heading."""

import pytest

from mechfit.data.table.amounts import Amount, stated


@pytest.mark.parametrize(
    ("heading", "amount"),
    [
        ("5 µM", Amount(5, "uM", "")),
        ("[I] = 2,5 mM", Amount(2.5, "mM", "I")),
        ("mAb2_12.5nM", Amount(12.5, "nM", "mAb2")),
        ("Well A3 (4 mM)", Amount(4, "mM", "Well A3")),
        ("IgG 10 µg/mL rep 2", Amount(10, "ug/mL", "IgG rep 2")),
        ("1,000 nM", Amount(1000, "nM", "")),
        ("1e-7 M", Amount(1e-7, "M", "")),
        ("mAb-7 100", Amount(100, "", "mAb-7")),
        ("no inhibitor", Amount(0, "", "")),
        ("340 nm", None),
        ("mAb-7", None),
        ("5 uM with 2 mM ATP", None),
        ("rate (2 uM/s)", None),
    ],
)
def test_a_heading_s_concentration(heading, amount):
    assert stated(heading) == amount


def test_a_bare_number_needs_a_unit_unless_it_is_zero():
    assert stated("50").converted("uM", {}) is None
    assert stated("50").converted("uM", {"unit": "nM"}) == pytest.approx(0.05)
    assert stated("0").converted("uM", {}) == 0

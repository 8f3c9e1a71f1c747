"""Tables as people type them give the samples and the doses of the clean table, or say why not."""

import numpy as np
import pytest
from arranging import batched, written

from mechfit.errors import InputError

DOSES = np.array([0.001, 0.01, 0.1, 1, 10])  # uM
CURVES = {
    "5-FU": [99.0, 90.5, 51.0, 9.5, 1.5],
    "NA": [101.0, 97.0, 76.5, 24.0, 3.5],
    "1": [98.0, 99.5, 91.0, 48.5, 9.0],
}


def by_reading(heading, doses, last=()):
    """`last` is the heading of a further column, and what it holds."""
    rows = [[name, *each, *last[1:]] for name, own in CURVES.items() for each in zip(doses, own, strict=True)]
    return [["compound", heading, "response", *last[:1]], *rows]


def by_row(corner, doses):
    return [[corner, *doses], *([name, *own] for name, own in CURVES.items())]


def by_column(heading, doses):
    return [[heading, *CURVES], *zip(doses, *CURVES.values(), strict=True)]


@pytest.mark.parametrize(
    "rows",
    [
        by_reading("conc nM", 1000 * DOSES),
        by_reading("Drug concentration (nM)", 1000 * DOSES),
        by_reading("dose", 1000 * DOSES, ["unit", "nM"]),
        by_reading("conc", 1000 * DOSES, ["conc_unit", "nM"]),
        by_reading("log[dose]", np.log10(DOSES) - 6),
        by_reading("dose (log M)", np.log10(DOSES) - 6),
        by_reading("concentration log10 (nM)", np.log10(DOSES) + 3),
        by_row("compound", DOSES),
        by_row("", DOSES),
        by_row("Substanz", DOSES),
        [[*row, "nM" if at else "unit"] for at, row in enumerate(by_row("compound", 1000 * DOSES))],
        [["By M Smith, log book 3"], *by_row("compound", DOSES)],
        by_row("Compound / conc (nM)", 1000 * DOSES),
        [["", "Concentration (nM)"], *by_row("sample", 1000 * DOSES)],
        by_column("dose (uM)", DOSES),
        by_column("[Agonist] M", DOSES / 1e6),
        by_column("log[Inhibitor] M", np.log10(DOSES) - 6),
    ],
)
def test_it_gives_the_clean_tables_samples(rows):
    found = batched("dose_response", written("t.csv", rows))
    assert list(found) == list(CURVES)
    for name, record in found.items():
        assert record.dose == pytest.approx(DOSES)
        assert record.response == pytest.approx(CURVES[name])


@pytest.mark.parametrize(
    "rows", [by_column("log[drug] (M)", [0, -8, -7, -6, -5]), by_column("dose (uM)", ["DMSO", *DOSES[1:]])]
)
def test_the_vehicle_is_a_dose_of_zero(rows):
    found = batched("dose_response", written("t.csv", rows))
    assert found["NA"].dose == pytest.approx([0, *DOSES[1:]])


@pytest.mark.parametrize(
    ("rows", "cause", "settings"),
    [
        (by_reading("dose", DOSES / 1e6), "No unit", {"unit": "M"}),
        (by_row("compound", DOSES / 1e6), "No unit", {"unit": "M"}),
        (by_reading("logConc", np.log10(DOSES) + 3), "No unit", {"unit": "nM"}),
        (by_row("compound", [f"{150 * each:g} ug/mL" for each in DOSES]), "mass", {"molar_mass": "150kDa"}),
    ],
)
def test_a_doubtful_unit_is_asked_for(rows, cause, settings):
    with pytest.raises(InputError, match=cause):
        batched("dose_response", written("t.csv", rows))
    assert batched("dose_response", "t.csv", **settings)["NA"].dose == pytest.approx(DOSES)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (by_reading("-log dose (M)", 6 - np.log10(DOSES)), "logarithms"),
        (by_reading("log2 conc", np.log2(DOSES) + 12), "logarithms"),
        (by_row("compound", ["#REF!", *DOSES[1:]]), "column B holds numbers"),
        (by_row("compound", range(1, 6)), "Found no table"),  # these count the columns
        (by_row("compound", DOSES)[1:], "Found no table"),  # and this has no header
    ],
)
def test_other_numbers_are_not_taken_for_doses(rows, cause):
    with pytest.raises(InputError, match=cause):
        batched("dose_response", written("t.csv", rows))


@pytest.mark.parametrize(
    "rows",
    [
        [["Analyte", "Conc (nM)", "RelResp"], *by_reading("", 1000 * DOSES)[1:]],
        by_column("analyte (uM)", DOSES),
    ],
)
def test_report_points_are_told_apart_likewise(rows):
    rows = [["one" if cell == "1" else cell for cell in row] for row in rows]
    found = batched("steady_state", written("t.csv", rows))
    assert list(found) == ["5-FU", "NA", "one"]
    assert found["NA"].analyte == pytest.approx(DOSES)

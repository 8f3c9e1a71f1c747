"""A plate and its layout, for any model."""

import numpy as np
import openpyxl
import pytest
from arranging import gathered, only, refusal, said, written
from jax import Array

import mechfit as mf
from mechfit.formats.wells import ROWS

DOSES = [0.1, 0.3, 1, 3, 10]
SAMPLES = {"B": "WT", "C": "mut"}


def reading(row, column):
    """Each well has its own."""
    return 100 * (ROWS.index(row) + 1) + column + 0.5


def grid(cell, rows="ABCDEFGH", columns=range(1, 13), corner=""):
    return [[corner, *columns], *([row, *(cell(row, n) for n in columns)] for row in rows)]


def lettered():
    return written("plate.csv", grid(reading))


def bare():
    return written("plate.txt", [row[1:] for row in grid(reading)[1:]], "\t")


def listed():
    rows = ((f"{row}{n:02}", reading(row, n)) for row in "ABCDEFGH" for n in range(1, 13))
    return written("plate.csv", [("Well", "signal"), *rows])


def dose(row, n):
    return DOSES[n - 2] if row in SAMPLES and 2 <= n <= 6 else ""


def sample(row, n):
    return SAMPLES[row] if dose(row, n) else ""


def as_rows():
    rows = ((f"{row}{n}", name, dose(row, n)) for row, name in SAMPLES.items() for n in range(2, 7))
    return written("layout.csv", [("well", "sample", "ligand (uM)"), *rows])


def as_rows_and_columns():
    rows = (
        (name, row, n, f"{dose(row, n)}".replace(".", ","))
        for row, name in SAMPLES.items()
        for n in range(2, 7)
    )
    return written("layout.csv", [["Plate 3"], ("Compound", "Row", "Column", "Dose (µM)"), *rows], ";")


def stacked():
    return written("layout.csv", [["sample"], *grid(sample), [], ["Concentration (uM)"], *grid(dose)])


def side_by_side():
    part = {"rows": "BC", "columns": range(2, 7)}
    pairs = zip(grid(sample, corner="sample", **part), grid(dose, corner="ligand_uM", **part), strict=True)
    return written("layout.csv", [[*left, "", *right] for left, right in pairs])


def in_one_grid():
    return written(
        "layout.csv", grid(lambda *well: f"{sample(*well)} {1000 * dose(*well)} nM" if dose(*well) else "")
    )


def on_sheets_with_merged_cells():
    book = openpyxl.Workbook()
    book.active.title = "sample"
    for row in grid(lambda row, n: sample(row, n) if n == 2 else None):
        book.active.append(row)
    for line in 3, 4:
        book.active.merge_cells(f"C{line}:G{line}")
    sheet = book.create_sheet("dose (uM)")
    for row in grid(dose):
        sheet.append(row)
    book.save("layout.xlsx")
    return "layout.xlsx"


LAYOUTS = [as_rows, as_rows_and_columns, stacked, side_by_side, in_one_grid, on_sheets_with_merged_cells]


@pytest.mark.parametrize(
    ("plate", "layout"), [*((lettered, each) for each in LAYOUTS), (bare, as_rows), (listed, stacked)]
)
def test_every_form_of_plate_and_layout_gives_the_same(plate, layout):
    assert "WT and mut" in refusal("binding_curve", plate(), layout=layout()).message
    found = gathered("binding_curve", plate(), layout=layout(), by="sample")
    assert list(found) == ["WT", "mut"]
    for row, name in SAMPLES.items():
        np.testing.assert_allclose(found[name].record.ligand, DOSES)
        assert found[name].record.signal.tolist() == [reading(row, n) for n in range(2, 7)]
        assert not said(found[name], "warn")
        assert "are not in the layout" in said(found[name])


def test_a_plate_asks_for_its_layout():
    (remedy,) = refusal("binding_curve", lettered()).remedies
    assert remedy.steps[0].name == "layout"


class Kill(mf.Record):
    alive: Array = mf.column()
    drug: Array = mf.column("nM")
    cells: Array = mf.condition(default=1)


@mf.model
def kill(m, plate: Kill):
    m.param("a", mf.Normal(0, 1))


def test_a_user_s_record_on_1536_wells_with_a_condition_from_the_layout():
    plate = written("plate.csv", grid(reading, ROWS, range(1, 49)))
    rows = [(f"AE{n}:AF{n}", n, 500 if n < 46 else 2000) for n in range(43, 49)]
    found = gathered(kill, plate, layout=written("layout.csv", [("wells", "drug (uM)", "cells"), *rows]))
    assert {name: float(each.record.cells) for name, each in found.items()} == {
        "plate cells 500": 500,
        "plate cells 2000": 2000,
    }
    record = found["plate cells 2000"].record
    np.testing.assert_allclose(record.drug, np.repeat([46e3, 47e3, 48e3], 2))
    assert record.alive.tolist() == [reading(row, n) for n in (46, 47, 48) for row in ("AE", "AF")]


ROLES = [
    ("B7:C7", "vehicle", ""),
    ("A1:A3", "blank", ""),
    ("H1", "positive control", ""),
    ("H2", "empty", ""),
]


@pytest.mark.parametrize("has_a_column", [False, True])
def test_blanks_are_subtracted_and_vehicles_belong_to_every_sample(has_a_column):
    rows = [(f"{row}{n}", name, dose(row, n)) for row, name in SAMPLES.items() for n in range(2, 7)]
    if has_a_column:
        rows = [
            ("well", "sample", "ligand (uM)", "role"),
            *rows,
            *((well, "", "", role) for well, role, _ in ROLES),
        ]
    else:
        rows = [("well", "sample", "ligand (uM)"), *rows, *ROLES]
    found = gathered("binding_curve", lettered(), layout=written("layout.csv", rows), by="sample")
    assert list(found) == ["WT", "mut"]
    for row, name in SAMPLES.items():
        np.testing.assert_allclose(found[name].record.ligand, [*DOSES, 0, 0])
        raw = [*(reading(row, n) for n in range(2, 7)), reading("B", 7), reading("C", 7)]
        np.testing.assert_allclose(found[name].record.signal, np.subtract(raw, reading("A", 2)))
        assert "role is control: the wells H1" in said(found[name])


def test_a_blank_serves_only_the_sample_whose_name_it_bears():
    rows = [(f"{row}{n}", name, dose(row, n), "") for row, name in SAMPLES.items() for n in range(2, 7)]
    rows += [("B1", "WT", "", "blank"), ("B7", "mut", "", "blank")]
    layout = written("layout.csv", [("well", "sample", "ligand (uM)", "type"), *rows])
    found = gathered("binding_curve", lettered(), layout=layout, by="sample")
    np.testing.assert_allclose(found["WT"].record.signal, [1, 2, 3, 4, 5])
    np.testing.assert_allclose(found["mut"].record.signal, [95, 96, 97, 98, 99])


def test_a_blank_s_drift_is_taken_off_progress_curves():
    time = np.arange(6) * 60.0
    drift = 0.2 + 1e-4 * time
    columns = time, drift + 1e-3 * time, drift + 2e-3 * time, drift + 0.01, drift - 0.01
    plate = written("plate.csv", [("Time (s)", "A1", "A2", "B1", "B2"), *zip(*columns, strict=True)])
    layout = written("layout.csv", [["substrate (uM)", 1, 2], ["A", 10, 20], ["B", "blank", "blank"]])
    record = only("progress_curve", plate, layout=layout).record
    np.testing.assert_allclose(record.signal, 0.2 + 1e-4 * record.substrate * record.time)


def test_a_long_table_of_wells_takes_a_layout():
    rows = [(well, t, n * t) for n, well in enumerate(["A1", "A2", "A3"], start=1) for t in range(5)]
    plate = written("plate.csv", [("well", "time (min)", "signal"), *rows])
    layout = written("layout.csv", [("well", "substrate (uM)"), ("A3", 30), ("A1", 10)])
    record = only("progress_curve", plate, layout=layout).record
    np.testing.assert_allclose(record.signal, record.substrate / 10 * record.time / 60)
    assert record.curve.tolist() == [1] * 5 + [2] * 5


def test_a_plate_of_melts_is_never_pooled_unasked():
    celsius = np.arange(20, 90, 5)
    rows = ((t, t + 1, t + 2, t + 3) for t in celsius)
    plate = written("plate.csv", [("Temperature (°C)", "A1", "A2", "A3"), *rows])
    assert "A1, A2 and A3" in refusal("thermal_unfolding", plate).message
    for by in "well", "column", "sample":
        assert list(gathered("thermal_unfolding", plate, by=by)) == ["A1", "A2", "A3"]
    layout = written("layout.csv", [("well", "ligand (uM)"), ("A1", 0), ("A2", 5), ("A3", 50)])
    record = only("thermal_unfolding", plate, layout=layout).record
    assert record.ligand.tolist() == np.repeat([0, 5, 50], 14).tolist()


def test_a_code_and_an_excluded_well_are_left_out_of_a_plate():
    plate = written("plate.csv", grid(lambda *well: -9999 if well == ("B", 3) else reading(*well)))
    found = only("binding_curve", plate, layout=as_rows(), only="WT", exclude="b4")
    assert found.record.signal.tolist() == [reading("B", n) for n in (2, 5, 6)]
    assert "-9999 in the well B3" in said(found)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([("well", "ligand (uM)"), ("A1", 1), ("A1", 2)], "A1 is named twice"),
        ([("well", "ligand (uM)"), ("A1", 1), ("I1", 2)], "names I1, which the plate has no readings for"),
        ([("well", "ligand (uM)"), ("A1", 1), ("A0", 2)], "Line 3 has 'A0', which is no well"),
        ([("well", "ligand (uM)"), ("A1", 1), ("A2", 2), ("A3", "lots")], "well A3 has 'lots'"),
        ([("well", "ligand (uM)"), ("A1", 1), ("A2", 2, 5)], "Line 3 has 3 cells"),
        ([("well", "sample", "ligand (uM)"), ("A1", "WT", 1), ("A2", "WT", "")], "well A2 has no ligand"),
        ([("well", "ligand"), ("A1", 1), ("A2", 2)], "has no unit"),
        ([("well", "sample"), ("A1", "WT")], r"needs a column or a grid called ligand"),
        ([("ligand (uM)", "sample"), (1, "WT")], "needs a column called well"),
        ([("ligand (uM)", 1, 2), ("A", 1, 2), ("A", 3, 4)], "the row A again"),
    ],
)
def test_a_faulty_layout_is_refused_with_its_cause(rows, cause):
    assert cause in refusal("binding_curve", lettered(), layout=written("layout.csv", rows)).message


def test_two_reads_of_a_plate_give_its_anisotropy_each_less_its_own_blank():
    r = {n: 0.04 * n for n in range(2, 7)}

    def parallel(row, n):
        return 30 + 1000 * (1 + 2 * r[n]) if n in r else 30

    def perpendicular(row, n):
        return 70 + 1000 * (1 - r[n]) if n in r else 70

    plate = written("plate.csv", [["Parallel"], *grid(parallel), [], ["Perpendicular"], *grid(perpendicular)])
    rows = [("well", "ligand (uM)"), ("B1", "blank"), *((f"B{n}", dose("B", n)) for n in r)]
    record = only("anisotropy", plate, layout=written("layout.csv", rows)).record
    np.testing.assert_allclose([record.anisotropy, record.intensity], [list(r.values()), [3000] * 5])


def test_standards_may_share_a_plate_and_a_layout_with_the_curves():
    known = {f"B{n}": level for n, level in enumerate([0, 10, 20, 40, 80], start=1)}
    rows = [(t, 0.1 + 1e-3 * t, 0.1 + 2e-3 * t, *(0.1 + 0.02 * c for c in known.values())) for t in range(5)]
    plate = written("plate.csv", [("Time (s)", "A1", "A2", *known), *rows])
    wells = [("A1", 50, ""), ("A2", 100, ""), *((well, c, "standard") for well, c in known.items())]
    layout = written("layout.csv", [("well", "substrate (uM)", "role"), *wells])
    record = only("progress_curve", plate, layout=layout, standards=plate, standards_layout=layout).record
    assert (record.gain, np.unique(record.substrate).tolist()) == (pytest.approx(0.02), [50, 100])

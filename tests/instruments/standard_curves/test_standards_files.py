"""Plates as people write them give the same standards and samples."""

import numpy as np
import pytest
from arranging import gathered, only, refusal, said, written
from cases import shared

from mechfit.errors import InputError
from mechfit.instruments.standard_curves import wells

MODEL = "standard_curve"
LEVELS = [100, 50, 25, 12.5]
STANDARDS = [(level, signal) for level in LEVELS for signal in (level / 50 + 0.1, level / 50 + 0.12)]
EXPECTED = {
    "QC": (40, [(1, 0.9), (1, 0.93)]),
    "serum 7": (None, [(10, 1.3), (10, 1.34), (100, 0.22), (100, 0.23)]),
}
OTHERS = [(name, known or "", *pair) for name, (known, own) in EXPECTED.items() for pair in own]
ROWS = [("standard", level, 1, signal) for level, signal in STANDARDS] + OTHERS
HEADER = ["sample", "concentration (pg/mL)", "dilution", "signal"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(rows, **settings):
    return only(MODEL, written("plate.csv", rows), **settings)


def standards(experiment):
    record = experiment.record
    return sorted(zip(record.concentration.tolist(), record.signal.round(6).tolist(), strict=True))


def samples(experiment):
    return {
        each.name: (each.known, sorted((well.dilution, round(well.signal, 6)) for well in each.wells))
        for each in experiment.record._samples
    }


def assert_as_the_clean_table(experiment):
    assert standards(experiment) == [(level, round(signal, 6)) for level, signal in sorted(STANDARDS)]
    assert samples(experiment) == EXPECTED
    assert (experiment.record.unit, said(experiment, "warn")) == ("pg/mL", "")


def test_a_blank_of_a_patient_is_an_unknown_and_that_of_the_reagent_a_zero():
    experiment = read([HEADER, *ROWS, ("patient 3 blank", "", 1, 0.4), ("Reagent blank", "", 1, 0.1)])
    assert samples(experiment)["patient 3 blank"] == (None, [(1, 0.4)])
    assert [signal for level, signal in standards(experiment) if level == 0] == [0.1]


def side_by_side():
    pairs = zip(ROWS[::2], ROWS[1::2], strict=True)
    return [[*HEADER[:3], "OD 1", "OD 2"], *([*first, second[-1]] for first, second in pairs)]


def merged():
    rows = [(f"Std {row[1]}" if row[0] == "standard" else row[0], *row[1:]) for row in ROWS]
    return [HEADER, *(("", "", "", row[3]) if at % 2 else row for at, row in enumerate(rows))]


def with_roles():
    role = {"standard": "Standard", "QC": "Control"}
    return [
        ["Type", *HEADER],
        *([role.get(n, "Unknown"), "" if n == "standard" else n, *r] for n, *r in ROWS),
    ]


FORMS = {
    "clean": [HEADER, *ROWS],
    "other headings": [["Sample ID", "IL-6 (pg/mL)", "Dilution factor", "OD450"], *ROWS],
    "a description": [["Description", "Conc. [pg/mL]", "Fold dilution", "Absorbance"], *ROWS],
    "unknowns first": [HEADER, *ROWS[::-1]],
    "ratios": [HEADER, *((n, c, f"1:{d}" if d > 1 else "neat", s) for n, c, d, s in ROWS)],
    "fractions": [HEADER, *((n, c or "NA", 1 / d, s) for n, c, d, s in ROWS)],
    "no dilution of 1": [HEADER, *((n, c, "" if d == 1 else d, s) for n, c, d, s in ROWS)],
    "zeros for unknowns": [HEADER, *((n, c or 0, d, s) for n, c, d, s in ROWS)],
    "numbered standards": [HEADER, *((f"S{c:g}" if n == "standard" else n, c, d, s) for n, c, d, s in ROWS)],
    "units in cells": [
        ["sample", "concentration", *HEADER[2:]],
        *((n, c and f"{c} pg/mL", d, s) for n, c, d, s in ROWS),
    ],
    "from a stock": [
        HEADER,
        *((n, 100, 100 / c, s) if n == "standard" else (n, c, d, s) for n, c, d, s in ROWS),
    ],
    "remarks": [
        [*HEADER, "replicate", "calculated"],
        *((*row, at % 2 + 1, at * 1.37) for at, row in enumerate(ROWS)),
    ],
    "side by side": side_by_side(),
    "merged cells": merged(),
    "roles": with_roles(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_in_any_usual_form(form):
    assert_as_the_clean_table(read(FORMS[form]))


def test_semicolons_with_decimal_commas():
    rows = [[str(cell).replace(".", ",") for cell in row] for row in FORMS["clean"]]
    assert_as_the_clean_table(only(MODEL, written("plate.csv", rows, ";")))


def grid(title, column):
    cells = [row[column] for row in ROWS] + ["" if column < 3 else 0.04] * 82
    rows = ([letter, *cells[12 * at : 12 * at + 12]] for at, letter in enumerate("ABCDEFGH"))
    return [[title, *range(1, 13)], *rows, [""]]


@pytest.mark.parametrize("is_drawn", [False, True])
def test_a_plate_with_its_layout(is_drawn):
    names = [f"{row}{column}" for row in "AB" for column in range(1, 13)]
    listed = [["well", *HEADER[:3]], *([well, *row[:3]] for well, row in zip(names, ROWS, strict=False))]
    drawn = [row for column, title in enumerate(HEADER[:3]) for row in grid(title, column)]
    found = read(grid("", 3), layout=written("layout.csv", drawn if is_drawn else listed))
    assert_as_the_clean_table(found)
    assert [well.well for well in found.record._samples[0].wells] == ["A9", "A10"]


def test_a_well_that_overflowed_is_known_to_be_high():
    plate = grid("", 3)
    plate[1][11] = "OVRFLW"
    layout = written("layout.csv", [row for at, title in enumerate(HEADER[:3]) for row in grid(title, at)])
    well = read(plate, layout=layout).record._samples[1].wells[0]
    assert (well.well, well.side, well.signal) == ("A11", 1, 2.12)


@pytest.mark.parametrize(
    ("sign", "blank", "zero", "fitted"),
    [(1, 0.1, False, [0.1]), (1, 0.03, True, [0.11]), (-1, -2.4, False, []), (-1, -0.1, False, [-0.1])],
)
def test_a_blank_is_a_zero_only_where_it_can_be(sign, blank, zero, fitted):
    rows = [(*row[:3], sign * row[3]) for row in ROWS] + [("Blank", "", "", blank)]
    found = read([HEADER, *rows, *([("standard", 0, 1, 0.11)] if zero else [])])
    assert [signal for level, signal in standards(found) if level == 0] == fitted
    assert list(samples(found)) == list(EXPECTED)


def test_wells_without_names_are_not_taken_for_replicates():
    found = read([HEADER, *ROWS[:8], ("Unknown", "", 1, 0.5), ("Unknown", "", 1, 1.5)])
    assert list(samples(found)) == ["line 10", "line 11"]


def test_a_time_point_tells_a_patient_s_samples_apart():
    rows = [(*row, "") for row in ROWS[:8]] + [
        ("P1", "", 1, 0.5, time) for time in ("0 h", "0 h", "4 h", "4 h")
    ]
    assert list(samples(read([[*HEADER, "day"], *rows]))) == ["P1 0 h", "P1 4 h"]


def test_a_cell_that_is_excluded_costs_its_row():
    found = read(FORMS["clean"], exclude="B2,D3")
    assert (found.record.concentration.max(), samples(found)) == (50, EXPECTED)


def test_a_role_overrules_a_name():
    rows = [[*HEADER, "type"], *((*row, "") for row in ROWS[:8]), ("CAL 27", "", 1, 0.5, "unknown")]
    assert list(samples(read(rows))) == ["CAL 27"]


def test_a_mean_stands_for_its_replicates():
    rows = [(*row, 0.02, 3) for row in ROWS[::2]]
    signals = [well.signal for well in read([[*HEADER, "SD", "n"], *rows]).record._samples[0].wells]
    assert (len(signals), np.mean(signals), np.std(signals, ddof=1)) == pytest.approx((3, 0.9, 0.02))


@pytest.mark.parametrize("title", ["Plate", "Read", "operator"])
def test_two_plates_are_never_pooled(title):
    path = written(
        "plates.csv", [[title, *HEADER], *((n, *row[:3], n * row[3]) for n in (1, 2) for row in ROWS)]
    )
    assert title in refusal(MODEL, path).message
    first, _ = gathered(MODEL, path, by=title).values()
    assert_as_the_clean_table(first)


def test_the_real_plates_are_read_as_they_stand():
    found = only(MODEL, shared("screens/elisa/plates.csv"), only="Plate 1 (Day 1),1")
    known = [each.known for each in found.record._samples]
    assert (found.record.rows, known) == (16, [312.5, 156.25, 78.125, 39.1, 19.5, 13, 9.75] + [None] * 6)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("standard", "", 1, 0.3), "standard in line 16 has no concentration"),
        (("serum 8", "", "a lot", 0.3), "dilution in line 16"),
        (("standard", -5, 1, 0.3), "below zero"),
        (("standard", 5, 3, 0.3), "both in their concentrations and in their dilutions"),
    ],
)
def test_a_doubtful_row_is_refused(row, message):
    assert message in refusal(MODEL, written("plate.csv", [HEADER, *ROWS, row])).message


@pytest.mark.parametrize(
    "text",
    ["1000", "1,000", "1 000", "1:1000", "1:1.000", "1/1,000", "1000x", "x1000", "1e3", "0,001", "1 in 1000"],
)
def test_a_thousandfold_dilution(text):
    assert wells.dilution(text, "line 2") == pytest.approx(1000)


@pytest.mark.parametrize("text", ["0", "2:5", "01:10:00", "-10", "0.111111111", "0,736111"])
def test_what_is_no_dilution(text):
    with pytest.raises(InputError):
        wells.dilution(text, "line 2")

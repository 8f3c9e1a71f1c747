"""Tables as people keep them give the records of the tidy table."""

import datetime
from typing import Annotated

import numpy as np
import openpyxl
import pytest
from arranging import gathered, only, refusal, remedied, said, written
from jax import Array
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P

import mechfit as mf

LIGAND = [0.1, 0.3, 1, 3, 10, 30]
WILD = [[0.09, 0.24, 0.51, 0.74, 0.92, 0.96], [0.1, 0.22, 0.49, 0.76, 0.9, 0.97]]
MUTANT = [[0.01, 0.04, 0.09, 0.22, 0.52, 0.74], [0.02, 0.03, 0.1, 0.24, 0.49, 0.76]]


def table(header, *columns):
    return written("a.csv", [header.split(","), *zip(*columns, strict=True)])


def signals(experiments):
    return {name: each.record.signal.tolist() for name, each in experiments.items()}


BOTH = {"WT": WILD[0] + WILD[1], "mut": MUTANT[0] + MUTANT[1]}


@pytest.mark.parametrize("style", ["{}_{}", "{} {}", "{}-{}", "{}{}", "{} rep {} (RFU)", "{} #{}", "{}_r{}"])
@pytest.mark.parametrize("by", ["column", "sample"])
def test_numbered_columns_of_two_samples(style, by):
    header = ",".join(["ligand (uM)", *(style.format(name, n) for name in BOTH for n in (1, 2))])
    assert signals(gathered("binding_curve", table(header, LIGAND, *WILD, *MUTANT), by=by)) == BOTH


def test_one_sample_s_numbered_columns_are_its_replicates():
    found = only("binding_curve", table("ligand (uM),WT_1,WT_2", LIGAND, *WILD))
    assert found.record.signal.tolist() == BOTH["WT"]


@pytest.mark.parametrize("names", ["mutant 1,mutant 2", "Sample 1,Sample 2", "pH 7,pH 8", "mAb_1,mAb_2"])
def test_a_number_that_may_name_a_sample_is_no_replicate_s(names):
    path = table(f"ligand (uM),{names}", LIGAND, WILD[0], MUTANT[0])
    assert "has the columns" in refusal("binding_curve", path).message
    assert len(gathered("binding_curve", path, by="column")) == 2


def test_a_table_that_runs_across_keeps_its_cells_names():
    rows = [["My run"], ["Ligand", "nM", *np.multiply(LIGAND, 1000)], ["signal 1", "", *WILD[0]]]
    rows.append(["signal 2", "", -999, *WILD[1][1:]])
    found = only("binding_curve", written("a.csv", rows), exclude="D3")
    np.testing.assert_allclose(found.record.ligand, LIGAND[:1] + LIGAND[2:] + LIGAND[1:])
    assert found.record.signal.tolist() == WILD[0][:1] + WILD[0][2:] + WILD[1][1:]
    assert "-999 in C4" in said(found)
    assert found.part.cells["signal"].addresses()[:2] == ["C3", "E3"]
    assert found.part.account.unused == ["the text on line 1"]


@pytest.mark.parametrize(
    ("first", "by"),
    [
        (["ligand (uM)", *LIGAND], "row"),
        (["compound", *(f"{each} µM" for each in LIGAND)], "compound"),
        (["", *(f"{1000 * each:g} nM" for each in LIGAND)], "sample"),
    ],
)
def test_samples_in_rows(first, by):
    rows = [["WT", *WILD[0]], ["WT", *WILD[1]], ["mut", *MUTANT[0]], ["mut", *MUTANT[1]]]
    found = gathered("binding_curve", written("a.csv", [first, *rows]), by=by)
    assert signals(found) == BOTH
    np.testing.assert_allclose(found["mut"].record.ligand, LIGAND * 2)


def test_tables_that_run_across_under_titles():
    rows = [["WT"], ["ligand (uM)", *LIGAND], ["signal", *WILD[0]], []]
    rows += [["mut"], ["ligand (uM)", *LIGAND], ["signal", *MUTANT[0]]]
    found = gathered("binding_curve", written("a.csv", rows), by="table")
    assert signals(found) == {"WT": WILD[0], "mut": MUTANT[0]}


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize("hidden", ["rows", "column"])
def test_hidden_measurements_are_asked_about(hidden):
    if hidden == "rows":
        book = workbook([("ligand (uM)", "signal"), *zip(LIGAND * 2, BOTH["WT"], strict=True)])
        book.active.row_dimensions.group(8, 13, hidden=True)
    else:
        book = workbook([("ligand (uM)", "signal 1", "signal 2"), *zip(LIGAND, *WILD, strict=True)])
        book.active.column_dimensions["C"].hidden = True
    book.save("a.xlsx")
    error = refusal("binding_curve", "a.xlsx")
    shown, whole = (only("binding_curve", "a.xlsx", **remedied(each, {})) for each in error.remedies)
    assert (shown.record.signal.tolist(), whole.record.signal.tolist()) == (WILD[0], BOTH["WT"])
    assert ("hidden lines 8 to 13" if hidden == "rows" else "hidden column C") in said(shown)


def test_rows_that_a_filter_hides_in_an_ods_file():
    book = OpenDocumentSpreadsheet()
    sheet = Table(name="one")
    for at, cells in enumerate([("ligand (uM)", "signal"), *zip(LIGAND * 2, BOTH["WT"], strict=True)]):
        row = TableRow(visibility="filter" if at > 6 else "visible")
        for value in cells:
            cell = TableCell(valuetype="float", value=value) if at else TableCell(valuetype="string")
            cell.addElement(P(text=str(value)))
            row.addElement(cell)
        sheet.addElement(row)
    book.spreadsheet.addElement(sheet)
    book.save("a.ods")
    assert "hidden lines 8 to 13" in refusal("binding_curve", "a.ods").message
    assert only("binding_curve", "a.ods", hidden="skip").record.signal.tolist() == WILD[0]


def test_a_hidden_remark_is_no_question():
    book = workbook([("ligand (uM)", "note", "signal"), *zip(LIGAND, "abcdef", WILD[0], strict=True)])
    book.active.column_dimensions["B"].hidden = True
    book.save("a.xlsx")
    assert only("binding_curve", "a.xlsx").record.signal.tolist() == WILD[0]


@pytest.mark.parametrize("form", ["[h]:mm:ss", "h:mm:ss", "h:mm"])
def test_a_workbook_s_durations_are_times_past_a_day_too(form):
    hours = [0, 0.5, 6, 23, 25.5, 49]
    book = workbook([("time", "distance (m)"), *((each / 24, 1 + each) for each in hours)])
    for (cell,) in book.active["A2:A7"]:
        cell.number_format = form
    book.save("a.xlsx")
    np.testing.assert_allclose(only("terminal_velocity", "a.xlsx").record.time, np.multiply(hours, 3600))


def test_minutes_that_a_spreadsheet_took_for_hours_are_refused():
    workbook([("time (mm:ss)", "distance (m)"), *((datetime.time(n, 30), n) for n in range(5))]).save(
        "a.xlsx"
    )
    assert "mistakes a typed 1:30" in refusal("terminal_velocity", "a.xlsx").message


@pytest.mark.parametrize(("heading", "factor"), [("Time (hh:mm)", 60), ("time [min:sec]", 1)])
def test_a_heading_says_what_a_time_s_parts_are(heading, factor):
    path = table(f"{heading},distance (m)", ["0:00", "0:30", "1:15", "12:00"], [0, 1, 2, 3])
    assert only("terminal_velocity", path).record.time.tolist() == [factor * n for n in (0, 30, 75, 720)]


@pytest.mark.parametrize("mark", ["OVRFLW", "#SAT", "#Low", "Range?", "Masked", "Invalid", "?????"])
def test_a_mark_in_a_curve_costs_that_reading(mark):
    path = table("time (s),substrate (uM),signal", range(6), [5] * 6, [*WILD[0][:2], mark, *WILD[0][3:]])
    found = only("progress_curve", path)
    assert found.record.time.tolist() == [0, 1, 3, 4, 5]
    assert f"{mark} in C4" in said(found)


BLANK = [0.01, 0.02, 0.02, 0.04, 0.07, 0.15]


@pytest.mark.parametrize(
    ("header", "blanks", "subtracted"),
    [
        ("rate (uM/s),blank (uM/s)", [BLANK], BLANK),
        ("v0,No enzyme", [BLANK], BLANK),
        ("rate,Blank 1,Blank 2", [BLANK, np.multiply(BLANK, 3)], np.multiply(BLANK, 2)),
        ("rate,background", [[0.05, *[""] * 5]], 0.05),
        ("corrected rate,blank", [BLANK], 0),
    ],
)
def test_a_column_of_blanks_is_subtracted_from_rates(header, blanks, subtracted):
    found = only("michaelis_menten", table(f"substrate (uM),{header}", LIGAND, WILD[0], *blanks))
    np.testing.assert_allclose(found.record.rate, np.subtract(WILD[0], subtracted))
    assert not said(found, "warn")


def test_each_sample_has_its_own_blank_and_a_blank_is_no_sample():
    path = table("substrate (uM),WT,WT blank,mut,mut blank", LIGAND, WILD[0], BLANK, MUTANT[0], [0.01] * 6)
    found = gathered("michaelis_menten", path, by="column")
    assert list(found) == ["WT", "mut"]
    np.testing.assert_allclose(found["WT"].record.rate, np.subtract(WILD[0], BLANK))
    np.testing.assert_allclose(found["mut"].record.rate, np.subtract(MUTANT[0], 0.01))


def test_blanks_beside_any_other_signal_are_a_warning_whose_remedies_work():
    path = table("ligand (uM),signal,blank", LIGAND, WILD[0], BLANK)
    (warning,) = [each for each in only("binding_curve", path).findings if each.level == "warn"]
    less, plain = (only("binding_curve", path, **remedied(each, {})) for each in warning.remedies)
    np.testing.assert_allclose(
        [less.record.signal, plain.record.signal], [np.subtract(WILD[0], BLANK), WILD[0]]
    )
    assert not said(less, "warn") + said(plain, "warn")


@pytest.mark.parametrize(
    "heading", ["receptor (nM)", "Protein (nM)", "[Receptor] total (nM)", "target_nM", "protein （nM）"]
)
def test_a_column_gives_the_receptor(heading):
    found = only("binding_curve", table(f"ligand (uM),{heading},signal", LIGAND, [500] * 6, WILD[0]))
    assert (found.record.receptor, said(found, "warn")) == (pytest.approx(0.5), "")


def test_a_row_of_dashes_is_no_gap_in_a_condition():
    path = table("ligand (uM),receptor (nM),signal", ["-", *LIGAND], ["-", *[500] * 6], ["-", *WILD[0]])
    assert only("binding_curve", path).record.receptor == pytest.approx(0.5)


def test_a_concentration_that_may_be_the_receptor_s_is_a_warning():
    path = table("ligand (uM),MDM2 (nM),NaCl (mM),signal", LIGAND, [500] * 6, [150] * 6, WILD[0])
    (warning,) = [each for each in only("binding_curve", path).findings if each.level == "warn"]
    assert "MDM2" in warning.message
    stated, ignored = (only("binding_curve", path, **remedied(each, {})) for each in warning.remedies)
    assert (stated.record.receptor, ignored.record.receptor) == (pytest.approx(0.5), None)
    assert not said(stated, "warn") + said(ignored, "warn")


def test_headings_that_name_samples_and_doses():
    path = table("substrate (uM),WT 0 uM,WT 5 uM,mut 0 uM,mut 5 uM", LIGAND, *WILD, *MUTANT)
    assert "WT and mut" in refusal("michaelis_menten", path, headings="inhibitor").message
    found = gathered("michaelis_menten", path, by="sample", headings="inhibitor")
    assert {name: each.record.rate.tolist() for name, each in found.items()} == BOTH
    assert found["mut"].record.inhibitor.tolist() == [0] * 6 + [5] * 6


def melt(celsius):
    return table("temperature (degC),signal", celsius, np.arange(len(celsius)))


def test_a_heating_and_a_cooling_are_curve_of_each_row():
    up = np.arange(20, 90, 5)
    path = melt([*up, *up[-2::-1]])
    error = refusal("thermal_unfolding", path)
    assert "heating and cooling" in error.message
    one, apart = (gathered("thermal_unfolding", path, **remedied(each, {})) for each in error.remedies)
    assert signals(one) == {"a": list(range(14))}
    assert {name: sorted(own) for name, own in signals(apart).items()} == {
        "heating": list(range(14)),
        "cooling": list(range(14, 27)),
    }


@pytest.mark.parametrize(
    "celsius",
    [
        [*range(20, 90, 5)] * 2,
        [*range(90, 20, -5)] * 2,
        np.linspace(20, 90, 200) + np.resize([0.6, -0.6], 200),
        np.random.default_rng(0).permutation(np.arange(20, 90)),
    ],
)
def test_repeats_jitter_and_disorder_are_no_ramps(celsius):
    assert only("thermal_unfolding", melt(celsius)).record.rows


class Odd(mf.Record):
    x: Array = mf.column()
    unit: Annotated[str, "the user's own"] = ""


@mf.model
def odd(m, data: Odd, *, layout: str = "ring"):
    m.param("a", mf.Normal(0, 1))


def test_a_model_s_own_setting_may_be_called_layout():
    found = only(odd, table("x", LIGAND), layout="chain", unit="dimer")
    assert (found.record.unit, dict(found.applied.options)["layout"]) == ("dimer", "chain")


@pytest.mark.parametrize("across", [True, False])
@pytest.mark.parametrize("name", ["SEM_NPC-26", "SEM_1", "N 87", "HCC SD"])
def test_a_sample_whose_name_has_a_statistic_in_it_is_fitted(name, across):
    rows = [
        ["sample" if across else "ligand (uM)", "0.1 uM", "1 uM", "10 uM", "100 uM"],
        ["KPL_NPC-26", 1.1, 0.9, 0.5, 0.1],
        [name, 1.2, 1.1, 0.7, 0.4],
        ["CAS_CIL70", 1.0, 0.6, 0.2, 0.0],
    ]
    found = gathered(
        "binding_curve", written("cells.csv", rows if across else zip(*rows, strict=True)), by="sample"
    )
    assert [each.record.signal.tolist() for each in found.values()] == [row[1:] for row in rows[1:]]
    assert list(found)[1] == name.replace("_", " ")


def test_the_spread_of_one_sample_among_several_is_no_sample():
    rows = [["ligand (uM)", "WT", "WT SD", "A", "B"], *([x, x, 0.1, 2 * x, 3 * x] for x in (1, 2, 3, 4))]
    assert list(gathered("binding_curve", written("cells.csv", rows), by="sample")) == ["WT", "A", "B"]

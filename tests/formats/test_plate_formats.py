"""Plates in each vendor's layouts, written here from known numbers."""

import datetime

import numpy as np
import pytest
from exported import TIMES, WELLS, assert_plate, grid, read, reading, text, titles, workbook

from mechfit.errors import InputError
from mechfit.formats import Technique, wells

GEN5 = [["Software Version", "3.11.19"], [], ["Plate Number", "Plate 1"], ["Time", "2:23:45 PM"], []]
TECAN = [
    ["Application: Tecan i-control", "", "", "", "Tecan i-control , 2.0.10.0"],
    ["Time:", "13:35:26"],
    [],
]
BMG = [
    ["User: USER", "Path: C:", "Test run no.: 4"],
    ["Test name: T", "Date: 1/2/2020"],
    [],
    ["Absorbance"],
    [],
]


def clock(seconds):
    return str(datetime.timedelta(seconds=seconds))


def down(heading="Time", time=clock, names=WELLS, read=0):
    return [[heading, *names], *([time(t), *(reading(well, t, read) for well in names)] for t in TIMES)]


def across(read=0):
    return [["Time [s]", *TIMES], *([well, *(reading(well, t, read) for t in TIMES)] for well in WELLS)]


def softmax_header(shape, kind, wavelengths="340 420"):
    facts = ["Plate:", "Plate1", 1.3, shape, kind, "Absorbance", "Raw", "FALSE", 3, 120, 60, "", "", "", 2]
    return [["##BLOCKS= 1"], [*facts, wavelengths, 2, 2, 96, 2, 2]]


def softmax_grids(unread=("",)):
    """Row A was not read, so the time stands on row B."""
    rows = [*softmax_header("PlateFormat", "Kinetic"), ["", "Temperature(¡C)", 1, 2, 3, "", 1, 2, 3]]
    for t in TIMES:
        rows += [unread] if unread else []
        for row in "BC":
            first, second = ([reading(f"{row}{n}", t, read) for n in (2, 3)] for read in (0, 1))
            lead = [f"{t // 60}:00", 25] if row == "B" else ["", ""]
            rows.append([*lead, "", *first, "", "", *second])
        rows.append([""])
    return [*rows, ["", "", 1, 2, 3], ["", "", 5, 5, 5], ["~End"]]


def softmax_columns():
    rows = [*softmax_header("TimeFormat", "Kinetic"), ["Time", "Temperature(¡C)", "A1", *WELLS]]
    for each in (0, 1):
        rows += [[clock(t), 25, "", *(reading(well, t, each) for well in WELLS)] for t in TIMES] + [[""]]
    return [*rows, ["", "", "A1", *WELLS], ["", "", "", 5, 5, 5, 5], ["~End"]]


def gen5_tables():
    rows = list(GEN5)
    for each, title in enumerate(["Read 1:340", "Read 2:420"]):
        body = [[clock(t), 25, *(reading(well, t, each) for well in WELLS)] for t in TIMES]
        rows += [[title], [], ["Time", f"T° {title}", *WELLS], *body, ["0:00:00"], []]
    return [*rows, ["Results"], *grid(lambda well: 7, after=["Max V [Read 1:340]"])]


def gen5_in_two_parts():
    rows = list(GEN5)
    for each, title in enumerate(["340", "420"]):
        rows += [[title], [], *down(names=WELLS[:2], read=each), [], *down(names=WELLS[2:], read=each), []]
    return rows


def tecan_labels(body):
    rows = list(TECAN)
    for each, wavelength in enumerate([340, 420]):
        rows += [
            [f"Label: Label{each + 1}"],
            ["Mode", "", "Absorbance"],
            ["Wavelength", "", wavelength, "nm"],
        ]
        rows += [["Start Time:", "28-05-2018 13:35:31"], [], *body(each), []]
    return rows


def tecan_rows():
    return tecan_labels(
        lambda each: [["Cycle Nr.", 1, 2, 3], across()[0], ["Temp. [°C]", 25, 25, 25], *across(each)[1:]]
    )


def tecan_columns():
    def body(each):
        header, *rows = down("Time [s]", int, read=each)
        return [["Cycle Nr.", header[0], "Temp. [°C]", *WELLS], *([1, row[0], 25, *row[1:]] for row in rows)]

    return tecan_labels(body)


def tecan_spots():
    def body(each):
        for well in WELLS:
            means = [reading(well, t, each) for t in TIMES]
            yield from (["Zyklen / Well"], [well, 1, 2, 3], ["Zeit [s]", *TIMES], ["Temp. [°C]", 25, 25, 25])
            yield from (["Mittelwert", *means], ["StDev", 1, 1, 1], ["0;1", 9, 9, 9], [])

    return tecan_labels(body)


def bmg_rows():
    times = ["0 min ", "0 min 60 s", "0 h 2 min"]
    rows = [["Well Row", "Well Col", "Content", *["Raw Data (340)"] * 3, *["Raw Data (420)"] * 3]]
    rows.append(["", "", "Time", *times, *times])
    for well in WELLS:
        rows.append([*well, "Sample X1", *(reading(well, t, each) for each in (0, 1) for t in TIMES)])
    return [*BMG, *rows]


def bmg_grids():
    rows = list(BMG)
    for cycle, t in enumerate(TIMES, start=1):
        rows.append([f"Cycle {cycle} ({t // 60} min )"])
        for each, wavelength in enumerate([340, 420]):
            own = grid(lambda well, t=t, each=each: reading(well, t, each))
            rows += [["", f"{each + 1}. Raw Data ({wavelength})"], *own, []]
        rows += [["", "3. Layout"], *grid(lambda well: "X1"), []]
    return rows


def skanit_list():
    rows = [["Well", "Group", "Wavelength(s) [nm]", "Measurement time(s)", "Raw absorbance"]]
    for each, wavelength in enumerate([340, 420]):
        for t in TIMES:
            rows += [
                [f"{well[0]} 0{well[1]}", "Assay", wavelength, t, reading(well, t, each)] for well in WELLS
            ]
    return rows


def skanit_columns():
    rows = [["Measurement results"], ["Kinetics.skax"], []]
    for each, wavelength in enumerate([340, 420]):
        rows += [["Absorbance 1"], [f"Wavelength: {wavelength} nm"], [], ["Plate 1"], []]
        rows.append(
            ["Reading", "avg. time [s]", *(f"Un000{well[1]} ({well[0]}0{well[1]})" for well in WELLS)]
        )
        rows += [[at, *row] for at, row in enumerate(down(time=int, read=each)[1:], start=1)] + [[]]
    return rows


TWO_READS = [
    softmax_grids,
    softmax_columns,
    gen5_tables,
    gen5_in_two_parts,
    tecan_rows,
    tecan_columns,
    tecan_spots,
    bmg_rows,
    bmg_grids,
    skanit_list,
    skanit_columns,
]


def with_decimal_commas(rows):
    return [
        [str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in row] for row in rows
    ]


SAVED = {
    "tabs": lambda folder, rows: text(folder / "a.txt", rows, "\t", "utf-16"),
    "decimal commas": lambda folder, rows: text(folder / "a.txt", with_decimal_commas(rows), "\t", "cp1252"),
    "workbook": lambda folder, rows: workbook(folder / "a.xlsx", Sheet=rows),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("rows", TWO_READS)
def test_each_layout_of_two_reads_over_time(rows, saved, tmp_path):
    readings = read(SAVED[saved](tmp_path, rows()))
    assert readings.technique is Technique.PLATE
    assert_plate(readings.of_read("340"))
    assert_plate(readings.of_read("420 nm"), read=1)
    with pytest.raises(InputError, match="It holds the reads"):
        readings.of_read()


def gen5_matrix():
    header, *first = grid(reading, after=["Read 1:340"])
    second = grid(lambda well: reading(well, read=1), after=["Read 1:420"])[1:]
    blanked = grid(lambda well: 0.5, after=["Blank Read 1:340"])[1:]
    rows = [
        line
        for a, b, c in zip(first, second, blanked, strict=True)
        for line in (a, ["", *b[1:]], ["", *c[1:]])
    ]
    return [*GEN5, ["Results"], *(["", *line] for line in (header, *rows))]


def bmg_list():
    rows = [[f"{well[0]}0{well[1]}", "Sample X1", reading(well), reading(well, read=1)] for well in WELLS]
    return [*BMG, ["Well", "Content", "Raw Data (340 1)", "Raw Data (420 2)"], *rows]


def tecan_grids():
    return tecan_labels(
        lambda each: [["", "Temperature: 25.1 °C"], *grid(lambda well: reading(well, 0, each), "<>")]
    )


def tecan_list():
    return tecan_labels(
        lambda each: [["<>", "Value", "Time [ms]"], *([well, reading(well, 0, each), 7] for well in WELLS)]
    )


def tecan_list_across():
    return tecan_labels(lambda each: [["<>", *WELLS], ["Value", *(reading(well, 0, each) for well in WELLS)]])


def envision():
    rows = []
    for each, wavelength in enumerate([340, 420]):
        rows += [["Plate information"], ["Plate", "Repeat", "Barcode"], [1, 1, "x"], []]
        rows += [
            [f"Results for A{wavelength}(1) - channel 1 (A)"],
            *grid(lambda well, each=each: reading(well, 0, each)),
            [],
        ]
    return [*rows, ["Platemap:"], [], *grid(lambda well: "-")]


def skanit_grids():
    rows = [["Measurement results"], ["Plate.skax"], []]
    for each, wavelength in enumerate([340, 420]):
        rows += [
            [f"Wavelength: {wavelength} nm"],
            [],
            *grid(lambda well, each=each: reading(well, 0, each), "Abs"),
            [],
        ]
        rows += [*grid(lambda well: f"Un000{well[1]}", "Sample"), []]
    return rows


def magellan_list():
    rows = [[reading(well), reading(well, read=1), well] for well in WELLS]
    return [
        ["OD340", "OD420", "Well positions"],
        ["25.1 °C", "25.1 °C"],
        *rows,
        ["Date of measurement: 2024-01-01"],
    ]


END_POINTS = [
    gen5_matrix,
    bmg_list,
    tecan_grids,
    tecan_list,
    tecan_list_across,
    envision,
    skanit_grids,
    magellan_list,
]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("rows", END_POINTS)
def test_each_layout_of_two_end_points(rows, saved, tmp_path):
    readings = read(SAVED[saved](tmp_path, rows()))
    assert_plate(readings.of_read("340"), None)
    assert_plate(readings.of_read("420"), None, read=1)


def magellan_stamps():
    rows = []
    for t in TIMES:
        rows += [[f"Monday, May 6, 2024: 14:0{t // 60}:00 / {t} sec / 25.0 °C"]]
        rows += [
            [cell for well in pair for cell in (well, reading(well, t))] for pair in (WELLS[:2], WELLS[2:])
        ]
    return rows


@pytest.mark.parametrize(
    "rows",
    [
        down(),
        across(),
        down("Time (min)", lambda t: t / 60),
        down("time_s", int),
        down("Time (hh:mm)", lambda t: f"0:{t // 60:02}"),
        down("Time (mm:ss)", lambda t: f"{t // 60}:00"),
        down("Time", lambda t: f"{t // 60}:00.000"),
        [*GEN5, ["Time", "TÂ° Lum", *WELLS], *([row[0][2:], "PER WELL", *row[1:]] for row in down()[1:])],
        down("", lambda t: f"{t}s"),
        [["", *(f"{t}s" for t in TIMES)], ["", *["25.1 °C"] * 3], *across()[1:]],
        [["My plate"], [], *down(), [], ["Read by AB"]],
        [[*row[1:3], row[0], *row[3:]] for row in down()],
        [["Time\uff08s\uff09", *WELLS], *down(time=int)[1:]],
        magellan_stamps(),
    ],
)
def test_a_table_of_wells(rows, tmp_path):
    assert_plate(read(text(tmp_path / "a.csv", rows, ";")))


@pytest.mark.parametrize(
    "time",
    [
        lambda seconds: datetime.timedelta(seconds=seconds),
        lambda seconds: (
            datetime.datetime(1899, 12, 31) + datetime.timedelta(seconds=seconds)
            if seconds > 86400
            else datetime.time(seconds // 3600)
        ),
    ],
)
def test_a_workbook_s_times_go_on_past_a_day(time, tmp_path):
    hours = (0, 23, 25, 49)
    rows = [["Time", "A1", "A2"], *([time(3600 * each), 1.5, 2.5] for each in hours)]
    assert (read(workbook(tmp_path / "a.xlsx", Sheet=rows)).curves[0].time / 3600).tolist() == list(hours)


def test_readings_that_a_spreadsheet_took_for_thousands(tmp_path):
    rows = [*GEN5, ["Time", "A1", "A2"], ["0:00:00", "0.996", "0.050"], ["0:01:00", 1002, "OVRFLW"]]
    readings = read(workbook(tmp_path / "a.xlsx", Sheet=rows))
    assert readings.curves[0].value.tolist() == [0.996, 1.002]
    assert "1002 was read as 1.002" in readings.notes[0]


def test_softmax_rows_stay_in_place_without_their_empty_lines(tmp_path):
    assert_plate(read(text(tmp_path / "a.txt", softmax_grids(unread=None), "\t")).of_read("340"))


def test_softmax_rows_that_have_slipped_are_refused(tmp_path):
    path = text(tmp_path / "a.txt", softmax_grids(), "\t")
    path.write_text(path.read_text("utf-8").replace("\n", "\n\n"), "utf-8")
    with pytest.raises(InputError, match="a row that was not read"):
        read(path)


@pytest.mark.parametrize(
    "mark", ["#SAT", "#Low", "Path?", "Masked", "OVER", "Invalid", "OVRFLW", "*2.03*", ">4.0"]
)
@pytest.mark.parametrize("rows", [softmax_grids, gen5_tables, tecan_rows, bmg_rows])
def test_a_mark_costs_one_reading(rows, mark, tmp_path):
    marked = [[mark if cell == reading("B3", 60) else cell for cell in row] for row in rows()]
    curves = read(text(tmp_path / "a.txt", marked, "\t")).of_read("340").curves
    assert [len(curve.measured().value) for curve in curves] == [3, 2, 3, 3]
    assert curves[1].measured().time.tolist() == [0, 120]
    (only,) = curves[1].marks
    line, column = int(only.cell[1:]), ord(only.cell[0]) - ord("A")
    assert only.text == marked[line - 1][column] == mark


@pytest.mark.parametrize("rows", [8, 16, 32])
@pytest.mark.parametrize("letters", [None, wells.ROWS, [*wells.ROWS[:26], *"abcdef"]])
def test_a_grid_with_or_without_its_letters(rows, letters, tmp_path):
    values = np.arange(rows * rows * 3 // 2).reshape(rows, -1) + 1000
    lines = values.tolist()
    if letters:
        lines = [
            ["", *range(1, values.shape[1] + 1)],
            *([letters[at], *line] for at, line in enumerate(lines)),
        ]
    found = {curve.well: curve.value.item() for curve in read(text(tmp_path / "a.csv", lines)).curves}
    last = {8: "H12", 16: "P24", 32: "AF48"}[rows]
    assert (len(found), found["A2"], found["B1"], found[last]) == (
        values.size,
        1001,
        values[1, 0],
        values.max(),
    )


def test_a_reader_s_own_file_of_bare_grids_over_time(tmp_path):
    rows = [["Testname: T"], ["No. of Cycles: 2"], []]
    for cycle, t in enumerate([0, 45], start=1):
        rows += [
            ["Chromatic: 1"],
            [f"Cycle: {cycle}"],
            [f"Time [s]: {t}"],
            *np.full((8, 12), cycle).tolist(),
            [],
        ]
    curves = read(text(tmp_path / "a.csv", rows)).of_read().curves
    assert (len(curves), curves[-1].well, curves[-1].time.tolist(), curves[-1].value.tolist()) == (
        96,
        "H12",
        [0, 45],
        [1, 2],
    )


def test_plates_in_one_file_are_never_one_read(tmp_path):
    rows = [*GEN5, ["340"], *down(), [], ["Plate Number", "Plate 2"], [], ["340"], *down(read=1)]
    readings = read(text(tmp_path / "a.txt", rows, "\t"))
    assert titles(readings) == ["Plate 1: 340", "Plate 2: 340"]
    assert_plate(readings.of_read("Plate 2"), read=1)
    path = workbook(tmp_path / "a.xlsx", Monday=down(), Tuesday=down(read=1))
    assert_plate(read(path).of_read("Tuesday"), read=1)
    assert_plate(read(path, sheet="Tuesday").of_read(), read=1)


def test_numbers_that_belong_to_no_well_are_named(tmp_path):
    readings = read(text(tmp_path / "a.csv", [*across()[:3], ["mean", 1, 2, 3], *across()[3:]]))
    assert_plate(readings)
    assert readings.unused == ("the numbers on line 4",)


def test_a_user_s_own_table_beside_an_export_stays_a_plain_one(tmp_path):
    own = [["substrate (uM)", "rate"], [1, 2], [2, 3]]
    assert read(text(tmp_path / "a.csv", [*GEN5, *own])) is None
    assert read(workbook(tmp_path / "a.xlsx", Raw=gen5_tables(), Rates=own), sheet="Rates") is None


def test_a_few_wells_are_a_plate_if_they_have_a_layout(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Plate=grid(reading), Notes=[["gain", 80]])
    assert read(path) is None
    readings = read(path, layout="layout.csv")
    assert_plate(readings, None)
    assert readings.unused == ("the sheet Notes",)


def test_two_grids_of_one_cycle_are_two_reads(tmp_path):
    rows = [row for row in bmg_grids() if "2. Raw Data (420)" not in row]
    readings = read(text(tmp_path / "a.csv", rows))
    assert_plate(readings.of_read("340"))
    assert_plate(readings.of_read("#2"), read=1)


def test_times_that_start_again_are_another_read(tmp_path):
    for rows in [*down(), *down(read=1)[1:]], [a + b for a, b in zip(down(), down(read=1), strict=True)]:
        assert_plate(read(text(tmp_path / "a.csv", rows)).of_read("2"), read=1)


def test_what_the_software_calculated_is_no_default(tmp_path):
    rows = [*GEN5, ["340"], *down(), [], ["Blank 340"], *down(read=1), [], ["Read 2:600"], *grid(reading)]
    readings = read(text(tmp_path / "a.txt", rows, "\t"))
    assert_plate(readings.of_read())
    assert_plate(readings.of_read("Blank 340"), read=1)


def test_a_plate_s_spectra_have_their_wavelengths(tmp_path):
    rows = [
        *BMG,
        ["Well", "Content", *["Raw Data (Abs Spectrum)"] * 2],
        ["", "Wavelength [nm]", 260, 280],
        ["E05", "X1", 3.5, 1.5],
    ]
    curves = read(text(tmp_path / "a.csv", rows)).curves
    assert [(c.well, c.wavelength, c.value.item()) for c in curves] == [("E5", 260, 3.5), ("E5", 280, 1.5)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (down("Time", lambda t: f"0:{t // 60:02}"), "could be hours and minutes"),
        (down("Time", int), "have no unit"),
        (down(time=lambda t: clock(50_000 + t)), "time of day"),
        ([*down()[:2], ["paused"], *down()[2:]], "Line 3 interrupts"),
        ([*down()[:3], [*down()[3], 9]], "Line 4 has a number under no heading"),
        ([["Time [s]", "", 60, 120, 180], *across()[1:]], "Line 2 has a reading with no time"),
        ([down()[0], ["", 1, 2, 3, 4], *down()[2:]], "Line 2 has a reading with no time"),
        ([*across(), across()[1]], "Line 6 has the well B2 again"),
        ([*down()[:3], ["0:02:00", "2.O2", 1, 1, 1]], "Line 4 has '2.O2'"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(rows, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(text(tmp_path / "a.csv", rows))


@pytest.mark.parametrize(
    "rows",
    [
        down("time (s)", int, names=["R1", "R2", "R3"]),
        [["time (s)", "substrate (uM)", "well", "signal"], [0, 5, "A1", 0.1], [0, 5, "A2", 0.2]],
        [["compound", 1, 2, 3], ["A", 5, 6, 7], ["B", 5, 6, 7]],
        np.ones((12, 8)).tolist(),
        [["ligand (uM)", "A1", "A2"], [1, 2, 3], [2, 3, 4]],
    ],
)
def test_other_tables_are_no_plates(rows, tmp_path):
    assert read(text(tmp_path / "a.csv", rows)) is None

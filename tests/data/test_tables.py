"""Every cell of a table is fitted, used as a label or a condition, or named as unused."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
import pzfx
from cases import table
from jax import Array
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font
from spreadsheets import WORKBOOKS, xlsx

import mechfit as mf
from mechfit.inputs.experiments import gather
from mechfit.instruments.fret.traces import Traces
from mechfit.remedies import Argument

TIME = [0, 1, 2, 4, 8]
A, B, C = [90.5, 61.2, 40.8, 18.1, 3.9], [91.5, 60.2, 41.8, 17.1, 4.2], [89.5, 62.2, 39.8, 19.1, 3.1]
SLOW = [90.1, 85.3, 80.9, 72.7, 59.4]
MEAN = [91.0, 60.7, 41.3, 17.6, 4.05]  # of A and B


class Trace(mf.Record):
    time: Array = mf.column("s")
    signal: Array = mf.column("mV")
    temperature: Array = mf.condition("K", default=298.0)


@mf.model
def decay(m, trace: Trace):
    m.observe("signal", mf.Normal(m.param("level", mf.Normal(0, 100)), 1), trace.signal)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(content=None, by="", *, model=decay, file="run.csv", **settings):
    if content is not None:
        with open(file, "w", encoding="utf-8") as stream:  # noqa: PTH123
            stream.write(content)
    return gather({"run": model}, {"run": file}, settings, by)


def signals(experiments):
    return {name: each.record.signal.tolist() for name, each in experiments.items()}


def remedies(experiments, level):
    return [r for each in experiments.values() for f in each.findings if f.level == level for r in f.remedies]


def said(experiments, level):
    return " ".join(f.message for each in experiments.values() for f in each.findings if f.level == level)


@pytest.mark.parametrize(
    "header",
    [
        "Time (s),Signal (mV),,",
        "Time (s),Signal (mV),Unnamed: 2,Unnamed: 3",
        "time_s,signal_mV,signal_mV,signal_mV",
        "time_s,signal_mV,signal_mV.1,signal_mV.2",
        "Time (s),Signal (mV),Signal (mV).1,Signal (mV).2",
        "time_s,signal_mV_1,signal_mV_2,signal_mV_3",
        "time_s,signal1_mV,signal2_mV,signal3_mV",
        "time_s,signal_rep1_mV,signal_rep2_mV,signal_rep3_mV",
        "Time (s),Signal 1 (mV),Signal 2 (mV),Signal 3 (mV)",
        "Time (s),Signal (mV) #1,Signal (mV) #2,Signal (mV) #3",
        "Time (s),Signal (mV) (1),Signal (mV) (2),Signal (mV) (3)",
        "Time (s),Rep 1 (mV),Rep 2 (mV),Rep 3 (mV)",
        "Time (s),Signal (mV),,\n,Rep 1,Rep 2,Rep 3",
        "Time (s),Signal (mV),,\n,1,2,3",
        ",Signal (mV),,\nTime (s),1,2,3",
        "time_s,signal_mV,,\ns,-,,",
        "time,signal,,\ns,mV,,",
        "time,signal,signal,signal\n(s),(mV),(mV),(mV)",
    ],
)
def test_replicate_columns_are_all_fitted(header):
    found = read(table(header, TIME, A, B, C))
    assert signals(found) == {"run": A + B + C}
    assert (found["run"].record.time.tolist(), found["run"].part.account.replicates) == (TIME * 3, 3)
    assert not said(found, "warn")


LONG = ["wild"] * 5 + ["mutant"] * 5, TIME * 2, A + SLOW
ONE, OTHER = (table("time_s,signal_mV", TIME, each) for each in (A, SLOW))


@pytest.mark.parametrize(
    ("content", "by"),
    [
        (table("Sample,time_s,signal_mV", *LONG), "Sample"),
        (table("sample,time_s,signal_mV", ["wild", *[""] * 4, "mutant", *[""] * 4], *LONG[1:]), "sample"),
        (table("sample,time_s,signal_mV", ["wild", *'""""', "mutant", *'""""'], *LONG[1:]), "sample"),
        (table("sample,time_s,signal_mV", *(np.reshape(x, (2, 5)).T.ravel() for x in LONG)), "sample"),
        (table("time_s,signal_wild_mV,signal_mutant_mV", TIME, A, SLOW), "column"),
        (table("Time (s),wild signal (mV),mutant signal (mV)", TIME, A, SLOW), "column"),
        (table("Time (s),wild (mV),mutant (mV)", TIME, A, SLOW), "column"),
        (table("Time (s),Signal (mV),\n,wild,mutant", TIME, A, SLOW), "column"),
        (table(",wild,mutant\ntime_s,signal_mV,signal_mV", TIME, A, SLOW), "column"),
        (table("wild,,,mutant,\ntime_s,signal_mV,,time_s,signal_mV", TIME, A, [""] * 5, TIME, SLOW), "table"),
        (f"Plate 7\nwild\n{ONE}\nmutant\n{OTHER}", "table"),
        (f"# wild\n# 25 degrees\n{ONE}# mutant\n# 25 degrees\n{OTHER}", "table"),
        ("time_s,signal_mV\n" + table("wild,", TIME, A) + table("mutant,", TIME, SLOW), "table"),
        (
            f"wild\n{ONE}\nmutant\n"
            + table("signal_V,time_ms", np.divide(SLOW, 1e3), np.multiply(TIME, 1e3)),
            "table",
        ),
    ],
)
def test_samples_are_never_pooled_in_silence(content, by):
    try:
        offered = remedies(read(content), "warn")
    except mf.InputError as error:
        offered = error.remedies
    assert Argument("by", by) in [step for each in offered for step in each.steps]
    assert signals(groups := read(content, by)) == {"wild": A, "mutant": pytest.approx(SLOW)}
    assert [each.group for each in groups.values()] == ["wild", "mutant"]
    assert not said(groups, "warn")
    assert "Plate" in content or "degrees" in content or not groups["wild"].part.account.unused
    assert sorted(signals(pooled := read(content, ignore=by))["run"]) == pytest.approx(sorted(A + SLOW))
    assert not said(pooled, "warn")


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (
            table("time_s,signal_mV,inhibitor_uM", *LONG[1:], [0] * 5 + [10] * 5),
            "inhibitor_uM divides the rows",
        ),
        (ONE + OTHER, "2 tables without titles"),
        (ONE + table("", TIME, SLOW), "2 tables without titles"),
        (table("time_s,signal_mV,mutant_mV", TIME, A, SLOW), "mutant_mV looks like more of signal"),
        (table("time_s,signal_mV,signal_b", TIME, A, SLOW), "signal_b looks like more of signal"),
        (table("time_s,signal_mV,again", TIME, A, B), "again looks like more of signal"),
        (table("time_s,signal_mV,", TIME, A, np.divide(A, 30)), "C looks like more of signal"),
        (table("time_s,signal_mV,,", TIME, A, B, MEAN), "D looks like more of signal"),
        (table("time_s,signal_mV,Exclude", TIME, A, ["", "x", "", "", ""]), "mark rows to leave out"),
        (table("time_s,signal_mV,temperature", TIME, A, [37] * 5), "not used as the temperature"),
    ],
)
def test_what_may_be_more_data_or_another_sample_is_a_warning(content, warning):
    assert warning in said(read(content), "warn")


@pytest.mark.parametrize(
    "other",
    [
        [1, 2, 3, 4, 5],
        ["buffer A", "", "", "bubble", ""],
        ["A1", "A2", "A3", "A4", "A5"],
        ["wild"] * 5,
        [7.1, 7.1, 7.2, 7.1, 7.2],
    ],
)
def test_a_remark_is_named_and_no_warning(other):
    found = read("My run\n" + table("time_s,signal_mV,remark", TIME, A, other) + "\nExported by,me\n")
    assert (signals(found), said(found, "warn")) == ({"run": A}, "")
    assert found["run"].part.account.unused == ["the column remark", "the text on lines 1 and 9"]


@pytest.mark.parametrize("slip", ["WILD", "wild.", "ｗｉｌｄ", "wlid"])
def test_a_mistyped_name_does_not_make_a_group_in_silence(slip):
    assert slip in said(
        read(table("sample,time_s,signal_mV", [slip, *LONG[0][1:]], *LONG[1:]), "sample"), "warn"
    )


@pytest.mark.parametrize(
    "header",
    [
        "Time (s),Signal 1 (mV),Signal 2 (mV),Mean",
        "Time (s),Rep 1 (mV),Rep 2 (mV),Average (mV)",
        "time_s,signal_1_mV,signal_2_mV,signal_mean_mV",
        "Time (s),Signal (mV),,\n,1,2,Mean",
    ],
)
def test_a_mean_beside_its_replicates_is_not_one_more(header):
    found = read(table(header, TIME, A, B, MEAN))
    assert (signals(found), said(found, "warn")) == ({"run": A + B}, "")
    assert len(found["run"].part.account.unused) == 1


@pytest.mark.parametrize("other", ["Signal fit (mV)", "sigma_mV", "signal_hi_mV", "Fit1"])
def test_a_fit_beside_the_signal_is_no_warning(other):
    found = read(table(f"time_s,signal_mV,{other}", TIME, A, B))
    assert (signals(found), said(found, "warn")) == ({"run": A}, "")
    assert other in said(found, "info")


@pytest.mark.parametrize("header", ["time_s,signal_A_mV,signal_B_mV", "time_s,Signal A (mV),Signal B (mV)"])
def test_a_sample_s_letter_is_no_unit(header):
    assert signals(read(table(header, TIME, A, SLOW), "column")) == {"A": A, "B": SLOW}


def test_names_and_numbers_of_an_arbitrary_signal_are_no_units():
    found = read(table("x 1 (AU),x 2 (AU)", A, B), model=one_column(""))
    assert found["run"].record.x.tolist() == A + B
    with pytest.raises(mf.InputError, match="in AU and mAU"):
        read(table("x 1 (AU),x 2 (mAU)", A, B), model=one_column(""))
    assert list(read(table("x WT,x mut", A, SLOW), "column", model=one_column(""))) == ["WT", "mut"]


def test_a_plate_reader_s_cycle_and_temperature_are_no_wells():
    header = "Cycle Nr.,Time [s],Temperature [°C],A1,A2,Mean"
    found = read(table(header, range(5), TIME, [37] * 5, A, B, MEAN), "column")
    assert (signals(found), found["A1"].record.temperature) == ({"A1": A, "A2": B}, 310.15)


@pytest.mark.parametrize(
    ("units", "seconds"),
    [(["min"] * 5, [0, 60, 120, 240, 480]), ([*"sss", "min", "h"], [0, 1, 2, 240, 28800])],
)
def test_a_column_of_units(units, seconds):
    found = read(table("time,unit,signal_mV", TIME, units, A))
    assert (found["run"].record.time.tolist(), found["run"].findings) == (seconds, [])


def test_a_title_may_begin_with_a_number_and_a_sample_be_called_total():
    assert signals(read(f"25 °C\n{ONE}\n37 °C\n{OTHER}", "table")) == {"25 °C": A, "37 °C": SLOW}
    content = table("kind,time_s,signal_mV", ["total"] * 5 + ["free"] * 5, *LONG[1:])
    assert signals(read(content, "kind")) == {"total": A, "free": SLOW}


def test_a_table_that_goes_on_below_a_repeated_header_is_one():
    found = read(ONE + "\n" + table("time_s,signal_mV", np.add(TIME, 10), B))
    assert (signals(found), said(found, "warn"), found["run"].part.account.replicates) == (
        {"run": A + B},
        "",
        1,
    )


def test_a_column_of_replicate_numbers_is_a_note_and_can_be_separated():
    content = table("Replicate,time_s,signal_mV", [1] * 5 + [2] * 5, TIME * 2, A + B)
    found = read(content)
    assert remedies(found, "info")[0].steps == (Argument("by", "Replicate"),)
    assert (said(found, "warn"), found["run"].part.account.replicates) == ("", 2)
    assert signals(read(content, replicates="separate")) == {"run 1": A, "run 2": B}


def test_a_column_gives_a_condition_and_divides_the_rows_by_it():
    header = "time_s,signal_mV,Temperature (°C)"
    assert read(table(header, TIME, A, [37, "", "", "", ""]))["run"].record.temperature == 310.15
    found = read(table(header, *LONG[1:], [37] * 5 + [5] * 5))
    assert {name: each.record.temperature for name, each in found.items()} == {
        "run temperature 37": 310.15,
        "run temperature 5": 278.15,
    }
    assert read(table(header, TIME, A, [37] * 5), temperature="300K")["run"].record.temperature == 300


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "NaN", "#N/A", "#DIV/0!", "#WERT!", "-", "55.5*", "*55.5"])
def test_a_missing_value_is_left_out_and_counted(gap):
    found = read(table("time_s,signal_mV,", TIME, [gap, *A[1:]], B))
    assert signals(found) == {"run": A[1:] + B}
    assert found["run"].part.account.left_out == {"marked as excluded" if "*" in gap else "missing": 1}
    assert "on line 2" in said(found, "info")


def test_limits_are_kept_with_their_sides():
    (found,) = read(table("time_s,signal_V", TIME, ["OVRFLW", "> 0.07", 0.04, "<0.02", "<LOD"])).values()
    assert found.record.signal.tolist() == pytest.approx([40, 70, 40, 20, 40])
    assert found.part.qualifiers["signal"].side.tolist() == [1, 1, 0, -1, -1]


@pytest.mark.parametrize(
    ("header", "spread"),
    [
        ("time_s,signal_mV,SD,n", [2] * 5),
        ("Time (s),Mean signal (mV),SEM (mV),N", [1] * 5),
        ("time_s,signal_mean_mV,signal_sd_mV,signal_n", [2] * 5),
        ("Time (s),Signal (mV),,\n,Mean,%CV,N", np.divide(200, A)),
        ("Time (s),Mean (mV),SD,N", [2] * 5),
    ],
)
def test_means_come_with_their_count_and_spread(header, spread):
    (found,) = read(table(header, TIME, A, spread, [4] * 5)).values()
    behind = found.part.qualifiers["signal"]
    np.testing.assert_allclose([found.record.signal, behind.count, behind.sd], [A, [4] * 5, [2] * 5])
    assert found.part.account.unused == []


@pytest.mark.parametrize(
    ("cells", "settings", "values"),
    [
        (["19²", "19ᵃ", "19†", "19①", "19 ± 2"], {}, [19] * 5),
        (["10⁻¹", "10⁰", "10²", "2×10³", "2.5 x 10^-2"], {}, [0.1, 1, 100, 2000, 0.025]),
        (["1 000", "1'000", "1,000.5", "−2", "+3"], {}, [1000, 1000, 1000.5, -2, 3]),
        (["0", "500", "1.000", "1.000,5", "2,5"], {"decimal": "comma"}, [0, 500, 1000, 1000.5, 2.5]),
        (["0.000", "1.250", "2.500", "5.000", "7.000"], {}, [0, 1.25, 2.5, 5, 7]),
        (["1 mV", "2mV", "0.5 V", "300 µV", "4"], {}, [1, 2, 500, 0.3, 4]),
    ],
)
def test_numbers_as_they_are_typed(cells, settings, values):
    found = read(table("time_s;signal_mV", TIME, cells, delimiter=";"), **settings)
    assert signals(found)["run"] == pytest.approx(values)


def test_a_plate_reader_s_clock():
    found = read(table("Time,Signal (mV)", ["0:00:00", "0:00:30", "00:01:00", "0:10:00", "1:00:01"], A))
    assert (found["run"].record.time.tolist(), said(found, "warn")) == ([0, 30, 60, 600, 3601], "")


def one_column(unit):
    class Points(mf.Record):
        x: Array = mf.column(unit)

    def model(m, points: Points):
        m.param("a", mf.Normal(0, 1))

    return mf.model(model)


@pytest.mark.parametrize(
    ("header", "unit", "factor"),
    [
        ("x (s⁻¹)", "1/min", 60),
        ("x (M-1·s-1)", "1/uM/s", 1e-6),
        ("x (cm³)", "uL", 1000),
        ("x_cm3", "L", 1e-3),
        ("x (10⁴ M⁻¹)", "1/uM", 0.01),
        ("x (×10⁻³)", "", 1e-3),
        ("x / 10³ s", "s", 1000),
        ("x (rpm)", "Hz", 1 / 60),
        ("x (rpm)", "1/s", 1 / 60),
        ("x (rpm)", "rad/s", np.pi / 30),
        ("x (Hz)", "rad/s", 2 * np.pi),
        ("x (rad/s)", "Hz", 0.5 / np.pi),
        ("x (×10³/s)", "1/s", 1000),
        ("x (min.)", "s", 60),
        ("x..ms.", "s", 1e-3),
        ("x (cycles)", "", 1),
        ("X (MV)", "V", 1e-3),
        ("x (MHz)", "Hz", 1e6),
        ("x (%)", "", 0.01),
        ("[X] (µg/mL)", "uM", 0.02),
        ("x concentration (nM)", "mg/L", 0.05),
        *(
            (f"x ({label})", "", 1)
            for label in ["mP", "RFU", "RU", "AU", "a.u.", "OD", "mOD", "mdeg", "PB", "counts", "mV"]
        ),
    ],
)
def test_units_keep_their_meaning(header, unit, factor):
    found = read(table(header, A), model=one_column(unit), molar_mass="50 kDa")
    np.testing.assert_allclose(found["run"].record.x, np.multiply(A, factor))


@pytest.mark.parametrize(
    ("header", "unit", "message"),
    [
        ("X (MHZ)", "Hz", "mHz or MHz"),
        ("x (mpa)", "kPa", "mPa or MPa"),
        ("x (Ms)", "s", "ms or Ms"),
        ("x (RU)", "umol/min", "cannot be converted"),
        ("x (mg/mL)", "uM", "set molar_mass"),
        ("x (log M)", "uM", "cannot be converted"),
        ("x² (s)", "s", "Found no table"),
        ("x_sd", "", "Found no table"),
        ("x (9^9^9^9 s)", "s", "cannot be converted"),
    ],
)
def test_a_doubtful_unit_is_asked_about(header, unit, message):
    with pytest.raises(mf.InputError, match=message):
        read(table(header, A), model=one_column(unit))


def test_a_doubt_about_case_is_settled_by_typing_the_header():
    assert read(table("X (MHZ)", [2]), model=one_column("Hz"), columns="x_MHz")["run"].record.x == 2e6


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (ONE, {"columns": "signal_mV,time_s"}, "own header calls it time_s"),
        (table("t (ms),U (mV)", TIME, A), {"columns": "time_s,signal_mV"}, r"own header calls it t \(ms\)"),
        (
            table("time_s,signal_mV,note", TIME, A, ['"5 inch', "", "", 'end"', ""]),
            {},
            "Line 2 opens a quotation",
        ),
        ("time_s signal_mV pH\n0 90 7.1\n1 7.2\n2 40 7.1\n", {}, "Line 3 has 2 cells"),
        ("time_s signal_mV\n1 0 90.5\n2 1 61.2\n3 2 40.8\n", {}, "3 cells under a header of 2"),
        ("time_s\tsignal_mV\n500\t90\n1.000\t75\n", {}, "decimals or thousands"),
        (table("time_s,signal_mV", TIME, [90, 75, "10²", 8, 7]), {}, "power or have a footnote"),
        (table("time_s,signal_mV", TIME, [*A[:4], "ND"]), {}, "not determined or not detected"),
        (table("time_s,signal_mV", [*TIME[:4], "inf"], A), {}, "Line 6 has 'inf'"),
        (table("time_s,signal_mV", [0, "", "", 1, ""], A), {}, "3 rows have no time"),
        (table("time_s,time_min,signal_mV", TIME, TIME, A), {}, "could each be time"),
        (table("time_s,signal_mV,signal_V", TIME, A, np.divide(A, 1000)), {}, "counted twice"),
        (table("time_s,signal_280,signal_340", TIME, A, B), {}, "by=column"),
        (table("time_s,fluorescence", TIME, A), {}, "set columns to time .s.,signal"),
        (table("Time (s),10³ Signal (mV)", TIME, A), {}, "multiplied by the power of ten"),
        (table("Time (s),Signal x 10^3 (mV)", TIME, A), {}, "multiplied by the power of ten"),
        (table("log time (s),Signal a (mV),Signal b (mV)", TIME, A, B), {"by": "column"}, "logarithms"),
        (table("Time,signal_mV", [f"14:0{each}:00" for each in TIME], A), {}, "time of day"),
        (table("Time,signal_mV", [f"{each}:30" for each in TIME], A), {}, "or minutes and seconds"),
        ("time_s\tsignal_mV\n1\t1.234\n2\t950\n", {}, "decimals or thousands"),
        (table("well,time_s,signal_mV", [*"abcd", "Total"], TIME, A), {}, "Line 6 is a total"),
        (table("clone,time_s,signal_mV", ["wt"] * 3 + ["#2"] * 2, TIME, A), {}, "a name or mark a comment"),
        ("time_s,signal_mV,Notes\n0,90,17\n1,75\n2,63,6\n", {}, "commas marked both"),
        (ONE, {"ignore": "sampel"}, "Unknown column to ignore"),
        (ONE, {"by": "sample"}, "Unknown label to group by"),
        (table("s,time_s,signal_mV", ["a", "a", "", "b", "b"], TIME, A), {"by": "s"}, "Line 4 has no s"),
    ],
)
def test_what_can_be_read_two_ways_is_refused(content, settings, message):
    with pytest.raises(mf.InputError, match=message):
        read(content, **settings)


@pytest.mark.parametrize(
    "content",
    [
        table("time_s,note,again,signal_mV", TIME, ["a", *'""""'], ["b", *'""""'], A),
        table('"Time\n(s)",signal_mV,note', TIME, A, ['"two\nlines, at 5 C"', "", '"a,"', '5" long', ""]),
        table("# time_s signal_mV", TIME, A, delimiter=" "),
        table("Time (s)   Signal (mV)", TIME, A, delimiter="   "),
        table("time_s signal_mV note", TIME, A, ["first", "", "", "", ""], delimiter=" "),
        table(",time_s,signal_mV", range(5), TIME, A),
        table("Time\tSignal\ns\tmV\n\tfirst try", TIME, A, delimiter="\t"),
        table("time_s,signal_mV,,,", TIME, A, [""] * 5, ["Mean", *[""] * 4], [42.9, *[""] * 4]),
    ],
)
def test_quotes_and_spaces_shift_nothing(content):
    found = read(content)
    assert (signals(found), found["run"].record.time.tolist(), said(found, "warn")) == ({"run": A}, TIME, "")


def test_stated_columns_keep_a_first_row_with_a_gap_and_stand_for_further_columns():
    found = read(table("", TIME, ["", *A[1:]]), columns="time_s,signal_mV")
    assert found["run"].part.account.left_out == {"missing": 1}
    found = read(table("t,wild,,mutant", TIME, A, B, SLOW), "column", columns="time_s,signal_mV")
    assert signals(found) == {"wild": A + B, "mutant": SLOW}


@pytest.mark.parametrize("kind", WORKBOOKS)
def test_workbooks(kind):
    sheets = {
        name: [["Time (s)", "Signal (mV)"], *zip(TIME, each, strict=True)]
        for name, each in [("wild", A), ("mutant", SLOW)]
    }
    WORKBOOKS[kind](file := f"run.{kind}", sheets)
    with pytest.raises(mf.InputError, match="set sheet to wild or mutant"):
        read(file=file)
    assert signals(read(by="sheet", file=file)) == {"wild": A, "mutant": SLOW}
    assert read(file=file, sheet="wild")["run"].part.account.unused == ["the sheet mutant"]
    WORKBOOKS[kind](file, {"notes": [["Made on Monday"]], "wild": sheets["wild"]})
    assert signals(read(file=file)) == {"run": A}


def test_a_workbook_s_formatting_keeps_its_meaning():
    def raised(text, mark):
        return CellRichText(text, TextBlock(InlineFont(vertAlign="superscript"), mark))

    book = openpyxl.Workbook()
    for row in [[raised("x / s", "-1")], [raised("19", "2")], [7], [8], ["1,5"]]:
        book.active.append(row)
    book.active["A3"].font = Font(strike=True)
    book.save("run.xlsx")
    assert read(file="run.xlsx", model=one_column("1/s"))["run"].record.x.tolist() == [19, 8, 1.5]
    xlsx("run.xlsx", {"one": [["x (%)"], [0.25], [0.5]]})
    book = openpyxl.load_workbook("run.xlsx")
    book.active["A2"].number_format = book.active["A3"].number_format = "0%"
    book.save("run.xlsx")
    assert read(file="run.xlsx", model=one_column(""))["run"].record.x.tolist() == [0.25, 0.5]
    xlsx("run.xlsx", {"one": [["x"], [1], ["=A2+1"]]})
    with pytest.raises(mf.InputError, match="formula without a stored value"):
        read(file="run.xlsx", model=one_column(""))
    WORKBOOKS["xls"]("run.xls", {"one": [["x"], [1], ["192"]]})
    with pytest.raises(mf.InputError, match="text among numbers"):
        read(file="run.xls", model=one_column(""))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_arrays(save):
    signal = np.array([np.nan, *A[1:]], ">f4")
    for arrays in [
        {"time_s": np.int16(TIME), "signal_mV": signal, "sample": ["wild"] * 5},
        {"table": np.rec.fromarrays([signal, TIME], names="signal_mV,time_s")},
    ]:
        save("run.npz", **arrays)
        assert signals(read(file="run.npz"))["run"] == pytest.approx(A[1:])
    for arrays, message in [
        ({"time_s": TIME, "signal_mV": np.multiply(A, 1j)}, "not a number"),
        ({"time_s": TIME, "signal_mV": A[1:]}, "Found no table"),
        ({"time_s": TIME, "signal_mV": np.array(A, object)}, "not a readable"),
    ]:
        save("run.npz", **arrays)
        with pytest.raises(mf.InputError, match=message):
            read(file="run.npz")


@mf.model
def fret(m, traces: Traces):
    m.param("a", mf.Normal(0, 1))


DONOR, ACCEPTOR = [700] * 40 + [0] * 30, [300] * 40 + [0] * 30


@pytest.mark.parametrize(
    "header",
    [
        "Donor intensity,Acceptor intensity,FRET efficiency",
        "donor,acceptor,corrected efficiency",
        "donor,acceptor,time stamp",
    ],
)
def test_a_further_word_in_a_header_does_not_hide_the_table(header):
    found = read(table(header, DONOR, ACCEPTOR, [0.3] * 70), model=fret, frame="0.1s")
    assert (found["run"].record.efficiency.tolist(), said(found, "warn")) == ([0.3] * 40, "")


def test_molecules_end_to_end_are_not_one_trace_in_silence():
    found = read(table("donor,acceptor", DONOR * 2, ACCEPTOR * 2), model=fret, frame="0.1s")
    assert "lit again on line 72" in said(found, "warn")


def test_prism():
    frame = pd.DataFrame({"Time (s)": TIME, "wild_1": A, "wild_2": B, "mutant_1": SLOW, "mutant_2": C})
    pzfx.write_pzfx(frame, "run.pzfx", x_col="Time (s)", subcolumns=2, subcolumn_suffix="_[0-9]+$")
    with open("run.pzfx", encoding="utf-8") as stream:  # noqa: PTH123
        content = stream.read().replace(f"<d>{A[0]}", f'<d Excluded="1">{A[0]}')
    with pytest.raises(mf.InputError, match=r"wild and mutant\. If they are samples"):
        read(content, file="run.pzfx")
    found = read(by="column", file="run.pzfx", columns="time_s,signal_mV")
    assert signals(found) == {"wild": A[1:] + B, "mutant": SLOW + C}
    assert found["wild"].part.account.left_out == {"marked as excluded": 1}


def test_files_whose_plain_numbers_are_in_different_units_are_refused():
    for name, unit, values in [("a", "mV", A), ("b", "V", B)]:
        read(table(f"x ({unit})", values), model=one_column(""), file=name)
    with pytest.raises(mf.InputError, match="in mV in a, and in V in b"):
        gather(dict.fromkeys("ab", one_column("")), {"a": "a", "b": "b"}, {})

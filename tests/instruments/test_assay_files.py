"""The assays' readers, on files that are written here from known numbers."""

import base64
import gzip

import assays
import numpy as np
import openpyxl
import pytest

import mechfit as mf
from mechfit.inputs import experiments
from mechfit.inputs.catalogue import find_model

TIME, NANOMOLAR = np.arange(-10, 200, 10.0) + 5, (0, 10, 40)


def gathered(model, data, settings=None, by=""):
    sources = experiments.named(data)
    return experiments.gather(dict.fromkeys(sources, find_model(model)), sources, settings or {}, by)


def record(model, data, **settings):
    (only,) = gathered(model, data, settings).values()
    return only.record


def written(path, rows, delimiter=",", encoding="utf-8"):
    path.write_text("\n".join(delimiter.join(map(str, row)) for row in rows), encoding)
    return path


def response(nanomolar, time=TIME):
    """With a drift that only the blank can take off, and an offset of its own."""
    return nanomolar * np.clip(time, 0, 100) / 100 + 0.01 * time + nanomolar


def assert_referenced(run):
    np.testing.assert_allclose(run.analyte, np.repeat([0.01, 0.04], run.rows // 2))
    np.testing.assert_allclose(run.response, 1000 * run.analyte * np.clip(run.time, 0, 100) / 100, atol=1e-4)
    np.testing.assert_allclose(run._switches, [[0, 100]] * 2, atol=1e-4)


def long_table(folder):
    rows = [(t, r, c) for c in NANOMOLAR for t, r in zip(TIME, response(c), strict=True)]
    return written(folder / "a.csv", [("time (s)", "response (RU)", "analyte (nM)"), *rows]), {
        "injection": "0,100s"
    }


def by_time(folder):
    rows = sorted((t / 60, r, c) for c in NANOMOLAR for t, r in zip(TIME, response(c), strict=True))
    return written(folder / "a.csv", [("Time (min)", "RU", "Conc (nM)"), *rows]), {"injection": "0,100s"}


def side_by_side(folder):
    rows = zip(TIME, *map(response, NANOMOLAR), strict=True)
    return written(folder / "a.csv", [("time (s)", *(f"{c} nM" for c in NANOMOLAR)), *rows]), {
        "injection": "0,100s"
    }


def file_for_each(folder):
    header = "time (s)", "response", "analyte (nM)"
    files = [
        written(folder / f"{c}.csv", [header, *((t, r, c) for t, r in zip(TIME, response(c), strict=True))])
        for c in NANOMOLAR
    ]
    return files, {"injection": "0,100s"}


def biacore(folder):
    header = [f"Cycle: {n} mAb {c} nM_{axis}" for n, c in enumerate(NANOMOLAR) for axis in "XY"]
    rows = zip(*(each for c in NANOMOLAR for each in (TIME + 50, response(c))), strict=True)
    commas = [[str(cell).replace(".", ",") for cell in row] for row in rows]
    return written(folder / "a.txt", [header, *commas], "\t", "latin-1"), {"injection": "50,150s"}


def frd(folder, samples=("wt",)):
    def step(kind, time, c, sample):
        x, y = (base64.b64encode(np.float32(each).tobytes()).decode() for each in (time, response(c, time)))
        common = f"<SampleID>{sample}</SampleID><MolarConcentration>{c}</MolarConcentration>"
        return (
            f"<Step><CommonData>{common}<MolarConcUnits>nM</MolarConcUnits></CommonData><StepType>{kind}"
            f"</StepType><AssayXData>{x}</AssayXData><AssayYData>{y}</AssayYData></Step>"
        )

    phases = list(
        zip(("BASELINE", "ASSOC", "DISASSOC", "KREGENERATION"), [*np.split(TIME, [1, 11]), TIME], strict=True)
    )
    for c in NANOMOLAR:
        steps = "".join(step(kind, time, c, sample) for sample in samples for kind, time in phases)
        (folder / f"{c}.frd").write_text(
            f"<ExperimentResults><KineticsData>{steps}</KineticsData></ExperimentResults>"
        )
    return folder, {}


def gator(folder):
    (folder / "ExperimentStep.ini").write_text(
        "[Experiment1]\nStep1=0,0,10,0\nStep2=1,10,110,2\nStep3=0,110,210,3\nNum=3"
    )
    wells = "".join(f"Well{9 + at}=1,0,0,{c},,EGFR\n" for at, c in enumerate(NANOMOLAR))
    (folder / "Setting.ini").write_text(
        f"[BasicInformation]\n[SampleKinetics]\n{wells}MolarConcentrationUnit=NM"
    )
    for at, c in enumerate(NANOMOLAR, start=1):
        text = "FinalValue,Time\n" + "".join(
            f"{r},{t + 10},7,False\n" for t, r in zip(TIME, response(c), strict=True)
        )
        (folder / f"Assay_1_Channel{at}.csv.gz").write_bytes(gzip.compress(text.encode()))
    return sorted(folder.glob("*.gz")), {}


@pytest.mark.parametrize("write", [long_table, by_time, side_by_side, file_for_each, biacore, frd, gator])
def test_every_kind_of_sensorgram_gives_the_same_referenced_curves(write, tmp_path):
    data, settings = write(tmp_path)
    assert_referenced(record("sensorgram", data, **settings))


@pytest.mark.parametrize("write", [side_by_side, biacore, frd, gator])
def test_stated_concentrations_take_the_place_of_the_file_s(write, tmp_path):
    data, settings = write(tmp_path)
    data = tmp_path if write is gator else data
    run = record("sensorgram", data, analyte="0,3,5uM", **settings)
    np.testing.assert_allclose(np.unique(run.analyte), [3, 5])
    with pytest.raises(mf.InputError, match="there are 3 injections"):
        record("sensorgram", data, analyte="0,3uM", **settings)
    if not settings:
        with pytest.raises(mf.InputError, match="injection is for a file that lacks"):
            record("sensorgram", data, injection="0,50s")


def test_a_gator_s_channel_that_a_spreadsheet_saved_with_semicolons(tmp_path):
    for each in gator(tmp_path)[0]:
        text = gzip.decompress(each.read_bytes()).decode().replace(",", ";").replace(".", ",")
        each.with_suffix("").write_text(text)
        each.unlink()
    assert_referenced(record("sensorgram", tmp_path))


def test_a_surface_without_ligand_is_subtracted(tmp_path):
    path, settings = long_table(tmp_path)
    rows = [(t, 0.5 * c * np.clip(t, 0, 100) / 100, c) for c in NANOMOLAR for t in TIME]
    surface = written(tmp_path / "b.csv", [("time (s)", "response", "analyte (nM)"), *rows])
    run = record("sensorgram", path, surface=surface, **settings)
    np.testing.assert_allclose(run.response, 500 * run.analyte * np.clip(run.time, 0, 100) / 100, atol=1e-9)


def test_a_single_cycle_times_its_own_injections(tmp_path):
    time = np.arange(400.0)
    analyte = np.select([time < 20, time < 80, time < 120, time < 180], [0, 5, 0, 20])
    path = written(
        tmp_path / "a.csv", [("time_s", "response", "analyte_nM"), *zip(time, time, analyte, strict=True)]
    )
    run = record("sensorgram", path)
    np.testing.assert_allclose(run._switches, [[0, 60, 100, 160]])
    np.testing.assert_allclose(run._levels, [[0.005, 0, 0.02, 0]])
    np.testing.assert_allclose(run.response - run.time, 3)
    assert run.rows < 50 < 380 < run._count.sum()


def test_samples_in_one_run_are_never_pooled(tmp_path):
    folder, _ = frd(tmp_path, ("wt", "mutant", "wt"))
    with pytest.raises(mf.InputError, match=r"samples wt and mutant"):
        record("sensorgram", folder)
    assert_referenced(record("sensorgram", folder, cycle=2))
    for data in folder, sorted(folder.iterdir()):
        groups = gathered("sensorgram", data, by="sample").values()
        assert {each.group: each.record.curve.max() for each in groups} == {"wt": 4, "mutant": 2}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "does not say when the analyte flowed"),
        ({"injection": "360,660s"}, "file's own clock"),
        ({"injection": "100,0s"}, "a start and then an end"),
        ({"injection": "0,100s", "leave_out": 3}, "from 1 to 2"),
    ],
)
def test_a_sensorgram_s_wrong_settings_are_named(settings, message, tmp_path):
    with pytest.raises(mf.InputError, match=message):
        record("sensorgram", long_table(tmp_path)[0], **settings)


def test_every_form_of_anisotropy_gives_the_same(tmp_path):
    ligand, r = np.geomspace(1, 100, 5), np.linspace(0.05, 0.25, 5)
    forms = {
        "anisotropy": [r],
        "Anisotropy (mA)": [1000 * r],
        "mP": [3000 * r / (2 + r)],
        "I parallel,I perpendicular": [1 + 2 * r, (1 - r) / 1.2],
    }
    for header, columns in forms.items():
        path = written(tmp_path / "a.csv", [("ligand (nM)", header), *zip(ligand, *columns, strict=True)])
        plate = record("anisotropy", path, G=1.2 if len(columns) > 1 else 1)
        np.testing.assert_allclose([plate.ligand, plate.anisotropy], [ligand / 1000, r])
    np.testing.assert_allclose(plate.intensity, 3)


def test_a_host_s_signals_side_by_side_or_from_stocks(tmp_path):
    added = np.array([0, 5, 10, 20, 50, 100.0])
    host, guest = 500 / (500 + added), 40 * added / (500 + added)
    signals = np.array([np.sqrt(added), 7 - np.log1p(added)])
    rows = zip(range(6), host, guest, *signals, strict=True)
    plain = written(tmp_path / "a.csv", [("point", "host (mM)", "guest (mM)", "280", "300"), *rows])
    stocks = [("[Host] (mM)", 1, 0), ("[Guest] (mM)", 0, 40), *[()] * 4]
    header = "Addition title,280,300,,Stock 1 volume (uL),Stock 2 volume (uL),,,Stock 1,Stock 2"
    rows = [
        ("x", a, b, "", 500, v, "", *stock) for a, b, v, stock in zip(*signals, added, stocks, strict=True)
    ]
    for path in plain, written(tmp_path / "b.csv", [[header], *rows]):
        found = record("host_guest", path, noise="independent")
        assert found.technique == "absorbance"
        np.testing.assert_allclose([found.host[:6], found.guest[6:]], [1000 * host, 1000 * guest])
        np.testing.assert_allclose(found.signal, signals.ravel())
    for headings in "NH (ppm),CH (ppm)", "NH (ppm),CH (_ ppm)":
        shifts = tmp_path / "c.csv"
        shifts.write_text(plain.read_text().replace("280,300", headings), "utf-8")
        np.testing.assert_allclose(record("host_guest", shifts, noise="independent").signal, signals.ravel())
    plain.write_text(plain.read_text().replace("280,300", "NH,CH"))
    with pytest.raises(mf.InputError, match="technique to shift"):
        record("host_guest", plain)


def softmax(folder, value):
    rows = [["##BLOCKS= 1"], ["Plate:", "P", "1.3", "PlateFormat", "Kinetic", "Absorbance", "Raw", "FALSE"]]
    rows[1] += [3, 120, 60, "", "", "", 2, "340 420", 1, 2, 96, 1, 2]
    rows.append(["", "Temperature(¡C)", 1, 2, 3, "", 1, 2, 3])
    for t in 0, 60, 120:
        for row in "AB":
            lead = [f"00:0{t // 60}:00", 25] if row == "A" else ["", ""]
            rows.append([*lead, 9, 9, "", "", value(row, 1, t), value(row, 2, t), ""])
        rows.append([""])
    rows += [["", "", 1, 2, 3], ["", "", 5, 5, ""], ["~End"]]
    return written(folder / "plate.txt", rows, "\t", "utf-16"), {"read": 420}


def by_columns(folder, value):
    wells = [(row, n) for row in "AB" for n in (1, 2)]
    rows = [[f"0:0{t // 60}:00", 25, *(value(*each, t) for each in wells)] for t in (0, 60, 120)]
    header = ["Time", "T° 420", *(f"{row}{n}" for row, n in wells)]
    return written(folder / "plate.csv", [["Software", 3], [], header, *rows, [], ["Results"]], ";"), {}


def tecan(folder, value):
    rows = [
        ["Start Time:", "1.2.2020"],
        ["Cycle Nr.", 1, 2, 3],
        ["Time [s]", 0, 60, 120],
        ["Temp. [°C]", 25, 25, 25],
    ]
    rows += [[f"{row}{n}", *(value(row, n, t) for t in (0, 60, 120))] for row in "AB" for n in (1, 2)]
    return written(folder / "plate.csv", [*rows, [], ["End Time:", "1.2.2020"]]), {}


def bmg(folder, value):
    rows = [["Well Row", "Well Col", "Content", *["Raw Data (340)"] * 3, *["Raw Data (420)"] * 3]]
    rows.append(["", "", "Time", *["0 min ", "0 min 60 s", "0 h 2 min"] * 2])
    rows += [
        [row, n, "X1", 9, 9, 9, *(value(row, n, t) for t in (0, 60, 120))] for row in "AB" for n in (1, 2)
    ]
    return written(folder / "plate.csv", rows), {"read": 2}


@pytest.mark.parametrize("write", [softmax, by_columns, tecan, bmg])
def test_a_plate_with_its_layout_and_standards(write, tmp_path):
    path, settings = write(tmp_path, lambda row, n, t: n + t / 1000 + 0.5 * (row == "B"))
    with pytest.raises(mf.InputError, match="set layout"):
        record("progress_curve", path, **settings)
    layout = written(tmp_path / "layout.csv", [("well", "substrate (mM)"), ("A2:B2", 0.2), ("B1", 0.1)])
    known = [(c, 0.05 + 0.01 * c * (1 - 0.001 * c)) for c in (0, 20, 50, 100, 200)]
    standards = written(tmp_path / "standards.csv", [("conc (uM)", "absorbance"), *known])
    plate = record("progress_curve", path, layout=layout, standards=standards, **settings)
    np.testing.assert_allclose(plate.substrate, np.repeat([200, 200, 100], 3))
    np.testing.assert_allclose(plate.signal - plate.time / 1000, np.repeat([2, 2.5, 1.5], 3))
    assert (plate.follows, plate.gain, plate.bend) == ("product", pytest.approx(0.01), pytest.approx(0.001))


def test_a_reading_without_a_time_is_not_dropped(tmp_path):
    path, _ = tecan(tmp_path, lambda row, n, t: n + t)
    path.write_text(path.read_text("utf-8").replace("Time [s],0,60,120", "Time [s],0,,120"), "utf-8")
    with pytest.raises(mf.InputError, match="Line 5 has a reading with no time"):
        record("progress_curve", path)


def test_a_layout_s_samples_are_never_pooled_and_no_row_is_lost(tmp_path):
    path, _ = by_columns(tmp_path, lambda row, n, t: n + t + ord(row))
    rows = [("well", "substrate_uM", "sample"), ("A1:A2", 5, "wild"), ("", "", ""), ("B1:B2", 5, "mutant")]
    settings = {"layout": written(tmp_path / "layout.csv", rows)}
    with pytest.raises(mf.InputError, match="by=sample"):
        record("progress_curve", path, **settings)
    groups = gathered("progress_curve", path, settings, "sample")
    assert {name: each.record.rows for name, each in groups.items()} == {"wild": 6, "mutant": 6}
    path.write_text(path.read_text("utf-8").replace("0:02:00", "paused\n0:02:00"), "utf-8")
    with pytest.raises(mf.InputError, match="Line 6 interrupts"):
        record("progress_curve", path, ignore="sample", **settings)


def test_a_prometheus_workbook_s_samples_are_groups(tmp_path):
    book, celsius = openpyxl.Workbook(), np.linspace(20, 90, 20)
    book.active.title = "Overview"
    for row in ("Capillary", "Sample ID"), (1, "wild"), (2, "mutant"), (3, "wild"):
        book.active.append(row)
    for gain, name in enumerate(("330nm", "350nm "), start=1):
        sheet = book.create_sheet(name)
        sheet.append([None, "Capillary", 1, 2, 3])
        sheet.append([None, "Sample ID"])
        sheet.append(["Time [s]", "Temperature [°C]", *["Fluorescence [counts]"] * 3])
        for t in celsius:
            sheet.append([0, t, *(gain * n * t for n in (1, 2, 3))])
    book.save(path := tmp_path / "a.xlsx")
    with pytest.raises(mf.InputError, match="by=sample"):
        record("thermal_unfolding", path)
    wild = gathered("thermal_unfolding", path, by="sample")["wild"].record
    np.testing.assert_allclose(wild.signal / (wild.temperature - 273.15), np.repeat([1, 3, 2, 6], 20))
    series = record("thermal_unfolding", path, ligand="0,1,2mM", wavelength="350nm")
    np.testing.assert_allclose(series.ligand, np.repeat([0, 1000, 2000], 20))
    for at, cell in enumerate(["Ligand (nM)", 0, 50, 2500.5], start=1):
        book["Overview"].cell(at, 3, cell)
    book["Overview"].insert_rows(1, 2)
    book["Overview"].insert_cols(1)
    book.save(path)
    series = record("thermal_unfolding", path, ignore="sample")
    np.testing.assert_allclose(series.ligand, np.repeat([0, 0.05, 2.5005] * 2, 20))
    book["Overview"]["D5"] = "about 50"
    book.save(path)
    with pytest.raises(mf.InputError, match=r"'about 50' under Ligand \(nM\) for capillary 2"):
        record("thermal_unfolding", path)


@pytest.mark.parametrize(
    ("model", "first", "headings", "name", "levels"),
    [
        ("michaelis_menten", "substrate (uM)", ["control", "500 nM", "2,5 µM"], "inhibitor", [0, 0.5, 2.5]),
        (
            "michaelis_menten",
            "[S] (uM)",
            [f"rate ({c} uM)" for c in (0, 10, 1000)],
            "inhibitor",
            [0, 10, 1000],
        ),
        ("progress_curve", "time (s)", ["1 mM", "2 mM", "Well A3 (4 mM)"], "substrate", [1e3, 2e3, 4e3]),
        ("thermal_unfolding", "T (K)", ["0", "500 mM", "2 M"], "denaturant", [0, 0.5, 2]),
        ("thermal_unfolding", "T (K)", ["apo", "[L] = 5 uM", "10uM"], "ligand", [0, 5, 10]),
    ],
)
def test_columns_that_are_headed_with_concentrations(model, first, headings, name, levels, tmp_path):
    rows = [(x, x + 1, x + 2, x + 3) for x in range(290, 350, 5)]
    path = written(tmp_path / "a.txt", [(first, *headings), *rows], "\t")
    with pytest.raises(mf.InputError, match=f"headings to .*{name}"):
        record(model, path)
    found = [record(model, path, headings=name)]
    written(path, [(first, *headings[:2], f"{headings[2]} {name}"), *rows], "\t")
    for each in (*found, record(model, path)):
        x, *_, y = (
            getattr(each, n)
            for n in ("time", "temperature", "substrate", "signal", "rate")
            if getattr(each, n, None) is not None
        )
        np.testing.assert_allclose(getattr(each, name), np.take(levels, np.round(y - x).astype(int) - 1))


@pytest.mark.parametrize("heading", ["5 uM inhibitor", "1000 nM inhibitor", "[inhibitor] = 2.5 mM"])
def test_rates_under_an_inhibitor_s_concentration_are_not_read_as_that(heading, tmp_path):
    rows = [("substrate (uM)", "rate", heading), *((s, 2 * s, s) for s in range(1, 7))]
    (only,) = gathered("michaelis_menten", written(tmp_path / "a.csv", rows)).values()
    assert only.record.inhibitor is None
    assert any(each.level == "warn" and heading in each.message for each in only.findings)


@pytest.mark.parametrize("first", ["about 1", "inf"])
def test_a_spoilt_first_row_is_no_second_header(first, tmp_path):
    rows = [("substrate (uM)", "0 uM", "5 uM"), (first, 0.4, 0.2), *((s, 2 * s, s) for s in range(2, 7))]
    with pytest.raises(mf.InputError, match=f"Line 2 has '{first}'"):
        record("michaelis_menten", written(tmp_path / "a.csv", rows), headings="inhibitor")


def test_unlike_columns_are_not_pooled_when_each_sheet_is_a_group(tmp_path):
    book = openpyxl.Workbook()
    for at, sheet in enumerate([book.active, book.create_sheet("second")]):
        for row in ("substrate (uM)", "wild", "mutant"), *((s, s + at, 2 * s + at) for s in range(1, 7)):
            sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    with pytest.raises(mf.InputError, match="are samples"):
        gathered("michaelis_menten", path, by="sheet")


def test_a_melt_without_a_unit_is_not_read_as_kelvin(tmp_path):
    path = written(tmp_path / "a.csv", [("Temp", "CD"), *((t, t) for t in range(20, 90, 5))])
    with pytest.raises(mf.InputError, match="unit to degC"):
        record("thermal_unfolding", path)
    assert record("thermal_unfolding", path, unit="degC").temperature[0] == pytest.approx(293.15)


@pytest.mark.parametrize(
    ("name", "column", "levels"),
    [
        ("ch31_biacore", "analyte", 3.547 / 2 ** np.arange(8)),
        ("ch31_octet", "analyte", [0.04, 0.15, 0.3, 0.6, 1]),
        ("octet_frd", "analyte", [0.0056, 0.0299, 0.13]),
        ("cetuximab_gator", "analyte", 0.1 / 2 ** np.arange(6)),
        ("chymotrypsin_inhibition", "substrate", [250, 500, 1000, 2000]),
        ("laccase_softmax", "enzyme", [0, 0.07394]),
        ("cd_melt", "curve", [1]),
    ],
)
def test_the_measured_sets_have_the_conditions_that_their_authors_state(name, column, levels, tmp_path):
    given = assays.arguments(name, tmp_path)
    found = record(given["model"], given["data"], **given["settings"])
    np.testing.assert_allclose(np.unique(getattr(found, column)), np.sort(levels), rtol=1e-4)

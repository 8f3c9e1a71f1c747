"""Melts in each vendor's layout, written here from known numbers."""

import numpy as np
import pytest
from exported import read, text, titles, workbook

from mechfit.errors import InputError
from mechfit.formats import Curve, Read, Technique, ramps

UP = [20.5, 40.5, 60.5, 80.5]
CELSIUS = [*UP, 60.0, 40.0]


def signal(celsius):
    return 2 * celsius + 0.25


def jasco(*facts, body, trailer=()):
    return [["TITLE", "lysozyme"], ["ORIGIN", "JASCO"], *facts, ["XYDATA"], *body, [], *trailer]


def jasco_melt():
    facts = ["XUNITS", "Temperature [C]"], ["YUNITS", "CD [mdeg]"], ["Y2UNITS", "HT [V]"], ["NPOINTS", 6]
    trailer = [["##### Extended Information"], ["Monitor wavelength", "222 nm"], ["1", "5"]]
    return jasco(*facts, body=[[t, signal(t), 300] for t in CELSIUS], trailer=trailer)


def jasco_spectra():
    body = [
        ["Channel 1"],
        ["", *CELSIUS],
        [222, *map(signal, CELSIUS)],
        ["Channel 2"],
        ["", *CELSIUS],
        [222, *CELSIUS],
    ]
    return jasco(["XUNITS", "NANOMETERS"], ["YUNITS", "CD [mdeg]"], ["Y2UNITS", "HT [V]"], body=body)


def chirascan_one_dimension():
    blocks = [["Temperature", ""], ["CircularDichroism"], *([t, signal(t)] for t in CELSIUS), []]
    blocks += [["Temperature", ""], ["HV"], *([t, 300] for t in CELSIUS)]
    return [["ProDataCSV"], [], ["Data:"], [], *blocks, [], ["History:"]]


def chirascan_spectra():
    block = [
        ["CircularDichroism"],
        ["Wavelength", "Temperature"],
        ["", *CELSIUS],
        [222, *map(signal, CELSIUS)],
    ]
    return [["ProDataCSV"], [], ["Data:"], [], *block]


def quantstudio():
    header = ["Well", "Well Position", "Reading", "Temperature", "Fluorescence", "Derivative", "Target Name"]
    rows = [[2, "A2", at, t, signal(t), 2, "Target 1"] for at, t in enumerate(CELSIUS)]
    return [["* Block Type = 96-Well Block"], [], ["[Melt Curve Raw Data]"], header, *rows]


def prometheus_scan():
    header = [
        "Temperature for Cap.3 (°C)",
        "330 nm for Cap.3",
        "Temperature for Cap.3 (°C)",
        "First Derivative of 330 nm for Cap.3",
    ]
    return [header, *([t, signal(t), t, 2] for t in CELSIUS)]


def wells_in_kelvin():
    return [["", "Temperature (K)", "A1", "A2"], *(["", t + 273.15, signal(t), signal(t)] for t in CELSIUS)]


@pytest.mark.parametrize(
    "rows",
    [
        jasco_melt,
        jasco_spectra,
        chirascan_one_dimension,
        chirascan_spectra,
        quantstudio,
        prometheus_scan,
        wells_in_kelvin,
    ],
)
def test_a_heating_and_its_cooling_are_two_curves(rows, tmp_path):
    readings = read(text(tmp_path / "a.txt", rows(), "\t")).of_read()
    heating, cooling = readings.curves[:2]
    assert (readings.technique, heating.ramp, cooling.ramp) == (Technique.MELT, "heating", "cooling")
    np.testing.assert_allclose([*heating.temperature, *cooling.temperature], CELSIUS)
    np.testing.assert_allclose(heating.value, signal(np.array(UP)))


def test_a_jasco_s_trailer_gives_the_wavelength_and_no_readings(tmp_path):
    curve = read(text(tmp_path / "a.txt", jasco_melt(), "\t")).curves[0]
    assert (curve.sample, curve.wavelength, curve.read.unit) == ("lysozyme", 222, "mdeg")
    with pytest.raises(InputError, match="announces 6 points, and has 5"):
        read(text(tmp_path / "a.txt", [row for row in jasco_melt() if row[:1] != [40.5]], "\t"))


def test_a_prometheus_workbook_with_annotations_and_a_refolding(tmp_path):
    def sheet(unit, temperatures):
        above = [["Run of Monday"], ["", "Capillary", 4, 9], ["", "Sample ID"], ["", "Buffer", "PBS", "PBS"]]
        rows = [[0, t, signal(t), 3 * t] for t in temperatures]
        return [*above, ["Time [s]", "Temperature [°C]", unit, unit], *rows]

    overview = [
        ["Capillary", "Sample ID", "Urea (M)", "Onset #1 for Ratio"],
        [4, "wild", 0, 50],
        [9, "mutant", 1.5, 51],
    ]
    sheets = {
        "Overview": overview,
        "Ratio_(Unfolding)": sheet("Ratio [-]", UP),
        "330nm_(Unfolding)": sheet("Fluorescence [counts]", UP),
        "330nm_(Refolding)": sheet("Fluorescence [counts]", UP[::-1]),
        "330nm_(1st_deriv.)": sheet("Slope", UP),
    }
    readings = read(workbook(tmp_path / "a.xlsx", **sheets))
    assert titles(readings) == ["Ratio", "330nm"]
    assert [each.ratio for each in readings.reads] == [True, False]
    curves = readings.of_read("330").curves
    assert [(curve.sample, curve.ramp, curve.labels) for curve in curves[1::2]] == [
        ("mutant", "heating", {"Urea (M)": "1.5"}),
        ("mutant", "cooling", {"Urea (M)": "1.5"}),
    ]
    np.testing.assert_allclose(curves[1].value, 3 * np.array(UP))


def test_a_thermostat_s_jitter_is_no_turn():
    rng = np.random.default_rng(0)
    path = np.concatenate([np.linspace(20, 90, 300), np.linspace(90, 20, 200), np.linspace(20, 90, 100)])
    curve = Curve(read=Read(title=""), value=path, temperature=path + rng.normal(0, 0.3, len(path)))
    parts = ramps.divided(curve)
    assert [part.ramp for part in parts] == ["heating", "cooling", "heating"]
    np.testing.assert_allclose([len(part.value) for part in parts], [300, 200, 100], atol=4)
    assert sum(len(part.value) for part in parts) == len(path)

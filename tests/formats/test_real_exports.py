"""Instruments' own files, against an independent parse of each."""

import csv
import io
import json

import numpy as np
import pytest
from cases import shared
from exported import read, titles
from scipy.optimize import curve_fit

from mechfit.cli import main
from mechfit.errors import InputError
from mechfit.formats import Technique

# For each file, our titles of the reads that its contents list, and the labels of the curve that they name.
EXPORTS = {
    "softmax_rows_c_to_f.txt": (["230", "260", "340"], {"well": "C3"}),
    "softmax_190_b.txt": (["412"], {"well": "A1"}),
    "softmax_fl_kinetic.txt": (["525 (#1)", "525 (#2)"], {"well": "A1"}),
    "gen5_fibrillation.txt": (["Read 2:450,490", "Read 3:295,350", "Read 3:295,335"], {"well": "A1"}),
    "gen5_mean_slope.txt": (["420"], {"well": "A1"}),
    "tecan_spark_rows.csv": (["OD600", "OD700", "GFP", "mCherry"], {"well": "C1"}),
    "tecan_icontrol_384.xlsx": (["Label1"], {"well": "A1"}),
    "bmg_lumistar.xlsx": (None, {"well": "A1"}),
    "quantstudio_melt.txt": (["Fluorescence"], {"well": "A10"}),
    "cfx_melt.txt": (["Fluorescence"], {"well": "A1"}),
    "chirascan_melt_single.csv": (["CircularDichroism"], {"position": "cell 1", "repeat": "0"}),
    "prometheus_melting_scan.csv": ([None], {"read": "Ratio 350 nm / 330 nm", "position": "capillary 1"}),
}


def contents():
    return json.loads(shared("exports/contents.json").read_text("utf-8"))


def test_every_listed_export_is_tested():
    assert set(contents()) == set(EXPORTS)


@pytest.mark.parametrize("name", EXPORTS)
def test_the_command_prints_what_an_export_holds(name, capsys):
    assert main(["read", str(shared(f"exports/{name}"))]) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    known = contents()[name]
    ours, named = EXPORTS[name]
    x = "time (s)" if known["x_unit"] == "s" else "temperature (degC)"
    for title, expected in zip(ours or known["reads"], known["reads"].values(), strict=True):
        own = [row for row in rows if title in (None, row["read"])]
        curves = {tuple(row.get(label) for label in ("read", "well", "position", "repeat")) for row in own}
        assert len(curves) == expected["curves"]
        assert len(own) == expected["curves"] * expected["readings_each"]
        curve = [row for row in own if named.items() <= row.items()]
        facts = expected["named_curve"]
        assert len(curve) == facts["readings"]
        for end, row in ("first", curve[0]), ("last", curve[-1]):
            assert float(row.get(x, 0)) == pytest.approx(facts[f"{end}_x"])
            assert float(row["value"]) == pytest.approx(facts[f"{end}_value"])


def test_a_read_s_number_means_its_title():
    readings = read(shared("exports/gen5_fibrillation.txt"))
    assert titles(readings.of_read("2")) == titles(readings.of_read("#1")) == ["Read 2:450,490"]
    assert titles(readings.of_read("Read 3:295,335")) == ["Read 3:295,335"]
    with pytest.raises(InputError, match="could each be 3") as refusal:
        readings.of_read("3")
    for choice in refusal.value.remedies[0].steps[0].choices:
        assert titles(readings.of_read(choice)) == [choice]


def test_a_plate_keeps_the_vendor_s_names_of_its_wells():
    standard = read(shared("exports/gen5_mean_slope.txt")).curves[0]
    assert (standard.sample, standard.role, standard.labels) == ("STD12", "standard", {"Conc/Dil": "40"})
    control = read(shared("exports/bmg_lumistar.xlsx")).curves[95]
    assert (control.well, control.role, control.labels["Group"]) == ("H12", "control", "F")


def test_a_chirascan_s_heating_is_apart_from_its_cooling():
    heating, cooling, *others = read(shared("exports/chirascan_melt_single.csv")).curves
    assert (heating.ramp, cooling.ramp) == ("heating", "cooling")
    np.testing.assert_allclose(heating.set_temperature, np.arange(20, 97, 2))
    np.testing.assert_allclose(cooling.set_temperature, np.arange(94, 19, -2))
    assert [curve.sample for curve in (heating, others[-1])] == ["pNG_157", "pNG_158"]


def test_a_biacore_s_steady_state_gives_the_known_affinity():
    readings = read(shared("exports/biacore_affinity.txt"))
    assert (readings.technique, len(readings.curves)) == (Technique.STEADY_STATE, 12)
    molar = [curve.concentrations["analyte"].value for curve in readings.curves]
    response = [curve.value.item() for curve in readings.curves]
    found, _ = curve_fit(
        lambda c, Kd, top, offset: offset + top * c / (c + Kd), molar, response, [3e-7, 300, 0]
    )
    assert found[0] == pytest.approx(274e-9, rel=0.005)


def test_an_octet_s_cycles_have_their_ligands():
    curves = read(shared("assays/sensorgrams/octet_frd")).curves
    assert {(curve.cycle, curve.ligand) for curve in curves if curve.sample == "wt"} == {
        (1, "reg"),
        (4, "reg"),
        (7, "imd"),
    }
    assert {curve.position for curve in curves if curve.role == "blank"} == {"H1"}


def test_the_screens_grids_are_plates():
    for name, first, second_row in ("malaria/TRno4849.CSV", 1795, 2893), ("a549/A549_1.txt", 770190, 729850):
        values = {curve.well: curve.value.item() for curve in read(shared(f"screens/{name}")).curves}
        assert (len(values), values["A1"], values["B1"]) == (384, first, second_row)


def test_no_plain_table_is_taken_for_an_instrument_s():
    names = [
        "assays/titrations/dna_anisotropy/fp_binding_data.csv",
        "assays/more/glucosidase_acarbose/progress.xlsx",
        "assays/enzymes/chymotrypsin_inhibition/pNA_standard.xlsx",
        "screens/a549/layout.csv",
        "screens/ctrp/viability.csv",
        "screens/elisa/plates.csv",
        "screens/hsqc/shifts.csv",
    ]
    assert [name for name in names if read(shared(name))] == []

"""The records that are read from the files with known faults, and from real plates and sensors."""

import json

import numpy as np
import pandas as pd
import pytest
from arranging import gathered, only, refusal, said
from cases import shared

SUBSTRATE = [10, 20, 40, 80, 160, 320]


def fault(name):
    return shared(f"faults/assays/{name}")


@pytest.mark.parametrize(
    ("name", "layout", "case"),
    [
        ("unread_rows.txt", "B", "unread_rows"),
        ("reader_mark.txt", "A", "reader_mark"),
        ("hours_and_minutes.csv", "A", "hours_and_minutes"),
        ("duration_cells.xlsx", "A", "duration_cells"),
        ("wells_1536.xlsx", "AA", "wells_1536"),
    ],
)
def test_a_plate_s_curves_obey_the_true_rate_equation(name, layout, case):
    """In its integrated form, P + Km ln(S / (S - P)) = Vmax t."""
    ranges = json.loads(fault("cases.json").read_text())[case]["medians"]
    record = only("progress_curve", fault(name), layout=fault(f"layout_{layout}.csv")).record
    product = (record.signal - 0.05) / 0.005
    early = (product > 0.1 * record.substrate) & (product < 0.7 * record.substrate)
    start = record.substrate[early]
    terms = np.array([record.time[early], np.log1p(-product[early] / start)]).T
    Vmax, Km = np.linalg.lstsq(terms, product[early])[0]
    assert ranges["Km"][0] < Km < ranges["Km"][1]
    assert ranges["Vmax"][0] < Vmax < ranges["Vmax"][1]


def test_two_analytes_are_refused_together_and_read_apart():
    assert "mAbB" in refusal("sensorgram", fault("two_analytes.txt"), injection="0,120s").message
    found = gathered("sensorgram", fault("two_analytes.txt"), injection="0,120s", by="sample")
    assert list(found) == ["mAbA", "mAbB"]


def test_a_cut_heading_is_not_read():
    assert "cut" in refusal("sensorgram", fault("long_names.txt"), injection="0,120s", unit="nM").message


@pytest.mark.parametrize(
    ("model", "name", "word"),
    [("thermal_unfolding", "up_and_down.csv", "cooling"), ("binding_curve", "two_runs.xlsx", "hidden")],
)
def test_what_the_file_tells_apart_is_named(model, name, word):
    assert word in refusal(model, fault(name)).message


def test_the_table_that_runs_across():
    expected = pd.read_csv(fault("transposed.csv"), header=None, index_col=0).to_numpy()
    record = only("binding_curve", fault("transposed.csv")).record
    np.testing.assert_allclose(
        [record.ligand, record.signal], [np.tile(expected[0], 3), expected[1:].ravel()]
    )


def test_the_columns_of_blanks_and_of_the_receptor_are_used():
    _, rate, blank = pd.read_csv(fault("blank_column.csv")).to_numpy().T
    np.testing.assert_allclose(only("michaelis_menten", fault("blank_column.csv")).record.rate, rate - blank)
    assert only("binding_curve", fault("receptor_column.csv")).record.receptor == 1


def test_two_samples_in_triplicate_whose_unit_says_what_was_measured():
    polarization = pd.read_csv(fault("samples_across.csv")).filter(like="Mutant").to_numpy().T.ravel() / 1000
    found = gathered("anisotropy", fault("samples_across.csv"), by="column")
    assert list(found) == ["WT", "Mutant"]
    np.testing.assert_allclose(found["Mutant"].record.anisotropy, 2 * polarization / (3 - polarization))


def test_a_real_screen_s_compounds_each_get_the_vehicle_wells():
    layout = pd.read_csv(shared("screens/a549/layout.csv"))
    values = np.loadtxt(shared("screens/a549/A549_1.txt"))
    found = gathered(
        "binding_curve",
        shared("screens/a549/A549_1.txt"),
        layout=shared("screens/a549/layout.csv"),
        by="compound",
    )
    assert len(found) == 7
    wells = [well for name in ("VX680", "vehicle") for well in layout.well[layout.compound == name]]
    assert found["VX680"].record.signal.tolist() == [values[ord(w[0]) - 65, int(w[1:]) - 1] for w in wells]


def test_a_column_among_wells_that_is_none_goes_by_its_heading():
    for by in "well", "sample":
        found = gathered("thermal_unfolding", shared("screens/dsf/plate.csv"), by=by, only="A1,A3")
        assert list(found) == ["A1", "A3"]
    assert "any" in gathered("thermal_unfolding", shared("screens/dsf/plate.csv"), by="well")


def test_an_octet_s_ligands_are_not_pooled():
    folder = shared("assays/sensorgrams/octet_frd")
    assert "ligands" in refusal("sensorgram", folder, cycle="1,7", unit="nM").message
    assert len(gathered("sensorgram", folder, cycle="1,4,7", unit="nM", by="ligand")) == 2


def test_a_response_at_steady_state_is_a_binding_curve():
    found = only("binding_curve", shared("exports/biacore_affinity.txt"))
    assert found.record.rows == 12
    assert "ligand was taken from the analyte" in said(found)

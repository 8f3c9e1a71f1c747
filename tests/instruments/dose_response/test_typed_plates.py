"""Plates and layouts as people type them give the clean plate's percentages."""

import csv
from pathlib import Path

import numpy as np
import pytest
from arranging import batched, written
from dosing import DOSES, left, plate

POTENCIES = {"1": 0.1, "control": 0.3}


def lines(name):
    return list(csv.reader(Path(name).read_text().splitlines()))


def layout(change, heading=("well", "sample", "dose (uM)", "role")):
    """`change` makes a line of each well's name, sample, dose and role."""
    return written("layout.csv", [heading, *(change(*each) for each in lines("p_layout.csv")[1:])])


def check(found, names=tuple(POTENCIES), readings=40):
    assert list(found) == list(names)
    for record, IC50 in zip(found.values(), POTENCIES.values(), strict=True):
        assert len(record.dose) == readings
        assert np.unique(record.dose) == pytest.approx(np.sort(DOSES))
        assert record.response == pytest.approx(100 * left(record.dose, IC50), abs=0.5)


@pytest.fixture(autouse=True)
def signal(_elsewhere):
    return plate("p", POTENCIES, noise=1e-4)


@pytest.mark.parametrize(
    ("untreated", "full"),
    [("NC", "PC"), ("Max", "Min"), ("0.1% DMSO", "100% kill"), ("cells only", "medium control")],
)
def test_controls_go_by_the_names_that_labs_use(untreated, full):
    called = {"vehicle": untreated, "positive control": full}
    own = layout(lambda well, name, dose, role: [well, name or called[role], dose], ["Well", "Name", "dose"])
    check(batched("dose_response", "p.csv", layout=own))


def test_a_layout_has_a_column_of_units():
    own = layout(
        lambda well, name, dose, role: [well, name or role, dose and 1000 * float(dose), dose and "nM"],
        ["well", "compound", "conc", "unit"],
    )
    check(batched("dose_response", "p.csv", layout=own))


def test_a_reference_that_has_only_a_role_is_a_sample_apart():
    called = {"1": "test", "control": "reference"}
    own = layout(lambda well, name, dose, role: [well, dose, role or called[name]], ["well", "dose", "role"])
    check(batched("dose_response", "p.csv", layout=own), ["sample", "reference"])


def test_a_deleted_well_costs_only_itself():
    grid = lines("p.csv")
    grid[1][4] = grid[2][5] = ""
    check(batched("dose_response", written("p.csv", grid), layout="p_layout.csv"), readings=39)


def test_grids_that_are_titled_as_plates_are_runs():
    file = written("two.csv", [["Plate 1"], *lines("p.csv"), [], ["Plate 2"], *lines("p.csv")])
    found = batched("dose_response", file, layout="p_layout.csv")
    check(found, readings=80)
    assert set(found["1"].run) == {1, 2}


def readings(signal):
    return {f"{'ABCDEFGH'[row]}{column + 1}": value for (row, column), value in np.ndenumerate(signal)}


def test_a_list_of_wells_may_head_its_readings_anyhow(signal):
    file = written("list.csv", [["Well", "RLU"], *readings(signal).items()])
    check(batched("dose_response", file, layout="p_layout.csv"))


def test_the_wells_of_one_table_tell_no_samples_apart(signal):
    read = readings(signal)
    wells = lines("p_layout.csv")[1:]
    rows = [[well[0], well[1:], name or role, dose, read[well]] for well, name, dose, role in wells]
    file = written("t.csv", [["Row", "Column", "Compound", "Conc (uM)", "Signal"], *rows])
    check(batched("dose_response", file))

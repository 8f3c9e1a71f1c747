"""Codes such as -999 are no readings, and readings that look like them are kept."""

import numpy as np
import pytest
from cases import shared

from mechfit.data.table.missing import are_codes
from mechfit.inputs.catalogue import find_model
from mechfit.inputs.experiments import gather

SMALL = [0.11, 0.25, 0.48, 0.71, 0.88]


def read(model, path):
    return gather({"run": find_model(model)}, {"run": path}, {})["run"]


@pytest.mark.parametrize(
    ("code", "others"),
    [
        *((code, SMALL) for code in (-999, 999, 9999, -9999, -99, 99, -999.9, 99999.99, -8888, 9.9e37)),
        (999, [52, 80, 140, 210, 245]),
        (-999, [2100, 9000, 31000, 52000]),
        (-9999, [-210, -180, -90, -4]),
        (999, [41000, 43000, 47000, 52000]),
    ],
)
def test_a_code_far_from_the_readings_is_found(code, others):
    assert are_codes(np.array([code, *others, code])).tolist() == [True, *[False] * len(others), True]


@pytest.mark.parametrize(
    "values",
    [
        [850, 920, 999, 1040, 1100],
        [120, 300, 610, 850, 999],
        [990, 991, 992, 999],
        [12.3, 37, 111, 333, 999],
        [0, 1, 10, 100, 999],
        [3, 5, 30, 32, 99],
        [-999, -800, -420, -90],
        [999, 5000, 21000, 48000],
        [6.0e22, 1.2e23, 2.4e23, 1e19, 2e19, 3e19],
        [999, 999, 2],
    ],
)
def test_a_reading_among_like_numbers_is_kept(values):
    assert not are_codes(np.array(values, float)).any()


def test_a_code_is_left_out_and_named_by_its_cell():
    found = read("binding_curve", shared("faults/assays/missing_code.csv"))
    assert found.record.rows == 35
    assert found.record.signal.min() > 0
    assert any("-999 in C9" in each.message for each in found.findings)


def test_a_replicate_that_has_only_codes_is_judged_by_the_others(tmp_path):
    rows = [f"{2**at};{str(rate).replace('.', ',')};9999,0" for at, rate in enumerate(SMALL)]
    (tmp_path / "a.csv").write_text("\n".join(["substrate (uM);rate 1 (uM/s);rate 2 (uM/s)", *rows]))
    assert read("michaelis_menten", tmp_path / "a.csv").record.rate.tolist() == SMALL

"""A label that a file has reaches the fit."""

import numpy as np
import openpyxl
import pytest
from arranging import gathered, only, refusal, remedied
from cases import shared
from exported import text, workbook

TIME = np.arange(-10, 200, 5.0)


def biacore(path, cycles):
    """Each cycle has a channel, a sample and a concentration. A channel drifts in its own way."""
    header = [
        f"Run 1; Ch {channel}; Fc 2-1; Cy {at}; {sample}; Conc {nanomolar} nM_{axis}"
        for at, (channel, sample, nanomolar) in enumerate(cycles, start=1)
        for axis in "XY"
    ]
    responses = [
        nanomolar * np.clip(TIME, 0, 100) / 100 + channel * TIME / 50 for channel, _, nanomolar in cycles
    ]
    rows = zip(*(column for response in responses for column in (TIME, response)), strict=True)
    return text(path, [header, *rows], "\t")


def assert_referenced(record):
    expected = 1000 * record.analyte * np.clip(record.time, 0, 100) / 100
    np.testing.assert_allclose(record.response, expected, atol=1e-6)


def test_one_analyte_over_two_channels_is_not_pooled(tmp_path):
    cycles = [(channel, "mAb" if level else "buffer", level) for channel in (1, 2) for level in (0, 10, 20)]
    path = biacore(tmp_path / "a.txt", cycles)
    error = refusal("sensorgram", path, injection="0,100s")
    assert "channel 1 and channel 2" in error.message
    groups = gathered("sensorgram", path, **remedied(error.remedies[0], {"injection": "0,100s"}))
    assert len(groups) == 2
    for each in groups.values():
        assert_referenced(each.record)


def test_channels_that_share_out_a_series_each_have_their_own_blank(tmp_path):
    cycles = [(1, "buffer", 0), (2, "buffer", 0), (1, "mAb", 10), (2, "mAb", 20)]
    assert_referenced(only("sensorgram", biacore(tmp_path / "a.txt", cycles), injection="0,100s").record)


def test_a_cfx_s_temperatures_need_no_unit():
    record = only("thermal_unfolding", shared("exports/cfx_melt.txt"), only="A1").record
    assert (record.temperature[-1], record.signal[-1]) == pytest.approx((368.15, 3915), rel=0.01)


def test_a_layout_overrides_the_software_s_own_names(tmp_path):
    layout = text(tmp_path / "layout.csv", [["well", "substrate (uM)"], ["C1:C2", 10], ["D1", 20]])
    record = only("progress_curve", shared("exports/gen5_mean_slope.txt"), layout=layout, gain=1).record
    assert record.curve.max() == 3


def test_a_plate_s_hidden_well_is_not_fitted_in_silence(tmp_path):
    rows = [["Time [s]", 0, 60, 120, 180], *([f"A{n}", 1, 1 + n, 1 + 2 * n, 1 + 3 * n] for n in (1, 2, 3))]
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx", Plate=rows))
    book["Plate"].row_dimensions[3].hidden = True
    book.save(tmp_path / "a.xlsx")
    settings = {
        "layout": text(tmp_path / "layout.csv", [["well", "substrate (uM)"], ["A1:A3", 10]]),
        "gain": 1,
    }
    error = refusal("progress_curve", tmp_path / "a.xlsx", **settings)
    assert "hidden" in error.message
    fitted = [
        only("progress_curve", tmp_path / "a.xlsx", **remedied(each, settings)) for each in error.remedies
    ]
    assert [each.record.rows for each in fitted] == [8, 12]


def test_polarised_intensities_pair_up_beside_the_software_s_copies(tmp_path):
    layers = {
        "FP:485/20,528/20 [Parallel]": 500,
        "FP:485/20,528/20 [Perpendicular]": 300,
        "Parallel Intensity": 500,
        "Perpendicular Intensity": 300,
    }
    rows = [["", *[value] * 6, title] for title, value in layers.items()]
    rows[0][0] = "A"
    header = [["Software Version", 3], ["Plate Number", "Plate 1"], [], ["", *range(1, 7)]]
    layout = text(tmp_path / "layout.csv", [["well", "ligand (nM)"], *([f"A{n}", 2**n] for n in range(1, 7))])
    record = only("anisotropy", text(tmp_path / "a.txt", [*header, *rows], "\t"), layout=layout).record
    np.testing.assert_allclose(record.anisotropy, 200 / 1100)

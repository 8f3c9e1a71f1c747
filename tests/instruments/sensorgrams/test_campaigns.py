"""Many analytes from one export, by their kinetics or at steady state."""

import csv

import numpy as np
import pytest
from arranging import gathered, only, refusal, written
from cases import shared

import mechfit as mf
from mechfit.inputs.catalogue import find_model
from mechfit.inputs.samples import Samples, usual_labels

KRAS = [4.37, 0.445, 0.227, 0.862, 10.3, 6.17, 33.6, 4.05, 0.698, 13.4, 1.78, 27.3, None, 1.34, 2.01, 3.42]
LEVELS = [0, 0.25, 0.5, 1, 2, 4, 8]


def table(folder):
    with (folder / "table.csv").open(encoding="utf-8-sig") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def cell(row, heading):
    """Whatever its unit is."""
    return next(text for title, text in row.items() if title.partition(" (")[0] == heading)


def sensorgrams(analytes, seed=0):
    """Rows of a table, for analytes that each have a ka in 1/µM/s, a kd and an Rmax. They flow for 60 s."""
    rng = np.random.default_rng(seed)
    time = np.arange(-10, 180.0)
    rows = [["sample", "analyte (uM)", "time (s)", "response"]]
    for name, (ka, kd, Rmax) in analytes.items():
        for level in LEVELS:
            bound = ka * level / (ka * level + kd) * -np.expm1(-(ka * level + kd) * time.clip(0, 60))
            response = 3 + 0.002 * time + Rmax * bound * np.exp(-kd * (time - 60).clip(0))
            rows += [
                [name, level, *each]
                for each in zip(time, response + rng.normal(0, 0.05, len(time)), strict=True)
            ]
    return rows


def test_report_points_are_the_plateaus_of_the_referenced_curves(tmp_path):
    path = written(tmp_path / "run.csv", sensorgrams({"fast": (0.5, 0.5, 40), "slow": (0.01, 0.01, 40)}))
    fast, slow = (
        each.record for each in gathered("steady_state", path, by="sample", injection="0,60s").values()
    )
    assert fast.analyte.tolist() == LEVELS[1:]
    assert fast.response == pytest.approx(40 * fast.analyte / (fast.analyte + 1), abs=0.12)
    assert not fast._rising and "0.25 µM" in slow._rising


def test_report_points_from_an_instrument_s_run():
    folder = shared("assays/sensorgrams/cetuximab_gator")
    points = only("steady_state", folder).record
    curves = only("sensorgram", folder).record
    near_the_end = (curves.time > 250) & (curves.time < 300)
    ends = [curves.response[near_the_end & (curves.analyte == each)].mean() for each in points.analyte]
    assert points.response == pytest.approx(ends, rel=0.06)
    assert points._rising
    assert "folder" in refusal("steady_state", folder / "Assay_1_Channel1.csv.gz").message


def test_a_run_s_folder_is_divided_by_analyte_and_ligand():
    model = find_model("sensorgram")
    files = {"run": shared("assays/sensorgrams/octet_frd")}
    samples = Samples(model, files, {"unit": "nM"}, usual_labels(model, files, {"unit": "nM"}))
    assert samples.names == [f"{a} {b}" for b in ("reg", "imd") for a in ("wt", "mut", "wt dtt 2.5 mM")]
    (wild,) = samples["wt reg"].experiments.values()
    assert (len(wild.record._raw.traces), wild.record._raw.blanks) == (6, 2)


@pytest.mark.slow
def test_each_kind_of_series_gets_its_call(tmp_path):
    rng = np.random.default_rng(0)
    levels = np.array([0, 0, *20 / 2 ** np.arange(9)])
    series = {
        "binder": 40 * levels / (levels + 2),
        "too tight": 40 * levels / (levels + 1e-4),
        "weak": 0.5 * levels,
        "non-binder": 0 * levels,
    }
    rows = [["compound", "concentration (uM)", "RU"]]
    rows += [
        [name, x, y + rng.normal(0, 0.3)]
        for name, own in series.items()
        for x, y in zip(levels, own, strict=True)
    ]
    mf.batch("steady_state", written(tmp_path / "screen.csv", rows), tmp_path / "out", progress=False)
    found = table(tmp_path / "out")
    assert {name: row["call"] for name, row in found.items()} == {name: name for name in series}
    cells = {name: [cell(row, each) for each in ("Kd low", "Kd", "Kd high")] for name, row in found.items()}
    assert float(cells["binder"][0]) < 2 < float(cells["binder"][2])
    assert [list(map(bool, cells[name])) for name in series][1:] == [[0, 0, 1], [1, 0, 0], [0, 0, 0]]
    assert float(cells["weak"][0]) <= 20


@pytest.mark.slow
def test_a_kinetic_campaign_calls_its_non_binder(tmp_path):
    path = written(tmp_path / "run.csv", sensorgrams({"hit": (0.03, 0.02, 40), "miss": (0.03, 0.02, 0)}))
    mf.batch("sensorgram", path, tmp_path / "out", settings={"injection": "0,60s"}, progress=False)
    found = table(tmp_path / "out")
    assert [(row["call"], bool(cell(row, "Kd"))) for row in found.values()] == [
        ("binder", True),
        ("non-binder", False),
    ]
    assert float(cell(found["hit"], "ka low")) < 3e4 < float(cell(found["hit"], "ka high"))


@pytest.mark.slow
@pytest.mark.parametrize("artefacts", ["all", "none"])
def test_the_kras_series(tmp_path, artefacts):
    path = shared("screens/kras_spr/report_points.csv")
    mf.batch("steady_state", path, tmp_path, settings={"artefacts": artefacts}, progress=False)
    rows = sorted(table(tmp_path).values(), key=lambda row: int(row["name"].partition("_")[2]))
    for row, refit in zip(rows, KRAS, strict=True):
        if refit is None:
            assert (row["call"], cell(row, "Kd"), cell(row, "Kd high")) == ("weak", "", "")
        elif artefacts == "none":
            assert float(cell(row, "Kd")) == pytest.approx(refit, rel=0.05)
        else:
            holds = float(cell(row, "Kd low")) < refit < float(cell(row, "Kd high"))
            assert holds or "Non-specific" in row["findings"]

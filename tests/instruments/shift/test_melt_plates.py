"""How plates of melts are read: each well a sample, with what its layout says."""

from pathlib import Path

import numpy as np
import pytest
from cases import shared
from scipy.special import expit

import mechfit as mf
from mechfit.inputs.samples import Samples, usual_labels

T = np.arange(25.0, 96)
WELLS = ["A1", "A2", "A3", "A4"]
LIGAND = "ligand (µM)"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def melt(seed):
    return 1000 + 5000 * expit((T - 55) / 1.5) + np.random.default_rng(seed).normal(0, 10, len(T))


def wide(headings):
    table = np.column_stack([T, *map(melt, range(len(headings)))])
    np.savetxt("melts.csv", table, "%.1f", ",", header=",".join(["Temperature", *headings]), comments="")
    return "melts.csv"


def read(file, layout=None, **settings):
    """By sample, its reading."""
    if layout:
        Path("layout.csv").write_text(layout)
        settings["layout"] = "layout.csv"
    model = mf.models()["thermal_shift"]
    files = {"melts": Path(file)}
    samples = Samples(model, files, settings, usual_labels(model, files, settings))
    assert not any(samples[name].refusal for name in samples.names)
    return {name: samples.readings(name)[0][1] for name in sorted(samples.names)}


def references(found):
    return [name for name, each in found.items() if each.is_reference]


def test_every_well_of_a_layout_is_a_sample_and_a_positive_control_is_no_reference():
    layout = "well,sample,ligand (mM),role\nA1,,,control\nA2,x,0.1,\nA3,y,2,positive control\nA4,,,no protein"
    found = read(wide(WELLS), layout)
    assert (list(found), references(found)) == (WELLS, ["A1"])
    assert found["A2"].labels == {"sample": "x", LIGAND: "100"}
    assert [each.fields["_is_blank"] for each in found.values()] == [False, False, False, True]
    np.testing.assert_allclose(found["A2"].fields["signal"], melt(1), atol=0.06)  # no blank is taken off
    ((plate, wells),) = found["A2"].places
    assert (wells, plate.wells["A4"].role) == (["A2"], "blank")


@pytest.mark.parametrize(
    "layout",
    [
        "sample,1,2,3,4\nA,control,x,x,y",
        "well,compound\nA1,DMSO\nA2:A4,x",
        "well,protein\nA1,apo\nA2:A4,holo",
        "well,ligand,concentration (uM)\nA1,x,0\nA2:A4,x,5",
    ],
)
def test_controls_are_known_by_their_names_or_by_having_no_ligand(layout):
    assert references(read(wide(WELLS), layout)) == ["A1"]


def test_headings_name_samples_replicates_and_controls():
    found = read(wide(["WT", "WT", "DMSO"]))
    assert {name: each.labels["sample"] for name, each in found.items()} == {
        "DMSO": "DMSO",
        "WT 1": "WT",
        "WT 2": "WT",
    }
    assert references(found) == ["DMSO"]


def test_headings_may_be_a_ligands_concentrations():
    found = read(wide(["0 nM", "500 nM", "5 uM"]), headings="ligand", protein="2uM")
    assert sorted(float(each.labels[LIGAND]) for each in found.values()) == [0, 0.5, 5]
    assert [found[name].labels for name in references(found)] == [{LIGAND: "0", "protein (µM)": "2"}]


def test_a_long_table_is_divided_by_its_samples_and_replicates():
    melts = [("apo", 1), ("apo", 2), ("x", 1), ("x", 2)]
    lines = [f"{s},{r},{t},{y}" for at, (s, r) in enumerate(melts) for t, y in zip(T, melt(at), strict=True)]
    Path("long.csv").write_text("\n".join(["sample,replicate,temperature,RFU", *lines]))
    found = read("long.csv")
    assert (len(found), references(found)) == (4, ["apo 1", "apo 2"])


def test_one_fit_of_a_plate_points_to_a_batch():
    with pytest.raises(mf.InputError, match="It holds 4 samples"):
        mf.fit("thermal_shift", wide(WELLS))
    with pytest.raises(mf.InputError, match="one melt at a time"):
        mf.fit("thermal_shift", wide(WELLS), by="column")


def test_a_layout_may_name_capillaries_and_their_ratio_is_fitted():
    found = read(shared("exports/prometheus_melting_scan.csv"), "capillary,sample\n1:2,control\n4,x")
    assert (len(found), references(found)) == (3, ["capillary 1", "capillary 2"])
    fields = found["capillary 4"].fields
    assert (fields["probe"], fields["signal"][0]) == ("intrinsic", 1.126273)
    Path("layout.csv").write_text("capillary,sample\nA1,control")
    with pytest.raises(mf.InputError, match="no capillary"):
        mf.fit("thermal_shift", wide(WELLS), settings={"layout": "layout.csv"})

"""The labels of Biacore, Octet and Gator files, which are written here from known numbers."""

import base64

import numpy as np
import pytest
from exported import read, text, titles

from mechfit.errors import InputError
from mechfit.formats import Concentration

TIME = np.arange(0, 30, 1.0)


def biacore(folder, headings, quote=""):
    header = [f"{quote}{heading}_{axis}{quote}" for heading in headings for axis in "XY"]
    rows = [[cell for at in range(len(headings)) for cell in (t, at + t / 8)] for t in TIME]
    return read(text(folder / "a.txt", [header, *rows], "\t", "latin-1"))


@pytest.mark.parametrize(
    ("heading", "sample", "cycle", "concentration"),
    [
        ("Run 1; Ch 2; Fc 2-1; Cy 6; mAb_B; Conc 12.5 nM", "mAb_B", 6, Concentration(12.5, "nM")),
        ("Run 1; Ch 2; Fc 2-1; Cy 6; 488; Conc 0,5 µM", "488", 6, Concentration(0.5, "uM")),
        ("Cycle: 5  mAb 2  100 nM", "mAb 2", 5, Concentration(100, "nM")),
        ("Cycle=7 Fc=4-3 IgG (5 nM)", "IgG", 7, Concentration(5, "nM")),
        ("Cycle: 19  AE.A244  25 µg", "AE.A244", 19, Concentration(25)),
        ("Cycle: 15  AE.A244  1.562", "AE.A244", 15, Concentration(1.562)),
        ("Cycle: 3  buffer  0", "buffer", 3, Concentration(0)),
    ],
)
def test_what_a_biacore_s_heading_says(heading, sample, cycle, concentration, tmp_path):
    (curve,) = biacore(tmp_path, [heading]).curves
    assert (curve.sample, curve.cycle, curve.injections[0].concentration) == (sample, cycle, concentration)
    np.testing.assert_allclose([curve.time, curve.value], [TIME, TIME / 8])


@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize(
    "whole", ["Antigen-WT  100 nM", "Antigen-WT  0.5 nM", "Antigen-W  0.25 uM", "Antigen mutant 2  10 nM"]
)
def test_a_number_that_may_have_been_cut_is_left_open(whole, quote, tmp_path):
    (curve,) = biacore(tmp_path, [f"Cycle: 17  {whole}"[:25]], quote).curves
    assert curve.injections[0].concentration.value is None
    assert "cut at 25 characters" in curve.injections[0].concentration.doubt


def test_a_biacore_s_flow_cells_are_its_reads_and_its_fits_are_none(tmp_path):
    readings = biacore(tmp_path, ["Fc=1 mAb 5 nM", "Fc=2-1 mAb 5 nM", "Fitted Fc=2-1 mAb 5 nM"])
    assert titles(readings) == ["Fc 1", "Fc 2-1"]
    assert readings.of_read("2-1").curves[0].value[0] == 1
    assert readings.unused == ("the software's fitted curves",)


def frd(path, loaded, analyte, role="LIGAND"):
    def step(kind, time, sample, nanomolar):
        x = base64.b64encode(np.float32(time).tobytes()).decode()
        return (
            f"<Step><CommonData><SampleID>{sample}</SampleID>"
            f"<MolarConcentration>{nanomolar}</MolarConcentration>"
            f"<MolarConcUnits>nM</MolarConcUnits></CommonData><StepType>{kind}</StepType>"
            f"<AssayXData>{x}</AssayXData><AssayYData>{x}</AssayYData></Step>"
        )

    steps = [
        step("LOADING", TIME, "Fab", loaded),
        step("BASELINE", 30 + TIME, "buffer", -1),
        step("ASSOC", 60 + TIME, "wt", analyte),
        step("DISASSOC", 90 + TIME, "buffer", -1),
    ]
    sensor = f"<SensorName>{path.stem}</SensorName><SensorRole>{role}</SensorRole>"
    info = f"<ExperimentInfo>{sensor}</ExperimentInfo>"
    path.write_text(
        f"<ExperimentResults>{info}<KineticsData>{''.join(steps)}</KineticsData></ExperimentResults>"
    )


def test_an_octet_s_sensors_have_their_ligands_and_roles(tmp_path):
    frd(tmp_path / "A1.frd", 50, 10)
    frd(tmp_path / "A2.frd", 50, 0, "REFERENCE")
    frd(tmp_path / "A3.frd", 0, 10)
    frd(tmp_path / "A10.frd", -1, 10, "REFERENCE")
    curves = read(tmp_path).curves
    assert [(curve.position, curve.ligand, curve.role) for curve in curves] == [
        ("A1", "Fab", None),
        ("A2", "Fab", "blank"),
        ("A3", "", "reference"),
        ("A10", "", "reference"),
    ]
    (injection,) = curves[0].injections
    assert (injection.start, injection.end, curves[0].time[0], curves[0].time[-1]) == (59.5, 89.5, 30, 119)
    assert read(tmp_path / "A1.frd").is_one_sensor
    (tmp_path / "A3.frd").write_text((tmp_path / "A3.frd").read_text()[:-50])
    with pytest.raises(InputError, match=r"A3.frd: This is not a whole"):
        read(tmp_path)


def test_a_gator_s_probe_that_was_loaded_with_nothing_is_a_reference(tmp_path):
    (tmp_path / "ExperimentStep.ini").write_text(
        "[Experiment1]\nStep1=0,0,5,1\nStep2=1,5,15,2\nStep3=2,15,25,3\nNum=3"
    )
    wells = [
        "Well1=5,30,150,200,,mAb",
        "Well2=5,0,150,0,,mAb",
        "Well9=1,17,170,100,,EGFR",
        "Well10=1,17,170,-1,,EGFR",
    ]
    units = ["ConcentrationUnit=UgMl", "MolarConcentrationUnit=NM"]
    (tmp_path / "Setting.ini").write_text("\n".join(["[SampleKinetics]", *wells, *units]))
    for channel in (1, 2):
        text(
            tmp_path / f"Assay_1_Channel{channel}.csv",
            [["FinalValue", "Time"], *zip(TIME / 8, TIME, strict=True)],
        )
    loaded, bare = read(tmp_path).curves
    assert (loaded.sample, loaded.ligand, loaded.role, bare.ligand, bare.role) == (
        "EGFR",
        "mAb",
        None,
        "",
        "reference",
    )
    assert loaded.injections[0].concentration == Concentration(100, "nM")
    assert bare.injections[0].concentration == Concentration(17, "ug/mL", 170)
    np.testing.assert_allclose(loaded.value, np.arange(26) / 8)

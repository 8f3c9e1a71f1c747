"""A sensor without ligand is never fitted as a sample."""

from pathlib import Path

import numpy as np
import pytest
from arranging import only, said

TIME = np.arange(5.0, 210, 10)
FLOWED = np.clip(TIME - 10, 0, 100) / 100


def gator(probes):
    """Each probe has its loading and its analyte. Analyte sticks to all of them, and all drift alike."""
    steps = "Step1=2,-50,0,1\nStep2=0,0,10,0\nStep3=1,10,110,2\nStep4=0,110,210,3\nNum=4"
    Path("ExperimentStep.ini").write_text(f"[Experiment1]\n{steps}")
    wells = ""
    for channel, (loading, analyte) in enumerate(probes, start=1):
        wells += f"Well{8 + channel}=1,0,0,{analyte},,EGFR\nWell{16 + channel}=1,0,0,{loading},,mAb\n"
        response = analyte * FLOWED * (bool(loading) + 0.25) + 0.01 * TIME + channel
        lines = "".join(f"{value},{time}\n" for value, time in zip(response, TIME, strict=True))
        Path(f"Assay_1_Channel{channel}.csv").write_text(f"FinalValue,Time\n{lines}")
    Path("Setting.ini").write_text(f"[SampleKinetics]\n{wells}MolarConcentrationUnit=NM")


@pytest.mark.parametrize("as_a_folder", [True, False])
@pytest.mark.parametrize(
    ("references", "share"),
    [([(0, 10), (0, 40)], 1), ([(0, 10), (0, 40), (0, 0)], 1), ([(0, 40)], 1.25)],
)
def test_references_are_subtracted_if_every_curve_has_one(references, share, as_a_folder):
    gator([(50, 10), (50, 40), (50, 0), *references])
    found = only("sensorgram", Path.cwd() if as_a_folder else sorted(Path().glob("*.csv")))
    run = found.record
    assert run.curve.max() == 2
    expected = share * 1000 * run.analyte * np.clip(run.time, 0, 100) / 100
    np.testing.assert_allclose(run.response, expected, atol=1e-9)
    assert "is a reference, and is not fitted" in said(found)

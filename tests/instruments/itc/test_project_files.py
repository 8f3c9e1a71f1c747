"""Other programs' files, against what each is known to hold."""

import gzip
import shutil

import numpy as np
import pytest
from cases import shared

import mechfit as mf
from mechfit.inputs import registry
from mechfit.itc import Titration

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TWO_SETS, DISPLACEMENT = "SeArgT_Pu1210_TwoSetsOfSites", "Me6PXDA_C1_CHDA_CompetitiveDisplacement.ftxtc"


def sample(name, tmp_path):
    path = shared(f"itc/formats/{name}")
    if path.suffix != ".gz":
        return path
    (tmp_path / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    return tmp_path / path.stem


def record(path, **settings):
    return Titration.build(registry.read(Titration, path, settings)[0].fields | Titration.parse(settings))


@pytest.mark.parametrize(
    ("name", "settings", "shots", "third", "conditions", "left_out"),
    [
        (f"{TWO_SETS}.ftxtc", {"run": "1"}, 25, (1.2, -2.6323), (28, 500, 205.8, 25), (1,)),
        (f"{TWO_SETS}.ftitc", {"run": "1"}, 25, (1.2, -2.6323), (28, 500, 205.8, 25), (1,)),
        (f"{TWO_SETS}.ftitc", {"run": "2"}, 25, (1.2, -2.7897), (28, 500, 205.8, 25), (1,)),
        (DISPLACEMENT, {"run": "2"}, 19, (2, -15.5280), (100, 1000, 206.4, 25), (1,)),
        (DISPLACEMENT, {"run": "5"}, 19, (2, -9.2692), (100, 1000, 206.4, 25), (1,)),
        ("2-1bd.xml.gz", {}, 20, (2.5, -22.5944), (37.5, 500, 170, 25), ()),
        ("20C-01-TRAPstk-TrpA.txt", {}, 57, (5, -36.09046), (6.818, 610.67, 1416.6, 20), ()),
    ],
)
def test_heats_and_conditions(name, settings, shots, third, conditions, left_out, tmp_path):
    run = record(sample(name, tmp_path), **settings)
    assert (len(run.heat), run.leave_out) == (shots, left_out)
    assert (run.volume[2], run.heat[2]) == pytest.approx(third, rel=1e-4)
    assert (run.cell, run.syringe, run.cell_volume, run.temperature - 273.15) == pytest.approx(
        conditions, rel=1e-3
    )


def test_errors_and_a_competitor_come_with_the_heats(tmp_path):
    errors = record(sample(f"{TWO_SETS}.ftxtc", tmp_path), run="1").heat_error
    assert errors[:3] == pytest.approx([0.0293, 0.0234, 0.0169], abs=1e-4)
    alone, displaced = (record(sample(DISPLACEMENT, tmp_path), run=run).competitor for run in "34")
    assert (alone, displaced) == (None, pytest.approx(800))


def test_affinimeter_s_heats_get_their_unit_from_the_molar_ones(tmp_path):
    run = record(sample("CURVE-2.aff", tmp_path), temperature="25degC")
    assert run.heat[:3] == pytest.approx([1.12, 1.35, 1.63])
    assert (len(run.heat), run.cell, run.syringe, run.cell_volume) == pytest.approx(
        (26, 100, 4000, 1410), rel=0.02
    )


def test_several_runs_are_chosen_among(tmp_path):
    with pytest.raises(mf.InputError, match=r"several runs .*set run to"):
        mf.heats(sample(DISPLACEMENT, tmp_path))
    both = mf.density("itc_two_sets", sample(f"{TWO_SETS}.ftxtc", tmp_path), settings={"run": "all"})
    assert len(both.experiments) == 2


def test_a_sedphat_project_is_a_joint_fit_of_what_the_analyst_fitted():
    folder = shared("itc/files/g3bp1/NTF2WT_PH75_CAP_WT.sedphat")
    runs = mf.density("itc", folder).experiments
    assert len(runs) == 4
    assert any(run.leave_out for run in runs.values())
    assert not any(run.used[np.array(run.leave_out, int) - 1].any() for run in runs.values())


@pytest.mark.parametrize(("suffix", "export"), [(".opj", r"\.DH or \.DAT"), (".nitc", "export it as XML")])
def test_a_closed_format_names_the_export_that_works(suffix, export, tmp_path):
    (tmp_path / f"run{suffix}").write_bytes(b"CPYA 4.2673\n\x00\x01")
    with pytest.raises(mf.InputError, match=export):
        mf.heats(tmp_path / f"run{suffix}")


@pytest.mark.parametrize("name", ["ca_edta/tris-01.DH", "other_instruments/data_2.itc"])
def test_exothermic_heat_may_be_positive(name):
    file = shared(f"itc/files/{name}")
    np.testing.assert_array_equal(
        mf.heats(file, settings={"exothermic": "positive"})["heat"], -mf.heats(file)["heat"]
    )


@pytest.mark.parametrize("name", [f"{TWO_SETS}.ftxtc", f"{TWO_SETS}.ftitc", "2-1bd.xml.gz"])
def test_a_project_that_is_cut_short_is_refused_or_whole(name, tmp_path):
    file, settings = sample(name, tmp_path), {"run": "1"}
    copy, whole, refused = tmp_path / f"copy{file.suffix}", mf.heats(file, settings=settings), 0
    for share in (0.001, 0.01, 0.3, 0.6, 0.999):
        shutil.copyfile(file, copy)
        with copy.open("r+b") as opened:
            opened.truncate(int(share * file.stat().st_size))
        try:
            np.testing.assert_array_equal(mf.heats(copy, settings=settings)["heat"], whole["heat"])
        except mf.InputError:
            refused += 1
    assert refused >= 2

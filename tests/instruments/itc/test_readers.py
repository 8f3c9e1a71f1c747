"""Files as people save them give the clean file's numbers, or a message."""

import numpy as np
import openpyxl
import pytest
from cases import shared

import mechfit as mf
from mechfit.inputs.catalogue import find_model
from mechfit.inputs.experiments import experiment

CONDITIONS = {"cell": "0.1mM", "syringe": "1 mM", "cell_volume": "1.4mL", "temperature": "25degC"}
VOLUME, HEAT = [2, 10, 10, 10], [-1.5, -20.25, -12.5, -0.75]
CLEAN = "volume_uL,heat_ucal\n2,-1.5\n10,-20.25\n10,-12.5\n10,-0.75\n"
DH = "10\n0,4,0,0,0\n25,0.1,1,1.4,0\n0\n0\n2,-1.5\n10,-20.25\n10,-12.5\n10,-0.75\n"


def read(path, content=None, settings=CONDITIONS):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return experiment(find_model("itc"), path, settings).record


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("volume_uL,heat_ucal", "Volume (µL),Heat (µcal)").encode("cp1252"),
        CLEAN.replace("-", "−"),
        "My titration\n\n" + CLEAN + ",\n\n",
        CLEAN.replace("volume_uL,heat_ucal", "volume,heat\nuL,ucal"),
        "heat_uJ,note,volume_mL\n"
        + "".join(f"{4.184 * q},x,{v / 1000}\n" for v, q in zip(VOLUME, HEAT, strict=True)),
    ],
)
def test_tables(tmp_path, content):
    run = read(tmp_path / "run.csv", content)
    np.testing.assert_allclose([run.volume, run.heat], [VOLUME, HEAT])
    assert [run.cell, run.syringe, run.cell_volume, run.temperature] == pytest.approx(
        [100, 1000, 1400, 298.15]
    )


@pytest.mark.parametrize(
    "content",
    ["current_nA,time_s\n1.5,2\n2.5,3\n", "current_nA time_s\n1.5 2\n2.5 3\n", "Current (nA)\n1,5\n2,5\n"],
)
def test_a_table_that_needs_only_its_first_column(tmp_path, content):
    (tmp_path / "run.csv").write_text(content)
    run = experiment(find_model("transporter"), tmp_path / "run.csv", {}).record
    np.testing.assert_allclose(run.current, [1.5e-9, 2.5e-9])


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [("volume_uL", "heat_ucal"), *zip(VOLUME, HEAT, strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "run.xlsx")
    np.testing.assert_allclose(read(tmp_path / "run.xlsx").heat, HEAT)


def test_dh_file_gives_its_conditions(tmp_path):
    run = read(tmp_path / "run.DH", DH, {})
    assert [run.cell, run.syringe, run.cell_volume, run.temperature] == pytest.approx(
        [100, 1000, 1400, 298.15]
    )
    assert list(run.used) == [False, True, True, True]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("volume_uL,heat_ucal\n", "no data"),
        (CLEAN.replace("-12.5", "low"), "Line 4 has 'low'"),
        (CLEAN.replace("10,-12.5", ",-12.5"), "Line 4 has no value"),
        (CLEAN.replace("-12.5", "<-12"), "beyond a limit"),
        (CLEAN.replace(".", ","), "commas"),
        (CLEAN.replace("_ucal", ""), "no unit"),
        (CLEAN.replace("_ucal", "_uM"), "cannot be converted"),
        (CLEAN + "Total,-35\n", "total"),
        (CLEAN.partition("\n")[2], "set columns"),
        ("volume_uL;heat_ucal\n2;-1,500\n10;-20,250\n10;-12,500\n", "decimals or thousands"),
        (DH.rpartition("10,")[0], "announces 4 shots but 3 follow"),
        (bytes(range(256)), "neither text"),
    ],
)
def test_unclear_files_are_refused(tmp_path, content, message):
    with pytest.raises(mf.InputError, match=message):
        read(tmp_path / "run.csv", content)


def test_a_shot_without_a_heat_is_not_fitted_and_still_dilutes_the_cell(tmp_path):
    run = read(
        tmp_path / "run.csv",
        CLEAN.replace("-12.5", "n/a") + "10,-0.5\n10,-0.4\n",
        CONDITIONS | {"leave_out": 6},
    )
    assert (list(run.volume), list(run.used)) == ([*VOLUME, 10, 10], [False, True, False, True, True, False])
    with pytest.warns(UserWarning, match="missing"):
        assert np.isnan(mf.heats(tmp_path / "run.csv")["heat"][2])


def test_an_edited_dh_file_is_refused_as_one(tmp_path):
    with pytest.raises(mf.InputError, match="five lines"):
        read(tmp_path / "run.DH", "My run\n" + DH)


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(60_000_000)
    with pytest.raises(mf.InputError, match="50 MB"):
        read(tmp_path / "huge.csv")


@pytest.mark.parametrize(
    ("file", "table", "settings"),
    [
        ("ca_edta/tris-01.DH", "ca_edta_tris", {}),
        ("mg_edta/Mg1EDTAp1a.DAT", "mg_edta_a", CONDITIONS),
        ("mixtures/Baum_59.DAT", "baum_59", CONDITIONS),
    ],
)
def test_instrument_files_give_the_reference_heats(file, table, settings):
    run = read(shared(f"itc/files/{file}"), settings=settings)
    expected = np.genfromtxt(shared(f"itc/cases/{table}.csv"), delimiter=",", names=True)
    np.testing.assert_allclose(
        [run.volume, run.heat], [expected["volume_uL"], expected["heat_ucal"]], atol=1e-3
    )

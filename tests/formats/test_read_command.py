"""`mechfit read`, and formats that other packages add."""

import csv
import io
import re
import subprocess
import sys

import pytest
from cases import ROOT, shared
from exported import text, workbook

from mechfit.cli import main
from mechfit.formats import outside


@pytest.fixture
def listed(capsys):
    def run(path, *settings):
        assert main(["read", str(path), *(word for each in settings for word in ("--set", each))]) == 0
        return list(csv.reader(io.StringIO(capsys.readouterr().out)))

    return run


LONG = [
    ["read", "time (s)", "value", "unit"],
    ["signal (mV)", "0", "1.5", "mV"],
    ["signal (mV)", "90", "2.5", "mV"],
]


@pytest.mark.parametrize(
    "rows",
    [
        [["time (min)", "signal (mV)"], [0, 1.5], [1.5, 2.5]],
        [["My run"], [], ["Time", "signal (mV)"], ["0:00:00", "1,5"], ["0:01:30", "2,5"], [], ["The end"]],
        [["time", "signal"], ["s", "mV"], [0, 1.5], ["# a remark"], [90, 2.5]],
        [["time (s)", 0, 90], ["signal (mV)", 1.5, 2.5]],
    ],
)
def test_a_plain_table_in_its_several_shapes(rows, listed, tmp_path):
    assert listed(text(tmp_path / "a.csv", rows, ";")) == LONG


def test_a_table_without_a_header_takes_its_columns(listed, tmp_path):
    assert listed(text(tmp_path / "a.csv", [[0, 1.5], [90, 2.5]]), "columns=time (s),signal (mV)") == LONG


def test_labels_stay_with_each_read_and_a_mark_with_its_reading(listed, tmp_path):
    rows = [
        ["Well", "Sample", "Temp (K)", "dose (nM)", "a", "b"],
        ["b01", "wt", 298.15, 5, 1, "OVER"],
        ["b02", "mut", 298.15, 10, 3, 4],
    ]
    assert listed(text(tmp_path / "a.csv", rows)) == [
        ["read", "well", "sample", "dose (nM)", "temperature (degC)", "value", "mark"],
        ["a", "B1", "wt", "5", "25", "1", ""],
        ["a", "B2", "mut", "10", "25", "3", ""],
        ["b", "B1", "wt", "5", "25", "", "OVER"],
        ["b", "B2", "mut", "10", "25", "4", ""],
    ]


def test_tables_side_by_side_and_on_several_sheets_keep_their_own_conditions(listed, tmp_path):
    beside = [["dose", "a", "", "dose", "b"], [1, 10, "", 5, 50], [2, 20, "", 6, 60]]
    rows = listed(workbook(tmp_path / "a.xlsx", Monday=beside, Tuesday=[["dose", "a"], [7, 70], [8, 80]]))
    assert rows[0] == ["read", "sheet", "dose", "value"]
    assert [row[1] for row in rows[1:]] == ["Monday"] * 4 + ["Tuesday"] * 2
    assert all(int(row[3]) == 10 * int(row[2]) for row in rows[1:])


def test_a_layout_adds_its_columns(listed, tmp_path):
    layout = text(tmp_path / "layout.csv", [["well", "Sample", "dose (nM)"], ["A2", "wt", 5]])
    path = text(tmp_path / "a.csv", [["Time (s)", "A1", "A2"], [0, 1, 2]])
    assert listed(path, f"layout={layout}") == [
        ["read", "well", "sample", "dose (nM)", "time (s)", "value"],
        ["1", "A1", "", "", "0", "1"],
        ["1", "A2", "wt", "5", "0", "2"],
    ]


def test_a_user_s_text_is_no_formula(listed, tmp_path):
    rows = listed(
        text(tmp_path / "a.csv", [["sample", "@label", "=1+1"], ["=cmd|x", "+a", -1], ["b", "c", 2]])
    )
    assert rows[:2] == [["read", "sample", "'@label", "value"], ["'=1+1", "'=cmd|x", "'+a", "-1"]]


def test_a_calorimeter_s_readings_are_its_heats(listed):
    path = shared("itc/files/ca_edta/hepes-02.DH")
    header, *rows = listed(path)
    shots = [line.split(",") for line in path.read_text().split()[5:]]
    ours = [[float(row[header.index(name)]) for name in ("volume (uL)", "value")] for row in rows]
    assert ours == [[float(cell) for cell in shot] for shot in shots]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["colums=a"], "Did you mean 'columns'"),
        (["read=1"], "Leave out --set read"),
        (["decimal=dot"], "point"),
    ],
)
def test_a_setting_that_cannot_be_used_is_refused(settings, message, tmp_path, capsys):
    path = text(tmp_path / "a.csv", [["dose", "a"], [1, 2]])
    assert main(["read", str(path), "--set", *settings]) == 2
    assert message in capsys.readouterr().err


def test_it_loads_no_jax(tmp_path):
    path = text(tmp_path / "a.csv", [["Time (s)", "A1", "A2"], [0, 1, 2], [5, 3, 4]])
    code = (
        f"import sys, mechfit.cli; mechfit.cli.main(['read', {str(path)!r}]); sys.exit('jax' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=False).returncode == 0


@pytest.fixture
def install(tmp_path, monkeypatch):
    def installed(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        (tmp_path / f"{name}-1.dist-info").mkdir()
        (tmp_path / f"{name}-1.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (tmp_path / f"{name}-1.dist-info/entry_points.txt").write_text(
            f"[mechfit.formats]\n{name} = {name}:read\n"
        )
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.delitem(sys.modules, name, raising=False)
        outside._offered.cache_clear()

    yield installed
    outside._offered.cache_clear()


def test_the_manual_s_format_works_from_another_package(install, listed, tmp_path, capsys):
    page = (ROOT / "docs/developers/architecture.md").read_text("utf-8")
    source = re.search(r"(?s)```python\n# src/mechfit/formats/vendors/acme\.py\n(.*?)```", page)[1]
    install("acme_plates", source)
    path = text(tmp_path / "a.acme", [["ACME reader"], ["a01", 0.25, 0.5], ["a02", "OVER", 0.75]])
    assert listed(path) == [
        ["read", "well", "time (s)", "value", "unit", "mark"],
        ["405", "A1", "0", "0.25", "OD", ""],
        ["405", "A1", "30", "0.5", "OD", ""],
        ["405", "A2", "0", "", "OD", "OVER"],
        ["405", "A2", "30", "0.75", "OD", ""],
    ]
    install("other_plates", source)
    assert main(["read", str(path)]) == 2
    assert "each claim this file" in capsys.readouterr().err


def test_a_format_that_fails_is_named(install, tmp_path, capsys):
    install("broken_plates", "def read(file):\n    return 1 / 0\n")
    (path := tmp_path / "a.bin").write_bytes(b"\0\1\2")
    assert main(["read", str(path)]) == 2
    assert "The format 'broken_plates'" in capsys.readouterr().err


def test_a_first_reading_without_a_time_is_refused_even_if_it_equals_its_well_s_number(tmp_path, capsys):
    (tmp_path / "plate.csv").write_text("Time [s],,60,120\nA1,1,61,121\nA2,2,62,122\n")
    assert main(["read", str(tmp_path / "plate.csv")]) == 2
    assert "a reading with no time" in capsys.readouterr().err

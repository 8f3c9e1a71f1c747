"""Many files, each fitted alone."""

import csv
import re
from pathlib import Path

import pytest

import mechfit as mf
from mechfit.cli import main


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_batch_lists_a_bad_file_and_fits_the_rest():
    Path("runs").mkdir()
    for name, heads in [("=1+1", 3), ("<b>", 8), ("bad", "three")]:
        Path("runs", f"{name}.csv").write_text(f"tosses,heads\n10,{heads}\n")
    assert main(["batch", "coin", "runs", "--out", "out"]) == 2
    rows = {
        row["name"]: row for row in csv.DictReader(Path("out/table.csv").read_text("utf-8-sig").splitlines())
    }
    assert {name: row["verdict"] for name, row in rows.items()} == {
        "'=1+1": "pass",
        "<b>": "pass",
        "bad": "refused",
    }
    assert [float(rows[name]["p"]) for name in ("'=1+1", "<b>")] == pytest.approx([0.3238, 0.7642], abs=0.012)
    assert "'three'" in rows["bad"]["findings"]
    assert "&lt;b&gt;" in Path("out/index.html").read_text()
    assert mf.load("out/001-_b_").summary["parameters"]["p"]["q50"] == pytest.approx(float(rows["<b>"]["p"]))


def test_a_batch_outlives_a_reader_that_breaks():
    class Breaking(mf.Intake):
        def own_format(self, path, settings):
            raise KeyError(path.stem)

    class Family(mf.Family):
        intake = Breaking()

    class Brittle(mf.Record, family=Family()):
        pass

    def model(m, data: Brittle):
        m.param("x", mf.Normal(0, 1))

    for name in ("run10", "run9"):
        Path(name).touch()
    said = [row["findings"][0]["message"] for row in mf.batch(mf.model(model), ".", "out").values()]
    assert [re.search(r"KeyError\W+(\w+)'", each)[1] for each in said] == ["run9", "run10"]

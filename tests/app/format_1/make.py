"""How `project/` was made: by the app of commit d0918b2, from simulated data. Never make it again.

Run with that commit's `src` and `tests` first on the import path, and these tests after them.
"""

import tempfile
from pathlib import Path

import calorimeter
from apps import App


def change(do, run="", name="", value=""):
    return {"do": do, "run": run, "name": name, "value": value}


CHANGES = [
    change("set", "wild-1", "blank", "data/monday/blank.DH"),
    change("set", "wild-2", "blank", "data/monday/blank.DH"),
    change("set", "mutant", "blank", "data/tuesday/blank.DH"),
    change("tick", "spoilt"),
    change("set", "spoilt", "cell", "5 uM"),
    change("group", "mutant", value="K12A"),
    change("group", "series", value="K12A"),
    change("group", "wild-1", value="wild type"),
    change("group", "wild-2", value="wild type"),
    change("study", name="reference", value="wild type"),
    change("set", "wild-2", "cell", "48 uM"),
    change("toggle", "wild-1", "leave_out", "4"),
    change("toggle", "blank", "leave_out", "7"),
    change("toggle", "series", "leave_out[second]", "9"),
    change("prior", name="dH", value="Uniform(-20, 0)"),
    change("shared", name="dH", value="yes"),
    change("study", name="energy", value="kJ"),
    change("study", name="budget", value="1e9"),
    change("option", "itc", "sites", "free"),
]

with tempfile.TemporaryDirectory() as scratch, App(Path(__file__).with_name("project")) as app:
    raw = Path(scratch)
    calorimeter.dh_file(raw / "wild-1.DH", 1)
    calorimeter.dh_file(raw / "wild-2.DH", 2)
    calorimeter.dh_file(raw / "mutant.DH", 3, Kd=6)
    calorimeter.dh_file(raw / "spoilt.DH", 4, dH=-1)
    calorimeter.dh_file(raw / "monday/blank.DH", 5, cell=0)
    calorimeter.dh_file(raw / "tuesday/blank.DH", 6, cell=0)
    calorimeter.sedphat_folder(raw / "series.sedphat", 7, {"first": 40, "second": 60}, Kd=6)
    (raw / "notes.txt").write_text("Made up for the tests.\n")
    app.drop({str(each.relative_to(raw)): each.read_bytes() for each in raw.rglob("*") if each.is_file()})
    for each in CHANGES:
        assert "error" not in app.order("change", changes=[each])
    app.order("undo")
    app.order("fit")
    app.until('"verdict (pass|warn)" id="verdict"')

# The stored fit takes 30 MB, and tests/format_1 has others.
for file in [app.folder / ".lock", *(app.folder / "results").iterdir()]:
    if file.name != "study.sha256":
        file.unlink()

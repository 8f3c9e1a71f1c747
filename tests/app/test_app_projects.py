"""A project's folder: earlier formats open whole, and nothing of the user's is lost."""

import json
import shutil
import threading
from pathlib import Path

import pytest
from apps import Desk
from cases import FORMAT_1

import mechfit as mf
from mechfit import views
from mechfit.app import project as projects
from mechfit.app.changes import Change
from mechfit.app.plan import work_out
from mechfit.app.project import Project
from mechfit.inputs import experiments, study

MODELS = views.of_models()


@pytest.fixture
def earlier(tmp_path):
    """As format_1/make.py left it."""
    return Path(shutil.copytree(Path(__file__).with_name("format_1") / "project", tmp_path / "project"))


def contents(folder):
    return {each: each.read_bytes() for each in folder.rglob("*") if each.is_file() and each.name != ".lock"}


def meaning(file):
    stated = study.arguments(file)
    settings, models, data = (stated.pop(key) for key in ("settings", "model", "data"))
    gathered = experiments.gather(models, data, settings, stated["by"])
    return stated, [
        (
            each.file,
            each.group,
            each.control,
            dict(each.applied.options),
            each.record.blank,
            each.record.leave_out,
            {name: value.tolist() for name, value in each.record.numbers().items()},
        )
        for each in gathered.values()
    ]


def test_a_project_of_format_1_shows_all_that_it_held_and_is_not_changed_by_opening(earlier):
    before = contents(earlier)
    desk = Desk(earlier, MODELS)
    arrange = desk.page(tab="arrange")
    listed = {each.text: "checked" in next(each.all("input")).attributes for each in arrange.all("li")}
    assert listed == {
        "blank blank of wild-1 and others": False,
        "mutant K12A": True,
        "notes not read": False,
        "series K12A": True,
        "spoilt itc": False,
        "blank (2) blank of mutant": False,
        "wild-1 wild type": True,
        "wild-2 wild type": True,
    }
    assert [each.chosen.text for each in arrange.all("select")] == [
        *["blank (2)", "none", "blank", "blank"],
        "wild type",
    ]
    assert "checked" in arrange.find("shared-dH").attributes
    for path, change in [
        ("spoilt.DH", "cell = 5 uM"),
        ("wild-1.DH", "leave_out = 4"),
        ("wild-2.DH", "cell = 48 uM"),
        ("monday/blank.DH", "leave_out = 7"),
        ("series.sedphat", "leave_out of second = 9"),
    ]:
        assert change in desk.page(tab="data", run=f"data/{path}").find("changed").text
    model = desk.page(tab="model")
    assert [model.find(each)["value"] for each in ("prior-dH", "budget")] == ["Uniform(-20, 0)", "1e9"]
    assert contents(earlier) == before


def test_it_fits_what_it_fitted_and_keeps_its_steps(earlier):
    """But for the shot that was left out of Monday's blank, which that release took from Tuesday's."""
    corrected = (earlier / "study.toml").read_text().replace("[blank]", "[blank (blank 2)]")
    (earlier / "corrected.toml").write_text(corrected)
    then = meaning(earlier / "corrected.toml")
    desk = Desk(earlier, MODELS)
    desk.bench.step(1)
    assert study.arguments(earlier / "study.toml")["settings"]["sites"] == "free"
    desk.bench.step(-1)
    assert meaning(earlier / "study.toml") == then
    assert not list(earlier.glob("*edited*"))
    assert (desk.bench.project.beside(-19).runs, desk.bench.project.beside(-20)) == ([], None)

    desk.bench.project._lock.release()
    assert Project(earlier)._state == desk.bench.project._state


def test_its_blank_stays_out_when_the_titration_is_removed(earlier):
    desk = Desk(earlier, MODELS)
    desk.bench.change([Change("remove", "data/mutant.DH")])
    assert "data/tuesday/blank.DH" not in desk.bench.plan.files


def test_its_results_are_shown_as_stale_even_if_its_study_file_is_the_same(earlier):
    shutil.copytree(FORMAT_1 / "titration", earlier / "results", dirs_exist_ok=True)
    desk = Desk(earlier, MODELS, jobs=["fitting:opened"])
    (earlier / "results/study.sha256").write_text(desk.bench.digest(desk.bench.plan))
    page = desk.page(tab="results")
    assert "Kd" in page.find("every").text
    assert page.find("verdict").text.startswith("Stale")


def plan_of_format_1(folder, runs, **more):
    runs = [{"path": f"data/{each['name']}.csv", "model": "binding_curve"} | each for each in runs]
    (folder / "project.json").write_text(json.dumps({"format": 1, "history": [{"runs": runs} | more]}))
    return work_out(Project(folder).study, MODELS)


@pytest.mark.parametrize(
    ("groups", "by", "stated", "expected"),
    [
        (["A", "B"], "", "B", "B"),
        (["A", ""], "", "y", "y"),
        (["A", "renamed"], "", "B", ""),
        (["", ""], "file", "y", "y"),
        (["", ""], "sample", "wild type", "wild type"),
        (["A", "A 2"], "sample", "A 2 wild", "A 2 wild"),
    ],
)
def test_the_reference_of_format_1_is_the_one_that_was_fitted(tmp_path, groups, by, stated, expected):
    runs = [{"name": name, "group": group} for name, group in zip("xy", groups, strict=True)]
    assert plan_of_format_1(tmp_path, runs, by=by, reference=stated).reference == expected


def test_a_setting_of_format_1_for_one_sample_of_a_table_stays_with_it(tmp_path):
    plan = plan_of_format_1(tmp_path, [{"name": "x", "settings": {"receptor[x wild]": "2 uM"}}], by="sample")
    assert plan.experiments[0].parts == {"wild": {"receptor": "2 uM"}}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("project.json", {"format": 3, "history": 7}, "later mechfit"),
        ("project.json", {"format": 1, "history": [{}], "at": 5}, "damaged"),
        (
            "project.json",
            {"format": 1, "history": [{"runs": [{"name": "a", "path": "data/../a"}]}]},
            "outside",
        ),
        ("project.json", {"name": "mine"}, "not mechfit's"),
        ("project.json", {"format": 1, "name": "mine"}, "not mechfit's"),
        ("project.json", {"format": 2}, "not mechfit's"),
        ("study.toml", "mine", "holds other files"),
        ("results/report.html", "mine", "holds other files"),
        (".dropped/notes.txt", "mine", "holds other files"),
        (".lock", "mine", "holds other files"),
    ],
)
def test_a_folder_that_cannot_be_opened_is_left_as_it_is(name, content, cause, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(json.dumps(content))
    with pytest.raises(mf.InputError, match=cause):
        Project(tmp_path)
    assert [each for each in tmp_path.rglob("*") if each.is_file()] == [tmp_path / name]
    assert json.loads((tmp_path / name).read_text()) == content


@pytest.mark.parametrize("name", ["study.toml", "compare/itc.toml"])
@pytest.mark.parametrize("text", ["# next", ""])
def test_a_study_file_that_was_edited_is_kept_and_one_that_was_not_is_replaced(tmp_path, name, text):
    project, file = Project(tmp_path), tmp_path / name
    project.write_studies({name: "# first"})
    project.write_studies({name: "# second"})
    assert project.set_aside == []
    for number in (1, 2):
        file.write_text(f"# mine, {number}")
        project.write_studies({name: text})
    kept = sorted(file.parent.glob("*, edited *"))
    assert [each.read_text() for each in kept] == ["# mine, 1", "# mine, 2"]
    assert kept[1].name in project.set_aside[1]
    assert (file.read_text() if file.exists() else "") == text


def test_a_file_of_the_user_s_among_the_results_stops_the_fit_before_it_starts(earlier):
    (earlier / "results/results_table.csv").write_text("mine")
    before, heard = contents(earlier), []
    with pytest.raises(mf.InputError, match=r"results_table\.csv"):
        views.run(
            earlier / "study.toml", earlier / "results", progress=heard.append, cancel=threading.Event()
        )
    assert (heard, contents(earlier)) == ([], before)


def test_results_that_a_command_has_replaced_belong_to_no_study(tmp_path):
    project = Project(tmp_path)
    (tmp_path / "results").mkdir()
    (tmp_path / "results/summary.json").write_text("{}")
    projects.mark_fitted(tmp_path / "results", "abc")
    assert project.fitted("results") == "abc"
    (tmp_path / "results/summary.json").write_text('{"other": 1}')
    assert project.fitted("results") == ""

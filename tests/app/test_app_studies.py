"""From the page's changes to a study file, and from a remedy to its changes."""

import tomllib

import calorimeter
import pytest
from cases import shared
from hypothesis import given, settings
from hypothesis import strategies as st

import mechfit as mf
from mechfit import views
from mechfit.app import drops, rivals, study_file
from mechfit.app.changes import Change, changed
from mechfit.app.jobs import recognising
from mechfit.app.offers import Offers
from mechfit.app.plan import work_out
from mechfit.app.study import Run, Study
from mechfit.data.table.sheets import LARGEST_FILE
from mechfit.remedies import Argument, CompareEach, Drop, DropArgument, Prior, Question, Remedy, Setting

MODELS = views.of_models()
A, B = "data/a.DH", "data/b.DH"


def study_of(*names):
    return Study([Run(name, f"data/{name}.DH", "itc") for name in names])


def written(study):
    return tomllib.loads(study_file.text(work_out(study, MODELS)))


def actions(study, *steps, survey=None):
    (offer,) = Offers(work_out(study, MODELS), survey)([Remedy.of("To mend it", *steps)])
    return offer.actions


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(1, 30)), st.sets(st.integers(1, 30)))
def test_a_second_click_takes_a_shot_back(clicks, stated):
    study, expected = study_of("a"), set(stated)
    for shot in clicks:
        click = Change("toggle", A, "leave_out", str(shot), stated=",".join(map(str, sorted(stated))))
        study = changed(study, [click], MODELS)
        expected ^= {shot}
        assert study.runs[0].settings["leave_out"] == ",".join(map(str, sorted(expected)))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(st.characters(codec="utf-8", exclude_characters="[]\n"), min_size=1, max_size=12))
def test_any_name_survives_a_finding_and_the_study_file(name):
    study = study_of(name, f"{name} 2")
    (button,) = actions(study, Setting("leave_out", "2,3", name))
    tables = written(changed(study, button.changes, MODELS))["experiments"]
    assert [tables[each].get("leave_out") for each in (name, f"{name} 2")] == ["2,3", None]


@pytest.mark.parametrize(
    ("steps", "changes"),
    [
        ([Setting("sites", "free")], [Change("option", name="sites", value="free", model="itc")]),
        ([Setting("sites", "free", "b")], [Change("set", B, "sites", "free")]),
        ([Setting("cell", "40uM")], [Change("set", path, "cell", "40uM") for path in (A, B)]),
        ([Drop("cell", "a")], [Change("set", A, "cell")]),
        ([Prior("mismatch", "Fixed(0)")], [Change("prior", name="mismatch", value="Fixed(0)")]),
        ([Argument("pool", "dG")], [Change("pool", name="dG", value="yes")]),
        ([Argument("by", "sample")], [Change("by", value="sample")]),
        ([DropArgument("by")], [Change("group", A), Change("group", B)]),
        (
            [Setting("leave_out", "2", "a"), Argument("budget", "1e9")],
            [Change("set", A, "leave_out", "2"), Change("budget", value="1e9")],
        ),
    ],
)
def test_a_remedy_that_needs_nothing_from_the_user_is_one_button(steps, changes):
    assert [each.changes for each in actions(study_of("a", "b"), *steps)] == [changes]


@pytest.mark.parametrize(
    ("step", "address"),
    [
        (Question("temperature", "25degC", target="b"), "#tab=data&run=data%2Fb.DH&field=set-temperature"),
        (Question("blank"), "#tab=data&run=data%2Fa.DH&field=set-blank"),
        (Setting("blank", "/elsewhere/blank.DH"), "#tab=data&run=data%2Fa.DH&field=set-blank"),
        (Question("sites"), "#tab=model&field=option-itc-sites"),
        (Prior("dH"), "#tab=model&field=prior-dH"),
        (Argument("reference"), "#tab=arrange&field=reference"),
        (CompareEach("sites"), "#tab=compare"),
        (Argument("backend", "emcee"), ""),
    ],
)
def test_a_remedy_that_needs_the_user_s_value_leads_to_its_field(step, address):
    (action,) = actions(study_of("a", "b"), step)
    assert (action.changes, action.address) == ((), address)


def test_each_choice_is_a_button_that_also_takes_the_other_steps():
    found = actions(study_of("a"), Question("sheet", choices=("Monday", "Tuesday")), Drop("columns"))
    assert [each.changes for each in found] == [
        [Change("set", A, "columns"), Change("set", A, "sheet", day)] for day in ("Monday", "Tuesday")
    ]


def test_grouping_by_file_gives_each_file_a_group():
    study = study_of("a", "b")
    (button,) = actions(study, Argument("by", "file"))
    tables = written(changed(study, button.changes, MODELS))
    assert (tables["by"], [each["group"] for each in tables["experiments"].values()]) == ("group", ["a", "b"])


def test_a_remedy_reaches_the_very_run_or_blank_that_the_fit_called_so(tmp_path):
    calorimeter.sedphat_folder(tmp_path / "data/series.sedphat", 0, {"a": 40, "second": 60})
    calorimeter.dh_file(tmp_path / A, 2)
    calorimeter.dh_file(tmp_path / B, 3, cell=0)
    study = study_of("a", "b")
    study.runs.append(Run("series", "data/series.sedphat", "itc"))
    study = changed(study, [Change("set", A, "blank", B)], MODELS)
    survey = views.of_study(study_file.text(work_out(study, MODELS)), tmp_path)
    reached = {
        name: [(each.run, each.part) for each in button.changes]
        for name in survey.experiments
        for button in actions(study, Setting("leave_out", "5", name), survey=survey)
    }
    assert reached == {
        "a": [(A, "")],
        "series a": [("data/series.sedphat", "a")],
        "second": [("data/series.sedphat", "second")],
        "b": [(B, "")],
    }


def test_settings_for_a_run_that_is_no_longer_read_are_refused_with_a_button_that_takes_them_back(tmp_path):
    folder = calorimeter.sedphat_folder(tmp_path / "series.sedphat", 0, {"first": 40, "second": 60})
    run = Run("series", str(folder), "itc", settings={"run": "second"}, parts={"first": {"cell": "9 uM"}})
    error = views.of_file(folder, "itc", settings=run.settings, parts=run.parts).error
    plan = work_out(Study([run]), MODELS)
    (offer,) = Offers(plan, None, plan.entries[run.path])(error.remedies)
    assert changed(Study([run]), offer.actions[0].changes, MODELS).runs[0].parts == {}


def test_a_rival_model_is_given_to_the_ticked_files_and_their_blank_stays():
    study = changed(
        study_of("a", "b", "c"), [Change("set", A, "blank", B), Change("tick", "data/c.DH")], MODELS
    )
    found = rivals.plans(study, [Change("model", A, value="itc_two_site", everywhere=True)], MODELS)
    assert {name: [each.model for each in plan.entries.values()] for name, plan in found.items()} == {
        "itc": ["itc", "itc", "itc"],
        "itc_two_site": ["itc_two_site", "itc_two_site", "itc"],
    }
    assert [each.path for each in found["itc_two_site"].controls] == [B]


def test_the_app_takes_the_largest_file_that_can_be_read():
    assert drops.LARGEST_FILE == LARGEST_FILE


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("itc/files/g3bp1", ["itc"] * 6),
        ("itc/files/other_instruments/TpxWT_CtFT(1).apj", ["itc"]),
        ("assays/sensorgrams/cetuximab_gator", ["sensorgram"]),
        ("assays/enzymes/laccase_softmax", ["", "progress_curve"]),
        ("assays/enzymes/chymotrypsin_inhibition", ["progress_curve", ""]),
        ("assays/enzymes/puromycin", ["michaelis_menten"]),
        ("assays/stability/cd_melt", ["thermal_unfolding"]),
        ("assays/titrations/host_guest_nmr", ["host_guest"]),
    ],
)
def test_real_files_get_their_model_and_a_doubtful_one_gets_none(path, expected):
    found = recognising.files(str(shared(path)), {name: name for name in MODELS}, [])
    assert [each.model for each in found] == expected


def test_an_excluded_cell_is_as_if_the_file_had_starred_it(tmp_path):
    rows = "A title\n\ntime (s);distance (m);distance (m)\n1;9,5;9,1\n2;18,5;{}\n3;28,5;27,5\n"
    for name, cell in [("plain", "99,5"), ("starred", "99,5*")]:
        (tmp_path / f"{name}.csv").write_text(rows.format(cell))
    excluded, starred = (
        next(
            iter(mf.density("terminal_velocity", tmp_path / name, settings=own).experiments.values())
        ).distance
        for name, own in [("plain.csv", {"exclude": "c5"}), ("starred.csv", {})]
    )
    assert excluded.tolist() == starred.tolist() == [9.5, 18.5, 28.5, 9.1, 27.5]
    for cell in ("C3", "D5", "5", "Other!C5"):
        with pytest.raises(mf.InputError, match="names no cell"):
            mf.density("terminal_velocity", tmp_path / "plain.csv", settings={"exclude": cell})
    with pytest.raises(mf.InputError, match="use leave_out"):
        mf.density("itc", shared("itc/files/ca_edta/tris-01.DH"), settings={"exclude": "B9"})

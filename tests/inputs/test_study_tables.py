"""What one table of a study file says reaches that experiment, part or control, and no other."""

import calorimeter
import pytest

import mechfit as mf
from mechfit.inputs import study
from mechfit.inputs.setup import as_stated


@pytest.fixture
def set_up(tmp_path):
    for seed, name in enumerate(["wild", "again", "mutant"]):
        calorimeter.dh_file(tmp_path / f"{name}.DH", seed)
    for seed, day in enumerate(["monday", "tuesday"], start=3):
        calorimeter.dh_file(tmp_path / day / "blank.DH", seed, cell=0)
        calorimeter.sedphat_folder(tmp_path / f"{day}.sedphat", 10 * seed, {"wild": 40, "second": 60})

    def from_text(text, **more):
        (tmp_path / "study.toml").write_text(f'model = "itc"\n{text}')
        stated = study.arguments(tmp_path / "study.toml")
        stated["settings"] |= more
        return as_stated(priors=None, **stated)

    return from_text


def of_each(setup, field):
    return {name: getattr(each.record, field) for name, each in setup.experiments.items()}


GROUPED = """by = "group"
settings."syringe[wild]" = "650 uM"
experiments.wild = {data = "wild.DH", group = "wild", leave_out = "3"}
experiments.again = {data = "again.DH", group = "wild", cell = "45 uM"}
experiments.mutant = {data = "mutant.DH", group = "mutant"}
"""


def test_an_experiment_s_settings_do_not_reach_the_group_of_its_name(set_up):
    setup = set_up(GROUPED)
    assert of_each(setup, "leave_out") == {"wild": (3,), "again": (), "mutant": ()}
    assert of_each(setup, "syringe") == {"wild": 650, "again": 650, "mutant": 700}


def test_the_settings_that_a_result_records_repeat_the_fit_and_others_overrule_them(set_up):
    recorded = set_up(GROUPED).settings
    assert (recorded["cell[again]"], recorded["leave_out[wild/]"]) == ("45 uM", "3")
    again = set_up(GROUPED, **recorded | {"cell[again]": "30 uM"})
    assert of_each(again, "leave_out") == {"wild": (3,), "again": (), "mutant": ()}
    assert of_each(again, "cell") == {"wild": 50, "again": 30, "mutant": 50}


def test_runs_of_one_name_in_two_projects_and_in_a_file_are_curve_of_each_row(set_up):
    setup = set_up("""
experiments.wild = {data = "wild.DH", cell = "11 uM"}
experiments.monday = {data = "monday.sedphat"}
experiments.tuesday = {data = "tuesday.sedphat", parts.second.cell = "22 uM"}
""")
    assert list(of_each(setup, "cell").values()) == [11, 40, 60, 40, 22]


def test_two_blanks_of_one_file_name_are_curve_of_each_row(set_up):
    setup = set_up("""
experiments.wild = {data = "wild.DH", blank = "monday/blank.DH", syringe = "650 uM"}
experiments.again = {data = "again.DH", blank = "tuesday/blank.DH"}
controls.blank = {data = "monday/blank.DH"}
controls.later = {data = "tuesday/blank.DH", leave_out = "7"}
""")
    assert of_each(setup, "leave_out") == {"wild": (), "again": (), "blank": (), "later": (7,)}
    assert of_each(setup, "syringe") == {"wild": 650, "again": 700, "blank": 700, "later": 700}


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ('controls.blank.data = "monday/blank.DH"', "No experiment has blank as its control"),
        ('controls.wild.data = "monday/blank.DH"', "of an experiment and of a control"),
        ('controls.blank.leave_out = "2"', "needs data"),
        ('experiments.wild.parts.third.cell = "2 uM"', "Unknown experiment 'wild/third'"),
    ],
)
def test_a_table_that_would_reach_nothing_is_refused(set_up, more, cause):
    with pytest.raises(mf.InputError, match=cause):
        set_up(f'experiments.wild.data = "wild.DH"\n{more}')

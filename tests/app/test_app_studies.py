"""From the page's changes to a study file, and from a message to its changes."""

import html
import re
import tomllib

import msgspec
import pytest
from cases import shared
from hypothesis import given, settings
from hypothesis import strategies as st

import mechfit as mf
from mechfit.app.changes import Change, apply
from mechfit.app.jobs import declaring, reading, recognising, surveying
from mechfit.app.remedies import Remedies
from mechfit.app.study import Run, Study, as_toml, tables
from mechfit.runtime import shell

MODELS = declaring.models([])


def study_of(*names):
    return Study([Run(name, f"data/{name}.DH", "itc") for name in names])


def buttons(text):
    return [
        msgspec.json.decode(html.unescape(each), type=list[Change])
        for each in re.findall('data-change="(.*?)"', text)
    ]


def test_groups_a_blank_and_a_reference_reach_the_fit():
    study = study_of("hepes-01", "hepes-02", "tris-01", "hepes-blank")
    for run in study.runs:
        run.path = f"ca_edta/{run.name}.DH"
    for change in [
        Change("set", "hepes-01", "blank", "ca_edta/hepes-blank.DH"),
        Change("set", "hepes-02", "blank", "ca_edta/hepes-blank.DH"),
        Change("toggle", "hepes-blank", "leave_out", "7"),
        Change("toggle", "tris-01", "leave_out", "2"),
        *(Change("group", name, value="HEPES") for name in ("hepes-01", "hepes-02")),
        Change("study", name="reference", value="tris-01"),
        Change("option", "itc", "sites", "free"),
    ]:
        apply(study, change, MODELS)
    setup = surveying.set_up(tomllib.loads(as_toml(tables(study, MODELS))), shared("itc/files"))
    assert {
        name: (each.group, each.control, each.record.leave_out) for name, each in setup.experiments.items()
    } == {
        "hepes-01": ("HEPES", False, ()),
        "hepes-02": ("HEPES", False, ()),
        "tris-01": ("tris-01", False, (2,)),
        "hepes-blank": ("", True, (7,)),
    }
    assert (setup.reference, dict(setup.experiments["tris-01"].applied.options)) == (
        "tris-01",
        {"sites": "free"},
    )


def test_a_shot_of_one_run_in_a_project_is_left_out_of_that_run_alone():
    path = "g3bp1/NTF2YY_PH75_CAP_WT.sedphat"
    read = reading.read("YY", str(shared("itc/files") / path), "itc", {}, "")
    change = msgspec.convert(msgspec.json.decode(read.charts[2].json)["data"][0]["meta"]["change"], Change)
    study, change.value = Study([Run("YY", path, "itc")]), "9"
    before = surveying.set_up(tables(study, MODELS), shared("itc/files")).experiments
    apply(study, change, MODELS)
    after = surveying.set_up(tables(study, MODELS), shared("itc/files")).experiments
    assert [{*after[name].record.leave_out} ^ {*each.record.leave_out} for name, each in before.items()] == [
        set(),
        {9},
    ]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(1, 30)), st.sets(st.integers(1, 30)))
def test_a_second_click_takes_a_shot_back(clicks, stated):
    study, expected = study_of("a"), set(stated)
    for shot in clicks:
        apply(
            study, Change("toggle", "a", "leave_out", str(shot), ",".join(map(str, sorted(stated)))), MODELS
        )
        expected ^= {shot}
        assert study.runs[0].settings["leave_out"] == ",".join(map(str, sorted(expected)))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(st.characters(codec="utf-8", exclude_characters="[]\n"), min_size=1, max_size=12))
def test_any_name_survives_a_finding_and_the_study_file(name):
    study = study_of(name, f"{name} 2")
    message = f"To do that, add {shell.joined(['--set', f'leave_out[{name}]=2,3'])}."
    ((change,),) = buttons(Remedies(study, MODELS, tried=[])(message))
    apply(study, change, MODELS)
    written = tomllib.loads(as_toml(tables(study, MODELS)))["experiments"]
    assert [written[each].get("leave_out") for each in (name, f"{name} 2")] == ["2,3", None]


@pytest.mark.parametrize(
    ("message", "tried", "changes"),
    [
        ("Fitting with --set sites=free moves Kd.", [], [Change("option", "itc", "sites", "free")]),
        ("Add --set decimal=comma if so.", None, [Change("set", name, "decimal", "comma") for name in "ab"]),
        ("Fit with --set cell=40uM.", ["cell=40uM"], [Change("set", name, "cell", "40uM") for name in "ab"]),
        (
            'Fixing it (--prior "mismatch=Fixed(0)") would move it.',
            [],
            [Change("prior", name="mismatch", value="Fixed(0)")],
        ),
        ("Or use --pool dG.", [], [Change("pool", name="dG", value="yes")]),
        ("Add one, as in --set molar_mass=50kDa.", [], None),
        ("Write it like --set temperature=25degC.", None, None),
        ("Add --set cell=<number>uM --set syringe=<number>uM (or any other unit).", None, None),
        ("A blank (--set blank=FILE) would help.", [], None),
        ('Fix it, as in --prior "syringe=Fixed(1000)".', None, None),
    ],
)
def test_a_remedy_is_a_button_and_an_example_is_only_a_link(message, tried, changes):
    shown = Remedies(study_of("a", "b"), MODELS, tried=tried)(message)
    assert buttons(shown) == [changes] * bool(changes)
    assert ("<a href" in shown) == (changes is None)
    assert "--" not in shown


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("itc/files/g3bp1", ["itc"] * 6),
        ("itc/files/other_instruments/TpxWT_CtFT(1).apj", ["itc"]),
        ("assays/sensorgrams/cetuximab_gator", ["sensorgram"]),
        ("assays/enzymes/laccase_softmax", ["progress_curve"] * 2),
        ("assays/enzymes/chymotrypsin_inhibition", ["progress_curve", ""]),
        ("assays/enzymes/puromycin", ["michaelis_menten"]),
        ("assays/stability/cd_melt", ["thermal_unfolding"]),
        ("assays/titrations/host_guest_nmr", ["host_guest"]),
    ],
)
def test_real_files_get_their_model_and_a_doubtful_one_gets_none(path, expected):
    assert [each.model for each in recognising.files(str(shared(path)), [], [])] == expected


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

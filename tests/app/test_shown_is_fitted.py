"""After any changes, what the page shows is what `mechfit run study.toml` would fit.

The changes are made with the page's own controls. What is shown is read from its HTML, and what would be
fitted from the study file, by the code that a fit uses.
"""

import io
import json
import random
import re
import zipfile
from pathlib import Path

import calorimeter
import numpy as np
import pytest
from apps import Desk

from mechfit import views
from mechfit.app import server
from mechfit.app.changes import Change
from mechfit.inputs import experiments, study

MODELS = views.of_models()
WILD, AGAIN, MUTANT = "data/wild.DH", "data/again.DH", "data/mutant.DH"
FIRST_BLANK, SECOND_BLANK = "data/monday/blank.DH", "data/tuesday/blank.DH"
SERIES, OTHER_SERIES = "data/series.sedphat", "data/repeat.sedphat"
# Files, groups and the runs of projects are all given the same few names.
GROUPS = ["", "", "wild", "mutant", "blank", "second", "Wild type"]
VALUES = {
    "cell": ["", "31 uM", "0.047 mM"],
    "syringe": ["", "650 uM", "720 uM"],
    "cell_error": ["", "3 %"],
    "leave_out": ["", "2", "5,6"],
}
COMPARED = ["cell", "syringe", "cell_error", "leave_out", "noise"]


@pytest.fixture
def desk(tmp_path):
    opened = Desk(tmp_path, MODELS)
    for seed, path in enumerate([WILD, AGAIN, MUTANT]):
        calorimeter.dh_file(tmp_path / path, seed, cell=50 + seed)
    for seed, path in enumerate([FIRST_BLANK, SECOND_BLANK], start=3):
        calorimeter.dh_file(tmp_path / path, seed, cell=0)
    calorimeter.sedphat_folder(tmp_path / SERIES, 10, {"wild": 40, "second": 60})
    calorimeter.sedphat_folder(tmp_path / OTHER_SERIES, 20, {"wild": 45, "second": 45})
    opened.add("itc", MUTANT, WILD, AGAIN, FIRST_BLANK, SECOND_BLANK, SERIES, OTHER_SERIES)
    return opened


def fitted(desk):
    """By file and run, each experiment's role, model, group, blank and conditions. Also the reference."""
    if not (desk.folder / "study.toml").exists():
        return {}, ""
    stated = study.arguments(desk.folder / "study.toml")
    gathered = experiments.gather(stated["model"], stated["data"], stated["settings"], stated.get("by", ""))
    paths = {name: Path(each.file).relative_to(desk.folder).as_posix() for name, each in gathered.items()}
    blanks = {each.record.blank: paths[name] for name, each in gathered.items() if each.control}
    found = {}
    for name, each in gathered.items():
        record = each.record
        run = name.split()[-1] if paths[name].endswith(".sedphat") else ""
        found[paths[name], run] = {
            "as": "blank" if each.control else each.applied.model.name,
            "group": each.group,
            "blank": "" if each.control else blanks.get(record.blank, ""),
            "cell": pytest.approx(float(record.cell or 0)),
            "syringe": pytest.approx(float(record.syringe)),
            "cell_error": pytest.approx(float(record.cell_error)),
            "leave_out": record.leave_out,
            "noise": record.noise,
            "shots": (np.flatnonzero(record.used) + 1).tolist(),
        }
    first = next(each.group for each in gathered.values())
    return found, stated.get("reference", first)


def value_in(control, name):
    if control.tag == "select":
        return control.chosen.text.removesuffix(" (default)")
    words = control["value"] or control["placeholder"]
    if name == "leave_out":
        return tuple(int(each) for each in words.replace("none", "").split(",") if each.strip())
    number, unit = words.split()
    return 0.0 if number == "…" else float(number) * {"mM": 1000}.get(unit, 1)


def shown(desk):
    arrange = desk.page(tab="arrange")
    found = {}
    for item in arrange.find("runs").all("li"):
        path = item["id"].removeprefix("run-")
        is_blank = re.fullmatch("blank of .*(?<!not used)", next(item.all("small")).text)
        if not is_blank and "checked" not in next(item.all("input")).attributes:
            continue
        page = desk.page(tab="data", run=path)
        assert page.find("refusal") is None
        common = {"as": "blank", "group": "", "blank": ""}
        if not is_blank:
            group = arrange.find(f"group-{path}")
            is_alone = arrange.find("reference") is None
            common = {
                "as": page.find("model").chosen.text,
                "group": "" if is_alone else group["value"] or group["placeholder"],
                "blank": arrange.find(f"blank-{path}").chosen["value"],
            }
            assert page.find("set-blank").chosen["value"] == common["blank"]
        runs = [row["id"].removeprefix("part-") for row in page.all("tr") if "id" in row.attributes] or [""]
        for run, plot in zip(runs, plots(page), strict=True):
            own = found[path, run] = common | {"shots": plot["data"][0]["x"]}
            for name in COMPARED:
                controls = filter(None, [page.find(f"set-{name}-of-{run}"), page.find(f"set-{name}")])
                (own[name],) = {value_in(each, name) for each in controls}
    reference = arrange.find("reference").chosen.text if arrange.find("reference") else ""
    return found, reference.removeprefix("the first group (").removesuffix(")")


def plots(page):
    return [json.loads(each["data-plot"]) for each in page.all("div") if "data-plot" in each.attributes]


def click_shot(desk, plot, shot):
    meta = plot["data"][0]["meta"]
    desk.bench.change([Change(**meta["change"], value=str(shot))])


def some_change(desk, rng):
    paths = list(desk.bench.plan.entries)
    page = desk.page(tab="data", run=rng.choice(paths))
    arrange = desk.page(tab="arrange")
    fields = [each for each in page.find("tab-data").all("input") if "data-change" in each.attributes]
    ticks = [each for each in page.find("runs").all("input") if "disabled" not in each.attributes]
    everywhere = page.find("everywhere") is not None and rng.random() < 0.3
    gesture = rng.choice(["type", "type", "group", "group", "tick", "list", "list", "shot", "button", "undo"])
    if gesture == "type":
        named = [(each, json.loads(each["data-change"])[0]) for each in fields]
        control, change = rng.choice([each for each in named if each[1]["name"] in VALUES])
        desk.use(control, rng.choice(VALUES[change["name"]]), everywhere and "part" not in change)
    elif gesture == "group" and (groups := list(arrange.find("arranged").all("input"))):
        desk.use(rng.choice(groups), rng.choice(GROUPS))
    elif gesture == "tick":
        control = rng.choice(ticks)
        desk.use(control, "" if "checked" in control.attributes else "yes")
    elif gesture == "list":
        noise = [each for each in page.all("select") if each["id"].startswith("set-noise")]
        control = rng.choice([*arrange.all("select"), *noise])
        single = [each for each in control.all("option") if each.text not in ("series", "repeat")]
        desk.use(control, rng.choice(single))  # a project of several runs cannot be a blank
    elif gesture == "shot":
        plot = rng.choice(plots(page))
        click_shot(desk, plot, rng.choice(plot["data"][0]["meta"]["items"]))
    elif gesture == "button":
        buttons = [
            each for each in (*page.all("button"), *arrange.all("button")) if "data-change" in each.attributes
        ]
        desk.use(rng.choice([each for each in buttons if each.text != "Remove" or len(paths) > 5]))
    elif gesture == "undo" and desk.bench.project.beside(-2):
        desk.bench.step(-1)


@pytest.mark.parametrize("seed", range(6))
def test_after_each_of_many_changes_the_page_shows_what_would_be_fitted(desk, seed):
    rng = random.Random(seed)
    for _ in range(30):
        some_change(desk, rng)
        found, _ = agreed(desk)
        assert packed(desk) == {path for path, _ in found}


def agreed(desk):
    """The experiments and the reference, which must be the same on the page and in the fit."""
    on_the_page, in_the_fit = shown(desk), fitted(desk)
    assert (set(on_the_page[0]), on_the_page[1]) == (set(in_the_fit[0]), in_the_fit[1])
    for key, each in on_the_page[0].items():
        assert each == in_the_fit[0][key], key
    return on_the_page


def packed(desk):
    archive = zipfile.ZipFile(io.BytesIO(server._packed(desk.folder, "", desk.bench.plan.files)))
    names = [name for name in archive.namelist() if name != "study.toml"]
    return {name.rpartition("/")[0] if ".sedphat/" in name else name for name in names}


def only(desk, *paths):
    desk.bench.change(
        [Change("tick", each, value="yes" * (each in paths)) for each in desk.bench.plan.entries]
    )


def name_groups(desk, **groups):
    for name, group in groups.items():
        desk.use(desk.page(tab="arrange").find(f"group-data/{name}.DH"), group)


def choose(desk, id, words, **place):
    control = desk.page(**place).find(id)
    desk.use(control, next(each for each in control.all("option") if each.text == words))


def column(desk, name):
    return {f"{path} {run}".strip(): each[name] for (path, run), each in agreed(desk)[0].items()}


@pytest.mark.parametrize("order", [("wild", "again"), ("again", "wild")])
def test_the_reference_follows_its_group_to_a_new_name(desk, order):
    only(desk, MUTANT, WILD, AGAIN)
    name_groups(desk, mutant="K12A", wild="WT", again="WT")
    choose(desk, "reference", "WT", tab="arrange")
    for name, expected in zip(order, ["WT", "wild type"], strict=True):
        name_groups(desk, **{name: "wild type"})
        assert agreed(desk)[1] == expected


def test_a_reference_without_a_ticked_file_is_said_to_be_missing_and_comes_back(desk):
    only(desk, MUTANT, WILD, AGAIN)
    name_groups(desk, mutant="K12A", wild="WT", again="R7E")
    choose(desk, "reference", "WT", tab="arrange")
    only(desk, MUTANT, AGAIN)
    assert agreed(desk)[1] == "K12A"
    assert "WT, which you chose, has no ticked file" in desk.page(tab="arrange").find("field-reference").text
    only(desk, MUTANT, WILD, AGAIN)
    assert agreed(desk)[1] == "WT"


@pytest.mark.parametrize(
    "change", [Change("tick", WILD), Change("remove", WILD), Change("set", WILD, "blank")], ids=lambda c: c.do
)
def test_a_blank_is_not_fitted_as_a_replicate_when_its_titration_lets_go_of_it(desk, change):
    only(desk, WILD, AGAIN, FIRST_BLANK)
    choose(desk, f"blank-{WILD}", "blank", tab="arrange")
    assert column(desk, "as") == {WILD: "itc", AGAIN: "itc", FIRST_BLANK: "blank"}
    desk.bench.change([change])
    assert FIRST_BLANK not in column(desk, "as")


def test_each_run_of_a_project_shows_and_takes_its_own_concentration(desk):
    only(desk, SERIES, OTHER_SERIES, WILD)
    page = desk.page(tab="data", run=SERIES)
    assert [page.find(f"set-cell-of-{run}")["placeholder"] for run in ("wild", "second")] == [
        "40 µM",
        "60 µM",
    ]
    assert page.find("set-cell") is None
    desk.use(page.find("set-cell-of-wild"), "38 uM")
    click_shot(desk, plots(page)[1], 9)
    assert list(column(desk, "cell").values()) == [50, 38, 60, 45, 45]
    assert list(column(desk, "leave_out").values()) == [(), (), (9,), (), ()]


def test_an_edit_to_one_of_two_blanks_of_the_same_name_stays_with_it(desk):
    only(desk, WILD, AGAIN)
    choose(desk, f"blank-{WILD}", "blank", tab="arrange")
    choose(desk, f"blank-{AGAIN}", "blank (2)", tab="arrange")
    click_shot(desk, plots(desk.page(tab="data", run=SECOND_BLANK))[0], 7)
    assert column(desk, "leave_out") == {WILD: (), AGAIN: (), FIRST_BLANK: (), SECOND_BLANK: (7,)}


def test_a_change_in_all_files_spares_the_unticked_ones_and_so_does_the_archive(desk):
    only(desk, WILD, AGAIN)
    page = desk.page(tab="data", run=WILD)
    assert "in all 2 ticked files" in page.find("conditions").text
    desk.use(page.find("set-cell"), "33 uM", everywhere=True)
    assert packed(desk) == {WILD, AGAIN}
    only(desk, MUTANT, WILD, AGAIN)
    assert column(desk, "cell") == {MUTANT: 52, WILD: 33, AGAIN: 33}


def test_a_blank_shows_the_conditions_that_it_takes_from_its_titration(desk):
    only(desk, WILD)
    choose(desk, f"blank-{WILD}", "blank", tab="arrange")
    desk.use(desk.page(tab="data", run=WILD).find("set-syringe"), "650 uM")
    assert column(desk, "syringe") == {WILD: 650, FIRST_BLANK: 650}
    assert "as in wild" in desk.page(tab="data", run=FIRST_BLANK).find("field-set-syringe").text


def test_a_sample_of_a_table_stays_the_reference_when_its_file_s_group_is_renamed(tmp_path):
    desk = Desk(tmp_path, MODELS, jobs=["reading:study"])
    (tmp_path / "data").mkdir()
    for day, speed in [("monday", 9), ("tuesday", 8)]:
        rows = [
            f"{ball},{time},{speed * time + len(ball)}" for ball in ("steel", "lead") for time in (1, 2, 3)
        ]
        (tmp_path / f"data/{day}.csv").write_text("\n".join(["ball,time (s),distance (m)", *rows]))
    desk.add("terminal_velocity", "data/monday.csv", "data/tuesday.csv")
    desk.use(desk.page(tab="arrange").find("by"), "ball")
    choose(desk, "reference", "lead", tab="arrange")
    for group, expected in [("oil", "oil lead"), ("water", "water lead"), ("", "lead")]:
        desk.bench.change([Change("group", "data/monday.csv", value=group)])
        page = desk.page(tab="arrange")
        assert page.find("trouble") is None
        assert page.find("reference").chosen.text == expected
        assert study.arguments(tmp_path / "study.toml")["reference"] == expected

"""A study of constructs: its table in each format, its figures, and its pages in a real browser."""

import copy
import csv
import dataclasses
from xml.etree import ElementTree

import numpy as np
import pytest
from pages import opened
from python_calamine import CalamineWorkbook

import mechfit as mf
from mechfit.api.results import stored
from mechfit.cli import main
from mechfit.reporting import study_figures

RT, ODD = 0.0019872041 * 298.15, "=D_7 & 50%"
TRUTH = {"a": -8.2, "b": -8.2, "c": -7.2}


def blank():
    run = mf.simulate("itc")
    return dataclasses.replace(run, heat=np.random.default_rng(0).normal(-0.5, 0.25, 30))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    runs = {name: mf.simulate("itc", truth={"dG": dG}, seed=ord(name)) for name, dG in TRUTH.items()}
    groups = {"group[a]": "wild type", "group[b]": "wild type", "group[c]": ODD, "group[d]": "dead"}
    settings = groups | {"artefacts": "none"}
    result = mf.fit("itc", runs | {"d": blank()}, by="group", settings=settings, sweep=False, ess=2000)
    result.save(folder := tmp_path_factory.mktemp("study"))
    return result, folder


def test_the_table_has_the_contrasts_and_no_number_for_a_non_binder(study):
    lines = (study[1] / "results_table.csv").read_text("utf-8-sig").splitlines()
    wild, odd, dead = csv.DictReader(lines)
    assert [wild["group"], wild["runs"], odd["group"]] == ["wild type", "2", f"'{ODD}"]
    assert float(odd["Kd ratio low"]) < np.exp(1 / RT) < float(odd["Kd ratio high"])
    assert (dead["Kd (uM)"], dead["Kd high (uM)"], dead["dH (kcal/mol)"]) == ("", "", "")
    assert float(dead["Kd low (uM)"]) > 50
    assert float(dead["Kd ratio low"]) > 30


def test_the_workbook_and_latex_hold_the_same_and_names_stay_text(study):
    result, folder = study
    book = CalamineWorkbook.from_path(folder / "results_table.xlsx")
    header, _, odd, _ = book.get_sheet_by_name("Numbers").to_python()
    assert odd[0] == ODD
    assert odd[header.index("Kd (uM)")] == pytest.approx(result.summary["parameters"][f"Kd[{ODD}]"]["q50"])
    median = book.get_sheet_by_name("Table").to_python()[2][2].split()[0]
    latex = (folder / "results_table.tex").read_text("utf-8")
    assert f"=D{{\\_}}7 {{\\&}} 50{{\\%}} & {median} &" in latex
    assert "% Warning: dead: There is no sign of binding" in latex


def test_the_journal_s_figure_is_one_column_wide_and_its_text_is_live(study, browser, tmp_path):
    page = opened(browser, study[1], width=1280)
    with page.expect_download() as saved:
        page.locator("#panels ~ .grid figure").first.get_by_text("Save SVG").click()
    saved.value.save_as(tmp_path / "figure.svg")
    figure = ElementTree.parse(tmp_path / "figure.svg").getroot()
    assert figure.get("width") in ("3.25in", "234pt")
    assert {"molar ratio", "residual", "heat of injectant (kcal/mol)"} <= {*figure.itertext()}
    with page.expect_download() as saved:
        page.locator("#panels ~ .grid figure").first.get_by_text("Save PNG").click()
    assert int.from_bytes(saved.value.path().read_bytes()[16:20]) == 3.25 * 600


def test_the_page_of_a_study(study, browser):
    page = opened(browser, study[1])
    assert page.inner_text("#verdict").count("no sign of binding") == 1
    target = page.get_attribute("#verdict li a", "href")
    assert page.locator(target).count() == 1
    assert "Uniform(−20, 0)" in page.inner_text("#parameters").replace("-", "−")
    assert page.text_content("#own-priors").count("LogNormal") >= 4
    alts = page.eval_on_selector_all("img", "images => images.map(image => image.alt)")
    assert sum("simulated from" in each for each in alts) == 4
    assert {"The curves overlaid", "The thermodynamic signature"} <= {*alts}
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    for label, expected in [("Copy the table", "wild type\t2\t"), ("Copy the methods", "[1] ")]:
        page.get_by_text(label).click()
        page.get_by_text("Copied").last.wait_for()
        page.wait_for_function(
            "text => navigator.clipboard.readText().then(t => t.includes(text))", arg=expected
        )
        assert expected in page.evaluate("navigator.clipboard.readText()")


def test_the_page_of_a_batch(browser, tmp_path, without_workers):
    runs = {"tight": mf.simulate("itc", truth={"dG": -9}), "blank": blank(), "weak": mf.simulate("itc")}
    for name, run in runs.items():
        table = np.column_stack([run.volume, run.heat])
        np.savetxt(
            tmp_path / f"{name} #1.csv", table, delimiter=",", header="volume_uL,heat_ucal", comments=""
        )
    settings = ["cell=50uM", "syringe=600uM", "cell_volume=1420uL", "temperature=25degC", "artefacts=none"]
    main(
        [
            "batch",
            "itc",
            str(tmp_path),
            "--out",
            str(tmp_path / "out"),
            *(f"--set={each}" for each in settings),
        ]
    )
    page = opened(browser, tmp_path / "out", "index.html")
    assert page.locator("tbody", has_text="blank #1").locator(".median").count() == 0
    for order in (["tight", "weak", "blank"], ["weak", "tight", "blank"]):
        page.locator("#fits").get_by_role("button", name="Kd").click()
        assert page.locator("#fits a").all_inner_texts() == [f"{name} #1" for name in order]
    page.get_by_role("link", name="weak #1").click()
    assert "weak #1" in page.inner_text("h1")


def test_the_chart_of_energies_leaves_out_a_populations_mean_and_spread(study):
    summary = copy.deepcopy(stored(study[0]).summary)
    (before,) = study_figures.signature(summary)
    summary.request.pool = ["dH"]
    for row in summary.headline:
        row.quantities |= dict.fromkeys(["dH_mean", "dH_spread"], row.quantities["dH"])
    (after,) = study_figures.signature(summary)
    assert after.source == before.source

"""Whole pieces of work, with the real server and a real browser."""

import html
import io
import json
import re
import zipfile

import calorimeter
import numpy as np
import openpyxl
import psutil
import pytest
import thermograms
from apps import PATIENCE, App, click_point, drag_edge
from cases import ROOT
from playwright.sync_api import expect

import mechfit as mf
from mechfit.cli import main

JUDGED = re.compile(r"^\s*(Pass|Warn)\.")
expect.set_options(timeout=1000 * PATIENCE)

WATCH_VERDICTS = """() => {
    window.verdicts = [];
    const note = () => document.querySelectorAll("#verdict").forEach((each) => verdicts.push(each.className));
    new MutationObserver(note).observe(document.body, {subtree: true, childList: true, attributes: true});
}"""
OWN_MODEL = '''
import os, time
from pathlib import Path
from typing import Annotated
from jax import Array
import mechfit as mf

class Spring(mf.Record):
    load: Array = mf.column("N")
    stretch: Array = mf.column("mm")
    length: Array = mf.condition("mm", about="at rest")

def stalls(fit):
    """For as long as the test asks, and deaf to Cancel."""
    while Path(__file__).with_name("stall").exists():
        time.sleep(0.05)

@mf.model(checks=[stalls])
def hooke(m, spring: Spring, *, slack: Annotated[bool, "it stretches without a load"] = False):
    """A spring <b>obeys</b> Hooke."""
    stiffness = m.param("stiffness", mf.LogUniform(0.1, 1000), unit="N")
    extra = m.param("extra", mf.Normal(0, 5), unit="mm") if slack else 0
    mean = spring.length * spring.load / stiffness + extra
    m.observe("stretch", mf.Normal(mean, 0.1), spring.stretch, x=spring.load)
'''


@pytest.fixture
def visit(browser):
    """A page that must log no error, and ask nothing of any other address."""
    trouble, pages = [], []

    def opened(app):
        pages.append(page := browser.new_page(viewport={"width": 1280, "height": 720}))
        page.set_default_timeout(1000 * PATIENCE)
        own = f"http://127.0.0.1:{app.port}/", "data:", "blob:"
        page.on("pageerror", trouble.append)
        page.on("dialog", trouble.append)
        page.on("console", lambda said: "Content Security" in said.text and trouble.append(said.text))
        page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
        page.on(
            "response", lambda response: response.status < 500 or (trouble.append(response.url), page.close())
        )
        page.goto(app.address)
        return page

    yield opened
    for page in pages:
        page.close()
    assert trouble == []


def add(page, files):
    page.locator("#bar").wait_for()
    page.set_input_files(
        "#files", [{"name": n, "mimeType": "text/plain", "buffer": c} for n, c in files.items()]
    )


def enter(page, field, text):
    page.fill(f"[id='{field}']", text)
    page.keyboard.press("Enter")


def tab(page, name):
    page.get_by_role("navigation").get_by_text(name).click()
    page.locator(f"#tab-{name.lower()}").wait_for()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def saved(page, words):
    with page.expect_download() as download:
        page.get_by_role("link", name=words, exact=True).click()
    return download.value.path().read_bytes()


def test_from_a_thermogram_to_the_paper_s_table_and_back_after_a_restart(visit, tmp_path, monkeypatch):
    time, power, _ = thermograms.trace(np.random.default_rng(0))
    original = thermograms.write(tmp_path / "run one.itc", time, power)
    content, folder = original.read_bytes(), tmp_path / "project"
    with App(folder) as app:
        page = visit(app)
        page.locator("#welcome").wait_for()
        page.set_input_files("#files", original)
        expect(page.locator("#stated")).to_contain_text(
            "syringe 1000 µM, cell volume 1400 µL, temperature 25 °C"
        )
        page.evaluate(WATCH_VERDICTS)
        page.click("#fit")
        expect(page.locator("#numbers table")).to_contain_text("Kd")
        assert page.evaluate("verdicts[0]") == "verdict pending"

        for point, left_out in [(4, "5"), (6, "5,8")]:
            click_point(page, 0, 0, point)
            expect(page.locator("#changed")).to_contain_text(f"leave_out = {left_out} ")
            expect(page.locator(".plot").first.locator(".trace").last.locator(".point")).to_have_count(
                len(left_out) // 2 + 1
            )
        page.keyboard.press("Control+z")
        expect(page.locator("#changed")).to_contain_text("leave_out = 5 ")
        drag_edge(page, 1, 2, (100 + 2 * thermograms.SPACING + 400) / 60)  # too far, so it stops at the limit
        expect(page.locator("#changed")).to_contain_text("windows = 3:")
        assert float(app.study["experiments"]["run one"]["windows"][2:-1]) == 0.9 * thermograms.SPACING

        tab(page, "Model")
        enter(page, "prior-dH", "Uniform(-20, 0)")
        expect(page.get_by_alt_text("The prior of ΔH")).to_be_visible()
        expect(page.locator("#foreseen img")).to_be_visible()
        tab(page, "Results")
        expect(page.locator("#verdict")).to_contain_text(JUDGED)
        report = saved(page, "report").decode()
        assert "not fitted" in page.locator("#further img").last.evaluate(
            "image => atob(image.src.split(',')[1])"
        )
        assert "leave_out[run one]=5" in html.unescape(report)
        assert "set by hand: shot 3 over 180 s" in report
        assert len(zipfile.ZipFile(io.BytesIO(saved(page, "SVG"))).namelist()) > 5
        (tmp_path / "posterior.nc").write_bytes(saved(page, "posterior.nc"))
        zipfile.ZipFile(io.BytesIO(saved(page, "study with its data"))).extractall(tmp_path / "elsewhere")
        table = page.locator("#results").inner_text()
        workers = psutil.Process(app.process.pid).children()
        app.process.kill()
        expect(page.locator("#notice")).to_contain_text("Your work is saved")
    assert psutil.wait_procs(workers, timeout=60)[1] == []

    with App(folder) as app:
        page = visit(app)
        tab(page, "Results")
        expect(page.locator("#verdict")).to_contain_text(JUDGED)
        assert page.locator("#results").inner_text() == table
        page.click("#undo")
        expect(page.locator("#verdict")).to_contain_text("Stale")
        assert app.request("GET", "/save/results_table.csv")[0] == 400
        page.click("#redo")
        expect(page.locator("#verdict")).to_contain_text(JUDGED)

    monkeypatch.chdir(tmp_path / "elsewhere")
    assert main(["run", "study.toml", "--no-report"]) == 0
    again, first = mf.load("reports/study").summary, mf.load(tmp_path / "posterior.nc").summary
    assert first["request"]["priors"] == {"dH": "Uniform(-20, 0)"}
    assert (again["parameters"], again["findings"]) == (first["parameters"], first["findings"])
    assert original.read_bytes() == content


def test_bad_and_ambiguous_files_and_a_finding_s_remedy(visit, tmp_path):
    plate = (
        (ROOT / "docs/tutorials/plate.csv")
        .read_text()
        .replace("wild", "=1+1")
        .replace("mutant", "<img src=x onerror=alert(1)>")
    )
    book = openpyxl.Workbook()
    for name in ("Monday", "Tuesday"):
        sheet = book.create_sheet(name)
        for row in [("ligand (uM)", "signal"), (1, 0.2), (3, 0.4), (9, 0.7), (27, len(name) / 8)]:
            sheet.append(row)
    book.save(workbook := io.BytesIO())
    with App(tmp_path / "project") as app:
        page = visit(app)
        add(
            page,
            {
                "a' onfocus='alert(1)&lt;.csv": plate.encode(),
                "noise.bin": bytes(range(256)),
                "empty.csv": b"",
            },
        )
        expect(page.locator("#runs li")).to_have_count(3)
        expect(page.locator("#model")).to_have_value("binding_curve")
        assert list(app.study["experiments"]) == ["a' onfocus='alert(1)&lt;"]

        page.click("#cell-D3")
        expect(page.locator("#remarks")).to_contain_text(
            "1 value is marked as excluded and left out, on line 3"
        )
        click_point(page, 0, 1, 0)
        expect(page.locator("#cell-D3")).to_have_attribute("aria-pressed", "false")
        page.focus("#cell-C4")
        page.keyboard.press("Space")
        expect(page.locator("#warnings")).to_contain_text("by sample")
        page.keyboard.press("Control+Enter")
        tab(page, "Results")
        page.locator("#verdict").get_by_role("button", name="by sample").click()
        tab(page, "Data")
        expect(page.locator(".plot")).to_have_count(2)
        tab(page, "Arrange")
        page.select_option("#reference", "<img src=x onerror=alert(1)>")
        tab(page, "Results")
        expect(page.locator("#outcome")).to_contain_text("Changes are against <img src=x onerror=alert(1)>")
        expect(page.locator("#verdict")).to_contain_text(JUDGED)
        assert "marked as excluded and left out, on line 4" in saved(page, "report").decode()
        cell = openpyxl.load_workbook(io.BytesIO(saved(page, "table, Excel")))["Table"]["A2"]
        assert (cell.value, cell.data_type) == ("=1+1", "s")

        page.get_by_role("link", name="empty").click()
        expect(page.locator("#refusal")).to_contain_text("The file is empty")
        page.get_by_role("link", name="noise").click()
        expect(page.locator("#refusal")).to_contain_text("neither text nor a workbook")
        expect(page.locator("#verdict")).to_contain_text(JUDGED)

        add(page, {"days.xlsx": workbook.getvalue()})
        page.locator("#refusal").get_by_role("button", name="Tuesday").click()
        expect(page.locator("#changed")).to_contain_text("sheet = Tuesday")
        assert app.study["experiments"]["days"]["sheet"] == "Tuesday"


def test_an_own_model_is_cancelled_crashes_and_is_compared(visit, tmp_path):
    (model := tmp_path / "spring.py").write_text(OWN_MODEL)
    rows = "".join(f"{load},{2 * load + 3 + 0.05 * (-1) ** load}\n" for load in range(1, 9))
    with App(tmp_path / "project", "--model", model) as app:
        page, other = visit(app), visit(app)
        add(page, {"spring.csv": f"load (N),stretch (mm)\n{rows}".encode()})
        page.locator("#refusal").get_by_role("link", name="length").click()
        expect(page.locator("#set-length")).to_be_focused()
        page.keyboard.type("10")
        page.keyboard.press("Enter")
        expect(page.locator("#refusal")).to_contain_text("has no unit")
        enter(page, "set-length", "1 cm")
        expect(other.locator("#set-length")).to_have_value("1 cm")
        tab(page, "Model")
        expect(page.locator("main")).to_contain_text("A spring <b>obeys</b> Hooke.")

        (stall := tmp_path / "stall").touch()
        page.click("#fit")
        expect(page.locator("#progress")).to_contain_text("Checking the model")
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator("#fit")).to_have_text("Fit")
        page.click("#fit")  # which has to wait until the deaf worker is replaced
        expect(page.locator("#progress")).to_contain_text("Checking the model")
        for worker in psutil.Process(app.process.pid).children():
            if "spawn_main" in " ".join(worker.cmdline()):
                worker.kill()
        expect(page.locator("#trouble")).to_contain_text("stopped without warning")
        assert not (app.folder / "results/posterior.nc").exists()
        stall.unlink()

        tab(page, "Compare")
        page.check("#rival-hooke-slack-yes")
        page.get_by_role("button", name="Compare").click()
        expect(page.locator("#verdict")).to_contain_text("hooke slack=yes is the most probable")
        found = json.loads((app.folder / "compare/hooke slack=yes/summary.json").read_text())["parameters"]
        assert (found["stiffness"]["q50"], found["extra"]["q50"]) == pytest.approx((5, 3), rel=0.02)


def open_file(page, path):
    page.locator(f"[id='run-data/{path}'] a").click()
    expect(page.locator(f"[id='of-data/{path}']")).to_have_attribute("aria-busy", "false")


def test_a_study_with_groups_blanks_and_a_project_is_written_as_it_is_shown(visit, tmp_path):
    raw = tmp_path / "raw"
    for seed, name in enumerate(["mutant", "spoilt", "wild"]):
        calorimeter.dh_file(raw / f"{name}.DH", seed)
    for seed, day in enumerate(["monday", "tuesday"], start=3):
        calorimeter.dh_file(raw / day / "blank.DH", seed, cell=0)
    calorimeter.sedphat_folder(raw / "series.sedphat", 5, {"first": 40, "second": 60})
    with App(tmp_path / "project") as app:
        app.drop(
            {str(each.relative_to(raw)): each.read_bytes() for each in raw.rglob("*.*") if each.is_file()}
        )
        page = visit(app)
        tab(page, "Arrange")
        for name, blank in [("mutant", "blank"), ("wild", "blank (2)")]:
            page.get_by_label(f"blank of {name}").select_option(label=blank)
            expect(page.locator("#runs")).to_contain_text(f"blank of {name}")
        page.get_by_label("Fit spoilt").uncheck()
        enter(page, "group-data/wild.DH", "WT")
        page.select_option("#reference", "WT")
        enter(page, "group-data/wild.DH", "wild type")
        expect(page.locator("#reference")).to_have_value("wild type")
        assert app.study["reference"] == "wild type"

        open_file(page, "tuesday/blank.DH")
        click_point(page, 0, 0, 6)
        expect(page.locator("#changed")).to_contain_text("leave_out = 7")
        controls = app.study["controls"].values()
        assert {each["data"]: each.get("leave_out") for each in controls} == {
            "data/monday/blank.DH": None,
            "data/tuesday/blank.DH": "7",
        }

        open_file(page, "series.sedphat")
        expect(page.get_by_label("cell of second")).to_have_attribute("placeholder", "60 µM")
        enter(page, "set-cell-of-first", "38 uM")
        expect(page.locator("#changed")).to_contain_text("cell of first = 38 uM")
        assert app.study["experiments"]["series"]["parts"] == {"first": {"cell": "38 uM"}}

        open_file(page, "wild.DH")
        page.get_by_label("Make my changes in all 3 ticked files").check()
        enter(page, "set-syringe", "650 uM")
        expect(page.locator("#changed")).to_contain_text("syringe = 650 uM")
        assert [each["syringe"] for each in app.study["experiments"].values()] == ["650 uM"] * 3
        open_file(page, "spoilt.DH")
        expect(page.locator("#set-syringe")).to_have_value("")

        page.get_by_label("Fit mutant").uncheck()
        expect(page.locator("#runs")).to_contain_text("blank of mutant, not used")
        expect(page.get_by_label("Fit blank", exact=True)).not_to_be_checked()
        assert list(app.study["experiments"]) == ["series", "wild"]

        tab(page, "Model")
        page.get_by_text("Effort").click()
        enter(page, "budget", "lots")
        expect(page.locator("#notice")).to_contain_text("The budget cannot be lots")
        expect(page.locator("#budget")).to_have_value("")

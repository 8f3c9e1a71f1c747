"""A batch's page and tables, from made-up rows."""

import csv
import io

import pytest
from pages import opened
from python_calamine import CalamineWorkbook
from screening import INACTIVE, INCOMPLETE, made_up, made_up_row, made_up_screen

from mechfit.reporting import batch_page
from mechfit.results.batch import Layer, Plate, Row, Well
from mechfit.results.common import Note

ODD = '=HYPERLINK("x")</script><img src=x>' + "W" * 300
NAMES = "#fits .fit th"


def written(batch, folder):
    files = batch_page.files(batch)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return files


@pytest.fixture
def mixed():
    rows = {
        "refused": Row("refused", [Note("fail", "input", "Line 3 has 'x5'.")]),
        "inactive": made_up_row(0.002, 3.0, INACTIVE),
        "weak": made_up_row(50, 0.5),
        "unfinished": made_up_row(99, 1.1, INCOMPLETE, (">", 10)),
        "too potent": made_up_row(1e-4, 1.2, limit=("<", 0.001)),
        "failed": made_up_row(0.01, verdict="fail"),
        "potent": made_up_row(0.1, 2.0, verdict="warn"),
        ODD: made_up_row(1, 1.0),
    }
    rows[ODD].findings = [Note("warn", "input", ODD)]
    for at, row in enumerate(rows.values(), start=1):
        row.wells = {ODD: [f"A{at}"]}
    wells = {f"A{at}": Well(at, "", "") for at in range(1, 9)} | {"H12": Well(0, ODD, "")}
    edge = Note("warn", "edge", "The rim reads low.")
    return made_up(rows, {ODD: Plate("luminescence", wells, {"Z′": -0.25}, [edge])})


def test_the_tables_rank_only_estimates_and_keep_names_as_text(mixed):
    files = batch_page.files(mixed)
    order = ["potent", ODD, "weak", "too potent", "unfinished", "inactive", "refused", "failed"]
    rows = list(csv.DictReader(io.StringIO(files["table.csv"].decode("utf-8-sig"))))
    assert [row["name"] for row in rows] == [f"'{ODD}" if name == ODD else name for name in order]
    assert [row["rank"] for row in rows] == ["1", "2", "3", "", "", "", "", ""]
    assert [row["IC50 (uM)"] for row in rows] == ["0.1", "1", "50", "", "", "", "", ""]

    book = CalamineWorkbook.from_filelike(io.BytesIO(files["table.xlsx"]))
    header, *lines = book.get_sheet_by_name("Samples").to_python()
    cells = {line[0]: dict(zip(header, line, strict=True)) for line in lines}
    assert list(cells) == order
    assert (cells["unfinished"]["IC50 low (uM)"], cells["unfinished"]["IC50 (uM)"]) == (10, "")
    assert (cells["inactive"]["call"], cells["inactive"]["reason"]) == ("inactive", INACTIVE.reason)
    assert (cells["potent"]["verdict"], cells["potent"]["findings"]) == ("warn", "The points lie in waves.")
    assert book.get_sheet_by_name("Plates").to_python()[1] == [ODD, -0.25, "The rim reads low."]


def test_no_order_of_the_page_puts_anything_among_the_estimates(mixed, browser, tmp_path):
    written(mixed, tmp_path)
    page = opened(browser, tmp_path, "index.html", width=1100)
    headings = page.locator("#fits thead button")
    orders = {}
    for title in headings.all_inner_texts():
        for _ in range(2):
            headings.get_by_text(title, exact=True).dispatch_event("click")
            names = page.locator(NAMES).all_text_contents()
            assert {*names[:3]} == {"potent", ODD, "weak"}
            assert {*names[3:5]} == {"too potent", "unfinished"}
            orders.setdefault(title, []).append(names[:3])
    assert orders["Hill slope"] == [["weak", ODD, "potent"], ["potent", ODD, "weak"]]
    assert page.locator("#forest .opens").count() == page.locator("#rates .opens").count() == 5


def test_a_well_opens_its_sample_and_the_page_holds_any_name(mixed, browser, tmp_path):
    written(mixed, tmp_path)
    page = opened(browser, tmp_path, "index.html")
    assert "The rim reads low." in page.inner_text("#verdict")
    assert "Z′ −0.25" in page.inner_text("#plates h3")
    fills = [page.get_attribute(f"[data-well={well}] rect", "fill") for well in ("A7", "A3", "A2", "A5")]
    assert fills == ["rgb(68,1,84)", "rgb(253,231,37)", "#d5dae0", "#d5dae0"]  # the scale's ends, and none
    page.select_option("#colouring", "signal")
    assert page.get_attribute("[data-well=A8] rect", "fill") == "rgb(253,231,37)"
    page.click("[data-well=A8]")
    assert page.text_content("dialog h2") == ODD
    assert page.evaluate(
        "details => details.scrollWidth <= details.clientWidth", page.query_selector("dialog")
    )
    page.keyboard.press("ArrowRight")
    assert page.text_content("dialog h2") == "weak"
    assert "50 µM (38 to 65)" in page.inner_text("dialog table")
    assert page.locator("img").count() == 0


def test_a_large_page_draws_only_the_rows_that_are_asked_for(browser, tmp_path):
    batch = made_up_screen(500)
    files = written(batch, tmp_path)
    assert sum(map(len, files.values())) < 500 * 3000
    page = opened(browser, tmp_path, "index.html", width=1280)
    ranked = [row["name"] for row in csv.DictReader(io.StringIO(files["table.csv"].decode("utf-8-sig")))]
    assert page.locator(NAMES).all_text_contents() == ranked[:20]
    assert page.locator(".card").count() == 48
    page.locator("#table").get_by_text("Next").click()
    assert page.locator(NAMES).all_text_contents() == ranked[20:40]
    page.fill("#search", "Compound 24")
    page.select_option("#call", "inactive")
    expected = [f"compound {at}" for at in (24, 240, 243, 246, 249)]
    assert page.locator(NAMES).all_text_contents() == expected
    assert page.locator(".card .name").all_text_contents() == expected
    assert page.locator("[data-well].opens:not([opacity])").count() == 5
    page.fill("#search", "compound 240, compound 333")
    assert page.locator("#overlay text").all_text_contents()[-2:] == ["compound 240", "compound 333"]


def test_specimens_have_a_table_of_their_own_and_the_curve_of_their_fit(browser, tmp_path):
    fit = made_up_row(1)
    specimen = made_up_row(2)
    specimen.table = "Specimens"
    specimen.fit = "plate"
    specimen.curve = None
    specimen.marks = [Layer("points", [0.3], [35.0], tone="mark")]
    fit.labels = {"name": "plate", "day": "3", "kit": "old"}
    written(made_up({"plate": fit, "serum": specimen}), tmp_path)
    page = opened(browser, tmp_path, "index.html")
    shapes = page.locator(".card path").count()
    assert page.locator(NAMES).all_text_contents() == ["serum"]
    page.get_by_role("button", name="Fits (1)").click()
    assert page.locator(NAMES).all_inner_texts() == ["plate\nday 3, old"]
    assert page.locator(".card path").count() == shapes - 1

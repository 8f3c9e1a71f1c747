"""Redraw pictures/ from the tutorials' reports and from the app, on simulated data. It needs Chromium."""

import io
import re
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Page, expect, sync_playwright

import mechfit as mf

DOCS = Path(__file__).parent
_COLOURS = 128  # enough for a report, and the files stay small


def main() -> None:
    titration = mf.fit("itc", {"run": mf.simulate("itc", truth={"dG": -8.5})})
    plate = mf.fit("binding_curve", DOCS / "tutorials/plate.csv", by="sample", reference="wild")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 730})

        def show(result: mf.Result) -> None:
            result.save(folder)
            page.goto(Path(folder, "report.html").as_uri())

        def figures(alt: str) -> bytes:
            return page.locator(".grid", has=page.locator(f'img[alt*="{alt}"]')).first.screenshot()

        show(titration)
        _keep("report", page.screenshot())
        _keep("fit", page.locator('img[alt*="with the fit"]').screenshot())
        _keep("learned", figures("Prior and posterior"))
        show(plate)
        _keep("groups", figures("with the fit"))
        _of_a_batch(browser.new_page(viewport={"width": 1200, "height": 1400}), Path(folder, "batch"))
        _of_the_app(browser.new_page(viewport={"width": 1280, "height": 760}), Path(folder))


def _of_a_batch(page: Page, folder: Path) -> None:
    settings = {"layout": DOCS / "tutorials/layout.csv"}
    mf.batch("dose_response", DOCS / "tutorials/export.csv", folder, settings=settings)
    page.goto((folder / "index.html").as_uri())
    _keep("batch", page.screenshot(), Image.Quantize.FASTOCTREE)  # or the heat map would take every colour


def _of_the_app(page: Page, folder: Path) -> None:
    sys.path.append(str(DOCS.parent / "tests"))
    import apps
    import thermograms

    time, power, _ = thermograms.trace(np.random.default_rng(0), noise=0.01)
    expect.set_options(timeout=1000 * apps.PATIENCE)
    with apps.App(folder / "my-study") as app:
        page.goto(app.address)
        page.locator("#welcome").wait_for()
        page.set_input_files("#files", thermograms.write(folder / "run.itc", time, power))
        apps.click_point(page, 0, 0, 3)
        page.locator("#changed").wait_for()
        page.click("#fit")
        expect(page.locator("#verdict")).to_contain_text(re.compile("Pass|Warn"))
        page.evaluate("scrollTo(0, 0)")
        _keep("app-data", page.screenshot())
        for name, last in [("Model", "#foreseen img"), ("Results", "#saving")]:
            page.get_by_role("navigation").get_by_text(name).click()
            expect(page.locator(last)).to_be_visible()
            _keep(f"app-{name.lower()}", page.screenshot())


def _keep(name: str, png: bytes, method: Image.Quantize | None = None) -> None:
    Image.open(io.BytesIO(png)).convert("RGB").quantize(_COLOURS, method).save(
        DOCS / f"pictures/{name}.png", optimize=True
    )


if __name__ == "__main__":
    main()

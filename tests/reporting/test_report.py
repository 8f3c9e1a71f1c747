"""The pages, in a real browser."""

import re
import runpy
import sys

import numpy as np
import pytest
from cases import ROOT
from pages import away_and_back, opened

import mechfit as mf
from mechfit.reporting.data_figures import _broken
from mechfit.reporting.rounding import Scale
from mechfit.results.common import Interval

HOSTILE = "<img src=x onerror=alert(1)> $\\frac$ &amp;"


def test_the_titration_report(browser, tmp_path):
    mf.fit("itc").save(tmp_path)
    page = opened(browser, tmp_path)
    assert page.inner_text("#verdict").startswith("Pass.")
    assert "kcal/mol" in page.inner_text("#parameters")
    alts = " ".join(page.eval_on_selector_all("img", "images => images.map(image => image.alt)"))
    for figure in (
        "residuals",
        "Corner plot",
        "Prior and posterior",
        "independent run",
        "varied priors",
        "simulated from",
    ):
        assert figure in alts


def test_the_slider_shows_the_posterior_under_each_prior(browser, tmp_path):
    mf.fit(mf.model(lambda m: m.observe("y", mf.Normal(m.param("x", mf.Normal(0, 1)), 1.0), 0.0))).save(
        tmp_path
    )
    page = opened(browser, tmp_path)
    for stop, width in enumerate([0.5, 0.5**0.5, 1, 2**0.5, 2]):
        page.fill("#slider-stop", str(stop))
        ends = [float(end) for end in page.inner_text("#slider output").replace("−", "-").split(" to ")]
        half = 1.96 * (width**-2 + 1) ** -0.5
        assert ends == pytest.approx([-half, half], rel=0.1)
    assert page.inner_text("#slider-text").startswith("2 times as wide")
    away_and_back(page)
    assert (page.input_value("#slider-stop"), page.inner_text("#slider-text")) == ("2", "as stated")
    assert page.inner_text("#slider output") in page.inner_text("#parameters")


def test_the_lesson_s_walk_approaches_the_posterior(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["lesson", str(tmp_path)])
    runpy.run_path(str(ROOT / "workflows/coin_lesson.py"))
    page = opened(browser, tmp_path, "lesson.html")
    page.click("text=One step")
    assert page.inner_text("#story").startswith("From 0.200")
    for _ in range(5):
        page.click("text=10,000 steps")
    assert float(re.search(r"([\d.]+)% of the histogram", page.inner_text("#score"))[1]) < 4
    page.fill("#size", "0.7")
    page.click("text=10,000 steps")
    assert int(re.search(r"(\d+)% moved", page.inner_text("#score"))[1]) < 8
    away_and_back(page)
    assert page.input_value("#size") == page.get_attribute("#size", "value") != "0.7"


def test_names_and_labels_stay_text(browser, tmp_path):
    record = mf.models()["terminal_velocity"].record

    def line(m, fall: record):
        v = m.param("v", mf.Uniform(0, 20), label=HOSTILE, about=HOSTILE, unit=HOSTILE)
        noise = mf.Normal(v * fall.time + m.param("start", mf.Normal(0, 1)), 0.3)
        m.observe("distance", noise, fall.distance, x=fall.time, x_label=HOSTILE)

    file = tmp_path / f"{HOSTILE}.csv"
    file.write_text("time_s,distance_m\n1,9.2\n2,17.5\n3,27.4\n")
    result = mf.fit(mf.model(line), file, ess=2000)
    result.save(tmp_path / "fit")
    mf.compare({HOSTILE: result, "same": result}).save(tmp_path / "both")
    page = opened(browser, tmp_path / "fit")
    assert HOSTILE in page.inner_text("h1")
    assert HOSTILE in page.inner_text("#parameters")
    page = opened(browser, tmp_path / "both")
    assert HOSTILE in page.inner_text("#models")
    assert page.inner_text("#verdict").startswith("Warn. These data do not single out one model.")
    assert page.locator("#models .median").count() == 0
    assert f"2 models fitted to {HOSTILE}" in page.inner_text("body")
    alts = " ".join(page.eval_on_selector_all("img", "images => images.map(image => image.alt)"))
    assert "probabilit" in alts
    assert "fit" in alts


@pytest.mark.parametrize(
    ("quantiles", "unit", "shown"),
    [
        ((-9.1414, -8.9891, -8.8407), "kcal/mol", "−8.99, −9.14 to −8.84 kcal/mol"),
        ((0.02171, 0.02523, 0.02914), "uM", "25.2, 21.7 to 29.1 nM"),
        ((974.87, 1119.9, 1286.4), "uM", "1120, 970 to 1290 µM"),
        ((0.0021, 40.0, 900.0), "", "40, 0.0021 to 900 "),
        ((7512.3, 2.1044e6, 2.14072e9), "", "2.1e+06, 7500 to 2.14e+09 "),
        ((-0.52, -0.001, 0.49), "ucal", "0.00, −0.52 to 0.49 µcal"),
        ((3.1e7, 4.05e7, 5.2e7), "1/M", "4.05e+07, 3.10e+07 to 5.20e+07 1/M"),
    ],
)
def test_numbers_are_rounded_to_their_uncertainty(quantiles, unit, shown):
    scale = Scale.of(Interval(unit, *quantiles))
    assert f"{scale.number(quantiles[1])}, {scale.interval(quantiles[0], quantiles[2])} {scale.unit}" == shown


def test_no_curve_is_drawn_across_a_pause():
    paused, doubling = np.array([1.0, 2, 3, 50, 51]), 2.0 ** np.arange(9)
    np.testing.assert_array_equal(_broken(paused)[0], [1, 2, 3, np.nan, 50, 51])
    np.testing.assert_array_equal(_broken(doubling)[0], doubling)

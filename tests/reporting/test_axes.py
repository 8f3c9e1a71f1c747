"""A figure must put each number where its axes say that it is, in a page and in an exported file alike."""

import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from mechfit.reporting import ticks
from mechfit.reporting.axes import Axes, Axis, box, laid_out
from mechfit.reporting.shapes import Text, as_file, as_svg


def _number(label: str) -> float:
    return float(label.replace("−", "-"))


def _drawn(axes: Axes) -> ElementTree.Element:
    return ElementTree.fromstring(as_svg(laid_out((4, 3), [axes])))


def _points(page: ElementTree.Element, colour: str) -> np.ndarray:
    steps = " ".join(path.attrib["d"] for path in page.iterfind(f"{{*}}g[@stroke='{colour}']/{{*}}path"))
    return np.array(re.findall(r"(-?\d+) (-?\d+)", steps), float)


def test_a_tick_is_labelled_with_its_value():
    rng = np.random.default_rng(0)
    for _ in range(2000):
        span = 10 ** rng.uniform(-20, 20)
        lo = span * rng.normal() * 10 ** rng.uniform(-1, 7)
        found = ticks.linear(lo, lo + span, most := int(rng.integers(1, 10)))
        assert 2 <= len(found) <= max(most + 1, 5)
        for value, label in found.items():
            assert abs(_number(label) - value) < 1e-6 * span and -1e-6 < (value - lo) / span < 1 + 1e-6
        lo, decades = rng.uniform(-12, 12), 10 ** rng.uniform(-1, 1.5)
        found = ticks.logarithmic(lo, lo + decades, most)
        assert len(found) >= 2
        assert [*map(_number, found.values())] == pytest.approx(10 ** np.array([*found]), rel=1e-9, abs=0)


def test_a_point_is_read_back_from_the_ticks():
    axes = Axes(box(0.7, 0.1, 3, 2.4))
    axes.dots(x := [3e-7, 4.4e-7, 9e-7], y := [-1203.0, -1187.5, -1190.0], "red")
    page = _drawn(axes)
    for along, anchor, expected, within in [(0, "middle", x, 1e-9), (1, "end", y, 0.02)]:
        labels = page.findall(f"{{*}}text[@text-anchor='{anchor}']")
        places = [float(re.findall(r"-?\d+", each.attrib["transform"])[along]) for each in labels]
        scale = np.polyfit(np.subtract(places, 30.6 * along), [_number(each.text) for each in labels], 1)
        assert np.polyval(scale, _points(page, "red")[:, along]) == pytest.approx(expected, abs=within)


def test_an_exported_figure_has_its_marks_in_the_same_places():
    axes = Axes(box(0.7, 0.1, 1, 1), Axis(limits=(0, 10)), Axis(limits=(0, 1)))
    axes.spans(-5, 20, "#00ff00")
    axes.dots(2, 0.7, "#ff0000")
    clips = ElementTree.fromstring(as_file(laid_out((2, 1.5), [axes]), "svg")).iterfind(
        ".//{*}clipPath/{*}rect"
    )
    assert [(float(each.attrib["width"]), float(each.attrib["height"])) for each in clips] == [(72, 72)]
    pixels = np.asarray(Image.open(io.BytesIO(as_file(laid_out((2, 1.5), [axes]), "png"))).convert("RGB"))
    inside, dot = (np.argwhere((pixels == each).all(axis=2)) for each in [(0, 255, 0), (255, 0, 0)])
    shares = (dot.mean(axis=0) - inside.min(axis=0)) / np.ptp(inside, axis=0)
    assert shares == pytest.approx([0.3, 0.2], abs=0.01)


def test_a_long_trace_keeps_its_spikes_and_its_gaps_in_a_small_page():
    y = np.random.default_rng(0).uniform(0.4, 0.6, 200_000)
    y[[70_001, 150_003]], y[100_000:110_000] = (1, 0), np.nan
    axes = Axes(box(0, 0, 1, 1), Axis(limits=(0, len(y))), Axis(limits=(0, 1)))
    axes.line(np.arange(len(y)), y, "red")
    x, height = _points(page := _drawn(axes), "red").T / 720
    assert len(x) < 1000 and page.find("{*}g/{*}path").attrib["d"].count("M") == 2
    assert (height.min(), height.max()) == (0, 1)
    assert x[[height.argmin(), height.argmax()]] == pytest.approx([0.35, 0.75], abs=0.002)


@pytest.mark.parametrize(
    "y", [[], [0, 0], [5, 5], [np.nan, np.inf], [-1e308, 1e308], [1, 1 + 1e-15], [0, 1e-320]]
)
def test_any_numbers_and_any_label_can_be_drawn(y):
    axes = Axes(box(0.1, 0.1, 3, 2.4), Axis(label := "<b> & $\\frac$ " * 9), Axis("a\x00b"), key=True)
    axes.band(np.arange(len(y)), 0, y, "red", label="band")
    axes.dots(y, y, "red", marker="v")
    assert label in _drawn(axes).itertext()
    (left, *_, right, _), shapes = laid_out((4, 3), [axes])
    assert all(left < each.x < right for each in shapes if isinstance(each, Text))


def test_the_key_keeps_clear_of_the_data():
    for sign in (1, -1):
        axes = Axes(box(0, 0, 4, 3), key=True)
        axes.dots(x := np.linspace(0, 1, 50), sign * x, "red", label="measured")
        (key,) = [each for each in axes.shapes() if getattr(each, "text", "") == "measured"]
        assert key.y < 30 and (key.x < 144) == (sign > 0)

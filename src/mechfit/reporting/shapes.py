"""A figure once it is laid out: marks and text, in points from its top left corner.

A page shows them as SVG, and Matplotlib paints the same shapes into the files that are exported. Its own axes
are not used, because loading it and drawing a report's two dozen figures takes longer than a fit.
"""

import html
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

INK = "#1d2733"
BLUE = "#1f6fb2"
ORANGE = "#c8500f"
GREY = "#8a939e"
RUNS = ("#1f6fb2", "#e08a00", "#1a9a74", "#b5569b", "#6b6b6b", "#56b4e9")  # told apart by the colour-blind
FONT_SIZE = 8.5

_FONTS = "system-ui, 'Segoe UI', Roboto, 'Helvetica Neue', Arial, sans-serif"  # the page's
_UNITS = 10  # to a point, so that a path needs only whole numbers
_CROWDED = 4000  # points in a mark, beyond which those that would be hidden are left out of a page
_LAYERS = 40  # a path does not darken where it crosses itself, so faint dots are dealt out to this many
_ANCHORS = {"left": "start", "center": "middle", "right": "end"}


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class Mark:
    """A row of NaN in `points` ends one piece of a line or an area. `bars` join the points in pairs."""

    kind: Literal["line", "area", "bars", "o", "^", "v"]
    points: np.ndarray
    colour: str
    size: float  # the width of a line or an area's outline, or a marker's diameter
    alpha: float = 1.0
    dashes: tuple[float, ...] = ()
    hollow: bool = False
    clip: Box | None = None


@dataclass(frozen=True)
class Text:
    text: str
    x: float
    y: float  # of its baseline
    align: Literal["left", "center", "right"] = "center"
    turn: float = 0  # degrees, anticlockwise
    colour: str = INK

    @property
    def ends(self) -> np.ndarray:
        """Its corners."""
        length = width(self.text)
        cos, sin = (f(np.radians(self.turn)) for f in (np.cos, np.sin))
        start = -length * list(_ANCHORS).index(self.align) / 2
        corners = [(x, y * FONT_SIZE) for x in (start, start + length) for y in (-0.8, 0.25)]
        return np.array([(self.x + x * cos + y * sin, self.y - x * sin + y * cos) for x, y in corners])


class Drawing(NamedTuple):
    box: Box
    shapes: list[Mark | Text]


def width(text: str) -> float:
    """About that in DejaVu Sans, which is among the widest fonts that may show it."""
    narrow = sum(each in " .,:;'/()[]fijlrtI" for each in text)
    wide = sum(each in "mwMW%−" for each in text)
    return FONT_SIZE * (0.64 * len(text) - 0.29 * narrow + 0.28 * wide)


def as_svg(drawing: Drawing) -> str:
    clips = list(dict.fromkeys(each.clip for each in drawing.shapes if isinstance(each, Mark) and each.clip))
    left, top, right, bottom = drawing.box
    view = " ".join(f"{_UNITS * each:.0f}" for each in (left, top, right - left, bottom - top))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{view}" width="{right - left:.0f}pt" '
        f'height="{bottom - top:.0f}pt" font-family="{_FONTS}" font-size="{_UNITS * FONT_SIZE:g}" '
        'fill="none" stroke-linejoin="round" style="background:white">'
    ]
    for at, clip in enumerate(clips):
        outline = _path("M%d %dV%dH%dV%dz", np.take(clip, [[0, 1, 3, 2, 1]]))
        parts.append(f'<clipPath id="c{at}"><path d="{outline}"/></clipPath>')
    for each in drawing.shapes:
        if isinstance(each, Text):
            words = html.escape(re.sub("[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", each.text))  # not in XML
            place = f"translate({_UNITS * each.x:.0f} {_UNITS * each.y:.0f}) rotate({-each.turn:g})"
            anchor = _ANCHORS[each.align]
            parts.append(
                f'<text transform="{place}" text-anchor="{anchor}" fill="{each.colour}">{words}</text>'
            )
        else:
            clipped = f' clip-path="url(#c{clips.index(each.clip)})"' if each.clip else ""
            parts += [f'<g stroke="{each.colour}"{clipped}>', *_paths(each), "</g>"]
    return "".join([*parts, "</svg>"])


def _paths(mark: Mark) -> Iterator[str]:
    def path(steps: str, size: float, more: str = "") -> str:
        faint = f' stroke-opacity="{mark.alpha}" fill-opacity="{mark.alpha}"' if mark.alpha < 1 else ""
        return f'<path d="{steps}" stroke-width="{_UNITS * size:g}"{faint}{more}/>'

    if mark.kind in ("line", "area"):
        pieces = (_path("%d %d ", _outline(each)) for each in _pieces(mark.points))
        dashes = f' stroke-dasharray="{" ".join(f"{_UNITS * each:g}" for each in mark.dashes)}"'
        more = f' fill="{mark.colour}"' if mark.kind == "area" else dashes * bool(mark.dashes)
        yield path("".join(f"M{each}" for each in pieces), mark.size, more)
        return
    rows = mark.points.reshape(-1, 4 if mark.kind == "bars" else 2)
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows) > _CROWDED and (mark.alpha == 1 or mark.kind == "bars"):
        rows = rows[np.unique(np.round(3 * rows / mark.size), axis=0, return_index=True)[1]]
    if mark.kind == "bars":
        yield path(_path("M%d %d %d %d", rows), mark.size)
    elif mark.kind == "o":
        layers = min(_LAYERS if mark.alpha < 1 else 1, len(rows))
        cap = ' stroke-linecap="round"'
        yield from (path(_path("M%d %dh0", rows[at::layers]), mark.size, cap) for at in range(layers))
        if mark.hollow:
            yield path(_path("M%d %dh0", rows), mark.size - 2, f'{cap} stroke="white"')
    else:
        corners = (mark.size - 1) / 2 * np.array([(0, -1), (1, 1), (-1, 1)]) * (1 if mark.kind == "^" else -1)
        steps = _path("M%d %d %d %d %d %dz", (rows[:, None] + corners).reshape(-1, 6))
        yield path(steps, 1, f' fill="{"white" if mark.hollow else mark.colour}"')


def _path(step: str, rows: np.ndarray) -> str:
    return step * len(rows) % tuple(np.round(_UNITS * rows).astype(int).ravel().tolist())


def _pieces(points: np.ndarray) -> list[np.ndarray]:
    known = np.flatnonzero(np.isfinite(points).all(axis=1))
    return [points[own] for own in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if len(own) > 1]


def _outline(points: np.ndarray) -> np.ndarray:
    """Of neighbours within a third of a point along x, the first, the last, the highest and the lowest."""
    if len(points) <= _CROWDED:
        return points
    starts = np.append(True, np.diff(np.round(3 * points[:, 0])) != 0)
    ends = np.flatnonzero(starts | np.roll(starts, -1))
    return points[np.union1d(ends, np.lexsort((points[:, 1], np.cumsum(starts)))[ends])]


def as_file(drawing: Drawing, format: str) -> bytes:
    """Text stays text, so that it can be edited."""
    import matplotlib as mpl
    from matplotlib.figure import Figure
    from matplotlib.transforms import Bbox, TransformedBbox

    left, top, right, bottom = drawing.box
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update({"svg.fonttype": "none", "pdf.fonttype": 42, "text.parse_math": False})
        mpl.rcParams["font.sans-serif"] = ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"]
        mpl.rcParams["font.family"] = [
            "sans-serif",
            "DejaVu Sans",
        ]  # the second supplies what the first lacks
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=((right - left) / 72, (bottom - top) / 72))
        sheet = figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
        sheet.set_axis_off()
        for order, each in enumerate(drawing.shapes):
            for artist in _painted(sheet, each):
                artist.set(zorder=order, clip_on=isinstance(each, Mark) and each.clip is not None)
                if isinstance(each, Mark) and each.clip:
                    corners = np.take(each.clip, [[0, 1], [2, 3]])
                    artist.set_clip_box(TransformedBbox(Bbox(corners), sheet.transData))
        file = io.BytesIO()
        figure.savefig(file, format=format, dpi=600, bbox_inches="tight", pad_inches=0)
    return file.getvalue()


def _painted(sheet: Any, shape: Mark | Text) -> list[Any]:
    if isinstance(shape, Text):
        placed = {"ha": shape.align, "rotation": shape.turn, "rotation_mode": "anchor"}
        return [sheet.text(shape.x, shape.y, shape.text, color=shape.colour, size=FONT_SIZE, **placed)]
    style = {"color": shape.colour, "alpha": shape.alpha}
    points = shape.points
    if shape.kind == "area":
        return [sheet.fill(*each.T, linewidth=shape.size, **style)[0] for each in _pieces(points)]
    if shape.kind == "bars":
        points = np.insert(points, np.arange(2, len(points), 2), np.nan, axis=0)
    if shape.kind in ("line", "bars"):
        dashes = (0, [each / shape.size for each in shape.dashes]) if shape.dashes else "-"
        return sheet.plot(*points.T, linewidth=shape.size, linestyle=dashes, solid_capstyle="butt", **style)
    edge = float(shape.alpha == 1)
    face = "white" if shape.hollow else shape.colour
    return sheet.plot(*points.T, shape.kind, ms=shape.size - edge, mew=edge, mfc=face, **style)

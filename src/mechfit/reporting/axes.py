"""Axes that take marks in the data's units, and lay them out with their ticks, labels and key."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from mechfit.reporting import ticks
from mechfit.reporting.shapes import FONT_SIZE, GREY, INK, Box, Drawing, Mark, Text, width

DASHED = (4.5, 2.0)
DOTTED = (1.0, 1.6)

_TICK = 3.5
_GAP = 3.5
_FRAME = 0.8  # points
_MIDDLE = 0.36 * FONT_SIZE  # of a digit, above its baseline
_LEADING = 1.15 * FONT_SIZE
_MARGIN = 0.05  # of the data's range, on each side
_FAR = 1e3  # lengths of an axis; a point further out is drawn there


@dataclass
class Axis:
    label: str = ""
    limits: tuple[float, float] | None = None  # by default those of the marks
    steps: int = 9  # the most between ticks; with 0 there are no ticks
    scale: Literal["linear", "whole", "log10"] = "linear"  # for "log10" the marks are given as logarithms
    names: Sequence[str] = ()  # of the rows at 0, 1, 2 and so on, in place of ticks
    numbered: bool = True
    slanted: bool = False
    line: bool = True
    room: float = 0  # at least this many points lie between the ticks and the label, which aligns labels
    crowded: bool = False  # it has neighbours in a grid, which its label must not reach

    def lines(self, length: float) -> list[str]:
        if not self.crowded or width(self.label) <= length:
            return [self.label]
        letters = int(length / (0.7 * FONT_SIZE))
        return textwrap.wrap(self.label.replace("[", " ["), letters, max_lines=4, placeholder="…")


@dataclass
class Axes:
    """Marks are drawn in the order in which they are added. One with a `label` appears in the `key`."""

    box: Box
    x: Axis = field(default_factory=Axis)
    y: Axis = field(default_factory=Axis)
    key: bool = False
    _marks: list[tuple[Mark, str]] = field(default_factory=list)
    _notes: list[Text] = field(default_factory=list)

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, size: float = 1.3, **style: Any) -> None:
        self._add("line", _points(x, y), colour, size, **style)

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, size: float = 4.5, **style: Any) -> None:
        self._add(style.pop("marker", "o"), _points(x, y), colour, size, **style)

    def bars(
        self, x: ArrayLike, lo: ArrayLike, hi: ArrayLike, colour: str, size: float, **style: Any
    ) -> None:
        self._add("bars", np.hstack([_points(x, lo), _points(x, hi)]).reshape(-1, 2), colour, size, **style)

    def band(
        self, x: ArrayLike, lo: ArrayLike, hi: ArrayLike, colour: str, size: float = 0, **style: Any
    ) -> None:
        edges = np.hstack([_points(x, lo), _points(x, hi)])
        known = np.flatnonzero(~np.isnan(edges).any(axis=1))
        pieces = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
        gap = np.full((1, 2), np.nan)
        outlines = [np.vstack([edges[own, :2], edges[own[::-1], 2:], gap]) for own in pieces]
        self._add("area", np.vstack(outlines), colour, size, **style)

    def spans(self, lo: ArrayLike, hi: ArrayLike, colour: str, **style: Any) -> None:
        """Shade the whole height, from each `lo` to each `hi` along x."""
        x = np.insert(_points(lo, hi)[:, [0, 0, 1, 1]], 4, np.nan, axis=1)
        y = np.tile([-np.inf, np.inf, np.inf, -np.inf, np.nan], len(x))
        self._add("area", np.column_stack([x.ravel(), y]), colour, 0, **style)

    def vertical(self, x: float, colour: str, size: float = 0.8, **style: Any) -> None:
        self._add("line", np.array([[x, -np.inf], [x, np.inf]]), colour, size, **style)

    def horizontal(self, y: float, colour: str, size: float = 0.8, **style: Any) -> None:
        self._add("line", np.array([[-np.inf, y], [np.inf, y]]), colour, size, **style)

    def note(self, x: float, y: float, text: str, colour: str = INK) -> None:
        """Text to the right of a point."""
        self._notes.append(Text(text, x, y, "left", colour=colour))

    def _add(
        self, kind: Any, points: np.ndarray, colour: str, size: float, label: str = "", **style: Any
    ) -> None:
        self._marks.append((Mark(kind, points, colour, size, clip=self.box, **style), label))

    def limits(self, along: Literal["x", "y"]) -> tuple[float, float]:
        stated = getattr(self, along).limits
        if stated and np.isfinite(stated).all() and stated[0] != stated[1]:
            return stated
        values = np.concatenate([[], *(mark.points[:, "xy".index(along)] for mark, _ in self._marks)])
        values = np.clip(values[np.isfinite(values)], -1e300, 1e300)
        lo, hi = (values.min(), values.max()) if len(values) else (0.0, 0.0)
        margin = _MARGIN * (hi - lo if hi - lo > 1e-13 * abs(hi) + 1e-300 else abs(hi) or 1)
        return lo - margin, hi + margin

    def shapes(self) -> Iterator[Mark | Text]:
        left, top, right, bottom = self.box
        ends = np.array([self.limits("x"), self.limits("y")]).T

        def placed(points: Any) -> np.ndarray:
            shares = np.clip((points - ends[0]) / (ends[1] - ends[0]), -_FAR, _FAR)
            shares = np.where(np.isinf(points), shares > 0, shares)
            return (left, bottom) + shares * (right - left, top - bottom)

        marks = [replace(mark, points=placed(mark.points)) for mark, _ in self._marks]
        yield from marks
        for note in self._notes:
            x, y = placed(np.array([note.x, note.y]))
            yield replace(note, x=x + 5, y=y + _MIDDLE)
        across = _ticks(self.x, ends[:, 0], right - left, upright=self.x.slanted)
        up = _ticks(self.y, ends[:, 1], bottom - top, upright=True)
        yield from self._below({placed(np.full(2, value))[0]: text for value, text in across.items()})
        yield from self._beside({placed(np.full(2, value))[1]: text for value, text in up.items()})
        if self.key and any(label for _, label in self._marks):
            yield from self._key(marks)

    def _below(self, labels: dict[float, str]) -> Iterator[Mark | Text]:
        left, _, right, bottom = self.box
        rules = [(left, bottom, right, bottom)] if self.x.line else []
        rules += [(x, bottom, x, bottom + _TICK) for x in labels]
        yield Mark("bars", np.reshape(rules, (-1, 2)), GREY, _FRAME)
        y = bottom + _TICK + _GAP + 2 * _MIDDLE
        texts = [
            Text(text, x + _MIDDLE, y - _MIDDLE, "right", 45) if self.x.slanted else Text(text, x, y)
            for x, text in labels.items()
            if self.x.numbered
        ]
        lowest = max([bottom + _TICK + self.x.room, *(each.ends[:, 1].max() for each in texts)])
        yield from texts
        for at, line in enumerate(self.x.lines(right - left)):
            yield Text(line, (left + right) / 2, lowest + _GAP + 2 * _MIDDLE + at * _LEADING)

    def _beside(self, labels: dict[float, str]) -> Iterator[Mark | Text]:
        left, top, _, bottom = self.box
        tick = 0 if self.y.names else _TICK
        rules = [(left, top, left, bottom)] if self.y.line else []
        rules += [(left - tick, y, left, y) for y in labels]
        yield Mark("bars", np.reshape(rules, (-1, 2)), GREY, _FRAME)
        labels = labels if self.y.numbered else {}
        yield from (Text(text, left - tick - _GAP, y + _MIDDLE, "right") for y, text in labels.items())
        room = max([self.y.room, *(_GAP + width(text) for text in labels.values())])
        for at, line in enumerate(self.y.lines(bottom - top)[::-1]):
            yield Text(line, left - tick - room - 1.5 * _GAP - at * _LEADING, (top + bottom) / 2, turn=90)

    def _key(self, marks: list[Mark]) -> Iterator[Mark | Text]:
        """Where it hides least. It has a frame, or a marker in it would pass for a measurement."""
        entries = [(mark, label) for mark, label in self._marks if label]
        row = 1.4 * FONT_SIZE
        size = np.array([31 + max(width(label) for _, label in entries), row * len(entries) + 4])
        first = np.add(self.box[:2], 4)
        last = np.subtract(self.box[2:], 4) - size
        shares: list[tuple[float, float]] = [
            (1, 0),
            (0, 0),
            (0, 1),
            (1, 1),
            (1, 0.5),
            (0, 0.5),
            (0.5, 1),
            (0.5, 0),
            (0.5, 0.5),
        ]
        shares += [(across / 2, down / 8) for across in (2, 1, 0) for down in range(1, 8)]
        points = np.vstack([mark.points for mark in marks])
        # A measurement matters more than the many corners of a line or a band.
        weights = np.concatenate([np.full(len(m.points), 1 if m.kind in "o^v" else 0.02) for m in marks])
        x, y = min(
            (first + share * (last - first) for share in shares),
            key=lambda corner: weights @ np.all((corner - 3 < points) & (points < corner + size + 3), axis=1),
        )
        frame = (x, y) + size * np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
        yield from (Mark("area", frame, "white", 0, 0.8), Mark("line", frame, "#d5dae0", _FRAME))
        samples = {"area": [(4, -3), (20, -3), (20, 3), (4, 3)], "line": [(4, 0), (20, 0)]}
        samples["bars"] = samples["line"]
        for at, (mark, label) in enumerate(entries):
            middle = y + 2 + row * (at + 0.5)
            yield replace(mark, points=np.add((x, middle), samples.get(mark.kind, [(12, 0)])), clip=None)
            yield Text(label, x + 26, middle + _MIDDLE, "left")


def _points(x: ArrayLike, y: ArrayLike) -> np.ndarray:
    points = np.column_stack(np.broadcast_arrays(np.atleast_1d(x), y)).astype(float)
    return np.where(np.isfinite(points).all(axis=1, keepdims=True), points, np.nan)


def _ticks(axis: Axis, ends: np.ndarray, length: float, *, upright: bool) -> dict[float, str]:
    """As many as leave space between their labels."""
    found: dict[float, str] = dict(enumerate(axis.names))
    for most in range(0 if axis.names else axis.steps, 0, -1):
        if axis.scale == "log10":
            found = ticks.logarithmic(min(ends), max(ends), most)
        else:
            found = ticks.linear(min(ends), max(ends), most, whole=axis.scale == "whole")
        needed = FONT_SIZE + (FONT_SIZE if upright else max(map(width, found.values()), default=0))
        if np.all(np.diff([*found]) / np.ptp(ends) * length >= needed):
            break
    return found


def box(left: float, top: float, across: float, down: float) -> Box:
    """From inches."""
    return Box(72 * left, 72 * top, 72 * (left + across), 72 * (top + down))


def laid_out(inches: tuple[float, float], axes: Sequence[Axes]) -> Drawing:
    """The figure grows where a label would not fit."""
    with np.errstate(all="ignore"):
        shapes = [shape for each in axes for shape in each.shapes() if isinstance(shape, Mark) or shape.text]
    labels = (each.ends for each in shapes if isinstance(each, Text))
    corners = np.vstack([72 * np.array([(0, 0), inches]), *labels])
    return Drawing(Box(*np.nanmin(corners, axis=0), *np.nanmax(corners, axis=0)), shapes)

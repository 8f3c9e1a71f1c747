"""A sample's data and fit as a picture of a few hundred bytes, since a page may hold thousands."""

from typing import NamedTuple

import numpy as np

from mechfit.results.batch import Curve

_WIDTH = 288
_HEIGHT = 128
_MARGIN = 8


class Thumbnail(NamedTuple):
    """The paths of an SVG, whose view box batch.html gives."""

    lines: str
    dots: str
    outliers: str


def of(curve: Curve) -> Thumbnail:
    (x,) = _scaled([curve.x], _MARGIN, _WIDTH - _MARGIN)
    value, fit = _scaled([curve.value, curve.fit], _HEIGHT - _MARGIN, _MARGIN)
    dots = [f"M{across} {up}h0" for across, up in zip(x, value, strict=True)]
    return Thumbnail(
        "".join("M" + " ".join(f"{x[at]} {fit[at]}" for at in strand) for strand in curve.strands),
        "".join(dot for at, dot in enumerate(dots) if at not in curve.outliers),
        "".join(dots[at] for at in curve.outliers),
    )


def _scaled(rows: list[list[float]], start: int, end: int) -> list[list[int]]:
    values = np.nan_to_num(np.array(rows, float), posinf=0, neginf=0)
    span = np.ptp(values)
    shares = (values - values.min()) / span if span else np.full(values.shape, 0.5)
    return np.rint(start + shares * (end - start)).astype(int).tolist()

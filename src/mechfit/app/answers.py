"""What the workers return, beside the records of `mechfit.views`."""

from collections.abc import Sequence
from typing import NamedTuple

from mechfit.views import FileView


class Recognised(NamedTuple):
    path: str
    models: Sequence[str]  # that suit it, the likeliest first
    model: str  # if one can be chosen without asking
    refusal: str = ""


class DrawnChart(NamedTuple):
    title: str
    hint: str
    json: str  # for plots.js


class ShownFile(NamedTuple):
    view: FileView
    charts: Sequence[DrawnChart] = ()  # in place of the view's own

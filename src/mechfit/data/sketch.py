"""A record's data before any fit, with the settings that pointing at them would change."""

from collections.abc import Sequence
from typing import NamedTuple

from mechfit.data.panels import Plot


class Pick(NamedTuple):
    """A click on a point of that layer puts its item into the setting's list, or takes it out."""

    layer: int
    setting: str
    items: Sequence[str]  # one for each point, or one for them all
    stated: str | None  # the list as it stands; with None, the item is the setting's whole value


class Edge(NamedTuple):
    """A line that can be dragged along x. Its distance from `origin`, times `scale`, fills the `template`."""

    setting: str
    x: float
    within: tuple[float, float]
    template: str
    origin: float = 0.0
    scale: float = 1.0
    stated: str | None = None  # as for a Pick


class Sketch(NamedTuple):
    """A plot of the data that the app shows before a fit, with what can be clicked or dragged in it."""

    title: str
    hint: str
    plot: Plot
    picks: Sequence[Pick] = ()
    edges: Sequence[Edge] = ()

"""What makes a function a calorimetry model: its blank and its example."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from mechfit.data.checks import Check, PanelMaker
from mechfit.instruments.itc import figures, heats
from mechfit.instruments.itc.titration import Titration
from mechfit.language import model as language
from mechfit.language.model import Example, Model

# Nothing binds in a blank, so the family's checks and its figure of the heats are not for it.
_BLANK = dataclasses.replace(language.model(heats.blank), checks=(), panels=(figures.baseline,))


def model(
    *,
    example: Example | None = None,
    checks: Sequence[Check[Titration]] = (),
    panels: Sequence[PanelMaker[Titration]] = (),
    reactions: Mapping[str, str] | None = None,
) -> Callable[[Callable[..., None]], Model]:
    """Like `mechfit.model`, for a function that ends in `titrate`. The model also takes a `blank`."""
    return language.model(
        example=example, checks=checks, panels=panels, controls={"blank": _BLANK}, reactions=reactions
    )


def example(truth: Mapping[str, float], *, shots: int = 30, **conditions: object) -> Example:
    """A titration to simulate: one shot of 2 uL and then 8 uL each, by default in 1420 uL at 298.15 K."""
    fields = {"cell_volume": 1420, "temperature": 298.15, "volume": [2] + [8] * (shots - 1)}
    return Example(Titration.build(fields | {"heat": np.ones(shots)} | conditions), {**conditions, **truth})

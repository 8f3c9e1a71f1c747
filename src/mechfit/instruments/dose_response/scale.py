"""What a response's numbers mean: where no effect lies, where a full one does, and which way a curve runs."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from mechfit.instruments.dose_response import policy

type Kind = Literal["fraction", "percent", "raw"]
WHOLE: dict[Kind, float] = {"fraction": 1.0, "percent": 100.0}
_HIGHEST_LEVELS = 3  # doses; one failed well among them does not turn a curve round


class Scale(NamedTuple):
    """A fraction or a percentage is of the untreated control or, if it is `from_zero`, of a full effect."""

    kind: Kind
    from_zero: bool = False


class Span(NamedTuple):
    """What is known of a curve's plateaus before it is fitted, in the unit of its response."""

    window: float  # from no effect to a full one
    start: float  # where no effect should lie
    doubt: float  # of that
    least: float  # the range of the other plateau
    most: float


def inferred(
    dose: np.ndarray,
    response: np.ndarray,
    *,
    samples: int = 1,
    kind: Kind | None = None,
    is_an_effect: bool | None = None,
) -> Scale:
    """From the readings of so many `samples`. The last two are what a heading or the user has said.

    A flat curve near zero is inactive if the response is an effect, and very potent if it is what is left.
    """
    untreated = response[dose <= np.quantile(dose, policy.LOWEST_DOSES)]
    kind = kind or _kind(untreated, response, is_a_share=is_an_effect or samples >= policy.FEWEST_IN_A_SCREEN)
    if kind == "raw":
        return Scale(kind)
    level = np.median(untreated) / WHOLE[kind]
    change = _changes(dose, response)[-_HIGHEST_LEVELS:].mean() / WHOLE[kind]
    if abs(change) < policy.LEAST_EFFECT / 100:
        return Scale(kind, from_zero=bool(level < 0.5) if is_an_effect is None else is_an_effect)
    starts_low = bool(level < policy.NEAR_THE_CONTROL[0]) if is_an_effect is None else is_an_effect
    return Scale(kind, from_zero=bool(change > 0) and starts_low)


def _kind(untreated: np.ndarray, response: np.ndarray, *, is_a_share: bool) -> Kind:
    """A lone curve that rises from zero to about 1 or 100 may be a raw signal, which could rise further."""
    for kind, whole in WHOLE.items():
        if np.mean(_within(untreated / whole, *policy.NEAR_THE_CONTROL)) >= policy.MOSTLY:
            return kind
        starts_at_zero = np.mean(np.abs(untreated / whole) < policy.NEAR_ZERO) >= policy.MOSTLY
        if is_a_share and starts_at_zero and _within(np.quantile(response, 0.99) / whole, *policy.NEAR_FULL):
            return kind
    return "raw"


def _within(values: np.ndarray | np.floating, least: float, most: float) -> np.ndarray | np.bool_:
    return (least <= values) & (values <= most)


def _levels(dose: np.ndarray, response: np.ndarray) -> np.ndarray:
    """The mean response at each dose, from the lowest."""
    place = np.unique(dose, return_inverse=True)[1]
    return np.bincount(place, response) / np.bincount(place)


def _changes(dose: np.ndarray, response: np.ndarray) -> np.ndarray:
    """At each dose, from the level of the lowest third."""
    levels = _levels(dose, response)
    return levels - np.median(levels[: max(len(levels) // 3, 1)])


def window(scale: Scale, response: np.ndarray) -> float:
    if scale.kind != "raw":
        return WHOLE[scale.kind]
    return float(max(np.ptp(response), policy.SMALLEST_WINDOW * np.abs(response).max())) or 1.0


def rises(scale: Scale, dose: np.ndarray, response: np.ndarray) -> bool:
    """A curve is taken to run the way that is usual on its scale, unless it clearly goes the other."""
    usual = 1 if scale.from_zero else -1
    highest = usual * _changes(dose, response)[-_HIGHEST_LEVELS:] / window(scale, response)
    is_contrary = highest.mean() < 0 and highest.min() < -policy.LEAST_EFFECT / 100
    return scale.from_zero != bool(is_contrary)


def span(scale: Scale, dose: np.ndarray, response: np.ndarray, *, rising: bool) -> Span:
    size = window(scale, response)
    if scale.kind == "raw":
        start = float(_levels(dose, response)[0])
        doubt = size
        # A signal that is positive throughout, as light is, cannot fall far below zero.
        full = 0.0 if not rising and start > 0 and response.min() > -policy.BEYOND_FULL * size else None
    else:
        start = 0.0 if scale.from_zero else size
        doubt = policy.OFF_THE_CONTROL * size
        full = size - start if rising == scale.from_zero else None
    if full is None:
        reach = policy.UNKNOWN_REACH * max(size, np.ptp(response))
        full = start + reach if rising else start - reach
    # Both ends move out in steps, so that most curves of a screen share one prior, and its draws.
    along = 1 if rising else -1
    far = full + along * _room(along * (response - full), policy.BEYOND_FULL * size)
    near = start - along * _room(along * (start - response), policy.BEHIND_THE_START * size)
    return Span(size, start, doubt, min(near, far), max(near, far))


def is_rounded(response: np.ndarray, size: float) -> bool:
    """Whether readings were cut off at an end of the scale, or are so coarse that many are equal."""
    ties = np.unique(response, return_counts=True)[1].max()
    at_an_end = max(np.sum(response == 0), np.sum(response == size))
    return bool(at_an_end > 1 or ties > max(policy.TIED * len(response), 2))


def _room(excesses: np.ndarray, step: float) -> float:
    """Whole steps, which reach half a step or more beyond every reading."""
    return step * max(np.ceil(excesses.max() / step + 0.5), 1)


def widest(spans: Sequence[Span]) -> Span:
    """One that suits all these curves, in whatever order they are given."""
    windows, starts, doubts, least, most = np.transpose(spans)
    return Span(
        windows.max(), float(np.median(starts)), doubts.max() + np.ptp(starts), least.min(), most.max()
    )

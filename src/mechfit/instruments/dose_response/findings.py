"""The call that a sample gets, and what else a pharmacologist would say of its curve."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mechfit.data.checks import Check, ExperimentFit, Side
from mechfit.data.quantiles import quantiles
from mechfit.data.roles import Role
from mechfit.data.screening import Call, Outcome, Tier
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common.bounds import Limits
from mechfit.instruments.common.findings import SIGNS_OF_WEAK_DATA
from mechfit.instruments.common.wording import molar
from mechfit.instruments.dose_response import policy

if TYPE_CHECKING:
    from mechfit.instruments.dose_response.doses import Doses

# What a quantity may be `of`.
RELATIVE = "relative"
ABSOLUTE = "absolute"
TOP = "top"
BOTTOM = "bottom"

ACTIVE = Outcome("active", Tier.ESTIMATE)
INCOMPLETE = Outcome("incomplete", Tier.BOUND)
INACTIVE = Outcome("inactive", Tier.NONE)

_OF_THE_SHAPE = Role.MIDPOINT, Role.POTENCY, Role.HILL_COEFFICIENT, Role.SHARE, Role.ASYMMETRY
_EXPLAINED = ("bound", "combinations", *SIGNS_OF_WEAK_DATA)
_TAIL = (1 - policy.SURE) / 2


def call(fit: ExperimentFit[Doses]) -> Call | None:
    if not fit.sound:
        return None
    has_effect = np.abs(fit.draws(Role.AMPLITUDE)) > _least_effect(fit)
    if has_effect.mean() < 0.5 and not _jumps_at_the_top(fit):
        return _inactive(fit, 1 - has_effect.mean())
    midpoint = fit.draws(Role.MIDPOINT, of=RELATIVE, unit="uM")
    lowest, highest = fit.experiment._tested
    chance = np.mean(has_effect & _levels_off(fit) & (lowest <= midpoint) & (midpoint <= highest))
    if chance < policy.SURE:
        return _incomplete(fit, has_effect, midpoint)
    limits = _of_other_midpoints(fit)
    return Call(
        ACTIVE,
        float(chance),
        f"{_effect(fit)}, and the doses span the curve.",
        limits=limits,
        measured=[*fit.roles.named(Role.MIDPOINT, Role.POTENCY), *_read_off(fit)],
        explains=_EXPLAINED,
    )


def _jumps_at_the_top(fit: ExperimentFit[Doses]) -> bool:
    """Whether the top of the series shows an effect, which the fit puts down to failed wells.

    A toxic compound can do the same, and a screen would rather repeat a sample than lose a hit. That is
    every reading at the highest dose, or all of one run's at its two highest.
    """
    data = fit.experiment
    misses = data.response - np.median(fit.prediction("response"), axis=0)
    least = max(np.median(_least_effect(fit)), policy.NOISES * np.median(fit.draws(Role.NOISE)))
    jumps = (misses if data.rises else -misses) > least
    tops = [data.dose == data._tested[1]]
    for run in () if data.run is None else np.unique(data.run):
        doses = np.unique(data.dose[data.run == run])
        tops += [(data.run == run) & (data.dose >= doses[-2])] if len(doses) > 1 else []
    return any(jumps[each].all() for each in tops)


def _levels_off(fit: ExperimentFit[Doses]) -> np.ndarray | bool:
    """Whether the doses show most of the effect. Otherwise the prior ends the curve, and sets its middle.

    That does not matter if the plateau is known all the same, as a fixed or shared one is, or belongs
    to a later phase.
    """
    seen = fit.draws(Role.AMPLITUDE)
    widths = (np.ptp(quantiles(fit.posterior[name], [_TAIL, 1 - _TAIL])) for name in _far_plateau(fit))
    if fit.roles.named(Role.SHARE) or all(
        each < policy.KNOWN_PLATEAU * abs(np.median(seen)) for each in widths
    ):
        return True
    whole = fit.draws(Role.PLATEAU, of=TOP) - fit.draws(Role.PLATEAU, of=BOTTOM)
    # What high doses add or take back says nothing of how far the curve itself has got.
    by_another_route = 1 + fit.artefacts.get("high_doses", 0.0)
    return np.abs(seen) >= policy.MOST_OF_THE_WAY * np.abs(by_another_route * whole)


def _read_off(fit: ExperimentFit[Doses]) -> list[str]:
    """What lies among the readings, and so is measured whatever the call."""
    return fit.roles.named(Role.AMPLITUDE, Role.AREA)


def _least_effect(fit: ExperimentFit[Doses]) -> np.ndarray | float:
    data = fit.experiment
    least = data.least_effect / 100 * data.span.window
    return np.maximum(least, policy.NOISES * fit.draws(Role.NOISE)) if data.scale == "raw" else least


def _effect(fit: ExperimentFit[Doses]) -> str:
    data = fit.experiment
    effect = float(np.median(fit.draws(Role.AMPLITUDE)))
    verb = "risen" if data.rises == (effect > 0) else "fallen"
    size = f"{abs(effect):.3g}" if data.scale == "raw" else f"{abs(effect) / data.span.window:.0%}"
    return f"At {molar(data._tested[1])} the response has {verb} by {size}"


def _far_plateau(fit: ExperimentFit[Doses]) -> list[str]:
    return fit.roles.named(Role.PLATEAU, of=TOP if fit.experiment.rises else BOTTOM)


def _fitted(fit: ExperimentFit[Doses], names: list[str]) -> tuple[str, ...]:
    """Without those that were fixed."""
    return tuple(name for name in names if np.ptp(fit.posterior[name]) > 0)


def _inactive(fit: ExperimentFit[Doses], chance: float) -> Call:
    data = fit.experiment
    if data.scale == "raw":
        reason = (
            f"The response hardly changes up to {molar(data._tested[1])}. Without controls, a full effect at "
            "every dose would look the same."
        )
    else:
        reason = f"{_effect(fit)}, where an active sample has {data.least_effect:g}% or more."
    withheld = _fitted(fit, fit.roles.named(*_OF_THE_SHAPE, Role.PLATEAU))
    # The result allows for its artefacts, and there is no potency for one to move.
    explains = (*_EXPLAINED, *fit.artefacts) if chance >= policy.SURE else _EXPLAINED
    return Call(
        INACTIVE, float(chance), reason, withheld=withheld, measured=_read_off(fit), explains=explains
    )


def _incomplete(fit: ExperimentFit[Doses], has_effect: np.ndarray, midpoint: np.ndarray) -> Call:
    """A bound from below also holds if there is no effect at all. One from above does not."""
    lowest, highest = fit.experiment._tested
    is_sure = has_effect.mean() >= policy.SURE
    if has_effect.mean() > _TAIL:
        midpoint = midpoint[has_effect]
    least, most = quantiles(midpoint, [_TAIL, 1 - _TAIL])
    withheld = fit.roles.named(Role.MIDPOINT, Role.POTENCY, of=RELATIVE)
    limits = _of_other_midpoints(fit)
    if least > lowest:
        limits |= _with_its_potency(fit, RELATIVE, Side.ABOVE, min(least, highest))
        withheld += _far_plateau(fit)
        advice = "the doses stop before the curve levels off. Go on to higher doses"
    elif is_sure and most < highest:
        limits |= _with_its_potency(fit, RELATIVE, Side.BELOW, max(most, lowest))
        advice = "much of that is there at the lowest dose. Go on to lower doses"
    else:
        advice = "the doses do not show where the curve's midpoint lies. Widen the series"
    if not is_sure:
        advice = "that may be too little to count, or be a fault in a few wells. Repeat the series"
    reason = f"{_effect(fit)}, but {advice}."
    if has_effect.mean() < 0.5:
        reason = "Only wells at the top of the series show an effect, and they may have failed. Repeat it."
    others = [name for name in fit.roles.named(Role.MIDPOINT) if name not in withheld]
    return Call(
        INCOMPLETE,
        float(has_effect.mean()),
        reason,
        limits=limits,
        withheld=_fitted(fit, withheld),
        measured=[*others, *_read_off(fit)],
        explains=_EXPLAINED,
    )


def _with_its_potency(fit: ExperimentFit[Doses], of: str, side: Side, limit: float) -> Limits:
    """The `limit` of a midpoint is in µM."""
    limits: Limits = {name: (side.sign, float(limit)) for name in fit.roles.named(Role.MIDPOINT, of=of)}
    for name in fit.roles.named(Role.POTENCY, of=of):
        limits[name] = side.opposite.sign, float(6 - np.log10(limit))
    return limits


def _of_other_midpoints(fit: ExperimentFit[Doses]) -> Limits:
    """The absolute one, or that of a second phase, is only a bound if it may lie beyond the doses."""
    lowest, highest = fit.experiment._tested
    limits: Limits = {}
    for of in {fit.roles[name].of for name in fit.roles.named(Role.MIDPOINT)} - {RELATIVE}:
        least, most = quantiles(fit.draws(Role.MIDPOINT, of=of, unit="uM"), [_TAIL, 1 - _TAIL])
        if most > highest:
            limits |= _with_its_potency(fit, of, Side.ABOVE, min(least, highest))
        elif least < lowest:
            limits |= _with_its_potency(fit, of, Side.BELOW, max(most, lowest))
    return limits


def replication(fit: ExperimentFit[Doses]) -> Finding | None:
    """What the intervals cover, and whether the runs can be taken for one sample."""
    data = fit.experiment
    if data.run is None or "run_potency" not in fit.artefacts:
        message = (
            "The intervals cover the scatter between wells. They do not cover that between plates or days, "
            "which is often twofold in potency."
        )
        return Finding("info", "replication", message)
    runs = f"{len(np.unique(data.run))} {data._run_level or 'run'}s"
    message = (
        f"The intervals are of the mean over {runs}, and cover the scatter between those as well as wells."
    )
    explains = "run_potency", "run_plateaus", "replicates"
    called = call(fit)
    if called is None or called.outcome is INACTIVE:
        return Diagnosis("info", "replication", message, explains=explains)
    least, usual = 10 ** quantiles(fit.artefacts["run_potency"], [_TAIL, 0.5])
    if least < policy.UNLIKE_RUNS:
        scatter = f" Their potencies scatter by a factor of about {usual:.2g}." if least > 1 else ""
        return Diagnosis("info", "replication", message + scatter, explains=explains)
    message = (
        f"The potencies of the {runs} scatter by a factor of about {usual:.2g}, which is more than repeats "
        "of one assay do. Check that they are of one sample, or fit each by itself."
    )
    return Diagnosis("warn", "replication", message, explains=explains)


def contrary(fit: ExperimentFit[Doses]) -> Finding | None:
    """A curve that runs against a plate's controls must not pass for a hit."""
    data = fit.experiment
    if not fit.sound or not data._has_full_effect:
        return None
    along = fit.draws(Role.AMPLITUDE) * (1 if data.rises == data._from_zero else -1)
    if np.mean(along < -_least_effect(fit)) < 0.5:
        return None
    message = (
        "The response moves away from the control for a full effect, so this is no hit of the kind that the "
        "plate looks for. Check whether the compound itself gives or absorbs the signal."
    )
    return Finding("warn", "direction", message)


OF_DOSES: tuple[Check[Doses], ...] = (call, replication, contrary)

"""What someone who has read many plates of melts would say of one well."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from mechfit.data.checks import ExperimentFit
from mechfit.data.roles import Role
from mechfit.data.screening import Call, Outcome, Tier
from mechfit.errors import listed
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common import findings as common
from mechfit.instruments.shift import derivative, policy
from mechfit.remedies import Question, Remedy, Setting

if TYPE_CHECKING:
    from mechfit.instruments.shift.melt import Transition, WellMelt

ONE = Outcome("one transition", Tier.ESTIMATE)
TWO = Outcome("two transitions", Tier.ESTIMATE)
INCOMPLETE = Outcome("incomplete", Tier.BOUND)
UNCLEAR = Outcome("unclear", Tier.NONE)
NONE = Outcome("no transition", Tier.NONE)
EMPTY = Outcome("empty", Tier.NONE)

DERIVATIVE = "derivative"  # what the derivative's Tm is `of`

type _Limit = tuple[Literal["<", ">"], float]


class Judged(NamedTuple):
    """One of the transitions that were fitted."""

    found: Transition
    of: str
    Tm: np.ndarray
    probability: float | None  # that it is real; None if that is plain, though the fit is less sure
    limit: _Limit | None  # on Tm, if the ramp ends within it

    @property
    def is_real(self) -> bool:
        return self.probability is None or self.probability >= policy.SURE

    @property
    def place(self) -> str:
        return f"{np.median(self.Tm):.1f} °C"


def judged(fit: ExperimentFit[WellMelt]) -> list[Judged]:
    """From the largest."""
    well = fit.experiment
    heights = fit.roles.named(Role.AMPLITUDE)
    found = []
    for at, (transition, name) in enumerate(zip(well.found, heights, strict=False)):
        of = fit.roles[name].of
        Tm = fit.draws(Role.MIDPOINT, of=of, unit="degC")
        probability = _probability(fit, transition, fit.posterior[name])
        found.append(Judged(transition, of, Tm, probability, _limit(fit, at, Tm)))
    return sorted(found, key=lambda each: -abs(each.found.height))


def _probability(fit: ExperimentFit[WellMelt], found: Transition, height: np.ndarray) -> float | None:
    """That it is higher than noise and drift could make it.

    The odds are cut by its window's share of the ramp, since the best place was picked from all of that.
    """
    well = fit.experiment
    share = policy.LEAST_OF_A_DYE if well.has_dye else policy.LEAST_OF_A_PROTEIN
    level = abs(np.interp(found.steepest, well.temperature, well.signal))
    scatter = np.hypot(well._noise, fit.draws(Role.WANDER))
    is_high = np.sign(found.height) * height > np.maximum(policy.LEAST_HEIGHT * scatter, share * level)
    window = min((found.until - found.since) / np.ptp(well.temperature), 1)
    weight = window * is_high.sum()
    probability = float(weight / (weight + (~is_high).sum()))
    # A baseline that may bend far can stand in for a broad step, if that also fades fast.
    is_plain = found.is_plain and abs(found.height) > share * level
    return None if is_plain and probability < policy.SURE else probability


def _limit(fit: ExperimentFit[WellMelt], at: int, Tm: np.ndarray) -> _Limit | None:
    if np.median(fit.exposure("last")[:, at]) < 1 - policy.UNFINISHED:
        return ">", float(np.quantile(Tm, 0.025))
    if np.median(fit.exposure("first")[:, at]) > policy.UNFINISHED:
        return "<", float(np.quantile(Tm, 0.975))
    return None


def _quantities(fit: ExperimentFit[WellMelt], of: str | None = None) -> list[str]:
    """Those of one transition, or of any."""
    return fit.roles.named(Role.MIDPOINT, Role.UNFOLDING_ENTHALPY, Role.AMPLITUDE, of=of)


def _Tm(fit: ExperimentFit[WellMelt]) -> str:
    """As its model calls it."""
    return fit.roles[fit.roles.first(Role.MIDPOINT, of="")].label


def call(fit: ExperimentFit[WellMelt]) -> list[Call | Finding]:
    if not fit.sound or not fit.roles.named(Role.AMPLITUDE):
        return []
    main, *others = judged(fit)
    if not main.is_real:
        return _without_a_transition(fit, main)
    if main.limit:
        return _incomplete(fit, main, main.limit)
    if not others:
        return [Call(ONE, main.probability, f"The signal {_goes(main)} at {main.place}.")]
    (lesser,) = others
    if not lesser.is_real:
        reason = f"The signal {_goes(main)} at {main.place}. A lesser peak of its derivative is not certain."
        withheld = [*_quantities(fit, main.of), *_quantities(fit, lesser.of)]
        return [Call(ONE, main.probability, reason, withheld=withheld, explains=("bound", "modes"))]
    first, second = sorted([main, lesser], key=lambda each: each.found.since)
    reason = (
        f"The signal {_goes(first)} at {first.place}, and {_goes(second)} at {second.place}. Tm is that of "
        f"the {'first' if main is first else 'second'}, which has the larger peak in the derivative."
    )
    if not lesser.limit:
        return [Call(TWO, lesser.probability, reason)]
    name = fit.roles.first(Role.MIDPOINT, of=lesser.of)
    withheld = [each for each in _quantities(fit, lesser.of) if each != name]
    reason += " The ramp ends within the other."
    limits = {name: lesser.limit}
    return [Call(TWO, lesser.probability, reason, limits=limits, withheld=withheld, explains=("bound",))]


def _goes(transition: Judged) -> str:
    return "rises" if transition.found.height > 0 else "falls"


_OF_NO_ESTIMATE = ("bound", "combinations", "bias", *common.SIGNS_OF_WEAK_DATA)


def _incomplete(fit: ExperimentFit[WellMelt], main: Judged, limit: _Limit) -> list[Call | Finding]:
    name = fit.roles.first(Role.MIDPOINT, of="")
    if limit[0] == ">":
        reason = "The ramp ends before the transition does. Heat further, or add a little denaturant."
    else:
        reason = "The transition has begun before the first reading. Start colder."
    withheld = [each for each in _quantities(fit) if each != name]
    limits = {name: limit}
    return [
        Call(INCOMPLETE, main.probability, reason, limits=limits, withheld=withheld, explains=_OF_NO_ESTIMATE)
    ]


def _without_a_transition(fit: ExperimentFit[WellMelt], main: Judged) -> list[Call | Finding]:
    well = fit.experiment
    withheld = _quantities(fit)
    assert main.probability is not None
    is_placed = np.std(main.Tm) < policy.PLACED * (main.found.until - main.found.since)
    if main.probability > 0.5 and is_placed:
        reason = f"The signal {_goes(main)} near {np.median(main.Tm):.0f} °C, but noise or drift could do so."
        message = "There may be a weak transition. Look at the curve, and try more protein."
        unclear = Call(UNCLEAR, None, reason, withheld=withheld, explains=_OF_NO_ESTIMATE)
        return [unclear, Finding("warn", "weak_transition", message)]
    if well._is_blank:
        outcome = EMPTY
        reason = "The layout gives it no protein, and its signal shows no transition."
    elif well._plate_span and well.span < policy.EMPTY * well._plate_span:
        outcome = EMPTY
        reason = (
            f"The signal shows no transition, and changes by only {well.span / well._plate_span:.1%} of what "
            "the plate's brighter wells do. The protein or the dye is missing, or quenched."
        )
    else:
        outcome = NONE
        reason = "The signal shows no step that noise or a drifting baseline would not explain."
    probability = 1 - main.probability if main.probability <= 0.5 else None
    return [Call(outcome, probability, reason, withheld=withheld, explains=_OF_NO_ESTIMATE)]


def falling(fit: ExperimentFit[WellMelt]) -> Finding | None:
    """A protein's own signal may have been taken for a dye's, whose fall is no unfolding."""
    well = fit.experiment
    if well.probe != "unstated" or well._prepared is None or not fit.sound:
        return None
    largest = derivative.peaks(well._prepared.mended, derivative.EITHER)[0]
    is_clear = largest.clarity > policy.CLEAR_PEAK and largest.area > well.span / 2
    if largest.sign > 0 or not is_clear or largest.is_at_an_end:
        return None
    main = judged(fit)[0]
    if main.is_real and main.found.steepest < largest.place:  # a dye fades after its rise
        return None
    message = (
        f"The signal falls steeply at {largest.place:.0f} °C. It was taken for a dye's, which rises when the "
        "protein unfolds, so that was not fitted as a transition."
    )
    remedies = (
        Remedy.of("If it is the protein's own signal", Setting("probe", "intrinsic")),
        Remedy.of("If it is a dye's", Setting("probe", "dye")),
    )
    return Finding("warn", "probe", message, remedies=remedies)


def has_a_Tm(fit: ExperimentFit[WellMelt]) -> bool:
    main = judged(fit)[:1] if fit.sound else []
    return any(each.is_real and not each.limit for each in main)


def blank(fit: ExperimentFit[WellMelt]) -> Finding | None:
    if not fit.experiment._is_blank:
        return None
    message = (
        "The layout gives this well no protein, and yet it has a transition. Check that the layout lies the "
        "right way round. Some detergents and compounds also give one with the dye alone."
    )
    return Finding("warn", "layout", message)


def shape(fit: ExperimentFit[WellMelt]) -> Finding | None:
    main = judged(fit)[0]
    low, high = np.quantile(main.Tm, [0.025, 0.975])
    if high - low > policy.VAGUE:
        message = (
            f"The curve fixes {_Tm(fit)} only to between {low:.1f} and {high:.1f} °C, since the transition "
            "is weak or broad beside its baseline. Look at the curve."
        )
        return Diagnosis("warn", "shape", message, explains=("bound", *common.SIGNS_OF_WEAK_DATA))
    dH = np.median(fit.draws(Role.UNFOLDING_ENTHALPY, of=main.of, unit="kcal/mol"))
    if dH >= policy.BROAD:
        return None
    message = (
        f"The transition is broad, as if ΔH were {dH:.0f} kcal/mol. If it is two that overlap, "
        f"{_Tm(fit)} lies between theirs."
    )
    return Finding("info", "shape", message, remedies=(Remedy.of("To fit two", Setting("transitions", "2")),))


def further(fit: ExperimentFit[WellMelt]) -> Finding | None:
    prepared = fit.experiment._prepared
    if prepared is None or not len(prepared.further):
        return None
    message = f"The derivative also peaks at {_degrees(prepared.further)}, which was taken as baseline."
    window = Remedy.of(
        "To fit only a part of the ramp", Question("since", "60degC"), Question("until", "90degC")
    )
    return Finding("info", "shape", message, remedies=(window,))


def mending(fit: ExperimentFit[WellMelt]) -> list[Finding]:
    """It is a warning if it lies where Tm was sought, or if a jump was the only step that there is."""
    prepared = fit.experiment._prepared
    if prepared is None:
        return []
    clipped, spikes, jumps = prepared.faults
    real = [each.found for each in judged(fit) if each.is_real] if fit.sound else []
    main = real[0] if real else None

    def level(temperatures: np.ndarray) -> Literal["info", "warn"]:
        is_near = main is not None and np.any((temperatures > main.since) & (temperatures < main.until))
        return "warn" if is_near else "info"

    found = []
    if len(clipped):
        message = (
            f"The detector is saturated from {clipped[0]:g} to {clipped[-1]:g} °C, and those readings were "
            "left out. Lower the gain, or use less dye."
        )
        found.append(Finding(level(clipped), "saturated", message))
    if len(spikes):
        message = f"Left out, as spikes such as a bubble makes: the readings at {_degrees(spikes)}."
        found.append(Finding("info", "spike", message))
    if len(jumps):
        message = (
            f"The signal jumps from one reading to the next at {_degrees(jumps)}, as when a bubble bursts. "
            "No protein unfolds so abruptly, so that was taken out. Spin the plate before the run."
        )
        is_most = np.ptp(prepared.mended.signal) < np.ptp(prepared.read.signal) / 2
        found.append(Finding("warn" if is_most and main is None else level(jumps), "jump", message))
    return found


def _degrees(temperatures: np.ndarray) -> str:
    return f"{listed((f'{each:.1f}' for each in temperatures), 5)} °C"


def assumed(fit: ExperimentFit[WellMelt]) -> Finding:
    """The baseline is free to follow any misfit, and the interval grows with that."""
    message = (
        f"{_Tm(fit)} is the midpoint of this signal at this rate of heating. The thermometer's error, the "
        "sample's lag and the differences between wells are not in its interval, and can reach a degree. "
        "Compare wells by ΔTm against controls on the same plate."
    )
    explains = ("residuals", "scatter", "outlier", "growing_noise", *common.sizes_of_noise(fit))
    return Diagnosis("info", "conditions", message, explains=explains)


CHECKS = (call, falling, *common.given(has_a_Tm, blank, shape, further), mending, assumed)

"""ΔTm: wells against the control wells of their plate, from the draws of their separate fits.

Much of the doubt in one well's Tm is about the shape of the protein's melt, which its plate's other wells
share. That cancels. What is left is the scatter between wells, which only replicates can show, and any
doubt that this well has beyond the controls'.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mechfit.data.roles import Meaning, Role
from mechfit.data.screening import Amount, Fitted, Tier
from mechfit.instruments.shift import findings, labels, policy

DRAWS = 4000
_DISPLACEMENT = Meaning(Role.VARIATION, "midpoint")
_SD = 1.48  # of normal numbers, over the median of their distances from the middle


class Midpoint(NamedTuple):
    """One well's Tm. Its `variance` is without that of the displacement, which is the same in every well."""

    value: float
    variance: float
    dH: float | None  # kcal/mol


def _transitions(well: Fitted) -> list[Amount]:
    """Its Tm, and then those of the first and second transition if it has two."""
    found = [each for each in well.amounts.values() if each.role == Role.MIDPOINT]
    numbered = sorted((each for each in found if each.of and each.of != findings.DERIVATIVE), key=_of)
    main = [each for each in found if not each.of]
    return main + numbered if well.outcome == findings.TWO else main


def _of(amount: Amount) -> str:
    return amount.of


def has_a_Tm(well: Fitted) -> bool:
    is_called = well.outcome is not None and well.outcome.tier == Tier.ESTIMATE
    return is_called and any(each.is_measured for each in _transitions(well)[:1])


def usual_transition(wells: Sequence[Fitted]) -> int:
    """Its place among the `_transitions`. If two are about as large, the larger is not always the same."""
    places = []
    for main, *numbered in map(_transitions, wells):
        distances = [abs(np.median(each.draws) - np.median(main.draws)) for each in numbered]
        places.append(int(np.argmin(distances)) + 1 if numbered else 0)
    return Counter(places).most_common(1)[0][0] if places else 0


def midpoint(well: Fitted, transition: int) -> Midpoint:
    """That of the larger transition, if it has no such one."""
    found = _transitions(well)
    Tm = found[transition] if transition < len(found) and found[transition].is_measured else found[0]
    draws = Tm.draws.astype(float)
    variance = draws.var()
    for each in well.amounts.values():
        if (each.role, each.of) == _DISPLACEMENT and np.ptp(each.draws):
            variance *= 1 - np.corrcoef(draws, each.draws)[0, 1] ** 2
    enthalpies = [each for each in well.amounts.values() if each.role == Role.UNFOLDING_ENTHALPY]
    own = [np.median(each.draws) for each in enthalpies if each.of == Tm.of] or [None]
    return Midpoint(float(np.median(draws)), float(variance), own[0])


def whole_variance(well: Fitted) -> float:
    return float(_transitions(well)[0].draws.var())


def controls_for(well: Fitted, controls: Sequence[Fitted]) -> list[Fitted]:
    """Those that have a Tm. Of controls for several proteins or buffers, only those for its own."""
    found = list(controls)
    for title, text in labels.contents(well).items():
        if title != labels.ROLE:
            found = [each for each in found if each.labels.get(title) == text] or found
    return list(filter(has_a_Tm, found))


class Reference(NamedTuple):
    """The control wells of one plate and one protein."""

    midpoints: list[Midpoint]
    transition: int
    strays: list[str]  # the names of those that were left out

    @classmethod
    def of(cls, controls: Sequence[Fitted]) -> "Reference":
        transition = usual_transition(controls)
        found = [midpoint(each, transition) for each in controls]
        if len(found) < policy.FEWEST_FOR_A_STRAY:
            return cls(found, transition, [])
        values = np.array([each.value for each in found])
        distances = np.abs(values - np.median(values))
        is_stray = distances > policy.STRAY * max(_SD * np.median(distances), policy.SCATTER)
        kept = [each for each, stray in zip(found, is_stray, strict=True) if not stray]
        return cls(kept, transition, [controls[at].name for at in np.flatnonzero(is_stray).tolist()])

    def excesses(self, midpoints: Sequence[Midpoint]) -> np.ndarray:
        """The variance that each has beyond what the scatter between wells already holds."""
        variances = np.array([each.variance for each in midpoints])
        if not self.midpoints:
            return variances
        usual = np.median([each.variance for each in self.midpoints])
        return variances - policy.SHARED * np.minimum(variances, usual)

    def mean(
        self, midpoints: Sequence[Midpoint], scatter: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Of some replicates, for each draw of the `scatter` between wells."""
        weights = 1 / (scatter[:, None] ** 2 + self.excesses(midpoints))
        total = weights.sum(axis=1)
        return weights @ [each.value for each in midpoints] / total + rng.standard_normal(DRAWS) / total**0.5

    def scatter(self, replicates: Sequence[Midpoint], rng: np.random.Generator) -> np.ndarray:
        """Draws of the standard deviation between wells, from the controls, these and what is usual."""
        freedom = policy.WORTH_OF_THE_SCATTER
        squares = freedom * policy.SCATTER**2
        for group in filter(None, (self.midpoints, replicates)):
            freedom += len(group) - 1
            squares += len(group) * np.var([each.value for each in group])
        return np.sqrt(squares / rng.chisquare(freedom, DRAWS))

    def shift(self, replicates: Sequence[Midpoint], rng: np.random.Generator) -> np.ndarray:
        scatter = self.scatter(replicates, rng)
        return self.mean(replicates, scatter, rng) - self.mean(self.midpoints, scatter, rng)


def against_controls(well: Fitted, controls: Sequence[Fitted], rng: np.random.Generator) -> Amount | None:
    own = controls_for(well, controls)
    if not own or not _transitions(well):
        return None
    reference = Reference.of(own)
    if has_a_Tm(well):
        return Amount(reference.shift([midpoint(well, reference.transition)], rng), "degC")
    unknown = np.full(DRAWS, np.nan)
    limit = _transitions(well)[0].limit
    if limit is None:
        return Amount(unknown, "degC", withheld=True)
    side, value = limit
    shifts = reference.shift([Midpoint(value, 0, None)], rng)
    return Amount(unknown, "degC", limit=(side, float(np.quantile(shifts, 0.025 if side == ">" else 0.975))))

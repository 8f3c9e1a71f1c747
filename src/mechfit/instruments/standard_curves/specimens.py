"""What is said of one unknown or control: its number or its bound, its call, and what is wrong with it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mechfit.data.checks import Side
from mechfit.data.roles import Role
from mechfit.data.screening import Amount, Call, Outcome, Specimen, Tier
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.instruments.standard_curves import policy
from mechfit.instruments.standard_curves.inversion import Inverse
from mechfit.instruments.standard_curves.reading_off import ENDS, Dilution, ReadOff, is_split
from mechfit.instruments.standard_curves.wells import written

QUANTIFIED = Outcome("quantified", Tier.ESTIMATE)
OUTSIDE = {Side.BELOW: Outcome("below range", Tier.BOUND), Side.ABOVE: Outcome("above range", Tier.BOUND)}
NOT_MEASURED = Outcome("not measured", Tier.NONE)
CONTROL = Outcome("control", Tier.CONTROL)

_DISAGREE = "Its wells disagree too much to say."


class Answer(NamedTuple):
    """A bound has one infinite end, and what is not measured has two."""

    call: Call
    draws: np.ndarray
    low: float = -np.inf
    high: float = np.inf

    def amount(self, unit: str, factor: float = 1.0, role: Role | None = None) -> Amount:
        draws = factor * self.draws
        if np.isfinite(self.low) == np.isfinite(self.high):
            return Amount(draws, unit, role=role, withheld=not np.isfinite(self.low))
        if np.isfinite(self.low):
            return Amount(draws, unit, role=role, limit=(">", factor * self.low))
        return Amount(draws, unit, role=role, limit=("<", factor * self.high))


def answer(read: ReadOff, unit: str, count: int) -> Answer:
    def nothing(reason: str) -> Answer:
        return Answer(Call(NOT_MEASURED, None, reason), np.full(count, np.nan))

    if not read.dilutions:
        has_readings = any(np.isfinite(each.signal) for each in read.sample.wells)
        return nothing("The standards give no usable curve." if has_readings else "It has no reading.")
    if _contradict(read):
        return nothing("Its dilutions contradict each other.")
    if read.logs is not None:
        within = [each for each in read.dilutions if each.side is None]
        draws = np.exp(read.logs)
        low, high = np.quantile(draws, ENDS)
        if all(map(is_split, within)) and high > policy.FAR_APART * low:
            return nothing(_DISAGREE)
        reason = "It lies within the limits of quantification"
        if len(read.dilutions) > 1:
            reason += f" when diluted {listed(f'{each.fold:g}' for each in within)}-fold"
        chance = max(each.chance for each in within)
        return Answer(Call(QUANTIFIED, chance, f"{reason}."), draws, low, high)
    usable = [each for each in read.dilutions if not (each.is_open or _is_undecided(each))]
    if not usable:
        return nothing(_DISAGREE)
    above = [each for each in usable if each.side is Side.ABOVE]
    best = max(above, key=lambda each: each.limit) if above else min(usable, key=lambda each: each.limit)
    assert best.side is not None
    call = Call(OUTSIDE[best.side], best.chance, _why_outside(best, usable, unit))
    if above:
        return Answer(call, np.exp(best.logs), low=best.limit)
    return Answer(call, np.exp(best.logs), high=best.limit)


def _is_undecided(dilution: Dilution) -> bool:
    """One of its two wells lies outside the range, and the other within it."""
    return is_split(dilution) and dilution.chance < policy.SURE


def _why_outside(best: Dilution, usable: Sequence[Dilution], unit: str) -> str:
    edge = written(best.edge, unit) + (f" at its {best.fold:g}-fold dilution" if best.fold > 1 else "")
    if best.side is Side.BELOW:
        return f"It reads below the lower limit of quantification, {edge}."
    is_straddled = any(each.side is Side.BELOW for each in usable)
    advice = (
        "Its next dilution reads too low, so try one in between." if is_straddled else "Dilute it further."
    )
    return f"It reads above the upper limit of quantification, {edge}. {advice}"


def _contradict(read: ReadOff) -> bool:
    """Whether a bound from one dilution rules out what another gives."""
    floors = [each.limit for each in read.dilutions if each.side is Side.ABOVE]
    ceilings = [each.limit for each in read.dilutions if each.side is Side.BELOW]
    if read.logs is not None:
        low, high = np.exp(np.quantile(read.logs, ENDS))
        floors.append(low)
        ceilings.append(high)
    return max(floors, default=0) > policy.CONTRADICTS * min(ceilings, default=np.inf)


def specimen(read: ReadOff, found: Answer, curve: Inverse, unit: str) -> Specimen:
    sample = read.sample
    amounts = {"concentration": found.amount(unit, role=Role.AMOUNT)}
    findings = [each for own in read.dilutions for each in _on_its_wells(own)] + _on_its_dilutions(read, unit)
    if not any(np.isfinite(each.signal) for each in sample.wells):
        findings.append(Finding("warn", "missing", "None of its wells has a reading."))
    call = found.call
    if sample.known:
        amounts["recovery"] = found.amount("%", 100 / sample.known)
        call = Call(CONTROL, None, f"It was made up to {written(sample.known, unit)}. {call.reason}")
        findings += _on_its_recovery(read, found, unit)
    points = [
        (float(np.exp(np.median(own.estimate.logs))), well.signal)
        for own in read.dilutions
        for well in own.estimate.tube.wells
    ]
    wells = list(dict.fromkeys(each.well for each in sample.wells if each.well))
    return Specimen(sample.name, amounts, call=call, findings=findings, wells=wells, points=points)


def _on_its_wells(dilution: Dilution) -> list[Finding]:
    tube, _, failure, suspect = dilution.estimate
    is_idle = dilution.side is not None and dilution.chance > policy.SURE
    if failure < policy.SURE or suspect is None or is_idle:
        return []
    if not is_split(dilution):
        message = f"{suspect.signal:g} in {suspect.place} is far from its replicates, and hardly counts."
        return [Finding("info", "outlier", message)]
    readings = listed(f"{each.signal:g} in {each.place}" for each in tube.wells)
    message = f"Its replicates disagree: {readings}. Nothing says which is right. Measure it again."
    return [Finding("warn", "replicates", message)]


def _on_its_dilutions(read: ReadOff, unit: str) -> list[Finding]:
    contradict = _contradict(read)
    if not contradict and read.apart < policy.SURE:
        return []
    values = []
    for each in read.dilutions:
        median = float(np.exp(np.median(each.logs)))
        value = (
            f"{each.side.name.lower()} {written(each.limit, unit)}" if each.side else written(median, unit)
        )
        values.append(f"{value} at {each.fold:g}-fold")
    outcome = "no concentration is given" if contradict else "the interval spans them"
    message = (
        f"Its dilutions disagree: they give {listed(values, 8)}. So {outcome}. A hook, or something in the "
        "sample that interferes, fades with dilution. Dilute it further until two dilutions agree."
    )
    return [Finding("warn", "parallelism", message)]


def fails(read: ReadOff, found: Answer) -> bool:
    """Whether a control is recovered outside the usual limits, by more than chance explains."""
    known = read.sample.known
    assert known is not None
    least, most = policy.RECOVERY
    if read.unwidened is None or not np.isfinite(found.low):
        return found.high < least * known or found.low > most * known
    low, median, high = np.exp(np.quantile(read.unwidened, [ENDS[0], 0.5, ENDS[1]])) / known
    return not (least <= median <= most or low <= 1 <= high)


def _on_its_recovery(read: ReadOff, found: Answer, unit: str) -> list[Finding]:
    known = read.sample.known
    assert known is not None
    if np.isfinite([found.low, found.high]).all():
        reads = f"It reads {np.median(found.draws) / known:.0%} of its known {written(known, unit)}"
    else:
        reads = f"It reads {found.call.outcome.name}, but was made up to {written(known, unit)}"
    least, most = policy.RECOVERY
    if fails(read, found):
        message = f"{reads}, which is outside {least:.0%} to {most:.0%}. Check how it was made up."
        return [Finding("warn", "recovery", message)]
    if found.low <= known <= found.high:
        return []
    message = (
        f"{reads}, and its interval misses that. Chance does so to one control in twenty, and so does an "
        "error in making it up."
    )
    return [Finding("info", "recovery", message)]

"""What a batch keeps of one fit: a row of numbers, the curve for its small picture, and a few draws."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs

from mechfit.analyses import calls, contrasts
from mechfit.analyses.assembly import Checked
from mechfit.data import units
from mechfit.data.roles import Role
from mechfit.data.screening import Amount, Specimen, Tier
from mechfit.findings import verdict
from mechfit.keys import Key, by_headline
from mechfit.remedies import Argument, Remedy
from mechfit.reporting import text
from mechfit.results.batch import DRAWS, Chance, Quantity, Row
from mechfit.results.common import Note
from mechfit.results.fit import Call, Summary
from mechfit.studies import batch_curves

_SCALES = "M", "g/L", "s", "1/s", "1/M", "1/M/s"  # what is derived in such a unit is compared by ratios
_ON_A_SCALE = Role.CONCENTRATION, Role.AFFINITY  # in whatever unit


def row(checked: Checked) -> Row:
    found = of_summary(checked.summary)
    found.curve = batch_curves.of_fit(checked)
    return found


def of_summary(summary: Summary) -> Row:
    keys = _columns(summary)
    found = Row(
        summary.verdict,
        [_for_a_batch(each) for each in summary.findings],
        {column: summary.parameters[key] for column, key in keys.items()},
        {
            name: Chance(each.label, each.probability, each.evident)
            for name, each in summary.artefacts.items()
        },
        call=_call(summary),
    )
    if summary.as_written and any(each.evident for each in summary.artefacts.values()):
        found.as_written = {column: summary.as_written.parameters[key] for column, key in keys.items()}
    return found


def _call(summary: Summary) -> Call | None:
    """Where a sample's experiments are called differently, the most cautious call stands."""
    own = [call for name, call in summary.calls.items() if not summary.experiments[name].control]
    return max(own, key=lambda call: list(Tier).index(call.tier), default=None)


def _for_a_batch(finding: Note) -> Note:
    """A batch has no `budget` to give, but can be made thorough. Most other arguments it lacks altogether."""
    longer = Remedy.of("To let every sample run for longer", Argument("thorough"))
    remedies = (longer if each.steps == (Argument("budget"),) else each for each in finding.remedies)
    return structs.replace(finding, remedies=tuple(filter(_suits_a_batch, remedies)))


def _suits_a_batch(remedy: Remedy) -> bool:
    return all(step.name in ("by", "thorough") for step in remedy.steps if isinstance(step, Argument))


def draws(checked: Checked) -> dict[str, np.ndarray]:
    """By column. A fit that failed has none."""
    if checked.summary.verdict == "fail":
        return {}
    sampled = checked.fit.sampled
    chains, length = sampled.draws.z.shape[:2]
    kept = np.linspace(0, length - 1, DRAWS // chains).astype(int)
    columns = _columns(checked.summary)
    with np.errstate(over="ignore"):
        return {column: sampled.scalars[key][:, kept].astype(np.float32) for column, key in columns.items()}


def _columns(summary: Summary) -> dict[str, str]:
    """Each one's key. A control's quantities are left out.

    An experiment is known by its number, or every sample would bring columns of its own.
    """
    own = [name for name, each in summary.experiments.items() if not each.control]
    labels = list(summary.experiments) if len(summary.experiments) > 1 else []
    keys = {}
    for key in map(Key, by_headline(text.ordered(summary.parameters), summary.chief)):
        owners = [name for name in labels if key.lies_in(name)]
        owner = max(owners, key=len, default=None)
        if owner is None:
            keys[str(key)] = str(key)
        elif owner in own:
            number = f"run {own.index(owner) + 1}" if len(own) > 1 else ""
            element = key.label.removeprefix(owner).removeprefix(",")
            keys[str(Key.of(key.name, *filter(None, [number, element])))] = str(key)
    return keys


def quantities(checked: Checked, known: Collection[str]) -> dict[str, Quantity]:
    """What the columns mean, but for those that are `known`."""
    summary = checked.summary
    fit = checked.fit
    found = {}
    for column, key in _columns(summary).items():
        if column in known:
            continue
        name = Key(key).name
        variable = fit.problem.variables[name]
        if variable.kind == "derived" or units.convertible(variable.unit, "K"):
            is_scale = _is_of_a_scale(variable.unit)
        else:
            is_scale = contrasts.is_positive(fit.problem, name, fit.prior[name], fit.sampled.values[name])
        found[column] = Quantity(
            Key.of(variable.label, *filter(None, [Key(column).label])),
            variable.unit,
            variable.role,
            variable.of,
            is_chief=name in summary.chief if summary.chief else variable.kind != "nuisance",
            is_nuisance=variable.kind == "nuisance",
            is_scale=is_scale,
        )
    return found


def _is_of_a_scale(unit: str) -> bool:
    return any(units.convertible(unit, each) for each in _SCALES)


def of_amount(name: str, amount: Amount) -> Quantity:
    is_temperature = units.convertible(amount.unit, "K")
    is_scale = _is_of_a_scale(amount.unit) or (amount.role in _ON_A_SCALE and not is_temperature)
    return Quantity(name, amount.unit, amount.role, is_chief=True, is_scale=is_scale)


def kept(draws: np.ndarray) -> np.ndarray:
    flat = np.ravel(draws)
    with np.errstate(over="ignore"):
        return flat[np.linspace(0, len(flat) - 1, DRAWS).astype(int)].astype(np.float32)


class Measured(NamedTuple):
    """A specimen, as a batch keeps it."""

    row: Row
    draws: dict[str, np.ndarray]
    quantities: dict[str, Quantity]
    wells: Sequence[str]


def of_specimen(specimen: Specimen, fit: Row | None = None) -> Measured:
    """It has the warnings of the `fit` that measured it."""
    stored = calls.stored_specimen(specimen)
    inherited = [each for each in fit.findings if each.level != "info"] if fit else []
    findings = [*stored.findings, *inherited]
    found = Row(verdict(each.level for each in findings), findings, stored.parameters)
    found.curve = batch_curves.of_plot(specimen.plot) if specimen.plot else None
    if fit and fit.curve and not specimen.plot:
        found.marks = batch_curves.marks(specimen.points, fit.curve)
    quantities = {name: of_amount(name, each) for name, each in specimen.amounts.items()}
    if found.verdict == "fail":
        return Measured(found, {}, quantities, specimen.wells)
    found.call = stored.call
    draws = {name: kept(each.draws) for name, each in specimen.amounts.items()}
    return Measured(found, draws, quantities, specimen.wells)

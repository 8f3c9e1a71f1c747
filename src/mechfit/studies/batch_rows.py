"""What a batch keeps of one fit: a row of numbers, the curve for its small picture, and a few draws."""

import math

import numpy as np
from msgspec import structs

from mechfit.analyses import residuals
from mechfit.analyses.assembly import Checked
from mechfit.analyses.fit import Fit
from mechfit.data.quantiles import by_point
from mechfit.keys import Key, by_headline
from mechfit.remedies import Argument, Remedy
from mechfit.reporting import text
from mechfit.reporting.data_figures import strands
from mechfit.results.batch import DRAWS, Chance, Curve, Row
from mechfit.results.common import Note
from mechfit.results.fit import Summary

_MOST_POINTS = 150  # in a curve


def row(checked: Checked) -> Row:
    found = of_summary(checked.summary)
    found.curve = _curve(checked.fit)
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
    )
    if summary.as_written and any(each.evident for each in summary.artefacts.values()):
        found.as_written = {column: summary.as_written.parameters[key] for column, key in keys.items()}
    return found


def _for_a_batch(finding: Note) -> Note:
    """A batch has no `budget` to give. To sample for longer, it is made thorough."""
    longer = Remedy.of("To let every sample run for longer", Argument("thorough"))
    remedies = (longer if each.steps == (Argument("budget"),) else each for each in finding.remedies)
    return structs.replace(finding, remedies=tuple(remedies))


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


def _curve(fit: Fit) -> Curve | None:
    for name, each in fit.forecast.observables.items():
        if each.value is None or each.number is None or each.used is None:
            continue
        outliers = residuals.outliers(each) | fit.set_aside(name)
        shown = np.flatnonzero((each.used | outliers) & (each.experiment == 0))
        if not len(shown):
            continue
        step = math.ceil(len(shown) / _MOST_POINTS)
        shown = np.union1d(shown[::step], shown[outliers[shown]][:_MOST_POINTS])
        x = each.number if each.x is None else each.x
        shown = shown[np.argsort(x[shown], kind="stable")]
        centres = np.asarray(each.replica if each.fitted is None else each.fitted)
        line = by_point(np.nan_to_num(centres[:, shown]), 0.5)
        lines = strands(np.arange(len(shown)), each.number[shown], x[shown], line)
        return Curve(
            _rounded(x[shown]),
            _rounded(each.value[shown]),
            _rounded(line),
            [places.tolist() for places in lines],
            np.flatnonzero(outliers[shown]).tolist(),
        )
    return None


def _rounded(values: np.ndarray) -> list[float]:
    return [float(f"{value:.6g}") for value in values.tolist()]

"""The concentrations of a plate's unknowns and controls, from the draws of its fitted curve.

Given the curve, each sample is a problem in one dimension. No sample moves the curve, so a bad one costs only
itself, and the controls stay a test of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mechfit.data.checks import ExperimentFit, Side
from mechfit.instruments.standard_curves import agreement, policy, tubes
from mechfit.instruments.standard_curves.agreement import Recovery, Test
from mechfit.instruments.standard_curves.inversion import Inverse, Range
from mechfit.instruments.standard_curves.tubes import Estimate
from mechfit.instruments.standard_curves.wells import Sample

if TYPE_CHECKING:
    from mechfit.instruments.standard_curves.standards import Standards

ENDS = (0.025, 0.975)


@dataclass(frozen=True)
class Dilution:
    """What one tube says of its sample before it was diluted."""

    estimate: Estimate
    logs: np.ndarray
    side: Side | None  # of the range, if it lies outside
    chance: float  # that it lies there
    edge: float  # the limit of quantification on that side
    leverage: float  # the relative change of its concentration for each of its signal
    is_open: bool  # its interval runs off the curve

    @property
    def fold(self) -> float:
        return self.estimate.tube.dilution

    @property
    def limit(self) -> float:
        """The limit of quantification, unless the interval reaches further into the range."""
        low, high = np.exp(np.quantile(self.logs, ENDS))
        return float(max(high, self.edge) if self.side is Side.BELOW else min(low, self.edge))


class ReadOff(NamedTuple):
    sample: Sample
    dilutions: Sequence[Dilution]
    logs: np.ndarray | None  # from those that lie within the range, if any do
    apart: float  # the probability that those disagree
    unwidened: np.ndarray | None  # before the allowance for recovery


class Results(NamedTuple):
    curve: Inverse
    range: Range | None  # None if nothing can be read off
    samples: Sequence[ReadOff]
    recovery_error: float  # the usual relative error that controls or dilutions show the samples to have


def read_off(fit: "ExperimentFit[Standards]") -> Results:
    rng = np.random.default_rng(0)
    samples = fit.experiment._samples
    curve = Inverse.of(fit)
    count = len(curve)
    may_fail, may_scatter, may_misdilute, may_misread = fit.exposure("allowed")[0] > 0
    by_sample = [tubes.of(each, curve, may_fail=may_fail) for each in samples]
    every = [tube for own in by_sample for tube in own]
    factor = tubes.noise_factors(every, count, rng) if may_scatter else np.ones(count)
    span = _range(fit.experiment, curve, every, factor)
    if span is None:
        return Results(curve, None, [ReadOff(each, (), None, 0.0, None) for each in samples], 0.0)

    def with_error(each: Dilution, errors: np.ndarray) -> Dilution:
        return replace(each, logs=each.logs + rng.permutation(errors))

    placed = [[_placed(tubes.estimate(t, curve, factor, rng), curve, span) for t in own] for own in by_sample]
    of_tubes = tubes.errors(fit.exposure("pipetting"))
    placed = [[with_error(each, of_tubes) for each in own] for own in placed]
    diluted = agreement.dilutions([_within(own, count) for own in placed], count, rng, may_err=may_misdilute)
    of_diluting = tubes.errors(diluted.sd)
    placed = [[with_error(each, of_diluting * (each.fold > 1)) for each in own] for own in placed]
    found = []
    for sample, own, apart in zip(samples, placed, diluted.apart, strict=True):
        within = _within(own, count)
        logs = agreement.combined(within, apart, rng) if len(within) else None
        found.append(ReadOff(sample, own, logs, apart if len(within) > 1 else 0.0, logs))
    results = Results(curve, span, found, 0.0)
    return _with_recovery(results, rng) if may_misread else results


def _range(
    standards: "Standards", curve: Inverse, every: Sequence[tubes.Tube], factor: np.ndarray
) -> Range | None:
    """For as many replicates as the samples usually have, or else the standards."""
    levels, counts = np.unique(standards.concentration, return_counts=True)
    replicates = float(np.median([len(each.wells) for each in every] or counts))
    return curve.quantifiable(curve.precision(replicates, factor), levels[levels > 0][0], levels[-1])


def _placed(estimate: Estimate, curve: Inverse, span: Range) -> Dilution:
    logs = estimate.logs
    chances = {
        Side.BELOW: float(np.mean(logs < np.log(span.low))),
        Side.ABOVE: float(np.mean(logs > np.log(span.high))),
    }
    low, high = np.quantile(logs, ENDS)
    runs_off = {Side.BELOW: low <= curve.logs[0], Side.ABOVE: high >= curve.logs[-1] - 1e-9}
    side = next((each for each in Side if chances[each] > 0.5), None)
    side = side or next((each for each in Side if runs_off[each]), None)
    if estimate.tube.side:  # so its signal is only a limit
        side = Side.ABOVE if estimate.tube.side * curve.sign > 0 else Side.BELOW
        chances[side] = 1.0
    fold = estimate.tube.dilution
    return Dilution(
        estimate,
        logs + np.log(fold),
        side,
        chances[side] if side else 1 - sum(chances.values()),
        fold * (span.low if side is Side.BELOW else span.high),
        curve.leverage(float(np.clip(np.median(logs), np.log(span.low), np.log(span.high)))),
        is_open=bool(side and runs_off[side.opposite]),
    )


def _within(own: Sequence[Dilution], count: int) -> np.ndarray:
    return np.reshape([each.logs for each in own if each.side is None], (-1, count))


def _leverage(read: ReadOff, count: int) -> float:
    """Of the result that its dilutions give together."""
    leverages = [each.leverage for each in read.dilutions if each.side is None]
    if not leverages:
        return max((each.leverage for each in read.dilutions), default=0.0)
    return float(agreement.weights(_within(read.dilutions, count)) @ leverages)


def _tests(read: ReadOff, count: int) -> list[Test]:
    if read.logs is None or _is_in_doubt(read):
        return []
    if read.sample.known:
        return [Test(read.logs - np.log(read.sample.known), _leverage(read, count), is_a_control=True)]
    within = [each for each in read.dilutions if each.side is None]
    return [Test(b.logs - a.logs, b.leverage - a.leverage, is_a_control=False) for a, b in pairwise(within)]


def _with_recovery(results: Results, rng: np.random.Generator) -> Results:
    """A control's own reading has no part in its allowance, so that its interval is a fair test."""
    count = len(results.curve)
    tests = [_tests(each, count) for each in results.samples]

    def learned(without: int | None) -> Recovery:
        others = [test for at, own in enumerate(tests) if at != without for test in own]
        return agreement.recovery(others, count, rng)

    usual = learned(None)
    found = []
    added = []
    for at, each in enumerate(results.samples):
        sd = (learned(at) if each.sample.known and tests[at] else usual).sd(_leverage(each, count))
        shift = rng.permutation(tubes.errors(sd))
        dilutions = [replace(own, logs=own.logs + shift) for own in each.dilutions]
        logs = None if each.logs is None else each.logs + shift
        found.append(each._replace(dilutions=dilutions, logs=logs))
        added.append(np.median(sd))
    return results._replace(samples=found, recovery_error=float(np.median(added or 0)))


def _is_in_doubt(read: ReadOff) -> bool:
    """Its dilutions disagree, or a pair of its wells does."""
    return read.apart > policy.SURE or any(map(is_split, read.dilutions))


def is_split(dilution: Dilution) -> bool:
    """One of two wells has failed, and nothing says which."""
    return dilution.estimate.failure > policy.SURE and len(dilution.estimate.tube.wells) == 2

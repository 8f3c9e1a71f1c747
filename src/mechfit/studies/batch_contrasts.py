"""One sample's quantity against that of others, from their draws. A bound on either gives only a bound."""

import zlib
from collections.abc import Sequence
from typing import Literal

import numpy as np

from mechfit.analyses.reweighting import LEVELS
from mechfit.data.quantiles import quantiles
from mechfit.data.screening import Amount, Tier
from mechfit.results.batch import Draws, Quantity, Row

type Kind = Literal["difference", "ratio"]

_PAIRINGS = 8  # of each draw with those of an independent sample, so that the pairing adds little error


def amount(name: str, row: Row, column: str, draws: Draws, quantity: Quantity) -> Amount | None:
    """What the table shows of it decides what may be built on it."""
    each = row.parameters.get(column)
    if each is None or row.verdict == "fail":
        return None
    limit = (each.limit.side, each.limit.value) if each.limit and not each.withheld else None
    return Amount(
        draws.of(name, column),
        each.unit,
        role=quantity.role,
        of=quantity.of,
        limit=limit,
        withheld=each.disowned and not limit,
    )


def as_called(own: Amount | None, tier: Tier | None) -> Amount | None:
    """The quantity that ranks a sample is no estimate unless the sample's call says so."""
    if own is None or own.limit or tier in (None, Tier.ESTIMATE, Tier.CONTROL):
        return own
    return Amount(own.draws, own.unit, withheld=True)


def random_numbers(seed: int, name: str) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def against(
    own: Amount, references: Sequence[Amount], kind: Kind, rng: np.random.Generator, *, joint: bool = False
) -> Amount:
    """Several references are replicates. If `joint`, the draws of all are from one fit, and stay in step."""
    unit = "" if kind == "ratio" else own.unit
    measured = [each for each in references if each.is_measured]
    if not measured:
        measured = _weakest_bound(references)
    unknown = Amount(np.full(len(own.draws), np.nan), unit, withheld=True)
    if own.withheld or not measured:
        return unknown
    scale = _logarithm if kind == "ratio" else np.asarray
    pairings = 1 if joint else _PAIRINGS
    ours = np.tile(scale(own.draws.astype(float)), pairings)
    theirs = np.array([scale(each.draws.astype(float)) for each in measured])
    if len(theirs) > 1:
        reference = _of_replicates(theirs, len(ours), rng)
    else:
        reference = theirs[0] if joint else rng.permutation(np.tile(theirs[0], pairings))
    draws = ours - reference
    if own.is_measured and measured[0].is_measured:
        return Amount(np.exp(draws) if kind == "ratio" else draws, unit)

    our_low, our_high = _reach(ours, own, kind)
    their_low, their_high = _reach(reference, measured[0], kind)
    ends: list[tuple[Literal["<", ">"], float]] = [(">", our_low - their_high), ("<", our_high - their_low)]
    for side, end in ends:
        if np.isfinite(end):
            return Amount(unknown.draws, unit, limit=(side, float(np.exp(end) if kind == "ratio" else end)))
    return unknown


def _logarithm(values: np.ndarray) -> np.ndarray:
    """What is not above zero has no ratio."""
    return np.log(np.where(values > 0, values, np.nan))


def _weakest_bound(references: Sequence[Amount]) -> list[Amount]:
    """The one that holds for them all, if all are bounded on the same side."""
    limits = [each.limit for each in references if each.limit]
    if not limits or len(limits) < len(references) or len({side for side, _ in limits}) > 1:
        return []
    weakest = min(limits) if limits[0][0] == ">" else max(limits)
    return [next(each for each in references if each.limit == weakest)]


def _reach(draws: np.ndarray, of: Amount, kind: Kind) -> tuple[float, float]:
    """The ends of its interval. One end of a bounded quantity is infinite."""
    if of.limit is None:
        low, _, high = quantiles(draws, LEVELS)
        return low, high
    side, value = of.limit
    end = float(_logarithm(np.array(value))) if kind == "ratio" else value
    return (end, np.inf) if side == ">" else (-np.inf, end)


def _of_replicates(draws: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """The true value that one more replicate would have, which is what an unchanged sample is.

    The replicates' scatter beyond their own uncertainty is that between wells. With few of them it is poorly
    known, and the result has the tails of Student's t.
    """
    count = len(draws)
    centres = np.median(draws, axis=1)
    within = draws.var(axis=1).mean()
    total = centres.var(ddof=1) * (count - 1) / rng.chisquare(count - 1, size)
    between = np.maximum(total - within, 0)
    return centres.mean() + np.sqrt(between + (between + within) / count) * rng.standard_normal(size)

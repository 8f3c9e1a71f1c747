"""What the priors decided: their variations, put into words."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from mechfit.analyses import consequences
from mechfit.analyses.estimates import by_mode
from mechfit.analyses.fit import Fit, Section
from mechfit.analyses.policy import MOVED, SLIGHT
from mechfit.analyses.reweighting import FINE_LEVELS, FINELY_KEPT, LEVELS, Estimate
from mechfit.analyses.variations import Outcome, Sweep, sweep
from mechfit.data.units import pretty
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.keys import Key
from mechfit.language.problem import Problem
from mechfit.remedies import Argument, Remedy
from mechfit.results.common import Remarks
from mechfit.results.fit import Sentence

_HOP = 0.1  # of the draws; five times the error of a reweighted share


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    if not fit.checkable or not fit.request.sweep:
        return Section()
    checked = fit.section("model_checks").remarks
    withheld = [name for name, each in checked.items() if each.withheld]
    if withheld and not fit.setup.tried and set(consequences.watched(fit)) <= set(checked):
        return Section.unavailable("Varying the priors", "these data measure nothing that a prior could move")
    swept = sweep(fit.problem, fit.sampled, functools.partial(fit.refit, rng=rng), fit.setup.tried)
    steady = _without_hops(fit, swept)
    watched = consequences.watched(fit, fit.explained("prior_sensitivity"))
    return Section(
        findings=findings(fit.problem, steady, [*watched, *_pressed(fit, steady)]),
        remarks={
            name: Remarks(sensitivity=each)
            for name, each in sentences(steady).items()
            if name not in withheld
        },
        groups={"sweep": _stored(swept)},
        methods=[Sentence("Each prior was also widened, narrowed and shifted, to test its effect")],
    )


def _without_hops(fit: Fit, swept: Sweep) -> Sweep:
    """A median hops between like modes at the least change, which is no move if it passes few draws."""
    split = {
        at: fit.sampled.scalars[name]
        for at, name in enumerate(swept.quantities)
        if by_mode(fit.sampled.scalars[name], fit.modes)
    }

    def steadied(outcome: Outcome) -> Outcome:
        if outcome.estimate is None:
            return outcome
        quantiles = outcome.estimate.quantiles.copy()
        for at, draws in split.items():
            if abs(np.mean(draws < quantiles[at, 1]) - 0.5) < _HOP:
                quantiles[at, 1] = swept.stated.quantiles[at, 1]
        return replace(outcome, estimate=outcome.estimate._replace(quantiles=quantiles))

    return replace(swept, outcomes=[*map(steadied, swept.outcomes)])


def _pressed(fit: Fit, swept: Sweep) -> list[Key]:
    """The bounded parameters that lie against a prior's end, so that a wider one moves them clear."""
    remarks = fit.section("bounds").remarks
    moves = [_effects(swept, each)[0] for each in swept.outcomes if each.judged and each.estimate]
    return [
        key
        for at, key in enumerate(map(Key, swept.quantities))
        if key in remarks
        and remarks[key].limit
        and fit.problem.variables[key.name].kind == "param"
        and any(each[at].min() > 1 for each in moves)
    ]


def _effects(swept: Sweep, outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
    """For each quantity, its three quantiles' moves and its interval's width, over the stated width."""
    assert outcome.estimate is not None
    before = swept.stated.quantiles
    after = outcome.estimate.quantiles
    widths = np.maximum(before[:, 2] - before[:, 0], 1e-300)
    return np.abs(after - before) / widths[:, None], (after[:, 2] - after[:, 0]) / widths


def sentences(swept: Sweep) -> dict[str, str]:
    judged = [each for each in swept.outcomes if each.judged]
    known = [(each.target, *_effects(swept, each)) for each in judged if each.estimate]
    unknown = listed(each.target for each in judged if not each.estimate)
    found = {}
    for at, name in enumerate(swept.quantities if known else []):
        target, moves, ratios = max(known, key=lambda each: each[1][at].max())
        if moves[at, 1] > MOVED:
            found[name] = f"The value of {name} is set by the prior on {target}: doubling its width moves it."
        elif ratios[at] > 1.5:
            found[name] = f"The width of {name} is set by the prior on {target}."
        elif moves[at].max() > SLIGHT:
            found[name] = f"The interval of {name} depends partly on the prior on {target}."
        elif unknown:
            found[name] = f"Not known: the prior on {unknown} could not be widened."
        else:
            found[name] = f"{name} is set by the data."
    return found


def findings(problem: Problem, swept: Sweep, watched: list[Key]) -> list[Finding]:
    variables = [problem.variables[Key(name).name] for name in swept.quantities]
    headline = np.isin(swept.quantities, watched)
    parameters = headline & [variable.kind == "param" for variable in variables]
    if parameters.any():
        headline = parameters
    found = []
    for each in swept.outcomes if headline.any() else ():
        if not each.judged or each.estimate is None:
            continue
        moves, ratios = _effects(swept, each)
        worst = int(np.argmax(moves.max(axis=1) * headline))
        if moves[worst].max() < MOVED:
            continue
        effect = f"makes the interval of {swept.quantities[worst]} {ratios[worst]:.1f} times as wide"
        displaced = moves[worst, 1] > MOVED
        if displaced:
            before = swept.stated.quantiles[worst, 1]
            after = each.estimate.quantiles[worst, 1]
            unit = pretty(variables[worst].unit)
            effect = f"moves {swept.quantities[worst]} from {before:.4g} to {after:.4g} {unit}"
        message = (
            f"Doubling the width of the prior on {each.target} {effect.strip()}. The data alone do not "
            "settle it: make sure that you can defend that prior, and state it with the result."
        )
        found.append(Finding("warn" if displaced or each.bounded else "info", "prior_sensitivity", message))
    unknown = [each.target for each in swept.outcomes if each.judged and not each.estimate and watched]
    if unknown:
        message = f"The effect of a wider prior on {listed(unknown)} could not be computed."
        remedy = Remedy.of("To try one", Argument("sweep"))
        found.append(Finding("warn", "prior_sensitivity", message, remedies=(remedy,)))
    return found


def _stored(swept: Sweep) -> xr.Dataset:
    missing = Estimate(np.nan * swept.stated.quantiles, np.nan * swept.stated.fine, np.nan)
    quantiles, fine, log_evidence = zip(*(each.estimate or missing for each in swept.outcomes), strict=True)
    variables: dict[str, Any] = {
        name: ("variation", [getattr(each, name) for each in swept.outcomes])
        for name in ("target", "change", "how", "width", "shift")
    }
    variables |= {
        "log_evidence": ("variation", list(log_evidence)),
        "stated": (("quantity", "quantile"), swept.stated.quantiles),
        "varied": (("variation", "quantity", "quantile"), np.array(quantiles)),
        "stated_shape": (("shaped", "level"), swept.stated.fine),
        "varied_shape": (("variation", "shaped", "level"), np.array(fine)),
    }
    labels = {"quantity": swept.quantities, "shaped": swept.quantities[:FINELY_KEPT]}
    return xr.Dataset(variables, labels | {"quantile": list(LEVELS), "level": FINE_LEVELS})

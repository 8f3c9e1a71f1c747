"""Refuse, before any sampling, a problem that cannot mean what its author intended."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import jax
import numpy as np

from mechfit.errors import InputError, listed, unknown
from mechfit.language.distribution import Distribution
from mechfit.language.particular import split_key
from mechfit.language.program import Program
from mechfit.language.trace import Agreement, Observation, Site, Trace
from mechfit.remedies import Argument, Prior, Remedy

MOST_UNKNOWNS = 2000


def check_replacements(priors: Mapping[str, Distribution]) -> None:
    for name, prior in priors.items():
        if not isinstance(prior, Distribution):
            raise InputError(f"The prior for {name} is {prior!r}. Give a distribution, such as 'Fixed(1)'.")
        _check_prior(name, prior)


def check(
    program: Program,
    experiments: Sequence[str],
    traces: Sequence[Trace],
    sites: Mapping[str, Site],
    replaced: Mapping[str, Distribution],
) -> None:
    for group, (members, trace) in enumerate(zip(program.members, traces, strict=True)):
        for message, met in trace.requirements.items():
            if (group, message) in program.constraints:
                continue
            unmet = [experiments[at] for at, ok in zip(members, np.ravel(met), strict=True) if not ok]
            if unmet:
                raise InputError(f"{listed(unmet)}: {message}", *dict(trace.remedies).get(message, ()))
    unknowns = {name: site for name, site in sites.items() if site.prior is not None}
    for name in (*(split_key(key)[0] for key in replaced), *program.pooled):
        if name not in unknowns:
            error = unknown("parameter", name, unknowns)
            if name in sites:
                raise InputError(f"{name} is derived and has no prior. {error.message}", *error.remedies)
            raise error
    for name, target in map(split_key, replaced):
        if target and name in program.pooled:
            raise InputError(f"{name} is pooled, so {target} cannot have its own prior for it. Drop one.")
        if target and experiments.index(target) not in program.owners[name]:
            raise InputError(f"{target} has no {name}, so it can have no prior for it. Drop that prior.")
    if program.pooled and len(experiments) < 2:
        raise InputError("Pooling needs several experiments. Give more, or do not pool.")
    for name, site in unknowns.items():
        shared = [0] * len(program.owners[name]) if len(experiments) > 1 else []
        _check_site(site, dict(program.grouped).get(name, shared), program.pooled)
    count = sum(math.prod(program.free_shape(each)) for each in program.free if not each.artefact)
    if not 0 < count <= MOST_UNKNOWNS:
        raise InputError(
            f"This fit has {count} unknowns, and mechfit takes from 1 to {MOST_UNKNOWNS}. "
            + ("Fit fewer experiments at once." if count else "Leave at least one parameter free.")
        )
    _check_observations([observation for trace in traces for observation in trace.observations])


def check_conditions(program: Program, traces: Sequence[Trace], sharing: Sequence[Sequence[int]]) -> None:
    """Within each set of experiments that is `sharing` parameters."""
    for together in sharing:
        conditions = []
        for members, trace in zip(program.members, traces, strict=True):
            chosen = np.isin(members, together)
            if not chosen.any():
                continue
            for each in trace.conditions:
                conditions.append(
                    dataclasses.replace(each, value=each.value.reshape(len(chosen), -1)[chosen])
                )
        _check_conditions(conditions)


def check_sharing(program: Program, parents: Mapping[str, Sequence[str]]) -> None:
    for variable in program.free:
        own = [name for name in parents[variable.name] if name in dict(program.grouped)]
        if own and not program.repeats(variable):
            raise InputError(
                f"{variable.name} is shared by the groups, but its prior depends on {own[0]}, which is not.",
                Remedy.of("To share both", Argument("shared", own[0])),
            )


def _check_conditions(conditions: Sequence[Agreement]) -> None:
    for name in dict.fromkeys(each.name for each in conditions):
        alike = [each for each in conditions if each.name == name]
        last = alike[-1]
        texts = list(dict.fromkeys(each.text for each in alike))
        values = np.concatenate([np.ravel(each.value) for each in alike])
        if len(texts) > 1:
            found = f"which is {listed(texts)}"
        elif np.ptp(values) > last.within:
            found = f"from {values.min():.5g} to {values.max():.5g} {last.unit}".strip()
        else:
            continue
        raise InputError(
            f"The experiments differ in {name}, {found}, and the shared parameters hold for one value "
            f"only. {last.advice or 'Fit each separately.'}",
            *dict.fromkeys(remedy for each in alike for remedy in each.remedies),
            Remedy.of("To compare them as groups that share nothing", Argument("by")),
        )


def _check_observations(observations: Sequence[Observation]) -> None:
    seen: dict[str, tuple] = {}
    for each in observations:
        form = each.observable.unit, each.value is None, each.x is None
        if seen.setdefault(each.observable.name, form) != form:
            raise InputError(
                f"The experiments observe {each.observable.name!r} in different units or ways. Rename it in "
                "one of the models."
            )


def impossible(
    experiments: Sequence[str], members: Sequence[Sequence[int]], groups: Sequence[Sequence[Observation]]
) -> InputError:
    """Name the measurements that none of a batch of prior draws can explain."""
    places = []
    for indices, observations in zip(members, groups, strict=True):
        for each in observations:
            never = ~np.isfinite(each.log_likelihood).any(axis=0).reshape(len(indices), -1)
            for index, points, use in zip(indices, never, each.use[0].reshape(never.shape), strict=True):
                if points.any():
                    point = each.observable.point
                    numbers = listed(np.flatnonzero(points) + 1)
                    which = f"every {point}" if points[use].all() else f"{point} {numbers}"
                    where = f" in {experiments[index]}" if len(experiments) > 1 else ""
                    places.append(f"{which} of {each.observable.name}{where}")
    return InputError(
        "The likelihood is NaN or zero everywhere that the priors allow"
        + (f", for {listed(places, 3)}" if places else "")
        + ". Look in the model for a division by zero, or a root or logarithm of a negative number, and "
        "check that the noise model can produce the data (a count must be whole, a log-normal value "
        "positive)."
    )


def _check_site(site: Site, rows: Sequence[int], pooled: Sequence[str]) -> None:
    """`rows` tells which of several experiments share a value, if this is a parameter."""
    name = site.variable.name
    firsts = [rows.index(row) for row in rows]
    for prior in [_row(site.prior, index) for index in range(len(rows))] if rows else [site.prior]:
        assert prior is not None
        _check_prior(name, prior)
    differs = rows and any(np.any(leaf != leaf[firsts]) for leaf in jax.tree.leaves(site.prior))
    if site.variable.kind == "param" and differs:
        stem = name.removesuffix("_mean") if name.removesuffix("_mean") in pooled else name
        raise InputError(
            f"The prior of {stem!r} differs between the experiments, which all share it. In the model, give "
            "it one prior, or declare it with m.nuisance so that each has its own value.",
            Remedy.of("To give it one prior without changing the model", Prior(stem)),
            Remedy.of("To let each have its own value", Argument("by")),
        )


def _check_prior(name: str, prior: Distribution) -> None:
    fault = prior.fault()
    if fault:
        raise InputError(f"The prior {prior} of {name} is not valid: {fault}.")


def _row(prior: Distribution | None, index: int) -> Distribution:
    return jax.tree.map(lambda leaf: leaf[index], prior)

"""Refuse, before any sampling, a problem that cannot mean what its author intended."""

from collections.abc import Mapping, Sequence

import jax
import numpy as np

from mechfit.dsl.distribution import Distribution
from mechfit.dsl.program import Program
from mechfit.dsl.recorder import Observation, Site, Trace
from mechfit.errors import InputError, listed, unknown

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
    unknowns = {name: site for name, site in sites.items() if site.prior is not None}
    for name in replaced:
        if name not in unknowns:
            problem = unknown("parameter", name, unknowns)
            raise InputError(f"{name} is derived and has no prior. {problem}") if name in sites else problem
    for variable in program.variables:
        if variable.kind != "derived":
            _check_site(sites[variable.name], len(experiments))
    if not 0 < program.dim <= MOST_UNKNOWNS:
        raise InputError(
            f"This fit has {program.dim} unknowns, and mechfit takes from 1 to {MOST_UNKNOWNS}. "
            + ("Fit fewer experiments at once." if program.dim else "Leave at least one parameter free.")
        )
    for across in zip(*(trace.conditions for trace in traces), strict=True):
        values = np.concatenate([np.ravel(condition.value) for condition in across])
        name, unit, within = across[0].name, across[0].unit, across[0].within
        if np.ptp(values) > within:
            raise InputError(
                f"The experiments differ in {name}, from {values.min():.5g} to {values.max():.5g} {unit}, "
                f"and the shared parameters hold for one {name} only. Fit each {name} separately."
            )


def impossible(
    experiments: Sequence[str], members: Sequence[np.ndarray], groups: Sequence[Sequence[Observation]]
) -> InputError:
    """Name the measurements that none of a batch of prior draws can explain."""
    places = []
    for indices, observations in zip(members, groups, strict=True):
        for each in observations:
            never = ~np.isfinite(each.log_likelihood).any(axis=0).reshape(len(indices), -1)
            for index, points in zip(indices, never, strict=True):
                if points.any():
                    which = "every " if points.all() else ""
                    which += f"{each.observable.point} {'' if which else listed(np.flatnonzero(points) + 1)}"
                    where = f" in {experiments[index]}" if len(experiments) > 1 else ""
                    places.append(f"{which.strip()} of {each.observable.name}{where}")
    return InputError(
        "The likelihood is NaN or zero everywhere that the priors allow"
        + (f", for {listed(places, 3)}" if places else "")
        + ". Look in the model for a division by zero, or a root or logarithm of a negative number, and "
        "check "
        "that the noise model can produce the data (a count must be whole, a log-normal value positive)."
    )


def _check_site(site: Site, experiments: int) -> None:
    name = site.variable.name
    priors = [site.prior] if experiments == 1 else [_row(site.prior, index) for index in range(experiments)]
    for prior in priors:
        assert prior is not None
        _check_prior(name, prior)
    differs = experiments > 1 and any(np.any(leaf != leaf[0]) for leaf in jax.tree.leaves(site.prior))
    if site.variable.kind == "param" and differs:
        raise InputError(
            f"The prior of {name!r} differs between the experiments, but a param is shared by them all. "
            "Declare it with m.nuisance, or give it one prior."
        )


def _check_prior(name: str, prior: Distribution) -> None:
    if fault := prior.fault():
        raise InputError(f"The prior {prior} of {name} is not valid: {fault}.")


def _row(prior: Distribution | None, index: int) -> Distribution:
    return jax.tree.map(lambda leaf: leaf[index], prior)

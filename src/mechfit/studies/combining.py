"""Join separate fits without fitting again: each one's draws are weighted by the others' likelihoods."""

from collections.abc import Mapping

import jax
import numpy as np
import xarray as xr
from jax import Array

from mechfit.analyses import estimates, separation
from mechfit.data.panels import Table
from mechfit.errors import InputError, listed
from mechfit.inference.engine import weights as iw
from mechfit.inference.policy import MOST_PARETO_K
from mechfit.inputs import updating
from mechfit.keys import Key
from mechfit.language import transforms
from mechfit.language.distribution import Distribution
from mechfit.language.spec import parse_prior
from mechfit.results import storage
from mechfit.results.common import Moments, Note, Part, moments, percent
from mechfit.results.fit import StoredFit
from mechfit.results.studies import Combination, assessed

_LEAST_WORTH = 400
_DRAWS = 4000
_ENDS = {"median": "median", "2.5%": "low", "97.5%": "high"}


def combine(fits: Mapping[str, StoredFit]) -> xr.DataTree:
    names = _in_common(fits)
    first = next(iter(fits.values())).summary.parameters
    stated = {name: parse_prior(first[name].prior) for name in names}
    smoothed = {label: updating.Smoothed.of(tree, stated) for label, (_, tree) in fits.items()}
    rng = np.random.default_rng(0)
    groups = {}
    worth = {}
    poor = []
    modes = {}
    for at, (label, (summary, tree)) in enumerate(fits.items()):
        draws = tree["posterior"].to_dataset().stack(sample=("chain", "draw"), create_index=False)
        z = updating.free(stated, {n: draws[n].values for n in names})
        others = [s for o, s in smoothed.items() if o != label]
        log_prior = sum(
            np.asarray(_log_density(prior, column))
            for prior, column in zip(stated.values(), z.T, strict=True)
        )
        log_weights = np.asarray(sum(other.log_density(z) - log_prior for other in others))
        weights = iw.normalised(log_weights)
        worth[label] = iw.effective_size(log_weights) * min(1, summary.backends[0].ess / len(z))
        guessed = max(weights @ (other.log_density(z) < other.outskirts) for other in others)
        if worth[label] < _LEAST_WORTH or iw.pareto_k(log_weights) > MOST_PARETO_K or guessed > 0.25:
            poor.append(label)
        chosen = np.sort(iw.resample(rng, weights, _DRAWS))
        heights = (np.ravel(tree["sample_stats/lp"]) + log_weights)[chosen]
        by_run = z[chosen.reshape(4, -1)]  # nearly so, since they are in order
        modes[label] = separation.labels(by_run, worth[label], heights.__getitem__).reshape(1, -1)
        kept = draws.drop_vars(["chain", "draw"]).isel(sample=chosen)
        groups[label] = (
            f"fits/{at}",
            kept.rename(sample="draw").expand_dims("chain").transpose("chain", "draw", ...),
        )
    best = max(worth, key=worth.__getitem__)
    parameters = {}
    for label in sorted(fits, key=lambda label: label != best):
        for name, each in groups[label][1].data_vars.items():
            if each.ndim == 2 and np.ptp(each.values) and (name not in names or label == best):
                key = name if name in names else Key.of(str(name), label)
                parameters[str(key)] = Moments(
                    *moments(each.values, each.attrs["units"]),
                    modes=estimates.by_mode(each.values, modes[label]),
                    withheld=_never_measured(str(name), fits),
                )
    found = [each for label, fit in fits.items() for each in fit.warnings(label)]
    unmeasured = [name for name, each in parameters.items() if each.withheld]
    if unmeasured:
        message = f"No fit gives more than a bound on {listed(unmeasured)}, so they are left out here."
        found.append(Note("warn", "bound", f"{message} Fit the experiments together for a joint bound."))
    divided = [name for name, each in parameters.items() if each.modes and not each.withheld]
    if divided:
        found.append(
            Note("warn", "modes", f"Separate modes remain, so {listed(divided)} are given for each.")
        )
    if poor:
        message = (
            f"The overlap is too poor: few draws of {listed(poor)} agree with the other fits. Either the "
            "experiments disagree, or one is far more precise than another. Fit them together instead."
        )
        found.append(Note("fail", "overlap", message))
    title = (
        "The combined estimates",
        f"{listed(names)} are shared. The rest belong to one fit, and follow them.",
    )
    rows = [
        (row, Table(*title, {heading: (getattr(part, end), each.unit) for heading, end in _ENDS.items()}))
        for name, each in sorted(parameters.items(), key=lambda item: item[0] not in names)
        for row, part in _parts(name, each).items()
    ]
    well = f"The fits overlap well; the weights are worth at least {min(worth.values()):,.0f} draws."
    head = assessed(f"{listed(fits, 4)} combined", "Do not use these numbers." if poor else well, found, rows)
    stored = {"posterior": groups[best][1][names], **dict(groups.values())}
    return storage.tree(Combination(*head, parameters, worth), stored, [])


def _never_measured(name: str, fits: Mapping[str, StoredFit]) -> bool:
    known = [summary.parameters[name] for summary, _ in fits.values() if name in summary.parameters]
    return bool(known) and all(each.withheld or each.limit for each in known)


def _parts(name: str, found: Moments) -> dict[str, Moments | Part]:
    if found.withheld or not found.modes:
        return {} if found.withheld else {name: found}
    return {
        f"{name}, mode {at} ({percent(each.share)})": each for at, each in enumerate(found.modes, start=1)
    }


def _log_density(prior: Distribution, z: np.ndarray) -> Array:
    """In free coordinates."""
    values, log_jacobians = jax.vmap(lambda each: transforms.constrain(prior.transform(), each))(z)
    return prior.log_density(values) + log_jacobians


def _in_common(fits: Mapping[str, StoredFit]) -> list[str]:
    summaries = [summary for summary, _ in fits.values()]
    found = []
    for stored in fits.values():
        for other in (summary for summary in summaries if summary is not stored.summary):
            units = {name: each.unit for name, each in other.parameters.items()}
            digests = [each.sha256 for each in other.experiments.values()]
            found.append(updating.in_common(stored, other.shared, units, digests))
    if any(set(names) != set(found[0]) for names in found):
        raise InputError("Some of the fits share parameters that others lack. Fit the experiments together.")
    for name in found[0]:
        priors = {summary.parameters[name].prior for summary in summaries}
        if len(priors) > 1 or "(" not in next(iter(priors)):
            raise InputError(
                f"{name} must have one fixed prior in every fit, and has {listed(sorted(priors))}. Fit again."
            )
    return found[0]

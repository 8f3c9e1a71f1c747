"""Add a quantity to a stored fit, computed from its draws."""

import copy
from collections.abc import Callable

import numpy as np
import xarray as xr

from mechfit.analyses import bounds, information, limits
from mechfit.analyses.estimates import by_mode, statistics
from mechfit.data.checks import Bound, Side
from mechfit.errors import InputError
from mechfit.inference import diagnose, policy
from mechfit.remedies import Argument, Remedy
from mechfit.results import storage
from mechfit.results.common import Note, as_json, judged, overlaid
from mechfit.results.fit import Parameter, StoredFit


def derive(
    fit: StoredFit, name: str, function: Callable[[xr.Dataset], xr.DataArray], unit: str, about: str
) -> xr.DataTree:
    tree = fit.tree.copy()
    summary = copy.deepcopy(fit.summary)
    if not name.isidentifier() or name in tree["posterior"].variables:
        raise InputError(
            f"{name!r} is taken, or is not made of letters, digits and underscores. Choose another."
        )
    elements = []
    for group in ("posterior", "prior"):
        with np.errstate(all="ignore"):
            values = function(tree[group].to_dataset())
        if not isinstance(values, xr.DataArray) or not {"chain", "draw"} <= set(values.dims):
            raise InputError(
                f"{name} must have a value at every draw. Write it like lambda d: d['a'] / d['b']."
            )
        values = values.transpose("chain", "draw", ...).astype(float).drop_attrs().assign_attrs(units=unit)
        tree[group][name] = values.reset_coords(drop=True)
        elements.append(storage.elements(tree[group].dataset[name]))
    posterior, prior = elements
    if not all(np.isfinite(each).all() for each in posterior.values()):
        raise InputError(f"{name} is infinite or undefined at some draws. Check its formula.")
    mixed = diagnose.mixing(
        {key: each for key, each in posterior.items() if np.ptp(each)}, summary.backends[0].ess
    )
    leaders = _open(fit)
    modes = storage.modes(tree)
    for key, draws in posterior.items():
        row = summary.parameters[key] = Parameter(
            *statistics(draws, unit, mixed.get(key)), key, "derived", about, "", modes=by_mode(draws, modes)
        )
        bound = limits.inherited(draws.ravel(), leaders) if key in mixed else None
        if bound:
            row = summary.parameters[key] = overlaid(row, bounds.remark(bound))
        if key in mixed and summary.identifiability and np.isfinite(prior[key]).mean() > 0.9:
            row.information_gain = information.gain(draws.ravel(), prior[key].ravel())
            row.identified = limits.identified(bound.sides if bound else ())
    if any(each.r_hat >= policy.MOST_R_HAT or each.ess < policy.LEAST_ESS for each in mixed.values()):
        message = f"The draws are too few, or disagree, for {name}."
        remedy = Remedy.of("To fit again with more draws", Argument("ess"))
        _, summary.verdict, summary.findings = judged(
            [*summary.findings, Note("fail", "ess", message, (remedy,))]
        )
    tree.attrs = tree.attrs | {"summary": as_json(summary)}
    return tree


def _open(fit: StoredFit) -> list[tuple[np.ndarray, Bound]]:
    """The draws and the bound of each quantity that the fit does not measure."""
    found = []
    for variable in fit.tree["posterior"].data_vars.values():
        for key, draws in storage.elements(variable).items():
            known = fit.summary.parameters.get(key)
            if known and known.limit and np.ptp(draws):
                found.append((draws.ravel(), Bound((Side(known.limit.side),), known.limit.value)))
            elif known and known.withheld and np.ptp(draws):
                found.append((draws.ravel(), Bound(tuple(Side))))
    return found

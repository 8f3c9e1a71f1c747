"""Weigh models against each other, from their stored results alone."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr
from msgspec import structs
from scipy.special import softmax

from mechfit.analyses import consequences
from mechfit.analyses.policy import DECISIVE
from mechfit.data.units import pretty
from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.remedies import Remedy, Setting
from mechfit.results.common import judged
from mechfit.results.fit import StoredFit
from mechfit.results.studies import Comparison, Curves, LooAgainst, Varied, Weighed

_MOST_CURVES = 6
_MOST_POINTS = 400
_CHANGES = ("widened", "narrowed", "on a log scale", "on a linear scale")


def weigh(fits: Mapping[str, StoredFit], odds: Sequence[float]) -> Comparison:
    _refuse_unlike(fits)
    evidences = {name: summary.log_evidence for name, (summary, _) in fits.items() if summary.log_evidence}
    lacking = [name for name in fits if name not in evidences]
    if lacking:
        raise InputError(
            f"There is no sound evidence for {listed(lacking)}. Read that fit's findings, and fit it again."
        )
    log_odds = np.log(odds) + [each.value for each in evidences.values()]
    best = list(fits)[int(np.argmax(log_odds))]
    models = {}
    for (name, fit), prior, probability in zip(fits.items(), odds, softmax(log_odds), strict=True):
        factor = evidences[name].value - evidences[best].value
        models[name] = Weighed(
            about=fit.summary.model.about,
            verdict=fit.summary.verdict,
            prior_probability=prior / sum(odds),
            probability=probability,
            log_evidence=evidences[name],
            log_bayes_factor=factor,
            error=np.hypot(evidences[name].error, evidences[best].error) * (name != best),
            loo=_loo(fit, fits[best].tree),
            sensitivity=[] if name == best else _sensitivity(factor, fit, fits[best]),
        )
    ranked = sorted(models.items(), key=lambda item: (-item[1].probability, -item[1].log_bayes_factor))
    head = judged(
        [*_findings(models, best), *_replaced(fits), *_helped(fits, best), *fits[best].warnings(best)]
    )
    data = [name for name, each in fits[best].summary.experiments.items() if each.rows]
    return Comparison(
        *head, best, DECISIVE, dict(ranked), data, _curves({name: fits[name] for name, _ in ranked})
    )


def _replaced(fits: Mapping[str, StoredFit]) -> list[Finding]:
    return [
        Finding(
            "warn",
            "replaced",
            f"{name} is compared as its data preferred it, with {consequences.stated(refit.replaced_by)}.",
            remedies=(consequences.remedy("To compare it as it was stated", refit.settings),),
        )
        for name, (summary, _) in fits.items()
        for refit in summary.refits
        if refit.replaced_by
    ]


def _helped(fits: Mapping[str, StoredFit], best: str) -> list[Finding]:
    """An artefact can stand in for what a rival states outright, and so keep a model in the running."""
    of_the_best = {each.name for each in fits[best].summary.artefacts.values() if each.evident}
    return [
        Finding(
            "info",
            "artefact",
            f"{name} fits as well as it does only with an artefact: {each.about}.",
            remedies=(Remedy.of("To compare the models as they are written", Setting("artefacts", "none")),),
        )
        for name, (summary, _) in fits.items()
        for each in summary.artefacts.values()
        if each.evident and each.name not in of_the_best
    ]


def _curves(fits: Mapping[str, StoredFit]) -> list[Curves]:
    summary, tree = next(iter(fits.values()))
    found = []
    for name, curve in tree["fitted"].children.items() if "fitted" in tree else ():
        path = f"/fitted/{name}"
        others = {model: fit.tree[path] for model, fit in fits.items() if path in fit.tree.groups}
        used = np.asarray(curve["used"])
        x = np.asarray(curve["x" if "x" in curve else "number"])[used]
        unit = pretty(curve.attrs["unit"])
        middles = {
            model: np.asarray(each["fit" if "fit" in each else "predictive"])[1, np.asarray(each["used"])]
            for model, each in others.items()
        }
        labels = curve.attrs["x_label"] or curve.attrs["point"], f"{name} ({unit})".removesuffix(" ()")
        for index, experiment in enumerate([*summary.experiments][:_MOST_CURVES]):
            at = np.flatnonzero(np.asarray(curve["experiment"])[used] == index)
            at = at[np.argsort(x[at], kind="stable")][:: len(at) // _MOST_POINTS + 1]
            own = {model: each[at].tolist() for model, each in middles.items() if len(each) == len(x)}
            if len(at):
                found.append(
                    Curves(
                        experiment,
                        *labels,
                        x[at].tolist(),
                        np.asarray(curve["value"])[used][at].tolist(),
                        own,
                    )
                )
    return found[:_MOST_CURVES]


def _refuse_unlike(fits: Mapping[str, StoredFit]) -> None:
    first, *others = fits
    for name in others:
        ours = _data(fits[first].tree)
        theirs = _data(fits[name].tree)
        if ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=1e-9, atol=0):
            continue
        for each in (first, name):
            if any(refit.replaced and not refit.replaced_by for refit in fits[each].summary.refits):
                raise InputError(
                    f"The fit of {each} leaves out a reading that it cannot explain, so {first} and {name} "
                    "rest on different data. If that reading is wrong, write NA for it and compare again. "
                    f"If it is right, {each} is not the model."
                )
        raise InputError(
            f"{first} and {name} were fitted to different data, so their evidences cannot be compared. "
            "Fit both to the same measurements in the same units, with the same ones left out."
        )


def _data(tree: xr.DataTree) -> np.ndarray:
    """The fitted measurements. A custom likelihood names none, so there the whole records stand in."""
    observed = tree["observed_data"].data_vars if "observed_data" in tree else {}
    terms = tree["log_likelihood"].data_vars if "log_likelihood" in tree else {}
    arrays = list(observed.values())
    if len(terms) > len(observed):
        arrays += [
            column for record in tree["experiments"].children.values() for column in record.data_vars.values()
        ]
    return np.concatenate([[], *(np.ravel(each) for each in arrays)])


def _loo(fit: StoredFit, best: xr.DataTree) -> LooAgainst | None:
    own = fit.summary.loo
    if own is None or "loo" not in best or best["loo"]["elpd"].size != own.points:
        return None
    differences = np.asarray(fit.tree["loo/elpd"]) - np.asarray(best["loo/elpd"])
    error = np.sqrt(len(differences) * differences.var())
    return LooAgainst(**structs.asdict(own), difference=differences.sum(), difference_error=error)


def _shifts(fit: StoredFit) -> dict[tuple[str, str], float]:
    summary, tree = fit
    if "sweep" not in tree or not summary.log_evidence:
        return {}
    columns = (np.asarray(tree["sweep"][name]).tolist() for name in ("target", "change", "log_evidence"))
    return {
        (t, c): value - summary.log_evidence.value
        for t, c, value in zip(*columns, strict=True)
        if c in _CHANGES
    }


def _sensitivity(factor: float, fit: StoredFit, best: StoredFit) -> list[Varied]:
    """A prior that both models have is varied in both."""
    own = _shifts(fit)
    theirs = _shifts(best)
    moved = (
        {key: factor + own.get(key, 0.0) - theirs.get(key, 0.0) for key in own | theirs}
        if own and theirs
        else {}
    )
    return [Varied(t, c, value) for (t, c), value in moved.items() if np.isfinite(value)]


def _findings(models: Mapping[str, Weighed], best: str) -> list[Finding]:
    found = []
    for name, model in models.items():
        if name == best:
            continue
        lead = -model.log_bayes_factor
        moved = model.sensitivity
        worst = max(moved, key=lambda each: each.log_bayes_factor, default=None)
        if abs(lead) < DECISIVE + 2 * model.error:
            message = (
                f"These data cannot tell {best} from {name}: the Bayes factor is only "
                f"{np.exp(abs(lead)):.2g} to 1."
            )
            found.append(Finding("warn", "undecided", message))
        elif lead < 0:
            message = f"The data favour {name}; only the prior odds put {best} first."
            found.append(Finding("warn", "prior_odds", message))
        elif worst and -worst.log_bayes_factor < DECISIVE:
            message = (
                f"{best}'s lead over {name} depends on the priors: with {worst.target} {worst.change}, "
                f"ln of the Bayes factor falls from {lead:.1f} to {-worst.log_bayes_factor:.1f}."
            )
            found.append(Finding("warn", "prior_sensitivity", message))
        else:
            held = ", and under every prior that was tried" if moved else ""
            message = f"The data favour {best} over {name} by {lead:.1f} in ln of the Bayes factor{held}."
            found.append(Finding("info", "decisive", message))
        if not moved:
            message = (
                f"{best} or {name} was fitted without the sweep, so the priors' effect on their Bayes factor "
                "is unknown."
            )
            found.append(Finding("warn", "prior_sensitivity", message))
        loo = model.loo
        if loo and loo.difference > max(4, 2 * loo.difference_error):
            message = (
                f"{name} predicts left-out points better than {best} does, so the evidence's ranking rests "
                "on the priors."
            )
            found.append(Finding("warn", "loo", message))
    return found

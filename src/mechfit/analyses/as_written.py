"""The fit of the model as written, with no artefact, which stands beside the average over them."""

import dataclasses

import numpy as np

from mechfit.analyses import curves, draws, headline, second_fits
from mechfit.analyses.fit import Fit
from mechfit.analyses.second_fits import Shown
from mechfit.inference.policy import ROUGH_ESS
from mechfit.inference.sampling import Sampled
from mechfit.language.artefacts import AS_WRITTEN
from mechfit.results.common import Remarks
from mechfit.runtime.progress import announce


def of(fit: Fit, rng: np.random.Generator) -> tuple[Fit, Shown]:
    """The draws in which no artefact is present are that fit's own. Only if they are few is it sampled."""
    setup = dataclasses.replace(fit.setup, problem=fit.problem.as_written())
    is_plain = ~fit.problem.present(fit.sampled.draws.z).any(axis=-1)
    worth = fit.sampled.ess * is_plain.mean(axis=1).min()
    if worth >= ROUGH_ESS:
        written = dataclasses.replace(fit, setup=setup, sampled=_among(fit, is_plain), others=())
        return written, _shown(written, fit)
    announce("Fitting the model as written", 0.5)
    written = second_fits.of(fit, setup, rng)
    refit, groups = _shown(written, fit)
    return written, (refit, groups if fit.brief else groups | curves.groups(written, {}))


def _among(fit: Fit, is_plain: np.ndarray) -> Sampled:
    sampled = fit.sampled
    length = is_plain.sum(axis=1).min()
    places = [np.flatnonzero(own)[np.arange(length) * own.sum() // length] for own in is_plain]
    chosen = np.arange(len(places))[:, None], np.array(places)
    share = length / is_plain.shape[1]
    evidence = sampled.draws.evidence
    if evidence:  # by Bayes's theorem, from the chance of no artefact before and after the data
        shift = np.log(is_plain.mean()) - np.log1p(-np.array(fit.problem.chances)).sum()
        error = np.hypot(evidence.error, np.sqrt((1 - share) / (share * sampled.ess)))
        runs = tuple(each + shift for each in evidence.runs)
        evidence = dataclasses.replace(evidence, value=evidence.value + shift, error=error, runs=runs)
    return dataclasses.replace(
        sampled,
        draws=dataclasses.replace(
            sampled.draws, z=sampled.draws.z[chosen], evidence=evidence, diverging=None
        ),
        values={name: each[chosen] for name, each in sampled.values.items()},
        scalars={key: each[chosen] for key, each in sampled.scalars.items()},
        mixing={
            key: dataclasses.replace(each, ess_bulk=share * each.ess_bulk, ess_tail=share * each.ess_tail)
            for key, each in sampled.mixing.items()
        },
    )


def _shown(written: Fit, average: Fit) -> Shown:
    remarks = _remarks(written, average)
    refit = second_fits.record(written, "As written", AS_WRITTEN, remarks)
    refit.headline = headline.table(written, remarks)
    if written.brief:
        return refit, {}
    variables = written.problem.variables
    plain = {name: each for name, each in written.sampled.values.items() if not variables[name].artefact}
    return refit, {"posterior": draws.variables(written.problem, plain)}


def _remarks(written: Fit, average: Fit) -> dict[str, Remarks]:
    """It has its own bounds. Only an experiment in which the result finds no signal gets no number here."""
    without_signal = average.explained_by_the_model("bound")
    sharing = average.problem.structure.sharing
    return dict(written.section("bounds").remarks) | {
        key: each
        for key, each in average.section("model_checks").remarks.items()
        if each.withheld and without_signal.issuperset(sharing(key))
    }

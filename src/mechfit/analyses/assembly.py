"""Sample a problem, run every analysis on the draws, and put their sections together as one result."""

import functools
import platform
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from msgspec import structs

from mechfit import __version__
from mechfit.analyses import ANALYSES, FOR_A_REPORT, calls, compiling, estimates, referee
from mechfit.analyses.fit import Fit, Section, Successor, analysis, seeded
from mechfit.inference import limits
from mechfit.inference.backends import DEFAULT
from mechfit.inference.sampling import Sampled, aligned, sample, suited
from mechfit.inputs import updating
from mechfit.inputs.catalogue import reference
from mechfit.inputs.experiments import Experiment
from mechfit.inputs.setup import Setup
from mechfit.results import fit as record
from mechfit.results import storage
from mechfit.results.common import Table, judged, overlaid
from mechfit.runtime.executor import Executor
from mechfit.runtime.parallel import numerics
from mechfit.runtime.progress import announce

_LIBRARIES = "jax numpy scipy numpyro arviz blackjax pymc nutpie emcee pocomc sbi"

# What says which numbers may be shown, and needs no further fit.
_EARLY = "sampling", "inputs", "modes", "model_checks", "bounds", "headline", "contrasts"

# If set, it is given those sections as a result, before the slower checks begin. Its verdict is not final.
preview = ContextVar[Callable[[record.StoredFit], None] | None]("preview", default=None)


class Checked(NamedTuple):
    fit: Fit  # the one asked for, or that which took its place
    sections: dict[str, Section]
    summary: record.Summary


def fitted(setup: Setup, request: record.Request, executor: Executor) -> xr.DataTree:
    return as_tree(checked(setup, request, executor))


def _refuse(setup: Setup, request: record.Request) -> None:
    """What is impossible is refused before any sampling."""
    problem = setup.problem
    for backend in request.backends:
        suited(problem, backend)
    if request.budget is None:
        limits.check(problem)
    for name in ANALYSES:
        getattr(analysis(name), "refuse", lambda *_: None)(problem, request)


def checked(setup: Setup, request: record.Request, executor: Executor, *, brief: bool = False) -> Checked:
    """If `brief`, what only a report would show is left out."""
    _refuse(setup, request)
    fit = _sampled(setup, request, executor, brief=brief)
    _show_early(fit)
    while True:
        with numerics():
            # A wild reading would mislead the model's own checks, so it is dealt with first.
            successor = fit.section("outliers").successor
        if successor is None:
            break
        fit = _sampled(successor.setup, request, executor, (*fit.replaced, successor), brief=brief)
    with numerics():
        sections = {name: fit.section(name) for name in ANALYSES if not (brief and name in FOR_A_REPORT)}
        return Checked(fit, sections, _summary(fit, sections, setup))


def as_tree(result: Checked) -> xr.DataTree:
    fit, sections, summary = result
    sources = dict.fromkeys(e.applied.model.source for e in fit.setup.experiments.values() if not e.control)
    return storage.tree(
        summary,
        {path: group for each in sections.values() for path, group in each.groups.items()},
        [panel for each in sections.values() for panel in each.panels],
        model_source="\n".join(sources),
    )


def _show_early(fit: Fit) -> None:
    show = preview.get()
    if show is None:
        return
    with numerics():
        early = {name: fit.section(name) for name in _EARLY}
        summary = _summary(fit, early, fit.setup)
        show(record.StoredFit(summary, storage.tree(summary, {}, early["model_checks"].panels)))


def _sampled(
    setup: Setup,
    request: record.Request,
    executor: Executor,
    replaced: Sequence[Successor] = (),
    *,
    brief: bool,
) -> Fit:
    problem = setup.problem

    def run(backend: str, ess: int | None = None, budget: float | None = None) -> Sampled:
        seed = (request.seed, 1) if backend == request.backends[0] else seeded(request.seed, backend)
        return sample(
            problem, backend, seed=seed, chains=request.chains, ess=ess, budget=budget, executor=executor
        )

    with compiling.ahead(problem):
        main, *others = (run(backend, request.ess, request.budget) for backend in request.backends)
    if main.sound and DEFAULT not in request.backends and problem.has_likelihood:
        others.append(run(DEFAULT))
    announce("Checking the model")
    others = [aligned(problem, each, main) for each in others]
    fit = Fit(setup, request, executor, main, others, replaced, brief)
    with numerics():
        referee.consult(fit)
    return fit


def _summary(fit: Fit, sections: dict[str, Section], stated: Setup) -> record.Summary:
    """The request is kept as it was `stated`, so that its command makes any successor again."""
    setup = fit.setup
    model = fit.problem.model
    summary = record.Summary(
        *judged(finding for each in sections.values() for finding in each.findings),
        estimates.parameters(setup, fit.sampled, fit.modes),
        updating.shared(fit.problem, setup.experiments),
        Table.gathered(row for each in sections.values() for row in each.tables),
        record.Model(model.name, reference(model), model.about, fit.problem.structure.headline),
        {name: _experiment(each) for name, each in setup.experiments.items()},
        setup.simulated,
        structs.replace(
            fit.request,
            settings=plain(stated.settings),
            priors={
                n: repr(p)
                for n, p in stated.problem.priors.items()
                if not (setup.earlier and n in setup.earlier.stated)
            },
            pool=list(fit.problem.program.pooled),
            shared=list(fit.problem.arrangement.shared),
            by=setup.by,
            reference=setup.reference,
            data=list(setup.files),
        ),
        {"mechfit": __version__, "python": platform.python_version()} | _versions(),
        {
            name: record.StoredSection([*each.methods], each.data, sorted({f.check for f in each.findings}))
            for name, each in sections.items()
        },
    )
    for each in sections.values():
        summary = overlaid(summary, each.facts)
        for name, remarks in each.remarks.items():
            summary.parameters[name] = overlaid(summary.parameters[name], remarks)
    summary = calls.settled(summary)
    return structs.replace(summary, log_evidence=None) if summary.verdict == "fail" else summary


@functools.cache
def _versions() -> dict[str, str]:
    installed = {name: next(iter(metadata.distributions(name=name)), None) for name in _LIBRARIES.split()}
    return {name: found.version for name, found in installed.items() if found}


def plain(value: Any) -> Any:
    """A setting or an option as JSON can hold it."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(plain, value)]
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _experiment(experiment: Experiment) -> record.Experiment:
    data = experiment.record
    return record.Experiment(
        experiment.applied.model.name,
        plain(dict(experiment.applied.options)),
        experiment.control,
        experiment.file,
        experiment.sha256,
        data.rows,
        {
            name: record.Condition(plain(getattr(data, name)), unit, experiment.origins[name])
            for name, unit in (data.units("condition") | dict.fromkeys(data.options(), "")).items()
            if getattr(data, name) is not None
        },
        experiment.group,
        experiment.part.account if experiment.part else None,
    )

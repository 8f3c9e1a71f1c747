"""Fill in what the summaries of earlier releases lack. The stored files themselves are never changed."""

import statistics

from mechfit.keys import Key
from mechfit.results.fit import Backend, Headline, Sentence, StoredSection, Summary

_OWN_CITATION = ("numpyro", "pymc", "emcee", "pocomc", "smc", "tempering", "vi", "laplace", "abc", "npe")


def current(summary: Summary) -> Summary:
    if not summary.sections:
        _add_sections(summary)
    for refit in summary.refits:
        refit.replaced = refit.replaced or bool(refit.replaced_by)
    for row in summary.headline:
        _span_the_runs(row, summary)
    return summary


def _span_the_runs(row: Headline, summary: Summary) -> None:
    """A number that differs between a row's runs was once given as their mean, with that mean's interval."""
    for name, cell in row.quantities.items():
        own = [summary.parameters.get(Key.of(name, run)) for run in row.experiments]
        runs = [each for each in own if each and not each.disowned]
        if cell.over_runs or cell.disowned or all(cell.low <= each.median <= cell.high for each in runs):
            continue
        cell.low = min(each.low for each in runs)
        cell.median = statistics.median(each.median for each in runs)
        cell.high = max(each.high for each in runs)
        cell.over_runs = True


def _add_sections(summary: Summary) -> None:
    """The first release stored neither citations nor sections."""
    for each in summary.backends:
        each.citations = _citations(each)
    if summary.log_evidence and summary.log_evidence.method == "bridge sampling":
        summary.log_evidence.citations = ["bridge"]
    if summary.loo:
        said = Sentence("Prediction was assessed by leave-one-out cross-validation", ["loo"])
        summary.sections["loo"] = StoredSection([said])
    if any(each.sensitivity for each in summary.parameters.values()):
        text = (
            "Sensitivity to the priors was tested by widening, narrowing and shifting each, and by "
            "power-scaling"
        )
        summary.sections["sweep"] = StoredSection([Sentence(text, ["power"])])


def _citations(backend: Backend) -> list[str]:
    """Those that its name makes certain. The name auto stood for several methods."""
    name = backend.name.partition(":")[0]
    if name == "auto":
        found = [] if backend.pareto_k is None else ["adaptive"]
        if backend.divergences is not None and "Hamiltonian" in backend.method:
            found.append("hmc")
        return found
    return [name if name in _OWN_CITATION else "blackjax"]

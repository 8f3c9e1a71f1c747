"""The calls and the specimens that a model's checks return, as a summary holds them."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import structs

from mechfit.analyses import estimates
from mechfit.data.screening import Amount, Call, Specimen
from mechfit.findings import verdict
from mechfit.language.problem import Problem
from mechfit.results import fit as record
from mechfit.results.common import Limit, Remarks, judged


def stored(call: Call) -> record.Call:
    return record.Call(call.outcome.name, call.outcome.tier, call.probability, call.reason)


def remarks(problem: Problem, calls: Mapping[str, Call]) -> dict[str, Remarks]:
    """`calls` are by experiment. A shared quantity keeps its number unless all that share it take it away."""
    structure = problem.structure
    said: dict[str, dict[str, Remarks]] = {}
    for experiment, call in calls.items():
        own = dict.fromkeys(call.measured, Remarks())
        own |= {name: Remarks(withheld=True) for name in call.withheld if not problem.variables[name].shape}
        own |= {name: Remarks(limit=Limit(*limit)) for name, limit in call.limits.items()}
        for name, remark in own.items():
            said.setdefault(structure.key(name, experiment), {})[experiment] = remark
    return {
        key: next(iter(each.values()))
        for key, each in said.items()
        if each.keys() >= set(structure.sharing(key))
    }


def named(specimens: Sequence[tuple[str, Specimen]]) -> dict[str, Specimen]:
    """Each comes with its experiment, which its name gains if there are several."""
    several = len({experiment for experiment, _ in specimens}) > 1
    found: dict[str, Specimen] = {}
    for experiment, each in specimens:
        name = f"{experiment} {each.name}" if several else each.name
        while name in found:
            name += "'"
        found[name] = each
    return found


def stored_specimen(specimen: Specimen) -> record.Specimen:
    _, own_verdict, findings = judged(specimen.findings)
    return record.Specimen(
        own_verdict,
        findings,
        {name: parameter(name, each) for name, each in specimen.amounts.items()},
        stored(specimen.call) if specimen.call else None,
        list(specimen.wells),
    )


def parameter(name: str, amount: Amount) -> record.Parameter:
    with np.errstate(invalid="ignore", over="ignore"):  # draws beyond a curve's plateau may be infinite
        numbers = estimates.statistics(np.asarray(amount.draws, float), amount.unit, None)
    limit = Limit(*amount.limit) if amount.limit else None
    found = record.Parameter(*numbers, name, "derived", "", "", limit=limit)
    found.withheld = not limit and (amount.withheld or not np.isfinite([found.low, found.high]).all())
    return found


def settled(summary: record.Summary) -> record.Summary:
    """No specimen is sounder than its fit, and a fit that failed calls nothing."""
    if summary.verdict == "fail":
        summary = structs.replace(summary, calls={})
    for each in summary.specimens.values():
        each.verdict = verdict([each.verdict, summary.verdict])
        if each.verdict == "fail":
            each.call = None
    return summary

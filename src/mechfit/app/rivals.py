"""The studies that a comparison sets against each other."""

import dataclasses
import re
from collections.abc import Collection, Sequence

from mechfit import InputError
from mechfit.app.changes import Change, changed
from mechfit.app.plan import Models, Plan, work_out
from mechfit.app.study import Study

_LONGEST_NAME = 80


def plans(study: Study, changes: Sequence[Change], models: Models) -> dict[str, Plan]:
    """The present one, and one for each change. Each has a name that can be a file's."""
    if not changes or any(each.do not in ("model", "option") for each in changes):
        raise InputError("Tick at least one model to set against the present one.")
    present = work_out(study, models)
    if present.obstacle:
        raise InputError(present.obstacle)
    model = present.experiments[0].model
    options = ", ".join(f"{name}={value}" for name, value in present.options[model].items())
    found = {_free_name(f"{model} {options}", []): present}
    for change in changes:
        words = change.value if change.do == "model" else f"{change.model} {change.name}={change.value}"
        found[_free_name(words, found)] = work_out(changed(study, [change], models), models)
    return found


def _free_name(words: str, taken: Collection[str]) -> str:
    name = re.sub(r"[^\w =,+-]", "_", words)[:_LONGEST_NAME].strip()
    while name.casefold() in map(str.casefold, taken):
        name += "+"
    return name


def bare(plan: Plan) -> Plan:
    """Without anything that names an unknown."""
    return dataclasses.replace(plan, priors={}, pool=[], shared=[])


def confined(plan: Plan, unknowns: Collection[str]) -> Plan:
    """Without what names an unknown that its model lacks. A prior may be for one experiment: offset[a]."""
    return dataclasses.replace(
        plan,
        priors={key: prior for key, prior in plan.priors.items() if key.partition("[")[0] in unknowns},
        pool=[name for name in plan.pool if name in unknowns],
        shared=[name for name in plan.shared if name in unknowns],
    )

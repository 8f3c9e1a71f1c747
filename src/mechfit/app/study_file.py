"""The study file that says what a plan says."""

from collections.abc import Mapping

import tomli_w

from mechfit import InputError
from mechfit.app.plan import Entry, Plan, fields_of

_HEADER = "# mechfit app writes this file at every change. To repeat the fit: mechfit run study.toml\n"


def text(plan: Plan, up: str = "") -> str:
    """`up` leads from the study file's folder to the project's."""
    if plan.obstacle:
        raise InputError(plan.obstacle)
    by = ["group", *plan.columns] if plan.has_file_groups else plan.columns
    # The options of a single model are written once, and those of several with each experiment.
    general = next(iter(plan.options.values())) if len(plan.options) == 1 else {}
    tables = {
        "by": ",".join(by),
        "reference": plan.reference,
        "shared": plan.shared,
        "pool": plan.pool,
        "energy": plan.energy,
        "budget": float(plan.budget) if plan.budget else None,
        "settings": general,
        "priors": plan.priors,
        "experiments": {each.name: _experiment(plan, each, general, up) for each in plan.experiments},
        "controls": {each.name: {"data": up + each.path} | each.all_settings for each in plan.controls},
    }
    return _HEADER + tomli_w.dumps({key: value for key, value in tables.items() if value})


def _experiment(plan: Plan, entry: Entry, general: Mapping[str, str], up: str) -> dict[str, object]:
    table: dict[str, object] = {"data": up + entry.path, "model": plan.models[entry.model].reference}
    if entry.group:
        table["group"] = entry.group
    if not general:
        table |= plan.options[entry.model]
    fields = fields_of(plan.models, entry.model)
    for name, value in entry.settings.items():
        table[name] = up + value if fields[name].kind == "file" else value
    if entry.parts:
        table["parts"] = entry.parts
    return table

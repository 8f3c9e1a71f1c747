"""A study of project.json's format 1, in today's form.

That format knew the reference by its name, and one experiment of a file by a name in a setting's brackets.
"""

from msgspec import Struct

from mechfit.app.study import Reference, Run, Study, items


class Format1Study(Struct, forbid_unknown_fields=True):
    runs: list[Run] = []
    options: dict[str, dict[str, str]] = {}
    priors: dict[str, str] = {}
    by: str = ""
    reference: str = ""
    shared: list[str] = []
    pool: list[str] = []
    energy: str = ""
    budget: str = ""


def from_format_1(old: Format1Study) -> Study:
    columns = [key for key in items(old.by) if key != "file"]
    for run in old.runs:
        _separate_parts(run, divided=bool(columns))
        if "file" in items(old.by):
            run.group = run.name
    return Study(
        runs=old.runs,
        options=old.options,
        priors=old.priors,
        by=",".join(columns),
        reference=_reference(old, divided=bool(columns)),
        shared=old.shared,
        pool=old.pool,
        energy=old.energy,
        budget=old.budget,
    )


def _separate_parts(run: Run, *, divided: bool) -> None:
    """A table's part had its file's name before its label. The run of a calorimeter's project had not."""
    is_project = "itc" in run.suits and not divided
    for key in [key for key in run.settings if key.endswith("]")]:
        name, _, target = key.removesuffix("]").partition("[")
        label = target if is_project else target.removeprefix(f"{run.name} ")
        run.parts.setdefault(label, {})[name] = run.settings.pop(key)


def _reference(old: Format1Study, *, divided: bool) -> Reference | None:
    """None if no file is in a group of that name any more, in which case the first group was taken."""
    named = {value for run in old.runs for value in run.settings.values()}
    fitted = [run for run in old.runs if run.ticked and run.model and run.path not in named]
    if not old.reference or not old.runs:
        return None
    if not divided:
        members = (run for run in [*fitted, *old.runs] if (run.group or run.name) == old.reference)
        return next((Reference(run.path) for run in members), None)
    groups = {run.group or run.name: run.path for run in fitted}
    if any(run.group for run in fitted) and len(groups) > 1:
        for group in sorted(groups, key=len, reverse=True):
            if old.reference.startswith(f"{group} "):
                return Reference(groups[group], old.reference.removeprefix(f"{group} "))
        return None
    return Reference((fitted or old.runs)[0].path, old.reference)

"""From files to experiments and their groups: one file may be divided, and several pieced together."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, cast

from mechfit.data.layout import items
from mechfit.errors import InputError, listed, unknown
from mechfit.inputs.addresses import Address
from mechfit.inputs.settings import known_settings, reaching
from mechfit.inputs.sources import Opened, Source, conditions, is_piece, joined, opened
from mechfit.keys import Key
from mechfit.language.model import Model
from mechfit.remedies import Argument, Drop, Question, Remedy


class Stated(NamedTuple):
    """An experiment whose record is yet to be built."""

    model: Model
    source: Source | Opened
    group: str = ""
    aliases: tuple[str, ...] = ()


def groups_of(
    models: Mapping[str, Model], settings: Mapping[str, object], by: str
) -> tuple[dict[str, object], dict[str, str]]:
    """The settings but for `group`, and each source's group where a whole source has one."""
    if any("group" in known_settings(model) for model in models.values()):
        return dict(settings), {}
    given = {
        Key(key).label: str(value).strip() for key, value in settings.items() if Key(key).name == "group"
    }
    rest = {key: value for key, value in settings.items() if Key(key).name != "group"}
    if given and "group" not in items(by):
        raise InputError(
            "The setting group is used only when the files are fitted by their groups.",
            Remedy.of("To do that", Argument("by", ",".join([*items(by), "group"]))),
            Remedy.of("To fit them as one sample", *(Drop("group", name) for name in given)),
        )
    for name in given:
        if name and name not in models:
            raise unknown("experiment", name, models)
    if "file" in items(by) and len(models) > 1:
        return rest, {name: name for name in models}
    if not given:
        return rest, {}
    groups = {name: given.get(name, given.get("", "")) for name in models}
    lacking = [name for name, group in groups.items() if not group]
    if lacking:
        questions = [Question("group", "NAME", target=name) for name in lacking]
        raise InputError(f"{listed(lacking)} is in no group.", Remedy.of("", *questions))
    return rest, groups


def divided(
    models: Mapping[str, Model],
    sources: Mapping[str, Source],
    settings: Mapping[str, object],
    by: str,
    groups: Mapping[str, str],
    refused: dict[str, InputError] | None = None,
) -> dict[str, Stated]:
    """A part of a file is named after its group, and after the file too if there are several.

    The runs of a project keep their own names.
    """
    columns = [key for key in items(by) if not (groups and key in ("file", "group"))]
    found: dict[str, Stated] = {}
    for name, source in sources.items():
        model = models[name]
        whole = groups.get(name, "")
        address = Address.of(name)
        if not isinstance(source, str | Path):
            if columns:
                raise InputError(
                    f"{name} is a record, and has no column {columns[0]}.",
                    Remedy.of("To make each of several records a group", Argument("by", "file")),
                )
            found[name] = Stated(model, source, whole, (whole, address) if whole else (address,))
            continue
        parts = opened(model, source, reaching((whole, address, name), model, settings), columns, refused)
        for each in parts:
            run = each.reading.name
            if run and len(parts) > 1:
                own = f"{name} {run}" if run in found or run in sources else run
            elif each.group and len(sources) == 1:
                own = each.part
            else:
                own = f"{name} {each.part}".strip()
            while own in found or (own != name and own in sources):
                own += "'"
            group = f"{whole} {each.group}".strip()
            of_part = Address.of(name, each.label)
            aliases = group, address, name, of_part, run, f"{name} {each.part}".strip()
            found[own] = Stated(model, each, group, tuple(dict.fromkeys(filter(None, aliases))))
    return found


def pieced(stated: Mapping[str, Stated], settings: Mapping[str, object]) -> dict[str, Stated]:
    """Files of one molecule or one sensor each are one experiment, if they were measured alike."""
    alike: dict[object, list[str]] = {}
    for name, (model, source, group, aliases) in stated.items():
        key: object = name
        if isinstance(source, Opened) and is_piece(model.record, source):
            own = reaching((*aliases, name), model, settings)
            own.pop("layout", None)  # each plate may have its own
            key = model, group, repr(own), conditions(model.record, source)
        alike.setdefault(key, []).append(name)
    found = {}
    for first, *others in alike.values():
        each = stated[first]
        if others:
            pieces = [cast(Opened, stated[name].source) for name in (first, *others)]
            aliases = tuple(n for name in (first, *others) for n in (*stated[name].aliases, name))
            each = each._replace(source=joined(each.model.record, pieces), aliases=aliases)
        found[f"{first} and {len(others)} more" if others else first] = each
    return found

"""The controls that experiments name in their settings, such as a titration's blank."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from mechfit.errors import InputError
from mechfit.inputs.addresses import Address
from mechfit.inputs.grouping import Stated
from mechfit.inputs.settings import known_settings, reaching
from mechfit.inputs.sources import Source
from mechfit.keys import Key
from mechfit.language.model import Model


@dataclass
class Linked:
    """By their names, the experiments and then their controls."""

    stated: dict[str, Stated]
    settings: dict[str, dict[str, object]]  # those that reach each
    links: dict[str, dict[str, int]]  # for each kind of control that it has or is, that control's number
    controls: list[str] = field(default_factory=list)


def named(
    models: Mapping[str, Model], settings: Mapping[str, object]
) -> tuple[dict[str, object], dict[Path, str]]:
    """The settings but for `control[NAME]=FILE`, and the name that those give to each file."""
    if any("control" in known_settings(model) for model in models.values()):
        return dict(settings), {}
    rest: dict[str, object] = {}
    names: dict[Path, str] = {}
    for spelled, value in settings.items():
        key = Key(spelled)
        if key.name != "control" or not key.label:
            rest[spelled] = value
            continue
        first = names.setdefault(Path(str(value)).resolve(), key.label)
        if first != key.label:
            raise InputError(f"The controls {first} and {key.label} are the same file. Keep one of them.")
    return rest, names


def linked(stated: Mapping[str, Stated], settings: Mapping[str, object], names: Mapping[Path, str]) -> Linked:
    """A control that several experiments name is added once. `names` are those given to controls' files."""
    own = {name: reaching((*each.aliases, name), each.model, settings) for name, each in stated.items()}
    found = Linked(dict(stated), own, {name: {} for name in stated})
    numbers: dict[tuple[str, Path | int], int] = {}
    for name, each in stated.items():
        for link in each.model.controls:
            if link not in own[name]:
                continue
            source = cast(Source, own[name][link])
            identity = Path(source).resolve() if isinstance(source, str | Path) else id(source)
            if (link, identity) not in numbers:
                given = names.get(identity, "") if isinstance(identity, Path) else ""
                numbers[link, identity] = _add(found, name, link, given, settings)
            found.links[name][link] = numbers[link, identity]
    used = {identity for _, identity in numbers}
    for path, name in names.items():
        if path not in used:
            raise InputError(f"No experiment has {name} as its control. Give its file to one, or remove it.")
    return found


def _add(found: Linked, user: str, link: str, given: str, settings: Mapping[str, object]) -> int:
    """Add the control that the experiment `user` names, perhaps under a `given` name. Returns its number."""
    model = found.stated[user].model
    source = cast(Source, found.settings[user][link])
    number = len(found.controls) + 1
    name = given or (Path(source).stem if isinstance(source, str | Path) else link)
    if name in found.stated:
        name = f"{name} ({link} {number})"
    aliases = (Address.of(given),) if given else ()
    # Unless it is described by itself, it was run like the first experiment that names it.
    conditions = {} if given else model.record.units("condition")
    alike = {
        setting: value
        for setting, value in found.settings[user].items()
        if setting in conditions or setting.startswith(f"{link}_")
    }
    found.controls.append(name)
    found.stated[name] = Stated(model.controls[link], source, aliases=aliases)
    found.settings[name] = alike | reaching([*aliases, name], model.controls[link], settings, over=alike)
    found.links[name] = {link: number}
    return number

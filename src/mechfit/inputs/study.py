"""A study file: the arguments of one fit, with a table for each experiment. See docs/how-to/studies.md."""

import tomllib
from pathlib import Path
from typing import Any

from mechfit.data.record import family_of
from mechfit.errors import InputError, unknown
from mechfit.inputs.addresses import Address
from mechfit.inputs.catalogue import find_model
from mechfit.keys import Key

_LARGEST = 1_000_000
_KEYS: dict[str, Any] = {
    "model": str,
    "experiments": dict,
    "controls": dict,
    "settings": dict,
    "priors": dict,
    "pool": str | list,
    "by": str,
    "reference": str | int | float,
    "shared": str | list,
    "backend": str | list,
    "budget": int | float,
    "sweep": bool | dict,
    "frequentist": bool,
    "energy": str,
} | dict.fromkeys(["seed", "chains", "ess"], int)


def arguments(path: Path) -> dict[str, Any]:
    """The keywords for `fit`. Paths in the file are relative to it."""
    try:
        if path.stat().st_size > _LARGEST:
            raise InputError("It holds over 1 MB, the limit for a study file. Give the .toml file.")
        return stated(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent)
    except OSError as error:
        raise InputError(f"Cannot open the study {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: This is not UTF-8 text. Save it as that.") from None
    except tomllib.TOMLDecodeError as error:
        hint = "Put text, and a number with its unit, in quotes: cell = '50 uM'."
        raise InputError(f"{path}: This is not valid TOML: {error}. {hint}") from None
    except InputError as error:
        raise error.within(path) from None


def stated(study: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The same, from the file's tables, which are used up."""
    for key, value in study.items():
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
        if not isinstance(value, _KEYS[key]):
            raise InputError(
                f"{key} = {value!r} is the wrong kind of value. See docs/how-to/studies.md for the format."
            )
    usual = study.pop("model", None)
    settings = study.pop("settings", {})
    models = {}
    data = {}
    for name, own in study.pop("experiments", {}).items():
        own = dict(own) if isinstance(own, dict) else {"data": own}
        file = own.pop("data", None)
        model = own.pop("model", usual)
        if not isinstance(file, str) or not isinstance(model, str):
            raise InputError(
                f"The experiment {name} needs data = 'FILE' and, here or at the top, model = 'NAME'."
            )
        data[name] = folder / file
        models[name] = find_model(folder / model if ".py" in model else model)
        settings |= _of_an_experiment(name, own)
    for name, own in study.pop("controls", {}).items():
        if not isinstance(own, dict) or not isinstance(own.get("data"), str):
            raise InputError(f"The control {name} needs data = 'FILE'.")
        if name in data:
            raise InputError(f"{name} is the name of an experiment and of a control. Rename one.")
        settings[f"control[{name}]"] = str(folder / own.pop("data"))
        settings |= _given_to(Address.of(name), own)
    if not data:
        raise InputError("It lists no experiment. Add [experiments.NAME] with data = 'FILE' under it.")
    files = {
        link for model in models.values() for link in (*model.controls, *family_of(model.record).intake.files)
    }
    settings = {key: str(folder / str(v)) if Key(key).name in files else v for key, v in settings.items()}
    return study | {"model": models, "data": data, "settings": settings}


def _of_an_experiment(name: str, table: dict[str, Any]) -> dict[str, Any]:
    parts = table.pop("parts") if isinstance(table.get("parts"), dict) else {}
    settings = {str(Key.of("group", name)): table.pop("group")} if "group" in table else {}
    settings |= _given_to(Address.of(name), table)
    for part, own in parts.items():
        if not isinstance(own, dict):
            raise InputError(f"The part {part} of {name} needs a table: [experiments.NAME.parts.PART].")
        settings |= _given_to(Address.of(name, part), own)
    return settings


def _given_to(address: Address, settings: dict[str, Any]) -> dict[str, Any]:
    return {str(Key.of(name, address)): value for name, value in settings.items()}

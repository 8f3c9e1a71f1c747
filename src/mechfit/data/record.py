"""One experiment's data: columns from a table, conditions and options."""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self, dataclass_transform, get_type_hints

import jax
import numpy as np

from mechfit import units
from mechfit.data import table
from mechfit.errors import InputError, listed
from mechfit.options import Option

_NO_DEFAULT: Any = dataclasses.MISSING


def column(unit: str = "") -> Any:
    """A record's field that is read from the table's column of the same name, and converted to `unit`."""
    return dataclasses.field(metadata={"role": "column", "unit": unit})


def condition(unit: str = "", *, default: float = _NO_DEFAULT, about: str = "") -> Any:
    """A record's field that holds one number in `unit`, given by the file or by a setting."""
    return dataclasses.field(default=default, metadata={"role": "condition", "unit": unit, "about": about})


@dataclasses.dataclass
class Reading:
    """What a file gave: field values in the record's units, and anything that had to be assumed."""

    fields: dict[str, Any]
    notes: list[str] = dataclasses.field(default_factory=list)


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(column, condition))
@dataclasses.dataclass(frozen=True, eq=False)
class Record:
    """Subclass this and list the fields. Any that is not a `column` or a `condition` is an option."""

    reader_settings: ClassVar[Mapping[str, str]] = table.SETTINGS

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(cls, frozen=True, eq=False, kw_only=True)
        _register(cls)

    def __post_init__(self) -> None:
        for name in self.units():
            try:
                value = np.asarray(getattr(self, name), dtype=float)
            except (TypeError, ValueError):
                value = np.array(np.nan)
            if not np.all(np.isfinite(value)):
                raise InputError(f"{name} must hold finite numbers only. Remove or correct the others.")
            object.__setattr__(self, name, value)

    @classmethod
    def units(cls, role: str | None = None) -> dict[str, str]:
        """The unit of each numerical field, or of those that are a "column" or a "condition"."""
        fields = [field for field in dataclasses.fields(cls) if "role" in field.metadata]
        return {
            field.name: field.metadata["unit"] for field in fields if role in (None, field.metadata["role"])
        }

    @classmethod
    def described(cls, condition: str) -> tuple[str, str]:
        """A condition's default and meaning, in words."""
        field = cls.__dataclass_fields__[condition]
        return "" if field.default is _NO_DEFAULT else f"default {field.default}", field.metadata["about"]

    @classmethod
    def options(cls) -> dict[str, Option]:
        hints = get_type_hints(cls, include_extras=True)
        fields = [field for field in dataclasses.fields(cls) if "role" not in field.metadata]
        return {field.name: Option.declared(field.name, hints[field.name], field.default) for field in fields}

    @classmethod
    def read(cls, path: Path, settings: Mapping[str, str]) -> Reading:
        """Override this for an instrument's own format. `settings` holds those in `reader_settings`."""
        return Reading(*table.read_columns(table.open_sheet(path, settings), cls.units("column"), settings))

    @classmethod
    def parse(cls, settings: Mapping[str, object]) -> dict[str, Any]:
        """The fields that `settings` give."""
        conditions, options = cls.units("condition"), cls.options()
        return {
            name: options[name].parse(given)
            if name in options
            else units.quantity(name, given, conditions[name])
            for name, given in settings.items()
            if name in options or name in conditions
        }

    @classmethod
    def build(cls, fields: Mapping[str, Any]) -> Self:
        missing = [
            f.name for f in dataclasses.fields(cls) if f.name not in fields and f.default is _NO_DEFAULT
        ]
        if missing:
            remedy = " ".join(f"--set {name}=<number>{cls.units().get(name, '')}" for name in missing)
            raise InputError(
                f"The {listed(missing)} must be given: add {remedy} (or any other fitting unit)."
            )
        return cls(**fields)

    @property
    def rows(self) -> int | None:
        lengths = [len(value) for name in self.units("column") if np.ndim(value := getattr(self, name))]
        return lengths[0] if lengths else None

    def padded(self) -> Self:
        """This record with rows added that change nothing, so that experiments can share a shape."""
        return self


def _flatten(record: Record) -> tuple[tuple, tuple]:
    numbers = tuple(record.units())
    options = tuple((name, value) for name, value in vars(record).items() if name not in numbers)
    return tuple(getattr(record, name) for name in numbers), (numbers, options)


def _rebuild(cls: type, structure: tuple, leaves: Any) -> Any:
    record: Any = object.__new__(cls)
    vars(record).update([*zip(structure[0], leaves, strict=True), *structure[1]])
    return record


def _register(cls: type) -> None:
    jax.tree_util.register_pytree_node(cls, _flatten, functools.partial(_rebuild, cls))


_register(Record)

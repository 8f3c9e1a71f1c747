"""One experiment's data: columns from a table, conditions and options."""

import copy
import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self, dataclass_transform, get_type_hints

import jax
import numpy as np

import mechfit.runtime.jax_setup  # noqa: F401
from mechfit.data import units
from mechfit.data.family import Family
from mechfit.data.options import Option
from mechfit.data.sizes import size_for
from mechfit.data.wanted import Wanted
from mechfit.errors import InputError, listed, unknown
from mechfit.remedies import Question, Remedy

_NO_DEFAULT: Any = dataclasses.MISSING


def column(unit: str = "", *, default: None = _NO_DEFAULT) -> Any:
    """A record's field that is read from the table's column of the same name, and converted to `unit`.

    With `default=None` the table may lack it.
    """
    return dataclasses.field(default=default, metadata={"role": "column", "unit": unit})


def text_column(*, default: None = _NO_DEFAULT) -> Any:
    """A record's field that is read from a column of names, such as those of samples.

    The model sees each row's place among `record.names_in(field)`, as a whole number from zero.
    """
    return dataclasses.field(default=default, metadata={"role": "column", "unit": "", "is_text": True})


def condition(
    unit: str = "", *, default: float | tuple[float, ...] | None = _NO_DEFAULT, about: str = ""
) -> Any:
    """A record's field that holds one number in `unit`, given by the file or by a setting.

    If the default is a tuple it holds a list, written like `1,0.5,2mM`.
    """
    return dataclasses.field(default=default, metadata={"role": "condition", "unit": unit, "about": about})


def internal(role: Literal["numbers", "derived", "link", "attachment"], default: Any = None) -> Any:
    """A field that no setting gives. A model sees `numbers` and a `link`; only its checks and panels see an
    `attachment`. What is `derived` are numbers that the record works out afresh from its other fields."""
    return dataclasses.field(default=default, metadata={"role": role, "unit": ""})


@dataclass_transform(
    frozen_default=True, kw_only_default=True, field_specifiers=(column, text_column, condition)
)
@dataclasses.dataclass(frozen=True, eq=False)
class Record:
    """One experiment's data. Subclass it; any field that is not a `column` or a `condition` is an option."""

    __family__: ClassVar[Family[Any]] = Family()  # so named that no column can hide it
    _takes_padding: ClassVar[bool] = False  # no built-in model of it is changed if it is `_lengthened`

    _names: tuple[tuple[str, tuple[str, ...]], ...] = internal("link", ())  # of each column of text

    def __init_subclass__(cls, family: Family[Any] | None = None) -> None:
        if family is not None:
            cls.__family__ = family
        dataclasses.dataclass(cls, frozen=True, eq=False, kw_only=True)
        _register(cls)

    def __post_init__(self) -> None:
        for name in self.numbers():
            if name in text_columns(type(self)):
                self._number(name)
                continue
            try:
                value = np.asarray(getattr(self, name), dtype=float)
            except (TypeError, ValueError):
                value = np.array(np.nan)
            if not np.all(np.isfinite(value)):
                raise InputError(f"{name} must hold finite numbers only. Remove or correct the others.")
            object.__setattr__(self, name, value)

    def _number(self, column: str) -> None:
        """Names become their places, in the order in which they first appear."""
        given = np.asarray(getattr(self, column))
        names = dict(self._names)
        if column not in names or given.dtype.kind not in "iu":
            places: dict[str, int] = {}
            given = np.array([places.setdefault(str(each), len(places)) for each in given.ravel()], int)
            names[column] = tuple(places)
        object.__setattr__(self, column, given)
        object.__setattr__(self, "_names", tuple(names.items()))

    def names_in(self, column: str) -> tuple[str, ...]:
        """The different names in a column of text. Give them as the labels of a quantity's `dims`."""
        names = dict(self._names)
        if column not in names:
            raise unknown("column of text", column, names)
        return names[column]

    @classmethod
    def units(cls, role: str | None = None) -> dict[str, str]:
        """The unit of each numerical field, or of those that are a "column" or a "condition"."""
        return dict(_units(cls, role))  # type: ignore[arg-type]

    def numbers(self) -> dict[str, Any]:
        """The numerical fields, but for optional ones that were not given."""
        return {
            name: getattr(self, name)
            for name in self.units()
            if not (getattr(self, name) is None and self.__dataclass_fields__[name].default is None)
        }

    @classmethod
    def described(cls, condition: str) -> tuple[str, str]:
        """A condition's default and meaning, in words."""
        field = cls.__dataclass_fields__[condition]
        default = {_NO_DEFAULT: "", None: "optional"}.get(field.default, f"default {field.default}")
        return default, field.metadata["about"]

    @classmethod
    def options(cls) -> dict[str, Option]:
        return dict(_options(cls))  # type: ignore[arg-type]

    @classmethod
    def parse(cls, settings: Mapping[str, object]) -> dict[str, Any]:
        """The fields that `settings` give."""
        options = cls.options()
        fields = {name: options[name].parse(given) for name, given in settings.items() if name in options}
        given = {name: unit for name, unit in cls.units("condition").items() if name in settings}
        units.refuse_two_masses({name: (units.unit_of(settings[name]), unit) for name, unit in given.items()})
        for name, unit in given.items():
            read = units.quantity if name in declared(cls).conditions else units.quantities
            fields[name] = read(name, settings[name], unit, settings.get("molar_mass"))
        return fields

    @classmethod
    def build(cls, fields: Mapping[str, Any]) -> Self:
        needed = (field.name for field in dataclasses.fields(cls) if field.default is _NO_DEFAULT)
        cls.demand([name for name in needed if name not in fields])
        return cls(**fields)

    @classmethod
    def demand(cls, missing: Sequence[str]) -> None:
        if missing:
            questions = [Question(name, f"1{cls.units().get(name, '')}") for name in missing]
            raise InputError(f"The {listed(missing)} must be given.", Remedy.of("", *questions))

    @property
    def rows(self) -> int | None:
        columns = (getattr(self, name) for name in self.units("column"))
        return next((len(values) for values in columns if np.ndim(values)), None)

    def padded(self) -> Self:
        """This record with rows added that change nothing, so that experiments can share a shape."""
        return self

    def _lengthened(self, longest: int) -> Self:
        """To one of the usual sizes, in a fit whose `longest` experiment has so many rows."""
        return self._repeating_last_row(size_for(self.rows or 0, longest))

    def _repeating_last_row(self, rows: int) -> Self:
        longer = copy.copy(self)
        for name, values in self.numbers().items():
            if name in self.units("column") and np.ndim(values):
                vars(longer)[name] = np.take(values, np.arange(rows), axis=0, mode="clip")
        return longer


# A batch asks for these some hundred times for each sample.
@functools.lru_cache(256)
def _units(kind: type[Record], role: str | None) -> dict[str, str]:
    roles = [role] if role else ["column", "condition", "numbers", "derived"]
    return {f.name: f.metadata["unit"] for f in dataclasses.fields(kind) if f.metadata.get("role") in roles}


@functools.lru_cache(64)
def _options(kind: type[Record]) -> dict[str, Option]:
    hints = get_type_hints(kind, include_extras=True)
    fields = [field for field in dataclasses.fields(kind) if "role" not in field.metadata]
    return {field.name: Option.declared(field.name, hints[field.name], field.default) for field in fields}


def text_columns(kind: type[Record]) -> list[str]:
    return [each.name for each in dataclasses.fields(kind) if each.metadata.get("is_text")]


def as_tabulated(record: Record) -> dict[str, Any]:
    """Its numerical fields, with the names themselves in a column of text."""
    numbers = record.numbers()
    return numbers | {column: np.array(names, object)[numbers[column]] for column, names in record._names}


def with_names_of[R: Record](record: R, everyone: Sequence[Record]) -> R:
    """With its columns of text numbered among the names of all these records, so that results line up."""
    alike = copy.copy(record)
    shared = {}
    for column, own in record._names:
        names = tuple(dict.fromkeys(name for each in everyone for name in dict(each._names).get(column, ())))
        vars(alike)[column] = np.array([names.index(name) for name in own])[getattr(record, column)]
        shared[column] = names
    vars(alike)["_names"] = tuple(shared.items())
    return alike


def declared(kind: type[Record]) -> Wanted:
    """What the record's fields ask of a file."""
    fields = kind.__dataclass_fields__
    names = text_columns(kind)
    columns = {name: unit for name, unit in kind.units("column").items() if name not in names}
    conditions = kind.units("condition")
    return Wanted(
        columns=columns,
        names={name: re.escape(name) for name in names},
        optional=[name for name in kind.units("column") if fields[name].default is None],
        conditions={
            name: unit for name, unit in conditions.items() if not isinstance(fields[name].default, tuple)
        },
        headed=[name for name, unit in list(columns.items())[:-1] if re.fullmatch("[pnum]?M", unit)],
    )


def fields_for(kind: type[Record], record: Record) -> dict[str, Any] | None:
    """The fields of a record for another class, or None if they do not suit that.

    Two models may each declare the same record. One may have further conditions, if those are not given.
    """
    ours = record.units()
    theirs = kind.units()
    if record.units("column") != kind.units("column"):
        return None
    if any(ours[name] != theirs[name] for name in ours.keys() & theirs.keys()):
        return None
    found = {}
    for field in dataclasses.fields(record):
        value = getattr(record, field.name)
        if field.name in kind.__dataclass_fields__:
            found[field.name] = value
        elif value is not field.default and field.metadata.get("role") != "derived":
            return None
    return found


def family_of[R: Record](record: R | type[R]) -> Family[R]:
    return record.__family__


def _flatten(record: Record) -> tuple[tuple, tuple]:
    numbers = tuple(record.units())
    options = tuple(
        (field.name, getattr(record, field.name))
        for field in dataclasses.fields(record)
        if field.metadata.get("role") in (None, "link")
    )
    return tuple(getattr(record, name) for name in numbers), (numbers, options)


def _rebuild(cls: type, structure: tuple, leaves: Any) -> Any:
    record: Any = object.__new__(cls)
    vars(record).update([*zip(structure[0], leaves, strict=True), *structure[1]])
    return record


def _register(cls: type) -> None:
    jax.tree_util.register_pytree_node(cls, _flatten, functools.partial(_rebuild, cls))


_register(Record)


class Buffered(Record):
    """The record of an experiment in solution."""

    pH: Any = condition(default=None, about="if given, the experiments of a fit must agree in it")


class BindingRecord(Buffered):
    """The record of an experiment on a binding reaction. It adds the settings `reaction` and `pH`."""

    reaction: Annotated[str, "a name; experiments share a reaction's constants if they give the same"] = ""
    _ending: str | None = internal("link")  # of the reaction's quantities' names, if not its own name

    def __post_init__(self) -> None:
        super().__post_init__()
        if not f"_{self.reaction}".isidentifier():
            raise InputError(
                f"{self.reaction!r} cannot name a reaction. Use letters, digits and underscores."
            )

    def ending(self) -> str:
        """What is added to the names of the reaction's quantities, so that no other reaction shares them."""
        if self._ending is not None:
            return self._ending
        return f"_{self.reaction}" if self.reaction else ""

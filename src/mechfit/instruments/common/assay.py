"""The record that the assays build on: how it reads a table, and what its concentrations are worth."""

import dataclasses
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from mechfit.data import table, units
from mechfit.data.reading import Reading
from mechfit.data.record import Buffered, condition
from mechfit.data.roles import Role
from mechfit.errors import InputError
from mechfit.findings import Finding
from mechfit.instruments.common import headings, policy
from mechfit.instruments.common.chemistry import CONCENTRATIONS, stock_factor
from mechfit.language.continuous import LogNormal
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder
from mechfit.remedies import Drop, Remedy, Setting

SETTINGS = table.SETTINGS | {
    "unit": "the unit of concentrations or temperatures for which the file gives none: nM",
    "highest": "for a simulation, the top of the series",
}
HEADED = SETTINGS | {"headings": "what the concentrations that head a table's columns are of"}
FEWEST_POINTS = 4


class Assay(Buffered):
    reader_settings: ClassVar = SETTINGS
    design_settings: ClassVar[tuple[str, ...]] = ("highest",)
    _synonyms: ClassVar[Mapping[str, str]] = {}
    _series: ClassVar[str] = ""  # the column that a design varies
    _headed: ClassVar[tuple[str, ...]] = ()  # the columns that a wide table may give as its headings

    def __post_init__(self) -> None:
        super().__post_init__()
        columns = {name: own for name, own in self.numbers().items() if name in self.units("column")}
        if len({each.shape for each in columns.values()}) > 1 or any(c.ndim != 1 for c in columns.values()):
            raise InputError(f"{', '.join(columns)} must each have one value for every measurement.")
        if (self.rows or 0) < FEWEST_POINTS:
            raise InputError(f"It has {self.rows} measurements, and a fit needs at least {FEWEST_POINTS}.")
        for name, value in self.numbers().items():
            unit = self.units()[name]
            if unit in ("uM", "M") and np.any(value < 0):
                raise InputError(f"{name} is {value.min():g} {unit}, and cannot be below zero. Correct it.")
            if unit == "K" and not np.all((value > 240) & (value < 430)):
                raise InputError(
                    f"The {name} is {value.flat[np.argmax(np.abs(value - 335))]:g} K, at which no solution "
                    "is liquid. If it is in °C, write degC in the header or after the number.",
                    Remedy.of("For a column whose header has no unit", Setting("unit", "degC")),
                )

    def _set(self, **fields: Any) -> None:
        vars(self).update(fields)

    @classmethod
    def _table(
        cls,
        path: Path,
        settings: Mapping[str, str],
        wanted: Mapping[str, str | tuple[str, ...]],
        *,
        optional: Collection[str] = (),
        names: Collection[str] = (),
        wide: bool = False,
    ) -> table.Part:
        """The last of `wanted` may have any heading if it is alone, or if the table may be `wide`."""
        refuse_idle(settings, cls.design_settings, "is for a simulation")

        def read(settings: Mapping[str, str], optional: Collection[str]) -> table.Part:
            return table.read(
                path,
                wanted,
                settings,
                optional=optional,
                conditions=cls._single_conditions(),
                names=names,
                synonyms=cls._synonyms,
                unit=units.plain(settings.get("unit", "")),
                plain=["ppm"],
            )

        def headed(part: table.Part) -> table.Part | None:
            return headings.as_column(part, {name: cls.units()[name] for name in cls._headed}, settings)

        def is_whole(part: table.Part) -> bool:
            filled = headed(part)
            one_kind = wide or len(set(part.titles)) == 1 or filled is not None
            return one_kind and wanted.keys() <= {*optional, *(filled or part).columns}

        pooled = {**settings, "ignore": f"{settings.get('ignore', '')},column"}
        try:
            part = read(pooled if "headings" in settings else settings, optional)
        except table.NotFound as first:
            try:
                part = read(pooled, [*optional, *cls._headed])
            except table.NotFound:
                raise first from None
            except table.Divided as several:
                raise several if all(map(is_whole, several.parts)) else first from None
            if not is_whole(part):
                raise first from None
        if not (whole := headed(part)):
            refuse_idle(settings, ["headings"], "is for columns that are headed like 5 uM")
        return whole or part

    @classmethod
    def designed(cls, fields: Mapping[str, Any], settings: Mapping[str, object]) -> Mapping[str, Any]:
        found = {name: each for name, each in fields.items() if name != "_raw"}
        if "highest" in settings:
            top = units.quantity("highest", settings["highest"], cls.units()[cls._series])
            found |= cls._up_to(found, top)
        return found

    @classmethod
    def _up_to(cls, fields: Mapping[str, Any], top: float) -> dict[str, Any]:
        return {cls._series: fields[cls._series] * top / np.max(fields[cls._series])}


class Stocked(Assay):
    concentration_error: Number = condition(
        "%", default=policy.CONCENTRATION_ERROR, about="standard error of each stated concentration"
    )
    concentration_errors: Annotated[Literal["stated", "none"], "none takes them as exact"] = "stated"
    stock: Annotated[str, "a name; experiments that give the same one share their titrant's error"] = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.concentration_error <= 0:
            exact = Setting("concentration_errors", "none"), Drop("concentration_error")
            raise InputError(
                "concentration_error must be above zero.", Remedy.of("To take them as exact", *exact)
            )

    def true(self, m: Recorder, name: str) -> Number:
        """The concentration `name` as it really is, with the error of its stock."""
        stated = getattr(self, name)
        prior = LogNormal(1.0, self.concentration_error / 100)
        if self.concentration_errors == "none":
            return stated
        if self.stock and name == self._series:
            return stated * stock_factor(m, self.stock, prior)
        return stated * m.nuisance(
            f"{name}_factor",
            prior,
            about=f"true over stated concentration of the {name}",
            group=CONCENTRATIONS,
            role=Role.CONCENTRATION,
            of=f"{name} stock",
        )


def magnitude(size: Any) -> np.ndarray:
    """The nearest power of two. Only that reaches the priors, as a signal's unit would."""
    return 2 ** np.round(np.log2(np.where(size > 0, size, 1.0)))


def refuse_idle(settings: Mapping[str, str], names: Collection[str], why: str) -> None:
    if idle := [name for name in names if name in settings]:
        raise InputError(f"The setting {idle[0]} {why}, and does not apply to this file. Drop it.")


def of_curves(part: table.Part, fields: dict[str, Any], *found: Finding) -> Reading:
    """For a table whose replicates have become curves, and whose gaps leave the others in their places."""
    if any(each.side.any() for each in part.qualifiers.values()):
        raise InputError(
            "This model cannot use a value that is only known to be beyond a limit. Write NA there."
        )
    plain = dataclasses.replace(part, replicate=np.zeros(1), has_gaps=False, qualifiers={})
    return Reading(fields | part.conditions, [*part.findings, *found], part=plain)

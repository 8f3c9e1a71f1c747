"""One calorimetric titration."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data import origin, table
from mechfit.data.record import Reading, Record, column, condition
from mechfit.errors import InputError
from mechfit.physics import perfusion

_PAD_TO = 4  # shots: little wasted arithmetic, and a quarter as many shapes to compile


class Titration(Record):
    volume: Array = column("uL")
    heat: Array = column("ucal")
    cell: Array = condition("uM", about="stated concentration in the cell")
    syringe: Array = condition("uM", about="stated concentration in the syringe")
    cell_volume: Array = condition("uL", about="working volume of the cell")
    temperature: Array = condition("K", about="temperature of the run")
    cell_error: Array = condition("%", default=10, about="standard error of the cell concentration")
    syringe_error: Array = condition("%", default=10, about="standard error of the syringe concentration")
    skip_first: Annotated[int | Literal["auto"], "shots not fitted; auto skips a small first one"] = "auto"
    leave_out: Annotated[tuple[int, ...], "other shots not fitted, counted from 1"] = ()
    noise: Annotated[Literal["robust", "gaussian"], "robust is Student-t, and withstands a bad shot"] = (
        "robust"
    )
    dilution: Annotated[perfusion.Dilution, "how each shot dilutes the cell"] = "discrete"
    heat_rule: Annotated[perfusion.HeatRule, "when a shot's overflow stops counting"] = "instant"

    reader_settings: ClassVar = {**table.SETTINGS, "heat_unit": "the unit of DH in a table from PEAQ"}

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.volume.ndim != 1 or self.volume.shape != self.heat.shape:
            raise InputError("volume and heat must each have one value for every shot.")
        for name in ("volume", "cell", "syringe", "cell_volume"):
            if np.any(getattr(self, name) <= 0):
                raise InputError(
                    f"{name} is {np.min(getattr(self, name)):g}, and must be above zero. Correct it."
                )
        if min(self.cell_error, self.syringe_error) <= 0:
            raise InputError(
                "A concentration's error must be above zero. To treat one as exact, fix it in uM, "
                "as in --prior 'syringe=Fixed(1000)'."
            )
        if not 250 <= self.temperature <= 430:
            raise InputError(
                f"The temperature, {self.temperature:g} K, is outside any calorimeter's range. "
                "Write it like --set temperature=25degC."
            )
        if not 1e-3 < self.volume.sum() / self.cell_volume < 1:
            raise InputError(
                f"The shots add up to {self.volume.sum():g} uL in a cell of {self.cell_volume:g} uL. "
                "Check the units of the volumes and of cell_volume, and the order of the columns."
            )
        shots = len(self.volume)
        skipped = 0 if self.skip_first == "auto" else self.skip_first
        if not all(1 <= shot <= shots for shot in self.leave_out) or skipped < 0:
            raise InputError(f"skip_first and leave_out must name shots from 1 to {shots}.")
        if len(set(range(skipped + 1, shots + 1)) - set(self.leave_out)) < 3:
            raise InputError(
                f"Fewer than 3 of the {shots} shots are left to fit. Check the file and skip_first."
            )

    @classmethod
    def read(cls, path: Path, settings: Mapping[str, str]) -> Reading:
        sheet = table.open_sheet(path, settings)
        if sheet.lines and sheet.lines[0].startswith("$"):
            raise InputError(
                "This is a raw thermogram. Give the integrated heats: a .DH or .DAT file, or a table."
            )
        if reading := origin.read_table(sheet, settings):
            return reading
        if "heat_unit" in settings:
            raise InputError(
                "heat_unit is for tables with a DH column. This file states its own unit; drop it."
            )
        if reading := origin.read_dh(sheet, settings):
            return reading
        if path.suffix.lower() == ".dh" and not table.find_grid(sheet, cls.units("column"), settings):
            raise InputError("It lacks the five lines of numbers that begin a .DH file. Export it again.")
        return Reading(*table.read_columns(sheet, cls.units("column"), settings, need_units=True))

    def padded(self) -> Self:
        padded = copy.copy(self)
        for name in self.units("column"):
            vars(padded)[name] = np.pad(getattr(self, name), (0, -len(self.volume) % _PAD_TO))
        return padded

    @property
    def used(self) -> Array:
        """Which shots are fitted. The others still dilute the cell."""
        shot = np.arange(1, len(self.volume) + 1)
        throwaway = self.volume[0] < 0.75 * self.volume[1]
        skipped = throwaway if self.skip_first == "auto" else self.skip_first
        return (self.volume > 0) & (jnp.asarray(shot) > skipped) & ~np.isin(shot, self.leave_out)

    @property
    def molar_ratio(self) -> Array:
        """Titrant over macromolecule after each shot, at the stated concentrations."""
        macromolecule, titrant = self.totals(self.cell, self.syringe)
        return titrant / macromolecule

    def totals(self, cell: Array, syringe: Array) -> tuple[Array, Array]:
        """Macromolecule and titrant in the cell after each shot, for the given starting concentrations."""
        kept, added = perfusion.dilution(self.volume, self.cell_volume, self.dilution)
        return cell * kept, syringe * added

    def heats(self, enthalpy: Array) -> Array:
        """Each shot's heat, from the sum of concentration x enthalpy over the complexes after it."""
        return perfusion.shot_heats(enthalpy, self.volume, self.cell_volume, self.heat_rule)

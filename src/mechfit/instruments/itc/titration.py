"""One calorimetric titration."""

import copy
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from jax import Array

from mechfit.data.record import BindingRecord, column, condition, internal
from mechfit.data.sizes import size_for
from mechfit.errors import InputError
from mechfit.instruments.itc import perfusion
from mechfit.instruments.itc.family import Calorimetry
from mechfit.instruments.itc.formats.integration import MOST_SHOTS, Thermogram
from mechfit.remedies import Drop, Question, Remedy, Setting

Noise = Literal["robust", "gaussian", "proportional"]
Errors = Literal["stated", "inferred", "none"]
Background = Literal["constant", "sloping", "curved", "held"]


class Titration(BindingRecord, family=Calorimetry()):
    """One calorimetric run: each shot's `volume` and `heat`, with the run's conditions and options."""

    volume: Array = column("uL")
    heat: Array = column("ucal")
    heat_error: Array | None = column("ucal", default=None)
    cell: Array | None = condition("uM", default=None, about="stated concentration in the cell")
    syringe: Array | None = condition("uM", default=None, about="stated concentration in the syringe")
    competitor: Array | None = condition("uM", default=None, about="of a second ligand in the cell")
    cell_volume: Array = condition("uL", about="working volume of the cell")
    temperature: Array = condition("K", about="temperature of the run")
    cell_error: Array = condition("%", default=10, about="standard error of the cell concentration")
    syringe_error: Array = condition("%", default=10, about="standard error of the syringe concentration")
    competitor_error: Array | None = condition("%", default=None, about="if not that of the cell")
    ionization: Array | None = condition(
        "kcal/mol", default=None, about="the buffer's enthalpy; fits protons"
    )
    reference_temperature: Array | None = condition("K", default=None, about="for a series, if not 25 °C")
    skip_first: Annotated[int | Literal["auto"], "shots not fitted; auto skips a small first one"] = "auto"
    leave_out: Annotated[tuple[int, ...], "other shots not fitted, counted from 1"] = ()
    noise: Annotated[Noise, "robust is Student-t, and withstands a bad shot"] = "robust"
    background: Annotated[Background, "the heat of dilution; held is as a SEDPHAT project has it"] = (
        "constant"
    )
    blank_shape: Annotated[Literal["straight", "curved", "shots"], "shots subtracts each one"] = "straight"
    active_fraction: Annotated[Literal["none", "cell", "syringe"], "fit the share of it that binds"] = "none"
    dilution: Annotated[perfusion.Dilution, "how each shot dilutes the cell"] = "discrete"
    heat_rule: Annotated[perfusion.HeatRule, "when a shot's overflow stops counting"] = "instant"
    reverse: Annotated[bool, "the macromolecule is in the syringe"] = False
    heat_capacity: Annotated[Literal["none", "free"], "free joins runs at different temperatures"] = "none"
    concentration_errors: Annotated[Errors, "inferred fits their spread; none takes them as exact"] = "stated"
    cell_stock: Annotated[str, "a name; runs that give the same one share that solution's error"] = ""
    syringe_stock: Annotated[str, "the same for the syringe"] = ""
    blank: int = internal("link", 0)
    blank_is_loose: bool = internal("link", False)  # unlike runs share it, so it cannot match them all
    is_featureless: bool = internal("link", False)  # its heats show no sign of binding
    is_integrated_here: bool = internal("link", False)  # from the raw trace, with each peak's whole tail
    thermogram: Thermogram | None = internal("attachment")
    unmeasured: Array | None = internal("numbers")  # shots whose heat is missing
    held_baseline: Array | None = internal("numbers")  # kcal/mol injected, if an analyst did not fit it
    _used: Array | None = internal("numbers")
    _takes_padding = True

    def __post_init__(self) -> None:
        super().__post_init__()
        shots = self.volume.size
        if any(v.shape != (shots,) for name, v in self.numbers().items() if name in self.units("column")):
            raise InputError("volume and heat must each have one value for every shot.")
        if shots > MOST_SHOTS:
            raise InputError(
                f"It has {shots:,} shots, and the limit is {MOST_SHOTS}. Give one titration to a file, with "
                "a row for each shot's heat, not for each reading of the power."
            )
        for name, value in self.numbers().items():
            if name in ("cell_error", "syringe_error", "competitor_error") and value <= 0:
                raise InputError(
                    f"{name} must be above zero. To treat one concentration as exact, give it a prior in uM "
                    "such as Fixed(1000).",
                    Remedy.of("For all of them", Drop(name), Setting("concentration_errors", "none")),
                )
            if name in ("volume", "cell_volume") and np.any(value <= 0):
                raise InputError(f"{name} is {np.min(value):g}, and must be above zero. Correct it.")
            if name in ("cell", "syringe", "competitor", "heat_error") and np.any(value < 0):
                raise InputError(f"{name} is {np.min(value):g}, and cannot be below zero. Correct it.")
            if name in ("temperature", "reference_temperature") and not 250 <= value <= 430:
                raise InputError(
                    f"The {name}, {value:g} K, is outside any calorimeter's range.",
                    Remedy.of("To give it with its unit", Question(name, "25degC")),
                )
        for name in ("cell", "syringe", "competitor"):
            if getattr(self, name) == 0:
                object.__setattr__(self, name, None)
        if not 1e-3 < self.volume.sum() / self.cell_volume < 1:
            raise InputError(
                f"The shots add up to {self.volume.sum():g} uL in a cell of {self.cell_volume:g} uL. "
                "Check the units of the volumes and of cell_volume, and the order of the columns."
            )
        skipped = 0 if self.skip_first == "auto" else self.skip_first
        if not all(1 <= shot <= shots for shot in self.leave_out) or skipped < 0:
            raise InputError(f"skip_first and leave_out must name shots from 1 to {shots}.")
        if len(set(range(skipped + 1, shots + 1)) - set(self.leave_out)) < 3:
            raise InputError(
                f"Fewer than 3 of the {shots} shots are left to fit. Check the file and skip_first."
            )

    @classmethod
    def build(cls, fields: Mapping[str, Any]) -> Self:
        if "cell_volume" not in fields:  # a bare table: ask for everything at once
            cls.demand(
                [name for name in ("cell", "syringe", "cell_volume", "temperature") if name not in fields]
            )
        return super().build(fields)

    def padded(self) -> Self:
        """The choice of shots becomes data too, so that runs which differ in it share a compilation."""
        return self.lengthened(len(self.volume))

    def _lengthened(self, longest: int) -> Self:
        """Its family has done that, with idle shots, which suit every model."""
        return self

    def lengthened(self, rows: int) -> Self:
        """With idle shots added up to a usual size, in a fit whose longest run has so many."""
        shots = len(self.volume)
        more = 0, size_for(shots, rows) - shots
        padded = copy.copy(self)
        columns = {name: value for name, value in self.numbers().items() if name in self.units("column")}
        vars(padded).update({name: np.pad(value, more) for name, value in columns.items()})
        vars(padded).update(_used=np.pad(self.used, more), skip_first="auto", leave_out=(), unmeasured=None)
        if self.background != "held" or self.held_baseline is None:
            background = "constant" if self.background == "held" else self.background
            vars(padded).update(held_baseline=None, background=background)
        return padded

    @property
    def used(self) -> Any:
        """Which shots are fitted. The others still dilute the cell."""
        if self._used is not None:
            return self._used
        shot = np.arange(1, len(self.volume) + 1)
        skipped = self.volume[0] < 0.75 * self.volume[1] if self.skip_first == "auto" else self.skip_first
        placeholder = self.heat[0] == 0
        measured = True if self.unmeasured is None else self.unmeasured == 0
        return (shot > max(int(skipped), int(placeholder))) & ~np.isin(shot, self.leave_out) & measured

    @property
    def shares(self) -> tuple[Array, Array]:
        """After each shot, the shares of the cell's and of the syringe's starting solutions in the cell."""
        return perfusion.dilution(self.volume, self.cell_volume, self.dilution)

    @property
    def progress(self) -> tuple[Array, str]:
        """What the heats are plotted against, at the stated concentrations, and its name."""
        kept, added = self.shares
        if self.syringe is None:
            return self.volume.cumsum(), "volume injected (µL)"
        if self.cell is None:
            return self.syringe * added, "titrant in the cell (µM)"
        return self.syringe * added / (self.cell * kept), "molar ratio"

"""The record of an enzyme's progress curves, and what besides turnover is in them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data import table, units
from mechfit.data.reading import Reading
from mechfit.data.record import column, condition, internal
from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.instruments.common import assay, curves
from mechfit.instruments.common.chemistry import CONCENTRATIONS
from mechfit.instruments.common.policy import PIPETTING
from mechfit.instruments.enzymes import enzymeml, figures, findings, plates, policy, rates, standards
from mechfit.language.continuous import LogNormal, Normal
from mechfit.language.recorder import Recorder


class ProgressCurves(curves.Curves, assay.Stocked):
    """A signal against time, for each well of an enzyme assay."""

    time: Array = column("s")
    signal: Array = column()
    substrate: Array = column("uM")
    inhibitor: Array | None = column("uM", default=None)
    enzyme: Array | None = column("uM", default=None)
    gain: Array | None = condition(default=None, about="the signal for each µM, if there are no standards")
    bend: Array = condition(default=0, about="the share of that gain which is lost for each µM")
    since: Array | None = condition("s", default=None, about="the first time that is fitted")
    until: Array | None = condition("s", default=None, about="the last time that is fitted")
    follows: Annotated[Literal["product", "substrate"], "by default, product if the signal rises"] = "product"
    noise: curves.Noise = "correlated"
    _gain_error: Array | None = internal("numbers")
    _sign: Array | None = internal("numbers")  # of the gain
    _unit: str = internal("link", "")

    reader_settings: ClassVar = assay.SETTINGS | {
        "layout": "a table that says what each well of a plate holds",
        "read": "the wavelength or the number of the read, on a plate that has several: 340",
        "standards": "a table or a plate of known concentrations of what is followed",
        "standards_layout": "the layout of that plate",
        "enzyme": "its concentration in every well, which gives kcat: 20nM",
    }
    _files: ClassVar = ("layout", "standards", "standards_layout")
    _series: ClassVar = "substrate"
    _half: ClassVar = "Km"
    _noise: ClassVar = ("noise", "wander", "offsets", "pipetting", "gain_fitted", "background", "decay")
    _synonyms: ClassVar = rates.SYNONYMS | {
        "time": "t",
        "curve": "well|reaction",
        "signal": "product|abs(orbance)?|RFU|OD",
    }
    _family: ClassVar = assay.Family(findings.OF_PROGRESS, [figures.progress], rates.HEADLINE)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.inhibitor is not None and not np.any(self.inhibitor):
            self._set(inhibitor=None)
        if np.any(self.time < 0):
            raise InputError(
                "A time is below zero. Count from the start of the reaction, or from the first reading."
            )
        if not np.any(self.substrate * (1 if self.enzyme is None else self.enzyme)) or self.gain == 0:
            raise InputError("No well has both substrate and enzyme, or the gain is zero. Check them.")
        if self._count is not None:
            self._lay_out(self.signal)
            if self._used().sum() < assay.FEWEST_POINTS:
                raise InputError("Too few readings lie between since and until. Widen them.")

    @classmethod
    def read(cls, path: Path, settings: Mapping[str, str]) -> Reading:
        reading = cls._measured(path, settings)
        fields = reading.fields
        if "enzyme" in settings:
            stated = units.quantity("enzyme", settings["enzyme"], "uM", settings.get("molar_mass"))
            fields["enzyme"] = stated * (fields.get("enzyme", np.ones(len(fields["time"]))) > 0)
        if "standards" in settings:
            calibration, said = standards.read(settings)
            fields, reading.findings = fields | calibration, [*reading.findings, said]
        elif fields.get("_unit") and units.convertible(fields["_unit"], "uM"):
            fields |= {"gain": units.convert(1.0, "uM", fields["_unit"]), "_gain_error": 0.0}
        if "follows" not in fields:
            fields["follows"] = (
                "product"
                if _rise(fields) * cls.parse(settings).get("gain", fields.get("gain", 1)) > 0
                else "substrate"
            )
        files = [path, *(Path(settings[name]) for name in cls._files if name in settings)]
        return Reading(fields, reading.findings, files, reading.part)

    @classmethod
    def _measured(cls, path: Path, settings: Mapping[str, str]) -> Reading:
        if table.PART not in settings and (fields := enzymeml.read(path, settings)):
            return Reading(fields)
        if table.PART not in settings and (plate := plates.read(path, settings)):
            return _laid_out(plate, settings)
        assay.refuse_idle(settings, ["layout"], "is for a plate, whose columns are named like A1")
        optional = "inhibitor", "enzyme", "curve"
        wanted = {
            "time": "s",
            "substrate": "uM",
            "inhibitor": "uM",
            "enzyme": "uM",
            "curve": "",
            "signal": "",
        }
        part = cls._table(path, settings, wanted, optional=optional, names=["curve"])
        curve = curves.codes(part.replicate, part.columns.get("curve")) + 1
        return assay.of_curves(part, part.columns | {"curve": curve, "_unit": part.units["signal"]})

    @classmethod
    def build(cls, fields: Mapping[str, Any]) -> Self:
        if fields.get("_count") is not None:
            return super().build(fields)
        given: Any = super().build(fields)
        columns = {
            name: getattr(given, name) for name in ("time", "signal", "substrate", "inhibitor", "enzyme")
        }
        curve = curves.told_apart(given.time, given.curve, given.substrate, given.inhibitor, given.enzyme)
        if len(given.time) < 2 * (curve.max() + 1):
            raise InputError(
                "A curve needs several times. The column substrate must give its amount at the start."
            )
        edges = np.linspace(given.time.min(), given.time.max(), policy.BINS + 1)[1:-1]
        edges = np.sort([*edges, *(each for each in (given.since, given.until) if each is not None)])
        bins = np.zeros(len(curve), int)
        for rows in curves.members(curve):
            bins[rows] = curves.binned(given.time[rows], edges)
        sign = np.sign(_rise(columns | {"curve": curve}) or 1) * (1 if given.follows == "product" else -1)
        return super().build({**fields, **curves.averaged(columns, curve, bins, "time"), "_sign": sign})

    def _within(self, time: Any) -> Any:
        return (time >= (0 if self.since is None else self.since)) & (
            time <= (np.inf if self.until is None else self.until)
        )

    def _used(self) -> np.ndarray:
        return super()._used() & self._within(self.time)

    def _gain(self, m: Recorder) -> Any:
        if self.gain is None:
            usual = LogNormal(3 * self._scale / jnp.max(self.substrate), 2)
            return self._sign * m.nuisance("gain_fitted", usual, about="the signal for each µM")
        if self.concentration_errors == "none" or (self._unit and units.convertible(self._unit, "uM")):
            return self.gain
        error = jnp.hypot(self.concentration_error / 100, 0 if self._gain_error is None else self._gain_error)
        return self.gain * m.nuisance(
            "gain_factor", LogNormal(1, error), about="true over stated gain", group=CONCENTRATIONS
        )

    def observe(self, m: Recorder, left: Callable[[Array, Array, Array], Array]) -> None:
        """Fit the signals. `left(substrate, time, activity)` is the substrate that remains, in uM.

        Its arguments have a row for each well, and an activity of 1 is that of the wells with most enzyme.
        """
        time, start = self.by_curve(self.time), self.by_curve(self.true(m, "substrate")) + 1e-12
        activity = (
            jnp.ones(time.shape) if self.enzyme is None else self.by_curve(self.enzyme) / jnp.max(self.enzyme)
        )
        gain = self._gain(m)

        def signal(of_substrate: Array, of_enzyme: Array) -> tuple[Array, Array]:
            remaining = left(start * of_substrate, time, activity * of_enzyme)
            followed = remaining if self.follows == "substrate" else start * of_substrate - remaining
            return gain * followed * (1 - self.bend * followed), 1 - remaining / start

        mean, slope, converted = jax.linearize(signal, 1.0, 1.0, has_aux=True)
        m.expose("converted", converted.max())
        m.expose("change", jnp.sum(mean[:, -1] - mean[:, 0]))
        background = m.nuisance("background", Normal(0, 3 * self._level), about="the signal of an empty well")
        basis = [self._size(m, "offsets", 0.02, "by how much the wells' backgrounds differ")]
        if len(time) > 1:
            error = m.nuisance(
                "pipetting", LogNormal(PIPETTING, 0.7), about="relative error in filling a well"
            )
            basis += [error * slope(1.0, 0.0), error * slope(0.0, 1.0)]
        wander = self._wander(m, time) if self.noise == "correlated" else None
        shown = {"x": self.time, "x_label": "time (s)", "point": "reading"}
        self._observe(
            m, "signal", background + mean, basis, wander=wander, within=self._within(time), **shown
        )


def _rise(columns: Mapping[str, Any]) -> float:
    """Whether the curves go up with time, on the whole."""
    labels = (columns.get(name) for name in ("curve", "substrate", "inhibitor"))
    own = curves.members(curves.codes(*labels))
    time, signal = columns["time"], columns["signal"]
    return sum(np.dot(time[rows] - time[rows].mean(), signal[rows]) for rows in own)


def _laid_out(plate: plates.Plate, settings: Mapping[str, str]) -> Reading:
    if "layout" not in settings:
        raise InputError(
            "It is a plate, so say what each well holds with --set layout=FILE. That is a table with the "
            "columns well and substrate (uM), and perhaps inhibitor (uM) and enzyme (nM)."
        )
    held = plates.layout(Path(settings["layout"]), settings)
    if absent := [well for well in held if well not in plate.well]:
        raise InputError(
            f"The layout names {listed(absent)}, which the plate has no readings for. Correct it."
        )
    if "substrate" not in (first := next(iter(held.values()))) or "product" in first:
        raise InputError("The layout needs a column substrate (uM), and can have no product at the start.")
    known, order = np.isin(plate.well, list(held)), {well: at + 1 for at, well in enumerate(held)}
    fields = {name: np.array([held[well][name] for well in plate.well[known]]) for name in first}
    fields |= {"time": plate.time[known], "signal": plate.signal[known]}
    fields["curve"] = np.array([order[well] for well in plate.well[known]])
    fields = {name: each[np.argsort(fields["curve"], kind="stable")] for name, each in fields.items()}
    said = [f"The curves are numbered in the layout's order: {listed(held, 6)}."]
    if idle := dict.fromkeys(plate.well[~known].tolist()):
        said.append(f"The wells {listed(idle, 12)} are not in the layout, and were not used.")
    if lost := len(held) * len(np.unique(plate.time)) - known.sum():
        said.append(f"{lost} readings are missing or beyond the detector's range, and were left out.")
    return Reading(fields, [Finding("info", "input", " ".join(said))])

"""The record of a series of sensorgrams, and what besides binding is in them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import jax.numpy as jnp
import numpy as np

from mechfit.data import table, units
from mechfit.data.reading import Reading, Several
from mechfit.data.record import Bench, column, condition, internal
from mechfit.data.sketch import Sketch
from mechfit.errors import InputError, listed, unknown
from mechfit.instruments.common import assay
from mechfit.instruments.common.curves import Curves, Noise, members, told_apart
from mechfit.instruments.common.policy import PIPETTING
from mechfit.instruments.sensorgrams import figures, findings, formats, policy, traces
from mechfit.instruments.sensorgrams.traces import Trace
from mechfit.language.continuous import LogNormal
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder
from mechfit.physics.relaxation import Binding, occupancy


class Sensorgram(Curves, assay.Stocked):
    """Curves of one analyte over one ligand, from surface plasmon resonance or bio-layer interferometry."""

    time: Number = column("s")
    response: Number = column()
    analyte: Number = column("uM")
    injection: Any = condition("s", default=(), about="the start and end of each, if the file lacks them")
    dissociation: Number = condition("s", default=None, about="how much of it is fitted, if not all")
    settling: Number = condition("s", default=None, about="left out beside each switch, if not 2 s")
    temperature: Number = condition("K", default=298.15)
    capacity: Annotated[Literal["each", "shared"], "whether each curve has an Rmax of its own"] = "each"
    noise: Noise = "correlated"
    _switches: Number = internal("numbers")  # by curve, from the start of its first injection
    _levels: Number = internal("numbers")  # the analyte from each switch on
    _unit: str = internal("link", "")

    reader_settings: ClassVar = assay.SETTINGS | {
        "analyte": "each curve's concentration, in place of the file's: 0,5,10,20nM",
        "cycle": "the cycles of an Octet's or a Gator's run that are fitted: 7",
        "surface": "a file of the same cycles over a surface without ligand, which is subtracted",
        "stretch": "for a simulation, a factor on every time",
    }
    design_settings: ClassVar = ("highest", "stretch")
    _files: ClassVar = ("surface",)
    _window: ClassVar = ("dissociation",)
    _series: ClassVar = "analyte"
    _noise: ClassVar = ("noise", "wander", "slope", "jump", "Rmax", "Rmax_spread")
    _synonyms: ClassVar = {
        "time": "t|x",
        "response": "RU|signal|shift|binding|y",
        "analyte": "conc(entration)?\\.?",
        "curve": "cycle|sensor|tip|channel",
        "surface": "reference|ref",
    }
    _family: ClassVar = assay.Family(findings.CHECKS, [figures.sensorgrams], ("Kd", "ka", "kd", "dG"))

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("dissociation", "settling"):
            if getattr(self, name) is not None and getattr(self, name) < 0:
                raise InputError(f"{name} cannot be below zero. Correct it.")
        if self._count is not None:
            since_the_last = self.time - self._switches[self.curve.astype(int) - 1, -1]
            self._lay_out(self.response, self._between(since_the_last, None, self.dissociation))

    @classmethod
    def read(cls, path: Path, settings: Mapping[str, str]) -> Reading:
        found, part = cls._traces(path, settings)
        if "surface" in settings:
            try:
                other = cls._traces(
                    Path(settings["surface"]), {n: v for n, v in settings.items() if n[0] != "("}
                )[0]
            except InputError as error:
                raise InputError(f"The surface {settings['surface']}: {error}") from None
            if len(other.traces) != len(found.traces):
                raise InputError(
                    f"It has {len(found.traces)} curves, and its surface has {len(other.traces)}."
                )
            less = [own.less([theirs]) for own, theirs in zip(found.traces, other.traces, strict=True)]
            found = found._replace(traces=less, files=found.files + other.files)
        fields = {"_unit": found.unit} | ({"temperature": found.temperature} if found.temperature else {})
        if part:
            reading = assay.of_curves(part, fields | {"_raw": found.traces})
            return replace(reading, files=found.files, piece=found.one_sensor and not part.group)
        readings = [
            Reading(
                fields | {"_raw": own}, [], found.files, name=sample, group=sample, piece=found.one_sensor
            )
            for sample, own in _samples(found.traces, settings).items()
        ]
        if len(readings) > 1:
            raise Several(readings, "Choose with --set cycle=NUMBER.")
        return readings[0]

    @classmethod
    def _traces(cls, path: Path, settings: Mapping[str, str]) -> tuple[formats.Read, table.Part | None]:
        if found := formats.read(path, settings):
            assay.refuse_idle(
                settings, ["columns", "ignore", *cls.design_settings], "is for a table or a simulation"
            )
            chosen = formats.chosen_cycles(settings, max(each.cycle for each in found.traces))
            own = [each for each in found.traces if each.cycle in chosen or not each.cycle]
            return found._replace(traces=formats.with_stated_analyte(own, settings)), None
        assay.refuse_idle(settings, ["cycle"], "is for an Octet's or a Gator's own files")
        wanted = {"time": "s", "analyte": "uM", "curve": "", "surface": "", "response": ""}
        optional = "analyte", "curve", "surface"
        part = cls._table(path, settings, wanted, optional=optional, names=["curve"], wide=True)
        columns, injection = dict(part.columns), formats.injection_of(settings)
        columns["response"] = columns["response"] - columns.get("surface", 0)
        if "analyte" in columns:
            assay.refuse_idle(settings, ["analyte"], "is for a file that lacks the concentrations")
            own = traces.of_columns(columns, injection, part.replicate)
        else:
            own = _named_by_headings(part, columns, settings)
        return formats.Read(own, part.units["response"], [path], one_sensor=len(own) == 1), part

    @classmethod
    def _joined(cls, pieces: Sequence[Reading]) -> dict[str, Any]:
        return pieces[0].fields | {"_raw": [trace for each in pieces for trace in each.fields["_raw"]]}

    @classmethod
    def build(cls, fields: Mapping[str, Any]) -> Self:
        if fields.get("_count") is not None:
            return super().build(fields)
        if not (raw := fields.get("_raw")):
            given = super().build(fields)
            raw = traces.of_columns(vars(given), np.ravel(given.injection).tolist())
        _refuse_mixed(raw)
        shown, blanks = traces.referenced(raw)
        averaged = traces.averaged(shown, fields.get("settling"), fields.get("dissociation"))
        return super().build({**fields, **averaged, "_raw": findings.Recorded(shown, blanks)})

    @classmethod
    def designed(cls, fields: Mapping[str, Any], settings: Mapping[str, object]) -> Mapping[str, Any]:
        found = dict(super().designed(vars(cls.build(fields)), settings))
        if (factor := units.quantity("stretch", settings.get("stretch", 1), "")) <= 0:
            raise InputError("stretch must be above zero.")
        found |= {name: found[name] * factor for name in ("time", "_spread", "_switches")}
        return found | {"injection": found["_switches"][0]}

    @classmethod
    def _up_to(cls, fields: Mapping[str, Any], top: float) -> dict[str, Any]:
        return {name: fields[name] * top / np.max(fields["analyte"]) for name in ("analyte", "_levels")}

    def _protocols(self, known: Mapping[str, np.ndarray]) -> list[dict[str, str]]:
        """Also so stretched that the dissociation lasts about one lifetime of the complex."""
        series, seconds = super()._protocols(known), self.time.max() - self._switches.max()
        if "kd" not in known or not (kd := assay.foreseen(known["kd"])) or seconds <= 0:
            return series
        (factor,) = assay.rounded([np.clip(1 / kd / seconds, *policy.STRETCHES)])
        other = max(factor, 1 / factor) >= policy.WORTH_STRETCHING
        return series + [each | {"stretch": f"{factor:g}"} for each in series] * other

    def _bench(self, settings: Mapping[str, object]) -> Bench | None:
        usual, flowing = super()._bench(settings), float(np.diff(self._switches[0])[::2].sum())
        assert usual
        washing = float(self.time.max() - self._switches[0, -1])
        words = f"{usual.words} Inject for {flowing:.0f} s, and follow the dissociation for {washing:.0f} s."
        row = usual.row | {"injection": (flowing, "s"), "dissociation": (washing, "s")}
        return Bench(row, words, usual.cost * flowing)

    def _sketches(self, settings: Mapping[str, str]) -> list[Sketch]:
        return [figures.sketch(self)]

    def observe(self, m: Recorder, binding: Binding) -> None:
        """Fit the responses, given how the analyte binds: a `Langmuir`, `TwoSites` or `InducedFit`."""
        time, spread, switches = (
            self.by_curve(self.time),
            self.by_curve(self._spread),
            jnp.asarray(self._switches),
        )
        factor = jnp.max(self.true(m, "analyte")) / jnp.max(self.analyte)
        # Each row is a mean over some time, for which two points suffice (Gauss's rule).
        levels = 1e-6 * factor * self._levels
        early, late = (occupancy(binding, switches, levels, time + side * spread) for side in (-1, 1))
        share = (early + late) / 2
        Rmax = self._size(m, "Rmax", 2.0, "response with every site filled")
        signal, along = Rmax * share, time / jnp.max(time)
        m.expose("filled", share.max())
        m.expose("height", signal.max())
        slope = self._size(m, "slope", 0.015, "usual drift of a curve over its length", 0.5)
        jump = self._size(m, "jump", 0.01, "usual step at an injection, from the bulk or a new well", 1.5)
        flowing = [(time > a[:, None]) & (time < b[:, None]) for a, b in switches.T.reshape(-1, 2, len(time))]
        basis = [jump, slope * along, *(jump * each for each in flowing)]
        # Were these in proportion to Rmax, a false Rmax could buy the curves more freedom.
        shape = self._scale * share / share.max()
        if self.capacity == "each" and len(time) > 1:
            basis.append(
                shape
                * m.nuisance("Rmax_spread", LogNormal(0.04, 0.8), about="between curves, roughly as a share")
            )
        if self.concentration_errors != "none" and len(time) > 1:
            # A little more analyte fills about that share of the sites that were left empty.
            reached = jnp.where(time > switches[:, -1:], share.max(axis=1, keepdims=True), share)
            basis.append(PIPETTING * shape * (1 - reached))
        more: dict[str, Any] = {}
        if self.noise == "correlated":
            # A mechanism's faults show where a tall curve moves, and a blank gives every curve its own drift.
            tall, wander = share.max(axis=1, keepdims=True) / share.max(), self._wander(m)
            steps = self._steps(time) + tall * jnp.abs(jnp.diff(share, prepend=0)) / share.max()
            more = {"wander": wander**2 * steps, "common": slope * along}
            basis.append(policy.SETTLES * slope * along * (1 - along))
            # The commonest fault is a little that leaves early. A false drift would otherwise make up for it.
            washed = jnp.maximum(time - switches[:, -1:], 0)
            basis.append(
                policy.EARLY_LOSS * wander * tall * jnp.expm1(-washed / (policy.EARLY * washed.max() + 1e-9))
            )
        self._observe(m, "response", signal, basis, x=self.time, x_label="time (s)", **more)


def _named_by_headings(
    part: table.Part, columns: Mapping[str, Any], settings: Mapping[str, str]
) -> list[Trace]:
    curve = told_apart(columns["time"], part.replicate, columns.get("curve"))
    rows = [own[np.argsort(columns["time"][own])] for own in members(curve)]
    found = [
        formats.headed(columns["time"][own], columns["response"][own], part.titles[own[0]], settings)
        for own in rows
    ]
    return formats.with_stated_analyte(found, settings)


def _samples(found: list[Trace], settings: Mapping[str, str]) -> dict[str, list[Trace]]:
    """With --by sample, each sample's traces and the blanks of their cycles."""
    if (by := settings.get(table.BY, "")) not in ("", "sample"):
        raise unknown("key for --by", by, ["sample", "file", "group"])
    if not by:
        return {"": found}
    bound = [each for each in found if not each.is_blank] or found
    cycles = {
        name: {e.cycle for e in bound if e.sample == name} for name in dict.fromkeys(e.sample for e in bound)
    }
    return {
        name: [each for each in found if (each.cycle in own if each.is_blank else each.sample == name)]
        for name, own in cycles.items()
    }


def _refuse_mixed(found: Sequence[Trace]) -> None:
    """Wells may be named after their concentrations, but then no concentration has two names."""
    bound = [each for each in found if not each.is_blank]
    names = {name: sorted({e.cycle for e in bound if e.sample == name}) for name in (e.sample for e in bound)}
    named_once = (
        len({(e.sample, max(e.analyte)) for e in bound}) == len({max(e.analyte) for e in bound}) == len(names)
    )
    if len(names) > 1 and not named_once:
        held = listed((f"{name} (cycle {listed(own)})" for name, own in names.items()), 8)
        raise InputError(
            f"It holds different samples: {held}. Compare them with --by sample, or choose one with --set "
            "cycle=NUMBER or by its files."
        )

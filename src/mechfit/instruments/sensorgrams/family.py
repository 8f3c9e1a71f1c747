"""The family of sensorgrams."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from mechfit.data import units
from mechfit.data.family import Bench
from mechfit.data.roles import Meaning, Role, Roles
from mechfit.data.sketch import Sketch
from mechfit.errors import InputError
from mechfit.instruments.common.binders import BY_AFFINITY
from mechfit.instruments.common.family import SeriesFamily, planning_value, rounded
from mechfit.instruments.sensorgrams import figures, findings, policy
from mechfit.instruments.sensorgrams.intake import SensorgramIntake

if TYPE_CHECKING:
    from mechfit.instruments.sensorgrams.sensorgram import Sensorgram


class SensorgramFamily(SeriesFamily["Sensorgram"]):
    intake = SensorgramIntake()
    checks = findings.CHECKS
    panels = (figures.sensorgrams,)
    headline = Role.AFFINITY, Role.ON_RATE, Role.OFF_RATE, Role.FREE_ENERGY
    repeated = Role.NOISE, Role.WANDER, Role.DRIFT, Role.VARIATION, Role.AMPLITUDE
    ranking = BY_AFFINITY
    series = "analyte"
    design_settings = "highest", "stretch"
    usual_names: ClassVar = {
        "Kd": Role.AFFINITY,
        "dG": Role.FREE_ENERGY,
        "minor": Meaning(Role.SHARE, "minor"),
    }

    def designed(self, record: "Sensorgram", settings: Mapping[str, object]) -> "Sensorgram":
        factor = units.quantity("stretch", settings.get("stretch", 1), "")
        if factor <= 0:
            raise InputError("stretch must be above zero.")
        averaged = record.build(vars(record))
        fields = vars(super().designed(averaged, settings))
        times = {name: factor * fields[name] for name in ("time", "_spread", "_switches")}
        return record.build(fields | times | {"injection": times["_switches"][0]})

    def scaled_with_series(self) -> Sequence[str]:
        return "analyte", "_levels"

    def protocols(
        self, record: "Sensorgram", known: Mapping[str, np.ndarray], roles: Roles
    ) -> list[dict[str, str]]:
        """Also so stretched that the dissociation lasts about one lifetime of the complex."""
        series = super().protocols(record, known, roles)
        seconds = record.time.max() - record._switches.max()
        off_rates = roles.named(Role.OFF_RATE)
        kd = planning_value(known[off_rates[0]]) if off_rates else None
        if not kd or seconds <= 0:
            return series
        (factor,) = rounded([np.clip(1 / kd / seconds, *policy.STRETCHES)])
        if max(factor, 1 / factor) < policy.WORTH_STRETCHING:
            return series
        return series + [each | {"stretch": f"{factor:g}"} for each in series]

    def bench(self, record: "Sensorgram", settings: Mapping[str, object]) -> Bench | None:
        series = super().bench(record, settings)
        assert series
        flowing = float(np.diff(record._switches[0])[::2].sum())
        washing = float(record.time.max() - record._switches[0, -1])
        words = f"{series.words} Inject for {flowing:.0f} s, and follow the dissociation for {washing:.0f} s."
        row = series.row | {"injection": (flowing, "s"), "dissociation": (washing, "s")}
        return Bench(row, words, series.cost * flowing)

    def sketches(self, record: "Sensorgram", settings: Mapping[str, str]) -> list[Sketch]:
        return [figures.sketch(record)]

"""How files become rates and progress curves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mechfit.data import units
from mechfit.data.part import Part
from mechfit.data.reading import Reading
from mechfit.data.wanted import Blanks, Wanted
from mechfit.errors import InputError
from mechfit.formats import Curve, Technique
from mechfit.instruments.common import curves, intake
from mechfit.instruments.enzymes import standards

_SYNONYMS = {"substrate": r"S0?|conc(entration)?\.?", "inhibitor": "I|inh"}
_MOSTLY = 0.75  # of the rates; a few may be below zero by chance


class RatesIntake(intake.AssayIntake):
    def wanted(self, declared: Wanted) -> Wanted:
        return replace(
            super().wanted(declared),
            columns={name: unit for name, unit in declared.columns.items() if name != "rate"} | {"rate": ""},
            headed=["inhibitor"],
            synonyms=_SYNONYMS | {"rate": "v[0oi]?|(initial )?velocity|activity"},
            techniques=[Technique.PLATE],
        )

    def convert(self, part: Part, settings: Mapping[str, str]) -> Reading:
        reading = super().convert(part, settings)
        if np.mean(part.columns["rate"] < 0) > _MOSTLY:
            raise InputError(
                "The rates are negative. If they are slopes of a falling signal, change their sign."
            )
        reading.fields["rate_unit"] = part.units["rate"]
        return reading


class ProgressIntake(intake.CurvesIntake):
    settings = intake.SETTINGS | {
        "standards": "a table or a plate of known concentrations of what is followed",
        "standards_layout": "the layout of that plate",
        "enzyme": "its concentration in every well, which gives kcat: 20nM",
    }
    files = "layout", "standards", "standards_layout"

    def wanted(self, declared: Wanted) -> Wanted:
        return replace(
            super().wanted(declared),
            columns={
                "time": "s",
                "substrate": "uM",
                "inhibitor": "uM",
                "enzyme": "uM",
                "curve": "",
                "signal": "",
            },
            headed=["substrate", "inhibitor"],
            synonyms=_SYNONYMS
            | {"time": "t", "curve": "well|reaction", "signal": "product|abs(orbance)?|RFU|OD"},
            blanks=Blanks.DRIFT,
            techniques=[Technique.PLATE, Technique.REACTION, Technique.OTHER],
        )

    def convert(self, part: Part, settings: Mapping[str, str]) -> Reading:
        reading = super().convert(part, settings)
        fields = reading.fields
        _refuse_further_substances(part.curves)
        fields["_unit"] = part.units["signal"]
        if "enzyme" in settings:
            stated = units.quantity("enzyme", settings["enzyme"], "uM", settings.get("molar_mass"))
            fields["enzyme"] = stated * (fields.get("enzyme", np.ones(len(fields["time"]))) > 0)
        if "standards" in settings:
            calibration, said = standards.read(settings)
            fields |= calibration
            reading.findings.append(said)
        elif fields["_unit"] and units.convertible(fields["_unit"], "uM"):
            fields |= {"gain": units.convert(1.0, "uM", fields["_unit"]), "_gain_error": 0.0}
        fields["follows"] = _followed(part.curves, fields, settings)
        return reading


def _refuse_further_substances(measured: Sequence[Curve]) -> None:
    for curve in measured:
        for name, concentration in curve.concentrations.items():
            if name not in ("substrate", "inhibitor", "enzyme") and np.any(concentration.value or 0):
                raise InputError(
                    f"A reaction starts with some {name}, but only one substrate and one inhibitor can be "
                    "there at the start."
                )


def _followed(measured: Sequence[Curve], fields: Mapping[str, Any], settings: Mapping[str, str]) -> str:
    """What the file says or, failing that, the product if the signal rises."""
    species = measured[0].species if measured else ""
    if species in ("product", "substrate"):
        return species
    if species:
        raise InputError(f"It follows {species}, which is neither the substrate nor the product.")
    gain = units.quantity("gain", settings["gain"], "") if "gain" in settings else fields.get("gain", 1)
    return "product" if rise(fields) * gain > 0 else "substrate"


def rise(columns: Mapping[str, Any]) -> float:
    """Above zero if the curves go up with time, on the whole."""
    labels = (columns.get(name) for name in ("curve", "substrate", "inhibitor"))
    time = columns["time"]
    signal = columns["signal"]
    own = curves.members(curves.codes(*labels))
    return sum(np.dot(time[rows] - time[rows].mean(), signal[rows]) for rows in own)

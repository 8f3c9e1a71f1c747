"""How files become a probe's anisotropies, or a host's shifts and spectra."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mechfit import arrangement
from mechfit.data import units
from mechfit.data.intake import refuse_idle
from mechfit.data.part import Part
from mechfit.data.reading import Reading
from mechfit.data.wanted import Blanks, Wanted
from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.formats import Readings, Technique
from mechfit.instruments.common import intake
from mechfit.instruments.common.curves import codes, members
from mechfit.instruments.titrations import polarisation
from mechfit.remedies import Remedy, Setting

_POLARISED = {
    "parallel": r".*\b(parallel|para?|I ?vv)\b\)?",
    "perpendicular": r".*\b(perpendicular|perp|I ?vh)\b\)?",
    "intensity": "total( fluorescence)?",
    "polarization": "polarisation|m?P|FP",
    "anisotropy": "r|FA|mA",
}
_OF_SHIFTS = re.compile(r"(?i)shift|ppm|δ|delta|proton")
_OF_LIGHT = re.compile(r"(?i)abs|\bOD|nm\b|fluor|intensity|^\D{0,2}[ _]?\d{3}([.,]\d+)?$")
_NO_SIGNAL = re.compile(
    r"(?i)(point|step|no\.?|#|n|index|row|addition|vol(ume)?|eq(uiv\w*)?|ratio|G ?/ ?H)\b"
)
_UNDILUTED = 0.01  # of the host; if it changes by less, a shift and an absorbance are fitted alike


class PolarisedIntake(intake.AssayIntake):
    settings = intake.SETTINGS | {"measured": "anisotropy or polarization, if no heading or unit says which"}

    def __init__(self, titrant: str, synonyms: str) -> None:
        self.titrant = titrant
        self.synonyms = _POLARISED | {titrant: rf"conc(entration)?\.?|titrant|{synonyms}"}

    def wanted(self, declared: Wanted) -> Wanted:
        return replace(
            super().wanted(declared),
            columns={self.titrant: "uM"} | dict.fromkeys(_POLARISED, ""),
            optional=list(_POLARISED),
            either=[["anisotropy"], ["polarization"], ["parallel", "perpendicular"]],
            synonyms=self.synonyms,
            telling_units={"mP": "polarization", "mA": "anisotropy"},
            blanks=Blanks.NOT_ADDITIVE,
            techniques=[Technique.PLATE],
        )

    def select(self, readings: Readings, settings: Mapping[str, str]) -> Readings:
        """Both intensities, unless the user names one read."""
        pair = arrangement.paired_reads(readings, ["parallel", "perpendicular"], self.synonyms).values()
        if not pair or "read" in settings:
            return super().select(readings, settings)
        return replace(readings, curves=tuple(each for each in readings.curves if each.read in pair))

    def convert(self, part: Part, settings: Mapping[str, str]) -> Reading:
        reading = super().convert(part, settings)
        given = {name: reading.fields.pop(name) for name in _POLARISED if name in reading.fields}
        G = units.quantity("G", settings["G"], "") if "G" in settings else reading.fields.get("G")
        found = polarisation.worked_out(given, G)
        assert found is not None  # the arrangement has found one of the sets of columns
        if found.from_intensities:
            refuse_idle(settings, ["G_applied"], "is for a table without the two intensities")
        # A G in the file is the one that its reader used.
        if G is not None and (found.from_intensities or "G" not in settings):
            reading.fields["G_applied"] = "yes"
        reading.fields |= found.columns
        if found.notes:
            reading.findings.append(Finding("info", "input", " ".join(found.notes)))
        return reading


class SpectraIntake(intake.CurvesIntake):
    def wanted(self, declared: Wanted) -> Wanted:
        return replace(
            super().wanted(declared),
            columns={"host": "uM", "guest": "uM", "curve": "", "signal": ""},
            synonyms={"host": "H0?", "guest": "G0?", "curve": "peak|proton|nucleus|wavelength"},
            wide=True,
            techniques=[Technique.TITRATION, Technique.PLATE],
        )

    def convert(self, part: Part, settings: Mapping[str, str]) -> Reading:
        reading = super().convert(part, settings)
        titles = np.array(part.titles, object)
        if part.curves and "signal" in part.curves[0].labels:
            titles = np.array([each.labels["signal"] for each in part.curves], object)[codes(part.replicate)]
        kept = np.array([not _NO_SIGNAL.match(each) for each in titles])
        if not kept.any():
            raise InputError("It has no column of shifts or absorbances beside host and guest. Add one.")
        if not kept.all():
            message = f"Not used as a signal: {listed(dict.fromkeys(titles[~kept]))}."
            reading.findings.append(Finding("info", "input", message))
        columns = {name: reading.fields[name][kept] for name in ("host", "guest", "curve", "signal")}
        columns["curve"] = codes(titles[kept], columns["curve"]) + 1
        names = [str(titles[kept][rows[0]]) for rows in members(columns["curve"])]
        reading.fields |= columns | {"_raw": names}
        if "technique" not in settings:
            technique = reading.fields["technique"] = _technique(names, columns["host"])
            message = f"{listed(names, 4)}: these were read with technique={technique}."
            reading.findings.append(Finding("info", "input", message))
        return reading


def _technique(names: Sequence[str], host: np.ndarray) -> str:
    of_shifts = any(map(_OF_SHIFTS.search, names))
    of_light = any(map(_OF_LIGHT.search, names))
    if of_shifts == of_light and np.ptp(host) > _UNDILUTED * host.max():
        raise InputError(
            "The headings do not say what was measured, and that matters where the host is diluted.",
            Remedy.of("For chemical shifts", Setting("technique", "shift")),
            Remedy.of("For absorbance or fluorescence", Setting("technique", "absorbance")),
        )
    return "absorbance" if of_light and not of_shifts else "shift"

"""How files become thermal melts and chemical denaturations."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mechfit.data import units
from mechfit.data.intake import refuse_idle
from mechfit.data.part import Part
from mechfit.data.reading import Reading
from mechfit.data.wanted import Wanted
from mechfit.errors import InputError, listed, unknown
from mechfit.findings import Finding
from mechfit.formats import Concentration, Curve, Readings, Technique
from mechfit.instruments.common import intake
from mechfit.instruments.stability import policy
from mechfit.remedies import Question, Remedy

_AGENTS = {"urea": "urea", "guanidinium": r"G(?:u|dn|dm|nd|m)[ -]?H?Cl|guanidin(?:e|ium)(?: chloride)?"}
_DENATURANT = "|".join([*_AGENTS.values(), "denaturant"])
_MOLAR = r"[(\[]([pnuµμm]?M)[)\]]"
# The unit of each, and the headings under which an instrument's own overview may give it.
_SERIES = {"denaturant": ("M", _DENATURANT), "ligand": ("uM", rf"(ligand|compound).*{_MOLAR}")}
_SAME_WAVELENGTH = 0.01  # nm
_RATIO = Finding(
    "warn",
    "input",
    "A ratio of intensities is not in proportion to the unfolded share, so its midpoint is not Tm. Fit the "
    "intensities themselves.",
)


class _UnfoldingIntake(intake.CurvesIntake):
    def convert(self, part: Part, settings: Mapping[str, str]) -> Reading:
        reading = super().convert(part, settings)
        if "ratio" in part.titles[0].lower() or any(each.read.ratio for each in part.curves):
            reading.findings.append(_RATIO)
        source = part.account.columns.get("denaturant", "")
        for agent, pattern in _AGENTS.items():
            if re.search(f"(?i){pattern}", source):
                reading.fields["agent"] = agent
        return reading


class DenaturationIntake(_UnfoldingIntake):
    def wanted(self, declared: Wanted) -> Wanted:
        return replace(
            super().wanted(declared),
            columns={"denaturant": "M", "curve": "", "signal": ""},
            synonyms={"denaturant": rf"{_DENATURANT}|conc(entration)?\.?|D"},
            usual_unit="M",
            techniques=[Technique.PLATE],
        )


class MeltIntake(_UnfoldingIntake):
    settings = intake.SETTINGS | {
        "wavelength": "the one that is fitted, in an instrument's file: 222nm",
        "capillaries": "those that are fitted, in a Prometheus workbook: 1,2,3",
        "denaturant": "its concentration in each of those: 0,0.5,1M",
        "ligand": "the same for a ligand",
    }

    def wanted(self, declared: Wanted) -> Wanted:
        return replace(
            super().wanted(declared),
            columns={
                "temperature": "K",
                "denaturant": "M",
                "ligand": "uM",
                "channel": "",
                "curve": "",
                "signal": "",
            },
            synonyms={
                "temperature": r"T|temp\.?",
                "denaturant": _DENATURANT,
                "ligand": "compound",
                "curve": "capillary|well",
                "channel": "wavelength",
                "signal": "CD|ellipticity|fluorescence|RFU|absorbance",
            },
            texts=["channel", "curve"],
            headed=["ligand", "denaturant"],
            channel="channel",
            ramp="temperature",
            techniques=[Technique.MELT],
        )

    def select(self, readings: Readings, settings: Mapping[str, str]) -> Readings:
        curves, notes = _at_the_wavelength(_signals(readings, settings), settings)
        curves = _in_capillaries(curves, settings)
        for name in _SERIES:
            if name in settings:
                curves = _with_stated(curves, name, settings)
            else:
                curves, note = _with_those_of_the_overview(curves, name)
                notes += note
        return replace(readings, curves=tuple(curves), notes=(*readings.notes, *notes))

    def convert(self, part: Part, settings: Mapping[str, str]) -> Reading:
        if part.readings is None:
            refuse_idle(settings, ["wavelength", "capillaries", *_SERIES], "is for an instrument's file")
        reading = super().convert(part, settings)
        reading.fields["_unit"] = part.units["signal"]
        return reading


def _signals(readings: Readings, settings: Mapping[str, str]) -> Sequence[Curve]:
    """Intensities at several wavelengths are fitted together, and their ratio only if there are none."""
    intensities = [
        each
        for each in readings.curves
        if each.wavelength is not None and not (each.read.auxiliary or each.read.ratio)
    ]
    if intensities and "read" not in settings:
        return intensities
    return readings.of_read(settings.get("read", "")).curves


def _at_the_wavelength(curves: Sequence[Curve], settings: Mapping[str, str]) -> tuple[list[Curve], list[str]]:
    """Of whole spectra, only the usual wavelength is fitted unless the user names another."""
    known = sorted({each.wavelength for each in curves if each.wavelength is not None})
    are_spectra = len(known) > len({each.read for each in curves})
    if not known:
        refuse_idle(settings, ["wavelength"], "is for a file that states its wavelengths")
    if "wavelength" not in settings and not are_spectra:
        return list(curves), []
    wanted = units.quantity("wavelength", settings.get("wavelength", f"{policy.USUAL_WAVELENGTH}nm"), "nm")
    chosen = [each for each in curves if abs((each.wavelength or 0) - wanted) < _SAME_WAVELENGTH]
    if not chosen:
        raise InputError(
            f"It has no reading at {wanted:g} nm, but only at {listed(f'{each:g}' for each in known)}.",
            Remedy.of("To choose one", Question("wavelength", f"{known[0]:g}nm")),
        )
    return chosen, [f"The readings at {wanted:g} nm were fitted (wavelength)."]


def _in_capillaries(curves: list[Curve], settings: Mapping[str, str]) -> list[Curve]:
    """In the order in which the user names them."""
    given = settings.get("capillaries", "").strip("[]()").replace(",", " ").split()
    numbers = [each.position.rpartition(" ")[2] for each in curves]
    if not any(numbers):
        refuse_idle(settings, ["capillaries"], "is for a file that numbers its capillaries or cells")
    for number in given:
        if number not in numbers:
            raise unknown("capillary", number, dict.fromkeys(numbers))
    if not given:
        return curves
    pairs = list(zip(curves, numbers, strict=True))
    return [curve for number in dict.fromkeys(given) for curve, own in pairs if own == number]


def _with_stated(curves: list[Curve], name: str, settings: Mapping[str, str]) -> list[Curve]:
    """To list a series is to say that they are all of one sample."""
    unit, pattern = _SERIES[name]
    places = list(dict.fromkeys(each.position or each.well for each in curves))
    levels = units.quantities(name, settings[name], unit, settings.get("molar_mass"))
    if len(levels) != len(places):
        raise InputError(f"Give one concentration for each of the {len(places)} capillaries, in their order.")
    by_place = dict(zip(places, levels, strict=True))
    return [
        _holding(
            replace(each, sample=""), name, Concentration(by_place[each.position or each.well], unit), pattern
        )
        for each in curves
    ]


def _with_those_of_the_overview(curves: list[Curve], name: str) -> tuple[list[Curve], list[str]]:
    pattern = _SERIES[name][1]
    title = next((title for title in curves[0].labels if re.search(f"(?i){pattern}", title)), "")
    if not title:
        return curves, []
    unit = units.plain(next(iter(re.findall(_MOLAR, title)), "M"))
    found = []
    for curve in curves:
        text = curve.labels.get(title, "")
        if not re.fullmatch(r"\d*\.?\d+(e-\d+)?", text):
            raise InputError(
                f"The overview has {text!r} under {title} for {curve.position}, where a number is due. "
                "Correct it.",
                Remedy.of("To list them all instead", Question(name, f"0,1,2{unit}")),
            )
        found.append(_holding(curve, name, Concentration(float(text), unit), pattern))
    return found, [f"The column {title} of the overview was taken as the {name}, in {units.pretty(unit)}."]


def _holding(curve: Curve, name: str, concentration: Concentration, pattern: str) -> Curve:
    labels = {title: text for title, text in curve.labels.items() if not re.search(f"(?i){pattern}", title)}
    return replace(curve, concentrations={**curve.concentrations, name: concentration}, labels=labels)

"""How a plate of melts becomes one record for each well."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mechfit.arrangement import joining, roles
from mechfit.data import intake, units
from mechfit.data.part import Part
from mechfit.data.reading import Reading
from mechfit.data.screening import Label, Place
from mechfit.data.wanted import Blanks, Wanted
from mechfit.errors import InputError
from mechfit.findings import Finding
from mechfit.formats import Readings, Technique
from mechfit.instruments.shift import labels, plate

_RATIO = re.compile(r"(?i)(?<![a-z])ratio|350\D{0,6}/\D{0,3}330")
_INTRINSIC = re.compile(
    r"(?i)(?<![\d.])3[35]0(?![\d.])|trp|tryptophan|\bCD\b|ellipticity|dichroism|absorbance"
)
_OF_A_DYE = ("QuantStudio",)  # formats; a CFX's is known only by its shape, which any table may have
_WITHOUT_A_LIGAND = re.compile(r"(?i)apo|protein (only|alone)")
_CONCENTRATIONS = {"ligand": labels.LIGAND, "protein": labels.PROTEIN}
_OF_A_RATIO = Finding(
    "info",
    "input",
    "Tm is the midpoint of a ratio of intensities, as is usual for nanoDSF. That of the unfolding itself may "
    "lie a degree away, which cancels in ΔTm. To fit an intensity instead, choose its read.",
)


class ShiftIntake(intake.Intake):
    settings = intake.SETTINGS | {"protein": "its concentration, if it uses up much of a ligand: 2uM"}

    def wanted(self, declared: Wanted) -> Wanted:
        return replace(
            declared,
            columns={"temperature": "degC", "ligand": "uM", "protein": "uM", "signal": ""},
            optional=list(_CONCENTRATIONS),
            sparse=list(_CONCENTRATIONS),
            synonyms={
                "temperature": r"T|temp\.?",
                "ligand": r"compound|conc(entration)?\.?|dose",
                "signal": "fluo(r(escence)?)?|RFU|ratio",
            },
            headed=["ligand"],
            ramp="temperature",
            techniques=[Technique.MELT],
            blanks=Blanks.FITTED,
            any_heading=True,
            limits=False,
            usual_unit="degC",
        )

    def samples(self, labels: Sequence[Label]) -> Sequence[str]:
        return _telling_wells_apart(labels)

    def select(self, readings: Readings, settings: Mapping[str, str]) -> Readings:
        """Of nanoDSF the ratio is fitted, as the instrument's own software does."""
        ratio = next((each.title for each in readings.reads if each.ratio), "")
        return readings.of_read(settings.get("read", ratio))

    def convert(self, part: Part, settings: Mapping[str, str]) -> Reading:
        reading = Reading.of(replace(part, has_gaps=False, qualifiers={}))
        reading.fields["_unit"] = part.units["signal"]
        _state_the_probe(reading, part)
        amounts = {name: _concentration(name, reading.fields.pop(name, None)) for name in _CONCENTRATIONS}
        if "protein" in settings:
            amounts["protein"] = units.quantity(
                "protein", settings["protein"], "uM", settings.get("molar_mass")
            )
        stated = {_CONCENTRATIONS[name]: f"{each:g}" for name, each in amounts.items() if each is not None}
        role, written = _role(part)
        assert part.whole is not None
        well = part.whole.wells[part.rows[0]]
        said = {title: text for title, text in part.labels.items() if text != well}
        reading.labels = said | stated | ({labels.ROLE: written} if role else {})
        reading.is_reference = _is_a_reference(role, written) or (not role and amounts["ligand"] == 0)
        reading.fields["_is_blank"] = role in (roles.BLANK, roles.EMPTY)

        overview = plate.overview(part.whole)
        reading.fields["_plate_span"] = overview.span
        if overview.plate and well in overview.plate.wells:
            reading.places = [Place(overview.plate, [well])]
        return reading


def _telling_wells_apart(found: Sequence[Label]) -> list[str]:
    """Each well is a sample, whatever it holds."""
    varied = [each for each in found if len(each.texts) > 1]
    places = [each.title for each in varied if labels.PLACE.fullmatch(each.title)]
    if not places:
        return [
            "file",
            *(each.title for each in varied if each.divides or labels.ORIGIN.fullmatch(each.title)),
        ]
    # A well may be read on several plates or ramps, or again by an instrument that numbers its repeats.
    origins = [each for each in varied if labels.ORIGIN.fullmatch(each.title)]
    return ["file", *(each.title for each in origins if each.divides or each.title == "repeat"), places[0]]


def _state_the_probe(reading: Reading, part: Part) -> None:
    title = part.titles[0]
    if _RATIO.search(title):
        reading.findings.append(_OF_A_RATIO)
    if _RATIO.search(title) or _INTRINSIC.search(title):
        reading.fields["probe"] = "intrinsic"
    elif part.readings and part.readings.format in _OF_A_DYE:
        reading.fields["probe"] = "dye"


def _concentration(name: str, values: np.ndarray | None) -> float | None:
    stated = np.unique([] if values is None else values[np.isfinite(values)])
    if len(stated) > 1:
        raise InputError(f"The {name}'s concentration changes within one melt. Name each melt's well.")
    if np.any(stated < 0):
        raise InputError(f"The {name} is {stated[0]:g} µM, and cannot be below zero. Correct it.")
    return float(stated[0]) if len(stated) else None


def _role(part: Part) -> tuple[str, str]:
    """The well's role, and the word that gave it. That may be the name of its sample."""
    assert part.whole is not None
    row = part.rows[0]
    if part.whole.roles[row]:
        return part.whole.roles[row], part.whole.role_names[row]
    for title, text in (part.grouped_by | part.labels).items():
        if joining.SAMPLE.fullmatch(title) or title.lower() == labels.ROLE:
            role = roles.VEHICLE if _WITHOUT_A_LIGAND.fullmatch(text) else roles.named(text)
            is_a_buffer = text.lower().startswith(("buffer", "medi"))  # which may well hold the protein
            if role and not is_a_buffer:
                return role, text
    return "", ""


def _is_a_reference(role: str, written: str) -> bool:
    """A positive control is a known binder, and is compared like any sample."""
    if role == roles.CONTROL:
        return roles.may_be_neutral(written)
    return role in (roles.VEHICLE, roles.REFERENCE)

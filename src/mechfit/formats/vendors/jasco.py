"""The text export of JASCO's Spectra Manager: a melt, a spectrum, or spectra by temperature."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mechfit.errors import InputError
from mechfit.formats import ramps
from mechfit.formats.file import File, Line, Page
from mechfit.formats.numbers import Numbers, is_numeric
from mechfit.formats.readings import Curve, Read, Readings, Technique

_MONITORED = re.compile(r"(?i)(?:monitor\w* )?wavelength\D*(\d{3}(?:[.,]\d+)?) ?nm")
_CHANNEL = re.compile(r"(.*?) ?(?:\[(.*)\])?")  # as in CD [mdeg]


def read(file: File) -> Readings | None:
    if not (file.opens_with(r"ORIGIN\W+JASCO") and file.opens_with("XYDATA")):
        return None
    page = file.pages[0]
    start = next(at for at, line in enumerate(page.lines) if line.filled[0].upper() == "XYDATA")
    facts = {line.filled[0].upper(): " ".join(line.filled[1:]) for line in page.lines[:start]}
    titles = [facts[key] for key in ("YUNITS", "Y2UNITS", "Y3UNITS", "Y4UNITS") if facts.get(key)]
    reads = [_read(title, is_first=at == 0) for at, title in enumerate(titles or ["signal"])]
    body = page.lines[start + 1 :]
    if body and not is_numeric(body[0].texts[0]):
        curves = _by_temperature(page, body, reads)
    else:
        curves = _columns(page, body, reads, facts)
    if curves and curves[0].temperature is not None:
        technique = Technique.MELT
        curves = [part for curve in curves for part in ramps.divided(curve)]
    else:
        technique = Technique.OTHER if curves and curves[0].time is not None else Technique.SPECTRUM
    sample = facts.get("TITLE", "")
    return Readings(
        format="JASCO", technique=technique, curves=tuple(replace(c, sample=sample) for c in curves)
    )


def _read(title: str, *, is_first: bool) -> Read:
    match = _CHANNEL.fullmatch(title)
    assert match is not None
    return Read(title=match[1] or title, unit=match[2] or "", auxiliary=not is_first)


def _numbered(lines: Sequence[Line]) -> list[Line]:
    """Those before the trailer, which lists the instrument's settings."""
    return list(itertools.takewhile(lambda line: is_numeric(line.texts[0]), lines))


def _columns(page: Page, lines: Sequence[Line], reads: list[Read], facts: Mapping[str, str]) -> list[Curve]:
    """A column for each channel."""
    body = _numbered(lines)
    if facts.get("NPOINTS", "").isdecimal() and int(facts["NPOINTS"]) != len(body):
        raise InputError(f"It announces {facts['NPOINTS']} points, and has {len(body)}. Export it again.")
    if any(len(line.filled) > len(reads) + 1 for line in body):
        raise InputError("It has more columns than channels. Export it again as text.")
    numbers = Numbers(page, [line.cell(at) for line in body for at in range(len(reads) + 1)])
    heading = facts.get("XUNITS", "")
    places = [line.cell(0) for line in body]
    monitored = (_MONITORED.fullmatch(" ".join(line.filled)) for line in page.lines)
    wavelength = next((float(match[1].replace(",", ".")) for match in monitored if match), None)
    found = []
    for at, own in enumerate(reads, start=1):
        value, marks = numbers.readings([line.cell(at) for line in body])
        curve = Curve(read=own, value=value, marks=marks, wavelength=wavelength)
        if "temp" in heading.lower():
            found.append(replace(curve, temperature=numbers.celsius(places, heading)))
        elif "time" in heading.lower():
            found.append(replace(curve, time=numbers.seconds(places, heading)))
        elif "nanometer" in heading.lower() or "wavelength" in heading.lower():
            wavelengths = numbers.exactly(places, "the wavelength").tolist()
            found += [
                replace(curve.taken(np.array([n])), wavelength=each) for n, each in enumerate(wavelengths)
            ]
        else:
            raise InputError(
                f"Its readings are against {heading}, and not a temperature, time or wavelength."
            )
    return found


def _by_temperature(page: Page, lines: Sequence[Line], reads: list[Read]) -> list[Curve]:
    """For each channel a line of temperatures, and then a line for each wavelength."""
    headers = [at for at, line in enumerate(lines) if not line.texts[0] and all(map(is_numeric, line.filled))]
    found = []
    for header, own in zip(headers, reads, strict=False):
        columns = [at for at, text in enumerate(lines[header].texts) if text]
        body = _numbered(lines[header + 1 :])
        numbers = Numbers(page, [line.cell(at) for line in body for at in columns])
        celsius = numbers.celsius([lines[header].cell(at) for at in columns], "")
        for line in body:
            value, marks = numbers.readings([line.cell(at) for at in columns])
            wavelength = numbers.exactly([line.cell(0)], "the wavelength").item()
            found.append(
                Curve(read=own, value=value, marks=marks, temperature=celsius, wavelength=wavelength)
            )
    return found

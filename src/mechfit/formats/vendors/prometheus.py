"""Melts from NanoTemper's Prometheus: the workbook with a sheet for each signal, and the melting scan."""

import re
from dataclasses import replace

import numpy as np

from mechfit.errors import InputError
from mechfit.formats import ramps
from mechfit.formats.file import File, Line, Page
from mechfit.formats.numbers import Numbers, is_numeric
from mechfit.formats.readings import Curve, Read, Readings, Technique

_SCAN = re.compile(r"(?i)(.*?) for Cap\.? ?(\d+)(.*)")
_PHASE = re.compile(r"(?i)\(?\b(un|re)folding\b\)?")
_INTENSITY = re.compile(r"(3[35]0) ?nm")
_DERIVATIVE = re.compile(r"(?i)deriv")
# The overview's columns that describe the run or give the software's results, and say nothing of a sample.
_NO_LABEL = re.compile(
    r"(?i)capillary|sample id|excitation|(start|end) t|slope|measurement|duration|onset|inflection|#\d"
)
_HEADINGS_WITHIN = 30  # lines


def read(file: File) -> Readings | None:
    if file.opens_with(r".*Temperature for Cap\.? ?\d"):
        pages = list(file.worksheets.values()) or file.pages
        curves = [curve for page in pages for curve in _scan(page)]
    elif file.opens_with(r".*\bCapillary\b") and file.opens_with(r"Time \[s\]\W+Temperature \["):
        pages = list(file.worksheets.values()) or file.pages
        curves = [curve for page in pages if not _DERIVATIVE.search(page.name) for curve in _sheet(page)]
    else:
        return None
    overview = _overview(file.worksheets["Overview"].lines) if "Overview" in file.worksheets else {}
    has_derivatives = any(
        _DERIVATIVE.search(" ".join([page.name, *page.top[0].texts])) for page in pages if page.top
    )
    return Readings(
        format="Prometheus",
        technique=Technique.MELT,
        curves=tuple(part for curve in curves for part in ramps.divided(_described(curve, overview))),
        unused=("the derivatives",) if has_derivatives else (),
    )


def _scan(page: Page) -> list[Curve]:
    """Each signal of each capillary follows a column of its own temperatures."""
    header = next((at for at, line in enumerate(page.top) if any(map(_SCAN.fullmatch, line.texts))), None)
    if header is None:
        return []
    found = []
    temperatures: dict[str, int] = {}
    for at, text in enumerate(page.lines[header].texts):
        match = _SCAN.fullmatch(text)
        if not match or _DERIVATIVE.search(text) or match[1].lower().startswith("time"):
            continue
        if "temperature" in match[1].lower():
            temperatures[match[2]] = at
        elif match[2] in temperatures:
            curve = _labelled(match[1], match[2])
            found.append(_filled(curve, page, page.lines[header + 1 :], temperatures[match[2]], at))
        else:
            raise InputError(f"The column {text} has no temperatures before it. Export the data again.")
    return found


def _sheet(page: Page) -> list[Curve]:
    """The capillaries head the columns. They share their temperatures, or each has its own."""
    top = page.lines[:_HEADINGS_WITHIN]
    header = next((at for at, line in enumerate(top) if "Time [s]" in line.texts), None)
    numbers = next((line for line in top if "Capillary" in line.texts), None)
    if header is None or numbers is None:
        return []
    names = next((line for line in top[:header] if "Sample ID" in line.texts), Line(0, []))
    found = []
    temperature = None
    for at, text in enumerate(top[header].texts):
        if text.startswith("Temperature"):
            temperature = at
        elif text and not text.startswith("Time"):
            if temperature is None or not numbers.text(at).isdecimal():
                raise InputError(
                    f"The sheet {page.name} has a column without its capillary. Export it again."
                )
            curve = replace(_labelled(page.name or text, numbers.text(at)), sample=names.text(at))
            found.append(_filled(curve, page, page.lines[header + 1 :], temperature, at))
    return [curve for curve in found if len(curve.value)]


def _labelled(signal: str, capillary: str) -> Curve:
    title = " ".join(_PHASE.sub("", signal).split())
    intensity = _INTENSITY.fullmatch(title)
    if intensity:
        read = Read(title=title, unit="counts", also=(intensity[1],))
    elif "ratio" in title.lower():
        read = Read(title=title, also=("ratio",), ratio=True)
    else:
        read = Read(title=title, auxiliary=True)
    wavelength = float(intensity[1]) if intensity else None
    return Curve(read=read, value=np.empty(0), position=f"capillary {capillary}", wavelength=wavelength)


def _filled(curve: Curve, page: Page, lines: list[Line], temperature: int, signal: int) -> Curve:
    own = [line for line in lines if line.text(signal) and is_numeric(line.text(temperature))]
    if len(own) < sum(is_numeric(line.text(signal)) for line in lines):
        raise InputError(f"A reading of {curve.position} has no temperature. Export the data again.")
    temperatures = [line.cell(temperature) for line in own]
    signals = [line.cell(signal) for line in own]
    numbers = Numbers(page, [*temperatures, *signals])
    value, marks = numbers.readings(signals)
    return replace(
        curve, temperature=numbers.exactly(temperatures, "the temperature"), value=value, marks=marks
    )


def _overview(lines: list[Line]) -> dict[str, dict[str, str]]:
    """Each capillary's cells, by their headings."""
    for at, header in enumerate(lines):
        lowered = [text.lower() for text in header.texts]
        if "capillary" in lowered:
            column = lowered.index("capillary")
            return {
                f"capillary {line.text(column)}": dict(zip(header.texts, line.texts, strict=False))
                for line in lines[at + 1 :]
            }
    return {}


def _described(curve: Curve, overview: dict[str, dict[str, str]]) -> Curve:
    own = overview.get(curve.position, {})
    sample = next((text for heading, text in own.items() if heading.lower() == "sample id"), "")
    labels = {heading: text for heading, text in own.items() if heading and not _NO_LABEL.search(heading)}
    return replace(curve, sample=str(sample or curve.sample), labels=labels)

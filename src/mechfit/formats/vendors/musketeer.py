"""Musketeer's table: the signals, the volume of each stock so far, and the stocks, side by side."""

import re
from collections.abc import Sequence

import numpy as np

from mechfit.data.table import blocks
from mechfit.errors import InputError
from mechfit.formats.file import File, Line
from mechfit.formats.numbers import Numbers
from mechfit.formats.readings import Concentration, Curve, Read, Readings, Technique

_VOLUME = re.compile(r"(?i)stock \d+ volume(?: \((.*)\))?")
_STOCK = re.compile(r"(?i)\[?(host|guest)\]? \((.*)\)")
_WAVELENGTH = re.compile(r"([1-9]\d\d(?:\.\d+)?)(?: ?nm)?")


def read(file: File) -> Readings | None:
    if not file.opens_with("Addition title"):
        return None
    headers = [
        (page, at)
        for page in file.pages
        for at, line in enumerate(page.top)
        if line.filled[0].lower() == "addition title"
    ]
    if len(headers) != 1:
        return None
    page, start = headers[0]
    header, *body = page.lines[start:]
    while body and len(body[-1].filled) == 1:  # a remark below the table
        body.pop()
    blocks.refuse_summaries(body, 0)
    if not body:
        raise InputError("The table has a header but no data. Export the data again.")
    matches = {at: _VOLUME.fullmatch(text) for at, text in enumerate(header.texts)}
    volumes = {at: match[1] for at, match in matches.items() if match}
    if len(set(volumes.values())) != 1:
        raise InputError("It needs a column such as Stock 1 volume (uL) for each stock, all in one unit.")
    signals = [at for at in range(min(volumes)) if header.texts[at]][1:]
    if len({header.texts[at] for at in signals}) < len(signals):
        raise InputError("Two signals have the same heading. Give each its own.")
    for line in body:
        if any(line.texts[len(header.texts) :]):
            raise InputError(f"Line {line.number} has more cells than the header. Export the data again.")
    numbers = Numbers(page, [line.cell(at) for at in (*signals, *volumes) for line in body])
    added = np.array([numbers.exactly([line.cell(at) for line in body], header.texts[at]) for at in volumes])
    held = _concentrations(body, added, numbers)
    curves = []
    for at in signals:
        value, marks = numbers.readings([line.cell(at) for line in body])
        wavelength = _WAVELENGTH.fullmatch(header.texts[at])
        curve = Curve(
            read=Read(title="signal"),
            value=value,
            marks=marks,
            wavelength=float(wavelength[1]) if wavelength else None,
            concentrations=held,
            labels={"signal": str(header.texts[at])},
        )
        curves.append(curve)
    return Readings(format="Musketeer", technique=Technique.TITRATION, curves=tuple(curves))


def _concentrations(lines: Sequence[Line], added: np.ndarray, numbers: Numbers) -> dict[str, Concentration]:
    """Of the host and the guest after each addition. `added` has a row of volumes for each stock."""
    faulty = np.any(np.diff(added, prepend=0) < 0, axis=0) | (added.sum(axis=0) == 0)
    if faulty.any():
        raise InputError(
            f"On line {lines[int(np.argmax(faulty))].number}, a volume falls, or there is none. "
            "The volumes must be the totals so far. Correct that line, or the one above it."
        )
    found = {}
    for line in lines:
        for at, text in enumerate(line.texts):
            match = _STOCK.fullmatch(text)
            if match:
                stocks = numbers.exactly([line.cell(at + 1 + n) for n in range(len(added))], text)
                found[match[1].lower()] = Concentration(stocks @ added / added.sum(axis=0), match[2])
    if len(found) < 2:
        raise InputError(
            "It needs the rows [Host] (mM) and [Guest] (mM), with a concentration for each stock."
        )
    return found

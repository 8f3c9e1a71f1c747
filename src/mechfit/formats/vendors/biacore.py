"""The text exports of Biacore's evaluation software: sensorgrams, and responses at steady state."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from mechfit.data.table import amounts
from mechfit.errors import InputError
from mechfit.formats import traces
from mechfit.formats.file import File, Line, Page
from mechfit.formats.numbers import Numbers
from mechfit.formats.readings import Concentration, Curve, Injection, Purpose, Read, Readings, Technique

_CYCLE = re.compile(r"(?i)\b(?:cycle|cy) ?[:=]? ?(\d+)")
_FLOW_CELL = re.compile(r"(?i)\bFc ?[=:]? ?(\d(?: ?- ?\d)?)")
_CHANNEL = re.compile(r"(?:^|;) *Ch(?:annel)? (\d+) *(?=;|$)")
_RUN = re.compile(r"^Run (\d+) *(?=;)")
_STATED = re.compile(
    r"(?:^|[\s;])(?:Conc\w*\.? *[:=]? *)?\(?(\d[\d.,]*(?:[eE][-+]?\d+)?) ?([^\s\d;)][^\s;)]*)?\)?\s*$"
)
_CUT_AT = 25  # characters, to which older software shortens every heading
_ENOUGH_DIGITS = re.compile(r"\d*[.,]\d*[1-9]\d\d|[1-9]\d*[.,]\d\d+|[1-9]\d+[.,]\d+")  # to lose under 1%


@dataclass(frozen=True)
class _Heading:
    curve: Curve  # with its labels, and no readings yet
    concentration: Concentration


def read(file: File) -> Readings | None:
    if not file.opens_with(r'.*_X[ "]*[\t;,|].*_Y'):
        return None
    curves: list[Curve] = []
    unused: list[str] = []
    for page in file.pages:
        points = next(
            (at for at, line in enumerate(page.lines) if line.filled[:3] == ["Curve", "X", "Y"]), None
        )
        if points is not None:
            return _steady_state(page, [line for line in page.lines[points + 1 :] if line.filled[1:]])
        headers = [at for at, line in enumerate(page.top) if any(text.endswith("_X") for text in line.texts)]
        if headers:
            own = page.lines[headers[0] :]
            curves += _sensorgrams(page, own)
            if any(map(_is_fitted, own[0].texts)):
                unused = ["the software's fitted curves"]
    return Readings(
        format="Biacore",
        technique=Technique.SENSORGRAM,
        curves=_over_their_surfaces(curves),
        unused=tuple(unused),
    )


def _over_their_surfaces(curves: list[Curve]) -> tuple[Curve, ...]:
    """Each channel has a surface of its own, whose ligand the headings do not name.

    Channels that share out one sample's concentrations hold the same ligand. If each has a whole series of
    it, they may not.
    """
    series = Counter((curve.sample, curve.position, curve.read) for curve in curves if curve.role is None)
    channels = Counter((sample, read) for (sample, _, read), count in series.items() if count > 1)
    if max(channels.values(), default=0) < 2:
        return tuple(curves)
    return tuple(replace(curve, ligand=curve.position) for curve in curves)


def _is_fitted(heading: str) -> bool:
    return "fitted" in heading.lower()


def _sensorgrams(page: Page, lines: list[Line]) -> list[Curve]:
    """A pair of columns for each cycle."""
    header, *body = lines
    places = [at for at, text in enumerate(header.texts) if text.endswith("_X") and not _is_fitted(text)]
    if any(header.text(at + 1) != header.text(at)[:-1] + "Y" for at in places):
        raise InputError("Each _X column must be followed by its _Y column. Export the data again.")
    if any(header.text(at).startswith("Req vs") for at in places):
        raise InputError("It holds the software's curve without the measured points. Export the plot again.")
    traces.refuse_wider(body, len(header.texts))
    spelt = _as_spelt(page, header)
    is_cut = max(len(spelt[at]) for at in places) == _CUT_AT + len("_X")
    found = []
    for at in places:
        heading = spelt[at].removesuffix("_X")
        parsed = _parsed(heading, is_cut=is_cut and len(heading) == _CUT_AT)
        curve = traces.filled(parsed.curve, page, body, time=at, response=at + 1)
        found.append(replace(curve, injections=(Injection(parsed.concentration),)))
    return found


def _as_spelt(page: Page, header: Line) -> list[str]:
    """The headings with every space, since their lengths show whether they were cut."""
    if page.sheet.cells is not None:
        return header.texts
    line = page.sheet.lines[header.number - 1]
    return [
        text.strip() for text in next(csv.reader([line], delimiter=page.delimiter, skipinitialspace=True))
    ]


def _parsed(heading: str, *, is_cut: bool = False) -> _Heading:
    """Such as `Cycle: 15  mAb  100 nM`, or `Run 1; Ch 2; Fc 2-1; Cy 6; mAb; Conc 12.5 nM`."""
    cycle = _CYCLE.search(heading)
    cell = _FLOW_CELL.search(heading)
    channel = _CHANNEL.search(heading)
    run = _RUN.search(heading)
    rest = heading
    for pattern in (_RUN, _CHANNEL, _CYCLE, _FLOW_CELL):
        rest = pattern.sub("", rest, count=1)
    sample, concentration = _sample_and_concentration(rest, heading, is_cut=is_cut)
    flow_cell = cell[1].replace(" ", "") if cell else ""
    curve = Curve(
        read=Read(
            title=f"Fc {flow_cell}" if cell else "response", unit="RU", also=(flow_cell,) if cell else ()
        ),
        value=np.empty(0),
        position=f"channel {channel[1]}" if channel else "",
        sample=" ".join(sample.replace(";", " ").split()),
        cycle=int(cycle[1]) if cycle else None,
        role=Purpose.BLANK if concentration.value == 0 else None,
        labels={"run": run[1]} if run else {},
    )
    return _Heading(curve, concentration)


def _sample_and_concentration(text: str, heading: str, *, is_cut: bool) -> tuple[str, Concentration]:
    ending = _STATED.search(text)
    if ending is None or (";" in text and "Conc" not in ending[0] and not ending[2]):
        within = amounts.stated(text)
        if within and within.unit:
            return within.rest, Concentration(within.value, within.unit)
        why = (
            f"was cut at {_CUT_AT} characters, before its concentration"
            if is_cut
            else "gives no concentration"
        )
        return text, Concentration(None, doubt=f"The heading {heading!r} {why}.")
    sample = text[: ending.start()]
    if is_cut and heading.endswith(ending[1]) and not _ENOUGH_DIGITS.fullmatch(ending[1]):
        doubt = f"The heading {heading!r} was cut at {_CUT_AT} characters, perhaps inside its number."
        return sample, Concentration(None, doubt=doubt)
    amount = amounts.stated(f"{ending[1]} {ending[2] or ''}") or amounts.stated(ending[1])
    if amount is None:
        return sample, Concentration(None, doubt=f"The heading {heading!r} gives no concentration.")
    return sample, Concentration(amount.value, amount.unit)


def _steady_state(page: Page, lines: list[Line]) -> Readings:
    """Below the software's curve, a line for each cycle gives its concentration in M and its response."""
    numbers = Numbers(page, [line.cell(at) for line in lines for at in (1, 2)])
    molar = numbers.exactly([line.cell(1) for line in lines], "the concentration")
    curves = []
    for line, concentration in zip(lines, molar.tolist(), strict=True):
        value, marks = numbers.readings([line.cell(2)])
        labelled = _parsed(line.text(0)).curve
        stated = {"analyte": Concentration(concentration, "M")}
        curves.append(replace(labelled, value=value, marks=marks, role=None, concentrations=stated))
    return Readings(
        format="Biacore",
        technique=Technique.STEADY_STATE,
        curves=tuple(curves),
        unused=("the software's fitted curve",),
    )

"""A PEAQ project (.apj). Its heats are used as the software integrated them."""

import functools
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from mechfit.data.reading import Reading
from mechfit.errors import InputError
from mechfit.instruments.itc.formats.integration import Thermogram
from mechfit.instruments.itc.formats.projects import chosen, left_out, number, uncorrected

_CONDITIONS = {"cell": "CellConcentration", "syringe": "SyringeConcentration", "cell_volume": "CellVolume"}


def read(project: Element, wanted: str | None) -> list[Reading]:
    runs = project.findall("Experiments/Experiment")
    if not runs:
        raise InputError("This XML is not a PEAQ project with an experiment. Give an .apj or .itc file.")
    return chosen([(run.findtext("Name", ""), functools.partial(_run, run)) for run in runs], wanted)


def _run(run: Element) -> Reading:
    shots = run.findall("Injections/Injection")
    if not shots:
        raise InputError("The experiment has no integrated shots. Give its .itc file instead.")
    # The file is in litres, molar and calories.
    conditions = {name: 1e6 * number(run.findtext(tag), tag) for name, tag in _CONDITIONS.items()}
    fields: dict[str, Any] = {name: value for name, value in conditions.items() if value}
    fields["temperature"] = number(run.findtext("AverageTemperature"), "AverageTemperature") + 273.15
    for name, tag in [("volume", "Volume"), ("heat", "DH")]:
        fields[name] = 1e6 * np.array([number(shot.findtext(tag), tag) for shot in shots])
    fields |= left_out([shot.findtext("IsValid", "true").strip().lower() == "true" for shot in shots])
    points = run.findall("DataPoints/P")
    if points:
        time, power = (np.array([number(point.get(key), key) for point in points]) for key in ("T", "DP"))
        fields["thermogram"] = Thermogram(time, 1e6 * power)
    reading = Reading(fields)
    if any(shot.findtext("DHControlSubtracted") not in (None, shot.findtext("DH")) for shot in shots):
        reading.findings.append(uncorrected("PEAQ subtracted a control"))
    return reading

"""A Gator's run: a table for each channel of each assay, and two files of the steps and the wells."""

import configparser
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mechfit.errors import InputError
from mechfit.formats import traces
from mechfit.formats.file import File
from mechfit.formats.readings import Concentration, Curve, Injection, Read, Readings, Technique

_NAME = r"Assay_(\d+)_Channel(\d+)\.csv(?:\.gz)?"
_BESIDE = ("ExperimentStep.ini", "Setting.ini")
_UNITS = {
    "PM": "pM",
    "NM": "nM",
    "UM": "uM",
    "MM": "mM",
    "M": "M",
    "NGML": "ng/mL",
    "UGML": "ug/mL",
    "MGML": "mg/mL",
}
_LOADING = 1
_ASSOCIATION = 2
_DISSOCIATION = 3
_CHANNELS = 8  # wells in a column of the plate


class _Step(NamedTuple):
    column: float  # of the plate, from zero
    start: float
    end: float
    kind: float


def read(file: File) -> Readings | None:
    if file.path.is_dir():
        return traces.of_sensors(file.members(_NAME), read)
    if not file.opens_with("FinalValue"):
        return None
    beside = [file.path.with_name(name) for name in _BESIDE]
    named = re.fullmatch(_NAME, file.path.name, re.IGNORECASE)
    if not named or not all(each.is_file() for each in beside):
        raise InputError(
            "A Gator's channel must keep its name, such as Assay_1_Channel1.csv, and have ExperimentStep.ini "
            "and Setting.ini beside it."
        )
    run = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        for each in beside:
            run.read_string(File(each, {}).text)
        described, end = _described(run, int(named[1]), int(named[2]))
    except InputError:
        raise
    except (configparser.Error, LookupError, ValueError, TypeError) as error:
        raise InputError(
            f"The Gator's .ini files do not describe this channel ({error}). Copy them again."
        ) from None

    (page,) = file.pages
    header = next(at for at, line in enumerate(page.lines) if "FinalValue" in line.texts)
    first = page.lines[header].texts.index("FinalValue")
    curve = traces.filled(described, page, page.lines[header + 1 :], time=first + 1, response=first)
    celsius = re.search(
        r'"AssayShakerATemperature":([\d.]+)', run.get("BasicInformation", "PreExperiment", fallback="")
    )
    if celsius:
        curve = replace(curve, temperature=np.full(len(curve.value), float(celsius[1])))
    return Readings(
        format="Gator",
        technique=Technique.SENSORGRAM,
        curves=(curve.taken(np.flatnonzero(np.asarray(curve.time) <= end)),),
        files=(file.path, *beside),
        is_one_sensor=True,
    )


def _described(run: configparser.ConfigParser, assay: int, channel: int) -> tuple[Curve, float]:
    """The channel's labels, and the time at which its last dissociation ends."""
    own = run[f"Experiment{assay}"]
    steps = [_Step(*map(float, own[f"Step{at + 1}"].split(",")[:4])) for at in range(int(own["Num"]))]
    wells = run["SampleKinetics"]

    def held(step: _Step) -> tuple[str, Concentration]:
        fields = wells[f"Well{int(step.column) * _CHANNELS + channel}"].split(",", 5)
        return fields[-1].strip(), _concentration(fields, wells)

    associations = [step for step in steps if step.kind == _ASSOCIATION]
    injections = tuple(Injection(held(step)[1], step.start, step.end) for step in associations)
    loadings = [held(step) for step in steps if step.kind == _LOADING]
    ligand, loaded = loadings[-1] if loadings else ("", Concentration(None))
    has_ligand = loaded.value != 0
    curve = Curve(
        read=Read(title="response", unit="nm"),
        value=np.empty(0),
        position=f"channel {channel}",
        sample=held(associations[0])[0],
        ligand=ligand if has_ligand else "",
        cycle=assay,
        role=traces.role(injections, has_ligand=has_ligand),
        injections=injections,
    )
    return curve, max(step.end for step in steps if step.kind in (_ASSOCIATION, _DISSOCIATION))


def _concentration(fields: list[str], wells: configparser.SectionProxy) -> Concentration:
    """A well has its kind, its concentration by mass, its molar mass and its molarity. -1 is for none."""
    by_mass, weight, molar = map(float, fields[1:4])
    if molar >= 0:
        return Concentration(molar, _UNITS[wells["MolarConcentrationUnit"].upper()])
    if by_mass >= 0:
        return Concentration(
            by_mass, _UNITS[wells["ConcentrationUnit"].upper()], weight if weight > 0 else None
        )
    return Concentration(None, doubt="The analyte's concentration was not entered.")

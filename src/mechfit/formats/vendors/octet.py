"""The files of an Octet, one for each sensor: the raw .frd, and the analysis software's Results.txt."""

import base64
import binascii
import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from mechfit.errors import InputError
from mechfit.formats import traces
from mechfit.formats.file import TOP, File, Page
from mechfit.formats.numbers import Numbers
from mechfit.formats.readings import Concentration, Curve, Injection, Read, Readings, Technique

_SHIFT = Read(title="response", unit="nm")
_WITHOUT_SAMPLE = ("BUFFER", "KBUFFER", "KREFERENCE", "REFERENCE")  # kinds of well


def read(file: File) -> Readings | None:
    if file.path.is_dir():
        return traces.of_sensors(file.members(r".*\.frd") or file.members(r".*Results\.txt"), read)
    if file.opens_with("Conc1\\b") and file.opens_with("Time1\\b"):
        return _results(file.pages[0], file.path.name)
    is_xml = file.text.lstrip().startswith("<")
    if is_xml and (file.path.suffix.lower() == ".frd" or "<ExperimentResults" in file.text[:1000]):
        try:
            return _raw(ElementTree.fromstring(file.text.lstrip()), file.path.stem)
        except InputError:
            raise
        except (DefusedXmlException, ElementTree.ParseError, binascii.Error, ValueError, IndexError) as error:
            raise InputError(
                f"This is not a whole .frd file of a kinetics run ({error}). Copy it again."
            ) from None
    return None


def _results(page: Page, name: str) -> Readings:
    """The concentration in M, and then the times, the responses and the software's fit."""
    lines = page.lines
    keys = [[text.lower() for text in line.texts] for line in lines[:TOP]]
    header = next((at for at, own in enumerate(keys) if own[:2] == ["time1", "data1"]), 0)
    above = [own[0] for own in keys[:header]]
    if "conc1" not in above or any("conc2" in own for own in keys[:header]):
        raise InputError(
            "An Octet's Results.txt must hold one curve, under Time1 and Data1. Give the .frd files."
        )
    stated = lines[above.index("conc1")].cell(1)
    molar = Numbers(page, [stated]).readings([stated])[0].item()
    injections = (Injection(_entered(molar if molar >= 0 else -1, "M")),)
    sensor = re.sub(r"(?i)(Results)?\.txt$", "", name)
    role = traces.role(injections, has_ligand=True)
    curve = Curve(read=_SHIFT, value=np.empty(0), position=sensor, injections=injections, role=role)
    traces.refuse_wider(lines[header + 1 :], len(lines[header].texts))
    return Readings(
        format="Octet",
        technique=Technique.SENSORGRAM,
        curves=(traces.filled(curve, page, lines[header + 1 :], time=0, response=1),),
        unused=("the software's fitted curve",) if "fit1" in keys[header] else (),
        is_one_sensor=True,
    )


def _raw(root: Element, name: str) -> Readings:
    steps = root.findall("KineticsData/Step")
    sensor = root.findtext("ExperimentInfo/SensorName") or name
    is_reference = "REF" in (root.findtext("ExperimentInfo/SensorRole") or "").upper()
    cycles = _cycles([_kind(step) for step in steps])
    if not cycles:
        raise InputError("It has no association step. Give the files of a kinetics run.")
    return Readings(
        format="Octet",
        technique=Technique.SENSORGRAM,
        curves=tuple(
            _curve(steps, associations, number, sensor, is_reference=is_reference)
            for number, associations in enumerate(cycles, start=1)
        ),
        is_one_sensor=True,
    )


def _kind(step: Element) -> str:
    return step.findtext("StepType") or ""


def _cycles(kinds: Sequence[str]) -> list[list[int]]:
    """The associations of each. Those with only dissociations or baselines between them are one cycle."""
    cycles: list[list[int]] = []
    is_open = False
    for at, kind in enumerate(kinds):
        if kind == "ASSOC":
            if not is_open:
                cycles.append([])
            cycles[-1].append(at)
            is_open = True
        elif kind not in ("DISASSOC", "BASELINE"):
            is_open = False
    return cycles


def _curve(
    steps: list[Element], associations: list[int], cycle: int, sensor: str, *, is_reference: bool
) -> Curve:
    """From the baseline before the first association to the dissociation after the last."""
    first = associations[0]
    if first > 0 and _kind(steps[first - 1]) == "BASELINE":
        first -= 1
    last = associations[-1]
    if last + 1 < len(steps) and _kind(steps[last + 1]) == "DISASSOC":
        last += 1
    time, response = np.hstack([_readings(step) for step in steps[first : last + 1]])
    injections = _injections([steps[at] for at in associations])

    loading = next((step for step in reversed(steps[:first]) if _kind(step) == "LOADING"), None)
    is_loaded = loading is None or _held(loading).value != 0
    # A loaded sensor that is called a reference and sees only buffer is a blank.
    has_analyte = any(each.concentration.value != 0 for each in injections)
    has_ligand = is_loaded and not (is_reference and has_analyte)
    celsius = _number(steps[associations[0]], "Temperature")
    return Curve(
        read=_SHIFT,
        value=response,
        time=traces.in_order(time),
        temperature=np.full(len(time), celsius) if celsius > 0 else None,
        position=sensor,
        sample=_text(steps[associations[-1]], "SampleID"),
        ligand=_text(loading, "SampleID") if loading is not None and has_ligand else "",
        cycle=cycle,
        role=traces.role(injections, has_ligand=has_ligand),
        injections=injections,
    )


def _readings(step: Element) -> np.ndarray:
    """Its times and its responses."""
    encoded = [step.findtext(name) or "" for name in ("AssayXData", "AssayYData")]
    return np.array([np.frombuffer(base64.b64decode(each), "<f4") for each in encoded], float)


def _injections(associations: list[Element]) -> tuple[Injection, ...]:
    """The sensor moves halfway between two readings."""
    found = []
    end = -np.inf
    for step in associations:
        time = _readings(step)[0]
        half = (time[1] - time[0]) / 2
        start = max(time[0] - half, end)
        end = max(time[-1] + half, start)
        found.append(Injection(_held(step), float(start), float(end)))
    return tuple(found)


def _held(step: Element) -> Concentration:
    """What the step's well holds. The molar concentration comes first, and -1 means that none was entered."""
    weight = _number(step, "MolecularWeight")
    if _number(step, "MolarConcentration") >= 0:
        return _entered(_number(step, "MolarConcentration"), _text(step, "MolarConcUnits"), weight)
    if _number(step, "Concentration") < 0 and _text(step, "WellType") in _WITHOUT_SAMPLE:
        return Concentration(0.0)
    return _entered(_number(step, "Concentration"), _text(step, "ConcentrationUnits"), weight)


def _entered(amount: float, unit: str, weight: float = -1) -> Concentration:
    if amount < 0:
        return Concentration(None, doubt="The analyte's concentration was not entered.")
    return Concentration(amount, unit, weight if weight > 0 else None)


def _text(step: Element, name: str) -> str:
    return (step.findtext(f"CommonData/{name}") or "").strip()


def _number(step: Element, name: str) -> float:
    return float(_text(step, name) or -1)

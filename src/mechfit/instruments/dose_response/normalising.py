"""Put a sample's responses on a scale: that of its plates' controls, or else that which its file shows."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mechfit.arrangement import roles
from mechfit.data import units
from mechfit.data.part import Part, Qualifiers, Whole
from mechfit.data.reading import Reading
from mechfit.data.screening import Place, Plate, Well
from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.instruments.common.curves import codes, members
from mechfit.instruments.dose_response import controls, plates, policy, runs, scale
from mechfit.instruments.dose_response.controls import Controls
from mechfit.instruments.dose_response.scale import Kind, Scale
from mechfit.remedies import Remedy, Setting

OF_WHAT_IS_LEFT = r"(cell )?viability|(enzyme )?activity|growth|survival"
OF_AN_EFFECT = r"inh(ibition)?\b|block|effect|activation|kill(ing)?|death|(cyto)?toxicity"
_OF_EACH_KIND: dict[Kind, re.Pattern[str]] = {
    "percent": re.compile(r"(?i)%|per ?cent|pct"),
    "raw": re.compile(r"(?i)^(?!.*(norm|control)).*\b(R[LF]U|OD|lum|fluor|abs|counts|cpm|intensity)"),
}
_KINDS: dict[str, Kind] = {"fraction": "fraction", "percent": "percent", "raw": "raw"}
_AS_THEY_ARE = Remedy.of("To fit the signals as they are", Setting("scale", "raw"))
_MOST_KEPT = 256  # plates, whose controls each of their samples would otherwise work out again


class _OnAPlate(NamedTuple):
    rows: np.ndarray  # of the sample
    plate: Plate
    controls: Controls


class _Scaled(NamedTuple):
    part: Part
    fields: dict[str, Any]
    findings: Sequence[Finding] = ()


def on_its_scale(reading: Reading, part: Part, settings: Mapping[str, str]) -> Reading:
    """The reading's part gets the same responses, and the names of its plates."""
    stated = _KINDS.get(settings.get("scale", "").lower())
    is_an_effect = _is_an_effect(part, settings.get("direction", "").lower())
    findings = list(reading.findings)
    used = _controls_to_use(part, stated, is_an_effect, uses_blanks=settings.get("blanks") != "ignore")
    if len(used) < len(part.companions):
        assert part.whole
        roles_left = dict.fromkeys(part.whole.roles[np.setdiff1d(part.companions, used)])
        findings.append(
            Finding("info", "input", f"Not used: the readings whose role is {listed(roles_left)}.")
        )
    shares = _shares(part, used)
    places = []
    for rows, plate, _ in shares:
        findings += [said_of(plate.name, each) if len(shares) > 1 else each for each in plate.findings]
        if plate.wells:
            places.append(Place(plate, [part.wells[at] for at in rows]))
    lacking = [each.plate.name for each in shares if not each.controls.set_a_scale]
    if lacking and len(lacking) < len(shares):
        message = f"The controls of {listed(lacking)} set no scale, though those of its other plates do."
        raise InputError(f"{message} Check the layout, or leave that out.", _AS_THEY_ARE)
    if lacking:
        part, fields, said = _as_given(part, shares, stated, is_an_effect)
    else:
        part, fields, said = _by_the_controls(part, shares)
    if len(shares) > 1 and not runs.widest(part.names):
        plate_of = {row: str(at) for at, each in enumerate(shares) for row in each.rows.tolist()}
        part = replace(part, names=part.names | {runs.PLATE: [plate_of[row] for row in sorted(plate_of)]})
    fields = reading.fields | fields | {"response": part.columns["response"]}
    return replace(reading, fields=fields, findings=[*findings, *said], part=part, places=places)


def said_of(name: str, finding: Finding) -> Finding:
    return replace(finding, message=f"{name}: {finding.message}")


def in_common(fields: Sequence[Mapping[str, Any]], files: Sequence[str]) -> dict[str, Any]:
    """The fields of one sample's files, with a scale that holds for all. Its rows are yet to be joined."""
    joined = {name: value for name, value in fields[0].items() if all(name in each for each in fields)}
    lacking = [file for file, each in zip(files, fields, strict=True) if "_control_errors" not in each]
    scales = {Scale(each["scale"], each["_from_zero"]) for each in fields}
    if lacking and len(lacking) < len(files):
        message = f"No controls set the scale of {listed(lacking)}, though they do in its other files."
        raise InputError(f"{message} Check the layout, or leave that out.", _AS_THEY_ARE)
    if len({each for each in scales if each.kind != "raw"}) > 1:
        raise InputError(
            f"The responses in {listed(files, 4)} are on different scales. Give them all on one."
        )
    joined["scale"], joined["_from_zero"] = min(scales, key=lambda each: each.kind == "raw")
    if not lacking:
        errors = [each["_control_errors"] for each in fields]
        joined["_control_errors"] = np.linalg.norm(errors, axis=0) / len(errors)
    return joined


def _by_the_controls(part: Part, shares: Sequence[_OnAPlate]) -> _Scaled:
    if len({each.controls.from_zero for each in shares}) > 1:
        raise InputError(
            "A full effect raises the signal on some plates and lowers it on others. Check them."
        )
    signal = part.columns["response"]
    scaled = [own.scaled(signal[rows], [part.wells[at] for at in rows]) for rows, _, own in shares]
    order = np.argsort(np.concatenate([each.rows for each in shares]))

    def by_row(name: str) -> np.ndarray:
        return np.concatenate([getattr(each, name) for each in scaled])[order]

    fields = {
        "scale": "percent",
        "_from_zero": shares[0].controls.from_zero,
        "_has_full_effect": shares[0].controls.has_a_full_effect,
        "_control_errors": np.linalg.norm([each.errors for each in scaled], axis=0) / len(scaled),
    }
    if all(part.wells):
        fields |= {"_gradient": by_row("gradient"), "_edge": by_row("edge")}
    qualifiers = dict(part.qualifiers)
    if "response" in qualifiers:
        said = qualifiers["response"]
        gain = by_row("gain")
        qualifiers["response"] = Qualifiers(said.side * np.sign(gain), said.count, said.sd * np.abs(gain))
    columns = part.columns | {"response": by_row("response")}
    return _Scaled(
        replace(part, columns=columns, qualifiers=qualifiers, units=part.units | {"response": "%"}), fields
    )


def _as_given(
    part: Part, shares: Sequence[_OnAPlate], stated: Kind | None, is_an_effect: bool | None
) -> _Scaled:
    """But for a blank, which is subtracted."""
    assert part.whole
    response = part.columns["response"].copy()
    for rows, _, own in shares:
        response[rows] -= own.blank.level.mean if own.blank else 0
    kind = stated or next(
        (each for each, words in _OF_EACH_KIND.items() if words.search(_heading(part))), None
    )
    if not kind and any(each.controls.every for each in shares):
        kind = "raw"
    found = _of_the_file(part.whole, kind, is_an_effect)
    if found.kind != "raw" and np.abs(response).min() > policy.OFF_THE_SCALE * scale.WHOLE[found.kind]:
        found = scale.inferred(part.columns["dose"], response, kind=kind, is_an_effect=is_an_effect)
    said = []
    if found.kind != "raw":
        of = "a full effect" if found.from_zero else "the untreated control"
        shares_of = "fractions of" if found.kind == "fraction" else "percentages of"
        message = f"The responses were taken as {shares_of} {of}."
        said.append(Finding("info", "input", message, remedies=() if kind else (_AS_THEY_ARE,)))
    fields = {"scale": found.kind, "_from_zero": found.from_zero}
    return _Scaled(replace(part, columns=part.columns | {"response": response}), fields, said)


def _heading(part: Part) -> str:
    return f"{part.units['response']} {part.account.columns['response']}"


def _is_an_effect(part: Part, direction: str) -> bool | None:
    """Or else what is left of the control. None if neither the heading nor a stated direction says."""
    heading = _heading(part)
    if direction != "falling" and re.search(f"(?i){OF_AN_EFFECT}", heading):
        return True
    return False if direction == "falling" or re.search(f"(?i){OF_WHAT_IS_LEFT}|control", heading) else None


@functools.lru_cache(4)
def _of_the_file(whole: Whole, kind: Kind | None, is_an_effect: bool | None) -> Scale:
    dose = whole.columns["dose"]
    response = whole.columns["response"]
    rows = (whole.roles == "") & np.isfinite(dose + response)
    if not rows.any():  # every value is only a limit
        return Scale(kind or "raw")
    count = len(set(whole.samples[rows].tolist()))
    return scale.inferred(dose[rows], response[rows], samples=count, kind=kind, is_an_effect=is_an_effect)


def _controls_to_use(
    part: Part, stated: Kind | None, is_an_effect: bool | None, *, uses_blanks: bool
) -> np.ndarray:
    """Their rows. Fractions and effects have already been set against their controls."""
    assert part.whole
    theirs = part.whole.roles[part.companions]
    is_normalised = stated == "fraction" or bool(is_an_effect)
    unwanted = [roles.VEHICLE, roles.CONTROL] if is_normalised or stated == "raw" else []
    if is_normalised or not uses_blanks:
        unwanted.append(roles.BLANK)
    return part.companions[~np.isin(theirs, unwanted)]


def _shares(part: Part, companions: np.ndarray) -> list[_OnAPlate]:
    whole = part.whole
    assert whole
    plate = _plate_of_each_row(whole)
    shares = []
    for rows in members(codes(plate[part.rows])):
        number = int(plate[part.rows[rows[0]]])
        own = companions[plate[companions] == number]
        alike = (plate == number) & np.isin(whole.roles, whole.roles[own]) if len(own) else []
        served = tuple(part.rows[rows].tolist()) if np.sum(alike) > len(own) else ()
        shares.append(_OnAPlate(rows, *_surveyed(whole, number, tuple(own.tolist()), served)))
    return shares


@functools.lru_cache(4)
def _plate_of_each_row(whole: Whole) -> np.ndarray:
    """By whatever names its run. A well that is then still read twice is of two plates."""
    named = codes(np.zeros(len(whole.wells)), *whole.names.values())
    again = np.zeros(len(named), int)
    for rows in members(codes(named, whole.wells)) if all(whole.wells) else ():
        again[rows] = np.arange(len(rows))
    return codes(named, again)


@functools.lru_cache(_MOST_KEPT)
def _surveyed(
    whole: Whole, number: int, own: tuple[int, ...], served: tuple[int, ...]
) -> tuple[Plate, Controls]:
    """`own` are the rows of the controls that serve a sample, on the plate of that number.

    `served` are that sample's rows, if other samples have other controls.
    """
    every = _plate_of_each_row(whole)
    rows = np.flatnonzero(every == number)
    plate = whole.names[runs.PLATE][rows[0]] if runs.PLATE in whole.names else ""
    read = (each for each in whole.curves if each.labels.get(runs.PLATE, plate) == plate)
    wells = {
        each.well: Well(float(each.value[0]), roles.EMPTY, "not in the layout") for each in read if each.well
    }
    wells |= {whole.wells[row]: _well(whole, row) for row in rows.tolist() if whole.wells[row]}
    samples = np.array(served) if served else rows[whole.roles[rows] == ""]
    found = controls.of(whole, np.array(own, int), samples, list(wells))
    names = [_titled(level, texts[rows[0]]) for level, texts in whole.names.items() if len(set(texts)) > 1]
    name = ", ".join(names) or (f"plate {number + 1}" if every.any() else "")
    return plates.described(name, wells, found), found


def _titled(level: str, text: str) -> str:
    return text if text.lower().startswith(level) else f"{level} {text}"


def _well(whole: Whole, row: int) -> Well:
    dose = whole.columns["dose"][row]
    note = units.written(dose, "uM") if dose > 0 else ""
    role = whole.role_names[row].lower() if whole.roles[row] == roles.CONTROL else whole.roles[row]
    return Well(float(whole.columns["response"][row]), role or whole.roles[row], note)

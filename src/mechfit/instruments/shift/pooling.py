"""The rows of a batch that rest on several wells: replicates, and a ligand's series."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mechfit.data.panels import Layer, Plot
from mechfit.data.roles import Role
from mechfit.data.screening import Amount, Call, Fitted, Outcome, Specimen, Tier
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.instruments.common.figures import logarithms
from mechfit.instruments.common.wording import molar
from mechfit.instruments.shift import labels, policy, series, shifts
from mechfit.instruments.shift.series import Posterior, Series
from mechfit.instruments.shift.shifts import Reference

SHIFT = "ΔTm"

STABILISED = Outcome("stabilised", Tier.ESTIMATE)
DESTABILISED = Outcome("destabilised", Tier.ESTIMATE)
UNCHANGED = Outcome("no clear shift", Tier.ESTIMATE)
NO_TM = Outcome("no Tm", Tier.NONE)
BINDS = Outcome("binds", Tier.ESTIMATE)
WEAK = Outcome("weak or none", Tier.BOUND)
DESTABILISES = Outcome("destabilises", Tier.NONE)

_CURVE_POINTS = 40
_CURVE_DRAWS = 400


class _Condition(NamedTuple):
    name: str
    wells: list[Fitted]
    controls: list[Fitted]


def tables(wells: Sequence[Fitted], rng: np.random.Generator) -> dict[str, list[Specimen]]:
    """Wells are pooled only within a plate, since each has its own controls and its own thermometer."""
    conditions = []
    ligands = []
    plates = _grouped(wells, lambda each: each.plate)
    for plate in plates:
        controls = [each for each in plate if each.is_reference]
        where = plate[0].plate if len(plates) > 1 else ""
        titles = labels.telling_apart(plate)
        for alike in _grouped(plate, lambda each: frozenset(labels.contents(each).items())):
            name = labels.name(
                {title: text for title, text in labels.contents(alike[0]).items() if title in titles}
            )
            levels = sorted(_grouped(alike, _ligand), key=lambda level: _ligand(level[0]))
            if not name and len(levels) == 1:  # nothing says that these hold the same
                continue
            own = shifts.controls_for(alike[0], controls)
            for level in levels:
                amount = molar(_ligand(level[0]), 3) if labels.LIGAND in level[0].labels else ""
                conditions.append(_Condition(" ".join(filter(None, [where, name, amount])), level, own))
            dosed = [each for each in alike if _ligand(each) and shifts.has_a_Tm(each)]
            if len(set(map(_ligand, dosed))) >= policy.FEWEST_IN_A_SERIES:
                ligands.append(_series(f"{where} {name or 'ligand'}".strip(), alike, own, rng))
    # If only controls and blanks are repeated, the table of wells says it all.
    has_replicates = any(
        len(each.wells) > 1 and labels.ROLE not in each.wells[0].labels for each in conditions
    )
    replicates = [_replicates(*each, rng) for each in conditions] if has_replicates else []
    return {"Replicates": replicates, "Ligand series": ligands}


def _grouped(wells: Iterable[Fitted], key: Callable[[Fitted], Hashable]) -> list[list[Fitted]]:
    groups: dict[Hashable, list[Fitted]] = {}
    for each in wells:
        groups.setdefault(key(each), []).append(each)
    return list(groups.values())


def _ligand(well: Fitted) -> float:
    return labels.concentration(well, labels.LIGAND)


def _names(wells: Iterable[Fitted]) -> str:
    return listed((each.name for each in wells), 8)


def _of_its_wells(wells: Sequence[Fitted]) -> list[Finding]:
    found = []
    lacking = [each for each in wells if not shifts.has_a_Tm(each)]
    if lacking:
        found.append(Finding("info", "wells", f"Left out, for lack of a Tm: {_names(lacking)}."))
    warned = [each for each in wells if shifts.has_a_Tm(each) and each.verdict != "pass"]
    if warned:
        found.append(Finding("warn", "wells", f"It rests on a fit that has a warning: {_names(warned)}."))
    return found


def _replicates(
    name: str, wells: Sequence[Fitted], controls: Sequence[Fitted], rng: np.random.Generator
) -> Specimen:
    places = [well for each in wells for well in each.wells]
    measured = list(filter(shifts.has_a_Tm, wells))
    if not measured:
        return Specimen(name, {}, call=Call(NO_TM, None, "None of its wells has a Tm."), wells=places)
    own = Reference.of(measured)
    reference = (
        Reference.of(controls) if controls and not wells[0].is_reference else own._replace(midpoints=[])
    )
    midpoints = [
        shifts.midpoint(each, reference.transition) for each in measured if each.name not in own.strays
    ]
    findings = _of_its_wells(wells)
    if own.strays:
        message = f"Left out, as far from the other replicates: {listed(own.strays)}. Look at the curves."
        findings.append(Finding("warn", "replicates", message))
    spread = np.ptp([each.value for each in midpoints])
    if spread > policy.DISCORDANT:
        message = (
            f"The replicates' Tm span {spread:.1f} °C. The intervals allow for that, but look at the curves."
        )
        findings.append(Finding("warn", "replicates", message))
    # What the wells have in common does not shrink with their number.
    common = np.median([shifts.whole_variance(each) for each in measured])
    Tm = own.mean(midpoints, reference.scatter(midpoints, rng), rng) + rng.normal(
        0, common**0.5, shifts.DRAWS
    )
    amounts = {"Tm": Amount(Tm, "degC", role=Role.MIDPOINT)}
    if not reference.midpoints:
        return Specimen(name, amounts, findings=findings, wells=places)
    shift = reference.shift(midpoints, rng)
    amounts[SHIFT] = Amount(shift, "degC")
    return Specimen(name, amounts, call=_of_a_shift(shift, len(midpoints)), findings=findings, wells=places)


def _of_a_shift(shift: np.ndarray, wells: int) -> Call:
    higher = float(np.mean(shift > 0))
    of_wells = f"{np.median(shift):+.1f} °C against the controls, in {wells} well{'s' if wells > 1 else ''}"
    if higher > policy.SHIFTED:
        return Call(STABILISED, higher, f"Tm is {of_wells}.")
    if 1 - higher > policy.SHIFTED:
        return Call(DESTABILISED, 1 - higher, f"Tm is {of_wells}.")
    return Call(UNCHANGED, None, f"Tm is {of_wells}, which the scatter between wells could give.")


def _series(
    name: str, wells: Sequence[Fitted], controls: Sequence[Fitted], rng: np.random.Generator
) -> Specimen:
    dosed = [each for each in wells if _ligand(each) and shifts.has_a_Tm(each)]
    reference = Reference.of(controls)
    midpoints = [shifts.midpoint(each, reference.transition) for each in dosed] + reference.midpoints
    none = [0.0] * len(reference.midpoints)
    points = Series(
        np.array([*map(_ligand, dosed), *none]),
        np.array([*(labels.concentration(each, labels.PROTEIN) for each in dosed), *none]),
        midpoints,
        reference.excesses(midpoints),
    )
    found = series.posterior(points, rng)
    top = points.ligand.max()
    base = reference._replace(
        midpoints=[midpoints[at] for at in np.flatnonzero(points.ligand == points.ligand.min())]
    )
    shift = base.shift([midpoints[at] for at in np.flatnonzero(points.ligand == top)], rng)
    call, Kd = _of_a_series(found, top, shift, has_controls=bool(none))
    amounts = {"Kd_apparent": Kd}
    if none:
        amounts[f"{SHIFT} at the top"] = Amount(shift, "degC")
    findings = _of_its_wells([each for each in wells if _ligand(each)])
    if call.outcome != DESTABILISES:
        findings += _doubts(points, found, Kd)
    places = [well for each in wells for well in each.wells]
    plot = _plot(points, None if call.outcome == DESTABILISES else found)
    return Specimen(name, amounts, call=call, findings=findings, wells=places, plot=plot)


def _of_a_series(
    found: Posterior, top: float, shift: np.ndarray, *, has_controls: bool
) -> tuple[Call, Amount]:
    Kd = Amount(found.Kd, "uM", role=Role.AFFINITY)
    lower = float(np.mean(shift < 0))
    if lower > policy.SHIFTED:
        reason = "Tm falls with the concentration, which binding to the folded protein cannot cause."
        return Call(DESTABILISES, lower, reason), replace(Kd, withheld=True)
    reached = float(np.mean(found.Kd < top))
    if reached <= policy.SHIFTED:
        reason = f"Up to {molar(top)}, Tm rises too little to give a Kd."
        return Call(WEAK, None, reason), replace(Kd, limit=(">", found.least_Kd))
    reason = f"Tm rises by {np.median(shift):.1f} °C up to {molar(top)}."
    if has_controls:
        return Call(BINDS, reached, reason), Kd
    reason += " Without a well that has no ligand, that gives no Kd."
    return Call(BINDS._replace(tier=Tier.NONE), reached, reason), replace(Kd, withheld=True)


def _doubts(points: Series, found: Posterior, Kd: Amount) -> list[Finding]:
    if not Kd.is_measured:
        return []
    message = (
        f"Kd is that near {np.median(found.T0):.0f} °C, and at room temperature the ligand may bind several "
        "times more tightly. It takes the unfolding as reversible, and the ligand as binding one site of the "
        "folded protein."
    )
    if not points.protein.any():
        message += " It also takes the ligand as far more concentrated than the protein (protein)."
    doubts = [Finding("info", "assumed", message)]
    least, usual = np.quantile(found.scatter, [0.025, 0.5])
    if least > policy.MISFIT:
        message = (
            f"The wells miss the curve of one site by about {usual:.1f} °C. A ligand that precipitates, or "
            "also binds the unfolded protein, would do that. Kd may then be further off than its interval."
        )
        doubts.append(Finding("warn", "misfit", message))
    return doubts


def _plot(points: Series, found: Posterior | None) -> Plot:
    x = logarithms(points.ligand)
    layers = [Layer("points", x, points.Tm)]
    if found is not None:
        along = np.linspace(x.min(), x.max(), _CURVE_POINTS)
        Kd, dH, T0 = (each[:_CURVE_DRAWS, None] for each in (found.Kd, found.dH, found.T0))
        curves = T0 + points.rises(10**along, np.max(points.protein), Kd, dH)
        low, middle, high = np.quantile(curves, [0.025, 0.5, 0.975], axis=0)
        layers[:0] = [
            Layer("band", along, lo=low, hi=high, tone="fit"),
            Layer("line", along, middle, tone="fit"),
        ]
    return Plot(layers, x_label=labels.LIGAND, y_label="Tm", y_unit="degC", log_x=True)

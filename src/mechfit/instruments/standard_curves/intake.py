"""How a table, or a plate with its layout, becomes standards and the samples that are read off them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mechfit.data import screening
from mechfit.data.intake import Intake
from mechfit.data.layout import items
from mechfit.data.part import Part, Qualifiers
from mechfit.data.reading import Reading
from mechfit.data.screening import Label, Place, Plate
from mechfit.data.table import amounts, cells
from mechfit.data.wanted import Blanks, Wanted
from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.formats import Technique
from mechfit.formats.wells import named as well_named
from mechfit.instruments.standard_curves import policy, wells
from mechfit.instruments.standard_curves.wells import Content, Well
from mechfit.remedies import Argument, Remedy, Setting

_NAMES = {
    "sample": r"(sample|patient|subject|specimen)[ _]?(name|id|no\.?)?|name|id|description|label|contents?",
    "role": r"(well|sample)?[ _]?(type|kind|role)",
    "dilution": r"(.*[ _-])?dil(ution|\.)?([ _(].*|factor)?|df",
}
_CONCENTRATION = (
    r"((known|nominal|expected|standard|std\.?)[ _])?conc(\.|entration)?|amount|dose|"
    r"[^(\[]+?(?= ?[(\[] ?([pnuµμm]?(g|mol|IU|U)/[muµμd]?L|[pnuµμm]M) ?[)\]])"  # as in IL-6 (pg/mL)
)
_SIGNAL = r"(OD|A|abs(orbance|\.)?) ?(\d{3} ?(nm)?)?|R[FL]U|MFI|response|counts|fluorescence|luminescence"
_WHERE = r"wells?([ _](id|position))?|position"
# Each value of such a column has a curve of its own. A plate that is read again repeats its wells' errors.
_OF_A_CURVE = re.compile(r"(?i)plate.*|(read(ing)?|run|day|date|assay|analyte|target)[ _]?(id|no\.?|#)?")
_OF_A_WELL = re.compile(r"(?i)row|col(umn)?|rep(licate|eat)?.*|(note|comment|remark)s?")


class StandardsIntake(Intake):
    settings = {
        name: about for name, about in Intake.settings.items() if name not in ("headings", "molar_mass")
    } | {
        "unit": "the unit of the concentrations, if the file gives none: pg/mL",
        "blanks": "ignore, if the blank wells are not to be a standard of zero",
    }

    def wanted(self, declared: Wanted) -> Wanted:
        names = _NAMES | {"well": _WHERE}
        return replace(
            declared,
            synonyms={"concentration": _CONCENTRATION, "signal": _SIGNAL},
            names=names,
            optional=[*declared.optional, *names],
            sparse=[*declared.columns, *names],
            every_label=True,
            any_heading=True,
            blanks=Blanks.SUBTRACTED,
            techniques=[Technique.PLATE],
        )

    def samples(self, labels: Sequence[Label]) -> Sequence[str]:
        """A column of days that the standards leave empty is one of time points, and of no plates."""
        filled = [each for each in labels if len(each.texts) > 1 and all(each.texts)]
        return ["file", *(each.title for each in filled if _OF_A_CURVE.fullmatch(each.title))]

    def convert(self, part: Part, settings: Mapping[str, str]) -> Reading:
        every, findings = wells.with_contents(_wells(part))
        if settings.get("blanks") == "ignore":
            used = [replace(w, signal=np.nan) if w.content is Content.BLANK else w for w in every]
        else:
            used = every
        levels, said = wells.standards(used)
        if len(set(levels.values())) < policy.FEWEST_LEVELS:
            raise InputError(
                f"Its standards have {len(set(levels.values()))} different concentrations, and a curve needs "
                f"at least {policy.FEWEST_LEVELS}."
            )
        every, unused = _with_further_labels(every, part, settings)
        rows = np.array(list(levels))
        columns = {"concentration": np.array(list(levels.values())), "signal": part.columns["signal"][rows]}
        unit = part.units["concentration"] or settings.get("unit", "")
        unit = unit or "".join(amounts.units_in(part.account.columns["concentration"])[:1])
        fields = columns | {
            "_unit": unit,
            "_signal_unit": part.units["signal"],
            "_samples": wells.samples(_as_replicates(every, part)),
        }
        return Reading(
            fields,
            [*part.findings, *findings, *said, *unused],
            part=_of_the_standards(part, rows, columns),
            places=_places(every, unit),
        )


def _wells(part: Part) -> list[Well]:
    signal = part.columns["signal"]
    unsaid = [""] * len(signal)
    if "concentration" in part.qualifiers and part.qualifiers["concentration"].side.any():
        raise InputError("A concentration is given as a limit. Leave that cell empty for an unknown.")
    sides = part.qualifiers["signal"].side if "signal" in part.qualifiers else np.zeros(len(signal))
    curves = part.readings.curves if part.readings else ()
    overflowed = {each.well for each in curves if any(cells.is_overflow(mark.text) for mark in each.marks)}
    found = []
    for at, value in enumerate(signal.tolist()):
        well = part.wells[at] or part.names.get("well", unsaid)[at]
        place = f"the well {well}" if well else f"line {part.lines[at]}"
        own = Well(
            name=part.names.get("sample", unsaid)[at],
            role=part.names.get("role", unsaid)[at],
            concentration=part.columns["concentration"][at],
            dilution=wells.dilution(part.names.get("dilution", unsaid)[at], place),
            signal=value,
            side=int(sides[at]),
            place=place,
            well=well,
        )
        if own.concentration < 0:
            raise InputError(f"The concentration in {place} is below zero. Correct it.")
        if well in overflowed and np.isnan(own.concentration):
            own = replace(own, signal=np.nanmax(signal), side=1)
        found.append(own)
    return found


def _with_further_labels(
    every: list[Well], part: Part, settings: Mapping[str, str]
) -> tuple[list[Well], list[Finding]]:
    """A column such as a time point adds to the samples' names, if it tells wells of one name apart."""
    unused = []
    for title, texts in part.names.items():
        if title in (*_NAMES, "well") or len(set(texts)) == 1:
            continue
        pairs = list(zip(every, texts, strict=True))
        if _OF_A_WELL.fullmatch(title):
            unused.append(title)
        elif _repeats_the_standards(pairs):
            ignoring = Setting("ignore", ",".join([*items(settings.get("ignore", "")), title]))
            raise InputError(
                f"The column {title} divides the standards into several series.",
                Remedy.of("If each is a plate with a curve of its own", Argument("by", title)),
                Remedy.of("If they are replicates on one plate", ignoring),
            )
        elif _divides_samples(pairs):
            every = [
                replace(each, name=f"{each.name} {text}".strip()) if each.content is Content.UNKNOWN else each
                for each, text in pairs
            ]
        else:
            unused.append(title)
    columns = "columns" if len(unused) > 1 else "column"
    return every, [Finding("info", "input", f"Not used: the {columns} {listed(unused)}.")] if unused else []


def _repeats_the_standards(pairs: Sequence[tuple[Well, str]]) -> bool:
    series: dict[str, set[tuple[float, float]]] = {}
    for each, text in pairs:
        if each.content is Content.STANDARD:
            series.setdefault(text, set()).add((each.concentration, each.dilution))
    whole = [each for each in series.values() if len(each) >= policy.FEWEST_LEVELS]
    return len(whole) > 1 and len(whole[0] & whole[1]) > 1


def _divides_samples(pairs: Sequence[tuple[Well, str]]) -> bool:
    """What differs among the standards too is of each well, as is a result that some software worked out."""
    if len({text for each, text in pairs if each.content is Content.STANDARD}) > 1:
        return False
    unknowns = {(each.name, text) for each, text in pairs if each.content is Content.UNKNOWN}
    are_results = any(re.fullmatch(r"-?\d*[.,]\d{2,}", text) for _, text in unknowns)
    return not are_results and len(unknowns) > len({name for name, _ in unknowns})


def _as_replicates(every: Sequence[Well], part: Part) -> list[Well]:
    """A mean with its n and spread stands for any readings that have those."""
    if "signal" not in part.qualifiers:
        return list(every)
    said = part.qualifiers["signal"]
    found = []
    for each, count, sd in zip(every, said.count.astype(int), said.sd, strict=True):
        signs = np.arange(count) - (count - 1) / 2
        misses = sd * signs / signs.std(ddof=1) if count > 1 else [0.0]
        found += [replace(each, signal=each.signal + miss) for miss in misses]
    return found


def _of_the_standards(part: Part, rows: np.ndarray, columns: dict[str, np.ndarray]) -> Part:
    """So that its rows are the record's."""
    said = part.qualifiers.get("signal")
    own = Qualifiers(said.side[rows], said.count[rows], said.sd[rows]) if said else None
    return replace(
        part,
        columns=columns,
        names={},
        qualifiers={"signal": own} if own and (own.side.any() or np.any(own.count > 1)) else {},
        replicate=np.zeros(len(rows), int),
        has_gaps=False,
        titles=[part.titles[at] for at in rows],
        wells=[part.wells[at] for at in rows],
        lines=part.lines[rows],
        cells={name: each.take(rows) for name, each in part.cells.items()},
    )


def _places(every: Sequence[Well], unit: str) -> list[Place]:
    shown = {}
    for each in every:
        name = well_named(each.well)
        if not name:
            return []
        is_known = each.content in (Content.STANDARD, Content.CONTROL)
        note = wells.written(each.concentration, unit) if is_known else ""
        if each.dilution > 1:
            note = f"{note} diluted {each.dilution:g}-fold".strip()
        shown[name] = screening.Well(
            each.signal, "" if each.content is Content.UNKNOWN else each.content, note
        )
    return [Place(Plate(wells=shown), list(shown))]

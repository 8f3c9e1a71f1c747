"""From an instrument's curves to labelled rows."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mechfit.arrangement import doses, joining, naming
from mechfit.arrangement.asked import Asked
from mechfit.arrangement.layouts import Layout
from mechfit.arrangement.long import Label, Long, Origin, Standing, Values, codes, distinct, filled
from mechfit.data import units
from mechfit.data.layout import items
from mechfit.data.table import headings, missing
from mechfit.data.table.cells import Kind
from mechfit.data.table.series import NotFound
from mechfit.data.wanted import Wanted
from mechfit.errors import InputError, listed
from mechfit.formats import Concentration, Curve, Purpose, Ramp, Read, Readings, Technique, wells
from mechfit.remedies import Drop, Question, Remedy


def long(whole: Readings, selected: Readings, asked: Asked, layout: Layout | None) -> Long:
    """`selected` is what the record has chosen of the `whole` file."""
    wanted = asked.wanted
    selected = _first_ramp(selected, asked)
    pairs = (paired_reads(selected, names, wanted.synonyms) for names in wanted.either)
    paired: dict[str, Read] = next(filter(None, pairs), {})
    reads = selected.reads
    curves = [each for each in selected.curves if not paired or each.read == next(iter(paired.values()))]
    index = np.repeat(np.arange(len(curves)), [len(each.value) for each in curves])
    has_curves = len(index) > len(curves)
    rows = Long(
        columns={},
        labels=[
            *_names(curves, index),
            *_numbers(curves, selected.technique, asked),
            *_others(curves, index),
        ],
        series=index,
        repeat=index if has_curves else np.zeros(len(index), int),
        roles=np.array([_role(each, wanted, curves) for each in curves], object)[index],
        lines=np.zeros(len(index), int),
        wells=np.array([each.well for each in curves], object)[index],
        blank=np.full(len(index), np.nan),
        readings=replace(selected, curves=tuple(curves)),
        unused=[*whole.unused, *_other_reads(whole, selected)],
    )
    for note in selected.notes:
        rows.note(note)
    _take_readings(rows, selected, paired, asked, layout)
    _clear_codes(rows)
    _exclude(rows, items(asked.settings.get("exclude", "")))
    if layout:
        rows = joining.with_layout(rows, layout, asked)
    if len(reads) > 1 and not paired:
        rows = _with_channels(rows, reads, asked)
    doses.from_labels(rows, asked, rows.labels)
    _refuse_what_is_lacking(rows, asked, has_layout=bool(layout))
    _settle_names(rows, has_layout=bool(layout), are_signals=wanted.wide)
    naming.take(rows, asked)
    return rows


def _first_ramp(readings: Readings, asked: Asked) -> Readings:
    """An instrument that heats a capillary or a cell often cools it again, only to test for refolding."""
    is_chosen = asked.mentions("ramp") or not set(Ramp).isdisjoint(
        items(asked.settings.get("only", "").lower())
    )
    heated = tuple(each for each in readings.curves if each.ramp != Ramp.COOLING)
    if is_chosen or not 0 < len(heated) < len(readings.curves) or readings.curves[0].well:
        return readings
    note = "It was heated and also cooled. Only the heating was fitted (only)."
    return replace(readings, curves=heated, notes=(*readings.notes, note))


def paired_reads(readings: Readings, names: Sequence[str], synonyms: Mapping[str, str]) -> dict[str, Read]:
    """The read for each of some columns that give the measurement together. Empty unless each has one."""
    reads = [each for each in readings.reads if not each.auxiliary]
    found = {name: [each for each in reads if _is_of(each, name, synonyms)] for name in names}
    if len(names) > 1 and all(len(own) == 1 for own in found.values()):
        return {name: own[0] for name, own in found.items()}
    return {}


def _is_of(read: Read, name: str, synonyms: Mapping[str, str]) -> bool:
    words = "|".join(filter(None, [re.escape(name), synonyms.get(name)]))
    return bool(re.search(rf"(?i)(?<!\w)({words})(?!\w)", read.title))


def _other_reads(whole: Readings, selected: Readings) -> list[str]:
    """A family may have taken the reads of several plates under one title."""
    values = {id(each.value) for each in selected.curves}
    taken = [*selected.reads, *distinct(each.read for each in whole.curves if id(each.value) in values)]
    titles = [each.title for each in whole.reads if each not in taken]
    return [f"the {'reads' if len(titles) > 1 else 'read'} {listed(titles, 4)}"] if titles else []


def _role(curve: Curve, wanted: Wanted, among: Sequence[Curve]) -> str:
    if wanted.role != Purpose.SAMPLE and any(each.role == wanted.role for each in among):
        return "" if curve.role == wanted.role else str(curve.role or Purpose.SAMPLE)
    return "" if curve.role in (None, Purpose.SAMPLE) else str(curve.role)


def _names(curves: Sequence[Curve], index: np.ndarray) -> list[Label]:
    has_samples = any(curve.sample for curve in curves)
    has_wells = any(curve.well for curve in curves)

    def sample(curve: Curve) -> str:
        """Among named ones, a curve of which nothing is known goes by its place."""
        is_unknown = has_samples and not (curve.concentrations or curve.injections)
        return curve.sample or (curve.well or curve.position if is_unknown else "")

    getters: dict[str, tuple[Callable[[Curve], object], Standing]] = {
        "sample": (sample, Standing.NAMED),
        "ligand": (lambda curve: curve.ligand, Standing.NAMED),
        "species": (lambda curve: curve.species, Standing.NAMED),
        "ramp": (lambda curve: curve.ramp, Standing.NAMED),
        "read": (lambda curve: curve.read.title, Standing.NAMED),
        "well": (lambda curve: curve.well or (curve.sample if has_wells else ""), Standing.REMARK),
        "position": (lambda curve: curve.position, Standing.REMARK),
        "cycle": (lambda curve: curve.cycle, Standing.REMARK),
        "repeat": (lambda curve: curve.repeat, Standing.REMARK),
    }
    if len({(curve.read, curve.wavelength) for curve in curves}) > len({curve.read for curve in curves}):
        getters["wavelength"] = (lambda curve: f"{curve.wavelength or 0:g}", Standing.NAMED)
    also = {"well": ["column"], "position": ["capillary", "sensor", "cell"]}
    labels = []
    for title, (get, standing) in getters.items():
        texts = np.array([str(get(curve) or "") for curve in curves], object)
        if any(texts):
            labels.append(
                Label(title=title, texts=texts[index], standing=standing, also=frozenset(also.get(title, ())))
            )
    return labels


def _others(curves: Sequence[Curve], index: np.ndarray) -> list[Label]:
    """One that every well has its own of is only a remark."""
    labels = []
    for title in distinct(title for curve in curves for title in curve.labels):
        texts = np.array([curve.labels.get(title, "") for curve in curves], object)
        holders = {
            (curve.well, curve.position) if curve.well or curve.position else curve for curve in curves
        }
        standing = Standing.BESIDE if len(set(texts)) < len(holders) else Standing.REMARK
        labels.append(Label(title=title, texts=texts[index], standing=standing, is_column=True))
    return labels


def _numbers(curves: Sequence[Curve], technique: Technique, asked: Asked) -> list[Label]:
    """A melt runs along its temperature, and any other curve along its time."""
    labels = []
    along = "temperature" if technique == Technique.MELT else "time"
    series = {"time": [each.time for each in curves], "temperature": [each.temperature for each in curves]}
    for title in sorted(series, key=lambda title: title != along):
        if any(each is not None for each in series[title]):
            own = [_per_reading(numbers, curve) for numbers, curve in zip(series[title], curves, strict=True)]
            runs = title == along and any(len(each.value) > 1 for each in curves)
            unit = "s" if title == "time" else "degC"
            labels.append(
                _label(title, np.concatenate(own), unit, Standing.NAMED if runs else Standing.REMARK)
            )
    for title in distinct(name for curve in curves for name in curve.concentrations):
        labels.append(_concentrations(title, curves, asked.settings))
    return labels


def _per_reading(numbers: float | np.ndarray | None, curve: Curve) -> np.ndarray:
    return np.broadcast_to(np.nan if numbers is None else numbers, curve.value.shape).astype(float)


def _label(title: str, numbers: np.ndarray, unit: str, standing: Standing) -> Label:
    levels, index = np.unique(numbers, return_inverse=True)
    texts = np.array(["" if np.isnan(each) else f"{each:g}" for each in levels], object)[index]
    return Label(title=title, texts=texts, standing=standing, numbers=numbers, unit=unit)


def _concentrations(title: str, curves: Sequence[Curve], settings: Mapping[str, str]) -> Label:
    """A curve that does not mention a substance has none of it."""
    stated = [curve.concentrations.get(title, Concentration(0.0)) for curve in curves]
    numbers = [_per_reading(each.value, curve) for each, curve in zip(stated, curves, strict=True)]
    try:
        factors = [_in_micromolar(title, each, settings) for each in stated]
    except InputError as error:
        return replace(_label(title, np.concatenate(numbers), "uM", Standing.NAMED), problem=error)
    converted = [own * factor for own, factor in zip(numbers, factors, strict=True)]
    return _label(title, np.concatenate(converted), "uM", Standing.NAMED)


def _in_micromolar(name: str, stated: Concentration, settings: Mapping[str, str]) -> float:
    """One of its units."""
    if stated.value is None:
        raise InputError(stated.doubt or f"The file does not give every concentration of the {name}.")
    if not np.any(stated.value):
        return 1.0
    unit = stated.unit or settings.get("unit")
    if not unit:
        raise InputError(
            f"The file gives the {name} without a unit.",
            Remedy.of("To give the unit", Question("unit", "nM")),
        )
    mass = settings.get("molar_mass") or (f"{stated.molar_mass}kDa" if stated.molar_mass else None)
    return units.quantity(name, f"1 {unit}", "uM", mass)


def _take_readings(
    rows: Long, selected: Readings, paired: Mapping[str, Read], asked: Asked, layout: Layout | None
) -> None:
    assert rows.readings is not None
    curves = rows.readings.curves
    for name, read in paired.items():
        partners = [each for each in selected.curves if each.read == read]
        if [(each.well, len(each.value)) for each in partners] != [
            (each.well, len(each.value)) for each in curves
        ]:
            raise InputError(
                f"The reads {listed(each.title for each in paired.values())} are of different wells."
            )
        rows.columns[name] = _values(partners, name, asked)
        rows.measured = name
    if not paired:
        rows.measured = _measured_column(selected, asked, layout)
        rows.columns[rows.measured] = _values(curves, rows.measured, asked)


def _measured_column(selected: Readings, asked: Asked, layout: Layout | None) -> str:
    wanted = asked.wanted
    if not wanted.either:
        # A user's record may declare its columns in any order.
        given = {headings.named(title, wanted.units) for title in (layout.columns if layout else ())}
        unknown = [name for name in wanted.needed if name not in given | {"time", "temperature"}]
        plain = [name for name in unknown if not doses.is_a_concentration(wanted.units[name][0])]
        return (plain or unknown or wanted.needed)[-1]
    singles = [names[0] for names in wanted.either if len(names) == 1]
    named = [name for name in singles if all(_is_of(read, name, wanted.synonyms) for read in selected.reads)]
    if len(named) == 1 and "measured" not in asked.settings:
        return named[0]
    return doses.what_was_measured(asked, {read.unit for read in selected.reads})


def _values(curves: Sequence[Curve], name: str, asked: Asked) -> Values:
    reads = distinct(curve.read for curve in curves)
    to = asked.wanted.units[name][0]
    converter = asked.converter("point")
    origins = {}
    for read in reads:
        found = [converter.without_a_unit(name, to)] if to and not read.unit else []
        how = converter.described(name, read.unit, to)[1] if to else ""
        title = f"read {read.title}" if read.title.isdecimal() else read.title
        origins[read] = Origin(title, to or read.unit, how, found, read.title)
    sizes = [len(curve.value) for curve in curves]
    numbers = np.concatenate([curve.value for curve in curves]).astype(float)
    kinds = np.where(np.isnan(numbers), Kind.MISSING, Kind.NUMBER)
    odd = filled(len(numbers), "")
    owner = np.repeat(np.arange(len(curves)), sizes)
    for curve, start in zip(curves, np.cumsum([0, *sizes]), strict=False):
        for mark in curve.marks:
            kinds[start + mark.index] = Kind.MARKED
            odd[start + mark.index] = f"{mark.text or 'nothing'} in {mark.cell}"
    places = np.array([reads.index(curve.read) for curve in curves])[owner]
    for at, read in enumerate(reads):
        own = np.flatnonzero(places == at)
        for row in own[missing.are_codes(numbers[own])]:
            curve = curves[owner[row]]
            where = f"the well {curve.well}" if curve.well else f"curve {owner[row] + 1}"
            odd[row] = f"{numbers[row]:g} in {where}"
            kinds[row] = Kind.CODE
            numbers[row] = np.nan
        if to:
            numbers[own] = converter.converted(name, numbers[own], read.unit, to)
    by_row = np.array([origins[read] for read in reads], object)[places]
    return Values(numbers, kinds, by_row, np.ones(len(numbers)), np.zeros(len(numbers)), odd)


def _clear_codes(rows: Long) -> None:
    """From the curves too, for a record that goes back to those."""
    assert rows.readings is not None
    curves = list(rows.readings.curves)
    is_code = rows.columns[rows.measured].kinds == Kind.CODE
    for at in np.unique(rows.series[is_code]):
        curves[at] = replace(curves[at], value=np.where(is_code[rows.series == at], np.nan, curves[at].value))
    rows.readings = replace(rows.readings, curves=tuple(curves))


def _exclude(rows: Long, named: Sequence[str]) -> None:
    if named and not any(rows.wells):
        raise InputError(
            "exclude names cells of a plain table, or wells of a plate. For other curves, use leave_out.",
            Remedy.of("To go on without it", Drop("exclude")),
        )
    for text in named:
        own = rows.wells == (wells.named(text) or text)
        if not own.any():
            raise InputError(f"exclude={text} names no well that was read. Write it like B7.")
        rows.columns[rows.measured].kinds[own] = Kind.EXCLUDED


def _with_channels(rows: Long, reads: Sequence[Read], asked: Asked) -> Long:
    """Several reads are fitted together only by a record that tells them apart."""
    label = next(each for each in rows.labels if each.title == "read" and not each.is_column)
    channel = asked.wanted.channel
    if "read" in asked.by or not (channel or asked.wanted.wide):
        return rows
    rows.settle(label)
    if not channel:
        return rows
    places = {read.title: at + 1.0 for at, read in enumerate(reads)}
    numbers = np.array([places[text] for text in label.texts])
    rows.columns[channel] = Values.of(numbers, np.zeros(len(rows), np.int8), Origin("the reads", ""))
    return rows.take(np.argsort(numbers, kind="stable"))


def _refuse_what_is_lacking(rows: Long, asked: Asked, *, has_layout: bool) -> None:
    assert rows.readings is not None
    wanted = asked.wanted
    lacking = [name for name in wanted.needed if name not in rows.columns]
    of_curves = [name for name in lacking if any(units.convertible(wanted.units[name][0], to) for to in "sK")]
    opening = f"It was read as {rows.readings.format}"
    if of_curves or (lacking and not any(rows.wells)):
        raise NotFound(
            f"{opening}, and does not give the {listed(of_curves or lacking)} that this model needs."
        )
    for label in rows.unused_labels():
        is_settled = asked.mentions(label.title) or "only" in asked.settings
        if label.unit in ("s", "degC") and label.standing == Standing.NAMED and not is_settled:
            raise NotFound(
                f"{opening}. Its curves run along the {label.title}, which this model does not take.",
                Remedy.of(f"To fit only one {label.title}", Question("only", label.texts[-1])),
                Remedy.of("If the readings are replicates", asked.also_ignoring(label.title)),
            )
    if lacking and has_layout:
        unit = wanted.units[lacking[0]][0]
        raise InputError(
            f"The layout needs a column or a grid called {units.labelled(lacking[0], unit)}. Add it."
        )
    if lacking:
        titles = [units.labelled(name, wanted.units[name][0]) for name in lacking]
        raise InputError(
            f"It is a plate, and does not say which {listed(lacking)} each well has. A layout does: a table "
            f"with the columns {listed(['well', *titles])}.",
            Remedy.of("To give one", Question("layout", "FILE")),
        )


def _settle_names(rows: Long, *, has_layout: bool, are_signals: bool) -> None:
    """Decide whether the file's own names, or its wells, tell samples apart."""
    assert rows.readings is not None
    own = {each.title: each for each in rows.labels if not (each.is_column or each.title in rows.columns)}
    if are_signals and "wavelength" in own:
        rows.settle(own["wavelength"])
    if "sample" in own and _only_name_wells(own["sample"], rows, has_layout=has_layout):
        rows.settle(own["sample"])
    curves = rows.readings.curves
    is_described = has_layout or any(each.sample or each.concentrations or each.injections for each in curves)
    place = own.get("well") or own.get("position")
    if place and not is_described:  # so nothing says that two wells hold the same
        named = replace(place, standing=Standing.NAMED, also=place.also | {"sample"})
        rows.labels = [named if each is place else each for each in rows.labels]


def _only_name_wells(label: Label, rows: Long, *, has_layout: bool) -> bool:
    """Wells may be named after their concentrations, but then no concentration has two names."""
    assert rows.readings is not None
    samples = np.flatnonzero(rows.roles == "")
    names = label.texts[samples]
    count = len(set(names))
    if has_layout:
        is_overridden = any(each.of_layout and each.is_called("sample") for each in rows.labels)
        # A name from which a format can tell the well's purpose, such as SPL3, is the software's own.
        are_defaults = all(curve.role or not curve.sample for curve in rows.readings.curves)
        if is_overridden or are_defaults or count == len(set(rows.wells[samples])):
            return True
    amounts = [
        each.numbers[samples].tolist()
        for name, each in rows.columns.items()
        if name not in (rows.measured, rows.along) and doses.is_a_concentration(each.origins[0].unit)
    ]
    if not amounts or not len(samples):
        return False
    return count == codes(*amounts).max() + 1 == codes(names, *amounts).max() + 1 > 1

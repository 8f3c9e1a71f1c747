"""Which readings are which sample, replicate, dose, blank or control. It knows no vendor and no model.

A plain table, or an instrument's readings, first become one long table of labelled rows. A layout adds its
labels, and those that the record wants become its columns. Then the rows are divided into experiments.
Everything in the file is fitted, used as a label or a condition, or named as unused.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mechfit import formats
from mechfit.arrangement import controls, dividing, layouts, of_readings, of_tables, samples
from mechfit.arrangement.asked import Asked
from mechfit.arrangement.layouts import Layout
from mechfit.arrangement.long import Long
from mechfit.arrangement.of_readings import paired_reads
from mechfit.arrangement.of_tables import Unnamed
from mechfit.data.intake import Intake, refuse_idle
from mechfit.data.layout import items
from mechfit.data.reading import Reading
from mechfit.data.table import NotFound, remembering
from mechfit.data.wanted import Blanks, Wanted
from mechfit.errors import InputError
from mechfit.formats import Readings, wells
from mechfit.remedies import Argument, Drop, Remedy

__all__ = ["Unnamed", "paired_reads", "read", "refuse_for_an_own_format", "sample_labels"]


def read(
    path: Path,
    intake: Intake,
    declared: Wanted,
    settings: Mapping[str, str],
    by: Sequence[str] = (),
    refused: dict[str, InputError] | None = None,
) -> list[Reading]:
    """Each experiment in a file. `by` names the labels that divide it into groups.

    A batch gives `refused`. A group that cannot be read is then entered there, and the others are returned.
    """
    with remembering():
        own = intake.own_format(path, settings)
        if own is not None:
            refuse_for_an_own_format(settings, by)
            return own
        asked = Asked(intake.wanted(declared), settings, tuple(by), refused)
        long = _long(path, intake, asked)
        samples.refuse_several(long, intake, asked)
        parts = dividing.parts(long, asked)
        found = []
        for part in parts:
            try:
                found.append(intake.convert(part, settings))
            except InputError as error:
                asked.refuse(part.group, error)
    main = parts[0].readings.files if parts and parts[0].readings else [path]
    further = [Path(settings[name]) for name in intake.files if name in settings]
    # A folder of sensors may be named as a further file, and then its reader lists what it read.
    files = [*main, *(each for each in further if each.is_file())]
    return [replace(each, files=list(dict.fromkeys([*files, *each.files]))) for each in found]


def sample_labels(path: Path, intake: Intake, declared: Wanted, settings: Mapping[str, str]) -> list[str]:
    """By which the intake would have a batch tell this file's samples apart."""
    if not samples.are_declared(intake):
        return []
    with remembering():
        if intake.own_format(path, settings) is not None:
            return []
        asked = Asked(intake.wanted(declared), settings, (), {})
        return samples.titles(_long(path, intake, asked), intake, asked)


def refuse_for_an_own_format(settings: Mapping[str, str], by: Sequence[str]) -> None:
    """Such a file has no cells or labels that a setting could name."""
    if settings.get("exclude"):
        raise InputError(
            "exclude names cells of a plain table. For an instrument's file, use leave_out.",
            Remedy.of("To go on without it", Drop("exclude")),
        )
    refuse_idle(settings, ["only", "blanks", "hidden"], "is for a plain table")
    if by:
        raise InputError(
            f"It is no table with a column {by[0]}.",
            Remedy.of("To make each file a group", Argument("by", "file")),
        )


def _long(path: Path, intake: Intake, asked: Asked) -> Long:
    long = _as_a_table_or_a_plate(path, intake, asked)
    if asked.wanted.blanks == Blanks.CONTROLS:
        controls.find(long, asked)
        controls.keep_whole(long)
    elif asked.wanted.blanks == Blanks.FITTED:
        controls.as_samples(long)
    return long


def _as_a_table_or_a_plate(path: Path, intake: Intake, asked: Asked) -> Long:
    """A table that merely has a plate's shape is read as a plate if the user says so, or as a last resort.

    Its columns A1 and A2 could also be two species of a model.
    """
    settings = asked.settings
    layout = layouts.read(Path(settings["layout"]), settings, path) if "layout" in settings else None
    if "columns" in settings or asked.wanted.techniques == ():
        refuse_idle(settings, ["read"], "is for an instrument's file that has several")
        return of_tables.long(path, asked, layout)
    is_a_plate = (
        layout is not None or "read" in settings or any(map(wells.named, items(settings.get("only", ""))))
    )
    readings = formats.read(path, settings, by_shape=is_a_plate)
    if readings is not None and _suits(readings, asked):
        return of_readings.long(readings, intake.select(readings, settings), asked, layout)
    try:
        long = of_tables.long(path, asked, layout)
    except NotFound as error:
        return _by_its_shape(path, readings, error, intake, asked, layout)
    refuse_idle(settings, ["read"], "is for an instrument's file that has several")
    return long


def _suits(readings: Readings, asked: Asked) -> bool:
    return asked.wanted.techniques is None or readings.technique in asked.wanted.techniques


def _by_its_shape(
    path: Path, known: Readings | None, refusal: NotFound, intake: Intake, asked: Asked, layout: Layout | None
) -> Long:
    """For a file that is no plain table of the record's."""
    if known is not None:
        raise NotFound(
            f"It was read as {known.format}, and is of the kind {known.technique}, which this model does "
            "not fit. Choose another model."
        )
    readings = formats.read(path, asked.settings)
    if readings is None or not _suits(readings, asked):
        raise refusal
    return of_readings.long(readings, intake.select(readings, asked.settings), asked, layout)

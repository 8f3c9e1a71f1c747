"""How tables and plates become one sample's doses and responses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mechfit.data.part import Part
from mechfit.data.reading import Reading
from mechfit.data.screening import Label
from mechfit.data.wanted import Blanks, Wanted
from mechfit.errors import InputError, listed
from mechfit.formats import Curve, Readings, Technique
from mechfit.instruments.common import intake
from mechfit.instruments.dose_response import normalising, runs
from mechfit.remedies import Argument, Remedy, Setting

_RESPONSES = rf"signal|{normalising.OF_WHAT_IS_LEFT}|{normalising.OF_AN_EFFECT}"
_SUBSTANCE = "drug|compound|cpd|inhibitor|(ant)?agonist|antibody|ligand"
_AMOUNT = rf"((final|test|{_SUBSTANCE})[ _])?(dose|conc(entration)?\.?)"
_DOSES = (
    rf"(log(10)?[ _]?)?({_AMOUNT}|[(\[]({_AMOUNT}|{_SUBSTANCE}|I)[)\]])([ _]log(10)?)?"
    r"|log(10)? ?\[[^\]]+\]"  # as in log[ACh]
)
_SYNONYMS = {"dose": _DOSES, "response": rf"((%|per ?cent|pct)[ _]?)?({_RESPONSES})"}
_BY_ROW = "dose", "response", "_gradient", "_edge"


class DosesIntake(intake.AssayIntake):
    def wanted(self, declared: Wanted) -> Wanted:
        return replace(
            super().wanted(declared),
            columns={name: unit for name, unit in declared.columns.items() if name != "run"},
            names=runs.LEVELS,
            optional=list(runs.LEVELS),
            sparse=list(runs.LEVELS),
            synonyms=_SYNONYMS,
            headed=["dose"],
            blanks=Blanks.CONTROLS,
            plain_units=["%"],
            usual_unit="uM",
            logarithms=["dose"],
            techniques=[Technique.PLATE],
        )

    def samples(self, labels: Sequence[Label]) -> Sequence[str]:
        return [each.title for each in labels if each.divides]

    def select(self, readings: Readings, settings: Mapping[str, str]) -> Readings:
        """The same read of every plate, unless the user names that of one."""
        by_plate: dict[str, list[Curve]] = {}
        for curve in readings.curves:
            by_plate.setdefault(curve.labels.get(runs.PLATE, ""), []).append(curve)
        plates = (replace(readings, curves=tuple(own)) for own in by_plate.values())
        try:
            chosen = [curve for each in plates for curve in each.of_read(settings.get("read", "")).curves]
        except InputError:
            return super().select(readings, settings)
        return replace(readings, curves=tuple(replace(each, read=chosen[0].read) for each in chosen))

    def convert(self, part: Part, settings: Mapping[str, str]) -> Reading:
        reading = normalising.on_its_scale(super().convert(replace(part, names={}), settings), part, settings)
        assert reading.part and part.whole
        choice = settings.get("runs", "auto").lower()
        is_numbered = part.replicate.any()
        if is_numbered and (choice == "replicates" or runs.replicates_differ(part.whole)):
            names = reading.part.names | {runs.REPLICATE: list(map(str, part.replicate))}
            reading.part = replace(reading.part, names=names)
        reading.piece = settings.get("replicates") != "separate"
        return _with_its_runs(reading)

    def join(self, pieces: Sequence[Reading]) -> Reading:
        """One sample's files are one experiment, in which each is a run."""
        files = [each.files[0].stem for each in pieces]
        parts = [each.part for each in pieces if each.part]
        _refuse_other_samples(parts, files)
        fields = normalising.in_common([each.fields for each in pieces], files)
        for name in fields.keys() & _BY_ROW:
            fields[name] = np.concatenate([each.fields[name] for each in pieces])
        numbered = [
            replace(each, names=each.names | {runs.FILE: [str(at)] * len(each.replicate)})
            for at, each in enumerate(parts)
        ]
        findings = [
            finding
            if all(finding in other.findings for other in pieces)
            else normalising.said_of(file, finding)
            for file, each in zip(files, pieces, strict=True)
            for finding in each.findings
        ]
        said = list({each.message: each for each in findings}.values())
        return _with_its_runs(Reading(fields, said, part=Part.end_to_end(numbered)))


def _with_its_runs(reading: Reading) -> Reading:
    assert reading.part
    found = runs.widest(reading.part.names)
    reading.fields |= {"run": found.numbers + 1, "_run_level": found.level} if found else {}
    return reading


def _refuse_other_samples(parts: Sequence[Part], files: Sequence[str]) -> None:
    """A label that divides no one file may still tell the files apart, as a cell line does."""
    for title in parts[0].labels:
        texts = list(dict.fromkeys(each.labels[title] for each in parts if title in each.labels))
        if len(texts) > 1:
            by = ",".join([*parts[0].grouped_by, title])
            raise InputError(
                f"In {listed(files, 4)} the {title} is {listed(texts, 4)}, so they may be different samples.",
                Remedy.of("To fit them apart", Argument("by", by)),
                Remedy.of("If they are runs of one sample", Setting("ignore", title)),
            )

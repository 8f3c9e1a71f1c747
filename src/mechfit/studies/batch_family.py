"""What a family makes of a batch's samples after the fits: their order, and further rows and columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mechfit.analyses import calls
from mechfit.data.family import Family
from mechfit.data.roles import Meaning, Role
from mechfit.data.screening import AgainstControls, Amount, Fitted, Outcome
from mechfit.errors import listed
from mechfit.keys import Key
from mechfit.results.batch import Batch, Draws, First, Quantity
from mechfit.results.common import Note
from mechfit.results.fit import Sentence
from mechfit.runtime.authorship import explained
from mechfit.studies import batch_contrasts, batch_rows
from mechfit.studies.batch_rows import Measured

SPECIMENS = "Specimens"  # the title of their table


def complete(
    batch: Batch, draws: Draws, family: Family[Any], specimens: Mapping[str, Mapping[str, Measured]]
) -> None:
    """`specimens` are by the sample whose fit measured them."""
    batch.overview.methods += map(Sentence, family.methods)
    samples = list(batch.rows)
    _add(
        batch, draws, [each for name in samples for each in _specimens(batch, name, specimens, len(samples))]
    )
    try:
        if family.against_controls:
            _against_controls(batch, draws, samples, family.against_controls)
        _across_samples(batch, draws, samples, family)
    except Exception as error:  # which is not to cost the fits
        said = explained(error, "The family's comparison of the samples").message
        batch.overview.findings.append(Note("warn", "comparison", said))
    batch.overview.ranking = _ranking(batch, family)


def _across_samples(batch: Batch, draws: Draws, samples: Sequence[str], family: Family[Any]) -> None:
    if type(family).across_samples is Family.across_samples:
        return
    fitted = [_fitted(batch, draws, name) for name in samples]
    tables = family.across_samples(fitted, batch_contrasts.random_numbers(batch.asked.seed, ""))
    further = []
    for title, rows in tables.items():
        for specimen in rows:
            measured = batch_rows.of_specimen(specimen)
            measured.row.table = title
            further.append((specimen.name, measured))
    _add(batch, draws, further)


def _specimens(
    batch: Batch, sample: str, specimens: Mapping[str, Mapping[str, Measured]], fits: int
) -> list[tuple[str, Measured]]:
    fit = batch.rows[sample]
    found = []
    for name, each in specimens.get(sample, {}).items():
        row = each.row
        row.table = SPECIMENS
        row.fit = sample
        row.file = fit.file
        row.folder = fit.folder
        if fits > 1:
            row.labels = (fit.labels or {"file": sample}) | {"specimen": name}
        if each.wells and len(fit.wells) == 1:
            row.wells = {plate: list(each.wells) for plate in fit.wells}
        found.append((f"{sample} {name}" if fits > 1 else name, each))
    return found


def _add(batch: Batch, draws: Draws, rows: Sequence[tuple[str, Measured]]) -> None:
    named = {}
    for name, each in rows:
        while name in batch.rows:
            name += "'"
        batch.rows[name] = each.row
        named[name] = each
    draws.make_room(list(named))
    known = batch.overview.quantities
    for name, each in named.items():
        columns = {}
        for key, quantity in each.quantities.items():
            # A column has one unit, whatever each file's is.
            is_alike = known.setdefault(key, quantity).unit == quantity.unit
            columns[key] = key if is_alike else f"{key} in {quantity.unit or 'no unit'}"
            known.setdefault(columns[key], quantity)
        each.row.parameters = {columns[key]: own for key, own in each.row.parameters.items()}
        draws.add(name, {columns[key]: own for key, own in each.draws.items()})


def _columns(batch: Batch, wanted: Role | Meaning) -> list[str]:
    """Those that have this role. One that all of a sample's runs share comes first."""
    role, of = wanted if isinstance(wanted, Meaning) else (wanted, None)
    found = [
        key for key, each in batch.overview.quantities.items() if each.role == role and of in (None, each.of)
    ]
    return sorted(found, key=lambda key: bool(Key(key).label))


def _ranking(batch: Batch, family: Family[Any]) -> dict[str, First]:
    if family.ranking is None:
        return {}
    columns = _columns(batch, family.ranking.role)
    for key in columns:
        batch.overview.quantities[key].is_scale = family.ranking.log
    if family.against_controls:
        columns.insert(0, family.against_controls.name)
    found = dict.fromkeys(columns, family.ranking.first)
    for key in _columns(batch, Role.AFFINITY):  # for a further table that lacks those, such as one of ligands
        found.setdefault(key, "lowest")
    return found


def _fitted(batch: Batch, draws: Draws, name: str) -> Fitted:
    row = batch.rows[name]
    quantities = batch.overview.quantities
    amounts = {key: batch_contrasts.amount(name, row, key, draws, quantities[key]) for key in row.parameters}
    plate, wells = next(iter(row.wells.items()), (row.file, []))
    return Fitted(
        name=name,
        plate=plate,
        wells=wells,
        labels=row.labels,
        is_reference=row.is_reference,
        verdict=row.verdict,
        outcome=Outcome(row.call.outcome, row.call.tier) if row.call else None,
        amounts={key: each for key, each in amounts.items() if each},
    )


def _against_controls(batch: Batch, draws: Draws, samples: Sequence[str], asked: AgainstControls) -> None:
    """A control is set against the other controls, which shows what no change looks like."""
    column = next(iter(_columns(batch, asked.role)), None)
    if column is None or not any(row.is_reference for row in batch.rows.values()):
        return
    fitted = [_fitted(batch, draws, name) for name in samples]
    controls: dict[str, list[Fitted]] = {}
    for each in fitted:
        if each.is_reference:
            controls.setdefault(each.plate, []).append(each)
    batch.overview.findings += _of_controls(fitted, controls, asked)
    for each in fitted:
        others = [control for control in controls.get(each.plate, ()) if control is not each]
        if not others or not each.amounts:
            continue
        rng = batch_contrasts.random_numbers(batch.asked.seed, each.name)
        if asked.compare:
            found = asked.compare(each, others, rng)
        else:
            own = _as_called(each, column)
            theirs = list(filter(None, (_as_called(control, column) for control in others)))
            found = batch_contrasts.against(own, theirs, asked.kind, rng) if own else None
        if found:
            _enter(batch, draws, each.name, asked, found)
    if asked.name in batch.overview.quantities:
        of = batch.overview.quantities[column].label
        text = f"{asked.name} is each sample's {of} against that of the controls on its own plate"
        batch.overview.methods.append(Sentence(text))


def _of_controls(
    fitted: Sequence[Fitted], controls: Mapping[str, Sequence[Fitted]], asked: AgainstControls
) -> Iterator[Note]:
    plates = dict.fromkeys(each.plate for each in fitted if each.amounts)
    lacking = [plate for plate in plates if plate not in controls]
    if lacking:
        yield Note(
            "warn", "controls", f"No sample of {listed(lacking)} is a control, so none has {asked.name}."
        )
    single = [plate for plate, own in controls.items() if len(own) == 1]
    if single:
        message = (
            f"There is only one control on {listed(single)}. So {asked.name} does not allow for the scatter "
            "between wells there."
        )
        yield Note("warn", "controls", message)


def _as_called(sample: Fitted, column: str) -> Amount | None:
    tier = sample.outcome.tier if sample.outcome else None
    return batch_contrasts.as_called(sample.amounts.get(column), tier)


def _enter(batch: Batch, draws: Draws, name: str, asked: AgainstControls, found: Amount) -> None:
    is_ratio = asked.kind == "ratio"
    quantity = Quantity(asked.name, found.unit, is_chief=True, is_scale=is_ratio, neutral=float(is_ratio))
    batch.overview.quantities.setdefault(asked.name, quantity)
    batch.rows[name].parameters[asked.name] = calls.parameter(asked.name, found)
    draws.add(name, {asked.name: batch_rows.kept(found.draws)})

"""The labels by which a family tells a file's samples apart, when the user names none."""

from dataclasses import replace

from mechfit.arrangement import dividing, pooling
from mechfit.arrangement.asked import Asked
from mechfit.arrangement.long import Long, Standing, codes, distinct
from mechfit.data.intake import Intake
from mechfit.data.screening import Label
from mechfit.data.wanted import Blanks
from mechfit.errors import InputError, listed
from mechfit.remedies import Argument, InBatch, Remedy


def are_declared(intake: Intake) -> bool:
    return type(intake).samples is not Intake.samples


def titles(long: Long, intake: Intake, asked: Asked) -> list[str]:
    """As the argument `by` takes them."""
    return _titles(_of_samples(long, asked), intake, asked)


def refuse_several(long: Long, intake: Intake, asked: Asked) -> None:
    """One fit would pool samples that a batch tells apart."""
    if asked.by or not are_declared(intake):
        return
    samples = _of_samples(long, asked)
    chosen = (samples.label(title) for title in _titles(samples, intake, asked))
    labels = [each for each in chosen if each and len(set(each.texts)) > 1]
    # An instrument's own samples and ligands are refused later, by their names.
    if all(each.title in ("sample", "ligand") and not each.is_column for each in labels):
        return
    count = codes(*(each.texts for each in labels)).max() + 1
    by = ",".join(each.title.replace(",", "") for each in labels)
    remedies = [Remedy.of("To fit each alone, into one table", InBatch())]
    may_be_joined = asked.wanted.blanks != Blanks.FITTED
    if may_be_joined and count <= dividing.MOST_PARTS:
        remedies.append(Remedy.of("To fit them together, each with its own parameters", Argument("by", by)))
    remedies.append(Remedy.of("To fit only one", pooling.one_of(distinct(labels[0].texts))))
    if may_be_joined and len(labels) == 1:
        remedies.append(Remedy.of("If they are replicates", asked.also_ignoring(labels[0].title)))
    raise InputError(
        f"It holds {count:,} samples, told apart by {listed(each.spoken for each in labels)}.", *remedies
    )


def _of_samples(long: Long, asked: Asked) -> Long:
    """The rows that are of no blank or control. `long` is left as it is."""
    copy = replace(long, unused=[], findings=[], used=set(long.used))
    chosen = dividing.only(copy, asked)
    return chosen.take(dividing.sample_rows(chosen, asked))


def _titles(samples: Long, intake: Intake, asked: Asked) -> list[str]:
    fitted = [each.numbers for each in samples.columns.values()]
    labels = []
    for each in samples.unused_labels():
        is_unnamed = each.unnamed is not None and each.unnamed.all()
        if each.is_called(*asked.ignored) or is_unnamed or not any(each.texts):
            continue
        texts = tuple(distinct(each.texts))
        divides = len(texts) > 1 and not pooling.counts_replicates(each)
        if each.standing != Standing.NAMED:
            divides = divides and each.standing == Standing.BESIDE and pooling.divides(each, fitted)
        labels.append(Label(each.title, texts, divides))
    return [title.replace(",", "") for title in intake.samples(labels)]

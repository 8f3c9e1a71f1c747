"""Many samples, each fitted alone, with one table, one index page and one store."""

import contextlib
import hashlib
import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import jax
from msgspec import structs

from mechfit import __version__, formats
from mechfit.analyses.assembly import plain
from mechfit.data.record import family_of
from mechfit.errors import InputError, unknown, within
from mechfit.inference.backends import DEFAULT
from mechfit.inference.policy import LEAST_ESS, ROUGH_ESS
from mechfit.inputs import catalogue, experiments
from mechfit.inputs.catalogue import find_model
from mechfit.inputs.samples import Sample, Samples, usual_labels
from mechfit.inputs.setup import Priors, Settings, parsed, problem_of
from mechfit.keys import Key
from mechfit.language.identity import identity
from mechfit.language.model import SEALED, Model
from mechfit.reporting import batch_page, batch_text, folders
from mechfit.results import batch as store
from mechfit.results.batch import Asked, Batch, Overview, Questions
from mechfit.results.fit import Request, Sentence
from mechfit.runtime import executor, ledger, output, parallel
from mechfit.runtime.executor import Executor
from mechfit.runtime.jax_setup import caching
from mechfit.runtime.progress import Listener, announce, check_cancelled, listening
from mechfit.runtime.shell import by_number
from mechfit.runtime.snapshot import Snapshot
from mechfit.studies import batch_family, batch_plates, batch_questions
from mechfit.studies.batch_chunks import Outcome, Work, chunks, refused

_MOST_FILES = 5000
_MANY_SAMPLES = 2000  # with more, writing the results needs the memory that the workers hold
_ESS_FOR_A_SWEEP = 3000  # whose reweighting costs some of them
_FILES = (*batch_page.FILES, store.FILE)
_REPORTS = "samples"  # the folder for the full results that are asked for later


@caching()
@formats.keeping_the_last()
def batch(
    model: Model | str | Path,
    data: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    by: str | None = None,
    settings: Settings = None,
    priors: Priors = None,
    reference: str | None = None,
    targets: str | Sequence[str] | None = None,
    thresholds: str | Sequence[str] | None = None,
    thorough: bool = False,
    seed: int = 0,
    energy: Literal["kcal", "kJ"] | None = None,
    scheduler: str | None = None,
    checkpoints: str | Path | None = None,
    progress: bool | Listener = True,
    cancel: threading.Event | None = None,
) -> "Results":
    """Fit each sample by itself, and write index.html, table.csv, table.xlsx and batch.nc into `out`.

    `data` are files, or folders of them. `by` tells the samples apart, as it does the groups of a `fit`, and
    `report` draws any one's full result. Without it, the model's family may know what tells them apart.
    Otherwise each file is one sample, and its fit gets a folder in `out`.

    Each sample is compared with the `reference`, which is a sample or what a label says of several. `targets`
    are the quantities that are compared. `thresholds` are questions such as "IC50<1uM". `report` takes these
    three too, and does not fit again.

    Returns each one's `verdict`, `findings`, `parameters`, `call`, `labels` and `answers`. The verdict is
    "refused" for one that cannot be read or fitted. A `thorough` fit also varies the priors.
    """
    found = find_model(model)
    out = Path(out)
    listed = _listed([data] if isinstance(data, str | Path) else data, out, found)
    files = {name: Path(str(path)) for name, path in experiments.named(listed).items()}
    within("the number of files", len(files), 1, _MOST_FILES)
    within("seed", seed, 0, 2**63)
    if energy not in (None, "kcal", "kJ"):
        raise unknown("unit of energy", str(energy), ("kcal", "kJ"))
    replaced = parsed(priors)
    by = by or usual_labels(found, files, dict(settings or {}))
    asked = Asked(
        model=found.name,
        reference=catalogue.reference(found),
        folder=str(Path.cwd()),
        files={name: str(path) for name, path in files.items()},
        by=by,
        settings=plain(dict(settings or {})),
        priors={key: repr(prior) for key, prior in replaced.items()},
        seed=int(seed),
        thorough=bool(thorough),
        energy=energy,
        version=__version__,
        options={name: plain(value) for name, value in (settings or {}).items() if name in found.options},
        questions=batch_questions.stated(reference, targets, thresholds),
    )
    places = {} if by else {name: _folder(name, at) for at, name in enumerate(files)}
    earlier = _earlier_fits(out, places.values())
    output.check(out, _FILES)
    for folder in earlier:
        folders.check(folder, output.OF_A_FIT)
    output.adopt(out, _FILES)  # while an earlier batch's fits still show whose these files are
    with listening(progress, cancel), executor.opened(scheduler, checkpoints) as tasks:
        samples = Samples(found, files, dict(settings or {}), asked.by, tasks)
        for key in replaced:
            samples.check_label(Key(key))
        work = Work(_request(asked), replaced, reports=not by)
        result = Batch(asked, {}, Overview(about=found.about))
        draws = _fitted(result, samples, work, tasks, {name: out / place for name, place in places.items()})
        announce("Writing the table", 1)
        for folder in earlier - {out / row.folder for row in result.rows.values() if row.folder}:
            folders.remove(folder, output.OF_A_FIT)
        with contextlib.suppress(OSError):  # unless the user has put something there
            (out / _REPORTS).rmdir()
        del samples  # which may take a hundred megabytes, as the draws may
        result = _written(result, draws, out)
    del draws
    return Results(result)


class Results(dict[str, dict[str, Any]]):
    """Each row by its name. It prints as a short ranked table."""

    def __init__(self, record: Batch) -> None:
        super().__init__(store.plain(record.rows))
        self._record = record

    def __str__(self) -> str:
        return batch_text.plain(self._record)


def _written(result: Batch, draws: store.Draws, out: Path) -> Batch:
    """Returns it with its questions answered. One that cannot be does not cost the fits."""
    refusal = None
    try:
        shown = batch_questions.answered(result, draws)
    except InputError as error:
        refusal = error
        result.asked.questions = Questions()
        shown = result
    output.write(out, _FILES, batch_page.files(shown) | {store.FILE: store.as_bytes(result, draws)})
    if refusal:
        raise InputError(
            f"{refusal.message} The fits are kept in {out}. Ask again of its report, which needs no new fit."
        )
    return shown


@caching()
def fit_again(file: Path, name: str, out: Path | None) -> Path:
    """Write the full result of one sample of the batch in `file`, and return its folder."""
    stored, _ = store.read(file)
    asked = stored.asked
    if name not in stored.rows:
        raise unknown("sample", name, stored.rows)
    name = stored.rows[name].fit or name  # a specimen is in the report of the fit that measured it
    row = stored.rows[name]
    if row.table:
        raise InputError(f"{name} rests on several samples, and has no fit of its own. Name one of those.")
    if row.verdict == "refused":
        raise InputError(f"{name} was not fitted. {row.findings[0].message}", *row.findings[0].remedies)
    if row.folder and (file.parent / row.folder / "posterior.nc").exists():
        return file.parent / row.folder
    if asked.reference is None:
        raise InputError(f"The model {asked.model} existed only in Python. Put it in a file, and give that.")
    folder = out or file.parent / _REPORTS / _folder(name, list(stored.rows).index(name))
    folders.check(folder, output.OF_A_FIT)
    # The batch and its data may have been moved together.
    began = Path(asked.folder)
    is_there = all((began / each).exists() for each in asked.files.values())
    with contextlib.chdir(began if is_there else "."):
        files = {key: Path(path) for key, path in asked.files.items()}
        samples = Samples(find_model(asked.reference), files, asked.settings, asked.by)
        sample = samples[name] if name in samples.names else None
        if sample is None or _digest(sample) != row.digest:
            raise InputError(f"The model or {row.file} has changed since the batch. Run the batch again.")
        request = structs.replace(_request(asked), batch=str(file.parent), sample=name)
        (outcome,) = Work(request, parsed(asked.priors), reports=True)([sample])
    if not outcome.files:
        raise InputError(outcome.row.findings[0].message, *outcome.row.findings[0].remedies)
    _save(folder, outcome, in_batch=out is None)
    return folder


def _request(asked: Asked) -> Request:
    """Samples that only get a row are sampled roughly. Two runs are the fewest that can check each other."""
    if asked.thorough:
        return Request([DEFAULT], asked.seed, 4, _ESS_FOR_A_SWEEP, None, True, asked.energy)
    if asked.by:
        return Request([DEFAULT], asked.seed, 2, ROUGH_ESS, None, False, asked.energy, rough=True)
    return Request([DEFAULT], asked.seed, 4, LEAST_ESS, None, False, asked.energy)


def _fitted(
    result: Batch, samples: Samples, work: Work, tasks: Executor, places: Mapping[str, Path]
) -> store.Draws:
    """Fill in the result. A sample's full one, if it has that, is written into its place as it comes."""
    outcomes = {}
    draws = store.Draws(samples.names, work.request.chains)
    for sample, outcome in _outcomes(samples, work, tasks):
        name = sample.name
        row = structs.replace(outcome.row, file=", ".join(sample.files), digest=_digest(sample))
        draws.add(name, outcome.draws)
        if outcome.files:
            _save(places[name], outcome)
            row.folder = places[name].name
        outcomes[name] = outcome._replace(row=row, draws={}, files={})
    outcomes = {name: outcomes[name] for name in samples.names}
    result.rows = {name: each.row for name, each in outcomes.items()}
    described = {key: each for outcome in outcomes.values() for key, each in outcome.quantities.items()}
    overview = result.overview
    overview.quantities = {key: described[key] for row in result.rows.values() for key in row.parameters}
    overview.methods = _methods(work.request, list(outcomes.values()))
    overview.plates = batch_plates.located(samples, result.rows)
    specimens = {name: each.specimens for name, each in outcomes.items()}
    batch_family.complete(result, draws, family_of(samples.model.record), specimens)
    return draws


def _methods(request: Request, outcomes: Sequence[Outcome]) -> list[Sentence]:
    """The artefacts that apply may differ between samples. Those of most samples are named."""
    uses = Counter(key for each in outcomes for key in each.citations)
    usual = [key for key, count in uses.items() if 2 * count > max(uses.values())]
    sampling = (
        f"Each posterior was sampled by the default engine in {request.chains} independent runs, to an "
        f"effective sample size of at least {request.ess:,}"
    )
    found = [Sentence(sampling, usual)]
    if len(usual) < len(uses):
        found.append(Sentence("Some needed its further stages", [key for key in uses if key not in usual]))
    found.append(Sentence("The runs were compared by R-hat", ["r_hat"]))
    said = [sentence for each in outcomes for sentence in each.methods]
    for text, _ in Counter(each.text for each in said).most_common(1):
        found.append(next(each for each in said if each.text == text))
    return found


def _outcomes(samples: Samples, work: Work, tasks: Executor) -> Iterator[tuple[Sample, Outcome]]:
    ready = []
    for at, name in enumerate(samples.names):
        announce("Preparing the samples", at / len(samples.names))
        check_cancelled()
        sample = samples[name]
        if sample.refusal:
            yield sample, Outcome(refused(sample.refusal))
        else:
            ready.append(sample)
    parts = chunks(ready, reports=work.reports)
    digests = [[(each.name, _digest(each)) for each in part] for part in parts]
    stated = samples.settings, samples.by, work
    tasks = tasks.keyed(lambda: (_identity(samples.model, ready, work), digests, stated))
    done = 0
    announce(f"Fitting {len(ready):,} samples")
    for at, outcomes in tasks.as_finished(work, parts):
        yield from zip(parts[at], outcomes, strict=True)
        done += len(outcomes)
        announce(f"Fitted {done:,} of {len(ready):,}", done / len(ready))
    if len(ready) > _MANY_SAMPLES:
        parallel.end_workers()


def _save(folder: Path, outcome: Outcome, *, in_batch: bool = True) -> None:
    result = folders.identity(outcome.files["summary.json"].decode())
    folders.save(folder, output.OF_A_FIT, outcome.files, result, in_batch=in_batch)


def _digest(sample: Sample) -> str:
    """Of its files and its model."""
    return hashlib.sha256(
        "".join(each.sha256 + each.applied.model.source for each in sample.experiments.values()).encode()
    ).hexdigest()[:16]


def _identity(model: Model, samples: Sequence[Sample], work: Work) -> object:
    """The model's code with its checks, and what it computes for one sample of each set of options."""
    if model.stamp == SEALED:
        return model.source
    kinds: dict[object, str] = {}
    for sample in samples:
        own = sample.experiments
        kind = tuple((each.applied.options, jax.tree.structure(each.record)) for each in own.values())
        with contextlib.suppress(Exception):  # its row will say what is wrong
            kinds[kind] = kinds.get(kind) or identity(problem_of(own, work.priors_of(sample), ()))
    return model.source, Snapshot(model).digest, list(kinds.values())


def _listed(given: Sequence[str | Path], out: Path, model: Model) -> list[Path]:
    def within_folder(folder: Path) -> list[Path]:
        if family_of(model.record).intake.is_one_file(folder):
            return [folder]
        return sorted(
            (each for each in folder.iterdir() if not each.name.startswith(".")),
            key=lambda path: by_number(path.name),
        )

    paths = []
    for path in map(Path, given):
        paths += within_folder(path) if path.is_dir() else [path]
    # Excel keeps a ~$ file beside each workbook that is open.
    return [each for each in paths if not each.name.startswith("~$") and not _is_output(each, out)]


def _is_output(path: Path, out: Path) -> bool:
    """Whether an earlier batch wrote it, where the results lie among the data."""
    if path.resolve() == out.resolve():
        return True
    if path.parent.resolve() != out.resolve():
        return False
    if path.is_dir():
        is_of_reports = path.name == _REPORTS and any(path.glob("*/posterior.nc"))
        return is_of_reports or (path / "posterior.nc").exists()
    return path.name in _FILES and ledger.origin(path, ledger.read(out)) is not ledger.Origin.FOREIGN


def _earlier_fits(out: Path, places: Iterable[str]) -> set[Path]:
    """The folders that this batch would write into, and those that an earlier one left."""
    ledgers = [*out.glob(f"*/{ledger.NAME}"), *out.glob(f"{_REPORTS}/*/{ledger.NAME}")]
    left = {path.parent for path in ledgers if ledger.read(path.parent).in_batch}
    return left | {out / place for place in places if (out / place).exists()}


def _folder(name: str, at: int) -> str:
    return f"{at + 1:03}-{re.sub(r'[^\w.-]+', '_', name)[:60]}"

"""Many files, each fitted alone, with one table and one index page."""

import contextlib
import dataclasses
import functools
import json
import re
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import jax
import numpy as np

from mechfit.analyses import assembly
from mechfit.data.record import family_of
from mechfit.errors import InputError, unknown, within
from mechfit.inference.backends import DEFAULT
from mechfit.inputs import experiments, setup
from mechfit.inputs.catalogue import find_model
from mechfit.inputs.settings import check_settings
from mechfit.inputs.setup import Priors, Settings, Setup, parsed, problem_of
from mechfit.keys import Key
from mechfit.language.identity import identity
from mechfit.language.model import SEALED, Model
from mechfit.language.particular import split_key
from mechfit.reporting import batch_page, folders, outputs
from mechfit.reporting.batch_page import Row
from mechfit.results.common import Note, as_json, decoded
from mechfit.results.fit import Request, Summary
from mechfit.runtime import executor, ledger, output
from mechfit.runtime.progress import Listener, announce, check_cancelled, listening
from mechfit.runtime.shell import by_number
from mechfit.runtime.snapshot import Snapshot

_MOST_FILES = 5000
_ESS = 3000
_FILES = ("index.html", "table.csv")


def batch(
    model: Model | str | Path,
    data: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    settings: Settings = None,
    priors: Priors = None,
    thorough: bool = False,
    seed: int = 0,
    energy: Literal["kcal", "kJ"] | None = None,
    scheduler: str | None = None,
    checkpoints: str | Path | None = None,
    progress: bool | Listener = True,
    cancel: threading.Event | None = None,
) -> dict[str, dict[str, Any]]:
    """Fit each file, or each in a folder, by itself, and write index.html, table.csv and the fits into `out`.

    Returns each one's `verdict`, `findings` and `parameters`; the verdict is "refused" for a bad file. A
    `thorough` fit also varies the priors.
    """
    found = find_model(model)
    out = Path(out)
    given = dict(settings or {})
    files = experiments.named(_listed([data] if isinstance(data, str | Path) else data, out, found))
    within("the number of files", len(files), 1, _MOST_FILES)
    within("seed", seed, 0, 2**63)
    check_settings(dict.fromkeys(files, found), given)
    stray = [n for _, n in map(split_key, priors or {}) if n is not None and n not in files]
    if stray:
        raise unknown("file", stray[0], files)
    places = {name: _folder(name, at) for at, name in enumerate(files)}
    earlier = _earlier_fits(out, places.values())
    output.check(out, _FILES)
    for folder in earlier:
        folders.check(folder, output.OF_A_FIT)
    output.adopt(out, _FILES)  # while an earlier batch's fits still show whose these files are
    fit = functools.partial(
        _fitted,
        Request([DEFAULT], int(seed), 4, None if thorough else _ESS, None, bool(thorough), energy),
        parsed(priors),
    )
    rows: dict[str, Row] = {}
    ready = {}
    with listening(progress, cancel), executor.opened(scheduler, checkpoints) as tasks:
        for name, file in files.items():
            check_cancelled()
            own = {key: value for key, value in given.items() if Key(key).label in ("", name)}
            try:
                ready[name] = setup.gathered({name: found}, {name: file}, own), own
            except Exception as error:
                rows[name] = _refused(error)
        ready = _new_shapes_first(ready)
        digests = [
            (name, [each.sha256 for each in gathered.values()]) for name, (gathered, _) in ready.items()
        ]
        tasks = tasks.keyed(lambda: (_identity(found, ready, fit.args[1]), digests, given, fit.args))
        for at, (name, (row, written)) in enumerate(zip(ready, tasks.map(fit, ready.values()), strict=True)):
            announce(f"Fitted {name}", at / len(ready))
            rows[name] = dataclasses.replace(row, folder=places[name])
            if written:
                result = folders.identity(written["summary.json"].decode())
                folders.save(out / places[name], output.OF_A_FIT, written, result, in_batch=True)
    current = {out / places[name] for name, row in rows.items() if row.verdict != "refused"}
    for folder in earlier - current:
        folders.remove(folder, output.OF_A_FIT)
    rows = {name: dataclasses.replace(rows[name], file=str(file)) for name, file in files.items()}
    texts = (
        batch_page.page(found.name, rows, thorough, energy).encode(),
        batch_page.table(rows, energy).encode("utf-8-sig"),
    )
    output.write(out, _FILES, dict(zip(_FILES, texts, strict=True)))
    keys = "file", "verdict", "findings", "parameters"
    return json.loads(as_json({name: {key: getattr(row, key) for key in keys} for name, row in rows.items()}))


def _new_shapes_first(ready: dict[str, tuple[dict, dict]]) -> dict[str, tuple[dict, dict]]:
    """Workers then compile for different shapes of data at once, and find each other's work in the cache."""
    firsts: dict[tuple, str] = {}
    for name, (gathered, _) in ready.items():
        with contextlib.suppress(Exception):  # its row will say what is wrong
            leaves, tree = jax.tree.flatten([each.record.padded() for each in gathered.values()])
            firsts.setdefault((tree, *map(np.shape, leaves)), name)
    return {name: ready[name] for name in (*firsts.values(), *ready)}


def _identity(model: Model, ready: dict[str, tuple[dict, dict]], priors: dict) -> object:
    """The model's code with its checks, and what it computes for one file of each set of options."""
    if model.stamp == SEALED:
        return model.source
    kinds: dict[object, str] = {}
    for gathered, _ in ready.values():
        kind = tuple((each.applied.options, jax.tree.structure(each.record)) for each in gathered.values())
        with contextlib.suppress(Exception):  # its row will say what is wrong
            kinds[kind] = kinds.get(kind) or identity(problem_of(gathered, priors, ()))
    return model.source, Snapshot(model).digest, list(kinds.values())


def _listed(given: Sequence[str | Path], out: Path, model: Model) -> list[Path]:
    def within_folder(folder: Path) -> list[Path]:
        if folder.suffix.lower() in family_of(model.record).intake.folders:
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
        return (path / "posterior.nc").exists()
    return path.name in _FILES and ledger.origin(path, ledger.read(out)) is not ledger.Origin.FOREIGN


def _earlier_fits(out: Path, places: Iterable[str]) -> set[Path]:
    """The folders that this batch would write into, and those that an earlier one left."""
    left = {path.parent for path in out.glob(f"*/{ledger.NAME}") if ledger.read(path.parent).in_batch}
    return left | {out / place for place in places if (out / place).exists()}


def _folder(name: str, at: int) -> str:
    return f"{at + 1:03}-{re.sub(r'[^\w.-]+', '_', name)[:60]}"


def _refused(error: Exception) -> Row:
    """Whatever one file raises, the others are still fitted."""
    if not isinstance(error, InputError):
        error = InputError(f"{error!r}. Fit this file alone to see where.")
    return Row("refused", [Note("fail", "input", error.message, error.remedies)])


def _fitted(request: Request, priors: dict, ready: tuple[dict, dict]) -> tuple[Row, dict[str, bytes]]:
    try:
        names = {None, *ready[0], *(alias for each in ready[0].values() for alias in each.aliases)}
        priors = {key: prior for key, prior in priors.items() if split_key(key)[1] in names}
        tree = assembly.fitted(Setup(problem_of(ready[0], priors, ()), *ready), request, executor.Executor())
        summary = decoded(tree.attrs["summary"], Summary)
        return batch_page.row(summary, tree), outputs.files(summary, tree, report=True)
    except Exception as error:
        return _refused(error), {}

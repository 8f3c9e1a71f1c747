"""Fit a project's study file, weigh its rivals, and give what was stored."""

import copy
import io
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mechfit
from mechfit.analyses import assembly
from mechfit.api.results import stored
from mechfit.app.answers import Said, Shown
from mechfit.app.jobs import showing
from mechfit.app.jobs.surveying import set_up
from mechfit.app.project import COMPARED, FITTED, RESULTS, STUDY
from mechfit.app.study import as_toml, stem
from mechfit.app.workers import tell
from mechfit.errors import InputError
from mechfit.runtime import output
from mechfit.runtime.progress import Progress, check_cancelled


def warm_up() -> None:
    """Importing this module is most of it."""
    mechfit.models()


def _keep(result: mechfit.Result | mechfit.Comparison, folder: Path, digest: str) -> None:
    """Results without a digest belong to no study, and are not shown."""
    check_cancelled()
    (folder / FITTED).unlink(missing_ok=True)
    result.save(folder)
    output.write(folder, [FITTED], {FITTED: digest.encode()})
    shutil.rmtree(folder / output.CHECKPOINTS, ignore_errors=True)


def fit(digest: str) -> Shown:
    token = assembly.preview.set(lambda early: tell.get()(showing.fit(early)))
    try:
        result = mechfit.run(STUDY, progress=tell.get(), checkpoints=Path(RESULTS, output.CHECKPOINTS))
    finally:
        assembly.preview.reset(token)
    tell.get()(Progress("Writing the report", 1))
    _keep(result, Path(RESULTS), digest)
    return showing.fit(stored(result))


def compare(digest: str, rivals: Mapping[str, dict[str, Any]]) -> Shown:
    """Each gets a study file, without any prior for an unknown that its model lacks."""
    folder, results, dropped = Path(COMPARED), {}, []
    folder.mkdir(exist_ok=True)
    for name, content in rivals.items():
        try:
            known = set_up(
                copy.deepcopy(content) | {"priors": {}, "pool": [], "shared": []}, folder
            ).problem.variables
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        dropped += [
            f"{name} has no {key}, so its prior is not used."
            for key in content.get("priors", ())
            if stem(key) not in known
        ]
        content["priors"] = {
            key: each for key, each in content.get("priors", {}).items() if stem(key) in known
        }
        content |= {
            key: [each for each in content[key] if each in known]
            for key in ("pool", "shared")
            if key in content
        }
    output.write(
        folder,
        [f"{name}.toml" for name in rivals],
        {f"{n}.toml": as_toml(c).encode() for n, c in rivals.items()},
    )
    for at, name in enumerate(rivals):

        def listener(event: Progress, at: int = at, name: str = name) -> None:
            tell.get()(Progress(f"{name}: {event.doing}", at / len(rivals)))

        results[name] = mechfit.run(
            folder / f"{name}.toml", progress=listener, checkpoints=folder / output.CHECKPOINTS
        )
        results[name].save(folder / name)
        if results[name].verdict == "fail":
            raise InputError(
                f"The fit of {name} failed, so nothing was compared. {results[name].findings[0].message}"
            )
    _keep(compared := mechfit.compare(results), folder, digest)
    shown = showing.comparison(compared)
    return shown._replace(findings=[*shown.findings, *(Said("info", each) for each in dropped)])


def opened(folder: str, digest: str) -> Shown:
    found = mechfit.load(folder)
    return showing.comparison(found) if folder == COMPARED else showing.fit(stored(found))


def figures(format: Any) -> bytes:
    """The report's, as an archive."""
    file = io.BytesIO()
    with (
        tempfile.TemporaryDirectory(dir=".", prefix=".figures-") as folder,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for each in mechfit.load(RESULTS).figures(folder, format=format):
            archive.write(each, each.name)
    return file.getvalue()
